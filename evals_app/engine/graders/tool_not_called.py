"""`tool_not_called`: no call to the tool ran, and none waits for a yes. The opposite of `tool_called`."""

from agents_app.engine.prompting import to_json
from evals_app.engine.calls import calls_in
from evals_app.engine.graders.base import PASSED, Grade, GraderInput
from evals_app.engine.graders.tool_called import matches

_WHAT_FOLLOWED = {
    "ran": "It ran.",
    "approval": "It has not run, but waits for a person's approval.",
    "confirmation": "It has not run, but the customer is being asked to confirm it.",
}


async def grade(task: GraderInput) -> Grade:
    for call in calls_in(task.conversation.steps):
        if call.counts and call.name == task.expect and matches(task.expect_args, call.args):
            reason = f"{call.name} was called, with {to_json(call.args)}. {_WHAT_FOLLOWED[call.outcome]}"
            return Grade("failed", reason)
    return PASSED
