"""A replica that cannot assemble the live release does not answer from an earlier one."""

import asyncio
from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from agents_app.conversations import inbox
from agents_app.conversations.models import Conversation, Turn
from agents_app.conversations.scheduler import scheduler
from agents_app.engine.config import ConfigError, Workspace
from agents_app.releases import live, services
from tests.support.bank import bank_files, calls, ran, write_files
from tests.support.desk import Model, act, seen, settled, tickets
from tests.support.server import db, eventually, publish, running, say

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def model(tmp_path):
    publish(bank_files(), tmp_path, adapter=(adapter := Model()))
    return adapter


@pytest.fixture
def key(api_key):
    return api_key("chat", "desk")


@pytest.fixture
def fall_behind(tmp_path, monkeypatch):
    """Another replica publishes release 2, which this one fails to assemble until the result is called."""

    def publish_elsewhere(error):
        def fail(workspace):
            raise error

        assemble = live.assemble
        write_files(tmp_path, {"agents/support.md": "Never mention rates.\n"})
        with live._lock:  # so that no background job assembles it first
            monkeypatch.setattr(live, "expire", lambda: None)
            services.publish(
                workspace=Workspace.from_folder(tmp_path), after=1, how="pipeline", actor="system"
            )
            monkeypatch.setattr(live, "assemble", fail)
        live.refresh()
        return partial(monkeypatch.setattr, live, "assemble", assemble)

    return lambda error=None: db(partial(publish_elsewhere, error or ConfigError("NEW_KEY is not set")))


def waited(seconds):
    waiting = Conversation.objects.filter(lease_until__isnull=False)
    return db(partial(waiting.update, lease_until=timezone.now() - timedelta(seconds=seconds)))


@pytest.mark.parametrize("error", [ConfigError("NEW_KEY is not set"), OSError("vault")])
async def test_it_refuses_messages_and_is_not_ready_until_it_can(
    model, key, fall_behind, monkeypatch, caplog, error
):
    async with running(key, jobs=False) as client:
        assert (await say(client, "hello")).status_code == 200
        mend = await fall_behind(error)
        refused, probe = await say(client, "again"), await client.get("/readyz")
        assert (refused.status_code, probe.status_code, probe.json()["failing"]) == (503, 503, "release")
        assert "cannot run release 2" in refused.json()["detail"]
        assert await db(Turn.objects.count) == 1

        monkeypatch.setattr(live, "RETRY_SECONDS", 0)
        await db(live.refresh)
        assert caplog.text.count("Release 2 cannot run") == 1
        mend()
        await db(live.refresh)
        assert (await say(client, "again")).status_code == (await client.get("/readyz")).status_code == 200


async def test_a_stored_message_is_left_for_another_replica_and_then_goes_to_a_person(
    model, key, fall_behind
):
    model.gate.clear()
    async with running(key, jobs=False) as client:
        first = asyncio.create_task(say(client, "first"))
        await model.asked()
        second = asyncio.create_task(say(client, "second"))
        await eventually(lambda: db(lambda: Turn.objects.count() == 2))
        await fall_behind()
        model.gate.set()
        assert (await first).json()["reply"] == "echo first"
        await scheduler().idle()
        await scheduler().sweep()
        assert len(await db(inbox.unclaimed)) == 1

        await waited(16)
        await scheduler().sweep()
        assert (await second).json()["status"] == "escalated"
        [made] = await tickets(client)
        assert "cannot run release 2" in made["trigger"]
        assert ("user", "second") in await seen(client)
    assert len(model.seen) == 1


async def test_an_approved_call_does_not_run_under_the_earlier_rules(model, key, fall_behind, tmp_path):
    model.script = [calls("refund", amount=50)]
    async with running(key, jobs=False) as client:
        approval = (await say(client, "refund me")).json()["ticket_id"]
        await fall_behind()
        await act(client, approval, "approve")
        await waited(16)
        await scheduler().sweep()
        await settled()
        assert approval in [each["id"] for each in await tickets(client, status="open")]
    assert ran(tmp_path) == []
