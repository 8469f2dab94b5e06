"""An open confirmation on a channel: when it was sent, and whether a typed message can be its answer."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from django.db.models import Q
from django.utils import timezone

from agents_app.channels.configured import DELIVERY_KIND
from agents_app.conversations import selectors
from agents_app.conversations.inbox import AcceptedTurn, IncomingRequest
from agents_app.conversations.models import Conversation
from agents_app.conversations.scheduler import scheduler
from agents_app.engine.channels import Channel
from agents_app.engine.channels.early_answers import is_stamped_before, quotes_another
from agents_app.engine.state import ConversationState
from agents_app.outbox.models import ARRIVED, Delivery, State
from agents_app.server import database

#: A question can reach the customer, and be answered, this long before the outbox has stored it as sent.
RECORDING_TIME = timedelta(seconds=1)
_POLLS = 10
#: How many of the latest history entries are read.
_ENTRIES = 50


@dataclass(frozen=True)
class Written:
    """What is known of when a customer wrote a message."""

    #: When its request reached this server.
    arrived_at: datetime
    #: The provider's time for it.
    sent_at: datetime | None = None
    #: In a web chat: the last history entry that the customer had been given.
    position: int | None = None
    #: It came in one request with an earlier message of the same conversation.
    follows_another: bool = False
    #: The provider's id of the message that it quotes.
    replies_to: str | None = None


class _StillSending(database.JobDeclined):
    """The confirmation is being sent, and whether that has worked is not yet stored."""


async def submit_typed(incoming: IncomingRequest, channel: Channel, written: Written) -> AcceptedTurn:
    """Store a typed message, with a note of whether it came before an open confirmation."""
    for _ in range(_POLLS):
        with suppress(_StillSending):
            check = partial(_is_early, channel, written, may_wait=True)
            return await scheduler().submit(replace(incoming, is_early=check))
        await asyncio.sleep(RECORDING_TIME.total_seconds() / _POLLS)
    check = partial(_is_early, channel, written, may_wait=False)
    return await scheduler().submit(replace(incoming, is_early=check))


def _is_early(channel: Channel, written: Written, conversation: Conversation, *, may_wait: bool) -> bool:
    """Whether the customer cannot have seen the confirmation when they wrote, or quoted something else."""
    if written.follows_another:
        return True
    if channel.is_web_chat:
        unseen = conversation.entries.filter(id__gt=written.position or 0).order_by("-id")[:_ENTRIES]
        return any("confirmation" in entry.message.data for entry in unseen)
    delivery = _last_attempted(conversation)
    if may_wait and delivery and delivery.state == State.SENDING:
        raise _StillSending
    if delivery is None or delivery.state not in ARRIVED:
        return True
    if "asked_at" not in delivery.payload:
        return False  # Staff or outreach have written since, and the turn cancels the question for that.
    if quotes_another(written.replies_to, delivery.provider_id):
        return True
    asked_at = datetime.fromisoformat(delivery.payload["asked_at"])
    return written.arrived_at + RECORDING_TIME < asked_at or is_stamped_before(written.sent_at, asked_at)


def _last_attempted(conversation: Conversation) -> Delivery | None:
    """The latest message to the customer, apart from outreach that they cannot have seen."""
    unsent = (State.PENDING, State.DEFERRED, State.REFUSED, State.DISMISSED)
    deliveries = conversation.deliveries.filter(kind=DELIVERY_KIND)
    return deliveries.exclude(Q(state__in=unsent) & ~Q(ref__startswith="turn:")).order_by("id").last()


def note_if_sent(delivery: Delivery) -> None:
    """Store when a confirmation was first known to be sent. `updated_at` moves on with each receipt."""
    payload = delivery.payload
    if payload.get("asks") and delivery.state in ARRIVED and "asked_at" not in payload:
        payload["asked_at"] = delivery.updated_at.isoformat()
        delivery.save(update_fields=["payload"])


def is_open(session_id: str) -> bool:
    """Whether the customer's next message could answer a confirmation."""
    conversation = selectors.find(session_id)
    if conversation is None or conversation.with_human:
        return False
    question = ConversationState.model_validate_json(conversation.state).confirmation
    latest = (entry.message for entry in conversation.entries.order_by("-id")[:_ENTRIES])
    return question is not None and question.is_open(latest, timezone.now())
