"""Keeps a procedure's step and values on its tickets. A conversation itself keeps only its latest run."""

from typing import Any

from django.db.models import F
from django.utils import timezone

from agents_app.conversations.models import Conversation
from agents_app.desk import notifications
from agents_app.desk.models import Ticket
from agents_app.engine import tickets
from agents_app.engine.orchestrator import Batch
from agents_app.engine.procedures.run import ENDINGS, ProcedureEvent, ProcedureRun
from agents_app.engine.state import ConversationState
from audit_app.engine.steps import StepType


def recent_run(state: ConversationState) -> ProcedureRun | None:
    """The latest run, unless it is too old to bear on a new ticket."""
    run = state.procedure
    return run if run and not run.is_idle(timezone.now()) else None


def handover_fields(run: ProcedureRun | None) -> dict[str, Any]:
    """What a handover's ticket keeps of a run. A handover ends one that is still running."""
    if run is None:
        return {}
    outcome = run.outcome or ProcedureEvent.HANDED_OVER
    return {"procedure": run.progress().model_dump(mode="json"), "run": run.id, "run_outcome": outcome}


def ticket_fields(new: tickets.Ticket, batch: Batch) -> dict[str, Any]:
    """What a ticket that a turn opens keeps of a run."""
    if new.approval is None:
        return handover_fields(batch.state.procedure if new.procedure else recent_run(batch.state))
    requests = (step for step in batch.steps if step.type == StepType.APPROVAL_REQUEST)
    run = next((step.labels.get("run") for step in requests if step.data["ticket_id"] == new.id), None)
    return {"procedure": new.procedure.model_dump(mode="json"), "run": run} if run and new.procedure else {}


def record_endings(conversation: Conversation, batch: Batch) -> None:
    """Tell a run's tickets that it has ended. A turn in which none does costs no query."""
    for step in batch.steps:
        event = step.labels.get("event")
        if step.type != StepType.PROCEDURE or event not in ENDINGS:
            continue
        mark_ended(conversation, str(step.labels["run"]), str(event))
        if event == ProcedureEvent.HANDED_OVER and conversation.with_human:
            # If staff took over during this turn, their ticket has the run as it was before the turn.
            taken_over = Ticket.objects.filter(pk=conversation.ticket_id)
            taken_over.update(**handover_fields(batch.state.procedure), revision=F("revision") + 1)


def mark_ended(conversation: Conversation, run_id: str, outcome: str) -> None:
    unaware = conversation.tickets.filter(run=run_id, run_outcome="")
    if unaware.update(run_outcome=outcome, revision=F("revision") + 1):
        notifications.notify()
