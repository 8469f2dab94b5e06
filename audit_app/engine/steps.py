"""The vocabulary of what happened. The bus carries steps and the audit log keeps them."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Literal

Label = str | int | bool

Outcome = Literal["allow", "amend", "flag", "approval", "person", "block", "error"]

#: Outcomes that mean a rule was broken. Asking for a person or needing approval breaks none.
VIOLATIONS: frozenset[Outcome] = frozenset({"flag", "block"})


class StepType(StrEnum):
    """The built-in step types that one module writes and another reads.

    The list is not closed: an app or a bank may record any snake_case name, so `Step.type` is a `str`.
    A type that is read back from the log is a plain string, so compare with `==` and never with `is`.
    """

    # A turn
    USER_MSG = "user_msg"
    MODEL_CALL = "model_call"
    MODEL_RESULT = "model_result"
    TOOL_CALL = "tool_call"
    TOOL_RESULT = "tool_result"
    HANDOFF = "handoff"
    RESPONSE = "response"
    DRAFT_DROPPED = "draft_dropped"

    # Handovers and approvals
    HANDOVER = "handover"
    HANDOVER_MERGED = "handover_merged"
    RESUME = "resume"
    TICKET_NOTE = "ticket_note"
    APPROVAL_REQUEST = "approval_request"
    APPROVAL_DECISION = "approval_decision"
    APPROVAL_REOPENED = "approval_reopened"

    # Channels
    CHANNEL = "channel"
    CHANNEL_SKIPPED = "channel_skipped"
    DELIVERY = "delivery"
    OUTREACH = "outreach"
    OUTREACH_SENT = "outreach_sent"
    OPT_IN = "opt_in"
    OPT_OUT = "opt_out"

    # Feedback and its review
    FEEDBACK = "feedback"
    FAILURE_ACCEPTED = "failure_accepted"
    FAILURE_REJECTED = "failure_rejected"
    FAILURE_REOPENED = "failure_reopened"
    FAILURE_FIXED = "failure_fixed"

    # Releases
    DRAFT_APPROVED = "draft_approved"
    DRAFT_OVERRIDDEN = "draft_overridden"
    RELEASE_PUBLISHED = "release_published"

    # Staff reading a customer's record
    TRANSCRIPT_VIEWED = "transcript_viewed"
    FAILURE_VIEWED = "failure_viewed"
    AUDIT_ROW_VIEWED = "audit_row_viewed"

    # The log's integrity
    BREAK_DETECTED = "break_detected"
    EPOCH_OPENED = "epoch_opened"
    VERIFICATION_REQUESTED = "verification_requested"

    # Privacy
    ERASURE = "erasure"
    SUBJECT_ERASED = "subject_erased"
    HOLD_PLACED = "hold_placed"
    HOLD_RELEASED = "hold_released"
    COMPACTION_REQUESTED = "compaction_requested"
    DATA_ENCRYPTED = "data_encrypted"

    # Exports
    EVIDENCE_REQUESTED = "evidence_requested"
    EVIDENCE_EXPORTED = "evidence_exported"
    COMPLIANCE_EXPORTED = "compliance_exported"

    def __repr__(self) -> str:
        """Show a member as its string, so that a step prints the same before and after it is stored."""
        return repr(self.value)


def utc_now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, slots=True)
class Check:
    """What one hook made of one step.

    `hook`, `outcome` and `code` are chained for good, so they hold nothing personal.
    `reason` and `detail` are free text, and go in the erasable payload.
    """

    hook: str
    outcome: Outcome
    code: str = ""
    reason: str = ""
    detail: str = ""
    #: Which of the hook's rules this is, where several share a code. Projections see it; it is not stored.
    rule_id: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class Step:
    """One thing that happened, in a conversation or (with an empty `session_id`) outside any."""

    type: str
    session_id: str
    agent: str
    #: JSON data: text, arguments, results. Erasable.
    data: dict[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    at: datetime = field(default_factory=utc_now)
    customer_ref: str | None = None
    turn: int | None = None
    #: Who did it when not the agent or customer: `user:NAME`, `key:NAME`, `cli:NAME` or `system`.
    actor: str | None = None
    release: str = ""
    instructions_hash: str = ""
    #: Impersonal facts that figures are counted from. Chained for good.
    labels: Mapping[str, Label] = field(default_factory=dict)
    checks: tuple[Check, ...] = ()
    #: The live conversation (a `TurnContext`), for hooks to read. Never stored.
    context: Any = field(default=None, repr=False, compare=False)
