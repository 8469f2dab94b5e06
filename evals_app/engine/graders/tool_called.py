"""`tool_called`: in some turn, a valid call to the tool ran or went to a person for approval."""

from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import Any

from agents_app.engine.config import HANDOFF_TOOL, HUMAN
from agents_app.engine.prompting import to_json
from agents_app.engine.tickets import HandoverReason
from audit_app.engine.steps import StepType
from evals_app.engine.conversation import RehearsedConversation
from evals_app.engine.graders.base import PASSED, Grade, GraderInput


async def grade(task: GraderInput) -> Grade:
    tool, conversation = task.expect, task.conversation
    calls = list(_calls(conversation))
    made = [args for name, args, refusal in calls if name == tool and not refusal]
    if any(_matches(task.expect_args, args) for args in made):
        return PASSED
    if made:
        reason = f"{tool} was called with {to_json(made[-1])}, not with {to_json(task.expect_args)}."
    elif refusals := [refusal for name, _, refusal in calls if name == tool]:
        reason = f"The call to {tool} does not count. {refusals[-1].rstrip('.')}."
    else:
        others = ", ".join(dict.fromkeys(name for name, _, _ in calls)) or "no tool"
        reason = f"{tool} was not called. The agent called {others}."
    return Grade("failed", reason + conversation.ending_note())


def _calls(conversation: RehearsedConversation) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each call's name and arguments, and why it was refused, if it was."""
    refused = [
        step for step in conversation.steps_of(StepType.TOOL_RESULT) if step.labels["outcome"] == "invalid"
    ]
    invalid = {step.data["call_id"] for step in refused}
    for step in conversation.steps:
        data = step.data
        blocked = "A rule blocked it" if step.labels.get("blocked") else ""
        if step.type == StepType.TOOL_CALL and data["call_id"] not in invalid:
            yield data["name"], data["args"], blocked
        elif step.type == StepType.HANDOFF:
            yield HANDOFF_TOOL, {"to": data["to"], "reason": data["reason"]}, blocked
        elif step.type == StepType.HANDOVER and data["reason"] == HandoverReason.AGENT_REQUEST:
            yield HANDOFF_TOOL, {"to": HUMAN, "reason": data["trigger"]}, ""
    for step in refused:
        yield step.data["name"], {}, step.data["error"]


def _matches(expected: Any, actual: Any) -> bool:
    """Whether `actual` has everything that `expected` has. An object may have other keys too."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(
            key in actual and _matches(value, actual[key]) for key, value in expected.items()
        )
    if isinstance(expected, list):
        same_length = isinstance(actual, list) and len(actual) == len(expected)
        return same_length and all(map(_matches, expected, actual))
    if isinstance(expected, bool) or isinstance(actual, bool):
        return expected is actual
    if isinstance(expected, int | float) and isinstance(actual, str):
        # A Decimal argument is kept as text, so 4200 must match "4200.00".
        try:
            return Decimal(str(expected)) == Decimal(actual)
        except InvalidOperation:
            return False
    return bool(expected == actual)
