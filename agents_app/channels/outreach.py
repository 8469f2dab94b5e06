"""Contact that the bank starts. Each request is a turn of its conversation, which may end in a delivery."""

import asyncio
import logging
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Literal
from uuid import uuid4
from weakref import WeakValueDictionary

from django.utils import timezone
from pydantic import BaseModel, ConfigDict, Field

from agents_app.channels.configured import DELIVERY_KIND, DeliverySource, channels_of, gate_of
from agents_app.channels.models import Outreach
from agents_app.channels.sending import RELEASE_UNAVAILABLE, as_check, reason_to_withhold
from agents_app.conversations import hooks
from agents_app.conversations.inbox import IncomingRequest
from agents_app.conversations.models import Conversation, Turn, TurnKind
from agents_app.conversations.routing import GivenLanguage, Identifier
from agents_app.conversations.scheduler import scheduler
from agents_app.desk import models as desk
from agents_app.engine import inputs
from agents_app.engine.bridge.types import MessageKind
from agents_app.engine.channels import Channel
from agents_app.engine.channels.splitting import length
from agents_app.engine.contact import ContactDecision, OutreachAttempt
from agents_app.engine.orchestrator import Batch, Journal, TurnResult, TurnStatus, confirmations
from agents_app.engine.orchestrator.journal import HandoverNeeded, enforce
from agents_app.engine.orchestrator.language import follow_language
from agents_app.engine.orchestrator.unit_of_work import TakenOver
from agents_app.engine.state import ConversationState
from agents_app.engine.tickets import HandoverReason, Ticket
from agents_app.outbox import services as outbox
from agents_app.releases import live
from agents_app.server import database
from agents_app.server.errors import RequestConflict
from audit_app.engine.steps import ResponseSource, StepType

logger = logging.getLogger(__name__)

_campaign_locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()


class OutreachRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    agent: Identifier = Field(description="The agent whose policy applies, and who answers the customer.")
    channel: Identifier
    session_id: Identifier = Field(description="The channel's own name for the customer, such as a number.")
    customer_ref: Identifier
    timezone: str | None = Field(
        None, description="The customer's IANA time zone.", examples=["Asia/Kolkata"]
    )
    language: GivenLanguage = None
    text: str = Field(min_length=1, description="What to send. No model rewrites it.")


class OutreachAnswer(BaseModel):
    id: str
    status: Literal["queued", "deferred", "refused"]
    code: str | None = Field(None, description="A stable name for the cause, such as opted_out.")
    reason: str | None = Field(None, description="The cause, in words.")
    not_before: datetime | None = Field(None, description="When the window opens, or the cap lapses.")


async def submit(request: OutreachRequest, *, actor: str, key: str | None = None) -> OutreachAnswer:
    """Store the request and wait for the rules' answer. A repeat under `key` gets the first answer."""
    runtime = await live.aruntime()
    runtime.agent(request.agent)
    channel = channels_of(runtime).for_agent(request.channel, request.agent)
    text = runtime.redaction.strip(inputs.check_text(request.text, runtime.limits))
    if problem := _too_long(text, channel):
        raise inputs.InputError(f"{problem}.")
    zone = None if request.timezone is None else inputs.check_timezone(request.timezone)
    session_id = channel.session_id(channel.check_address(request.session_id))
    customer_ref = inputs.check_id("customer_ref", request.customer_ref)
    asked = {"text": text, "timezone": zone, "to": session_id}
    asked["language"] = inputs.check_language(request.language)
    payload = {**asked, "id": uuid4().hex, "actor": actor}
    key = key and f"outreach:{key}"
    incoming = IncomingRequest(
        session_id, request.agent, payload, customer_ref, channel.name, TurnKind.OUTREACH, key
    )
    turn = (await scheduler().submit(incoming)).turn
    asked |= {"agent": request.agent, "customer_ref": customer_ref}
    if any(turn.payload.get(name) != value for name, value in asked.items()):
        raise RequestConflict("This Idempotency-Key was already used with another request.")
    await scheduler().result(turn)
    row = await database.read(partial(Outreach.objects.get, pk=turn.payload["id"]))
    fields = {name: getattr(row, name) or None for name in OutreachAnswer.model_fields}
    return OutreachAnswer.model_validate(fields)


def _too_long(text: str, channel: Channel) -> str:
    """Why the text is too long, or "". Outreach is never split, because one contact is one message."""
    limit = channel.transport.max_chars
    if limit and length(text) > limit:
        return f"The text is over the channel's limit of {limit:,} characters"
    return ""


@dataclass(frozen=True)
class _Verdict:
    decision: ContactDecision
    #: With any disclaimer that a rule added.
    text: str
    #: The objection, if the policy wants a person to hear of it.
    escalate: HandoverNeeded | None = None


def _refused(code: str, reason: str, text: str, escalate: HandoverNeeded | None = None) -> _Verdict:
    return _Verdict(ContactDecision("refused", None, code, reason), text, escalate)


async def run_request(journal: Journal, conversation: Conversation, turn: Turn) -> TurnResult:
    """The turn that checks a request for outreach. The turn itself sends the customer no reply."""
    payload = turn.payload
    state = journal.state
    before = ConversationState.model_validate_json(conversation.state)
    state.turns += 1
    journal.activate(payload["agent"])
    if state.language is None:  # The bank's words never overrule what the customer's have shown.
        await follow_language(journal, payload["text"])
    attempt = OutreachAttempt(
        agent=payload["agent"],
        customer_ref=payload["customer_ref"],
        delivery_id=payload["id"],
        at=timezone.now(),
        timezone=state.timezone,
        session_id=conversation.session_id,
        channel=conversation.channel,
    )
    try:
        if payload.get("restored"):
            raise HandoverNeeded(
                HandoverReason.INTERRUPTED, "This request waited in a backup, and may have been sent since"
            )
        verdict = await _check_rules(journal, conversation, attempt, payload["text"])
    except HandoverNeeded as stop:
        code = stop.verdict.code if stop.verdict else ""
        only_blocks = stop.verdict is not None and stop.verdict.then == "block"
        verdict = _refused(code or stop.reason, stop.trigger, payload["text"], None if only_blocks else stop)
    except Exception as error:
        logger.error("The checks on outreach raised %s", type(error).__name__)
        verdict = _refused("check_failed", "The contact rules could not be checked", payload["text"])
    decision = verdict.decision
    facts = {
        "id": payload["id"],
        "text": verdict.text,
        "reason": decision.reason,
        "not_before": decision.not_before and decision.not_before.isoformat(),
    }
    status = "queued" if decision else decision.status
    await journal.record(
        journal.step(StepType.OUTREACH, facts, actor=payload["actor"], status=status, code=decision.code)
    )
    ticket = verdict.escalate and _ticket(journal, verdict, verdict.escalate)
    if before.agent:  # The conversation moves to this agent only once the message is sent.
        state.agent = before.agent
        state.addressed = before.addressed
        state.held_by = before.held_by
    if status == "refused":
        state.language, state.language_source = before.language, before.language_source
    if ticket:
        return await _escalate(journal, conversation, ticket)
    return await _end(journal, conversation, refused=status == "refused")


async def _check_rules(
    journal: Journal, conversation: Conversation, attempt: OutreachAttempt, text: str
) -> _Verdict:
    channel = channels_of(journal.runtime).get(attempt.channel)
    gate = gate_of(journal.runtime)
    if live.is_behind():
        return _refused("check_failed", RELEASE_UNAVAILABLE, text)
    if channel is None:
        return _refused("not_allowed", "The live release no longer has this channel", text)
    if found := await database.read(partial(reason_to_withhold, channel, conversation, attempt.agent, text)):
        return _refused(*found, text)
    if attempt.agent in live.paused_agents():
        return _refused("agent_paused", f"{attempt.agent} is paused", text)
    step = journal.step(StepType.RESPONSE, {"text": text}, source=ResponseSource.OUTREACH, scheduled=True)
    # Check the caps first, so that no judge is called for a message that a cap refuses anyway.
    decision = await gate.ask(attempt, hooks.rule_stores.entries)
    if decision.status != "refused":
        step = await journal.require(step, blocked_text=text)
        journal.batch.steps.pop()
        text = step.data["text"]
        if problem := _too_long(text, channel):
            return _refused("too_long", f"{problem}, with the disclaimer that a rule adds", text)
        leaving = await journal.submit(journal.channel_step("out", {"text": text}))
        enforce(leaving, text)
        journal.batch.steps.pop()
        decision = await gate.claim(replace(attempt, at=timezone.now()), hooks.rule_stores.entries)
    if decision.code and decision.status != "deferred":
        step = replace(step, checks=(*step.checks, as_check(attempt.agent, decision)))
    if decision.status == "refused":
        journal.batch.steps.append(replace(step, labels={**step.labels, "blocked": True}))
    else:
        journal.batch.steps += [step, leaving.step]
    return _Verdict(decision, text)


def _ticket(journal: Journal, verdict: _Verdict, stop: HandoverNeeded) -> Ticket:
    return journal.ticket(
        HandoverReason.OUTREACH_BLOCKED,
        trigger=(
            f"Nothing was sent. {stop.trigger}. While this ticket is open, "
            "this agent's other outreach that fails in the same way opens no more"
        ),
        code=verdict.decision.code,
        detail=stop.verdict.detail if stop.verdict else "",
        blocked_text=verdict.text,
    )


async def _escalate(journal: Journal, conversation: Conversation, ticket: Ticket) -> TurnResult:
    """Open the ticket, unless this agent already has one open for the same cause.

    A ticket for each customer of a campaign would flood the desk, and stop the agent from answering them.
    """
    same = {"reason": ticket.reason, "agent": ticket.agent, "code": ticket.code}
    async with _campaign_locks.setdefault((ticket.agent, ticket.code), asyncio.Lock()):
        if not await database.read(desk.Ticket.objects.filter(status=desk.Status.OPEN, **same).exists):
            try:
                return await _end(journal, conversation, ticket=ticket)
            except TakenOver:
                facts = {"reason": ticket.reason, "trigger": ticket.trigger}
                journal.batch.steps.append(
                    journal.step(StepType.HANDOVER_MERGED, facts, reason=ticket.reason)
                )
    return await _end(journal, conversation, refused=True)


async def add_to_history(journal: Journal, conversation: Conversation, turn: Turn) -> TurnResult:
    """The turn after outreach is sent.

    The agent will see the message, and its answer to the customer's reply will not count as a new contact.
    """
    payload = turn.payload
    await confirmations.cancel(journal, "interrupted")
    if payload["agent"] in journal.runtime.agents:
        journal.state.addressed = payload["agent"]
        journal.activate(payload["agent"])
    journal.add_message(
        role="assistant",
        kind=MessageKind.OUTREACH,
        content=payload["text"],
        data={"message_id": payload["id"]},
    )
    journal.state.last_reply_at = timezone.now()
    return await _end(journal, conversation)


async def _end(
    journal: Journal, conversation: Conversation, *, refused: bool = False, ticket: Ticket | None = None
) -> TurnResult:
    state = journal.state
    status = TurnStatus.BLOCKED if refused and not state.last_reply_at else TurnStatus.ANSWERED
    if ticket or conversation.with_human:
        status = TurnStatus.ESCALATED
    elif state.confirmation:
        status = TurnStatus.AWAITING_CONFIRMATION
    elif state.pending:
        status = TurnStatus.AWAITING_APPROVAL
    result = TurnResult(
        status, "", state.agent, journal.session_id, state.turns, ticket.id if ticket else None
    )
    if ticket is None:
        await journal.commit(acting=False, result=result)
        return result
    facts = {"reason": ticket.reason, "trigger": ticket.trigger, "ticket_id": ticket.id}
    step = journal.step(
        StepType.HANDOVER, facts, reason=ticket.reason, code=ticket.code, source=ResponseSource.OUTREACH
    )
    await journal.commit(steps=[await journal.observe(step)], tickets=[ticket], result=result)
    return result


def on_commit(conversation: Conversation, batch: Batch) -> None:
    """Store the answer, and the delivery if there is one, with the audit rows that say so."""
    for step in batch.steps:
        if step.type != StepType.OUTREACH:
            continue
        facts = step.data
        status = str(step.labels["status"])
        not_before = facts["not_before"] and datetime.fromisoformat(facts["not_before"])
        delivery = None
        if status != "refused":
            payload = {
                "source": DeliverySource.OUTREACH,
                "text": facts["text"],
                "agent": step.agent,
                "turn": step.turn,
            }
            delivery = outbox.enqueue(
                conversation,
                kind=DELIVERY_KIND,
                destination=conversation.channel,
                payload={**payload, "timezone": batch.state.timezone},
                ref=facts["id"],
                not_before=not_before,
                message_id=facts["id"],
            )
        Outreach.objects.create(
            id=facts["id"],
            conversation=conversation,
            delivery=delivery,
            agent=step.agent,
            text=facts["text"],
            status=status,
            code=str(step.labels["code"])[:130],
            reason=facts["reason"],
            not_before=not_before,
        )
