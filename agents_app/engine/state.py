"""What is remembered about a conversation, and what hooks may read of it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from agents_app.engine.bridge.types import Message
from agents_app.engine.inputs import WrongCustomer
from agents_app.engine.loops import LoopDetector
from agents_app.engine.masking import Masker, NoRedaction


class PendingApproval(BaseModel):
    """A tool call that waits for a person. `id` is its ticket's, and the tool's `call_id`."""

    id: str
    agent: str
    tool: str
    #: The arguments that will be used, bound ones included.
    args: dict[str, Any]
    requested_at: datetime


class RunningCall(BaseModel):
    #: The model's id for the call, and ours (the tool's idempotency key).
    id: str
    call_id: str
    tool: str
    args: dict[str, Any]


class OpenHandover(BaseModel):
    ticket_id: str
    #: The code of the rule that allows one acknowledgement only, if such a rule caused the handover.
    quiet_code: str | None = None
    #: Embedded use: what the backend answered, to be handed back on `resume`.
    ref: dict[str, str] | None = None


class ConversationState(BaseModel):
    customer_ref: str | None = None
    timezone: str | None = None
    #: The agent that speaks next, the one the bank last chose, and all that have held the conversation.
    agent: str = ""
    addressed: str = ""
    held_by: list[str] = Field(default_factory=list)
    turns: int = 0
    #: How often each tool has been started.
    calls: dict[str, int] = Field(default_factory=dict)
    pending: list[PendingApproval] = Field(default_factory=list)
    #: Embedded use: what the backend answered for each of those, to be handed back with the decision.
    pending_refs: dict[str, dict[str, str]] = Field(default_factory=dict)
    handover: OpenHandover | None = None
    #: Set while a tool runs. Finding it set at the start of a turn means that the outcome is unknown.
    running: RunningCall | None = None
    #: Whether the customer has been given the `ai_disclosure`.
    disclosed: bool = False
    #: When the agent last answered or the bank last reached out. Notices do not count.
    last_reply_at: datetime | None = None
    placeholders: dict[str, Any] = Field(default_factory=dict)
    #: Kept only for a conversation on a channel.
    loop: LoopDetector | None = None

    def pending_approval(self, approval_id: str) -> PendingApproval | None:
        return next((approval for approval in self.pending if approval.id == approval_id), None)

    def identify(self, customer_ref: str | None, timezone: str | None) -> None:
        """The first `customer_ref` given owns the conversation for good."""
        if customer_ref is not None and self.customer_ref not in (None, customer_ref):
            raise WrongCustomer
        self.customer_ref = self.customer_ref or customer_ref
        self.timezone = timezone or self.timezone


@dataclass(slots=True)
class TurnContext:
    """`Step.context`: the conversation as it stands when a hook runs. Hooks only read it."""

    state: ConversationState = field(default_factory=ConversationState)
    #: Recent history with true values, this turn's entries included. A draft under review is not in it.
    history: list[Message] = field(default_factory=list)
    #: Pass any text through this before it goes to a provider.
    masker: Masker = field(default_factory=NoRedaction)
    channel: str = ""
    #: An eval, synthetic, playground chat or preview: leave no trace outside `stores`.
    rehearsal: bool = False
    #: Stores that the host lends to rules, by name. A rehearsal starts with an empty one of its own.
    stores: dict[str, Any] = field(default_factory=dict)
