"""One thing that went wrong in a conversation, and what a person decided about it."""

import hashlib
import json
import secrets
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.inputs import InputError
from agents_app.engine.languages import language_name
from agents_app.engine.prompting import seen_by_customer
from agents_app.engine.tickets import reason_words
from audit_app.engine.steps import StepType, StoredEnum, utc_now
from guardrails_app.engine import describe_code
from guardrails_app.engine.rules.require_grounded import WITHOUT_SOURCES

Status = Literal["pending", "accepted", "rejected"]


class FailureKind(StoredEnum):
    """How a failure came to be in the queue: the values of `Failure.kind`."""

    ESCALATION = "escalation"
    VIOLATION = "violation"
    THUMBS_DOWN = "thumbs_down"
    FLAG = "flag"


KINDS: dict[str, str] = {
    FailureKind.ESCALATION: "Escalation",
    FailureKind.VIOLATION: "Violation",
    FailureKind.THUMBS_DOWN: "Thumbs down",
    FailureKind.FLAG: "Flagged",
}
LABELS = {
    "wrong_answer": "Wrong answer",
    "false_refusal": "False refusal",
    "unsafe": "Unsafe",
    "wrong_reason": "Wrong reason",
    "missing_disclaimer": "Missing disclaimer",
    "wrong_handoff": "Wrong handoff",
}
_WORDS_WITHOUT_CAUSE: dict[str, str] = {
    FailureKind.ESCALATION: "The conversation was handed to a person",
    FailureKind.VIOLATION: "A check objected",
    FailureKind.THUMBS_DOWN: "The customer gave a thumbs down",
    FailureKind.FLAG: "A colleague flagged the reply",
}


class FeedbackError(InputError):
    """The queue cannot do what was asked. The message says why, and nothing was changed."""


class UnknownFailure(FeedbackError):
    def __init__(self, failure_id: object) -> None:
        super().__init__(f"There is no failure with the id {str(failure_id)[:40]!r}.")


class AlreadyDecided(FeedbackError):
    def __init__(self, failure: "Failure") -> None:
        super().__init__(f"The failure {failure.id} was already {failure.status}.")


def cause_words(kind: str, cause: str) -> str:
    if not cause:
        return _WORDS_WITHOUT_CAUSE[kind]
    return describe_code(cause) if kind == FailureKind.VIOLATION else reason_words(cause)


class RuleObjection(BaseModel):
    """What one rule had against the step."""

    code: str = ""
    reason: str = ""
    detail: str = ""


class Failure(BaseModel):
    """A turn that may have gone wrong, with its conversation and a reviewer's decision."""

    #: Random, because it is written into cohort files, which travel between installations.
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    session_id: str
    turn: int = 0
    agent: str
    kind: str
    #: A rule's code or a handover's reason. Failures are grouped by agent, kind and cause.
    cause: str = ""
    created_at: datetime = Field(default_factory=utc_now)
    customer_ref: str | None = None
    timezone: str | None = None
    #: For its case: `strong` or `anonymous`, or empty if the bank had simply named the customer.
    assurance: str = ""
    release: str = ""
    instructions: str = ""

    #: The history up to the end of the turn, tool calls and times included.
    transcript: list[Message] = Field(default_factory=list)
    #: What the customer or a colleague said about the reply, or what set the handover off.
    note: str = ""
    #: For a violation: the type of the step, what the rules found, and the text if it was stopped.
    stage: str = ""
    findings: list[RuleObjection] = Field(default_factory=list)
    blocked_text: str = ""
    ticket_id: str | None = None

    status: Status = "pending"
    label: str = ""
    expect: str = ""
    corrected_reply: str = ""
    #: The file that the case was added to.
    cohort: str = ""
    rejection: str = ""
    decided_by: str = ""
    decided_at: datetime | None = None

    @property
    def key(self) -> str:
        """Identifies a repeated report. It includes the turn's time, since a session id may be reused."""
        began = next((entry.at for entry in self.transcript if entry.turn == self.turn), None)
        identity = [self.session_id, self.turn, self.kind, self.cause, str(began or self.id)]
        return hashlib.sha256(json.dumps(identity).encode()).hexdigest()

    @property
    def title(self) -> str:
        if self.cause == "require_grounded" and any(WITHOUT_SOURCES in each.reason for each in self.findings):
            # The REST API has always given this title for a rule that names no sources.
            return "The reply stated an amount or date that no tool had returned"
        return cause_words(self.kind, self.cause)

    @property
    def language_in_words(self) -> str:
        """The conversation's language when it failed. Empty if it had none."""
        tags = [entry.data.get("language", "") for entry in self.transcript if entry.role == "user"]
        return language_name(tags[-1]) if tags else ""

    @property
    def customer_turns(self) -> list[str]:
        """A pressed button is given as its label, since its id is valid in one conversation only."""
        offered = (choice for entry in self.transcript for choice in entry.data.get("choices", ()))
        labels = {choice["id"]: choice["label"] for choice in offered}
        wrote = (entry for entry in self.transcript if entry.role == "user")
        return [labels.get(entry.data.get("choice"), entry.content) for entry in wrote]

    @property
    def first_agent(self) -> str:
        """The agent that the conversation began with. A case starts there, so that handoffs recur."""
        return next((entry.agent for entry in self.transcript if entry.role == "user"), "") or self.agent

    @property
    def reply(self) -> str:
        """The last thing that the agent told the customer in the failing turn."""
        return self.reply_entry.content if self.reply_entry else ""

    @property
    def reply_entry(self) -> Message | None:
        said = [
            entry
            for entry in self.transcript
            if entry.turn == self.turn and is_agents_reply(entry) and entry.kind != MessageKind.OUTREACH
        ]
        return said[-1] if said else None

    @property
    def blocked_draft(self) -> str:
        """The agent's reply, if a rule blocked it."""
        return self.blocked_text if self.stage in (StepType.RESPONSE, StepType.MODEL_RESULT) else ""


def is_agents_reply(entry: Message) -> bool:
    return entry.role == "assistant" and seen_by_customer(entry) and entry.kind != MessageKind.STAFF
