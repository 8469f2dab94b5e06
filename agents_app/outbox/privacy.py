"""What the outbox holds about a customer."""

from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import QuerySet

from agents_app.conversations.models import conversation_id
from agents_app.outbox.models import Delivery, EarlyReport
from audit_app.registry import DataSubject

_EVIDENCE = ("message_id", "kind", "destination", "state", "detail", "attempts")


def _deliveries_of(session_ids: Collection[str]) -> QuerySet[Delivery]:
    return Delivery.objects.filter(conversation__in=[conversation_id(each) for each in session_ids])


def erase(subject: DataSubject) -> int:
    deliveries = _deliveries_of(subject.session_ids)
    EarlyReport.objects.filter(provider_id__in=deliveries.values("provider_id")).delete()
    return deliveries.delete()[0]


def in_use(session_ids: Collection[str]) -> Iterable[str]:
    return (
        _deliveries_of(session_ids)
        .filter(due_at__isnull=False)
        .values_list("conversation__session_id", flat=True)
    )


def evidence(subject: DataSubject) -> list[dict[str, Any]]:
    return [
        {
            "session_id": delivery.conversation.session_id,
            **{name: getattr(delivery, name) for name in _EVIDENCE},
            "created_at": delivery.created_at.isoformat(),
            "updated_at": delivery.updated_at.isoformat(),
        }
        for delivery in _deliveries_of(subject.session_ids)
        .select_related("conversation")
        .defer("payload")
        .order_by("id")
    ]
