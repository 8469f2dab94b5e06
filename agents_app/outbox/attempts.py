"""Claiming a delivery and storing how the attempt ended. Each function runs inside a transaction."""

import logging
from collections.abc import Collection
from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from agents_app.conversations import inbox
from agents_app.engine.runtime import Runtime
from agents_app.outbox.hooks import delivery_hooks, sender_for
from agents_app.outbox.models import PROVIDER_ID_CHARS, Delivery, State
from agents_app.outbox.senders import Defer, Failed, Outcome, Retry, Sent, Unknown, Withheld
from agents_app.server import background, clock, database
from audit_app.engine.steps import Step, StepType
from zolva_base.encryption import clean_text

logger = logging.getLogger(__name__)

JOB = "outbox"
MAX_BACKOFF_SECONDS = 60
_DETAIL_CHARS = 500
_AUDITED = (State.SENT, State.DEFERRED, State.REFUSED, State.FAILED, State.UNKNOWN)


def due() -> QuerySet[Delivery]:
    """Deliveries whose time has come and that no earlier one holds up."""
    now = timezone.now()
    ahead = Delivery.objects.filter(
        conversation=OuterRef("conversation"),
        kind=OuterRef("kind"),
        destination=OuterRef("destination"),
        id__lt=OuterRef("id"),
        due_at__isnull=False,
    ).exclude(state=State.DEFERRED, due_at__gt=now)
    ready = Delivery.objects.filter(~Exists(ahead), due_at__lte=now)
    return ready.exclude(state=State.SENDING, due_at__gt=clock.now())


def locked(among: QuerySet[Delivery], conversation_id: str) -> Delivery | None:
    """The first delivery in `among`, with its conversation locked, or None.

    A conversation's lock also guards its deliveries, so every writer takes locks in the same order.
    """
    if (conversation := inbox.lock(conversation_id)) is None or (delivery := among.first()) is None:
        return None
    delivery.conversation = conversation
    return delivery


def claim(pk: int, conversation_id: str, runtime: Runtime) -> Delivery | None:
    """Mark a delivery as being sent, and return it. Returns None if this caller should not send it now."""
    if (delivery := _sendable(pk, conversation_id, runtime)) is None:
        return None
    delivery.state = State.SENDING
    delivery.cleared = True
    delivery.attempts += 1
    delivery.due_at = clock.now() + inbox.LEASE
    delivery.save(update_fields=["state", "cleared", "attempts", "due_at"])
    return delivery


def give_up(pk: int, conversation_id: str, runtime: Runtime, reason: str, *, uncertain: bool) -> None:
    """Fail a delivery that has waited too long in an outage, unless its check withholds or defers it."""
    if (delivery := _sendable(pk, conversation_id, runtime)) is not None:
        may_have_arrived = delivery.state == State.SENDING or (uncertain and delivery.attempts > 0)
        delivery.due_at = None
        set_state(delivery, State.UNKNOWN if may_have_arrived else State.FAILED, reason)


def _sendable(pk: int, conversation_id: str, runtime: Runtime) -> Delivery | None:
    """The delivery, locked, if it is due and passes its check. Any objection is stored."""
    if (delivery := locked(due().filter(pk=pk), conversation_id)) is None:
        return None
    # A due delivery that is still SENDING has an expired lease, and its outcome is unknown. If a repeat is
    # safe, it is sent again with no backoff, because the receiver was not at fault.
    if delivery.state == State.SENDING and not sender_for(delivery.kind).may_repeat(delivery):
        _apply(delivery, Unknown("The server stopped while it was being sent"))
        return None
    if (objection := _check(delivery, runtime)) is not None:
        _apply(delivery, objection)
        return None
    return delivery


def renew(claimed: Collection[Delivery]) -> None:
    for delivery in sorted(claimed, key=lambda each: each.conversation_id):
        same = Delivery.objects.filter(pk=delivery.pk, attempts=delivery.attempts, state=State.SENDING)
        same.update(due_at=clock.now() + inbox.LEASE)


def record_outcome(claimed: Delivery, outcome: Outcome) -> None:
    """Store how an attempt ended. If the attempt's lease was lost, only a success is stored."""
    states = [State.SENDING, State.UNKNOWN, State.PENDING] if isinstance(outcome, Sent) else [State.SENDING]
    same = Delivery.objects.filter(pk=claimed.pk, attempts=claimed.attempts, state__in=states)
    if delivery := locked(same, claimed.conversation_id):
        _apply(delivery, outcome)


def set_state(delivery: Delivery, state: State, detail: str = "", *, actor: str | None = None) -> None:
    """Save a new state with any other changes made to `delivery`, run the hooks, and audit it."""
    conversation = delivery.conversation
    sender = sender_for(delivery.kind)
    delivery.state = state
    delivery.detail = detail[:_DETAIL_CHARS]
    delivery.updated_at = timezone.now()
    changes = ["state", "detail", "updated_at", "due_at", "failing_since", "provider_id"]
    delivery.save(update_fields=changes)
    if sender.changed:
        sender.changed(delivery)
    for hook in delivery_hooks:
        hook(conversation, delivery)
    background.wake(JOB)
    if actor or state in _AUDITED:
        labels = {"state": state.value, "kind": delivery.kind, "destination": delivery.destination}
        facts = {"message_id": delivery.message_id, "attempts": delivery.attempts, "detail": delivery.detail}
        step = Step(
            StepType.DELIVERY,
            conversation.session_id,
            conversation.agent,
            facts,
            at=delivery.updated_at,
            customer_ref=conversation.customer_ref,
            actor=actor or "system",
            labels={"channel": conversation.channel, **labels},
        )
        database.audit([step])


def provider_key(provider_id: str) -> str:
    return clean_text(provider_id)[:PROVIDER_ID_CHARS]


def _check(delivery: Delivery, runtime: Runtime) -> Outcome | None:
    if (check := sender_for(delivery.kind).check) is None:
        return None
    try:
        with database.atomic():
            return check(delivery, runtime)
    except Exception as error:
        logger.error("The check on delivery %s raised %s", delivery.message_id, type(error).__name__)
        return Retry("The check before sending could not be made")


def _apply(delivery: Delivery, outcome: Outcome) -> None:
    delivery.due_at = None
    match outcome:
        case Sent():
            delivery.provider_id = provider_key(outcome.provider_id)
            set_state(delivery, State.SENT)
        case Defer():
            delivery.due_at = max(outcome.until, timezone.now() + timedelta(seconds=1))
            delivery.failing_since = None
            set_state(delivery, State.DEFERRED, outcome.reason)
        case Withheld():
            set_state(delivery, State.REFUSED, outcome.reason)
        case Failed():
            set_state(delivery, State.FAILED, outcome.reason)
        case Retry():
            _try_later(delivery, outcome.reason, outcome.after or 0, State.FAILED)
        case Unknown() if sender_for(delivery.kind).may_repeat(delivery):
            _try_later(delivery, outcome.reason, 0, State.UNKNOWN)
        case Unknown():
            set_state(delivery, State.UNKNOWN, outcome.reason)


def _try_later(delivery: Delivery, reason: str, retry_after: float, final_state: State) -> None:
    now = timezone.now()
    delivery.failing_since = delivery.failing_since or now
    failing = (now - delivery.failing_since).total_seconds()
    # Waiting for as long as it has been failing doubles the gap each time: 1 s, 2 s, 4 s.
    wait = max(min(failing + 1, MAX_BACKOFF_SECONDS), retry_after)
    if failing + wait > sender_for(delivery.kind).give_up.total_seconds():
        set_state(delivery, final_state, reason)
    else:
        delivery.due_at = now + timedelta(seconds=wait)
        set_state(delivery, State.PENDING, reason)
