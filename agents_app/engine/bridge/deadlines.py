"""Tells adapters how much time the turn has left, so that they start no retry that cannot finish."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_ends_at: ContextVar[float] = ContextVar("bridge_deadline", default=math.inf)


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Record that the caller will cancel the enclosed work after `seconds`. This does not cancel it.

    A nested deadline can only shorten the outer one.
    """
    token = _ends_at.set(min(_ends_at.get(), time.monotonic() + seconds))
    try:
        yield
    finally:
        _ends_at.reset(token)


def time_left() -> float:
    """Seconds until the deadline. Infinite if there is none."""
    return _ends_at.get() - time.monotonic()
