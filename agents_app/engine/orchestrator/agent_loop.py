"""The agent's part of a turn: ask the model and run what it calls, until the customer has a reply."""

from collections.abc import Container
from uuid import uuid4

from agents_app.engine.limits import setting_name
from agents_app.engine.orchestrator.calls import run_calls
from agents_app.engine.orchestrator.confirmed_calls import act_on_answer
from agents_app.engine.orchestrator.ending import send_notice, send_question, send_reply, send_said
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal
from agents_app.engine.orchestrator.model import ask_model
from agents_app.engine.orchestrator.procedure_runs import follow_release
from agents_app.engine.orchestrator.procedure_steps import advance
from agents_app.engine.orchestrator.retries import RETRIES_IN_A_TURN, RetryNeeded
from agents_app.engine.orchestrator.unit_of_work import TurnResult, TurnStatus
from agents_app.engine.tickets import HandoverReason


async def run_agent(journal: Journal, paused: Container[str]) -> TurnResult:
    context, retried = journal.context, journal.retried_drafts
    model_calls = journal.runtime.limits.model_calls
    context.reply_id = uuid4().hex
    context.retries_left = min(RETRIES_IN_A_TURN, model_calls)

    # What needs no model comes first: a confirmed call, and a procedure's next steps.
    await follow_release(journal)
    await act_on_answer(journal)
    await advance(journal)
    if result := await _end_without_model(journal):
        return result

    for calls_left in reversed(range(model_calls)):
        # This check only saves a model call. The commit before each tool or reply enforces a pause.
        if journal.state.agent in paused:
            raise journal.agent_paused()
        retries_so_far = retried.count
        context.retries_left = min(RETRIES_IN_A_TURN - retries_so_far, calls_left)
        reply = await ask_model(journal)
        if reply.tool_calls:
            journal.add_message(
                role="assistant", content=reply.text, tool_calls=reply.tool_calls, raw=reply.raw
            )
            await run_calls(journal, reply.tool_calls)
        elif journal.reply.approval_id is None:
            try:
                return await send_reply(journal, reply.text)
            except RetryNeeded as retry:
                retried.add(context.history, reply.text, retry.about_reply)
        # A call that waits ends the turn, once the model has answered any objection.
        if retried.count == retries_so_far and (result := await _end_without_model(journal)):
            return result
    limit = f"{model_calls} model calls ({setting_name('model_calls')})"
    raise HandoverNeeded(HandoverReason.TURN_LIMIT, f"The turn went over the limit of {limit}")


async def _end_without_model(journal: Journal) -> TurnResult | None:
    """End the turn if its reply is to be the bank's own words."""
    reply = journal.reply
    if reply.question:
        return await send_question(journal, reply.question)
    if reply.approval_id:
        notice = journal.notice("awaiting_approval")
        return await send_notice(journal, TurnStatus.AWAITING_APPROVAL, notice, reply.approval_id)
    return await send_said(journal) if reply.has_last_word else None
