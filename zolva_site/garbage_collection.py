"""Makes a server collect garbage less often than Python's default.

Without it, `python -m benchmarks.checkouts` shows about 30% more CPU time a turn.
`python -m benchmarks.memory` shows that memory does not grow with it.
"""

import gc

from agents_app.server import background

_FULL_COLLECTION_SECONDS = 10


def tune() -> None:
    """Call it once, when the application is loaded and before the background jobs start."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    # With those thresholds alone, full collections are millions of allocations apart.
    background.every(_FULL_COLLECTION_SECONDS, "garbage", _collect)


async def _collect() -> None:
    gc.collect()
