"""The outbox's sender for channels. `check` runs before every attempt, so the rules hold at that moment."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from agents_app.channels import health, optouts, questions, routes, timing
from agents_app.channels.configured import (
    DeliverySource,
    address_of,
    channels_of,
    gate_of,
    inbound_url,
)
from agents_app.channels.models import Outreach
from agents_app.conversations import hooks, inbox
from agents_app.conversations.models import Conversation, Turn, TurnKind
from agents_app.desk.models import Ticket
from agents_app.engine.channels import Channel, ChannelError
from agents_app.engine.channels.base import Outgoing
from agents_app.engine.choices import choices_from
from agents_app.engine.contact import ContactDecision, OutreachAttempt
from agents_app.engine.knowledge.results import Source
from agents_app.engine.runtime import Runtime
from agents_app.engine.state import ConversationState
from agents_app.engine.tickets import HandoverReason
from agents_app.outbox import attempts
from agents_app.outbox.models import ARRIVED, Delivery, State
from agents_app.outbox.senders import Defer, Failed, Outcome, Retry, Sent, Unknown, Withheld
from agents_app.releases import live
from agents_app.server import background, database
from agents_app.server.errors import RequestConflict
from audit_app.engine.steps import Check, ResponseSource, Step, StepType

#: How often waiting outreach checks whether its agent is still paused.
PAUSED_WAIT = timedelta(minutes=15)
#: The longest that a provider keeps a message in its queue.
QUEUE_MINUTES = 600
#: A message sent this soon after the customer's last one is a reply. A later one must obey the contact
#: windows.
REPLY_PERIOD = timedelta(hours=1)
RELEASE_UNAVAILABLE = "This server cannot run the live release"
_CHANNEL_REMOVED = "The live release no longer has this channel"


def channel_for(runtime: Runtime, name: str) -> Channel | None:
    """The channel to send through.

    A removed one is None, except a web chat, which only shows what is stored.
    """
    channel = routes.channel_named(runtime, name)
    return channel if channel and (channel.is_web_chat or name in channels_of(runtime)) else None


def check(delivery: Delivery, runtime: Runtime) -> Outcome | None:
    is_live = delivery.destination in channels_of(runtime)
    channel = channel_for(runtime, delivery.destination)
    if channel is None or (_is_outreach(delivery) and not is_live):
        return Failed(_CHANNEL_REMOVED)
    # Worked out here because `send` must not query. The change is not saved.
    delivery.payload["outside_window"] = _outside_window(channel, delivery.conversation)
    if _is_outreach(delivery):
        return _check_outreach(delivery, channel, runtime)
    if delivery.payload["source"] == DeliverySource.STAFF and blocked_by_opt_out(
        channel, delivery.conversation
    ):
        return Withheld(optouts.REASON)
    if delivery.payload["source"] == DeliverySource.REPLY and (
        objection := _check_reply(delivery, channel, runtime)
    ):
        return objection
    if delivery.payload["part"] > 1:
        before = delivery.conversation.deliveries.filter(ref=delivery.ref, id__lt=delivery.id)
        if before.filter(state__in=(State.FAILED, State.REFUSED)).exists():
            return Failed("An earlier part of the message was not delivered")
    return None


def _check_reply(delivery: Delivery, channel: Channel, runtime: Runtime) -> Outcome | None:
    """Apply opt-outs and contact windows to a late reply, such as a retry or the outcome of an approval."""
    conversation = delivery.conversation
    is_timely = _is_within(REPLY_PERIOD, conversation.customer_wrote_at)
    decided = Turn.objects.filter(
        pk=delivery.payload["turn"], kind__in=(TurnKind.DECISION, TurnKind.ANSWER_BACKLOG)
    )
    if (not is_timely or decided.exists()) and blocked_by_opt_out(channel, conversation):
        return Failed(f"{optouts.REASON}. Tell them another way")
    if is_timely and _is_within(REPLY_PERIOD, timing.last_written(conversation)):
        return None
    zone = ConversationState.model_validate_json(conversation.state).timezone
    decision = gate_of(runtime).windows(replace(_attempt(delivery), timezone=zone))
    if decision.not_before:
        return Defer(decision.not_before, decision.reason)
    return None if decision else Failed(decision.reason)


def reason_to_withhold(
    channel: Channel, conversation: Conversation, agent: str, text: str
) -> tuple[str, str] | None:
    """The code and reason of whatever stops outreach now, other than the policy."""
    if optouts.of_conversation(conversation):
        return "opted_out", optouts.REASON
    if agent not in channel.agents:
        return "not_allowed", f"{agent} is no longer allowed on this channel"
    if _talking_with_staff(conversation):
        return "with_human", "A member of staff has this conversation"
    if objection := reply_window_error(channel, conversation, text):
        return "reply_window_closed", objection
    return None


def _talking_with_staff(conversation: Conversation) -> bool:
    """Whether staff have the conversation.

    A ticket about one of our own messages counts only once the customer writes.
    """
    if not conversation.with_human:
        return False
    reason, opened = Ticket.objects.values_list("reason", "created_at").get(pk=conversation.ticket_id)
    wrote = conversation.customer_wrote_at
    return reason not in (HandoverReason.DELIVERY_FAILED, HandoverReason.OUTREACH_BLOCKED) or (
        wrote is not None and wrote > opened
    )


def _check_outreach(delivery: Delivery, channel: Channel, runtime: Runtime) -> Outcome | None:
    attempt = _attempt(delivery)
    if found := reason_to_withhold(channel, delivery.conversation, attempt.agent, delivery.payload["text"]):
        return Withheld(found[1])
    if live.is_behind():
        return Defer(attempt.at + PAUSED_WAIT, RELEASE_UNAVAILABLE)
    if live.is_paused(attempt.agent):
        return Defer(attempt.at + PAUSED_WAIT, f"{attempt.agent} is paused")
    decision = gate_of(runtime).claim_now(attempt, hooks.rule_stores.entries)
    if decision.status == "deferred" and decision.not_before:
        return Defer(decision.not_before, decision.reason)
    if not decision:
        database.audit([_refusal_step(delivery, attempt, decision, runtime)])
        return Withheld(decision.reason)
    return None


def as_check(agent: str, decision: ContactDecision) -> Check:
    """What a window or cap decided, in the form in which a policy's other rules are recorded."""
    return Check(
        f"guardrails:{agent}",
        "flag" if decision else "block",
        decision.code,
        decision.reason,
        rule_id=decision.rule_id,
    )


def _refusal_step(
    delivery: Delivery, attempt: OutreachAttempt, decision: ContactDecision, runtime: Runtime
) -> Step:
    return Step(
        StepType.RESPONSE,
        attempt.session_id,
        attempt.agent,
        {"text": delivery.payload["text"]},
        customer_ref=attempt.customer_ref,
        turn=delivery.payload["turn"],
        release=runtime.release,
        labels={
            "channel": attempt.channel,
            "source": ResponseSource.OUTREACH,
            "scheduled": True,
            "blocked": True,
        },
        checks=(as_check(attempt.agent, decision),),
    )


def blocked_by_opt_out(channel: Channel, conversation: Conversation) -> bool:
    """Whether the customer has opted out and not written since.

    A web chat is never blocked, because the customer sees it only by opening it.
    """
    opt_out = None if channel.is_web_chat else optouts.of_conversation(conversation)
    wrote = conversation.customer_wrote_at
    return opt_out is not None and (wrote is None or wrote <= opt_out.at)


def reply_window_error(channel: Channel, conversation: Conversation, text: str) -> str:
    """Why the provider would no longer take `text`, if it would not."""
    return channel.transport.too_late_for(text) if _outside_window(channel, conversation) else ""


def _outside_window(channel: Channel, conversation: Conversation) -> bool:
    window = channel.transport.reply_window
    return window is not None and not _is_within(window, timing.last_written(conversation))


def _is_within(period: timedelta, moment: datetime | None) -> bool:
    return moment is not None and timezone.now() - moment < period


async def send(delivery: Delivery, runtime: Runtime) -> Outcome:
    conversation = delivery.conversation
    if (channel := await routes.find_channel(runtime, delivery.destination)) is None:
        return Failed(_CHANNEL_REMOVED)
    reachable = settings.ZOLVA_PUBLIC_URL and channel.agents
    timed = channel.transport.expires and _is_outreach(delivery)
    outgoing = Outgoing(
        address_of(conversation),
        delivery.payload["text"],
        delivery.message_id,
        inbound_url(channel.name, channel.agents[0]) if reachable else "",
        _until_closing(_attempt(delivery), runtime) if timed else None,
        delivery.payload["outside_window"],
        choices_from(delivery.payload.get("choices", ())),
        tuple(filter(None, (conversation.language, *runtime.settings.languages[:1]))),
        tuple(Source(**each) for each in delivery.payload.get("cited", ())),
    )
    try:
        provider_id = await channel.transport.transmit(outgoing)
    except ChannelError as error:
        if error.kind == "opted_out":
            record = partial(optouts.record_by_provider, channel.name, outgoing.address)
            await database.write(record, order=conversation.id)
            # A customer who wrote is still waiting for an answer, so that goes to a person.
            return Withheld(str(error)) if _is_outreach(delivery) else Failed(str(error))
        if error.kind == "retry":
            return Retry(str(error), error.retry_after)
        return Unknown(str(error)) if error.kind == "unknown" else Failed(str(error))
    health.record(channel.name, "sent")
    return Sent(provider_id)


def _until_closing(attempt: OutreachAttempt, runtime: Runtime) -> timedelta | None:
    """How long the contact window stays open. Windows open and close on whole minutes."""
    gate = gate_of(runtime)
    start = attempt.at.replace(second=0, microsecond=0)
    moments = (start + timedelta(minutes=minutes) for minutes in range(QUEUE_MINUTES + 1))
    closing = next((moment for moment in moments if not gate.windows(replace(attempt, at=moment))), None)
    return None if closing is None else max(closing - attempt.at, timedelta())


def idempotent(delivery: Delivery) -> bool:
    channel = channel_for(live.runtime(), delivery.destination)
    return channel is not None and channel.transport.idempotent


def changed(delivery: Delivery) -> None:
    """When a confirmation is sent, note the time. When outreach is sent, add it to the history.

    If outreach certainly was not sent, free its place under the caps.
    """
    if not _is_outreach(delivery):
        questions.note_if_sent(delivery)
        return
    rejected_at_once = delivery.state == State.FAILED and delivery.attempts == 1 and not delivery.provider_id
    if delivery.state in ARRIVED:
        if Outreach.objects.filter(pk=delivery.message_id, sent_at=None).update(sent_at=timezone.now()):
            # It joins the history only now, because the customer never saw a message that waits or was
            # refused.
            payload = {name: delivery.payload[name] for name in ("agent", "text")}
            inbox.enqueue(
                delivery.conversation, TurnKind.OUTREACH_SENT, {**payload, "id": delivery.message_id}
            )
            background.wake(inbox.SWEEP_JOB)
    elif rejected_at_once or not delivery.attempts:
        gate_of(live.runtime()).release_now(_attempt(delivery), hooks.rule_stores.entries)


@transaction.atomic
def cancel(*, outreach: Outreach, actor: str) -> None:
    """Cancel outreach that has not been sent, as when the customer pays first. It is safe to repeat."""
    delivery = attempts.locked(Delivery.objects.filter(message_id=outreach.id), outreach.conversation_id)
    if delivery is None or delivery.state in (State.REFUSED, State.DISMISSED):
        return
    if delivery.state not in (State.PENDING, State.DEFERRED, State.FAILED):
        raise RequestConflict("The message has left already, or may have.")
    delivery.due_at = None
    attempts.set_state(delivery, State.DISMISSED, "The bank took it back", actor=actor)


def _is_outreach(delivery: Delivery) -> bool:
    return bool(delivery.payload["source"] == DeliverySource.OUTREACH)


def _attempt(delivery: Delivery) -> OutreachAttempt:
    return OutreachAttempt(
        agent=delivery.payload.get("agent", delivery.conversation.agent),
        customer_ref=delivery.conversation.customer_ref or "",
        delivery_id=delivery.message_id,
        at=timezone.now(),
        timezone=delivery.payload.get("timezone"),
        session_id=delivery.conversation.session_id,
        channel=delivery.destination,
    )
