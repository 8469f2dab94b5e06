import asyncio
import json
import runpy
import shutil
from contextlib import asynccontextmanager

import pytest
from asgiref.testing import ApplicationCommunicator
from channels.layers import get_channel_layer
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session

import zolva_site.settings
from agents_app.desk import consumer, notifications
from agents_app.server import background
from tests.support.accounts import signed_in
from tests.support.desk import act, handed_over
from tests.support.server import db, eventually, running
from tests.support.services import Redis
from zolva_site.asgi import application
from zolva_site.models import User

pytestmark = pytest.mark.django_db(transaction=True)


@asynccontextmanager
async def desk_socket(role="support", *, origin="http://localhost:8000", host="localhost:8000", ticket=""):
    headers = {"host": host, **({"origin": origin} if origin else {})}
    if role:
        session = await db(lambda: signed_in(role).cookies["zolva_session"].value)
        headers["cookie"] = f"zolva_session={session}"
    scope = {"type": "websocket", "path": "/ws/desk/", "query_string": f"ticket={ticket}".encode()}
    encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
    line = ApplicationCommunicator(application, {**scope, "headers": encoded})
    await line.send_input({"type": "websocket.connect"})
    line.accepted = (await line.receive_output(20))["type"] == "websocket.accept"
    yield line
    await line.send_input({"type": "websocket.disconnect", "code": 1000})
    await line.wait(20)


async def heard(line):
    return json.loads((await line.receive_output(20))["text"])


async def hears_a_change(line, before):
    async with asyncio.timeout(20):
        while (stamps := await heard(line)) == before:
            pass
    return stamps


@pytest.mark.parametrize(
    ("options", "accepted"),
    [
        ({}, True),
        ({"role": "compliance"}, True),
        ({"role": "auditor"}, False),
        ({"role": None}, False),
        ({"origin": None}, False),
        ({"origin": "null"}, False),
        ({"origin": "http://localhost:9000"}, False),
        ({"origin": "https://elsewhere.example"}, False),
        ({"origin": "http://elsewhere.example", "host": "elsewhere.example"}, False),
    ],
)
async def test_only_desk_staff_on_our_own_pages_may_listen(options, accepted):
    async with desk_socket(**options) as line:
        assert line.accepted is accepted
    assert notifications.listeners == {}


async def test_a_desk_hears_of_changes_but_never_what_was_said(model, key):
    async with running(key) as client:
        opened = await handed_over(client, model)
        async with desk_socket(ticket=opened) as line:
            before = await heard(line)
            await act(client, opened, "reply", text="Hello")
            after = await hears_a_change(line, before)
    assert set(after) == {"queue", "ticket"} and all(len(stamp) == 16 for stamp in after.values())


@pytest.mark.parametrize(
    "change",
    [
        lambda: Session.objects.all().delete(),
        lambda: User.objects.update(role="auditor"),
        lambda: User.objects.update(is_active=False),
        lambda: User.objects.update(password="another"),
        lambda: Session.objects.update(
            session_data=SessionStore().encode(Session.objects.get().get_decoded() | {"last_active": 0})
        ),
    ],
    ids=["signed out", "another role", "deactivated", "new password", "idle"],
)
async def test_a_socket_closes_when_its_user_may_no_longer_see_the_desk(model, monkeypatch, change):
    async with running(), desk_socket() as line:
        await heard(line)
        await db(change)
        monkeypatch.setattr(consumer, "RECHECK_SECONDS", 0)
        assert await line.receive_output(20) == {"type": "websocket.close", "code": consumer.SIGNED_OUT}


@pytest.fixture
def redis(settings, monkeypatch):
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server on PATH")
    server = Redis().start()
    monkeypatch.setenv("REDIS_URL", server.url)
    layers = runpy.run_path(zolva_site.settings.__file__)["CHANNEL_LAYERS"]
    settings.REDIS_URL, settings.CHANNEL_LAYERS = server.url, layers
    monkeypatch.setattr(background, "_jobs", dict(background._jobs))
    background.every(3600, notifications.PUBLISH_JOB, notifications.publish)
    background.every(1, "desk subscribe", notifications.subscribe)
    yield server
    server.stop()


async def test_news_crosses_redis_and_a_desk_catches_up_without_it(model, key, redis, monkeypatch, caplog):
    woken, wake = [], background.wake_now
    monkeypatch.setattr(background, "wake_now", lambda name: woken.append(name))

    async def crosses():
        woken.clear()
        await notifications.publish()
        return notifications.POLL_JOB in woken

    # Nothing wakes this process, as if each change were made on another replica.
    async with running(key) as client, desk_socket() as line:
        stamps = await heard(line)
        await eventually(crosses)
        await asyncio.sleep(get_channel_layer().brpop_timeout + 1)
        assert "Redis is away" not in caplog.text

        redis.stop()
        monkeypatch.setattr(
            background, "wake_now", lambda name: name == notifications.PUBLISH_JOB and wake(name)
        )
        await handed_over(client, model)
        await hears_a_change(line, stamps)
        assert caplog.text.count("Redis is away") == 1

        redis.start()
        monkeypatch.setattr(background, "wake_now", lambda name: woken.append(name))
        await eventually(crosses)
