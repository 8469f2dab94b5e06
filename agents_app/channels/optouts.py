"""Who has asked not to be contacted on a channel. A match on the customer or on the address is enough."""

import hmac
import secrets
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import partial

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents_app.channels.configured import address_of, channels_of
from agents_app.channels.models import DigestKey, OptOut, Source
from agents_app.conversations import inbox
from agents_app.conversations.models import Conversation, Turn, conversation_id
from agents_app.conversations.services import record_step
from agents_app.engine.inputs import InputError
from agents_app.releases import live
from agents_app.server import database
from audit_app.engine.steps import Step, StepType
from audit_app.services import record_action

REASON = "The customer has opted out of contact on this channel"


def _digest(key: str, kind: str, value: str | None) -> str:
    return hmac.new(key.encode(), f"{kind}:{value}".encode(), "sha256").hexdigest() if value else ""


def _address_digest(key: str, session_id: str) -> str:
    """Hash an address without the channel's name, which may change, or the +, which providers disagree on."""
    return _digest(key, "address", session_id.partition(":")[2].removeprefix("+"))


def _key() -> str | None:
    return DigestKey.objects.values_list("value", flat=True).first()


def _names(channel: str) -> tuple[str, ...]:
    """The channel's current and former names."""
    return next(
        (each.names for each in channels_of(live.runtime()).values() if channel in each.names), (channel,)
    )


def orphaned() -> Q:
    """A filter for opt-outs whose channel is gone.

    It may only have been renamed, so they apply on every channel.
    """
    return ~Q(
        channel__in=[name for channel in channels_of(live.runtime()).values() for name in channel.names]
    )


def matching(customer_ref: str | None, session_ids: Iterable[str] = ()) -> QuerySet[OptOut]:
    """The opt-outs on any channel that match the customer, or the address of one of their conversations."""
    if (key := _key()) is None:
        return OptOut.objects.none()
    found = Q(pk=None)
    addresses = defaultdict(set)
    if customer_ref:
        found = Q(customer_digest=_digest(key, "customer", customer_ref))
        theirs = Conversation.objects.filter(customer_ref=customer_ref).exclude(channel="")
        session_ids = [*session_ids, *theirs.values_list("session_id", flat=True)]
    for session_id in session_ids:
        if digest := _address_digest(key, session_id):
            addresses[session_id.partition(":")[0]].add(digest)
    for channel, digests in addresses.items():
        found |= Q(address_digest__in=digests) & (Q(channel__in=_names(channel)) | orphaned())
    return OptOut.objects.filter(found)


def own(channel: str, customer_ref: str | None, *session_ids: str) -> QuerySet[OptOut]:
    """The matching opt-outs made on this channel, under any of its names. Only these can be lifted on it."""
    return matching(customer_ref, session_ids).filter(channel__in=_names(channel))


def in_force(channel: str, customer_ref: str | None, *session_ids: str) -> OptOut | None:
    here = Q(channel__in=_names(channel)) | orphaned()
    return matching(customer_ref, session_ids).filter(here).order_by("at").last()


def of_conversation(conversation: Conversation) -> OptOut | None:
    return in_force(conversation.channel, conversation.customer_ref, conversation.session_id)


def _store(channel: str, customer_ref: str | None, session_id: str, source: Source, at: datetime) -> None:
    key = DigestKey.objects.get_or_create(pk=1, defaults={"value": partial(secrets.token_hex, 32)})[0].value
    OptOut.objects.update_or_create(
        channel=channel,
        customer_digest=_digest(key, "customer", customer_ref),
        address_digest=_address_digest(key, session_id),
        defaults={"source": source, "at": at},
    )


def _remove(lifted: QuerySet[OptOut], customer_ref: str | None) -> bool:
    """Delete opt-outs, and return whether there were any.

    If a phone number has a new owner who opts in, only the number is freed. Its old owner stays opted out.
    """
    ours = _digest(_key() or "", "customer", customer_ref)
    rows = list(lifted)
    for row in rows:
        if ours and row.customer_digest not in ("", ours):
            kept = {"channel": row.channel, "customer_digest": row.customer_digest, "address_digest": ""}
            OptOut.objects.get_or_create(**kept, defaults={"source": row.source, "at": row.at})
        row.delete()
    return bool(rows)


def on_accept(conversation: Conversation, turn: Turn) -> None:
    """Apply an opt-out or opt-in as its message is stored, so that it holds even if the turn fails."""
    if not conversation.channel or not (consent := turn.payload.get("consent")):
        return
    customer_ref = conversation.customer_ref
    session_id = conversation.session_id
    if consent == "opt_out":
        _store(conversation.channel, customer_ref, session_id, Source.CUSTOMER, turn.created_at)
    else:
        _remove(own(conversation.channel, customer_ref, session_id), customer_ref)
    facts = {"address": address_of(conversation)}
    labels = {"by": Source.CUSTOMER.value}
    coming = conversation.turns + 1
    record_step(conversation, consent, facts, runtime=live.runtime(), actor=None, labels=labels, turn=coming)


def record_by_provider(channel: str, address: str) -> None:
    """Record an opt-out that the channel's provider reported. Call it in a transaction."""
    session_id = f"{channel}:{address}"
    conversation = inbox.lock(conversation_id(session_id))
    customer_ref = conversation.customer_ref if conversation else None
    if own(channel, customer_ref, session_id).exists():
        return
    _store(channel, customer_ref, session_id, Source.PROVIDER, timezone.now())
    labels = {"channel": channel, "by": Source.PROVIDER.value}
    database.audit(
        [Step(StepType.OPT_OUT, session_id, "", customer_ref=customer_ref, actor="system", labels=labels)]
    )


@transaction.atomic
def record_by_staff(*, channel: str, customer_ref: str, actor: str) -> None:
    """Record an opt-out for a customer who asked without the keyword, or by other means."""
    _store(channel, customer_ref, "", Source.STAFF, timezone.now())
    labels = {"channel": channel, "by": Source.STAFF.value}
    record_action(StepType.OPT_OUT, actor=actor, customer_ref=customer_ref, labels=labels)


@transaction.atomic
def lift(*, channel: str, customer_ref: str, reason: str, actor: str) -> None:
    if not reason.strip():
        raise InputError(_("Say how the customer agreed to be contacted again."))
    if not _remove(own(channel, customer_ref), customer_ref):
        raise InputError(_("The customer has no opt-out on that channel."))
    labels = {"channel": channel, "by": Source.STAFF.value}
    reason = live.runtime().redaction.strip(reason)
    record_action(
        StepType.OPT_IN, actor=actor, customer_ref=customer_ref, labels=labels, data={"reason": reason}
    )
