"""Reading tickets."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

from django.contrib.auth import get_user_model
from django.db.models import Count, Exists, F, Max, Min, OuterRef, Q, QuerySet, Subquery, Sum
from django.utils import timezone

from agents_app.conversations.models import Conversation, Turn, TurnKind, turn_id
from agents_app.desk import backends
from agents_app.desk.models import Event, Kind, Status, Ticket
from agents_app.engine.bridge.types import MessageKind
from agents_app.engine.orchestrator import TurnStatus
from agents_app.engine.tickets import HandoverReason
from agents_app.outbox.models import ARRIVED, STUCK, WAITING, Delivery
from zolva_base.permissions import Perm

_TURNS_READ = 100
_CLOSED_WATCHED = 50


def tickets() -> QuerySet[Ticket]:
    return Ticket.objects.select_related("conversation").defer("conversation__state", "conversation__opening")


def tickets_of(conversation: Conversation) -> QuerySet[Ticket]:
    return conversation.tickets.order_by("created_at", "id")


@dataclass(frozen=True)
class Unanswered:
    """The turns that arrived during a handover, and for which the customer still needs a reply."""

    turns: list[int]
    #: The approvals that were decided in some of those turns. The other turns are the customer's messages.
    approvals: list[Ticket]


def unanswered(ticket: Ticket) -> Unanswered:
    """The turns of an open handover that still need a reply.

    A staff reply answers the messages before it. It need not mention a decided approval, so those turns
    remain.
    """
    conversation = ticket.conversation
    if conversation.ticket_id != ticket.id:
        return Unanswered([], [])
    places = range(max(1, conversation.finished - _TURNS_READ), conversation.finished + 1)
    ended = list(Turn.objects.filter(pk__in=[turn_id(conversation, place) for place in places]))
    decisions = {
        turn.result["turn_id"]: turn.payload["approval"] for turn in ended if turn.kind == TurnKind.DECISION
    }
    closed = conversation.tickets.exclude(status=Status.OPEN).in_bulk(decisions.values())
    decided = {number: closed[pk] for number, pk in decisions.items() if pk in closed}
    numbers: set[int] = set()
    for turn in ended:
        if turn.result.get("ticket_id") != ticket.id:
            continue
        if turn.result["status"] == TurnStatus.WITH_HUMAN:
            left = turn.unanswered_turns(turn.result["turn_id"])
        else:
            left = turn.burst_cut_short(turn.result["turn_id"])
        replied = bool(left) and _staff_replied_after(ticket, turn)
        numbers.update(n for n in left if n in decided or not replied)
    turns = sorted(numbers)
    return Unanswered(turns, list(dict.fromkeys(decided[number] for number in turns if number in decided)))


def _staff_replied_after(ticket: Ticket, turn: Turn) -> bool:
    """A message that was still queued when staff replied stands below that reply, so it is not answered."""
    if ticket.replied_at is None or ticket.replied_at < turn.created_at:
        return False
    later = ticket.conversation.entries.filter(turn__gte=turn.result["turn_id"])
    return any(entry.message.kind == MessageKind.STAFF for entry in later.order_by("-id"))


def resolvable_after_delivery(actor: str) -> QuerySet[Ticket]:
    """The tickets that were opened by a failed delivery, and that `actor` may resolve without reading.

    Every message to the customer has since been sent, and nothing else has happened in the conversation.
    """
    messages = Delivery.objects.filter(conversation=OuterRef("conversation")).exclude(
        kind=backends.DELIVERY_KIND
    )
    since_opening = messages.filter(updated_at__gte=OuterRef("created_at"))
    other_events = (
        Event.objects.filter(ticket=OuterRef("pk"))
        .exclude(what__in=(Event.What.CLAIMED, Event.What.REASSIGNED))
        .exclude(what=Event.What.ALSO, about=HandoverReason.DELIVERY_FAILED)
    )
    return Ticket.objects.filter(
        Exists(since_opening),
        ~Exists(since_opening.exclude(state__in=ARRIVED)),
        ~Exists(messages.filter(state__in=(*STUCK, *WAITING))),
        ~Exists(other_events),
        status=Status.OPEN,
        reason=HandoverReason.DELIVERY_FAILED,
        assignee__in=("", actor),
        conversation__turns=F("turn"),
        conversation__accepted=F("conversation__finished"),
    )


def queue_ages() -> dict[str, dict[str, float]]:
    """For each kind: how many tickets are open, unclaimed and overdue, and how old the oldest is."""
    now = timezone.now()
    ages: dict[str, dict[str, float]] = {
        kind: {"open": 0, "unclaimed": 0, "overdue": 0, "oldest_seconds": 0} for kind in Kind.values
    }
    counted = (
        Ticket.objects.filter(status=Status.OPEN)
        .values_list("kind")
        .annotate(
            all=Count("id"),
            unclaimed=Count("id", filter=Q(assignee="")),
            late=Count("id", filter=Q(due_at__lte=now)),
            oldest=Min("created_at"),
        )
    )
    for kind, count, unclaimed, overdue, oldest in counted:
        age = max(0.0, (now - oldest).total_seconds())
        ages[kind] = {"open": count, "unclaimed": unclaimed, "overdue": overdue, "oldest_seconds": age}
    return ages


def open_count() -> int:
    return Ticket.objects.filter(status=Status.OPEN).count()


def colleagues() -> list[str]:
    """The names of those who may be given a ticket."""
    people = get_user_model().objects.filter(is_active=True).order_by("username")
    return [person.get_username() for person in people if person.has_perm(Perm.WORK_DESK)]


def queue_stamp() -> str:
    """A hash that changes whenever the queue would look different."""
    found = Ticket.objects.filter(status=Status.OPEN).aggregate(
        Count("id"),
        Sum("revision"),
        Max("created_at"),
        late=Count("id", filter=Q(due_at__lte=timezone.now())),
    )
    # Recently closed tickets count too, because an approved call ends after its ticket has closed.
    latest = Ticket.objects.filter(closed_at__isnull=False).order_by("-closed_at", "-id")[:_CLOSED_WATCHED]
    return _stamp(found, list(latest.values_list("id", "revision")))


def ticket_stamps(ids: Collection[str]) -> dict[str, str]:
    """For each ticket, a hash that changes whenever its page would look different."""
    same = {"conversation": OuterRef("conversation")}
    sent = Delivery.objects.filter(**same).order_by("-updated_at").values("updated_at")[:1]
    siblings = (
        Ticket.objects.filter(**same).values("conversation").annotate(all=Sum("revision")).values("all")
    )
    # An approval's page also shows the customer's other requests for its tool.
    same_tool = Ticket.objects.filter(
        kind=Kind.APPROVAL,
        tool=OuterRef("tool"),
        conversation__customer_ref=OuterRef("conversation__customer_ref"),
    )
    repeats = same_tool.values("tool").annotate(all=Sum("revision")).values("all")
    rows = (
        Ticket.objects.filter(pk__in=ids)
        .annotate(sent=Subquery(sent), revisions=Subquery(siblings), repeats=Subquery(repeats))
        .values_list(
            "pk",
            "due_at",
            "conversation__confirm_by",
            "revisions",
            "repeats",
            "sent",
            "conversation__updated_at",
            "conversation__progress",
        )
    )
    now = timezone.now()
    return {
        pk: _stamp(due_at <= now, confirm_by and confirm_by <= now, rest)
        for pk, due_at, confirm_by, *rest in rows
    }


def _stamp(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
