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
        is_alike = agent == self.agent and is_same_customer and message.may_wait
        return is_alike and self.burst.has_room(message.text, at, limits)


#: Takes the message that ended the wait, if one did, and whether it joins the burst. Gives the reply.
Finish = Callable[[CheckedMessage | None, bool], Awaitable[str]]


class WaitingReply:
    """Calls `finish` after `seconds`, or sooner if `end` is called."""

    def __init__(self, open_burst: OpenBurst, seconds: float, finish: Finish) -> None:
        self.open_burst = open_burst
        self._ended = asyncio.Event()
        self._following: CheckedMessage | None = None
        self._joins = False
        #: Gives the reply that was sent, or "" if the next message's reply will answer this one too.
        self.task = asyncio.create_task(self._wait(seconds, finish))

    async def end(self, following: CheckedMessage, *, joins: bool) -> None:
        """Stop waiting, and return once the turn has ended. Its error is left for whoever awaits `task`."""
        self._following, self._joins = following, joins
        self._ended.set()
        await asyncio.wait([self.task])

    async def _wait(self, seconds: float, finish: Finish) -> str:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._ended.wait(), seconds)
        return await finish(self._following, self._joins)
