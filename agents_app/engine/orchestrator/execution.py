"""Runs a call that has passed every check. It is committed as started first, so that it never runs twice."""

import asyncio
from functools import partial
from typing import Any

from agents_app.engine.bridge.types import ToolCall
from agents_app.engine.identity.claims import Failed, IdentifyingContext
from agents_app.engine.identity.codes import without_codes
from agents_app.engine.knowledge.retrieved import ARTICLES_KEY
from agents_app.engine.knowledge.tools import KnowledgeTool
from agents_app.engine.offload import offload, size_of
from agents_app.engine.orchestrator import knowledge, verification
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal
from agents_app.engine.orchestrator.one_time_codes import arguments_to_run, forget_once_used
from agents_app.engine.orchestrator.results import give_result, record_failure
from agents_app.engine.orchestrator.retries import SucceededCall
from agents_app.engine.orchestrator.unit_of_work import TakenOver
from agents_app.engine.state import RunningCall
from agents_app.engine.tickets import HandoverReason
from agents_app.engine.tools import (
    Tool,
    ToolContext,
    ToolContractError,
    ToolFailure,
    ToolNotStarted,
    run_tool,
)
from agents_app.engine.tracing import span


class NotStarted(HandoverNeeded):
    """The turn stops before a tool has been started, though nothing is wrong with the call itself."""


async def execute(
    journal: Journal, tool: Tool, call: ToolCall, args: dict[str, Any], call_id: str, *, acting: bool
) -> Any:
    """Run the tool once, add its result to the history, and return that result."""
    runtime = journal.runtime
    running = RunningCall(id=call.id, call_id=call_id, tool=tool.name, args=args)
    try:
        if isinstance(tool, KnowledgeTool):
            return await _fetch_articles(journal, tool, call, running, acting=acting)
        if tool.identifies:
            value = await _run_identifying(journal, tool, call, running, acting=acting)
        else:
            context = ToolContext(journal.session_id, journal.state.customer_ref, call_id)
            value = await _run(journal, tool, args, context, running, acting=acting)
    except ToolNotStarted as failure:
        raise NotStarted(HandoverReason.TOOL_ERROR, str(failure)) from None
    except ToolFailure as failure:
        if failure.outcome_unknown:
            raise HandoverNeeded(HandoverReason.TOOL_OUTCOME_UNKNOWN, str(failure)) from None
        await record_failure(journal, call, "failed", "The tool failed. A colleague will check what it did.")
        raise HandoverNeeded(HandoverReason.TOOL_ERROR, str(failure)) from None
    # The turn's deadline does not apply here: the tool has run, so its result must be recorded.
    value = await offload(partial(runtime.redaction.strip_data, value), size=size_of(value))
    await give_result(journal, call, {"name": tool.name, "call_id": call_id, "result": value}, "ok")
    result = journal.context.history[-1].content
    journal.retried_drafts.remember(SucceededCall(tool.name, args, call_id, result))
    return value


async def _run(
    journal: Journal,
    tool: Tool,
    args: dict[str, Any],
    context: ToolContext,
    running: RunningCall,
    *,
    acting: bool,
) -> Any:
    commit_start = partial(_commit_start, journal, running, acting=acting)
    attributes = {"gen_ai.tool.name": tool.name, "gen_ai.tool.call.id": running.call_id}
    with span("execute_tool", tool.name, attributes):
        return await run_tool(
            tool, args, context, journal.runtime.limits, deadline=journal.deadline, before=commit_start
        )


async def _fetch_articles(
    journal: Journal, tool: Tool, call: ToolCall, running: RunningCall, *, acting: bool
) -> Any:
    """Run a knowledge tool, and record which version of each article the model gets.

    The result is the release's own text, so nothing is stripped from it. A repeat of the call is made again.
    """
    context = knowledge.context_for_call(journal, running.call_id)
    value = await _run(journal, tool, running.args, context, running, acting=acting)
    versions = {ARTICLES_KEY: knowledge.versions_in(value, context)}
    await knowledge.record_searches(journal, running.args, context)
    data = {"name": tool.name, "call_id": running.call_id, "result": value, **versions}
    await give_result(journal, call, data, "ok")
    journal.context.history[-1].data.update(versions)
    return value


async def _run_identifying(
    journal: Journal, tool: Tool, call: ToolCall, running: RunningCall, *, acting: bool
) -> Any:
    """Run a tool that may say who the customer is, and act on what it says."""
    await verification.require_attempts_left(journal, running)
    args = arguments_to_run(journal, tool, running.args)
    forget_once_used(journal, running.args)
    context = IdentifyingContext(journal.session_id, journal.state.customer_ref, running.call_id)
    try:
        try:
            value = await _run(journal, tool, args, context, running, acting=acting)
        except ToolContractError as error:  # The model may try again, so the limit applies.
            failures = [claim for claim in context.claims if isinstance(claim, Failed)]
            await verification.act_on_claims(journal, running, args, failures)
            raise ToolContractError(without_codes(str(error), journal.held_codes)) from None
        except ToolFailure:
            await verification.count_failures(journal, running, args, [*context.claims])
            raise
        await verification.act_on_claims(journal, running, args, [*context.claims])
    except NotStarted:
        raise
    except HandoverNeeded:
        # The result is kept nowhere. It may be about another customer, or show that a guess was right.
        await record_failure(
            journal, call, "failed", "The customer was not verified. A colleague takes over."
        )
        raise
    return await offload(partial(without_codes, value, journal.held_codes), size=size_of(value))


async def _commit_start(journal: Journal, running: RunningCall, *, acting: bool) -> None:
    """Record the call just before the tool starts. Raises if the agent is paused or staff took over."""
    state = journal.state
    if asyncio.get_running_loop().time() >= journal.deadline:
        raise NotStarted(HandoverReason.TIMEOUT, journal.out_of_time().trigger)
    state.running = running
    state.calls[running.tool] = state.calls.get(running.tool, 0) + 1
    try:
        await journal.commit(acting=acting, by_agent=True)
    except (TakenOver, HandoverNeeded) as refusal:
        state.running = None
        state.calls[running.tool] -= 1
        if isinstance(refusal, HandoverNeeded):
            raise NotStarted(refusal.reason, refusal.trigger) from None
        raise
