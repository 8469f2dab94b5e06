"""The model's three calls about a procedure: to start one, to give it values and to leave it."""

from typing import Any, TypeVar
from uuid import uuid4

from agents_app.engine.bridge.types import ToolCall
from agents_app.engine.orchestrator.attempts import call_step
from agents_app.engine.orchestrator.journal import Journal
from agents_app.engine.orchestrator.procedure_runs import end_run, record_event, start_run
from agents_app.engine.orchestrator.results import give_result
from agents_app.engine.procedures import flow
from agents_app.engine.procedures.model_tools import LEAVE, PROVIDE, START, values_reached
from agents_app.engine.procedures.run import ProcedureEvent, ProcedureRun
from agents_app.engine.procedures.schema import Procedure
from agents_app.engine.procedures.values import labels_of, parsed
from agents_app.engine.tools import ToolContractError

T = TypeVar("T")


async def run_command(journal: Journal, call: ToolCall) -> None:
    """The hooks see the call and its result as they see any tool's. Raises `ToolContractError`."""
    call_id = uuid4().hex
    await journal.require(call_step(journal, call.name, call.args, call_id, journal.assurance))
    command = {START: _start, PROVIDE: _provide, LEAVE: _leave}[call.name]
    result = {"status": await command(journal, call)}
    await give_result(journal, call, {"name": call.name, "call_id": call_id, "result": result}, "ok")


def _only_argument(call: ToolCall, name: str, kind: type[T], in_words: str) -> T:
    value = call.args.get(name)
    if call.args.keys() != {name} or not isinstance(value, kind):
        raise ToolContractError(f"{call.name} takes one argument, {name}, which is {in_words}.")
    return value


def _running(journal: Journal) -> ProcedureRun:
    if run := journal.state.running_procedure:
        return run
    raise ToolContractError(f"No procedure is running. Call {START} first, if one applies.")


async def _start(journal: Journal, call: ToolCall) -> str:
    name = _only_argument(call, "name", str, "a text")
    if name not in journal.procedures:
        raise ToolContractError(f"There is no such procedure. Yours are: {', '.join(journal.procedures)}.")
    if run := journal.state.running_procedure:
        raise ToolContractError(f"{run.name} is still running. Go on with it, or call {LEAVE} first.")
    await start_run(journal, journal.procedures[name])
    return "The procedure has started."


async def _leave(journal: Journal, call: ToolCall) -> str:
    run = _running(journal)
    reason = call.args.get("reason")
    waited_for = run.waits_for
    await end_run(journal, ProcedureEvent.LEFT, reason if isinstance(reason, str) else "")
    if waited_for == "approval":
        return "The procedure has stopped, but its call still waits for a colleague, who may approve it."
    return f"The procedure has stopped.{' What it has done is not undone.' if run.has_acted else ''}"


async def _provide(journal: Journal, call: ToolCall) -> str:
    run = _running(journal)
    in_words = "an object that holds each value by its name"
    given = _only_argument(call, "values", dict, in_words) if call.args else {}
    if run.waits_for == "approval":
        raise ToolContractError("The procedure's call waits for a colleague's approval, so it cannot change.")
    missing = await provide(journal, run, _checked_values(journal.procedures[run.name], run, given))
    return f"Noted. This step still needs: {', '.join(missing)}." if missing else "Noted."


def _checked_values(procedure: Procedure, run: ProcedureRun, given: dict[str, Any]) -> dict[str, Any]:
    reached = values_reached(procedure, run)
    values, faults = {}, []
    for name, value in given.items():
        if name in reached:
            try:
                values[name] = parsed(reached[name], value, run)
            except ValueError as expected:
                faults.append(f"{name} must be {expected}.")
        elif name in procedure.values:
            faults.append(f"{name} belongs to a step that the procedure has not reached.")
        else:
            faults.append(f"There is no value named {name[:64]}. There are: {', '.join(reached) or 'none'}.")
    if faults:
        raise ToolContractError(f"Nothing was noted. {' '.join(faults[:10])}")
    return values


async def provide(
    journal: Journal, run: ProcedureRun, values: dict[str, Any], by: str = "model"
) -> list[str]:
    """Take checked values, go back if one corrects an earlier step, and return what the step still needs."""
    procedure = journal.procedures[run.name]
    changed = [name for name, value in values.items() if run.values.get(name, value) != value]
    if step_id := flow.step_that_acted_on(procedure, run, changed):
        raise ToolContractError(
            f"Nothing was noted. The step {step_id} has already acted on the earlier value, and is never "
            f"done again. Tell the customer. For another value, call {LEAVE} and start again."
        )
    labels = labels_of(values, procedure, run, journal.context.languages[:1])
    if values:
        data = {"values": values, "labels": labels} if labels else {"values": values}
        await record_event(journal, run, ProcedureEvent.PROVIDED, data, by=by)
    if changed and (earlier := flow.step_that_collected(procedure, run, changed)) != run.step:
        flow.go_back(procedure, run, earlier)
        await record_event(journal, run, ProcedureEvent.CORRECTED)
        # A later step's value is asked for again, since the correction may change what that step offers.
        values = {name: values[name] for name in values_reached(procedure, run) if name in values}
    run.values.update(values)
    run.labels = {name: label for name, label in run.labels.items() if name not in values} | labels
    missing = [name for name in procedure.by_id[run.step].collect or () if name not in run.values]
    run.waits_for = "values" if missing else None
    return missing
