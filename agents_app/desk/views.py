"""The desk's page, and the two parts of it that refresh themselves."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from agents_app.conversations import selectors as conversations
from agents_app.conversations import wording
from agents_app.conversations.access_log import record_view
from agents_app.desk import approvals, backends, confirmations, queue, selectors, timeline
from agents_app.desk.models import Event
from agents_app.engine.state import ConversationState
from agents_app.outbox import selectors as outbox
from agents_app.releases import live
from zolva_base.access import actor_of, requires
from zolva_base.navigation import render_part
from zolva_base.permissions import Perm
from zolva_base.screens import visible_entries

LINES_SHOWN = 300


@requires(Perm.VIEW_DESK)
def desk(request: HttpRequest, ticket_id: str = "") -> HttpResponse:
    context = {**queue.context(request, ticket_id), "choices": queue.FILTERS}
    if ticket_id:
        context |= _ticket(request, ticket_id)
        context |= {"colleagues": selectors.colleagues(), "limit": live.runtime().limits.message_chars}
        panels = visible_entries("desk_panels", request)
        context["panels"] = [render_part(panel, request, context["ticket"]) for panel in panels]
    return render(request, "desk/desk.html", context)


@requires(Perm.VIEW_DESK)
def queue_part(request: HttpRequest, ticket_id: str = "") -> HttpResponse:
    return render(request, "desk/queue.html", queue.context(request, ticket_id))


@requires(Perm.VIEW_DESK)
def ticket_part(request: HttpRequest, ticket_id: str) -> HttpResponse:
    return render(request, "desk/ticket_parts.html", {**_ticket(request, ticket_id), "swap": True})


def _ticket(request: HttpRequest, ticket_id: str) -> dict[str, Any]:
    stamp = selectors.ticket_stamps([ticket_id]).get(ticket_id, "")
    ticket = get_object_or_404(selectors.tickets(), pk=ticket_id)
    conversation = ticket.conversation
    record_view(request, conversation)
    tickets = list(selectors.tickets_of(conversation))
    history = conversations.history(conversation)
    state = ConversationState.model_validate_json(conversation.state)
    lines = timeline.lines(conversation, history, tickets, run=state.procedure)
    unanswered = selectors.unanswered(ticket)
    wrote = [entry for entry in history if entry.role == "user" and entry.turn in unanswered.turns]
    looping = {entry.turn for entry in wrote if entry.data.get("in_loop")}
    if not ticket.is_open:
        mode = "closed"
    else:
        mode = {"": "free", actor_of(request): "mine"}.get(ticket.assignee, "theirs")
    return {
        "ticket": ticket,
        "conversation": conversation,
        "ticket_stamp": stamp,
        "mode": mode,
        "unanswered": unanswered,
        "unanswered_texts": [entry.content for entry in wrote if entry.turn not in looping],
        "only_looping": bool(looping) and looping.issuperset(unanswered.turns),
        "repeats": approvals.repeats([ticket]).get(ticket.id, []),
        "call_result": timeline.call_result(ticket, history),
        "reopened": ticket.events.filter(what=Event.What.REOPENED).order_by("id").last(),
        "summary": ticket.summary.removeprefix(f"{ticket.title}.").strip(),
        "lines": lines[-LINES_SHOWN:],
        "cut": len(lines) > LINES_SHOWN,
        "args": timeline.display_args(ticket.args),
        "verification": wording.verification_of(state, timezone.now()),
        "assurance_then": wording.level_words(ticket.assurance),
        "values": wording.value_lines(ticket.procedure or {}),
        "run_badge": wording.outcome_badge(ticket.run_outcome),
        "confirmations": [
            each for each in confirmations.asked_in(conversation, state, history) if each.call_id != ticket.id
        ],
        "others": [other for other in reversed(tickets) if other.id != ticket.id][:20],
        "copies": outbox.of(conversation).filter(kind=backends.DELIVERY_KIND, ref=ticket.id).defer("payload"),
    }
