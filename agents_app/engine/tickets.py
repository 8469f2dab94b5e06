"""Tickets: what staff are given when an agent cannot or may not go on."""

import json
from collections.abc import Sequence
from datetime import datetime
from textwrap import shorten
from typing import Any, Literal
from uuid import uuid4

from pydantic import BaseModel, Field

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.procedures.model_tools import PROCEDURE_TOOLS, START
from agents_app.engine.procedures.run import ProcedureProgress
from agents_app.engine.state import PendingApproval
from agents_app.engine.tools import HANDOFF
from agents_app.engine.tools.results import AWAITING_CUSTOMER, AWAITING_STAFF
from audit_app.engine.steps import StoredEnum, utc_now


class HandoverReason(StoredEnum):
    """Why a ticket was opened. `Ticket.reason` is a `str`, so a store may hold other values too."""

    AGENT_REQUEST = "agent_request"
    CUSTOMER_REQUEST = "customer_request"
    GUARDRAIL = "guardrail"
    HOOK_ERROR = "hook_error"
    PROVIDER_ERROR = "provider_error"
    MODEL_REFUSED = "model_refused"
    MODEL_CUT_OFF = "model_cut_off"
    MODEL_EMPTY = "model_empty"
    TOOL_ERROR = "tool_error"
    TOOL_OUTCOME_UNKNOWN = "tool_outcome_unknown"
    IDENTITY_MISSING = "identity_missing"
    IDENTITY_LOCKED = "identity_locked"
    IDENTITY_CONFLICT = "identity_conflict"
    TURN_LIMIT = "turn_limit"
    TIMEOUT = "timeout"
    AGENT_PAUSED = "agent_paused"
    STAFF_TAKEOVER = "staff_takeover"
    INTERRUPTED = "interrupted"
    INTERNAL_ERROR = "internal_error"
    DELIVERY_FAILED = "delivery_failed"
    OUTREACH_BLOCKED = "outreach_blocked"
    OVER_LIMIT = "over_limit"
    MESSAGE_LOOP = "message_loop"
    APPROVAL_NEEDED = "approval_needed"
    PROCEDURE = "procedure"
    PROCEDURE_ERROR = "procedure_error"


class ApprovalDecision(StoredEnum):
    """How the wait for a tool call's approval ended."""

    APPROVED = "approved"
    DENIED = "denied"
    EXPIRED = "expired"


Priority = Literal["urgent", "high", "normal"]

#: Each reason in words, and how soon a person is needed.
REASONS: dict[str, tuple[str, Priority]] = {
    HandoverReason.AGENT_REQUEST: ("The agent asked for a person", "high"),
    HandoverReason.CUSTOMER_REQUEST: ("The customer asked for a person", "high"),
    HandoverReason.GUARDRAIL: ("A rule stopped the agent", "high"),
    HandoverReason.HOOK_ERROR: ("A check could not be made", "normal"),
    HandoverReason.PROVIDER_ERROR: ("The model could not be reached", "normal"),
    HandoverReason.MODEL_REFUSED: ("The model declined to answer", "normal"),
    HandoverReason.MODEL_CUT_OFF: ("The model's answer was cut off", "normal"),
    HandoverReason.MODEL_EMPTY: ("The model gave no answer", "normal"),
    HandoverReason.TOOL_ERROR: ("A bank system failed", "high"),
    HandoverReason.TOOL_OUTCOME_UNKNOWN: ("An action's outcome is unknown", "urgent"),
    HandoverReason.IDENTITY_MISSING: ("The customer is not identified", "normal"),
    HandoverReason.IDENTITY_LOCKED: ("Verification failed too often", "high"),
    HandoverReason.IDENTITY_CONFLICT: ("Verification named another customer", "high"),
    HandoverReason.TURN_LIMIT: ("The agent took too many steps", "normal"),
    HandoverReason.TIMEOUT: ("The agent took too long", "normal"),
    HandoverReason.AGENT_PAUSED: ("The agent is paused", "normal"),
    HandoverReason.STAFF_TAKEOVER: ("A colleague took over", "normal"),
    HandoverReason.INTERRUPTED: ("The server stopped during a reply", "high"),
    HandoverReason.INTERNAL_ERROR: ("The platform failed", "high"),
    HandoverReason.DELIVERY_FAILED: ("A message could not be delivered", "high"),
    HandoverReason.OUTREACH_BLOCKED: ("A rule stopped outreach", "high"),
    HandoverReason.OVER_LIMIT: ("A message could not be answered within the limits", "normal"),
    HandoverReason.MESSAGE_LOOP: ("A program may be answering the agent", "normal"),
    HandoverReason.APPROVAL_NEEDED: ("An action needs approval", "normal"),
    HandoverReason.PROCEDURE: ("A procedure passed the customer to a person", "high"),
    HandoverReason.PROCEDURE_ERROR: ("A procedure could not go on", "high"),
}


def reason_words(reason: str) -> str:
    return REASONS[reason][0] if reason in REASONS else reason


def decision_words(decision: str, reason: str) -> str:
    """The resolution that a handover backend is sent when an approval ends."""
    return f"{decision}: {reason}" if reason else decision


class CallMade(BaseModel):
    """A tool call in a ticket's conversation, with its result."""

    name: str
    args: dict[str, Any]
    #: JSON data. `None` while the call has no result.
    result: Any = None
    failed: bool = False


class Ticket(BaseModel):
    """A request for a person to take over a conversation, or to approve a tool call."""

    id: str = Field(default_factory=lambda: uuid4().hex)
    kind: Literal["handover", "approval"] = "handover"
    session_id: str
    agent: str
    reason: str
    #: Exactly what caused it: a rule's finding, the model's words, or the failure.
    trigger: str = ""
    transcript: list[Message] = Field(default_factory=list)
    summary: str = ""
    tool_calls: list[CallMade] = Field(default_factory=list)
    customer_ref: str | None = None
    #: The conversation's language tag, if it has one.
    language: str | None = None
    priority: Priority = "normal"
    created_at: datetime = Field(default_factory=utc_now)
    turn: int = 0
    #: If a rule caused the ticket: the rule's code.
    code: str = ""
    #: The rule's evidence, such as a judge's reasoning.
    detail: str = ""
    #: The draft that the rule blocked.
    blocked_text: str = ""
    #: The customer has had one notice and must not get another, for example outside a contact window.
    quiet: bool = False
    #: On an approval ticket: the call that waits.
    approval: PendingApproval | None = None
    #: The step and the values of a procedure that was running.
    procedure: ProcedureProgress | None = None


def new_ticket(history: Sequence[Message], *, reason: HandoverReason, **fields: Any) -> Ticket:
    """A ticket with its transcript, calls, priority and summary filled in. No model is involved."""
    transcript = [entry for entry in history if entry.kind != MessageKind.STATE]
    calls = calls_made(transcript)
    words, priority = REASONS[reason]
    parts = [f"{words}."]
    customer_texts = [entry.content for entry in transcript if entry.role == "user"]
    if customer_texts:
        last_text = shorten(customer_texts[-1][:400], 200, placeholder="…")
        parts.append(f"The customer last wrote: “{last_text}”")
    built_in = (HANDOFF, *PROCEDURE_TOOLS) if any(call.name == START for call in calls) else (HANDOFF,)
    # Staff would take a call that only waited for a yes for one that was made.
    made = (call for call in calls if call.result not in (AWAITING_CUSTOMER, AWAITING_STAFF))
    tools = dict.fromkeys(call.name for call in made if call.name not in built_in)
    if tools:
        parts.append(f"Tools called: {', '.join(tools)}.")
    return Ticket(
        reason=reason,
        transcript=transcript,
        tool_calls=calls,
        priority=priority,
        summary=" ".join(parts),
        **fields,
    )


def calls_made(history: Sequence[Message]) -> list[CallMade]:
    """Every tool call in the history, paired with its result. A confirmed call is listed once."""
    calls: dict[tuple[int, str | None], CallMade] = {}
    confirmed_in: dict[str, int] = {}
    for entry in history:
        for call in entry.tool_calls:
            if entry.kind == MessageKind.CONFIRMED:
                # Asking ends a turn, so the call that asked is the tool's last one that was not refused.
                same_tool = [key for key, made in calls.items() if made.name == call.name and not made.failed]
                if same_tool:
                    del calls[same_tool[-1]]
                confirmed_in[call.id] = entry.turn
            elif entry.kind == MessageKind.APPROVED and call.id in confirmed_in:
                calls.pop((confirmed_in[call.id], call.id), None)
            calls[entry.turn, call.id] = CallMade(name=call.name, args=call.args)
        if made := calls.get((entry.turn, entry.tool_call_id)):
            made.result, made.failed = json.loads(entry.content), entry.is_error
    return list(calls.values())
