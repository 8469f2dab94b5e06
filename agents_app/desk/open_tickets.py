"""Opening and updating tickets. Everything here runs in a transaction, on a locked conversation."""

from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from agents_app.conversations import selectors as conversations
from agents_app.conversations.models import Conversation, Turn
from agents_app.conversations.services import record_step
from agents_app.desk import backends, hooks, notifications, procedure_runs
from agents_app.desk.models import Event, Kind, Priority, Status, Ticket
from agents_app.engine import tickets
from agents_app.engine.bridge.types import MessageKind
from agents_app.engine.orchestrator import Batch, TurnStatus
from agents_app.engine.procedures.run import ProcedureEvent
from agents_app.engine.prompting import recent
from agents_app.engine.state import ConversationState, PendingApproval
from agents_app.engine.tickets import HandoverReason
from agents_app.outbox.hooks import sender_for
from agents_app.outbox.models import Delivery
from agents_app.releases import live
from audit_app.engine.steps import Label, StepType


def on_commit(conversation: Conversation, batch: Batch) -> None:
    """A turn's tickets are stored with its reply. A turn without one costs no query here."""
    for new in batch.tickets:
        _store(conversation, new, **procedure_runs.ticket_fields(new, batch))
    procedure_runs.record_endings(conversation, batch)
    _record_call_outcomes(batch)
    for step in batch.steps:
        if step.type == StepType.HANDOVER_MERGED:
            # If staff have already handed back, this opens a ticket: the reason still needs a person.
            escalate(conversation, reason=step.data["reason"], trigger=step.data["trigger"])
        elif step.type == StepType.DRAFT_DROPPED and conversation.with_human:
            add_event(open_handover(conversation), Event.What.DRAFT_DROPPED, text=step.data["text"])
        elif step.type == StepType.APPROVAL_REOPENED:
            _reopen(conversation, step.data["ticket_id"], step.data["reason"])
    told = batch.result is not None and batch.result.status == TurnStatus.WITH_HUMAN and batch.result.reply
    if told and conversation.channel and conversation.with_human:
        # On a channel, the customer gets the `with_human` notice only once. An API caller gets it every time,
        # because each request needs an answer.
        conversation.tell = False
        conversation.save(update_fields=["tell"])
    if conversation.with_human or any(message.role == "event" for message in batch.messages):
        notifications.notify()


def on_accept(conversation: Conversation, turn: Turn) -> None:
    if conversation.with_human:
        touch(open_handover(conversation))


def on_delivery(conversation: Conversation, delivery: Delivery) -> None:
    """Hand the conversation over to a person if a message to the customer could not be delivered."""
    trigger = f"{delivery.get_state_display()} ({delivery.destination}): {delivery.detail}"
    if delivery.stuck and sender_for(delivery.kind).to_customer:
        escalate(conversation, reason=HandoverReason.DELIVERY_FAILED, trigger=trigger)
    elif conversation.with_human:
        touch(open_handover(conversation))


def escalate(
    conversation: Conversation, *, reason: HandoverReason, trigger: str, actor: str = "system"
) -> Ticket:
    """Hand over to a person from outside a turn. If a handover is already open, add the reason to it."""
    if conversation.with_human:
        ticket = open_handover(conversation)
        priority = tickets.REASONS[reason][1]
        if Priority.values.index(priority) < Priority.values.index(ticket.priority):
            ticket.priority = priority
            ticket.due_at = min(ticket.due_at, _deadline(priority, timezone.now()))
        add_event(ticket, Event.What.ALSO, actor=actor, about=reason, text=trigger)
        return ticket
    runtime = live.runtime()
    run = procedure_runs.recent_run(ConversationState.model_validate_json(conversation.state))
    running = run if run and not run.outcome else None
    new = tickets.new_ticket(
        recent(conversations.history(conversation), runtime.limits),
        reason=reason,
        trigger=trigger,
        session_id=conversation.session_id,
        agent=conversation.agent,
        customer_ref=conversation.customer_ref,
        language=conversation.language or None,
        turn=conversation.turns,
        created_at=timezone.now(),
        procedure=running and running.progress(),
    )
    ticket = _store(conversation, new, **procedure_runs.handover_fields(run))
    labels: dict[str, Label] = {"reason": reason}
    if running:
        # Only a turn writes the state, so the run itself ends in the next turn, if there is one.
        procedure_runs.mark_ended(conversation, running.id, ProcedureEvent.HANDED_OVER)
        labels["run"] = running.id
    facts = {"reason": reason, "trigger": trigger, "ticket_id": ticket.id}
    record_step(conversation, StepType.HANDOVER, facts, runtime=runtime, actor=actor, labels=labels)
    return ticket


def open_handover(conversation: Conversation) -> Ticket:
    ticket = Ticket.objects.get(pk=conversation.ticket_id)
    ticket.conversation = conversation
    return ticket


def add_event(ticket: Ticket, what: str, *, actor: str = "system", about: str = "", text: str = "") -> None:
    """Add an event to the ticket's history, and save any changes made to `ticket`."""
    Event.objects.create(ticket=ticket, what=what, actor=actor, about=about, text=text, at=timezone.now())
    touch(ticket)


def touch(ticket: Ticket) -> None:
    """Save the ticket under a new revision, and update open desks."""
    ticket.revise()
    notifications.notify()


def _record_call_outcomes(batch: Batch) -> None:
    """Store the outcome of each approved call on its ticket. The call and the ticket have the same id."""
    ended = {message.tool_call_id for message in batch.messages if message.kind == MessageKind.APPROVED}
    for step in batch.steps:
        if step.type == StepType.TOOL_RESULT and step.data["call_id"] in ended:
            ticket = Ticket.objects.get(pk=step.data["call_id"])
            ticket.call_outcome = str(step.labels["outcome"])
            touch(ticket)


def _reopen(conversation: Conversation, ticket_id: str, why: str) -> None:
    """Reopen an approval whose call did not start.

    Staff may since have done it by hand, so it needs a new decision.
    """
    ticket = conversation.tickets.get(pk=ticket_id)
    approver = ticket.closed_by
    ticket.status = Status.OPEN
    ticket.call_outcome = ""
    ticket.closed_at = None
    ticket.closed_by = ""
    ticket.due_at = _deadline("approval", timezone.now())
    add_event(ticket, Event.What.REOPENED, actor=approver, text=why)
    hooks.status_changed(ticket)


def _deadline(name: str, start: datetime) -> datetime:
    return start + timedelta(minutes=getattr(live.runtime().settings.handover.deadlines, name))


def _about_call(approval: PendingApproval) -> dict[str, Any]:
    return {
        "tool": approval.tool,
        "args": approval.args,
        "call_summary": approval.summary,
        "confirmed": approval.confirmed,
        "assurance": approval.assurance or "",
    }


def _store(conversation: Conversation, new: tickets.Ticket, **about_run: Any) -> Ticket:
    same = ("id", "kind", "priority", "agent", "turn", "reason", "trigger", "summary", "created_at")
    ticket = Ticket.objects.create(
        conversation=conversation,
        **{name: getattr(new, name) for name in (*same, "code", "detail", "blocked_text")},
        **(_about_call(new.approval) if new.approval else {}),
        **about_run,
        due_at=_deadline("approval" if new.approval else new.priority, new.created_at),
    )
    if ticket.kind == Kind.HANDOVER:
        conversation.ticket_id = ticket.id
        conversation.tell = not new.quiet
        conversation.takeovers += 1
        conversation.confirm_by = None  # No yes counts after a handover.
        conversation.save(update_fields=["ticket_id", "tell", "takeovers", "confirm_by"])
    backends.opened(conversation, new, live.runtime())
    hooks.status_changed(ticket)
    notifications.notify()
    return ticket
