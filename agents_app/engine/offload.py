"""Keeps CPU-bound work on large data, such as masking a long statement, off the event loop.

Python runs one thread at a time, and each busy thread slows the loop and the database's threads. So large
jobs share a single thread. Medium jobs have another, so that they never queue behind the large ones.
`python -m benchmarks.faults` measures the effect.
"""

import asyncio
import contextvars
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from agents_app.engine import threads

T = TypeVar("T")

#: In characters. Work on less than `SMALL` costs about as little as passing it to a thread.
SMALL, LARGE = 4_000, 32_000
#: What `size_of` counts for each value, besides its text.
_VALUE_SIZE = 4


async def offload(work: Callable[[], T], *, size: int) -> T:
    """Run `work`, which reads about `size` characters and waits for nothing.

    If the caller is cancelled, work that has begun is waited for. So it may change the caller's own data.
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
            unread.append(getattr(value, "__dict__", {}))  # Its fields count, so a cycle ends too.
    return size
