"""A token bucket for each caller, in this process's memory."""

import math
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import cache

from django.conf import settings


class RateLimiter:
    """Allows `rate` requests a second, and `burst` at once. Remembers the latest `callers` callers."""

    def __init__(
        self,
        rate: float,
        burst: float | None = None,
        *,
        callers: int = 10_000,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.rate = rate
        self._burst = max(1.0, rate if burst is None else burst)
        self._callers = callers
        self._clock = clock
        self._buckets: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def wait(self, caller: Hashable) -> int:
        """Count a request. Returns 0 if it may go ahead, or else the seconds for `Retry-After`."""
        with self._lock:
            now = self._clock()
            tokens, updated_at = self._buckets.pop(caller, (self._burst, now))
            tokens = min(self._burst, tokens + (now - updated_at) * self.rate)
            allowed = tokens >= 1
            self._buckets[caller] = (tokens - 1 if allowed else tokens, now)
            if len(self._buckets) > self._callers:
                self._buckets.popitem(last=False)
        return 0 if allowed else math.ceil((1 - tokens) / self.rate)


def key_limiter() -> RateLimiter:
    """The limiter that every route shares. Its callers are API keys' ids."""
    return _shared(settings.ZOLVA_KEY_RATE)


@cache
def _shared(rate: int) -> RateLimiter:
    return RateLimiter(rate)
