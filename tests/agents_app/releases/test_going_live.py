"""What running turns see when a release is published."""

import asyncio
import threading
import time
from functools import partial

import pytest

from agents_app.releases import live, services
from agents_app.server import database
from tests.support.accounts import audited
from tests.support.bank import says
from tests.support.changes import MD, bank, ship
from tests.support.server import db, publish, running, say


class Reader:
    """Replies with the first line of its instructions, once it is let go."""

    def __init__(self):
        self.asked, self.go = asyncio.Event(), asyncio.Event()

    async def complete(self, *, model, system, messages, tools=()):
        self.asked.set()
        await self.go.wait()
        return says(system.splitlines()[0])


@pytest.fixture
def key(transactional_db, api_key):
    return api_key("chat")


async def test_a_turn_in_flight_ends_on_its_own_release_and_the_next_runs_on_the_new(key, gate, tmp_path):
    model = Reader()
    old = await db(partial(publish, bank(), tmp_path, adapter=model))
    async with running(key) as client:
        in_flight = asyncio.create_task(say(client, "hello"))
        await model.asked.wait()
        new = await db(partial(ship, {MD: "Be kind.\n"}))
        await db(live.refresh)
        model.go.set()
        replies = [(await answer).json()["reply"] for answer in (in_flight, say(client, "again"))]
    assert replies == ["Rule one.", "Be kind."]
    assert [row.release for row in await db(partial(audited, "response"))] == [old.release_id, new.release_id]


async def test_turns_and_pauses_go_on_while_another_replicas_release_is_slow_to_assemble(
    key, gate, tmp_path, monkeypatch
):
    model, began, may_end, assemble = Reader(), threading.Event(), threading.Event(), live.assemble

    def slowly(workspace):
        began.set()
        assert may_end.wait(60)
        return assemble(workspace)

    model.go.set()
    await db(partial(publish, bank(), tmp_path, adapter=model))
    await db(live.refresh)
    monkeypatch.setattr(live, "FRESH_SECONDS", 0)
    await db(partial(ship, {MD: "Be kind.\n"}))
    monkeypatch.setattr(live, "assemble", slowly)
    switching = asyncio.create_task(database.read(live.refresh))
    await asyncio.to_thread(began.wait, 60)
    async with running(key) as client:
        try:
            assert (await say(client, "hello")).json()["reply"] == "Rule one."
            await db(partial(services.pause_agent, agent="other", reason="A test.", actor="system"))
            await live.aruntime()
            assert live.paused_agents() == {"other"}
        finally:
            may_end.set()
        await switching
        assert (await say(client, "again")).json()["reply"] == "Be kind."
        assert live.paused_agents() == {"other"}


def test_a_process_that_was_told_nothing_trusts_its_release_for_less_than_five_seconds(
    first, monkeypatch, django_assert_num_queries
):
    runtime = live.runtime(newest=True)
    with django_assert_num_queries(0):
        assert live.runtime() is runtime
    later = time.monotonic() + 4.9
    monkeypatch.setattr(live.time, "monotonic", lambda: later)
    with django_assert_num_queries(2):
        assert live.runtime() is runtime


def test_the_console_sees_at_once_what_another_replica_published(first, gate, monkeypatch):
    before = live.runtime(newest=True)
    monkeypatch.setattr(live, "expire", lambda: None)
    monkeypatch.setattr(live, "FRESH_SECONDS", 3600)
    published = ship({MD: "Be kind.\n"})
    assert live.runtime() is before
    assert live.runtime(newest=True).release == published.release_id
