"""`does_not_retrieve`: the agent's search does not find the article. With no `expect`, it finds nothing."""

from agents_app.engine.config import quoted
from evals_app.engine.graders.base import PASSED, Grade, GraderInput


async def grade(task: GraderInput) -> Grade:
    unwanted = task.expect.strip()
    for query, found in task.conversation.searches:
        if unwanted in found or (found and not unwanted):
            wanted = f"must not find {unwanted}" if unwanted else "must find nothing"
            return Grade("failed", f"The search for {quoted(query)} {wanted}. It found {', '.join(found)}.")
    return PASSED
