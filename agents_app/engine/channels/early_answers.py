"""Tells whether a typed message cannot answer a confirmation: it came first, or it quotes another message."""

import time
from collections import OrderedDict
from dataclasses import dataclass
from datetime import datetime, timedelta

from agents_app.engine.channels.channel import CheckedMessage
from agents_app.engine.state import TurnContext

#: One second because providers round a time down to the second, and one for a difference between the clocks.
#: More would let through a yes that was typed ahead. The time that a customer takes to read adds to it.
CLOCK_ALLOWANCE = timedelta(seconds=2)
_MAX_REMEMBERED = 10_000


def is_stamped_before(sent_at: datetime | None, asked_at: datetime | None) -> bool:
    """Whether the time that the provider gives a message is clearly before the question was sent."""
    return sent_at is not None and asked_at is not None and sent_at + CLOCK_ALLOWANCE <= asked_at


def quotes_another(replies_to: str | None, question_id: str) -> bool:
    """Whether a message quotes something other than the question. Both ids are the provider's."""
    return bool(replies_to and question_id) and replies_to != question_id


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
        self._sent: OrderedDict[str, tuple[Moment, str]] = OrderedDict()

    def note(self, session_id: str, sent: Moment, provider_id: str) -> None:
        self._sent[session_id] = sent, provider_id
        self._sent.move_to_end(session_id)
        if len(self._sent) > _MAX_REMEMBERED:
            self._sent.popitem(last=False)

    def is_early(self, message: CheckedMessage, context: TurnContext, arrived: Moment) -> bool:
        question, sent_at = context.state.confirmation, message.sent_at
        if question is None:
            return False
        # Another process may have asked it. The history then has the only record of when.
        stored = (
            each.at for each in reversed(context.history) if each.data.get("confirmation") == question.id
        )
        if is_stamped_before(sent_at, next(stored, None)):
            return True
        if message.session_id not in self._sent:
            return False
        sent, provider_id = self._sent[message.session_id]
        came_first = arrived.tick < sent.tick or is_stamped_before(sent_at, sent.at)
        return came_first or quotes_another(message.replies_to, provider_id)
