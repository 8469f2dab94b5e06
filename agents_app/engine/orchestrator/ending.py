"""The ways in which a turn ends. Each makes one commit, before the reply is sent."""

from collections.abc import Sequence
from dataclasses import replace

from agents_app.engine.bridge.types import MessageKind
from agents_app.engine.bus import Verdict
from agents_app.engine.languages.notices import completed, notice_text
from agents_app.engine.orchestrator.calls import close_open_calls
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal, enforce
from agents_app.engine.orchestrator.unit_of_work import TakenOver, TurnResult, TurnStatus
from agents_app.engine.state import ConversationState, OpenHandover
from agents_app.engine.tickets import HandoverReason, Ticket
from audit_app.engine.steps import Label, ResponseSource, Step, StepType


async def send_reply(journal: Journal, draft: str) -> TurnResult:
    """End with the model's reply, if the `post` rules pass it."""
    results = await journal.submit(_response_step(journal, draft, ResponseSource.MODEL))
    enforce(results, draft)
    response = results.step
    # Take each passed step out of the batch again: it is recorded only if the last commit succeeds.
    journal.batch.steps.pop()
    channel_steps = []
    if journal.context.channel:
        await journal.require(
            journal.channel_step("out", {"text": response.data["text"]}), blocked_text=draft
        )
        channel_steps.append(journal.batch.steps.pop())
    if results.follow_up is None:
        return await _finish(journal, TurnStatus.ANSWERED, response, steps=channel_steps)
    return await _reply_and_hand_over(journal, response, results.follow_up, channel_steps)


async def _reply_and_hand_over(
    journal: Journal, response: Step, verdict: Verdict, channel_steps: Sequence[Step]
) -> TurnResult:
    """Send a reply that promises a person, and open its ticket in the same commit. No notice is added."""
    trigger = verdict.reason or "The reply promised a person"
    ticket = journal.ticket(HandoverReason.AGENT_REQUEST, trigger=trigger, code=verdict.code)
    # An external help desk has only the ticket, and must see what the customer was promised.
    ticket.transcript.append(journal.new_message(role="assistant", content=response.data["text"]))
    journal.state.handover = OpenHandover(ticket_id=ticket.id)
    steps = [await journal.observe(_handover_step(journal, ticket)), *channel_steps]
    return await _finish(journal, TurnStatus.ESCALATED, response, ticket.id, steps, [ticket])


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
        notice = await journal.observe(_response_step(journal, text, ResponseSource.NOTICE))
        if journal.context.channel:
            steps = [*steps, await journal.observe(journal.channel_step("out", {"text": text}))]
    return await _finish(journal, status, notice, ticket_id, steps, tickets)


async def hand_over(journal: Journal, stop: HandoverNeeded) -> TurnResult:
    """Open a ticket and tell the customer. Every failure reaches a person through this function.

    The exception is a rule with `action: block`, which ends the turn with a notice and no ticket.
    """
    await close_open_calls(journal)
    state, verdict = journal.state, stop.verdict or Verdict()
    if verdict.then == "block":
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
    notice = journal.notice("handover")
    if verdict.quiet and state.handover and state.handover.quiet_code == verdict.code:
        # The same rule caused the open handover, and allows no second notice.
        ticket.id = state.handover.ticket_id
        notice = ""
    state.handover = OpenHandover(ticket_id=ticket.id, quiet_code=verdict.code if verdict.quiet else None)
    step = await journal.observe(_handover_step(journal, ticket))
    return await send_notice(journal, TurnStatus.ESCALATED, notice, ticket.id, steps=[step], tickets=[ticket])


async def leave_to_staff(journal: Journal) -> TurnResult:
    """End a turn while a person has the conversation: store what happened, and send nothing."""
    await close_open_calls(journal)
    return await _finish(journal, TurnStatus.WITH_HUMAN, None)


def _response_step(journal: Journal, text: str, source: ResponseSource) -> Step:
    step = journal.step(StepType.RESPONSE, {"text": text}, source=source)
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


def _disclosure_due(journal: Journal, is_from_model: bool) -> str:
    """The `ai_disclosure`, before the first text and before the model's first reply in each further language.

    A customer who changes language may not have understood it. The same words are never repeated.
    """
    disclosure = journal.notice("ai_disclosure")
    if not disclosure or not journal.state.disclosed:
        return disclosure
    notice = completed("ai_disclosure", journal.agent.messages.ai_disclosure or "")
    default = journal.context.languages[:1]
    said = [notice_text(notice, [tag, *default] if tag else default) for tag in _disclosed_in(journal.state)]
    return disclosure if is_from_model and disclosure not in said else ""


def _disclosed_in(state: ConversationState) -> tuple[str | None, ...]:
    """None stands for the default language, which is assumed if an earlier release gave the disclosure."""
    return state.disclosed_in or ((None,) if state.disclosed else ())


async def _finish(
    journal: Journal,
    status: TurnStatus,
    response: Step | None,
    ticket_id: str | None = None,
    steps: Sequence[Step] = (),
    tickets: Sequence[Ticket] = (),
) -> TurnResult:
    """Make the turn's last commit. If it is refused, nothing is sent."""
    state = journal.state
    state_before = state.disclosed, state.disclosed_in, state.last_reply_at
    text, messages = "", []
    is_from_model = response is not None and response.labels["source"] == ResponseSource.MODEL
    if response is not None:
        text = response.data["text"]
        if disclosure := _disclosure_due(journal, is_from_model):
            text = f"{disclosure}\n\n{text}"
            state.disclosed_in = (*_disclosed_in(state), state.language)
            state.disclosed = True
            response = replace(response, labels={**response.labels, "ai_disclosure": True})
        if is_from_model:
            state.last_reply_at = response.at
            if state.handover:
                state.handover.quiet_code = None
        labels = {**response.labels, "status": status}
        steps = [*steps, replace(response, data={**response.data, "text": text}, labels=labels)]
        kind = MessageKind.ORDINARY if is_from_model else MessageKind.NOTICE
        messages = [journal.new_message(role="assistant", content=text, kind=kind)]
    result = TurnResult(status, text, state.agent, journal.session_id, state.turns, ticket_id)
    try:
        await journal.commit(
            acting=status != TurnStatus.WITH_HUMAN,
            by_agent=is_from_model,
            steps=steps,
            messages=messages,
            tickets=tickets,
            result=result,
        )
    except HandoverNeeded as paused:
        state.disclosed, state.disclosed_in, state.last_reply_at = state_before
        raise replace(paused, blocked_text=text) from None
    except TakenOver:
        state.disclosed, state.disclosed_in, state.last_reply_at = state_before
        if response is not None and (is_from_model or status == TurnStatus.ANSWERED):
            journal.batch.steps.append(replace(response, type=StepType.DRAFT_DROPPED))
        for ticket in tickets:
            # No second ticket is opened, but staff must still learn why the agent stopped.
            data = {"reason": ticket.reason, "trigger": ticket.trigger}
            journal.batch.steps.append(journal.step(StepType.HANDOVER_MERGED, data, reason=ticket.reason))
        return await leave_to_staff(journal)
    return result
