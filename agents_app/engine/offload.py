"""Keeps CPU-bound work on large data, such as masking a long statement, off the event loop.

Because of the GIL, each busy thread slows the event loop and the database's threads. So all large jobs
share one thread. Medium jobs share another, so that they never queue behind large ones.
`python -m benchmarks.faults statements` measures the effect.
"""

import asyncio
import contextvars
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from agents_app.engine import threads

T = TypeVar("T")

#: Sizes in characters. Work below `SMALL` runs on the loop, since passing it to a thread costs as much.
SMALL, LARGE = 4_000, 32_000
#: What `size_of` counts for each value, besides its text.
_VALUE_SIZE = 4


async def offload(work: Callable[[], T], *, size: int) -> T:
    """Run `work`, which processes about `size` characters and does no I/O.

    If the caller is cancelled, this still waits for work that has begun. So `work` can safely change the
    caller's data.
    """
    if size < SMALL:
        return work()
    pool = threads.pool("cpu", "medium" if size < LARGE else "large", 1)
    job = pool.submit(partial(contextvars.copy_context().run, work))
    try:
        return await asyncio.wrap_future(job)
    except asyncio.CancelledError:
        if not job.cancel():
            await asyncio.gather(asyncio.wrap_future(job), return_exceptions=True)
        raise


def size_of(data: object) -> int:
    """About how many characters `data` has as JSON. Counting stops at `LARGE`, so it is always quick."""
    size, unread = 0, [data]
    while unread and size < LARGE:
        value = unread.pop()
        if isinstance(value, str | bytes):
            size += len(value)
        elif isinstance(value, dict | list | tuple | set):
            size += _VALUE_SIZE * len(value)
            if size < LARGE:
                unread.extend(value)
                unread.extend(value.values() if isinstance(value, dict) else ())
        elif hasattr(value, "__pydantic_fields__") or hasattr(value, "__dataclass_fields__"):
            unread.append(getattr(value, "__dict__", {}))  # Each field adds to `size`, so a cycle ends.
    return size
