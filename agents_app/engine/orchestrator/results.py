"""Gives each tool call its result in the history and the audit log."""

from dataclasses import replace
from typing import Any

from agents_app.engine.bridge.types import ToolCall
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal
from agents_app.engine.orchestrator.permissions import bindings
from agents_app.engine.procedures.model_tools import PROCEDURE_TOOLS
from agents_app.engine.prompting import to_json
from agents_app.engine.state import RunningCall
from agents_app.engine.tools import HANDOFF
from agents_app.engine.tools.results import AWAITING_CUSTOMER, AWAITING_STAFF, reports_failure
from audit_app.engine.steps import StepType

AWAITING_RESULT = to_json(AWAITING_STAFF)
AWAITING_CUSTOMER_RESULT = to_json(AWAITING_CUSTOMER)
_NOT_RUN = "This call was not run."
NOT_RUN_RESULT = to_json({"error": _NOT_RUN})
_UNKNOWN = "The outcome of this call is unknown. Do not repeat it; a colleague will check."


def add_result(journal: Journal, call: ToolCall, value: Any, *, is_error: bool = False) -> None:
    """Add a call's result to the history, in the same turn as the message that made the call."""
    request = next(entry for entry in reversed(journal.context.history) if call in entry.tool_calls)
    result = journal.add_message(
        role="tool", content=to_json(value), tool_call_id=call.id, name=call.name, is_error=is_error
    )
    result.turn, result.kind = request.turn, request.kind
    if call.name in journal.runtime.registry:
        has_run = not is_error and result.content not in (AWAITING_RESULT, AWAITING_CUSTOMER_RESULT)
        journal.state.succeeded[call.name] = has_run and not reports_failure(value)
    if journal.state.running and journal.state.running.id == call.id:
        if changed := _changed_by_validation(journal, call, journal.state.running.args):
            result.data["validated"] = changed
        journal.state.running = None


def _changed_by_validation(journal: Journal, call: ToolCall, args: dict[str, Any]) -> dict[str, Any]:
    """The arguments that the tool's schema filled in or rewrote, so that rules know what really ran."""
    changed = {name: value for name, value in args.items() if call.args.get(name) != value}
    bound = bindings(journal) if changed else {}
    return {name: value for name, value in changed.items() if name not in bound}


async def give_result(journal: Journal, call: ToolCall, data: dict[str, Any], outcome: str) -> None:
    """Add a tool's result to the history, if the `tool_output` rules pass it."""
    value = data["result"]
    try:
        await journal.require(journal.step(StepType.TOOL_RESULT, data, tool=call.name, outcome=outcome))
    except HandoverNeeded as stop:
        add_result(journal, call, {"error": "The tool ran, but its result was withheld."}, is_error=True)
        raise replace(stop, blocked_text=to_json(value)) from None
    add_result(journal, call, value)


async def record_failure(journal: Journal, call: ToolCall, outcome: str, error: str) -> None:
    running = journal.state.running
    call_id = running.call_id if running and running.id == call.id else call.id
    error = journal.runtime.redaction.strip(error)
    add_result(journal, call, {"error": error}, is_error=True)
    # Labels can never be erased, so a name that the model made up must not become one.
    is_known = call.name in journal.runtime.registry or call.name in (HANDOFF, *PROCEDURE_TOOLS)
    data = {"name": call.name, "call_id": call_id, "error": error}
    label = call.name if is_known else "unknown"
    await journal.record(journal.step(StepType.TOOL_RESULT, data, tool=label, outcome=outcome))


def call_with_unknown_outcome(journal: Journal) -> RunningCall | None:
    """The call that started and has no result, unless its tool is built in and so changed nothing."""
    running = journal.state.running
    tool = journal.runtime.registry.get(running.tool) if running else None
    return None if tool and tool.is_built_in else running


async def close_open_calls(journal: Journal) -> None:
    """Give a result to every call that has none, so that providers accept the history."""
    history, running = journal.context.history, call_with_unknown_outcome(journal)
    answered = {(entry.turn, entry.tool_call_id) for entry in history}
    for entry in list(history):
        for call in entry.tool_calls:
            if (entry.turn, call.id) in answered:
                continue
            if running and running.id == call.id:
                await record_failure(journal, call, "unknown", _UNKNOWN)
            else:
                await record_failure(journal, call, "not_run", _NOT_RUN)
    journal.state.running = None
