"""The calls in a model's reply: to the bank's tools, to the tools of a procedure, and the handoff."""

from collections.abc import Sequence

from agents_app.engine.bridge.types import ToolCall
from agents_app.engine.config.schema import HUMAN
from agents_app.engine.orchestrator.attempts import Attempt, attempt_call, checked_args, telling_the_model
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal
from agents_app.engine.orchestrator.permissions import agents_tools, models_tools, procedure_only_tools
from agents_app.engine.orchestrator.procedure_commands import run_command
from agents_app.engine.orchestrator.procedure_runs import follow_release
from agents_app.engine.orchestrator.procedure_steps import advance
from agents_app.engine.orchestrator.results import add_result, close_open_calls
from agents_app.engine.procedures.model_tools import PROCEDURE_TOOLS
from agents_app.engine.tickets import HandoverReason
from agents_app.engine.tools import HANDOFF, Tool, ToolContractError
from audit_app.engine.steps import StepType


async def run_calls(journal: Journal, calls: Sequence[ToolCall]) -> None:
    """Run a reply's calls in order, with any handoff last. After each, a procedure goes as far as it can."""
    agent, retries = journal.state.agent, journal.retried_drafts.count
    for call in sorted(calls, key=lambda call: call.name == HANDOFF):
        if journal.reply.is_complete and not _asks_for_a_person(call):
            continue
        await telling_the_model(journal, call, _attempt(journal, call, agent))
        if journal.retried_drafts.count == retries:
            await advance(journal)
        if journal.retried_drafts.count > retries:
            return
    if journal.reply.is_complete:
        await close_open_calls(journal)


def _asks_for_a_person(call: ToolCall) -> bool:
    return call.name == HANDOFF and call.args.get("to") == HUMAN


async def _attempt(journal: Journal, call: ToolCall, caller: str) -> Attempt:
    if call.error:
        raise ToolContractError(call.error)
    if call.name == HANDOFF:
        if journal.state.agent != caller:
            raise ToolContractError("The conversation was already handed off in this reply.")
        await _hand_off(journal, call)
    elif call.name in PROCEDURE_TOOLS and journal.procedures:
        await run_command(journal, call)
    else:
        tool = _allowed_tool(journal, call.name)
        return await attempt_call(journal, tool, call, checked_args(journal, tool, call.args))
    return Attempt("ran")


def _allowed_tool(journal: Journal, name: str) -> Tool:
    names = models_tools(journal)
    if name in names:
        return journal.runtime.registry[name]
    if name in procedure_only_tools(journal):
        raise ToolContractError(f"You cannot call {name}. The bank calls it, as a step of a procedure.")
    if name in agents_tools(journal):
        raise ToolContractError(f"You can call {name} only at the step of a procedure that offers it.")
    raise ToolContractError(f"There is no such tool. Yours are: {', '.join(names) or 'none'}.")


async def _hand_off(journal: Journal, call: ToolCall) -> None:
    source, target = journal.agent, call.args.get("to")
    reason = call.args.get("reason")
    if not isinstance(reason, str) or not reason.strip():
        reason = "No reason given"
    # Asking for a person is always allowed: refusing it could only leave the customer without one.
    if target != HUMAN and target not in source.handoffs:
        raise ToolContractError(f"You can hand off to: {', '.join(source.handoffs) or HUMAN}.")
    if target == HUMAN:
        add_result(journal, call, {"handed_to": target})
        raise HandoverNeeded(HandoverReason.AGENT_REQUEST, reason)
    customer_texts = [entry.content for entry in journal.context.history if entry.role == "user"]
    last_text = customer_texts[-1] if customer_texts else ""
    data = {"from": source.name, "to": target, "reason": reason, "text": last_text}
    await journal.commit(acting=False, by_agent=True)  # This stops the turn if the agent is paused.
    journal.activate(str(target))
    for entry in journal.context.history:
        entry.raw = None  # Thinking blocks are tied to the instructions that they were made under.
    add_result(journal, call, {"handed_to": target})
    await journal.require(journal.step(StepType.HANDOFF, data))
    await follow_release(journal)
