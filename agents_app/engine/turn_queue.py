"""Makes one conversation's turns run one at a time in an embedded app, in order of arrival."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class TurnQueue:
    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._length = 0

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[bool]:
        """Wait for the earlier turns. Yields whether there were any, since it cannot then answer them."""
        is_early = self._length > 0
        self._length += 1
        try:
            async with self._lock:
                # A turn may run to its end without waiting, so let those sent with it join the queue first.
                await asyncio.sleep(0)
                yield is_early
        finally:
            self._length -= 1
