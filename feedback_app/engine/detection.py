"""Finds the failures among a commit's steps, for both the embedded queue and the server."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.prompting import to_json
from agents_app.engine.state import ConversationState
from agents_app.engine.tickets import HandoverReason
from audit_app.engine.steps import VIOLATIONS, FeedbackSignal, ResponseSource, Step, StepType
from feedback_app.engine.failures import Failure, FailureKind, RuleObjection

_NEGATIVE_SIGNALS = (FeedbackSignal.THUMBS_DOWN, FeedbackSignal.FLAG)
#: These handovers are no fault of the agent's, and each customer has a ticket.
_CHOSEN_BY_THE_BANK = (HandoverReason.AGENT_PAUSED, HandoverReason.PROCEDURE)


@dataclass(frozen=True, slots=True)
class ConversationFacts:
    """A conversation as it stands once the commit is made."""

    history: Sequence[Message]
    timezone: str | None = None
    instructions: str = ""
    state: ConversationState | None = None


def failures_in(
    steps: Sequence[Step], context_of: Callable[[Step], ConversationFacts | None]
) -> Iterator[Failure]:
    """The failures in `steps`. A violation and the handover that it caused are one failure."""
    handovers = {_turn_of(step): step for step in steps if step.type == StepType.HANDOVER}
    stopped = {_turn_of(step) for step in steps if _ends_turn(step) and _is_violation(step)}
    for step in steps:
        if _is_violation(step):
            facts = _violation(step, handovers.get(_turn_of(step)))
        elif step.type == StepType.HANDOVER:
            if step.labels.get("reason") == HandoverReason.GUARDRAIL and _turn_of(step) in stopped:
                continue
            if step.labels.get("reason") in _CHOSEN_BY_THE_BANK:
                continue
            facts = _escalation(step)
        elif step.type == StepType.FEEDBACK and step.labels.get("signal") in _NEGATIVE_SIGNALS:
            facts = {"kind": step.labels["signal"], "note": step.data.get("note", "")}
        else:
            continue
        if (context := context_of(step)) is not None:
            yield failure_of(step, context, **facts)


def failure_of(step: Step, context: ConversationFacts, **facts: Any) -> Failure:
    turn = step.turn or 0
    return Failure(
        session_id=step.session_id,
        turn=turn,
        agent=step.agent,
        created_at=step.at,
        customer_ref=step.customer_ref,
        timezone=context.timezone,
        assurance=_assurance_to_replay(context, turn),
        release=step.release,
        instructions=context.instructions,
        transcript=[
            entry for entry in context.history if entry.turn <= turn and entry.kind != MessageKind.STATE
        ],
        **facts,
    )


def _assurance_to_replay(context: ConversationFacts, turn: int) -> str:
    """The level at which a case must start, for its messages to meet the same rules."""
    state = context.state
    if state is None:
        return ""
    if state.identified_by in ("tool", "address"):
        return "anonymous"
    began = next((entry.at for entry in context.history if entry.turn == turn), None)
    return "strong" if began and state.assurance_at(began) == "strong" else ""


def _turn_of(step: Step) -> tuple[str, int | None]:
    return step.session_id, step.turn


def _ends_turn(step: Step) -> bool:
    return bool(step.labels.get("blocked")) and not step.labels.get("retried")


def _is_violation(step: Step) -> bool:
    """Whether a rule was broken. Text from the bank or its staff is left out: no case could test it."""
    return (
        any(check.outcome in VIOLATIONS for check in step.checks)
        and step.labels.get("source", ResponseSource.MODEL) == ResponseSource.MODEL
        and step.type not in (StepType.HANDOVER, StepType.FEEDBACK)
    )


def _violation(step: Step, handover: Step | None) -> dict[str, Any]:
    broken = [check for check in step.checks if check.outcome in VIOLATIONS]
    broken.sort(key=lambda check: check.outcome != "block")
    blocked = broken[0].outcome == "block"
    # If one rule flags a draft and another has it retried, the fault is the draft's and not the reply's.
    withheld = blocked or step.labels.get("retried")
    return {
        "kind": FailureKind.VIOLATION,
        "cause": broken[0].code,
        "stage": step.type,
        "findings": [RuleObjection(code=c.code, reason=c.reason, detail=c.detail) for c in broken],
        "blocked_text": _text_of(step) if withheld else "",
        "ticket_id": handover.data.get("ticket_id") if handover and blocked else None,
    }


def _text_of(step: Step) -> str:
    if step.type == StepType.TOOL_CALL:
        return f"{step.data.get('name')} {to_json(step.data.get('args'))}"
    if step.type == StepType.TOOL_RESULT:
        return to_json(step.data.get("result", step.data))
    return str(step.data.get("text", ""))


def _escalation(step: Step) -> dict[str, Any]:
    return {
        "kind": FailureKind.ESCALATION,
        "cause": str(step.labels.get("reason", "")),
        "note": step.data.get("trigger", ""),
        "blocked_text": step.data.get("blocked_text", ""),
        "ticket_id": step.data.get("ticket_id"),
    }
