"""Slow views and a silent database: probes still answer, and callers get 503 in time."""

import asyncio
import threading
from contextlib import contextmanager

import pytest
from django.contrib.auth.models import Group
from django.db import transaction
from django.urls import path
from rest_framework.response import Response

from tests.support.accounts import signed_in
from tests.support.bank import bank_files
from tests.support.desk import Model
from tests.support.server import db, eventually, publish, running
from zolva_base.api import ApiView
from zolva_base.permissions import Scope
from zolva_site import urls
from zolva_site.views import health

pytestmark = pytest.mark.django_db(transaction=True)


class Slow(ApiView):
    """Writes a row, and then waits inside its transaction if asked to."""

    required_scope = Scope.READ
    schema = None

    def get(self, request):
        Slow.entered.append(1)
        Slow.go.wait(60)
        return Response()

    def post(self, request):
        try:
            with transaction.atomic():
                Group.objects.create(name="first")
                self.get(request)
                Group.objects.create(name="second")
        finally:
            Slow.ended.set()
        return Response()


urlpatterns = [path("api/v1/slow", Slow.as_view()), *urls.urlpatterns]


@pytest.fixture
def model(tmp_path, settings):
    settings.ROOT_URLCONF = __name__
    Slow.entered, Slow.go, Slow.ended = [], threading.Event(), threading.Event()
    publish(bank_files(), tmp_path, adapter=(adapter := Model()))
    return adapter


@pytest.fixture
def key(api_key):
    return api_key("read", "chat")


@contextmanager
def then(action):
    try:
        yield
    finally:
        action()


async def views_entered(number):
    async def probe():
        return len(Slow.entered) >= number

    await eventually(probe)


async def get(client, address, **options):
    return await asyncio.wait_for(client.get(address, **options), 15)


async def test_while_every_view_is_stuck_probes_metrics_and_static_files_are_served(model, key):
    async with running(key, jobs=False) as client:
        stuck = asyncio.gather(*(client.get("/api/v1/slow") for _ in range(8)))
        with then(Slow.go.set):
            await views_entered(8)
            for address in ("/healthz", "/readyz", "/metrics", "/static/js/console.js"):
                assert (address, (await get(client, address)).status_code) == (address, 200)
        assert {answer.status_code for answer in await stuck} == {200}


async def test_a_request_that_gets_no_turn_in_time_is_refused_and_never_runs(model, key, settings):
    async with running(key, jobs=False) as client:
        stuck = asyncio.gather(*(client.get("/api/v1/slow") for _ in range(8)))
        with then(Slow.go.set):
            await views_entered(8)
            settings.ZOLVA_DATABASE_SECONDS = 0.1
            call, page = await get(client, "/api/v1/slow"), await get(client, "/login/")
            settings.ZOLVA_DATABASE_SECONDS = 20
        await stuck
        assert (await get(client, "/login/")).status_code == 200
    assert (call.status_code, call.json()["code"], len(Slow.entered)) == (503, "service_unavailable", 8)
    assert (page.status_code, page.headers["Retry-After"]) == (503, "5")
    assert "text/html" in page.headers["Content-Type"] and "Nothing was changed" in page.text


async def test_a_rest_call_that_runs_out_of_time_gets_503_and_its_transaction_is_rolled_back(
    model, key, settings
):
    async with running(key, jobs=False) as client:
        await get(client, "/api/v1/agents")
        settings.ZOLVA_DATABASE_SECONDS = 2
        with then(Slow.go.set):
            answer = await asyncio.wait_for(client.post("/api/v1/slow"), 15)
            settings.ZOLVA_DATABASE_SECONDS = 20
        assert await asyncio.to_thread(Slow.ended.wait, 20)
    assert (answer.status_code, answer.headers["Retry-After"]) == (503, "5")
    assert await db(Group.objects.count) == 0


async def test_a_readiness_check_that_hangs_is_named_and_run_only_once(model, monkeypatch, caplog):
    from zolva_site import probes

    monkeypatch.setattr(probes, "READY_SECONDS", 0.5)
    async with running(jobs=False) as client:
        with monkeypatch.context() as patch, then(Slow.go.set):
            patch.setattr(health, "_check_database", lambda: Slow.entered.append(1) or Slow.go.wait(60))
            answers = [await get(client, "/readyz") for _ in range(3)]
            assert (await get(client, "/healthz")).json() == {"status": "ok"}

        async def ready():
            return (await client.get("/readyz")).is_success

        await eventually(ready)
    assert {(answer.status_code, answer.json()["failing"]) for answer in answers} == {(503, "database")}
    assert (len(Slow.entered), caplog.text.count("Not ready: database")) == (1, 1)


async def test_playground_chats_on_a_slow_model_have_their_own_limit_and_hold_up_no_page(model):
    def staff():
        sessions = [signed_in("admin", f"admin-{number}").cookies["zolva_session"] for number in range(9)]
        return [f"zolva_session={session.value}; zolva_csrf={'a' * 32}" for session in sessions]

    async def chat(cookie, text="Is it slow?"):
        headers = {"Cookie": cookie, "X-CSRFToken": "a" * 32, "HX-Request": "true"}
        form = {"do": "say", "agent": "support", "text": text}
        return await client.post("/agents/support/playground/", data=form, headers=headers)

    *eight, ninth = await db(staff)
    model.gate.clear()
    async with running(jobs=False) as client:
        chats = asyncio.gather(*map(chat, eight))
        with then(model.gate.set):
            await model.asked(8)
            assert (await get(client, "/healthz")).status_code == 200
            assert (await get(client, "/agents/", headers={"Cookie": ninth})).status_code == 200
            refused = await asyncio.wait_for(chat(ninth), 15)
        assert all("echo Is it slow?" in answer.text for answer in await chats)
        assert "echo And now?" in (await chat(ninth, "And now?")).text
    assert refused.status_code == 422
    assert "ZOLVA_PLAYGROUND_CHATS" in refused.text and "Is it slow?" in refused.text
