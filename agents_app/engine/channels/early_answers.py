"""Tells whether a typed message was written before a confirmation was sent, and so cannot answer it."""

import time
from collections import OrderedDict
from dataclasses import dataclass
from datetime import datetime, timedelta

from agents_app.engine.state import TurnContext

#: One second because providers round a time down to the second, and one for a difference between the clocks.
#: More would let through a yes that was typed ahead. The time that a customer takes to read adds to it.
CLOCK_ALLOWANCE = timedelta(seconds=2)
_MAX_REMEMBERED = 10_000


def is_stamped_before(sent_at: datetime | None, asked_at: datetime | None) -> bool:
    """Whether the time that the provider gives a message is clearly before the question was sent."""
    return sent_at is not None and asked_at is not None and sent_at + CLOCK_ALLOWANCE <= asked_at


@dataclass(frozen=True)
class Moment:
    """A time by the app's clock, with a tick that orders two moments even if that clock stands still."""

    at: datetime
    tick: int

    @classmethod
    def now(cls, at: datetime) -> "Moment":
        return cls(at, time.perf_counter_ns())


class SentQuestions:
    """When a hub finished sending each conversation's latest confirmation. The server has its outbox."""

    def __init__(self) -> None:
        self._sent: OrderedDict[str, Moment] = OrderedDict()

    def note(self, session_id: str, sent: Moment) -> None:
        self._sent[session_id] = sent
        self._sent.move_to_end(session_id)
        if len(self._sent) > _MAX_REMEMBERED:
            self._sent.popitem(last=False)

    def is_early(
        self, session_id: str, context: TurnContext, arrived: Moment, sent_at: datetime | None
    ) -> bool:
        question = context.state.confirmation
        if question is None:
            return False
        # Another process may have asked it. The history then has the only record of when.
        stored = (
            each.at for each in reversed(context.history) if each.data.get("confirmation") == question.id
        )
        if is_stamped_before(sent_at, next(stored, None)):
            return True
        sent = self._sent.get(session_id)
        return sent is not None and (arrived.tick < sent.tick or is_stamped_before(sent_at, sent.at))
