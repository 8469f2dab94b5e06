"""A conversation's state between turns, and the context that hooks can read during a turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from agents_app.engine.bridge.types import Message
from agents_app.engine.bursts import Burst
from agents_app.engine.confirmations.pending import PendingConfirmation, repeat_digest
from agents_app.engine.identity.levels import Assurance, IdentifiedBy
from agents_app.engine.inputs import WrongCustomer
from agents_app.engine.loops import LoopDetector
from agents_app.engine.masking import Masker, NoRedaction
from agents_app.engine.procedures.run import ProcedureRun
from agents_app.engine.procedures.schema import Procedure


class PendingApproval(BaseModel):
    """A tool call that waits for a person. `id` is both its ticket's id and the tool's `call_id`."""

    id: str
    agent: str
    tool: str
    #: The arguments that will be used, bound ones included.
    args: dict[str, Any]
    requested_at: datetime
    #: The call in the bank's words. Empty if the tool has no `summary`.
    summary: str = ""
    #: Whether the customer has confirmed the call.
    confirmed: bool = False
    #: How well the customer was verified when the call was made.
    assurance: Assurance | None = None


class RunningCall(BaseModel):
    """A tool call that has been committed as started, and has no result yet."""

    #: The model's id for the call.
    id: str
    #: Our id for the call, which is the tool's idempotency key.
    call_id: str
    tool: str
    args: dict[str, Any]


class OpenHandover(BaseModel):
    ticket_id: str
    #: The code of the rule that allows only one notice, if such a rule caused the handover.
    quiet_code: str | None = None
    #: In an embedded app: the backend's `HandoverRef`, which `resume` passes back to it.
    ref: dict[str, str] | None = None


class LearnedBudget(BaseModel):
    """The estimated tokens with which a request fitted, after its provider had refused a longer one."""

    tokens: int
    at: datetime


class ConversationState(BaseModel):
    """Stored as JSON with each commit, so its fields cannot be renamed."""

    customer_ref: str | None = None
    timezone: str | None = None
    #: A language tag, given or detected. None if none was given and the workspace lists no `languages`.
    language: str | None = None
    #: None while the language is only the default, or rests on a word or two.
    language_source: Literal["given", "detected"] | None = None
    #: The agent that speaks next.
    agent: str = ""
    #: The agent that the bank last addressed. After a handoff, it differs from `agent`.
    addressed: str = ""
    #: Every agent that has had the conversation.
    held_by: list[str] = Field(default_factory=list)
    turns: int = 0
    #: How often each tool has been started.
    calls: dict[str, int] = Field(default_factory=dict)
    #: For each tool that has been called: whether its latest call succeeded.
    succeeded: dict[str, bool] = Field(default_factory=dict)
    pending: list[PendingApproval] = Field(default_factory=list)
    #: In an embedded app: the backend's `HandoverRef` for each pending approval, by the approval's id.
    pending_refs: dict[str, dict[str, str]] = Field(default_factory=dict)
    handover: OpenHandover | None = None
    #: Set while a tool runs. Finding it set at the start of a turn means that the outcome is unknown.
    running: RunningCall | None = None
    #: Whether the customer has been given the `ai_disclosure`.
    disclosed: bool = False
    #: The conversation's language each time that it was given. Earlier releases did not record this.
    disclosed_in: tuple[str | None, ...] = ()
    #: When the agent last answered or the bank last sent outreach. Notices do not count.
    last_reply_at: datetime | None = None
    #: The masker's record of which placeholder stands for which value.
    placeholders: dict[str, Any] = Field(default_factory=dict)
    #: Kept only for a conversation on a channel.
    loop: LoopDetector | None = None
    #: By the model's name. Only a model that has refused a request as too long has one.
    learned_budgets: dict[str, LearnedBudget] = Field(default_factory=dict)
    #: Set while a channel waits for more messages before it replies.
    burst: Burst | None = None
    #: Who vouches for `customer_ref`. Earlier releases did not record it, and None counts as the bank.
    identified_by: IdentifiedBy | None = None
    #: When each recent attempt at verification failed.
    failed_attempts: tuple[datetime, ...] = ()
    #: The latest one-time codes by their markers, until a tool has checked one. Empty under `never_store`.
    unchecked_codes: dict[str, str] = Field(default_factory=dict)
    #: Until when the customer counts as verified at the level `strong`.
    strong_until: datetime | None = None
    #: The question that the customer's next message may answer.
    confirmation: PendingConfirmation | None = None
    #: The `repeat_digest` of each call that was confirmed, or with which a procedure changed something.
    done: tuple[str, ...] = ()
    #: The latest run of a procedure, which may have ended.
    procedure: ProcedureRun | None = None

    @property
    def running_procedure(self) -> ProcedureRun | None:
        return self.procedure if self.procedure and not self.procedure.outcome else None

    def assurance_at(self, now: datetime) -> Assurance | None:
        """None while the customer is anonymous, or known only from a sender's address."""
        if self.customer_ref is None or self.identified_by == "address":
            return None
        return "strong" if self.strong_until and now < self.strong_until else "basic"

    def has_done(self, tool: str, args: Mapping[str, Any]) -> bool:
        return repeat_digest(tool, args) in self.done

    def remember_done(self, tool: str, args: Mapping[str, Any]) -> None:
        if not self.has_done(tool, args):
            self.done = (*self.done, repeat_digest(tool, args))

    def pending_approval(self, approval_id: str) -> PendingApproval | None:
        return next((approval for approval in self.pending if approval.id == approval_id), None)

    def identify(self, customer_ref: str | None, timezone: str | None) -> None:
        """The first `customer_ref` given is permanent. A different one raises `WrongCustomer`."""
        if customer_ref is not None and self.customer_ref not in (None, customer_ref):
            raise WrongCustomer
        self.customer_ref = self.customer_ref or customer_ref
        self.timezone = timezone or self.timezone


@dataclass(slots=True)
class TurnContext:
    """`Step.context`: the conversation as it stands when a hook runs. Hooks only read it."""

    state: ConversationState = field(default_factory=ConversationState)
    #: Recent history with unmasked values, this turn's entries included. A draft under review is not in it.
    history: list[Message] = field(default_factory=list)
    #: Pass any text through this before it goes to a provider.
    masker: Masker = field(default_factory=NoRedaction)
    channel: str = ""
    #: True in an eval, synthetic, playground chat or preview. A hook must then write only to `stores`.
    rehearsal: bool = False
    #: Stores in which rules keep data such as contact counts, by name. A rehearsal starts with none.
    stores: dict[str, Any] = field(default_factory=dict)
    #: The workspace's `languages`. The first is the default.
    languages: Sequence[str] = ()
    #: Each agent's instructions, by the agent's name.
    instructions: Mapping[str, str] = field(default_factory=dict)
    #: Each agent's procedures, by the agent's name and then by their own.
    procedures: Mapping[str, Mapping[str, Procedure]] = field(default_factory=dict)
    #: How many more times in this turn the model may write a refused reply or call again.
    retries_left: int = 0
    #: On a channel with `burst_seconds`: the turn of each message that the model is now answering.
    burst: Sequence[int] = ()
    #: The same for every draft of the turn's reply, so that a retried reply counts as one contact.
    reply_id: str = ""

    @property
    def preferred_languages(self) -> list[str]:
        """The conversation's language and then the default one, for `in_language`."""
        return [tag for tag in (self.state.language, *self.languages[:1]) if tag]
