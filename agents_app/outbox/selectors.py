"""Reading the outbox."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Min, QuerySet
from django.utils import timezone

from agents_app.conversations.models import Conversation
from agents_app.engine.bridge.types import Message
from agents_app.outbox import outages
from agents_app.outbox.models import STUCK, Delivery, State


def ref_of(message: Message) -> str:
    """The `Delivery.ref` of the deliveries that send this history entry."""
    return str(message.data.get("message_id") or f"turn:{message.turn}")


def of(conversation: Conversation) -> QuerySet[Delivery]:
    return Delivery.objects.filter(conversation=conversation).order_by("id")


def stuck() -> QuerySet[Delivery]:
    return Delivery.objects.filter(state__in=STUCK)


def backlog() -> dict[str, float]:
    """Counts for monitoring. Deferred messages, as for a contact window, are not late and are left out."""
    waiting = Delivery.objects.filter(state__in=(State.PENDING, State.SENDING))
    found = waiting.aggregate(count=Count("id"), oldest=Min("created_at"))
    oldest = (timezone.now() - found["oldest"]).total_seconds() if found["oldest"] else 0
    return {"waiting": found["count"], "failed": stuck().count(), "oldest_seconds": oldest}


@dataclass(frozen=True)
class FailingDestination:
    """A destination with an outage, for the screens."""

    destination: outages.Destination
    since: datetime
    waiting: int
    #: Why the latest attempt failed.
    detail: str


def failing() -> list[FailingDestination]:
    found = []
    for destination, outage in outages.current().items():
        waiting = outages.waiting(destination)
        if count := waiting.count():
            tried = waiting.filter(failing_since__isnull=False).defer("payload").order_by("updated_at").last()
            found.append(FailingDestination(destination, outage.since, count, tried.detail if tried else ""))
    return found
