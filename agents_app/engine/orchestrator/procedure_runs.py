"""Starts and ends a conversation's run of a procedure, and keeps it in line with the live release."""

from typing import Any
from uuid import uuid4

from agents_app.engine.bridge.types import MessageKind
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal
from agents_app.engine.procedures.flow import still_fits
from agents_app.engine.procedures.run import ProcedureEvent, ProcedureRun
from agents_app.engine.procedures.schema import Procedure
from agents_app.engine.tickets import HandoverReason
from audit_app.engine.steps import Label, StepType


async def record_event(
    journal: Journal,
    run: ProcedureRun,
    event: ProcedureEvent,
    data: dict[str, Any] | None = None,
    **labels: Label,
) -> None:
    where = {"procedure": run.name, "step": run.step, "run": run.id, "event": event}
    await journal.record(journal.step(StepType.PROCEDURE, data or {}, actor=None, **where, **labels))


async def start_run(journal: Journal, procedure: Procedure) -> None:
    run = journal.state.procedure = ProcedureRun(
        id=uuid4().hex[:16],
        name=procedure.name,
        version=procedure.version,
        first_turn=journal.state.turns,
        active_at=journal.clock(),
        path=[procedure.steps[0].id],
    )
    await record_event(journal, run, ProcedureEvent.STARTED)
    await record_event(journal, run, ProcedureEvent.ENTERED)


async def end_run(journal: Journal, outcome: ProcedureEvent, reason: str = "", **labels: Label) -> None:
    """End the running procedure, if there is one. The state keeps the run, for staff to see."""
    if run := journal.state.running_procedure:
        run.outcome, run.waits_for = str(outcome), None
        await record_event(journal, run, outcome, {"reason": reason} if reason else {}, **labels)


async def follow_release(journal: Journal) -> None:
    """Make sure that the run fits the active agent's procedure, before anything else uses either."""
    run = journal.state.running_procedure
    if run is None:
        return
    procedure = journal.procedures.get(run.name)
    now = journal.clock()
    is_idle = run.is_idle(now)
    run.active_at = now
    if any(e.kind == MessageKind.RESUME and e.turn >= run.first_turn for e in journal.context.history):
        # Staff may have done some of the job by hand.
        await end_run(journal, ProcedureEvent.HANDED_OVER)
    elif is_idle:
        await end_run(journal, ProcedureEvent.LEFT, "The customer did not come back in time", cause="idle")
        journal.tell_model(
            f"The procedure {run.name} was left for too long, so it has stopped.", procedure=run.name
        )
    elif procedure and (procedure.version == run.version or still_fits(procedure, run)):
        run.version = procedure.version
        wanted = procedure.by_id[run.step].collect
        if wanted and wanted.keys() <= run.values.keys():  # The release may have dropped a missing value.
            run.waits_for = None
    elif run.has_acted:
        cause = "has changed" if procedure else f"is not one of {journal.state.agent}'s"
        trigger = f"The procedure {run.name} {cause}, and cannot start again because it has already acted"
        raise HandoverNeeded(HandoverReason.PROCEDURE_ERROR, trigger)
    elif procedure:
        await end_run(journal, ProcedureEvent.RESTARTED)
        journal.tell_model(
            f"The procedure {run.name} has changed, so it has started again.", procedure=run.name
        )
        await start_run(journal, procedure)
    else:
        await end_run(journal, ProcedureEvent.LEFT, "The active agent does not have this procedure")
        journal.tell_model(
            f"The procedure {run.name} is no longer available, so it has stopped.", procedure=run.name
        )
