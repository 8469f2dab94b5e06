"""The ways a turn ends. Each is one commit, made before the reply leaves."""

from collections.abc import Sequence
from dataclasses import replace

from agents_app.engine.bus import Verdict
from agents_app.engine.orchestrator.calls import close_open_calls
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal
from agents_app.engine.orchestrator.unit_of_work import Status, TakenOver, TurnResult
from agents_app.engine.state import OpenHandover
from agents_app.engine.tickets import Ticket
from audit_app.engine.steps import Label, Step


async def send_reply(journal: Journal, draft: str) -> TurnResult:
    step = journal.step("response", {"text": draft}, source="model")
    passed = await journal.require(step, blocked_text=draft)
    journal.batch.steps.pop()  # It is kept as a response only if the commit lets it leave.
    leaving = []
    if journal.context.channel:
        await journal.require(journal.passage("out", {"text": passed.data["text"]}), blocked_text=draft)
        leaving.append(journal.batch.steps.pop())
    return await _finish(journal, "answered", passed, steps=leaving)


async def send_notice(
    journal: Journal,
    status: Status,
    text: str,
    ticket_id: str | None = None,
    *,
    steps: Sequence[Step] = (),
    tickets: Sequence[Ticket] = (),
) -> TurnResult:
    """End with the bank's own wording, which is audited but never blocked. It may be empty."""
    notice = (
        await journal.observed(journal.step("response", {"text": text}, source="notice")) if text else None
    )
    if text and journal.context.channel:
        steps = [*steps, await journal.observed(journal.passage("out", {"text": text}))]
    return await _finish(journal, status, notice, ticket_id, steps, tickets)


async def hand_over(journal: Journal, stop: HandoverNeeded) -> TurnResult:
    """The one path by which any failure reaches a person."""
    await close_open_calls(journal)
    state, verdict = journal.state, stop.verdict or Verdict()
    if verdict.then == "block":
        return await send_notice(journal, "blocked", "" if verdict.quiet else journal.agent.messages.blocked)
    ticket = journal.ticket(
        stop.reason,
        trigger=stop.trigger,
        code=verdict.code,
        detail=verdict.detail,
        blocked_text=stop.blocked_text,
        quiet=verdict.quiet,
    )
    told = verdict.quiet and state.handover is not None and state.handover.quiet_code == verdict.code
    if told and state.handover:
        ticket.id = state.handover.ticket_id
    state.handover = OpenHandover(ticket_id=ticket.id, quiet_code=verdict.code if verdict.quiet else None)
    facts = {"reason": stop.reason, "trigger": stop.trigger, "ticket_id": ticket.id}
    facts |= {
        key: text for key, text in [("blocked_text", stop.blocked_text), ("detail", verdict.detail)] if text
    }
    labels: dict[str, Label] = {"reason": stop.reason, **({"code": verdict.code} if verdict.code else {})}
    step = await journal.observed(journal.step("handover", facts, actor=None, **labels))
    text = "" if told else journal.agent.messages.handover
    return await send_notice(journal, "escalated", text, ticket.id, steps=[step], tickets=[ticket])


async def give_way(journal: Journal) -> TurnResult:
    """A person took over during the turn: keep what happened, and say nothing."""
    await close_open_calls(journal)
    return await _finish(journal, "with_human", None)


async def _finish(
    journal: Journal,
    status: Status,
    response: Step | None,
    ticket_id: str | None = None,
    steps: Sequence[Step] = (),
    tickets: Sequence[Ticket] = (),
) -> TurnResult:
    state = journal.state
    before = state.disclosed, state.last_reply_at
    text, messages = "", []
    own_words = response is not None and response.labels["source"] == "model"
    if response is not None:
        text = response.data["text"]
        if not state.disclosed and (disclosure := journal.agent.messages.ai_disclosure):
            text, state.disclosed = f"{disclosure}\n\n{text}", True
            response = replace(response, labels={**response.labels, "ai_disclosure": True})
        if own_words:
            state.last_reply_at = response.at
            if state.handover:
                state.handover.quiet_code = None
        labels = {**response.labels, "status": status}
        steps = [*steps, replace(response, data={**response.data, "text": text}, labels=labels)]
        messages = [journal.entry(role="assistant", content=text, kind="" if own_words else "notice")]
    result = TurnResult(status, text, state.agent, journal.session_id, state.turns, ticket_id)
    try:
        await journal.commit(
            acting=status != "with_human",
            by_agent=own_words,
            steps=steps,
            messages=messages,
            tickets=tickets,
            result=result,
        )
    except HandoverNeeded as paused:
        state.disclosed, state.last_reply_at = before
        raise replace(paused, blocked_text=text) from None
    except TakenOver:
        state.disclosed, state.last_reply_at = before
        if response is not None and status == "answered":
            journal.batch.steps.append(replace(response, type="draft_dropped"))
        for ticket in tickets:
            # No second ticket, but staff must still learn why the agent stopped.
            facts = {"reason": ticket.reason, "trigger": ticket.trigger}
            journal.batch.steps.append(journal.step("handover_merged", facts, reason=ticket.reason))
        return await give_way(journal)
    return result
