"""What this app holds about a customer."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Q, QuerySet

from audit_app.registry import DataSubject
from guardrails_app.models import ContactRecord, Firing, PreviewHit


def _contacts(subject: DataSubject) -> QuerySet[ContactRecord]:
    theirs = Q(session_id__in=subject.session_ids)
    if subject.customer_ref:
        theirs |= Q(customer_ref=subject.customer_ref)
    return ContactRecord.objects.filter(theirs)


def erase_contacts(subject: DataSubject) -> int:
    return _contacts(subject).delete()[0]


def contact_sessions(customer_ref: str) -> Iterable[str]:
    found = ContactRecord.objects.filter(customer_ref=customer_ref).exclude(session_id="")
    return found.values_list("session_id", flat=True)


def contact_evidence(subject: DataSubject) -> list[dict[str, Any]]:
    rows = _contacts(subject).order_by("at").values("at", "outreach", "session_id", "agent", "channel")
    return [{**row, "at": row["at"].isoformat()} for row in rows]


def erase_firings(subject: DataSubject) -> int:
    return Firing.objects.filter(session_id__in=subject.session_ids).delete()[0]


def erase_preview_hits(subject: DataSubject) -> int:
    return PreviewHit.objects.filter(session_id__in=subject.session_ids).delete()[0]
