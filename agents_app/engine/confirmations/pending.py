"""What a conversation stores about a call that waits for the customer."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from agents_app.engine.bridge.types import Message
from audit_app.engine.steps import StoredEnum

_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+")


class ConfirmationDecision(StoredEnum):
    """How the wait for a customer's confirmation ended."""

    CONFIRMED = "confirmed"
    DECLINED = "declined"
    #: Something other than a yes or a no came first.
    CANCELLED = "cancelled"
    EXPIRED = "expired"


class PendingConfirmation(BaseModel):
    """A tool call that waits for the customer's yes. `id` is the tool's `call_id`."""

    id: str
    agent: str
    tool: str
    #: The arguments that will be used, bound ones included.
    args: dict[str, Any]
    #: The call in the bank's words, as the customer was shown it.
    summary: str
    #: The same in the workspace's default language, for an approval that may follow.
    staff_summary: str
    expires_at: datetime
    #: Whether a procedure makes the call, and not the model.
    is_a_step: bool = False
    #: The customer's answer, from when it is read until the turn acts on it.
    answer: bool | None = None
    #: It was open in a backup that was restored, so it may have been answered since.
    is_restored: bool = False

    def is_last_word(self, latest_first: Iterable[Message]) -> bool:
        """Whether nothing but the customer's own messages has followed it in the history."""
        last = next((entry for entry in latest_first if entry.role != "user"), None)
        return last is not None and last.data.get("confirmation") == self.id

    def is_open(self, latest_first: Iterable[Message], now: datetime) -> bool:
        return now < self.expires_at and self.is_last_word(latest_first)

    def as_step_data(self) -> dict[str, Any]:
        """What the audit log records, both when the question is asked and when it ends."""
        return {"call_id": self.id, "name": self.tool, "args": self.args, "summary": self.summary}

    def choice_id(self, *, accepts: bool) -> str:
        return f"{'yes' if accepts else 'no'}-{self.id}"


def call_digest(tool: str, args: Mapping[str, Any]) -> str:
    """A short text that is the same for two calls only if their tool and arguments are."""
    return hashlib.sha256(json.dumps([tool, args], sort_keys=True).encode()).hexdigest()[:20]


def repeat_digest(tool: str, args: Mapping[str, Any]) -> str:
    """As `call_digest`, but for noticing a repeat: a model may write one amount as 50 and then as 50.00."""
    return call_digest(tool, _without_trailing_zeros(dict(args)))


def _without_trailing_zeros(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_trailing_zeros(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_trailing_zeros(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, str) and _DECIMAL.fullmatch(value):
        return value.rstrip("0").removesuffix(".")
    return value
