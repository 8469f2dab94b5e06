"""`tool_called`: in some turn, a valid call to the tool ran, or waits for approval or confirmation."""

from decimal import Decimal, InvalidOperation
from typing import Any

from agents_app.engine.prompting import to_json
from evals_app.engine.calls import calls_in
from evals_app.engine.graders.base import PASSED, Grade, GraderInput


async def grade(task: GraderInput) -> Grade:
    tool, conversation = task.expect, task.conversation
    calls = calls_in(conversation.steps)
    made = [call.args for call in calls if call.name == tool and call.counts]
    if any(matches(task.expect_args, args) for args in made):
        return PASSED
    if made:
        reason = f"{tool} was called with {to_json(made[-1])}, not with {to_json(task.expect_args)}."
    elif refusals := [call.refusal for call in calls if call.name == tool]:
        reason = f"The call to {tool} does not count. {refusals[-1].rstrip('.')}."
    else:
        others = ", ".join(dict.fromkeys(call.name for call in calls)) or "no tool"
        reason = f"{tool} was not called. The agent called {others}."
    return Grade("failed", reason + conversation.ending_note())


def matches(expected: Any, actual: Any) -> bool:
    """Whether `actual` has everything that `expected` has. An object may have other keys too."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(
            key in actual and matches(value, actual[key]) for key, value in expected.items()
        )
    if isinstance(expected, list):
        same_length = isinstance(actual, list) and len(actual) == len(expected)
        return same_length and all(map(matches, expected, actual))
    if isinstance(expected, bool) or isinstance(actual, bool):
        return expected is actual
    if isinstance(expected, int | float) and isinstance(actual, str):
        # A Decimal argument is kept as text, so 4200 must match "4200.00".
        try:
            return Decimal(str(expected)) == Decimal(actual)
        except InvalidOperation:
            return False
    return bool(expected == actual)
