"""A conversation's queue and its lease. Each function here runs inside a transaction."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from agents_app.conversations.hooks import turn_hooks
from agents_app.conversations.models import (
    Conversation,
    Entry,
    Progress,
    Turn,
    TurnKind,
    conversation_id,
    turn_id,
)
from agents_app.engine.bridge.types import Message
from agents_app.engine.inputs import WrongCustomer
from agents_app.engine.limits import Limits, setting_name
from agents_app.engine.masking import EARLIER_MESSAGES, Redaction
from agents_app.engine.prompting import last_from_bank
from agents_app.server import clock
from agents_app.server.errors import Busy, RequestConflict
from zolva_base import fast_sql

#: The background job that starts turns which nobody holds. Wake it after `enqueue`.
SWEEP_JOB = "sweep"
#: A dead replica's turns are taken up after this long. A live one renews its leases far sooner.
LEASE = timedelta(seconds=15)


@dataclass(frozen=True)
class IncomingRequest:
    """A checked request. For a message, `payload` has `text`, and may have `timezone` and `meta`."""

    session_id: str
    agent: str
    payload: dict[str, Any]
    customer_ref: str | None = None
    channel: str = ""
    kind: TurnKind = TurnKind.MESSAGE
    #: An idempotency key or a provider's message id, prefixed with where it came from.
    key: str | None = None
    #: For a message: removes what only the conversation shows to be of a `never_store` kind.
    redaction: Redaction | None = field(default=None, compare=False)
    #: It would be lost if refused, and needs no model, so it is stored however busy the server is.
    must_keep: bool = False


@dataclass(frozen=True)
class Claim:
    """The right to run a conversation's next turn, under `conversation.epoch`."""

    conversation: Conversation
    turn: Turn
    #: How far an earlier holder of the lease got with this turn.
    earlier_progress: str
    #: The recent history, each a `Message` as JSON.
    entries: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class AcceptedTurn:
    turn: Turn
    repeat: bool = False
    claim: Claim | None = None


def lock(pk: str) -> Conversation | None:
    return next(iter(fast_sql.select(Conversation, "id = %s", [pk], lock=True)), None)


def accept(incoming: IncomingRequest, limits: Limits, owner: str) -> AcceptedTurn:
    """Store a turn. If its conversation is idle, `owner` gets the lease in the same commit."""
    pk, now = conversation_id(incoming.session_id), timezone.now()
    payload = {**incoming.payload, "agent": incoming.agent, "customer_ref": incoming.customer_ref}
    conversation = lock(pk)
    key = hashlib.sha256(incoming.key.encode(errors="replace")).hexdigest() if incoming.key else None
    for earlier in fast_sql.select(Turn, '"key" = %s', [key]) if key else ():
        # A provider may resend a message with other details around it; its id alone decides.
        sent = (payload, _without_never_store(incoming, payload, conversation, limits, earlier.created_at))
        if not incoming.channel and (earlier.conversation_id != pk or earlier.payload not in sent):
            raise RequestConflict("This Idempotency-Key was already used with another request.")
        return AcceptedTurn(earlier, repeat=True)
    payload = _without_never_store(incoming, payload, conversation, limits, now)
    new = conversation is None
    if conversation is None:
        opening = str(payload.get("text", ""))[:200]
        conversation = Conversation(
            id=pk,
            session_id=incoming.session_id,
            channel=incoming.channel,
            agent=incoming.agent,
            opening=opening,
        )
    _check_acceptable(conversation, incoming, limits)
    conversation.customer_ref = conversation.customer_ref or incoming.customer_ref
    conversation.accepted += 1
    conversation.updated_at = now
    if incoming.kind == TurnKind.MESSAGE:
        conversation.customer_wrote_at = now
    turn = Turn(conversation_id=pk, kind=incoming.kind, payload=payload, key=key, created_at=now)
    turn.id = turn_id(conversation, conversation.accepted)
    idle = conversation.lease_until is None
    lease = _take_lease(conversation, owner) if idle else {}
    if new:
        fast_sql.insert(conversation)
    else:
        _save(conversation, "customer_ref", "accepted", "updated_at", "customer_wrote_at", *lease)
    fast_sql.insert(turn)
    for hooks in turn_hooks:
        if hooks.on_accept:
            hooks.on_accept(conversation, turn)
    if not idle:
        return AcceptedTurn(turn)
    return AcceptedTurn(
        turn,
        claim=Claim(conversation, turn, Progress.IDLE, [] if new else _recent_entries(conversation, limits)),
    )


def _without_never_store(
    incoming: IncomingRequest,
    payload: dict[str, Any],
    conversation: Conversation | None,
    limits: Limits,
    at: datetime,
) -> dict[str, Any]:
    if incoming.redaction is None or conversation is None:
        return payload

    def question() -> str:
        history = map(Message.model_validate_json, _recent_entries(conversation, limits))
        return last_from_bank([message for message in history if (message.at or at) <= at])

    def earlier() -> list[str]:
        """From the queue, since a message that still waits is not in the history."""
        before = Turn.objects.filter(
            conversation_id=conversation.id, kind=TurnKind.MESSAGE, created_at__lt=at
        )
        latest = before.order_by("-created_at")[:EARLIER_MESSAGES]
        return [turn.payload.get("text", "") for turn in latest][::-1]

    return {**payload, "text": incoming.redaction.strip_answer(payload["text"], question, earlier)}


def _check_acceptable(conversation: Conversation, incoming: IncomingRequest, limits: Limits) -> None:
    if conversation.channel != incoming.channel:
        raise RequestConflict("This session_id belongs to a conversation on another channel.")
    if incoming.customer_ref is not None and conversation.customer_ref not in (None, incoming.customer_ref):
        raise WrongCustomer
    if conversation.accepted - conversation.finished > limits.waiting_messages and not incoming.must_keep:
        limit = f"{limits.waiting_messages} ({setting_name('waiting_messages')})"
        raise Busy(f"This conversation has reached the limit of waiting messages: {limit}.")


def enqueue(conversation: Conversation, kind: TurnKind, payload: dict[str, Any]) -> Turn:
    """Add work to a locked conversation from outside the runtime. Any replica may take it up."""
    conversation.accepted += 1
    conversation.lease_until = conversation.lease_until or clock.now()
    _save(conversation, "accepted", "lease_until")
    return Turn.objects.create(
        id=turn_id(conversation, conversation.accepted), conversation=conversation, kind=kind, payload=payload
    )


def claim(pk: str, limits: Limits, owner: str, epoch: int | None = None) -> Claim | None:
    """Take the next turn: as the holder of `epoch`, or because the lease has run out."""
    conversation = lock(pk)
    if conversation is None or conversation.lease_until is None:
        return None
    if conversation.epoch != epoch and conversation.lease_until > clock.now():
        return None
    earlier_progress = conversation.progress
    _save(conversation, *_take_lease(conversation, owner))
    [turn] = fast_sql.select(Turn, "id = %s", [turn_id(conversation, conversation.finished + 1)])
    return Claim(conversation, turn, earlier_progress, _recent_entries(conversation, limits))


def renew(pks: Collection[str], owner: str) -> None:
    _set_leases(clock.now() + LEASE, lease_owner=owner, pk__in=pks)


def release(owner: str) -> None:
    """Let others take up at once what `owner` leaves behind."""
    _set_leases(clock.now(), lease_owner=owner)


def release_one(pk: str, owner: str) -> None:
    _set_leases(clock.now(), lease_owner=owner, pk=pk)


def _set_leases(until: datetime, **which: object) -> None:
    """It passes over locked rows, since waiting for one while holding the rest could deadlock."""
    free = Conversation.objects.filter(lease_until__isnull=False, **which).select_for_update(skip_locked=True)
    Conversation.objects.filter(pk__in=free.values("pk")).update(lease_until=until)


def mark_waiting_as_restored() -> int:
    """After a restore, a turn that was waiting may have run since. Each goes to a person instead."""
    marked = 0
    for conversation in Conversation.objects.filter(lease_until__isnull=False):
        places = range(conversation.finished + 1, conversation.accepted + 1)
        waiting = Turn.objects.filter(pk__in=[turn_id(conversation, place) for place in places])
        marked += waiting.filter(
            kind__in=(TurnKind.MESSAGE, TurnKind.DECISION, TurnKind.ANSWER_BACKLOG)
        ).update(kind=TurnKind.RESTORED)
        for turn in waiting.filter(kind=TurnKind.OUTREACH):
            marked += waiting.filter(pk=turn.pk).update(payload={**turn.payload, "restored": True})
    return marked


def unclaimed(waited: timedelta = timedelta()) -> list[str]:
    """The conversations with a turn that nobody has held for at least that long."""
    due = Conversation.objects.filter(lease_until__lte=clock.now() - waited)
    return list(due.order_by("lease_until").values_list("pk", flat=True)[:500])


def append(conversation: Conversation, messages: Sequence[Message]) -> None:
    of = {"conversation_id": conversation.id}
    fast_sql.insert_values(Entry, ({**of, "turn": m.turn, "body": m.model_dump_json()} for m in messages))


def _take_lease(conversation: Conversation, owner: str) -> Collection[str]:
    conversation.epoch += 1
    conversation.lease_owner, conversation.lease_until = owner, clock.now() + LEASE
    if conversation.progress == Progress.IDLE:
        conversation.progress = Progress.BEGUN
    return "epoch", "lease_owner", "lease_until", "progress"


def _recent_entries(conversation: Conversation, limits: Limits) -> list[str]:
    where, since = "conversation_id = %s AND turn > %s ORDER BY id", conversation.turns - limits.history_turns
    return [body for [body] in fast_sql.select_values(Entry, ("body",), where, [conversation.id, since])]


def _save(conversation: Conversation, *names: str) -> None:
    fast_sql.update(Conversation, conversation.id, **{name: getattr(conversation, name) for name in names})
