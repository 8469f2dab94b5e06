"""Keeps glibc from holding on to freed memory. Without it, `python -m benchmarks.memory` shows growth."""

import ctypes
import os
import platform

#: The number of `M_ARENA_MAX` in glibc's malloc.h.
_M_ARENA_MAX = -8


def use_one_arena() -> None:
    """Limit glibc to one memory arena. Call this before any thread starts, as existing arenas are kept.

    By default, glibc creates up to eight arenas for each core, and each keeps the memory of its largest job.
    """
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
