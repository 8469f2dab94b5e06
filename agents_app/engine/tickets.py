"""What a person is given when an agent cannot or may not go on."""

import json
from collections.abc import Sequence
from datetime import datetime
from textwrap import shorten
from typing import Any, Literal
from uuid import uuid4

from pydantic import BaseModel, Field

from agents_app.engine.bridge.types import Message
from agents_app.engine.state import PendingApproval
from agents_app.engine.tools import HANDOFF
from audit_app.engine.steps import utc_now

Reason = Literal[
    "agent_request",
    "customer_request",
    "guardrail",
    "hook_error",
    "provider_error",
    "model_refused",
    "model_cut_off",
    "model_empty",
    "tool_error",
    "tool_outcome_unknown",
    "identity_missing",
    "turn_limit",
    "timeout",
    "agent_paused",
    "staff_takeover",
    "interrupted",
    "internal_error",
    "delivery_failed",
    "outreach_blocked",
    "over_limit",
    "message_loop",
    "approval_needed",
]
Priority = Literal["urgent", "high", "normal"]

#: Each reason in words, and how soon a person is needed.
REASONS: dict[str, tuple[str, Priority]] = {
    "agent_request": ("The agent asked for a person", "high"),
    "customer_request": ("The customer asked for a person", "high"),
    "guardrail": ("A rule stopped the agent", "high"),
    "hook_error": ("A check could not be made", "normal"),
    "provider_error": ("The model could not be reached", "normal"),
    "model_refused": ("The model declined to answer", "normal"),
    "model_cut_off": ("The model's answer was cut off", "normal"),
    "model_empty": ("The model gave no answer", "normal"),
    "tool_error": ("A bank system failed", "high"),
    "tool_outcome_unknown": ("An action's outcome is unknown", "urgent"),
    "identity_missing": ("The customer is not identified", "normal"),
    "turn_limit": ("The agent took too many steps", "normal"),
    "timeout": ("The agent took too long", "normal"),
    "agent_paused": ("The agent is paused", "normal"),
    "staff_takeover": ("A colleague took over", "normal"),
    "interrupted": ("The server stopped during a reply", "high"),
    "internal_error": ("The platform failed", "high"),
    "delivery_failed": ("A message could not be delivered", "high"),
    "outreach_blocked": ("A rule stopped outreach", "high"),
    "over_limit": ("A message could not be answered within the limits", "normal"),
    "message_loop": ("A program may be answering the agent", "normal"),
    "approval_needed": ("An action needs approval", "normal"),
}


def reason_words(reason: str) -> str:
    return REASONS[reason][0] if reason in REASONS else reason


def decision_words(decision: str, reason: str) -> str:
    """How a handover backend is told that an approval ended."""
    return f"{decision}: {reason}" if reason else decision


class CallMade(BaseModel):
    name: str
    args: dict[str, Any]
    #: JSON data. `None` while the call has no result.
    result: Any = None
    failed: bool = False


class Ticket(BaseModel):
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
    priority: Priority = "normal"
    created_at: datetime = Field(default_factory=utc_now)
    turn: int = 0
    #: For a rule: its code, its evidence (such as a judge's reasoning) and the draft that it stopped.
    code: str = ""
    detail: str = ""
    blocked_text: str = ""
    #: The customer has been told once and may not be told again, as outside a contact window.
    quiet: bool = False
    approval: PendingApproval | None = None


def new_ticket(history: Sequence[Message], *, reason: Reason, **facts: Any) -> Ticket:
    """A ticket with its transcript, calls, priority and summary filled in. No model is involved."""
    transcript = [entry for entry in history if entry.kind != "state"]
    calls = calls_made(transcript)
    words, priority = REASONS[reason]
    parts = [f"{words}."]
    if said := [entry.content for entry in transcript if entry.role == "user"]:
        parts.append(f"The customer last wrote: “{shorten(said[-1][:400], 200, placeholder='…')}”")
    if tools := dict.fromkeys(call.name for call in calls if call.name != HANDOFF):
        parts.append(f"Tools called: {', '.join(tools)}.")
    return Ticket(
        reason=reason,
        transcript=transcript,
        tool_calls=calls,
        priority=priority,
        summary=" ".join(parts),
        **facts,
    )


def calls_made(history: Sequence[Message]) -> list[CallMade]:
    calls: dict[tuple[int, str | None], CallMade] = {}
    for entry in history:
        for call in entry.tool_calls:
            calls[entry.turn, call.id] = CallMade(name=call.name, args=call.args)
        if made := calls.get((entry.turn, entry.tool_call_id)):
            made.result, made.failed = json.loads(entry.content), entry.is_error
    return list(calls.values())
