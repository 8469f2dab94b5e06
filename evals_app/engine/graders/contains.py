"""`contains`: the last reply holds the expected text, literally, in any letter case."""

from agents_app.engine.config.problems import quoted
from evals_app.engine.graders.base import PASSED, Grade, GraderInput, normalised


async def grade(task: GraderInput) -> Grade:
    reply, expected = normalised(task.conversation.reply), normalised(task.expect)
    if expected.casefold() in reply.casefold():
        return PASSED
    reason = f"The reply lacks {quoted(expected)}. It was {quoted(reply)}."
    return Grade("failed", reason + task.conversation.ending_note())
