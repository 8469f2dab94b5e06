"""What the runtime's writer does with a job that is refused, or whose caller has stopped waiting."""

import asyncio
import threading
from contextlib import asynccontextmanager

import pytest
from django.contrib.auth.models import Group
from django.db import connection, transaction

from agents_app.conversations.hooks import TurnHooks, turn_hooks
from agents_app.conversations.models import Entry, Turn
from agents_app.engine.inputs import InputError
from agents_app.server import database
from audit_app.chain import server_log
from audit_app.engine.steps import Step
from tests.support.bank import bank_files
from tests.support.desk import Model
from tests.support.server import db, publish, running, say

pytestmark = pytest.mark.django_db(transaction=True)


def names():
    return list(Group.objects.order_by("name").values_list("name", flat=True))


def writes(name):
    return lambda: Group.objects.create(name=name).name


@asynccontextmanager
async def writer_held(inside=lambda wait: wait()):
    """Jobs submitted in the block wait, and then make one group. Gives the job that holds the writer."""
    entered, go = threading.Event(), threading.Event()
    holder = asyncio.ensure_future(database.write(lambda: inside(lambda: entered.set() or go.wait(60))))
    await asyncio.to_thread(entered.wait, 60)
    try:
        yield holder
        await asyncio.sleep(0)
    finally:
        go.set()
        await asyncio.gather(holder, return_exceptions=True)


async def test_a_turn_whose_hook_refuses_it_after_it_has_written_is_rolled_back(
    api_key, tmp_path, monkeypatch
):
    def refuse(conversation, batch):
        raise InputError("Too late")

    await db(lambda: publish(bank_files(), tmp_path, adapter=Model()))
    monkeypatch.setitem(turn_hooks.entries, "test", TurnHooks(on_commit=refuse))
    async with running(await db(api_key), jobs=False) as client:
        assert (await say(client, "hi", key="k1")).status_code == 503
    assert await db(Entry.objects.count) == 0
    assert not await db(lambda: Turn.objects.get().result)


async def test_a_refused_job_leaves_nothing_and_the_rest_of_its_group_commits_once():
    announced = []

    def job(name):
        Group.objects.create(name=name)
        database.audit([Step("noted", "", "", {"name": name}, actor="system")])
        transaction.on_commit(lambda: announced.append(name))
        if name in "bd":
            raise database.JobDeclined(name)
        return name

    async with writer_held():
        jobs = [database.write(lambda name=name: job(name), order=name) for name in "abcde"]
        pending = asyncio.gather(*jobs, return_exceptions=True)
    assert [repr(outcome) for outcome in await pending] == [
        "'a'",
        "JobDeclined('b')",
        "'c'",
        "JobDeclined('d')",
        "'e'",
    ]
    audited = await db(lambda: [row.step.data["name"] for row in server_log().rows()])
    assert await db(names) == announced == audited == ["a", "c", "e"]


async def test_a_group_with_no_refusal_runs_each_job_once_and_takes_no_savepoint():
    depths = []
    async with writer_held():
        pending = asyncio.gather(
            *(database.write(lambda: depths.append(len(connection.savepoint_ids))) for _ in range(5))
        )
    await pending
    assert depths == [0] * 5


async def test_a_write_that_times_out_before_its_commit_is_never_written(settings):
    def slow(wait):
        Group.objects.get_or_create(name="running")
        wait()

    settings.ZOLVA_DATABASE_SECONDS = 1
    async with writer_held(slow) as running_job:
        settings.ZOLVA_DATABASE_SECONDS = 0.05
        for late in (database.write(writes("queued")), running_job):
            with pytest.raises(database.DatabaseTimeout) as raised:
                await asyncio.wait_for(late, 10)
            assert not raised.value.may_commit
        settings.ZOLVA_DATABASE_SECONDS = 20
    await database.write(writes("afterwards"))
    assert await db(names) == ["afterwards"]


async def test_a_write_that_times_out_during_its_commit_does_not_claim_that_nothing_was_written(settings):
    def slow_to_confirm(wait):
        Group.objects.create(name="committed")
        transaction.on_commit(wait)

    settings.ZOLVA_DATABASE_SECONDS = 2
    async with writer_held(slow_to_confirm) as job:
        with pytest.raises(database.DatabaseTimeout, match="may still be committed") as raised:
            await asyncio.wait_for(job, 10)
        settings.ZOLVA_DATABASE_SECONDS = 20
    assert raised.value.may_commit
    assert await db(names) == ["committed"]
