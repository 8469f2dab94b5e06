"""Runs long asynchronous work in a worker, which must keep telling the database that it is alive."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

HEARTBEAT_SECONDS = 0.5


def run_with_heartbeat(work: Coroutine[Any, Any, T], beat: Callable[[], bool]) -> T | None:
    """The work's result. If `beat` returns False, the work is cancelled and the result is None."""
    with asyncio.Runner() as loop:
        task = loop.get_loop().create_task(work)
        while True:
            loop.run(asyncio.wait([task], timeout=HEARTBEAT_SECONDS))
            if task.done():
                return task.result()
            # The event loop is stopped between waits, so Django lets this thread use the database.
            if not beat():
                return None
