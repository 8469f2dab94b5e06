"""Queues a conversation's messages to its customer in the outbox, in the transaction that stores them."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from django.utils.translation import gettext as _

from agents_app.channels import sending
from agents_app.channels.configured import DELIVERY_KIND, DeliverySource
from agents_app.channels.webchat import notifications
from agents_app.conversations.models import Conversation, turn_id
from agents_app.conversations.services import record_step
from agents_app.engine.bridge.types import Message
from agents_app.engine.channels import Channel
from agents_app.engine.channels.base import Transport
from agents_app.engine.choices import Choice, is_confirmation
from agents_app.engine.inputs import InputError
from agents_app.engine.knowledge.results import Source
from agents_app.engine.orchestrator import Batch
from agents_app.outbox import services as outbox
from agents_app.outbox.selectors import ref_of
from agents_app.releases import live
from audit_app.engine.steps import ResponseSource, StepType


def on_commit(conversation: Conversation, batch: Batch) -> None:
    """Queue a turn's reply, whether it is the agent's or a notice. A web chat is only notified."""
    if not conversation.channel or batch.result is None:
        return
    channel = _channel(conversation)
    if channel and channel.is_web_chat:
        notifications.notify(conversation.id)
    elif batch.result.reply:
        ref = f"turn:{batch.result.turn_id}"
        turn = turn_id(conversation, conversation.finished)
        text, choices, cited = batch.result.reply, batch.result.choices, batch.result.sources
        _enqueue(conversation, channel, text, ref, choices, cited, source=DeliverySource.REPLY, turn=turn)


def on_staff_reply(conversation: Conversation, message: Message) -> None:
    """Queue a staff reply. One that cannot be sent is refused now, while staff still have their text."""
    if not conversation.channel:
        return
    if (channel := _channel(conversation)) is None:
        raise InputError(_("The live release no longer has the channel %s.") % conversation.channel)
    if sending.blocked_by_opt_out(channel, conversation):
        raise InputError(
            _("The customer has opted out on this channel and has not written since. Use another way.")
        )
    if objection := sending.reply_window_error(channel, conversation, message.content):
        raise InputError(f"{objection}.")
    _enqueue(conversation, channel, message.content, ref_of(message), source=DeliverySource.STAFF)
    facts = {"channel": channel.name, "direction": "out", "text": message.content}
    labels = {"direction": "out", "source": ResponseSource.STAFF}
    record_step(conversation, StepType.CHANNEL, facts, runtime=live.runtime(), actor=None, labels=labels)
    notify_web_chat(conversation)


def notify_web_chat(conversation: Conversation, _cause: object = None) -> None:
    channel = _channel(conversation) if conversation.channel else None
    if channel and channel.is_web_chat:
        notifications.notify(conversation.id)


def _channel(conversation: Conversation) -> Channel | None:
    return sending.channel_for(live.runtime(), conversation.channel)


def _enqueue(
    conversation: Conversation,
    channel: Channel | None,
    text: str,
    ref: str,
    choices: Sequence[Choice] = (),
    cited: Sequence[Source] = (),
    **about: str,
) -> None:
    """Queue the text in as many parts as needed.

    If the channel is gone, the delivery fails and opens a ticket.
    """
    transport = channel.transport if channel else Transport()
    parts = transport.split_reply(text, choices)
    for number, part in enumerate(parts, 1):
        payload: dict[str, Any] = {"text": part.text, "part": number, **about}
        if part.choices:
            payload["choices"] = [choice.as_data() for choice in part.choices]
        if is_confirmation(choices) and number == len(parts):
            payload["asks"] = True
        if cited and number == len(parts):
            payload["cited"] = [asdict(source) for source in cited]
        outbox.enqueue(
            conversation, kind=DELIVERY_KIND, destination=conversation.channel, payload=payload, ref=ref
        )
