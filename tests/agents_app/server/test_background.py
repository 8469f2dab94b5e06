"""A periodic job that hangs or keeps failing harms nothing else."""

import asyncio
import threading

import pytest

from agents_app.server import background
from tests.support.server import eventually

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def hang(monkeypatch):
    """A job that returns only once the test is over. No other job is registered."""
    monkeypatch.setattr(background, "_jobs", {})
    monkeypatch.setattr(background, "STOP_SECONDS", 0.1, raising=False)
    over = threading.Event()

    def hang():
        hang.calls += 1
        over.wait(60)

    hang.calls = 0
    yield hang
    over.set()


async def happens(condition):
    async def probe():
        return condition()

    await eventually(probe)


async def test_jobs_that_hang_hold_up_no_other_job_and_no_stop(hang, monkeypatch):
    runs, last = [], []
    background.every(0.01, "sink", hang)
    background.every(0.01, "another sink", hang)
    background.every(0.01, "approvals", lambda: runs.append(1))
    background.start()
    try:
        await happens(lambda: len(runs) >= 3)
        assert await asyncio.wait_for(background.run_in_thread(lambda: "done"), 20) == "done"
    finally:
        await asyncio.wait_for(background.stop(), 20)
    await background.run_last("approvals", lambda: last.append("approvals"))
    monkeypatch.setattr(background, "LAST_RUN_SECONDS", 0.1)
    await background.run_last("sink", lambda: last.append("sink"))
    assert (hang.calls, last) == (2, ["approvals"])


async def test_a_last_run_that_hangs_is_left_behind(hang, monkeypatch, caplog):
    monkeypatch.setattr(background, "LAST_RUN_SECONDS", 0.1)
    background.every(1, "sink", hang)
    await asyncio.wait_for(background.run_last("sink", hang), 20)
    assert "The background job sink" in caplog.text


async def test_a_last_run_waits_for_a_job_that_is_only_slow(hang):
    events, go = [], threading.Event()
    background.every(60, "audit", lambda: (events.append("began"), go.wait(60), events.append("ended")))
    background.start()
    await happens(lambda: events)
    await background.stop()
    asyncio.get_running_loop().call_soon(go.set)
    await background.run_last("audit", lambda: events.append("signed"))
    assert events == ["began", "ended", "signed"]


async def test_a_job_that_keeps_failing_is_logged_once_until_it_has_worked(hang, caplog):
    outcomes = [OSError, OSError, OSError, None, OSError, OSError]

    def job():
        if outcomes and (error := outcomes.pop(0)):
            raise error

    background.every(0.01, "flaky", job)
    background.start()
    await happens(lambda: not outcomes)
    await background.stop()
    assert caplog.text.count("The background job flaky raised OSError") == 2
