"""A conversation's queue and its lease. Each function here runs inside a transaction."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from agents_app.conversations.hooks import turn_hooks
from agents_app.conversations.models import (
    Conversation,
    Entry,
    Progress,
    Status,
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
from agents_app.engine.state import ConversationState
from agents_app.server import clock
from agents_app.server.errors import Busy, RequestConflict
from zolva_base import fast_sql

#: The background job that starts turns which nobody holds. Wake it after `enqueue`.
SWEEP_JOB = "sweep"
#: Other replicas take over a dead replica's turns after this long. A live one renews its leases far sooner.
LEASE = timedelta(seconds=15)
_OPENING_CHARS = 200
#: A key of a turn's payload, set once a one-time code has been removed from its text.
_HAD_CODE = "had_code"


@dataclass(frozen=True)
class IncomingRequest:
    """A checked request. For a message, `payload` has `text`, and may have `timezone`, `language`, `meta`."""

    session_id: str
    agent: str
    payload: dict[str, Any]
    customer_ref: str | None = None
    channel: str = ""
    kind: TurnKind = TurnKind.MESSAGE
    #: An idempotency key or a provider's message id, prefixed with where it came from.
    key: str | None = None
    #: For a message: removes `never_store` values that only earlier messages reveal, such as a PIN that was
    #: asked for.
    redaction: Redaction | None = field(default=None, compare=False)
    #: Store it however busy the server is. For a message that needs no model and would be lost if refused.
    must_keep: bool = False
    #: For a message on a channel: whether it was written before the customer had the open confirmation.
    is_early: Callable[[Conversation], bool] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Claim:
    """The right to run a conversation's next turn, under `conversation.epoch`."""

    conversation: Conversation
    turn: Turn
    #: How far an earlier holder of the lease got with this turn.
    earlier_progress: str
    #: The recent history, each a `Message` as JSON.
    entries: list[str] = field(default_factory=list)
    #: For a turn that was `WAITING` or `RECORDED`: the one behind it in the queue.
    following: Turn | None = None


@dataclass(frozen=True)
class AcceptedTurn:
    turn: Turn
    repeat: bool = False
    claim: Claim | None = None


def lock(pk: str) -> Conversation | None:
    """Lock a conversation's row until the transaction ends. Returns None if there is no such conversation."""
    return next(iter(fast_sql.select(Conversation, "id = %s", [pk], lock=True)), None)


def accept(incoming: IncomingRequest, limits: Limits, owner: str) -> AcceptedTurn:
    """Store a turn. If no other is running in its conversation, `owner` gets the lease in the same commit."""
    pk = conversation_id(incoming.session_id)
    now = timezone.now()
    payload = {**incoming.payload, "agent": incoming.agent, "customer_ref": incoming.customer_ref}
    conversation = lock(pk)
    key = hashlib.sha256(incoming.key.encode(errors="replace")).hexdigest() if incoming.key else None
    if key and (earlier := _turn_with_key(key)):
        # A provider may resend a message with different details, so on a channel only the id is compared.
        sent = (payload, _without_never_store(incoming, payload, conversation, limits, earlier.created_at))
        if earlier.payload.get(_HAD_CODE):
            # Its text as it was sent is gone, so only the rest can be compared.
            sent = (payload, {**payload, "text": earlier.payload["text"], _HAD_CODE: True})
        if not incoming.channel and (earlier.conversation_id != pk or earlier.payload not in sent):
            raise RequestConflict("This Idempotency-Key was already used with another request.")
        return AcceptedTurn(earlier, repeat=True)
    payload = _without_never_store(incoming, payload, conversation, limits, now)
    new = conversation is None
    if conversation is None:
        opening = str(payload.get("text", ""))[:_OPENING_CHARS]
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
    turn.is_early = conversation.accepted > conversation.finished + 1
    if incoming.is_early and conversation.status == Status.AWAITING_CONFIRMATION:
        turn.is_early = turn.is_early or incoming.is_early(conversation)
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
    if conversation.progress == Progress.WAITING:
        return AcceptedTurn(turn, claim=_claim_next(conversation, limits, owner))
    if not idle:
        return AcceptedTurn(turn)
    entries = [] if new else _recent_entries(conversation, limits)
    return AcceptedTurn(turn, claim=Claim(conversation, turn, Progress.IDLE, entries))


def _turn_with_key(key: str) -> Turn | None:
    return next(iter(fast_sql.select(Turn, '"key" = %s', [key])), None)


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
        """The customer's latest messages.

        They come from the queue, since a waiting one is not in the history.
        """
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
    """Queue a turn on a locked conversation, without taking the lease. Any replica may run it."""
    conversation.accepted += 1
    if conversation.lease_until is None or conversation.progress == Progress.WAITING:
        conversation.lease_until = clock.now()
    _save(conversation, "accepted", "lease_until")
    return Turn.objects.create(
        id=turn_id(conversation, conversation.accepted), conversation=conversation, kind=kind, payload=payload
    )


def claim(pk: str, limits: Limits, owner: str, epoch: int | None = None) -> Claim | None:
    """Take the lease for the next turn, if the caller holds it under `epoch` or it has expired."""
    conversation = lock(pk)
    if conversation is None or conversation.lease_until is None:
        return None
    if conversation.epoch != epoch and conversation.lease_until > clock.now():
        return None
    return _claim_next(conversation, limits, owner)


def _claim_next(conversation: Conversation, limits: Limits, owner: str) -> Claim:
    earlier_progress = conversation.progress
    _save(conversation, *_take_lease(conversation, owner))
    turn = _turn_at(conversation, conversation.finished + 1)
    following = None
    may_be_in_burst = earlier_progress in (Progress.WAITING, Progress.RECORDED)
    if may_be_in_burst and conversation.accepted > conversation.finished + 1:
        following = _turn_at(conversation, conversation.finished + 2)
    return Claim(conversation, turn, earlier_progress, _recent_entries(conversation, limits), following)


def _turn_at(conversation: Conversation, position: int) -> Turn:
    [turn] = fast_sql.select(Turn, "id = %s", [turn_id(conversation, position)])
    return turn


def renew(pks: Collection[str], owner: str) -> None:
    _set_leases(clock.now() + LEASE, lease_owner=owner, pk__in=pks)


def release(owner: str) -> None:
    """End all of `owner`'s leases, so that other replicas can take over its turns at once."""
    _set_leases(clock.now(), lease_owner=owner)


def release_one(pk: str, owner: str) -> None:
    _set_leases(clock.now(), lease_owner=owner, pk=pk)


def _set_leases(until: datetime, **which: object) -> None:
    """Set the end of these leases.

    It skips locked rows, because waiting for one while holding the rest could deadlock.
    """
    free = Conversation.objects.filter(lease_until__isnull=False, **which).select_for_update(skip_locked=True)
    Conversation.objects.filter(pk__in=free.values("pk")).update(lease_until=until)


def mark_waiting_as_restored() -> int:
    """After a restore, send each waiting turn to a person, since it may have run after the backup."""
    marked = _mark_questions_as_restored()
    for conversation in Conversation.objects.filter(lease_until__isnull=False):
        places = range(conversation.finished + 1, conversation.accepted + 1)
        waiting = Turn.objects.filter(pk__in=[turn_id(conversation, place) for place in places])
        marked += waiting.filter(
            kind__in=(TurnKind.MESSAGE, TurnKind.DECISION, TurnKind.ANSWER_BACKLOG)
        ).update(kind=TurnKind.RESTORED)
        for turn in waiting.filter(kind=TurnKind.OUTREACH):
            marked += waiting.filter(pk=turn.pk).update(payload={**turn.payload, "restored": True})
    return marked


def _mark_questions_as_restored() -> int:
    """The customer may have confirmed an open question after the backup, so a person takes their answer."""
    marked = 0
    may_have_one = Q(status=Status.AWAITING_CONFIRMATION) | Q(lease_until__isnull=False)
    for conversation in Conversation.objects.filter(may_have_one):
        state = ConversationState.model_validate_json(conversation.state)
        if question := state.confirmation:
            question.is_restored = True
            state.remember_done(question.tool, question.args)  # A later question about it then warns of that.
            conversation.state = state.model_dump_json()
            _save(conversation, "state")
            if conversation.lease_until is None:  # The caller counts the others, by their waiting turns.
                marked += 1
    return marked


def unclaimed(waited: timedelta = timedelta()) -> list[str]:
    """The conversations that have a waiting turn, and whose lease expired at least `waited` ago."""
    due = Conversation.objects.filter(lease_until__lte=clock.now() - waited)
    return list(due.order_by("lease_until").values_list("pk", flat=True)[:500])


def append(conversation: Conversation, messages: Sequence[Message]) -> None:
    of = {"conversation_id": conversation.id}
    fast_sql.insert_values(Entry, ({**of, "turn": m.turn, "body": m.model_dump_json()} for m in messages))


def forget_codes(conversation: Conversation, turn: Turn, text: str) -> dict[str, str]:
    """Replace a queued message with `text`, which holds no code. Returns the conversation's changes."""
    turn.payload |= {"text": text, _HAD_CODE: True}
    fast_sql.update(Turn, turn.id, payload=turn.payload)
    return {"opening": text[:_OPENING_CHARS]} if turn.id == turn_id(conversation, 1) else {}


def _take_lease(conversation: Conversation, owner: str) -> Collection[str]:
    """Set the lease on `conversation`, and return the names of the fields to save."""
    conversation.epoch += 1
    conversation.lease_owner = owner
    conversation.lease_until = clock.now() + LEASE
    if conversation.progress == Progress.IDLE:
        conversation.progress = Progress.BEGUN
    elif conversation.progress == Progress.WAITING:
        conversation.progress = Progress.RECORDED
    return "epoch", "lease_owner", "lease_until", "progress"


def _recent_entries(conversation: Conversation, limits: Limits) -> list[str]:
    since = conversation.turns - limits.history_turns
    where = "conversation_id = %s AND turn > %s ORDER BY id"
    return [body for [body] in fast_sql.select_values(Entry, ("body",), where, [conversation.id, since])]


def _save(conversation: Conversation, *names: str) -> None:
    fast_sql.update(Conversation, conversation.id, **{name: getattr(conversation, name) for name in names})
