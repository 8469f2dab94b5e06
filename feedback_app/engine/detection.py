"""Which of a commit's steps are failures. The embedded queue and the server both ask this."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from agents_app.engine.bridge.types import Message
from agents_app.engine.prompting import to_json
from audit_app.engine.steps import VIOLATIONS, Step
from feedback_app.engine.failures import Failure, RuleObjection

_NEGATIVE_SIGNALS = ("thumbs_down", "flag")


@dataclass(frozen=True, slots=True)
class ConversationFacts:
    """A conversation as it stands once the commit is made."""

    history: Sequence[Message]
    timezone: str | None = None
    instructions: str = ""


def failures_in(
    steps: Sequence[Step], context_of: Callable[[Step], ConversationFacts | None]
) -> Iterator[Failure]:
    """A violation and the handover that it caused are one failure."""
    handovers = {_turn_of(step): step for step in steps if step.type == "handover"}
    stopped = {_turn_of(step) for step in steps if step.labels.get("blocked") and _is_violation(step)}
    for step in steps:
        if _is_violation(step):
            facts = _violation(step, handovers.get(_turn_of(step)))
        elif step.type == "handover":
            if step.labels.get("reason") == "guardrail" and _turn_of(step) in stopped:
                continue
            if step.labels.get("reason") == "agent_paused":
                continue  # The bank chose this, and each customer has a ticket. No case could test it.
            facts = _escalation(step)
        elif step.type == "feedback" and step.labels.get("signal") in _NEGATIVE_SIGNALS:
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
        release=step.release,
        instructions=context.instructions,
        transcript=[entry for entry in context.history if entry.turn <= turn and entry.kind != "state"],
        **facts,
    )


def _turn_of(step: Step) -> tuple[str, int | None]:
    return step.session_id, step.turn


def _is_violation(step: Step) -> bool:
    """What the bank or its staff wrote is not the agent's doing, so no case could test it."""
    return (
        any(check.outcome in VIOLATIONS for check in step.checks)
        and step.labels.get("source", "model") == "model"
        and step.type not in ("handover", "feedback")
    )


def _violation(step: Step, handover: Step | None) -> dict[str, Any]:
    broken = [check for check in step.checks if check.outcome in VIOLATIONS]
    broken.sort(key=lambda check: check.outcome != "block")
    blocked = broken[0].outcome == "block"
    return {
        "kind": "violation",
        "cause": broken[0].code,
        "stage": step.type,
        "findings": [RuleObjection(code=c.code, reason=c.reason, detail=c.detail) for c in broken],
        "blocked_text": _text_of(step) if blocked else "",
        "ticket_id": handover.data.get("ticket_id") if handover and blocked else None,
    }


def _text_of(step: Step) -> str:
    if step.type == "tool_call":
        return f"{step.data.get('name')} {to_json(step.data.get('args'))}"
    if step.type == "tool_result":
        return to_json(step.data.get("result", step.data))
    return str(step.data.get("text", ""))


def _escalation(step: Step) -> dict[str, Any]:
    return {
        "kind": "escalation",
        "cause": str(step.labels.get("reason", "")),
        "note": step.data.get("trigger", ""),
        "blocked_text": step.data.get("blocked_text", ""),
        "ticket_id": step.data.get("ticket_id"),
    }
