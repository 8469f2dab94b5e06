"""Keeps a server's memory flat as it answers turns. `benchmarks/memory.py` measures that."""

import ctypes
import gc
import os
import platform

from agents_app.conversations import background

_FULL_COLLECTION_SECONDS = 10
#: The number of `M_ARENA_MAX` in glibc's malloc.h.
_M_ARENA_MAX = -8
_ARENAS = 2


def tune() -> None:
    """Call it once, when the application is loaded and before the background jobs start."""
    _limit_malloc_arenas()
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    # With those thresholds alone, full collections are millions of allocations apart.
    background.every(_FULL_COLLECTION_SECONDS, "garbage", _collect)


async def _collect() -> None:
    gc.collect()


def _limit_malloc_arenas() -> None:
    """glibc gives threads up to eight heaps a core, and each keeps the megabytes of its largest job."""
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, _ARENAS)
