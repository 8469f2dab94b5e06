"""What the desk holds about a customer."""

from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import QuerySet

from agents_app.conversations.models import conversation_id
from agents_app.desk import notifications
from agents_app.desk.models import Status, Ticket
from audit_app.registry import DataSubject


def _of(session_ids: Collection[str]) -> QuerySet[Ticket]:
    return Ticket.objects.filter(conversation__in=[conversation_id(each) for each in session_ids])


def erase(subject: DataSubject) -> int:
    notifications.notify()
    return _of(subject.session_ids).delete()[1].get(Ticket._meta.label, 0)


def in_use(session_ids: Collection[str]) -> Iterable[str]:
    return _of(session_ids).filter(status=Status.OPEN).values_list("conversation__session_id", flat=True)


def evidence(subject: DataSubject) -> list[dict[str, Any]]:
    # Imported here because Django REST framework takes 23 MB, which most commands do not need.
    from agents_app.desk.serializers import RecordSerializer

    found = _of(subject.session_ids).select_related("conversation").prefetch_related("events")
    return [RecordSerializer(ticket).data for ticket in found.order_by("created_at")]
