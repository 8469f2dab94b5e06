"""Detects when a program, such as an auto-responder, answers each of the agent's replies on a channel."""

import hashlib
from datetime import datetime, timedelta

from pydantic import BaseModel

from agents_app.engine.limits import Limits, setting_name

#: A text that comes again after this long does not count as a repeat.
REPEAT_GAP = timedelta(hours=1)
#: People do repeat a text with fewer letters than this, such as "yes", so it gets twice the limit.
SHORT_TEXT_LETTERS = 20
#: Messages that come no faster than this never add up to a burst.
STEADY_PACE = timedelta(seconds=20)


class LoopDetector(BaseModel):
    """Part of a conversation's state. It counts repeats of one text, and messages in quick succession."""

    last_at: datetime | None = None
    fingerprint: str = ""
    repeats: int = 0
    #: A name for the latest question that a message answered.
    answered: str = ""
    #: A leaky bucket: each message adds one, and one drains every `STEADY_PACE`.
    burst: float = 0
    #: A loop was handed over, and staff have not handed back since.
    handed_over: bool = False

    def count(self, text: str, now: datetime, limits: Limits, *, answers: str = "") -> str | None:
        """Count a customer's message. If it is part of a loop, return the reason in words for staff.

        `answers` names the question that it answers. The same words for another question are no repeat.
        """
        gap = max(now - (self.last_at or now), timedelta())
        self.last_at = now

        letters = "".join(filter(str.isalpha, text.casefold()))
        is_short = len(letters) < SHORT_TEXT_LETTERS
        # A longer text is compared without its digits, since auto-responders add times and case numbers.
        compared = text.casefold().strip() if is_short else letters
        fingerprint = hashlib.sha256(compared.encode(errors="replace")).hexdigest()[:16]
        is_repeat = fingerprint == self.fingerprint and gap < REPEAT_GAP
        self.fingerprint = fingerprint
        if not is_repeat:
            self.repeats = 1
        elif answers in ("", self.answered):
            self.repeats += 1
        self.answered = answers or self.answered
        self.burst = max(self.burst - gap / STEADY_PACE, 0)

        if self.repeats > limits.repeated_messages * (2 if is_short else 1):
            return (
                f"The same message came {self.repeats} times in a row, "
                f"as from an auto-responder ({setting_name('repeated_messages')})"
            )
        self.burst = min(self.burst, limits.message_burst) + 1
        if self.burst > limits.message_burst:
            return (
                f"More than {limits.message_burst} messages came in quick succession, "
                f"as from a program ({setting_name('message_burst')})"
            )
        return None
