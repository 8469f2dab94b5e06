"""Stores the messages and receipts that arrive on a channel, before the request is acknowledged."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from django.utils import timezone

from agents_app.channels import health, optouts, questions, timing
from agents_app.channels.configured import DELIVERY_KIND
from agents_app.channels.models import Outreach
from agents_app.channels.questions import Written
from agents_app.conversations import selectors
from agents_app.conversations.inbox import AcceptedTurn, IncomingRequest
from agents_app.conversations.models import conversation_id
from agents_app.conversations.scheduler import scheduler
from agents_app.engine.channels import Channel, ChannelMessage
from agents_app.engine.channels.base import DeliveryReceipt, Event, Skipped
from agents_app.engine.channels.channel import CheckedMessage
from agents_app.engine.identity.levels import as_call_data
from agents_app.engine.inputs import WrongCustomer, storable
from agents_app.engine.orchestrator import CommitError
from agents_app.engine.runtime import Runtime
from agents_app.engine.tickets import HandoverReason
from agents_app.outbox import attempts
from agents_app.outbox import services as outbox
from agents_app.outbox.models import Delivery
from agents_app.outbox.senders import Sent
from agents_app.server import database
from agents_app.server.errors import Busy
from audit_app.engine.steps import Step, StepType

#: For this long after outreach, replies on a provider's single URL go to the agent that sent the outreach.
FOLLOW_UP = timedelta(days=7)
#: The allowance for a provider's clock being wrong, and for its delay in passing a message on.
LEEWAY = timedelta(minutes=1)

_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


async def store_events(
    channel: Channel, agent: str, events: Sequence[Event], runtime: Runtime, removal: str
) -> None:
    """Store a request's events, and return once all are durable.

    One invalid message refuses the request before any is stored. If the request is repeated, nothing runs
    twice.
    """
    messages = [channel.check(event, runtime) for event in events if isinstance(event, ChannelMessage)]
    work: list[Awaitable[object]] = []
    now, sessions = timezone.now(), set[str]()
    for message in messages:
        follows_another = message.session_id in sessions
        written = Written(
            now, message.sent_at, follows_another=follows_another, replies_to=message.replies_to
        )
        sessions.add(message.session_id)
        work.append(submit(channel, agent, message, runtime, removal, written))
    work += [_store_receipt(channel.name, event) for event in events if isinstance(event, DeliveryReceipt)]
    if skipped := [event.reason for event in events if isinstance(event, Skipped)]:
        health.record_refusal(channel.name, skipped[0])
        facts = {"reason": skipped[0], "count": len(skipped)}
        labels = {"channel": channel.name}
        step = Step(StepType.CHANNEL_SKIPPED, "", agent, facts, actor="system", labels=labels)
        work.append(database.write(partial(database.audit, [step])))
    for outcome in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome


async def submit(
    channel: Channel, agent: str, message: CheckedMessage, runtime: Runtime, removal: str, written: Written
) -> AcceptedTurn:
    """Store one message as a turn. If `removal` gives a `routes.removal_reason`, it goes to a person."""
    if removal:
        message = replace(message.with_handover(HandoverReason.AGENT_PAUSED, removal), may_decline=False)
    # Customers are identified concurrently, because a provider waits only seconds. The lock keeps the
    # messages in order.
    identifying = asyncio.create_task(channel.identify(message))
    async with _locks.setdefault(message.session_id, asyncio.Lock()):
        stated_ref = message.customer_ref
        message = await identifying
        if message.may_decline and await database.read(partial(questions.is_open, message.session_id)):
            message = message.as_answer()
        if message.consent == "opt_in":
            message = await database.read(partial(_check_opt_in, channel, message))
        if message.sent_at and message.sent_at < timezone.now() - LEEWAY:
            message = await database.read(partial(_with_latest_sent_at, message, message.sent_at))
        if channel.transport.single_route:
            agent = await database.read(partial(_agent_after_outreach, channel, message.session_id, agent))
        try:
            accepted = await _store(channel, agent, message, runtime, written)
        except WrongCustomer:
            if stated_ref:
                raise
            accepted = await _store(channel, agent, message.with_identity_conflict(), runtime, written)
    health.record(channel.name, "received")
    return accepted


async def _store(
    channel: Channel, agent: str, message: CheckedMessage, runtime: Runtime, written: Written
) -> AcceptedTurn:
    """Submit the message.

    If the server is busy, an opt-out or a message that the provider will not resend is still stored, and goes
    to a person.
    """
    try:
        incoming = _incoming(channel, agent, message, runtime)
        if message.choice is None:
            return await questions.submit_typed(incoming, channel, written)
        return await scheduler().submit(incoming)
    except (Busy, CommitError) as error:
        if not channel.transport.asks_once and message.consent != "opt_out":
            raise
        incoming = _incoming(
            channel, agent, message.with_handover(HandoverReason.OVER_LIMIT, str(error)), runtime
        )
    return await scheduler().submit(replace(incoming, must_keep=True))


def _incoming(channel: Channel, agent: str, message: CheckedMessage, runtime: Runtime) -> IncomingRequest:
    payload: dict[str, Any] = {
        "choice": message.choice,
        "meta": message.meta,
        "timezone": message.timezone,
        "language": message.language,
        "fixed": message.canned and asdict(message.canned),
        "consent": message.consent,
        "burst_seconds": message.may_wait and channel.settings.burst_seconds,
        **as_call_data(message.assurance, message.customer_ref),
        "verified_at": message.verified_at and min(message.verified_at, timezone.now()).isoformat(),
        "last_written": message.sent_at and min(message.sent_at, timezone.now()).isoformat(),
    }
    return IncomingRequest(
        message.session_id,
        agent,
        {"text": message.text, **{name: value for name, value in payload.items() if value}},
        message.customer_ref,
        channel.name,
        key=message.message_id and f"channel:{message.session_id}\n{message.message_id}",
        redaction=runtime.message_redaction,
    )


def _check_opt_in(channel: Channel, message: CheckedMessage) -> CheckedMessage:
    """Treat "start" as an opt-in only if an opt-out came before it. Otherwise it is an ordinary message."""
    conversation = selectors.find(message.session_id)
    customer_ref = message.customer_ref or (conversation.customer_ref if conversation else None)
    latest = optouts.own(channel.name, customer_ref, message.session_id).order_by("at").last()
    if latest is None or (message.sent_at and message.sent_at < latest.at - LEEWAY):
        return replace(message, consent=None)
    return replace(message, canned=channel.confirmation(message.text, "opted_in"))


def _with_latest_sent_at(message: CheckedMessage, sent_at: datetime) -> CheckedMessage:
    """Give a delayed message the time of the customer's latest one, from which the reply window counts."""
    conversation = selectors.find(message.session_id)
    latest = timing.last_written(conversation) if conversation else None
    return replace(message, sent_at=max(sent_at, latest or sent_at))


def _agent_after_outreach(channel: Channel, session_id: str, otherwise: str) -> str:
    """The agent that last sent this customer outreach within `FOLLOW_UP`, or else `otherwise`."""
    recent = Outreach.objects.filter(
        conversation=conversation_id(session_id),
        sent_at__gt=timezone.now() - FOLLOW_UP,
        agent__in=channel.agents,
    )
    return recent.order_by("sent_at").values_list("agent", flat=True).last() or otherwise


async def _store_receipt(channel: str, receipt: DeliveryReceipt) -> None:
    ours = Delivery.objects.filter(
        kind=DELIVERY_KIND, destination=channel, message_id=storable(receipt.message_id)
    )
    found = await database.read(ours.values_list("conversation").first)

    def store() -> None:
        if found and (delivery := ours.filter(provider_id="", attempts__gt=0).first()):
            # The receipt proves that the provider accepted the message, even if our attempt never gets its
            # response.
            attempts.record_outcome(delivery, Sent(receipt.provider_id))
        facts = {"provider_id": receipt.provider_id, "status": receipt.status, "detail": receipt.detail}
        outbox.report(kind=DELIVERY_KIND, destination=channel, **facts)
        if receipt.opted_out and receipt.address:
            optouts.record_by_provider(channel, receipt.address)

    await database.write(store, order=found[0] if found else "")
