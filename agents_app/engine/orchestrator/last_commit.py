"""A turn's last commit: it puts the reply together, and stores it before it is sent."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from agents_app.engine.bridge.types import MessageKind
from agents_app.engine.choices import Choice
from agents_app.engine.knowledge.results import Source
from agents_app.engine.languages.notices import completed, notice_text
from agents_app.engine.orchestrator import confirmations
from agents_app.engine.orchestrator.buttons import procedure_choices
from agents_app.engine.orchestrator.journal import HandoverNeeded, Journal
from agents_app.engine.orchestrator.procedure_runs import end_run
from agents_app.engine.orchestrator.results import close_open_calls
from agents_app.engine.orchestrator.unit_of_work import TakenOver, TurnResult, TurnStatus
from agents_app.engine.procedures.run import ProcedureEvent
from agents_app.engine.state import ConversationState
from agents_app.engine.tickets import Ticket
from audit_app.engine.steps import AGENT_SOURCES, ResponseSource, Step, StepType


async def leave_to_staff(journal: Journal) -> TurnResult:
    """End a turn while a person has the conversation: store what happened, and send nothing."""
    await close_open_calls(journal)
    return await finish(journal, TurnStatus.WITH_HUMAN, None)


def after_said(journal: Journal, text: str) -> str:
    return "\n\n".join([*_said_before(journal, text), text])


def _said_before(journal: Journal, text: str) -> list[str]:
    """A procedure's words that lead up to `text`, without a disclaimer that a later part also has."""
    parts = [text]
    for step in reversed(journal.reply.said):
        whole: str = step.data["text"]
        draft = step.data.get("draft", whole).rstrip()
        added = whole[len(draft) :].strip() if whole.startswith(draft) else ""
        parts.insert(0, draft if added and any(added in part for part in parts) else whole)
    return parts[:-1]


def _disclosure_due(journal: Journal, is_from_agent: bool) -> str:
    """The `ai_disclosure`, before the first text and before the agent's first reply in each further language.

    A customer who changes language may not have understood it. The same words are never repeated.
    """
    disclosure = journal.notice("ai_disclosure")
    if not disclosure or not journal.state.disclosed:
        return disclosure
    notice = completed("ai_disclosure", journal.agent.messages.ai_disclosure or "")
    default = journal.context.languages[:1]
    said = [notice_text(notice, [tag, *default] if tag else default) for tag in _disclosed_in(journal.state)]
    return disclosure if is_from_agent and disclosure not in said else ""


def _disclosed_in(state: ConversationState) -> tuple[str | None, ...]:
    """None stands for the default language, which is assumed if an earlier release gave the disclosure."""
    return state.disclosed_in or ((None,) if state.disclosed else ())


async def _close_what_waits(journal: Journal, status: TurnStatus, *, is_silent: bool) -> None:
    """A question lasts only until the next message, and a procedure until staff take over."""
    another_turn_replies = status == TurnStatus.ANSWERED and is_silent
    if not another_turn_replies:
        await confirmations.cancel(journal, "interrupted")
    run = journal.state.running_procedure
    if status == TurnStatus.WITH_HUMAN:
        journal.reply.said.clear()
        await end_run(journal, ProcedureEvent.HANDED_OVER)
    elif run and journal.reply.question and journal.reply.question.is_a_step:
        run.waits_for = "confirmation" if status == TurnStatus.AWAITING_CONFIRMATION else "go_ahead"


def _message_kind(journal: Journal, response: Step) -> MessageKind:
    source = response.labels["source"]
    if source == ResponseSource.MODEL:
        return MessageKind.ORDINARY
    is_notice_alone = source == ResponseSource.NOTICE and not journal.reply.said
    return MessageKind.NOTICE if is_notice_alone else MessageKind.SCRIPTED


def _choices(journal: Journal, status: TurnStatus) -> list[Choice]:
    question = journal.reply.question
    if question and status == TurnStatus.AWAITING_CONFIRMATION:
        return [
            Choice(question.choice_id(accepts=True), journal.notice("label_yes")),
            Choice(question.choice_id(accepts=False), journal.notice("label_no")),
        ]
    offers_options = status == TurnStatus.ANSWERED and journal.reply.may_offer_options
    return procedure_choices(journal) if offers_options else []


def _as_sent(journal: Journal, response: Step, status: TurnStatus, choices: Sequence[Choice]) -> Step:
    """The response with all that goes out with it: a disclosure, a procedure's words, and buttons."""
    state, said = journal.state, journal.reply.said
    labels = dict(response.labels)
    data = {**response.data, "text": after_said(journal, response.data["text"])}
    if said:
        data["said"] = _said_before(journal, response.data["text"])
    # The impact preview checks these again. The rest of a procedure's words pass no rule on wording.
    if checked := [step.data for step in said if not step.labels["approved_words"]]:
        data["said_with_values"] = [each.get("draft", each["text"]) for each in checked]
    if choices:
        data["choices"] = [choice.as_data() for choice in choices]
    if "citations" in data:
        labels["cited"] = len(data["citations"])
    if disclosure := _disclosure_due(journal, labels["source"] in AGENT_SOURCES):
        data["text"] = f"{disclosure}\n\n{data['text']}"
        state.disclosed_in = (*_disclosed_in(state), state.language)
        state.disclosed = True
        labels["ai_disclosure"] = True
    checks = tuple(check for step in (*said, response) for check in step.checks)
    return replace(response, data=data, labels={**labels, "status": status}, checks=checks)


def message_data(response: Step) -> dict[str, Any]:
    """What a reply's message keeps of its step. Of the articles that it cites, only those for customers."""
    data: dict[str, Any] = {key: response.data[key] for key in ("said", "choices") if key in response.data}
    sources = [
        {key: value for key, value in citation.items() if key != "audience"}
        for citation in response.data.get("citations", ())
        if citation["audience"] == "customers"
    ]
    return {**data, "sources": sources} if sources else data


def _undo_sending(journal: Journal, before: tuple[bool, tuple[str | None, ...], datetime | None]) -> None:
    state = journal.state
    state.disclosed, state.disclosed_in, state.last_reply_at = before
    if state.confirmation is journal.reply.question:
        state.confirmation = None
    journal.reply.said.clear()


async def finish(
    journal: Journal,
    status: TurnStatus,
    response: Step | None,
    ticket_id: str | None = None,
    steps: Sequence[Step] = (),
    tickets: Sequence[Ticket] = (),
) -> TurnResult:
    """Make the turn's last commit. If it is refused, nothing is sent."""
    state = journal.state
    await _close_what_waits(journal, status, is_silent=response is None)
    state_before = state.disclosed, state.disclosed_in, state.last_reply_at
    question = journal.reply.question if status == TurnStatus.AWAITING_CONFIRMATION else None
    text, messages, choices, cited = "", [], [], []
    is_from_agent = response is not None and response.labels["source"] in AGENT_SOURCES
    if response is not None:
        kind = _message_kind(journal, response)
        choices = _choices(journal, status)
        response = _as_sent(journal, response, status, choices)
        text = response.data["text"]
        if is_from_agent:
            state.last_reply_at = response.at
            if state.handover:
                state.handover.quiet_code = None
        steps = [*steps, response]
        messages = [journal.new_message(role="assistant", content=text, kind=kind)]
        messages[0].data.update(message_data(response))
        cited = messages[0].data.get("sources", [])
        if question:
            messages[0].data["confirmation"] = question.id
            state.confirmation = question
    sources = [Source(each["article"], each["title"], each["url"]) for each in cited]
    result = TurnResult(
        status, text, state.agent, journal.session_id, state.turns, ticket_id, choices, sources
    )
    try:
        await journal.commit(
            acting=status != TurnStatus.WITH_HUMAN,
            by_agent=is_from_agent,
            steps=steps,
            messages=messages,
            tickets=tickets,
            result=result,
        )
    except HandoverNeeded as paused:
        _undo_sending(journal, state_before)
        raise replace(paused, blocked_text=text) from None
    except TakenOver:
        _undo_sending(journal, state_before)
        if response is not None and (is_from_agent or status == TurnStatus.ANSWERED):
            journal.batch.steps.append(replace(response, type=StepType.DRAFT_DROPPED))
        for ticket in tickets:
            # No second ticket is opened, but staff must still learn why the agent stopped.
            data = {"reason": ticket.reason, "trigger": ticket.trigger}
            journal.batch.steps.append(journal.step(StepType.HANDOVER_MERGED, data, reason=ticket.reason))
        return await leave_to_staff(journal)
    return result
