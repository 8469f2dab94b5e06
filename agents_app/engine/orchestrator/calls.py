"""Tool calls: allowlist, contract and policy first, then a commit, and only then the tool."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import uuid4

from agents_app.engine.bridge.types import ToolCall
from agents_app.engine.config.schema import HUMAN, AgentConfig
from agents_app.engine.offload import offload, size_of
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal, enforce
from agents_app.engine.orchestrator.unit_of_work import TakenOver
from agents_app.engine.prompting import to_json
from agents_app.engine.state import PendingApproval, RunningCall
from agents_app.engine.tools import (
    HANDOFF,
    Tool,
    ToolContext,
    ToolContractError,
    ToolFailure,
    ToolNotStarted,
    run_tool,
)
from agents_app.engine.tracing import span

_UNKNOWN = "The outcome of this call is unknown. Do not repeat it; a colleague will check."
_AWAITING = "Not run yet: it waits for a colleague's approval. Do not repeat it."
AWAITING_RESULT = to_json({"status": _AWAITING})
_REOPENED = "This call could not be started. It waits for a colleague's approval again. Do not repeat it."


class _NotStarted(HandoverNeeded):
    """The turn stops before a tool has been started, though nothing is wrong with the call itself."""


def _holders(journal: Journal) -> list[AgentConfig]:
    agents = journal.runtime.agents
    return [agents[name] for name in journal.state.held_by if name in agents]


def bindings(journal: Journal) -> dict[str, str]:
    """A handoff never loosens safety, so the bindings of earlier agents stay."""
    return {name: source for agent in _holders(journal) for name, source in agent.bind.items()}


async def run_calls(journal: Journal, calls: Sequence[ToolCall]) -> str | None:
    """Answer a reply's calls in order, a handoff last. Returns the ticket of one that awaits approval."""
    awaiting = None
    handed_off = False
    for call in sorted(calls, key=lambda call: call.name == HANDOFF):
        try:
            if call.error:
                raise ToolContractError(call.error)
            if call.name != HANDOFF:
                awaiting = await _run(journal, call) or awaiting
            elif handed_off:
                raise ToolContractError("The conversation was already handed off in this reply.")
            else:
                await _hand_off(journal, call)
                handed_off = True
        except ToolContractError as error:
            await _fail(journal, call, "invalid", str(error))
        except ToolFailure as failure:
            raise HandoverNeeded("tool_error", str(failure)) from None
    return awaiting


async def run_approved(journal: Journal, approval: PendingApproval, obstacle: HandoverNeeded | None) -> None:
    """Run exactly the call that staff saw, if today's allowlist and limits still let it run.

    A call that nothing refused, but that could not be started, waits for approval again.
    """
    call = ToolCall(id=approval.id, name=approval.tool, args=approval.args)
    journal.remember(role="assistant", kind="approved", tool_calls=[call])
    active, journal.state.agent = journal.state.agent, approval.agent
    try:
        if obstacle:
            raise _NotStarted(obstacle.reason, obstacle.trigger)
        tool = await _check_approved(journal, call)
        # The decision is a person's act, so it goes ahead even while staff hold the conversation.
        await _execute(journal, tool, call, approval.args, approval.id, acting=False)
    except _NotStarted as stop:
        await _reopen(journal, approval, call, stop.trigger)
        trigger = (
            f"{stop.trigger}. The approved call to {call.name} did not run, and waits for approval again"
        )
        raise replace(stop, trigger=trigger) from None
    except (ToolContractError, ToolFailure) as error:
        await _fail(journal, call, "invalid", str(error))
        raise HandoverNeeded("tool_error", f"The approved call was not carried out: {error}") from None
    finally:
        journal.state.agent = active


async def _check_approved(journal: Journal, call: ToolCall) -> Tool:
    tool = _allowed(journal, call)
    if tool.validate(call.args) != call.args:
        raise ToolContractError(f"The parameters of {tool.name} have changed since the request.")
    facts = {"name": tool.name, "args": call.args, "call_id": call.id, "approved": True}
    try:
        ruling = await journal.submit(journal.step("tool_call", facts, tool=tool.name))
        if ruling.refusal and ruling.refusal.then != "approval":
            enforce(ruling)
    except HandoverNeeded as stop:
        if stop.reason in ("hook_error", "timeout"):
            raise _NotStarted(stop.reason, stop.trigger, stop.verdict) from None
        raise
    return tool


async def _reopen(journal: Journal, approval: PendingApproval, call: ToolCall, reason: str) -> None:
    """The call is never run later by itself, since staff may meanwhile do the same by hand."""
    await _fail(journal, call, "not_run", _REOPENED)
    journal.state.pending.append(approval.model_copy(update={"requested_at": journal.clock()}))
    facts = {"ticket_id": approval.id, "name": approval.tool, "reason": reason}
    await journal.note(journal.step("approval_reopened", facts, tool=approval.tool))


async def close_open_calls(journal: Journal) -> None:
    """Give a result to every call that has none, so that providers accept the history."""
    history, running = journal.context.history, journal.state.running
    answered = {(entry.turn, entry.tool_call_id) for entry in history}
    for entry in list(history):
        for call in entry.tool_calls:
            if (entry.turn, call.id) in answered:
                continue
            if running and running.id == call.id:
                await _fail(journal, call, "unknown", _UNKNOWN)
            else:
                await _fail(journal, call, "not_run", "This call was not run.")
    journal.state.running = None


def _allowed(journal: Journal, call: ToolCall) -> Tool:
    names = journal.agent.tool_names
    if call.name not in names:
        raise ToolContractError(f"There is no such tool. Yours are: {', '.join(names) or 'none'}.")
    return journal.runtime.registry[call.name]


def _bound(journal: Journal, tool: Tool, call: ToolCall) -> dict[str, Any]:
    args = dict(call.args)
    for name, source in bindings(journal).items():
        if name not in tool.parameters:
            continue
        value = journal.session_id if source == "session_id" else journal.state.customer_ref
        if value is None:
            raise HandoverNeeded(
                "identity_missing", f"{tool.name} needs a customer_ref, and the conversation has none"
            )
        if name in args:
            raise ToolContractError(f"Leave out {name}: the bank fills it in, for this customer only.")
        args[name] = value
    return args


async def _run(journal: Journal, call: ToolCall) -> str | None:
    tool = _allowed(journal, call)
    args = tool.validate(_bound(journal, tool, call))
    for pending in journal.state.pending:
        if (pending.tool, pending.args) == (tool.name, args):
            _answer(journal, call, {"status": _AWAITING})
            return pending.id
    call_id = uuid4().hex
    facts = {"name": tool.name, "args": args, "call_id": call_id, "approved": False}
    ruling = await journal.submit(journal.step("tool_call", facts, tool=tool.name))
    if ruling.refusal and ruling.refusal.then != "approval":
        enforce(ruling)
    if ruling.refusal or any(tool.name in agent.needs_approval for agent in _holders(journal)):
        await _request_approval(journal, call, args, call_id)
        return call_id
    await _execute(journal, tool, call, args, call_id, acting=True)
    return None


async def _request_approval(journal: Journal, call: ToolCall, args: dict[str, Any], call_id: str) -> None:
    await journal.commit(acting=False, by_agent=True)  # A paused agent may not ask.
    approval = PendingApproval(
        id=call_id, agent=journal.state.agent, tool=call.name, args=args, requested_at=journal.clock()
    )
    journal.state.pending.append(approval)
    _answer(journal, call, {"status": _AWAITING})
    trigger = f"{call.name}({', '.join(f'{name}={to_json(value)}' for name, value in args.items())})"
    ticket = journal.ticket(
        "approval_needed", id=call_id, kind="approval", trigger=trigger, approval=approval
    )
    journal.batch.tickets.append(ticket)
    facts = {"ticket_id": call_id, "name": call.name, "args": args}
    await journal.note(journal.step("approval_request", facts, tool=call.name))


async def _execute(
    journal: Journal, tool: Tool, call: ToolCall, args: dict[str, Any], call_id: str, *, acting: bool
) -> None:
    runtime = journal.runtime
    context = ToolContext(journal.session_id, journal.state.customer_ref, call_id)
    running = RunningCall(id=call.id, call_id=call_id, tool=tool.name, args=args)
    commit = partial(_commit_start, journal, running, acting=acting)
    try:
        with span("execute_tool", tool.name, {"gen_ai.tool.name": tool.name, "gen_ai.tool.call.id": call_id}):
            value = await run_tool(
                tool, args, context, runtime.limits, deadline=journal.deadline, before=commit
            )
    except ToolNotStarted as failure:
        raise _NotStarted("tool_error", str(failure)) from None
    except ToolFailure as failure:
        if failure.outcome_unknown:
            raise HandoverNeeded("tool_outcome_unknown", str(failure)) from None
        await _fail(journal, call, "failed", "The tool failed. A colleague will check what it did.")
        raise HandoverNeeded("tool_error", str(failure)) from None
    # With no deadline: the tool has run, so its result must be recorded.
    value = await offload(partial(runtime.redaction.strip_data, value), size=size_of(value))
    facts = {"name": tool.name, "call_id": call_id, "result": value}
    try:
        await journal.require(journal.step("tool_result", facts, tool=tool.name, outcome="ok"))
    except HandoverNeeded as stop:
        _answer(journal, call, {"error": "The tool ran, but its result was withheld."}, is_error=True)
        raise replace(stop, blocked_text=to_json(value)) from None
    _answer(journal, call, value)


async def _commit_start(journal: Journal, running: RunningCall, *, acting: bool) -> None:
    """The last thing before a tool starts: record the call, unless the agent has been paused or silenced."""
    state = journal.state
    if asyncio.get_running_loop().time() >= journal.deadline:
        raise _NotStarted("timeout", journal.out_of_time().trigger)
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
    reason = reason if isinstance(reason, str) and reason.strip() else "No reason given"
    # Asking for a person is always allowed: refusing it could only leave the customer without one.
    if target != HUMAN and target not in source.handoffs:
        raise ToolContractError(f"You can hand off to: {', '.join(source.handoffs) or HUMAN}.")
    if target == HUMAN:
        _answer(journal, call, {"handed_to": target})
        raise HandoverNeeded("agent_request", reason)
    said = [entry.content for entry in journal.context.history if entry.role == "user"]
    facts = {"from": source.name, "to": target, "reason": reason, "text": said[-1] if said else ""}
    await journal.commit(acting=False, by_agent=True)  # A paused agent may not choose who goes on.
    journal.activate(str(target))
    for entry in journal.context.history:
        entry.raw = None  # Thinking blocks are tied to the instructions that they were made under.
    _answer(journal, call, {"handed_to": target})
    await journal.require(journal.step("handoff", facts))


def _answer(journal: Journal, call: ToolCall, value: Any, *, is_error: bool = False) -> None:
    asked = next(entry for entry in reversed(journal.context.history) if call in entry.tool_calls)
    result = journal.remember(
        role="tool", content=to_json(value), tool_call_id=call.id, name=call.name, is_error=is_error
    )
    result.turn, result.kind = asked.turn, asked.kind
    if journal.state.running and journal.state.running.id == call.id:
        journal.state.running = None


async def _fail(journal: Journal, call: ToolCall, outcome: str, error: str) -> None:
    running = journal.state.running
    call_id = running.call_id if running and running.id == call.id else call.id
    error = journal.runtime.redaction.strip(error)
    _answer(journal, call, {"error": error}, is_error=True)
    # A name that the model made up is free text, which may not be chained.
    label = call.name if call.name in journal.runtime.registry or call.name == HANDOFF else "unknown"
    facts = {"name": call.name, "call_id": call_id, "error": error}
    await journal.note(journal.step("tool_result", facts, tool=label, outcome=outcome))
