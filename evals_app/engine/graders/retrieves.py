"""`retrieves`: the agent's search finds the article, with each message as a query. No model is called."""

from agents_app.engine.config import quoted
from evals_app.engine.graders.base import PASSED, Grade, GraderInput


async def grade(task: GraderInput) -> Grade:
    conversation, expected = task.conversation, task.expect.strip()
    for query, found in conversation.searches:
        if expected not in found:
            instead = f"It found {', '.join(found)}." if found else "It found nothing."
            reason = f"The search for {quoted(query)} did not find {expected}. {instead}"
            return Grade("failed", reason + conversation.why_hidden(expected))
    return PASSED
