"""The threads that run synchronous background jobs.

Each holds a database connection, so normally there is only one. Another starts only while the rest are
stalled.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from django.db import Error, connection

from agents_app.server.database import reconnecting

T = TypeVar("T")

#: If jobs are waiting and no thread has taken one for this long, another thread starts.
STALLED_SECONDS = 0.5


class JobThreads:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._one_is_idle = False
        self._last_taken = -STALLED_SECONDS
        self._started = False

    async def run(self, job: Callable[[], T]) -> T:
        future: Future[T] = Future()
        with self._changed:
            self._waiting.append((job, future))
            self._changed.notify()
            if not self._started:
                self._start_thread()
        outcome = asyncio.wrap_future(future)
        try:
            while not (future.running() or future.done()):
                await asyncio.wait([outcome], timeout=STALLED_SECONDS / 2)
                self._add_thread_if_stalled()
            return await outcome
        finally:
            outcome.cancel()
            future.cancel()

    def _add_thread_if_stalled(self) -> None:
        with self._changed:
            stalled = time.monotonic() - self._last_taken > STALLED_SECONDS
            if stalled and self._waiting and not self._one_is_idle:
                self._start_thread()

    def _start_thread(self) -> None:
        # A daemon, so that a job that hangs does not keep the process from exiting.
        threading.Thread(target=self._work, name="zolva-jobs", daemon=True).start()
        self._started = True
        self._last_taken = time.monotonic()

    def _work(self) -> None:
        while taken := self._take():
            job, future = taken
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(reconnecting(job))
                except BaseException as error:
                    future.set_exception(error)
        with suppress(Error):
            connection.close()

    def _take(self) -> tuple[Callable[[], Any], Future[Any]] | None:
        """Wait for the next job. Returns None if another thread is already idle, so this one ends."""
        with self._changed:
            if self._one_is_idle:
                return None
            self._one_is_idle = True
            self._changed.wait_for(lambda: self._waiting)
            self._one_is_idle = False
            self._last_taken = time.monotonic()
            return self._waiting.popleft()
