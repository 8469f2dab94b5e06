"""Stores what a channel brought. When `take` returns, all of it is durable and may be acknowledged."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from django.utils import timezone

from agents_app.channels import health, optouts, timing
from agents_app.channels.configured import KIND
from agents_app.channels.models import Outreach
from agents_app.conversations import selectors
from agents_app.conversations.inbox import AcceptedTurn, IncomingRequest
from agents_app.conversations.models import conversation_id
from agents_app.conversations.runner import runner
from agents_app.engine.channels import Channel, ChannelMessage
from agents_app.engine.channels.base import DeliveryReceipt, Event, Skipped
from agents_app.engine.channels.channel import CheckedMessage
from agents_app.engine.inputs import WrongCustomer, storable
from agents_app.engine.orchestrator import CommitError
from agents_app.engine.runtime import Runtime
from agents_app.outbox import attempts
from agents_app.outbox import services as outbox
from agents_app.outbox.models import Delivery
from agents_app.outbox.senders import Sent
from agents_app.server import database
from agents_app.server.errors import Busy
from audit_app.engine.steps import Step

#: For this long after outreach, a provider's one URL leads to the agent that sent it.
FOLLOW_UP = timedelta(days=7)
#: How far a provider's clock, and its delay in passing a message on, may be off.
LEEWAY = timedelta(minutes=1)

_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


async def take(channel: Channel, agent: str, events: Sequence[Event], runtime: Runtime, removal: str) -> None:
    """One bad message refuses the request before any is stored. A repeat of the rest runs nothing twice."""
    intakes = [channel.check(event, runtime) for event in events if isinstance(event, ChannelMessage)]
    work: list[Awaitable[object]] = [submit(channel, agent, intake, runtime, removal) for intake in intakes]
    work += [_report(channel.name, event) for event in events if isinstance(event, DeliveryReceipt)]
    if skipped := [event.reason for event in events if isinstance(event, Skipped)]:
        health.note_refusal(channel.name, skipped[0])
        facts, labels = {"reason": skipped[0], "count": len(skipped)}, {"channel": channel.name}
        step = Step("channel_skipped", "", agent, facts, actor="system", labels=labels)
        work.append(database.write(partial(database.audit, [step])))
    for outcome in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome


async def submit(
    channel: Channel, agent: str, intake: CheckedMessage, runtime: Runtime, removal: str
) -> AcceptedTurn:
    """`removal` is that of `routes.removal`. If there is one, the message goes to a person."""
    if removal:
        intake = intake.for_a_person("agent_paused", removal)
    # Look-ups run side by side, since a provider waits only seconds. The lock keeps the messages in order.
    looking = asyncio.create_task(channel.identify(intake))
    async with _locks.setdefault(intake.session_id, asyncio.Lock()):
        stated, intake = intake.customer_ref, await looking
        if intake.consent == "opt_in":
            intake = await database.read(partial(_opting_in, channel, intake))
        if intake.sent_at and intake.sent_at < timezone.now() - LEEWAY:
            intake = await database.read(partial(_delayed, intake, intake.sent_at))
        if channel.transport.single_route:
            agent = await database.read(partial(_followed_up, channel, intake.session_id, agent))
        try:
            accepted = await _store(channel, agent, intake, runtime)
        except WrongCustomer:
            if stated:
                raise
            accepted = await _store(channel, agent, intake.of_another_customer(), runtime)
    health.note(channel.name, "received")
    return accepted


async def _store(channel: Channel, agent: str, intake: CheckedMessage, runtime: Runtime) -> AcceptedTurn:
    """Being busy refuses neither an opt-out nor a message that would not come again."""
    try:
        return await runner().submit(_incoming(channel, agent, intake, runtime))
    except (Busy, CommitError) as error:
        if not channel.transport.asks_once and intake.consent != "opt_out":
            raise
        incoming = _incoming(channel, agent, intake.for_a_person("over_limit", str(error)), runtime)
    return await runner().submit(replace(incoming, must_keep=True))


def _incoming(channel: Channel, agent: str, intake: CheckedMessage, runtime: Runtime) -> IncomingRequest:
    payload: dict[str, Any] = {
        "text": intake.text,
        "meta": intake.meta,
        "timezone": intake.timezone,
        "fixed": intake.fixed and asdict(intake.fixed),
        "consent": intake.consent,
        "last_written": intake.sent_at and min(intake.sent_at, timezone.now()).isoformat(),
    }
    return IncomingRequest(
        intake.session_id,
        agent,
        {name: value for name, value in payload.items() if value},
        intake.customer_ref,
        channel.name,
        key=intake.message_id and f"channel:{intake.session_id}\n{intake.message_id}",
        redaction=runtime.redaction,
    )


def _opting_in(channel: Channel, intake: CheckedMessage) -> CheckedMessage:
    """From someone who never opted out, "start" is an ordinary message. So is one that a STOP overtook."""
    conversation = selectors.find(intake.session_id)
    customer_ref = intake.customer_ref or (conversation.customer_ref if conversation else None)
    latest = optouts.own(channel.name, customer_ref, intake.session_id).order_by("at").last()
    if latest is None or (intake.sent_at and intake.sent_at < latest.at - LEEWAY):
        return replace(intake, consent=None)
    return replace(intake, fixed=channel.confirmation(intake.text, channel.settings.messages.opted_in))


def _delayed(intake: CheckedMessage, sent_at: datetime) -> CheckedMessage:
    """A later message may have overtaken this one, and the reply window counts from the latest."""
    conversation = selectors.find(intake.session_id)
    latest = timing.last_written(conversation) if conversation else None
    return replace(intake, sent_at=max(sent_at, latest or sent_at))


def _followed_up(channel: Channel, session_id: str, otherwise: str) -> str:
    recent = Outreach.objects.filter(
        conversation=conversation_id(session_id),
        sent_at__gt=timezone.now() - FOLLOW_UP,
        agent__in=channel.agents,
    )
    return recent.order_by("sent_at").values_list("agent", flat=True).last() or otherwise


async def _report(channel: str, receipt: DeliveryReceipt) -> None:
    ours = Delivery.objects.filter(kind=KIND, destination=channel, message_id=storable(receipt.message_id))
    found = await database.read(ours.values_list("conversation").first)

    def store() -> None:
        if found and (delivery := ours.filter(provider_id="", attempts__gt=0).first()):
            # The provider took the message, whether or not its answer to our attempt ever comes.
            attempts.settle(delivery, Sent(receipt.provider_id))
        facts = {"provider_id": receipt.provider_id, "status": receipt.status, "detail": receipt.detail}
        outbox.report(kind=KIND, destination=channel, **facts)
        if receipt.opted_out and receipt.address:
            optouts.record_by_provider(channel, receipt.address)

    await database.write(store, order=found[0] if found else "")
