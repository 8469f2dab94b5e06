"""A burst: messages on a channel that come in quick succession, and get one reply between them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import BaseModel, Field

from agents_app.engine.limits import Limits

#: The most that a channel's `burst_seconds` may be.
MAX_PAUSE_SECONDS = 30
#: However steadily messages come, the reply is begun this long after the first, or at this many messages.
LONGEST_WAIT = timedelta(seconds=60)
MAX_MESSAGES = 10


@dataclass(frozen=True)
class Arrival:
    """When a message arrived, and how long its channel waits for another."""

    at: datetime
    pause_seconds: float


class Burst(BaseModel):
    """Part of a conversation's state: the messages that the rules have passed, and that await their reply."""

    began_at: datetime
    #: The turn of each message.
    turns: list[int] = Field(default_factory=list)
    chars: int = 0

    def has_room(self, text: str, at: datetime, limits: Limits) -> bool:
        """Whether one more message may join. The model must still be shown all of them."""
        most_chars = min(limits.message_chars, limits.history_chars)
        is_in_time = at < self.began_at + LONGEST_WAIT
        return is_in_time and not self._is_full(limits) and self.chars + len(text) <= most_chars

    def seconds_to_wait(self, latest: Arrival, now: datetime, limits: Limits) -> float:
        """How much longer to wait for another message."""
        if self._is_full(limits):
            return 0
        until = min(latest.at + timedelta(seconds=latest.pause_seconds), self.began_at + LONGEST_WAIT)
        # The upper bound matters if the replica that stored the message has a fast clock.
        return min(max((until - now).total_seconds(), 0), latest.pause_seconds)

    def _is_full(self, limits: Limits) -> bool:
        return len(self.turns) >= min(MAX_MESSAGES, limits.history_turns)
