"""The interface through which outreach asks the contact rules. `guardrails_app` implements it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Protocol


@dataclass(frozen=True, slots=True, kw_only=True)
class OutreachAttempt:
    """One attempt at sending a message that the bank starts."""

    agent: str
    customer_ref: str
    #: The same on every attempt at one message, so that it is counted once.
    delivery_id: str
    at: datetime
    #: The customer's own zone, if it is known.
    timezone: str | None = None
    session_id: str = ""
    channel: str = ""


@dataclass(frozen=True, slots=True)
class ContactDecision:
    """Whether a message may be sent.

    `deferred` means that a contact window is closed for now. `refused` means that a cap has been reached, or
    that the window will not open.
    """

    status: Literal["allowed", "deferred", "refused"] = "allowed"
    #: The earliest time to ask again, where there is one.
    not_before: datetime | None = None
    #: The code of the rule that objected. It is set with `allowed` too, if the policy only flags violations.
    code: str = ""
    reason: str = ""
    #: Which window or cap it was, as in `Verdict.rule_id`.
    rule_id: str = ""

    def __bool__(self) -> bool:
        return self.status == "allowed"


class ContactGate(Protocol):
    """The type of `Runtime.contact_gate`. `stores` has the same meaning as `TurnContext.stores`."""

    def windows(self, attempt: OutreachAttempt) -> ContactDecision:
        """Check only the contact windows. A policy that only flags allows any time."""

    def next_reply_time(self, agent: str, at: datetime, timezone: str | None) -> datetime | None:
        """When the agent's windows next let it answer. None if never, or if the zone is unknown."""

    async def ask(self, attempt: OutreachAttempt, stores: Mapping[str, Any]) -> ContactDecision:
        """What `claim` would answer. Nothing is counted."""

    async def claim(self, attempt: OutreachAttempt, stores: Mapping[str, Any]) -> ContactDecision:
        """Check the windows and caps and, if they allow it, count the contact, as one atomic step."""

    async def release(self, attempt: OutreachAttempt, stores: Mapping[str, Any]) -> None:
        """Undo the count for a message that was certainly never sent."""

    def claim_now(self, attempt: OutreachAttempt, stores: Mapping[str, Any]) -> ContactDecision:
        """On the server: `claim`, as part of the caller's transaction."""

    def release_now(self, attempt: OutreachAttempt, stores: Mapping[str, Any]) -> None:
        """On the server: `release`, as part of the caller's transaction."""
