"""`exact`: the last reply is the expected text."""

from agents_app.engine.config.problems import quoted
from agents_app.engine.languages import versions
from agents_app.engine.languages.notices import completed
from evals_app.engine.graders.base import PASSED, Grade, GraderInput, normalised


async def grade(task: GraderInput) -> Grade:
    conversation = task.conversation
    reply, expected = normalised(conversation.reply), normalised(task.expect)
    # The platform puts the disclosure before a first reply. A case may quote it or leave it out.
    disclosures = (agent.messages.ai_disclosure or "" for agent in conversation.runtime.agents.values())
    notices = (text for each in disclosures for text in versions(completed("ai_disclosure", each)))
    without_notice = [reply.removeprefix(f"{normalised(notice)} ") for notice in notices if notice]
    if expected == reply or expected in without_notice:
        return PASSED
    return Grade(
        "failed", f"The reply was {quoted(reply)}, not {quoted(expected)}.{conversation.ending_note()}"
    )
