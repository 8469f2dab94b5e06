"""`tool_order`: each listed tool is called, in that order, and none before its place in the list."""

from evals_app.engine.calls import calls_in
from evals_app.engine.graders.base import PASSED, Grade, GraderInput
from evals_app.engine.schema import names_in


async def grade(task: GraderInput) -> Grade:
    expected, calls = names_in(task.expect), calls_in(task.conversation.steps)
    called = [call.name for call in calls if call.counts]
    account = f"The calls were: {', '.join(called)}." if called else "No tool was called."
    met = 0
    for name in called:
        if name == expected[met]:
            met += 1
            if met == len(expected):
                return PASSED
        elif name in expected and name not in expected[:met]:
            return Grade("failed", f"{name} was called before {expected[met]}. {account}")
    missing = expected[met]
    reason = f"{missing} was not called{f' after {expected[met - 1]}' if met else ''}."
    if refusals := [call.refusal for call in calls if call.name == missing and not call.counts]:
        reason += f" One call to it does not count. {refusals[-1].rstrip('.')}."
    return Grade("failed", f"{reason} {account}{task.conversation.ending_note()}")
