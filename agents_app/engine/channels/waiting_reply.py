"""The hub's wait for the rest of a burst. The server stores its wait in the database instead."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from agents_app.engine.bursts import Burst
from agents_app.engine.channels.channel import CheckedMessage
from agents_app.engine.limits import Limits


@dataclass(frozen=True)
class OpenBurst:
    """What decides whether the conversation's next message joins its burst."""

    burst: Burst
    agent: str
    customer_ref: str | None

    def takes(self, agent: str, message: CheckedMessage, at: datetime, limits: Limits) -> bool:
        is_same_customer = self.customer_ref is None or message.customer_ref in (None, self.customer_ref)
        needs_model = message.canned is None
        is_alike = agent == self.agent and is_same_customer and needs_model
        return is_alike and self.burst.has_room(message.text, at, limits)


class WaitingReply:
    """Calls `finish` after `seconds`, or sooner if `end` is called, and tells it whether a message joins."""

    def __init__(
        self, open_burst: OpenBurst, seconds: float, finish: Callable[[bool], Awaitable[str]]
    ) -> None:
        self.open_burst = open_burst
        self._ended = asyncio.Event()
        self._more_follows = False
        #: Gives the reply that was sent, or "" if the next message's reply will answer this one too.
        self.task = asyncio.create_task(self._wait(seconds, finish))

    async def end(self, *, more_follows: bool) -> None:
        """Stop waiting, and return once the turn has ended. Its error is left for whoever awaits `task`."""
        self._more_follows = more_follows
        self._ended.set()
        await asyncio.wait([self.task])

    async def _wait(self, seconds: float, finish: Callable[[bool], Awaitable[str]]) -> str:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._ended.wait(), seconds)
        return await finish(self._more_follows)
