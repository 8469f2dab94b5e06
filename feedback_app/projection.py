"""Queues a failure in the transaction that audits it."""

from collections.abc import Sequence

from agents_app.conversations import selectors
from agents_app.engine.state import ConversationState
from audit_app.engine.steps import Step
from evals_app.engine.schema import MAX_TURNS
from feedback_app.engine import triage
from feedback_app.engine.detection import ConversationFacts, failures_in
from feedback_app.stores import OrmFailureStore


def queue_failures(steps: Sequence[Step]) -> None:
    for failure in failures_in(steps, _context):
        triage.add(OrmFailureStore(), failure)


def _context(step: Step) -> ConversationFacts | None:
    """Read from the database, since a turn itself holds only as much history as its model may see."""
    if (conversation := selectors.find(step.session_id)) is None:
        return None
    turn = step.turn or 0
    entries = conversation.entries.filter(turn__gt=turn - MAX_TURNS, turn__lte=turn).order_by("id")
    state = ConversationState.model_validate_json(conversation.state)
    return ConversationFacts([entry.message for entry in entries], state.timezone, state=state)
