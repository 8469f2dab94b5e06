"""The ways in which a turn ends. Each makes one commit, before the reply is sent."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agents_app.engine.bus import Verdict
from agents_app.engine.confirmations.pending import PendingConfirmation
from agents_app.engine.confirmations.wording import quoted_in
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal, enforce
from agents_app.engine.orchestrator.knowledge import response_data
from agents_app.engine.orchestrator.last_commit import after_said, finish
from agents_app.engine.orchestrator.procedure_runs import end_run
from agents_app.engine.orchestrator.results import close_open_calls
from agents_app.engine.orchestrator.scripted_words import checked_words
from agents_app.engine.orchestrator.unit_of_work import TurnResult, TurnStatus
from agents_app.engine.procedures.run import ProcedureEvent
from agents_app.engine.state import OpenHandover
from agents_app.engine.tickets import HandoverReason, Ticket
from audit_app.engine.steps import Label, ResponseSource, Step, StepType

_PROMISED = "The reply promised a person"


async def send_reply(journal: Journal, draft: str) -> TurnResult:
    """End with the model's reply, if the `post` rules pass it."""
    data = await response_data(journal, draft)
    draft = data["text"]
    results = await journal.submit(_response_step(journal, data, ResponseSource.MODEL))
    enforce(results, draft)
    response = results.step
    # Take each passed step out of the batch again: it is recorded only if the last commit succeeds.
    journal.batch.steps.pop()
    channel_steps = await _channel_steps(journal, response, draft)
    return await _send(journal, response, results.follow_up or journal.reply.follow_up, channel_steps)


async def send_said(journal: Journal) -> TurnResult:
    """End with a procedure's words alone."""
    response = journal.reply.said.pop()
    channel_steps = await _channel_steps(journal, response, response.data["text"])
    return await _send(journal, response, journal.reply.follow_up, channel_steps)


async def _send(
    journal: Journal, response: Step, follow_up: Verdict | None, channel_steps: Sequence[Step]
) -> TurnResult:
    if follow_up is None:
        return await finish(journal, TurnStatus.ANSWERED, response, steps=channel_steps)
    return await _reply_and_hand_over(journal, response, follow_up, channel_steps)


async def send_question(journal: Journal, question: PendingConfirmation) -> TurnResult:
    """End by asking the customer to confirm a call. No word of the model's is sent with it."""
    if promise := journal.reply.follow_up:  # A ticket must open, and that would cancel the question.
        raise HandoverNeeded(HandoverReason.AGENT_REQUEST, promise.reason or _PROMISED, promise)
    is_repeat = journal.state.has_done(question.tool, question.args)
    parts = [
        # Otherwise the customer could take the question to mean that their last yes did nothing.
        journal.notice("separate_request") if journal.reply.has_untold_result and not is_repeat else "",
        journal.notice("awaiting_approval") if journal.reply.approval_id else "",
        question.summary,
        journal.notice("already_done") if is_repeat else "",
        journal.notice("confirm"),
    ]
    text = "\n\n".join(filter(None, parts))
    quoted = quoted_in(question.summary)
    response = await checked_words(
        journal, text, ResponseSource.CONFIRMATION, is_approved=True, quoted=quoted
    )
    channel_steps = await _channel_steps(journal, response, text)
    data = {**question.as_step_data(), "expires_at": question.expires_at.isoformat()}
    request = await journal.observe(journal.step(StepType.CONFIRMATION_REQUEST, data, tool=question.tool))
    status = TurnStatus.AWAITING_CONFIRMATION
    return await finish(journal, status, response, journal.reply.approval_id, [request, *channel_steps])


async def _channel_steps(journal: Journal, response: Step, draft: str) -> list[Step]:
    if not journal.context.channel:
        return []
    text = after_said(journal, response.data["text"])
    await journal.require(journal.channel_step("out", {"text": text}), blocked_text=draft)
    return [journal.batch.steps.pop()]


async def _reply_and_hand_over(
    journal: Journal, response: Step, verdict: Verdict, channel_steps: Sequence[Step]
) -> TurnResult:
    """Send a reply that promises a person, and open its ticket in the same commit. No notice is added."""
    trigger = verdict.reason or _PROMISED
    ticket = journal.ticket(HandoverReason.AGENT_REQUEST, trigger=trigger, code=verdict.code)
    # An external help desk has only the ticket, and must see what the customer was promised.
    promised = after_said(journal, response.data["text"])
    ticket.transcript.append(journal.new_message(role="assistant", content=promised))
    journal.state.handover = OpenHandover(ticket_id=ticket.id)
    await end_run(journal, ProcedureEvent.HANDED_OVER)
    steps = [await journal.observe(_handover_step(journal, ticket)), *channel_steps]
    return await finish(journal, TurnStatus.ESCALATED, response, ticket.id, steps, [ticket])


async def send_notice(
    journal: Journal,
    status: TurnStatus,
    text: str,
    ticket_id: str | None = None,
    *,
    steps: Sequence[Step] = (),
    tickets: Sequence[Ticket] = (),
) -> TurnResult:
    """End with the bank's own wording, which is audited but never blocked. An empty `text` sends nothing."""
    notice = None
    if text:
        notice = await journal.observe(_response_step(journal, {"text": text}, ResponseSource.NOTICE))
        if journal.context.channel:
            sent = journal.channel_step("out", {"text": after_said(journal, text)})
            steps = [*steps, await journal.observe(sent)]
    return await finish(journal, status, notice, ticket_id, steps, tickets)


async def hand_over(journal: Journal, stop: HandoverNeeded) -> TurnResult:
    """Open a ticket and tell the customer. Every failure reaches a person through this function.

    The exception is a rule with `action: block`, which ends the turn with a notice and no ticket.
    """
    await close_open_calls(journal)
    state, verdict = journal.state, stop.verdict or Verdict()
    if verdict.then == "block":
        await _leave_interrupted_run(journal)
        notice = "" if verdict.quiet else journal.notice("blocked")
        return await send_notice(journal, TurnStatus.BLOCKED, notice)
    ticket = journal.ticket(
        stop.reason,
        trigger=stop.trigger,
        code=verdict.code,
        detail=verdict.detail,
        blocked_text=stop.blocked_text,
        quiet=verdict.quiet,
    )
    await end_run(journal, ProcedureEvent.HANDED_OVER)
    notice = journal.notice("handover")
    if verdict.quiet and state.handover and state.handover.quiet_code == verdict.code:
        # The same rule caused the open handover, and allows no second notice.
        ticket.id = state.handover.ticket_id
        notice = ""
    state.handover = OpenHandover(ticket_id=ticket.id, quiet_code=verdict.code if verdict.quiet else None)
    step = await journal.observe(_handover_step(journal, ticket))
    return await send_notice(journal, TurnStatus.ESCALATED, notice, ticket.id, steps=[step], tickets=[ticket])


async def _leave_interrupted_run(journal: Journal) -> None:
    """A run that a rule stopped in the middle of a step ends, so that it never takes that step again."""
    run = journal.state.running_procedure
    if run and run.waits_for is None:
        await end_run(journal, ProcedureEvent.LEFT, "A rule stopped it")


def _response_step(journal: Journal, data: dict[str, Any], source: ResponseSource) -> Step:
    step = journal.step(StepType.RESPONSE, data, source=source)
    answered = len(journal.context.burst)
    return replace(step, labels={**step.labels, "burst": answered}) if answered > 1 else step


def _handover_step(journal: Journal, ticket: Ticket) -> Step:
    data = {"reason": ticket.reason, "trigger": ticket.trigger, "ticket_id": ticket.id}
    if ticket.blocked_text:
        data["blocked_text"] = ticket.blocked_text
    if ticket.detail:
        data["detail"] = ticket.detail
    labels: dict[str, Label] = {"reason": ticket.reason}
    if ticket.code:
        labels["code"] = ticket.code
    return journal.step(StepType.HANDOVER, data, actor=None, **labels)
