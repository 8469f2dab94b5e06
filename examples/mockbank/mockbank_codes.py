"""Mockbank's one-time codes. No text message is sent: the demo's chat page shows them instead.

The mobile numbers are from a range that the United Kingdom keeps for fiction.
"""

import re
import secrets
import threading
import time
from collections import deque
from dataclasses import dataclass, field

from mockbank_core import CUSTOMER_COUNT, number_of

SECONDS_VALID = 300
REMEMBERED_TEXTS = 1000


def mobile_of(customer_id: str) -> str:
    return f"+44 7700 900{number_of(customer_id):03}"


def customer_with(mobile: str) -> str | None:
    found = re.fullmatch(r"(?:44|0)?7700900(\d{3})", re.sub(r"\D", "", mobile))
    return f"c{int(found[1])}" if found and 0 < int(found[1]) <= CUSTOMER_COUNT else None


@dataclass
class Text:
    """A text message that holds a code. The code works only in the conversation that asked for it."""

    session_id: str
    customer_id: str
    code: str = field(default_factory=lambda: str(100_000 + secrets.randbelow(900_000)))
    sent_at: float = field(default_factory=time.monotonic)
    is_used: bool = False


@dataclass
class Codes:
    _texts: deque[Text] = field(default_factory=lambda: deque(maxlen=REMEMBERED_TEXTS))
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def send(self, session_id: str, customer_id: str) -> None:
        with self._lock:
            self._texts.append(Text(session_id, customer_id))

    def latest(self, session_id: str) -> Text | None:
        with self._lock:
            return next((text for text in reversed(self._texts) if text.session_id == session_id), None)

    def use(self, text: Text, code: str) -> bool:
        """Whether this is the text's code, in time and for the first time."""
        is_right = secrets.compare_digest("".join(code.split()).encode(), text.code.encode())
        with self._lock:
            if not is_right or text.is_used or time.monotonic() - text.sent_at > SECONDS_VALID:
                return False
            text.is_used = True
            return True


codes = Codes()


def latest_text(session_id: str) -> tuple[str, str] | None:
    """The number that the conversation's latest text message went to, and its words."""
    if text := codes.latest(session_id):
        words = f"{text.code} is your Mockbank code. It is valid for five minutes."
        return mobile_of(text.customer_id), words
    return None
