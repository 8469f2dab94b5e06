"""Tool calls. Each is checked against the allowlist, its schema and the policy, committed, and then run."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import uuid4

from agents_app.engine.bridge.types import MessageKind, ToolCall
from agents_app.engine.config.schema import HUMAN, AgentConfig
from agents_app.engine.offload import offload, size_of
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal, enforce
from agents_app.engine.orchestrator.retries import RetryNeeded, SucceededCall
from agents_app.engine.orchestrator.unit_of_work import TakenOver
from agents_app.engine.prompting import to_json
from agents_app.engine.state import PendingApproval, RunningCall
from agents_app.engine.tickets import HandoverReason
from agents_app.engine.tools import (
    HANDOFF,
    Tool,
    ToolContext,
    ToolContractError,
    ToolFailure,
    ToolNotStarted,
    run_tool,
)
from agents_app.engine.tools.results import reports_failure
from agents_app.engine.tracing import span
from audit_app.engine.steps import StepType

_UNKNOWN = "The outcome of this call is unknown. Do not repeat it; a colleague will check."
_AWAITING = "Not run yet: it waits for a colleague's approval. Do not repeat it."
AWAITING_RESULT = to_json({"status": _AWAITING})
_REOPENED = "This call could not be started. It waits for a colleague's approval again. Do not repeat it."


class _NotStarted(HandoverNeeded):
    """The turn stops before a tool has been started, though nothing is wrong with the call itself."""


def _agents_so_far(journal: Journal) -> list[AgentConfig]:
    """Every agent that has had this conversation and is still in the release."""
    agents = journal.runtime.agents
    return [agents[name] for name in journal.state.held_by if name in agents]


def bindings(journal: Journal) -> dict[str, str]:
    """The bound parameters. Those of earlier agents still apply, so that a handoff cannot remove one."""
    return {name: source for agent in _agents_so_far(journal) for name, source in agent.bind.items()}


async def run_calls(journal: Journal, calls: Sequence[ToolCall]) -> str | None:
    """Run a reply's calls in order, with any handoff last. If a call needs approval, return its ticket id."""
    approval_id = None
    handed_off = False
    for call in sorted(calls, key=lambda call: call.name == HANDOFF):
        try:
            if call.error:
                raise ToolContractError(call.error)
            if call.name != HANDOFF:
                approval_id = await _run_call(journal, call) or approval_id
            elif handed_off:
                raise ToolContractError("The conversation was already handed off in this reply.")
            else:
                await _hand_off(journal, call)
                handed_off = True
        except ToolContractError as error:
            await _record_failure(journal, call, "invalid", str(error))
        except ToolFailure as failure:
            raise HandoverNeeded(HandoverReason.TOOL_ERROR, str(failure)) from None
        except RetryNeeded as retry:
            journal.retried_drafts.add_call(call.id, retry.about_call)
            await close_open_calls(journal)  # The later calls may have depended on this one.
            break
    return approval_id


async def run_approved(journal: Journal, approval: PendingApproval, blocker: HandoverNeeded | None) -> None:
    """Run exactly the call that staff saw, if today's allowlist and limits still let it run.

    A call that no rule refused, but that could not be started, waits for approval again. `blocker` is the
    reason why no tool may start in this turn, if there is one.
    """
    call = ToolCall(id=approval.id, name=approval.tool, args=approval.args)
    journal.add_message(role="assistant", kind=MessageKind.APPROVED, tool_calls=[call])
    active_agent = journal.state.agent
    journal.state.agent = approval.agent
    try:
        if blocker:
            raise _NotStarted(blocker.reason, blocker.trigger)
        tool = await _check_approved(journal, call)
        # A person made this decision, so the call runs even while staff have the conversation.
        await _execute(journal, tool, call, approval.args, approval.id, acting=False)
    except _NotStarted as stop:
        await _reopen(journal, approval, call, stop.trigger)
        trigger = (
            f"{stop.trigger}. The approved call to {call.name} did not run, and waits for approval again"
        )
        raise replace(stop, trigger=trigger) from None
    except (ToolContractError, ToolFailure) as error:
        await _record_failure(journal, call, "invalid", str(error))
        raise HandoverNeeded(
            HandoverReason.TOOL_ERROR, f"The approved call was not carried out: {error}"
        ) from None
    finally:
        journal.state.agent = active_agent


async def _check_approved(journal: Journal, call: ToolCall) -> Tool:
    tool = _allowed_tool(journal, call)
    if tool.validate(call.args) != call.args:
        raise ToolContractError(f"The parameters of {tool.name} have changed since the request.")
    data = {"name": tool.name, "args": call.args, "call_id": call.id, "approved": True}
    try:
        results = await journal.submit(journal.step(StepType.TOOL_CALL, data, tool=tool.name))
        if results.refusal and results.refusal.then != "approval":
            enforce(results)
    except HandoverNeeded as stop:
        if stop.reason in (HandoverReason.HOOK_ERROR, HandoverReason.TIMEOUT):
            raise _NotStarted(stop.reason, stop.trigger, stop.verdict) from None
        raise
    return tool


async def _reopen(journal: Journal, approval: PendingApproval, call: ToolCall, reason: str) -> None:
    """Ask for approval again. The call is never retried, since staff may meanwhile do the same by hand."""
    await _record_failure(journal, call, "not_run", _REOPENED)
    journal.state.pending.append(approval.model_copy(update={"requested_at": journal.clock()}))
    data = {"ticket_id": approval.id, "name": approval.tool, "reason": reason}
    await journal.record(journal.step(StepType.APPROVAL_REOPENED, data, tool=approval.tool))


async def close_open_calls(journal: Journal) -> None:
    """Give a result to every call that has none, so that providers accept the history."""
    history, running = journal.context.history, journal.state.running
    answered = {(entry.turn, entry.tool_call_id) for entry in history}
    for entry in list(history):
        for call in entry.tool_calls:
            if (entry.turn, call.id) in answered:
                continue
            if running and running.id == call.id:
                await _record_failure(journal, call, "unknown", _UNKNOWN)
            else:
                await _record_failure(journal, call, "not_run", "This call was not run.")
    journal.state.running = None


def _allowed_tool(journal: Journal, call: ToolCall) -> Tool:
    names = journal.agent.tool_names
    if call.name not in names:
        raise ToolContractError(f"There is no such tool. Yours are: {', '.join(names) or 'none'}.")
    return journal.runtime.registry[call.name]


def _bound_args(journal: Journal, tool: Tool, call: ToolCall) -> dict[str, Any]:
    args = dict(call.args)
    for name, source in bindings(journal).items():
        if name not in tool.parameters:
            continue
        value = journal.session_id if source == "session_id" else journal.state.customer_ref
        if value is None:
            raise HandoverNeeded(
                HandoverReason.IDENTITY_MISSING,
                f"{tool.name} needs a customer_ref, and the conversation has none",
            )
        if name in args:
            raise ToolContractError(f"Leave out {name}: the bank fills it in, for this customer only.")
        args[name] = value
    return args


async def _run_call(journal: Journal, call: ToolCall) -> str | None:
    """Check one call and run it. If it must wait for approval instead, return its ticket id."""
    tool = _allowed_tool(journal, call)
    args = tool.validate(_bound_args(journal, tool, call))
    if earlier := journal.retried_drafts.already_succeeded(tool.name, args):
        await _reuse_result(journal, call, earlier)
        return None
    for pending in journal.state.pending:
        if (pending.tool, pending.args) == (tool.name, args):
            _add_result(journal, call, {"status": _AWAITING})
            return pending.id
    call_id = uuid4().hex
    data = {"name": tool.name, "args": args, "call_id": call_id, "approved": False}
    results = await journal.submit(journal.step(StepType.TOOL_CALL, data, tool=tool.name))
    if results.refusal and results.refusal.then != "approval":
        enforce(results)
    if results.refusal or any(tool.name in agent.needs_approval for agent in _agents_so_far(journal)):
        await _request_approval(journal, call, args, call_id)
        return call_id
    await _execute(journal, tool, call, args, call_id, acting=True)
    return None


async def _request_approval(journal: Journal, call: ToolCall, args: dict[str, Any], call_id: str) -> None:
    await journal.commit(acting=False, by_agent=True)  # This stops the turn if the agent is paused.
    approval = PendingApproval(
        id=call_id, agent=journal.state.agent, tool=call.name, args=args, requested_at=journal.clock()
    )
    journal.state.pending.append(approval)
    _add_result(journal, call, {"status": _AWAITING})
    arguments = ", ".join(f"{name}={to_json(value)}" for name, value in args.items())
    trigger = f"{call.name}({arguments})"
    ticket = journal.ticket(
        HandoverReason.APPROVAL_NEEDED,
        id=call_id,
        kind="approval",
        trigger=trigger,
        approval=approval,
    )
    journal.batch.tickets.append(ticket)
    data = {"ticket_id": call_id, "name": call.name, "args": args}
    await journal.record(journal.step(StepType.APPROVAL_REQUEST, data, tool=call.name))


async def _execute(
    journal: Journal, tool: Tool, call: ToolCall, args: dict[str, Any], call_id: str, *, acting: bool
) -> None:
    runtime = journal.runtime
    context = ToolContext(journal.session_id, journal.state.customer_ref, call_id)
    running = RunningCall(id=call.id, call_id=call_id, tool=tool.name, args=args)
    commit_start = partial(_commit_start, journal, running, acting=acting)
    try:
        with span("execute_tool", tool.name, {"gen_ai.tool.name": tool.name, "gen_ai.tool.call.id": call_id}):
            value = await run_tool(
                tool, args, context, runtime.limits, deadline=journal.deadline, before=commit_start
            )
    except ToolNotStarted as failure:
        raise _NotStarted(HandoverReason.TOOL_ERROR, str(failure)) from None
    except ToolFailure as failure:
        if failure.outcome_unknown:
            raise HandoverNeeded(HandoverReason.TOOL_OUTCOME_UNKNOWN, str(failure)) from None
        await _record_failure(journal, call, "failed", "The tool failed. A colleague will check what it did.")
        raise HandoverNeeded(HandoverReason.TOOL_ERROR, str(failure)) from None
    # The turn's deadline does not apply here: the tool has run, so its result must be recorded.
    value = await offload(partial(runtime.redaction.strip_data, value), size=size_of(value))
    await _give_result(journal, call, {"name": tool.name, "call_id": call_id, "result": value}, "ok")
    result = journal.context.history[-1].content
    journal.retried_drafts.remember(SucceededCall(tool.name, args, call_id, result))


async def _reuse_result(journal: Journal, call: ToolCall, earlier: SucceededCall) -> None:
    """Answer a call with the result that it already gave. Nothing runs, so the `tools` rules do not apply."""
    value = await journal.offload(partial(json.loads, earlier.result), size=len(earlier.result))
    data = {
        "name": call.name,
        "call_id": call.id,
        "args": earlier.args,
        "result_of": earlier.call_id,
        "result": value,
    }
    await _give_result(journal, call, data, "reused")
    journal.context.history[-1].data["reused"] = True  # Staff must not take it for a second run.


async def _give_result(journal: Journal, call: ToolCall, data: dict[str, Any], outcome: str) -> None:
    """Add a tool's result to the history, if the `tool_output` rules pass it."""
    value = data["result"]
    try:
        await journal.require(journal.step(StepType.TOOL_RESULT, data, tool=call.name, outcome=outcome))
    except HandoverNeeded as stop:
        _add_result(journal, call, {"error": "The tool ran, but its result was withheld."}, is_error=True)
        raise replace(stop, blocked_text=to_json(value)) from None
    _add_result(journal, call, value)


async def _commit_start(journal: Journal, running: RunningCall, *, acting: bool) -> None:
    """Record the call just before the tool starts. Raises if the agent is paused or staff took over."""
    state = journal.state
    if asyncio.get_running_loop().time() >= journal.deadline:
        raise _NotStarted(HandoverReason.TIMEOUT, journal.out_of_time().trigger)
    state.running = running
    state.calls[running.tool] = state.calls.get(running.tool, 0) + 1
    try:
        await journal.commit(acting=acting, by_agent=True)
    except (TakenOver, HandoverNeeded) as refusal:
        state.running = None
        state.calls[running.tool] -= 1
        if isinstance(refusal, HandoverNeeded):
            raise _NotStarted(refusal.reason, refusal.trigger) from None
        raise


async def _hand_off(journal: Journal, call: ToolCall) -> None:
    source, target = journal.agent, call.args.get("to")
    reason = call.args.get("reason")
    if not isinstance(reason, str) or not reason.strip():
        reason = "No reason given"
    # Asking for a person is always allowed: refusing it could only leave the customer without one.
    if target != HUMAN and target not in source.handoffs:
        raise ToolContractError(f"You can hand off to: {', '.join(source.handoffs) or HUMAN}.")
    if target == HUMAN:
        _add_result(journal, call, {"handed_to": target})
        raise HandoverNeeded(HandoverReason.AGENT_REQUEST, reason)
    customer_texts = [entry.content for entry in journal.context.history if entry.role == "user"]
    last_text = customer_texts[-1] if customer_texts else ""
    data = {"from": source.name, "to": target, "reason": reason, "text": last_text}
    await journal.commit(acting=False, by_agent=True)  # This stops the turn if the agent is paused.
    journal.activate(str(target))
    for entry in journal.context.history:
        entry.raw = None  # Thinking blocks are tied to the instructions that they were made under.
    _add_result(journal, call, {"handed_to": target})
    await journal.require(journal.step(StepType.HANDOFF, data))


def _add_result(journal: Journal, call: ToolCall, value: Any, *, is_error: bool = False) -> None:
    """Add a call's result to the history, in the same turn as the message that made the call."""
    request = next(entry for entry in reversed(journal.context.history) if call in entry.tool_calls)
    result = journal.add_message(
        role="tool", content=to_json(value), tool_call_id=call.id, name=call.name, is_error=is_error
    )
    result.turn, result.kind = request.turn, request.kind
    if call.name in journal.runtime.registry:
        has_run = not is_error and result.content != AWAITING_RESULT
        journal.state.succeeded[call.name] = has_run and not reports_failure(value)
    if journal.state.running and journal.state.running.id == call.id:
        journal.state.running = None


async def _record_failure(journal: Journal, call: ToolCall, outcome: str, error: str) -> None:
    running = journal.state.running
    call_id = running.call_id if running and running.id == call.id else call.id
    error = journal.runtime.redaction.strip(error)
    _add_result(journal, call, {"error": error}, is_error=True)
    # Labels can never be erased, so a name that the model made up must not become one.
    label = call.name if call.name in journal.runtime.registry or call.name == HANDOFF else "unknown"
    data = {"name": call.name, "call_id": call_id, "error": error}
    await journal.record(journal.step(StepType.TOOL_RESULT, data, tool=label, outcome=outcome))
