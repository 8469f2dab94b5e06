"""What staff do with tickets. The console and the API both call these."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import uuid4

from django.utils import timezone
from django.utils.translation import gettext as _

from agents_app.conversations import inbox
from agents_app.conversations import selectors as conversations
from agents_app.conversations.models import Conversation, TurnKind, conversation_id
from agents_app.conversations.services import add_entry, queue_decision, record_step
from agents_app.desk import backends, hooks, selectors
from agents_app.desk.models import Event, Kind, Status, Ticket
from agents_app.desk.open_tickets import add_event, escalate, open_handover, touch
from agents_app.engine import inputs
from agents_app.engine.bridge.types import MessageKind
from agents_app.engine.embedded import resolution_note
from agents_app.engine.inputs import InputError, UnknownSession
from agents_app.engine.orchestrator import TurnStatus
from agents_app.engine.tickets import ApprovalDecision, HandoverReason, decision_words
from agents_app.releases import live
from agents_app.server import background, database
from agents_app.server.errors import RequestConflict
from audit_app.engine.steps import Label, ResponseSource, StepType
from zolva_base import text as words

RESOLVED_AT_ONCE = 200


def claim(*, ticket_id: str, actor: str) -> Ticket:
    with _locked(ticket_id) as ticket:
        _claim(ticket, actor)
    return ticket


def reassign(*, ticket_id: str, to: str | None, actor: str, seen_assignee: str | None = None) -> Ticket:
    """Give a ticket to the user named `to`, or return it to the queue if `to` is empty.

    Anyone at the desk may do so, because the assignee may have gone home. With `seen_assignee`, it is refused
    if the ticket has since gone to another colleague.
    """
    name = (to or "").removeprefix("user:").strip().lower()
    if name and name not in selectors.colleagues():
        raise InputError(_("Nobody who works the desk has that name."))
    assignee = name and f"user:{name}"
    with _locked(ticket_id) as ticket:
        _require_open(ticket)
        if seen_assignee is not None and ticket.assignee not in ("", actor, seen_assignee):
            raise RequestConflict(_("%s has just taken this ticket.") % words.actor(ticket.assignee))
        if assignee != ticket.assignee:
            facts = {"from": ticket.assignee, "to": assignee}
            ticket.assignee = assignee
            ticket.claimed_at = ticket.claimed_at or (timezone.now() if assignee else None)
            add_event(ticket, Event.What.REASSIGNED, actor=actor, about=assignee)
            _audit(ticket, "ticket_reassigned", facts, actor)
    return ticket


def add_note(*, ticket_id: str, text: str, actor: str) -> Ticket:
    text = _clean(text, "text")
    with _locked(ticket_id) as ticket:
        add_event(ticket, Event.What.NOTE, actor=actor, text=text)
        _audit(ticket, StepType.TICKET_NOTE, {"text": text}, actor)
    return ticket


def reply(*, ticket_id: str, text: str, actor: str, key: str | None = None) -> Ticket:
    """Write to the customer. A repeat with the same `key` sends nothing."""
    text = _clean(text, "text")
    message_id = _digest(f"{ticket_id} {actor} {key}") if key else uuid4().hex
    with _locked(ticket_id) as ticket:
        if earlier := ticket.events.filter(what=Event.What.REPLIED, about=message_id).first():
            if earlier.text != text:
                raise RequestConflict("This Idempotency-Key was already used with another request.")
            return ticket
        _claim(ticket, actor, Kind.HANDOVER)
        conversation = ticket.conversation
        data = {"message_id": message_id, "actor": actor}
        message = add_entry(conversation, role="assistant", kind=MessageKind.STAFF, content=text, data=data)
        conversation.tell = False  # The customer can see that a person is here.
        conversation.save(update_fields=["tell"])
        ticket.replied_at = message.at
        add_event(ticket, Event.What.REPLIED, actor=actor, about=message_id, text=text)
        hooks.staff_replied(conversation, message)
        facts = {"text": text, "message_id": message_id}
        _audit(
            ticket, StepType.RESPONSE, facts, actor, source=ResponseSource.STAFF, status=TurnStatus.WITH_HUMAN
        )
    return ticket


def resolve(
    *,
    ticket_id: str,
    resolution: str,
    actor: str,
    needed: bool | None = None,
    handled_turn_id: int | None = None,
) -> Ticket:
    """Hand the conversation back to the agent.

    The agent reads `resolution`, and answers any unanswered messages after `handled_turn_id`.
    """
    resolution = _clean(resolution, "resolution")
    with _locked(ticket_id) as ticket:
        _claim(ticket, actor, Kind.HANDOVER)
        _hand_back(ticket, resolution, needed, handled_turn_id, actor)
    return ticket


def resolve_delivered(*, actor: str) -> int:
    """Resolve the oldest tickets in `selectors.resolvable_after_delivery`. Returns how many."""
    ready = selectors.resolvable_after_delivery(actor)
    count = 0
    for pk in ready.order_by("created_at", "id").values_list("pk", flat=True)[:RESOLVED_AT_ONCE]:
        with suppress(Ticket.DoesNotExist), _locked(pk) as ticket:
            # Checked again under the lock: the customer may have written, or a colleague claimed it.
            if ready.filter(pk=pk).exists():
                _claim(ticket, actor, Kind.HANDOVER)
                _hand_back(
                    ticket, "The message that could not be delivered has since been sent.", None, None, actor
                )
                count += 1
    return count


def resume(
    *,
    session_id: str,
    resolution: str,
    needed: bool | None,
    handled_turn_id: int | None,
    ticket_id: str | None,
    signature: str,
    actor: str,
) -> str | None:
    """Record that another system has dealt with a handover. Returns the id of the ticket that this closed."""
    resolution = _clean(resolution, "resolution")
    key = _digest(signature.lower())
    with database.atomic():
        if (conversation := inbox.lock(conversation_id(session_id))) is None:
            raise UnknownSession("There is no conversation with that session_id.")
        earlier = [entry for entry in conversations.history(conversation) if entry.kind == MessageKind.RESUME]
        for entry in earlier:
            if entry.data.get("key") == key:  # A replay must not close a later ticket.
                return entry.data.get("ticket_id")
        if ticket_id is not None and ticket_id != conversation.ticket_id:
            if not conversation.tickets.filter(pk=ticket_id, status=Status.RESOLVED).exists():
                raise RequestConflict("That ticket_id is not a handover of this conversation.")
        elif conversation.with_human:
            ticket = open_handover(conversation)
            _hand_back(ticket, resolution, needed, handled_turn_id, actor, key)
            return ticket.id
        # Staff handed back first. The outcome is still something that the agent should know.
        if not earlier or earlier[-1].content != resolution_note(resolution):
            _add_resolution_to_history(
                conversation, resolution, {"key": key, "ticket_id": None, "actor": actor}
            )
            facts = {"resolution": resolution, "ticket_id": None}
            record_step(conversation, StepType.RESUME, facts, runtime=live.runtime(), actor=actor)
    return None


def approve(*, ticket_id: str, actor: str) -> Ticket:
    """Approve a tool call. It runs once, in the conversation's next turn, with the ticket's arguments."""
    return _decide(ticket_id, ApprovalDecision.APPROVED, "", actor)


def deny(*, ticket_id: str, reason: str, actor: str) -> Ticket:
    return _decide(ticket_id, ApprovalDecision.DENIED, _clean(reason, "reason"), actor)


def expire_approvals() -> None:
    late = Ticket.objects.filter(status=Status.OPEN, kind=Kind.APPROVAL, due_at__lte=timezone.now())
    for pk, conversation in late.order_by("due_at").values_list("pk", "conversation_id")[:50]:
        with database.atomic():
            if (locked := inbox.lock(conversation)) and (ticket := late.filter(pk=pk).first()):
                ticket.conversation = locked
                _apply_decision(ticket, ApprovalDecision.EXPIRED, "", "system")


def take_over(*, conversation_id: str, actor: str) -> Ticket:
    """Stop the agent from answering, even in the middle of a turn. If a handover is open, claim it."""
    with database.atomic():
        if (conversation := inbox.lock(conversation_id)) is None:
            raise Conversation.DoesNotExist
        if not conversation.with_human:
            trigger = f"{words.actor(actor)} took the conversation over"
            escalate(conversation, reason=HandoverReason.STAFF_TAKEOVER, trigger=trigger, actor=actor)
        ticket = open_handover(conversation)
        _claim(ticket, actor)
    return ticket


@contextmanager
def _locked(ticket_id: str) -> Iterator[Ticket]:
    """The ticket, in a transaction with its conversation locked.

    Raises `Ticket.DoesNotExist` if there is none, or if it was erased a moment ago.
    """
    owner = Ticket.objects.values_list("conversation_id", flat=True).get(pk=ticket_id)
    live.runtime()  # Assemble any new release now, so that it is not done under the lock.
    with database.atomic():
        if (conversation := inbox.lock(owner)) is None:
            raise Ticket.DoesNotExist
        ticket = Ticket.objects.get(pk=ticket_id)
        ticket.conversation = conversation
        yield ticket


def _require_open(ticket: Ticket) -> None:
    if ticket.status == Status.EXPIRED:
        raise _expired()
    if not ticket.is_open:
        facts = {"status": ticket.get_status_display().lower(), "who": words.actor(ticket.closed_by)}
        raise RequestConflict(_("This ticket was already %(status)s by %(who)s.") % facts)


def _claim(ticket: Ticket, actor: str, kind: Kind | None = None) -> None:
    """Check that `actor` may act on the ticket, and claim it for them if nobody has."""
    _require_open(ticket)
    if kind == Kind.HANDOVER and ticket.kind != kind:
        raise RequestConflict(
            _("This is an approval: approve or deny it. To write to the customer, take over.")
        )
    if kind == Kind.APPROVAL and ticket.kind != kind:
        raise RequestConflict(_("This is a handover, with no action to approve or deny."))
    if ticket.assignee not in ("", actor):
        raise RequestConflict(_("%s has this ticket. Reassign it first.") % words.actor(ticket.assignee))
    if not ticket.assignee:
        ticket.assignee = actor
        ticket.claimed_at = ticket.claimed_at or timezone.now()
        add_event(ticket, Event.What.CLAIMED, actor=actor)
        _audit(ticket, "ticket_claimed", {}, actor)


def _close(ticket: Ticket, status: str, resolution: str, actor: str, outcome: str) -> None:
    ticket.status = status
    ticket.resolution = resolution
    ticket.closed_at = timezone.now()
    ticket.closed_by = actor
    touch(ticket)
    backends.closed(ticket.conversation, ticket.id, outcome)
    hooks.status_changed(ticket)


def _add_resolution_to_history(conversation: Conversation, resolution: str, data: dict[str, Any]) -> None:
    add_entry(
        conversation, role="event", kind=MessageKind.RESUME, content=resolution_note(resolution), data=data
    )


def _hand_back(
    ticket: Ticket, resolution: str, needed: bool | None, handled: int | None, actor: str, key: str = ""
) -> None:
    conversation = ticket.conversation
    now = timezone.now()
    if handled and handled > conversation.turns:
        raise InputError(f"handled_turn_id is past this conversation's last turn, {conversation.turns}.")
    waiting = [turn for turn in selectors.unanswered(ticket).turns if turn > (handled or 0)]
    if waiting:
        inbox.enqueue(conversation, TurnKind.ANSWER_BACKLOG, {"turns": waiting})
        background.wake(inbox.SWEEP_JOB)
    labels: dict[str, Label] = {
        "reason": ticket.reason,
        "overdue": ticket.overdue,
        "waited_seconds": int(((ticket.claimed_at or now) - ticket.created_at).total_seconds()),
        "open_seconds": int((now - ticket.created_at).total_seconds()),
    }
    if needed is not None:
        labels["needed"] = needed
    ticket.needed = needed
    conversation.ticket_id = ""
    conversation.tell = True
    conversation.save(update_fields=["ticket_id", "tell"])
    _add_resolution_to_history(conversation, resolution, {"key": key, "ticket_id": ticket.id, "actor": actor})
    _close(ticket, Status.RESOLVED, resolution, actor, resolution)
    facts = {"resolution": resolution, "handled_turn_id": handled, "left_to_agent": waiting}
    _audit(ticket, StepType.RESUME, facts, actor, **labels)


def _decide(ticket_id: str, decision: ApprovalDecision, reason: str, actor: str) -> Ticket:
    with _locked(ticket_id) as ticket:
        if ticket.kind == Kind.APPROVAL and ticket.overdue:
            _apply_decision(ticket, ApprovalDecision.EXPIRED, "", "system")
        else:
            _claim(ticket, actor, Kind.APPROVAL)
            _apply_decision(ticket, decision, reason, actor)
            return ticket
    # Outside the transaction, so that the expiry is kept.
    raise _expired()


def _expired() -> RequestConflict:
    return RequestConflict(_("This approval has expired, so the action was not carried out."))


def _apply_decision(ticket: Ticket, decision: ApprovalDecision, reason: str, actor: str) -> None:
    queue_decision(ticket.conversation, ticket.id, decision, reason)
    _close(ticket, decision, reason, actor, decision_words(decision, reason))
    facts = {"name": ticket.tool, "args": ticket.args, "reason": reason}
    if ticket.call_summary:
        facts["summary"] = ticket.call_summary
    _audit(ticket, StepType.APPROVAL_DECISION, facts, actor, tool=ticket.tool, decision=decision)


def _audit(ticket: Ticket, kind: str, facts: dict[str, Any], actor: str, /, **labels: Label) -> None:
    data = {"ticket_id": ticket.id, **facts}
    runtime = live.runtime()
    record_step(ticket.conversation, kind, data, runtime=runtime, actor=actor, labels=labels)


def _clean(text: str, name: str) -> str:
    runtime = live.runtime()
    return runtime.redaction.strip(inputs.check_text(text, runtime.limits, name)).strip()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
