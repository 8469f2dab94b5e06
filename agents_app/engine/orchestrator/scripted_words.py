"""Words that an agent sends and its model did not write: a procedure's, and a confirmation's."""

from collections.abc import Sequence

from agents_app.engine.orchestrator.journal import Journal, enforce
from audit_app.engine.steps import ResponseSource, Step, StepType


async def checked_words(
    journal: Journal, text: str, source: ResponseSource, *, is_approved: bool, quoted: Sequence[str] = ()
) -> Step:
    """Show the words to the hooks. The step is recorded only with the reply that carries it.

    With `is_approved`, the wording is the bank's own, so a policy checks only when it is sent, and that
    the values which it has `quoted` say nothing forbidden.
    """
    data = {"text": text, "quoted": "\n".join(quoted)} if quoted else {"text": text}
    step = journal.step(StepType.RESPONSE, data, source=source, approved_words=is_approved)
    context = journal.context
    retries_left, context.retries_left = context.retries_left, 0  # No model could write them again.
    try:
        results = await journal.submit(step)
    finally:
        context.retries_left = retries_left
    enforce(results, text)
    journal.reply.follow_up = journal.reply.follow_up or results.follow_up
    return journal.batch.steps.pop()


async def say(journal: Journal, text: str, *, is_approved: bool) -> None:
    """Add a procedure's words to the start of this turn's reply."""
    step = await checked_words(journal, text, ResponseSource.PROCEDURE, is_approved=is_approved)
    journal.reply.said.append(step)
