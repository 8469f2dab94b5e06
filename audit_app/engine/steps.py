"""Steps: the events that the bus shows to hooks and that the audit log stores."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Literal

Label = str | int | bool

Outcome = Literal[
    "allow", "amend", "flag", "confirmation", "approval", "retry", "verify", "person", "block", "error"
]

#: The outcomes that mean a rule was broken. Asking for a person, or needing someone's agreement or
#: more verification, breaks no rule.
#: A retry is counted apart, since the model corrected itself before anything took effect.
VIOLATIONS: frozenset[Outcome] = frozenset({"flag", "block"})


class StoredEnum(StrEnum):
    """A set of strings that are written to the log or the database, and read back as plain `str`.

    Compare a value with a member by `==`, never by `is`.
    """

    def __repr__(self) -> str:
        """Show a member as its string, so that a value prints the same before and after it is stored."""
        return repr(self.value)


class StepType(StoredEnum):
    """The built-in step types that one module writes and another reads.

    The list is not closed: an app or a bank may record any snake_case name, so `Step.type` is a `str`.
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
    REPLY_DEFERRED = "reply_deferred"

    # Handovers and approvals
    HANDOVER = "handover"
    HANDOVER_MERGED = "handover_merged"
    RESUME = "resume"
    TICKET_NOTE = "ticket_note"
    APPROVAL_REQUEST = "approval_request"
    APPROVAL_DECISION = "approval_decision"
    APPROVAL_REOPENED = "approval_reopened"

    # Confirmations and procedures
    CONFIRMATION_REQUEST = "confirmation_request"
    CONFIRMATION_DECISION = "confirmation_decision"
    PROCEDURE = "procedure"

    # Knowledge
    KNOWLEDGE_SEARCH = "knowledge_search"

    # Something that an operator should look at
    ALERT = "alert"

    # Verifying a customer
    IDENTITY_VERIFIED = "identity_verified"
    IDENTITY_FAILED = "identity_failed"
    IDENTITY_REFUSED = "identity_refused"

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
    AGENT_PAUSED = "agent_paused"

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
    SCORECARD_EXPORTED = "scorecard_exported"


#: A step type that ends with this records that staff read a customer's record.
VIEWED_SUFFIX = "_viewed"


class ResponseSource(StoredEnum):
    """Who wrote a message to the customer: the `source` label of a `response` step."""

    MODEL = "model"
    #: Fixed wording from the config, such as the message that tells the customer of a handover.
    NOTICE = "notice"
    STAFF = "staff"
    #: A message that the bank sent first, and not in reply.
    OUTREACH = "outreach"
    #: A procedure's `say` or `ask`.
    PROCEDURE = "procedure"
    #: The question with which the platform asks a customer to confirm a call.
    CONFIRMATION = "confirmation"


#: The sources of the messages with which an agent answers a customer.
AGENT_SOURCES = frozenset({ResponseSource.MODEL, ResponseSource.PROCEDURE, ResponseSource.CONFIRMATION})


class FeedbackSignal(StoredEnum):
    """How a reply was rated: the `signal` label of a `feedback` step."""

    THUMBS_UP = "thumbs_up"
    THUMBS_DOWN = "thumbs_down"
    FLAG = "flag"


def utc_now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, slots=True)
class Check:
    """The result of running one hook on one step.

    `hook`, `outcome` and `code` go in the row's header, which can never be erased, so they must hold nothing
    personal. `reason` and `detail` are free text, and go in the erasable payload.
    """

    hook: str
    outcome: Outcome
    code: str = ""
    reason: str = ""
    detail: str = ""
    #: Identifies the rule, where several of a hook's rules share a code. Projections can read it.
    #: The log does not store it.
    rule_id: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class Step:
    """One event, such as a message, a tool call or a staff action. Hooks see it, and the log stores it."""

    #: A snake_case name, such as `user_msg`, `tool_call` or `response`.
    type: str
    #: The conversation's id. Empty for an event outside any conversation.
    session_id: str
    #: The agent's name. Empty if no agent was involved.
    agent: str
    #: The content, as JSON data: text, arguments or results. Erasure removes it.
    data: dict[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    #: When it happened. It must have a time zone.
    at: datetime = field(default_factory=utc_now)
    #: The bank's reference for the customer, if known.
    customer_ref: str | None = None
    #: The number of the turn within the conversation.
    turn: int | None = None
    #: Who did it, if not the agent or the customer: `user:NAME`, `key:NAME`, `cli:NAME` or `system`.
    actor: str | None = None
    #: The hash of the release that was in force.
    release: str = ""
    #: The hash of the agent's instructions.
    instructions_hash: str = ""
    #: Facts from which figures are counted. They can never be erased, so they must hold nothing personal.
    labels: Mapping[str, Label] = field(default_factory=dict)
    #: The results of the hooks that checked this step.
    checks: tuple[Check, ...] = ()
    #: The live conversation (a `TurnContext`), for hooks to read. It is never stored.
    context: Any = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        # A bank's hooks get plain strings, since YAML and other serialisers refuse an enum member.
        object.__setattr__(self, "type", _plain(self.type))
        for name in ("data", "labels"):
            values = getattr(self, name)
            if isinstance(values, dict) and any(isinstance(value, StrEnum) for value in values.values()):
                object.__setattr__(self, name, {key: _plain(value) for key, value in values.items()})


def _plain(value: Any) -> Any:
    return value.value if isinstance(value, StrEnum) else value
