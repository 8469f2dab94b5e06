"""Queuing messages in the outbox, and recording providers' reports and staff's decisions about them."""

from datetime import datetime, timedelta
from typing import Any
from uuid import uuid4

from django.db.models import Exists, OuterRef
from django.utils import timezone
from django.utils.translation import gettext as _

from agents_app.conversations.models import Conversation
from agents_app.outbox import attempts
from agents_app.outbox.models import ARRIVED, STUCK, Delivery, EarlyReport, State
from agents_app.server import background, database
from agents_app.server.errors import RequestConflict

#: A status that matches no delivery after this long is about a message that someone else sent.
EARLY_REPORTS_KEPT = timedelta(minutes=5)


def enqueue(
    conversation: Conversation,
    *,
    kind: str,
    destination: str,
    payload: dict[str, Any],
    ref: str = "",
    not_before: datetime | None = None,
    message_id: str | None = None,
) -> Delivery:
    """Queue a message.

    Call it in a transaction, with the conversation locked. Nothing is sent unless that transaction commits.
    """
    now = timezone.now()
    background.wake(attempts.JOB)
    return Delivery.objects.create(
        message_id=message_id or uuid4().hex,
        conversation=conversation,
        kind=kind,
        destination=destination,
        payload=payload,
        ref=ref,
        state=State.DEFERRED if not_before and not_before > now else State.PENDING,
        due_at=not_before or now,
        created_at=now,
        updated_at=now,
    )


@database.atomic()
def report(*, kind: str, destination: str, provider_id: str, status: str, detail: str = "") -> None:
    """Store a provider's status report. Reports come twice and out of order, so a state never goes back."""
    if not provider_id or status not in (State.DELIVERED, State.READ, State.FAILED):
        return
    named = {"kind": kind, "destination": destination, "provider_id": attempts.provider_key(provider_id)}
    matching = Delivery.objects.filter(**named)
    if (conversation_id := matching.values_list("conversation_id", flat=True).first()) is None:
        EarlyReport.objects.create(**named, status=status, detail=detail)
        return
    if (delivery := attempts.locked(matching, conversation_id)) is None:
        return
    if status == State.FAILED:
        if delivery.state == State.SENT:
            attempts.set_state(delivery, State.FAILED, detail or "The provider could not deliver it")
        return
    same_or_further = ARRIVED[ARRIVED.index(State(status)) :]
    if delivery.state not in same_or_further:
        delivery.due_at = None
        attempts.set_state(delivery, State(status))


def apply_early_reports() -> None:
    """Apply the early reports whose delivery is now known, and delete old ones that match none."""
    if not EarlyReport.objects.exists():
        return
    names = ("kind", "destination", "provider_id")
    known = Delivery.objects.filter(**{name: OuterRef(name) for name in names})
    for early in EarlyReport.objects.filter(Exists(known)).order_by("id")[:200]:
        with database.atomic():
            if EarlyReport.objects.filter(pk=early.pk).delete()[0]:
                report(**{name: getattr(early, name) for name in (*names, "status", "detail")})
    if (stale := EarlyReport.objects.filter(at__lt=timezone.now() - EARLY_REPORTS_KEPT)).exists():
        stale.exclude(Exists(known)).delete()


@database.atomic()
def retry(*, delivery_id: int, actor: str) -> Delivery:
    """Send a failed delivery again, under the same id and through the same checks."""
    delivery = _stuck(delivery_id)
    delivery.due_at = timezone.now()
    delivery.failing_since = None
    attempts.set_state(delivery, State.PENDING, actor=actor)
    return delivery


@database.atomic()
def dismiss(*, delivery_id: int, actor: str) -> Delivery:
    delivery = _stuck(delivery_id)
    attempts.set_state(delivery, State.DISMISSED, delivery.detail, actor=actor)
    return delivery


def _stuck(pk: int) -> Delivery:
    conversation_id = Delivery.objects.values_list("conversation_id", flat=True).get(pk=pk)
    if delivery := attempts.locked(Delivery.objects.filter(pk=pk, state__in=STUCK), conversation_id):
        return delivery
    raise RequestConflict(_("That message is no longer waiting for a decision."))
