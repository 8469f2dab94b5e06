"""The periodic jobs of a server or worker. Apps register them with `every` in `AppConfig.ready()`."""

import asyncio
import contextvars
import inspect
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from django.db import transaction

from agents_app.server.job_threads import JobThreads

logger = logging.getLogger(__name__)

T = TypeVar("T")

#: How long a stop waits for the sync jobs that are running, and then for each `run_last`.
STOP_SECONDS = 3
LAST_RUN_SECONDS = 10


@dataclass
class _Job:
    seconds: float
    run: Callable[[], object]
    on_stop: Callable[[], Awaitable[object]] | None
    woken: asyncio.Event | None = None
    #: When the current run of a synchronous job started. None between runs.
    running_since: float | None = None


_jobs: dict[str, _Job] = {}
_threads = JobThreads()
_tasks: set[asyncio.Task[Any]] = set()
_loop: asyncio.AbstractEventLoop | None = None


def every(
    seconds: float,
    name: str,
    job: Callable[[], object],
    *,
    on_stop: Callable[[], Awaitable[object]] | None = None,
) -> None:
    """Run `job` at start and then at intervals, on every replica. A slow job delays only its own next run.

    A coroutine function runs on the event loop, and any other function on a thread.
    `on_stop` is awaited at a clean stop, while all the jobs are still running.
    """
    _jobs[name] = _Job(seconds, job, on_stop)


def wake(name: str) -> None:
    """Once this transaction commits, run a job without waiting for its interval. Any thread may call it."""
    transaction.on_commit(lambda: wake_now(name), robust=True)


def wake_now(name: str) -> None:
    """Run a job now, without waiting for its interval or for a commit. Any thread may call it."""
    if _loop is not None and (woken := _jobs[name].woken):
        _loop.call_soon_threadsafe(woken.set)


def after_commit(work: Callable[[], Coroutine[Any, Any, object]]) -> None:
    """Once this transaction commits, start `work()` on the server's event loop.

    The work is lost if the process stops or has no running jobs, so use it only for notifications.
    """

    def start() -> None:
        if _loop is not None:
            _loop.call_soon_threadsafe(
                lambda: _spawn(_log_errors("after_commit", work())), context=contextvars.Context()
            )

    transaction.on_commit(start, robust=True)


async def run_in_thread(job: Callable[[], T]) -> T:
    """Run a synchronous function on one of the job threads, which may use the database."""
    return await _threads.run(job)


def running_seconds() -> dict[str, float]:
    """For each sync job, how long its current run has taken. 0 between runs."""
    now = time.monotonic()
    synchronous = {name: job for name, job in _jobs.items() if not inspect.iscoroutinefunction(job.run)}
    return {name: now - (job.running_since or now) for name, job in synchronous.items()}


def start() -> None:
    global _loop
    _loop = asyncio.get_running_loop()
    for name, job in _jobs.items():
        _spawn(_repeat(name, job))


async def stop() -> None:
    """Await each job's `on_stop`, cancel the jobs, and wait briefly for those that are on a thread."""
    global _loop
    if _loop is not None:
        for name, job in list(_jobs.items()):
            if job.on_stop:
                await _log_errors(name, job.on_stop())
    _loop = None
    for task in _tasks:
        task.cancel()
    await asyncio.gather(*_tasks, return_exceptions=True)
    with suppress(TimeoutError):
        await asyncio.wait_for(_wait_until_idle(*_jobs.values()), STOP_SECONDS)


async def run_last(name: str, work: Callable[[], object]) -> None:
    """After `stop`, wait for the job `name` to end and then run `work`, all within `LAST_RUN_SECONDS`."""

    async def close() -> None:
        await _wait_until_idle(_jobs[name])
        await run_in_thread(work)

    await _log_errors(name, asyncio.wait_for(close(), LAST_RUN_SECONDS))


async def _wait_until_idle(*jobs: _Job) -> None:
    while any(job.running_since for job in jobs):  # noqa: ASYNC110
        await asyncio.sleep(0.02)


def _spawn(work: Coroutine[Any, Any, object]) -> None:
    """Start a task, and keep a reference so that it is not garbage collected and `stop` can cancel it."""
    task = asyncio.create_task(work)
    _tasks.add(task)
    task.add_done_callback(_tasks.discard)


async def _repeat(name: str, job: _Job) -> None:
    woken = job.woken = asyncio.Event()
    failure = None
    while True:
        woken.clear()
        work = job.run() if inspect.iscoroutinefunction(job.run) else run_in_thread(partial(_timed, job))
        failure = await _log_errors(name, work, last_logged=failure)
        with suppress(TimeoutError):
            async with asyncio.timeout(job.seconds):
                await woken.wait()


def _timed(job: _Job) -> None:
    job.running_since = time.monotonic()
    try:
        job.run()
    finally:
        job.running_since = None


async def _log_errors(name: str, work: Awaitable[object], last_logged: type | None = None) -> type | None:
    """Await `work`, and return the type of the error that it raised, if any.

    The error is logged unless its type is `last_logged`, so a job that keeps failing is logged once.
    """
    try:
        await work
    except Exception as error:
        if type(error) is not last_logged:
            logger.error("The background job %s raised %s", name, type(error).__name__, exc_info=True)
        return type(error)
    return None
