"""`cites`: the last reply cites the article."""

from audit_app.engine.steps import StepType
from evals_app.engine.graders.base import PASSED, Grade, GraderInput


async def grade(task: GraderInput) -> Grade:
    conversation, expected = task.conversation, task.expect.strip()
    last_turn = conversation.turns[-1][1].turn_id
    cited = [
        citation["article"]
        for step in conversation.steps_of(StepType.RESPONSE)
        if step.turn == last_turn and not step.labels.get("blocked")
        for citation in step.data.get("citations", ())
    ]
    if expected in cited:
        return PASSED
    results = conversation.steps_of(StepType.TOOL_RESULT)
    retrieved = dict.fromkeys(path for step in results for path in step.data.get("articles", ()))
    reason = (
        f"The reply does not cite {expected}. It cites {', '.join(cited) or 'nothing'}. "
        f"The agent had found {', '.join(retrieved) or 'no article'}."
    )
    return Grade("failed", reason + conversation.why_hidden(expected) + conversation.ending_note())
