"""Starts and stops the background jobs and the task worker of a server or worker process."""

import asyncio
import logging
import sys
import threading
from collections.abc import Callable
from functools import partial
from uuid import uuid4

from django.contrib.sessions.backends.db import SessionStore
from django.db import connection
from django_tasks_db.management.commands.db_worker import Worker
from django_tasks_db.models import DBTaskResult

from agents_app.conversations.scheduler import scheduler
from agents_app.engine import http, threads
from agents_app.engine.limits import Limits
from agents_app.releases import live
from agents_app.server import background, clock, database
from audit_app import jobs
from audit_app import tasks as audit_tasks
from audit_app.scorecard import aggregation
from zolva_site import signals

logger = logging.getLogger(__name__)


class Lifecycle:
    """With `tasks`, this process also runs queued tasks, such as evals and previews."""

    def __init__(self, *, tasks: bool) -> None:
        self._tasks = tasks
        self._stopping = threading.Event()

    def start(self) -> None:
        # A database thread releases the GIL at each statement, and then waits up to this long to get it back.
        # With Python's default of 5 ms, `python -m benchmarks.faults statements` misses its target.
        sys.setswitchinterval(0.0005)
        asyncio.get_running_loop().set_default_executor(threads.DefaultExecutor())
        background.every(1, "release", _refresh_release)
        background.every(5, "clock", clock.compare)
        background.every(3, "audit", jobs.tick)
        background.every(60, "privacy", audit_tasks.schedule)
        background.every(2, "scorecard", aggregation.tick)
        background.every(3600, "sign-ins", SessionStore.clear_expired)
        background.start()
        if self._tasks:
            threading.Thread(target=self._run_tasks, name="zolva-tasks", daemon=True).start()

    async def stop(self) -> None:
        """Wait for the running turns to end, stop the background jobs, and then sign the audit log."""
        self._stopping.set()
        try:
            await scheduler().drain(Limits.from_env().turn_seconds + 10)
        finally:
            await background.stop()
            await http.aclose()
            await background.run_last("audit", jobs.shutdown)

    def _run_tasks(self) -> None:
        worker = Worker(
            queue_names=["*"],
            excluded_queue_names=[],
            interval=0,
            batch=True,
            backend_name="default",
            startup_delay=False,
            max_tasks=None,
            worker_id=uuid4().hex,
        )
        while not self._stopping.wait(0.5):
            try:
                # Check first, because the worker takes the write lock even to find that the queue is empty.
                if DBTaskResult.objects.ready().exists():
                    worker.run()
            except Exception as error:
                logger.error("The task worker raised %s and will try again", type(error).__name__)
                connection.close()


async def _refresh_release() -> None:
    # An assembly may outlast this call's timeout. The next call must not then take up the other reader.
    await database.read(partial(live.refresh, must_wait=False))


def run_worker(on_ready: Callable[[], object]) -> None:
    """Do everything that a server does, except listening. A second signal stops it without waiting."""

    async def main() -> None:
        lifecycle = Lifecycle(tasks=True)
        stop = asyncio.Event()
        signals.stop_on_signals(stop.set, partial(sys.exit, 0))
        lifecycle.start()
        on_ready()
        await stop.wait()
        await lifecycle.stop()

    asyncio.run(main())
    signals.exit_soon()
