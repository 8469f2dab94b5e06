"""The desk's buttons. A refusal is shown beside its form, which is never redrawn, so typed text stays."""

from collections.abc import Callable

from django.contrib import messages
from django.core.exceptions import ObjectDoesNotExist
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from agents_app.conversations.models import Conversation
from agents_app.desk import services
from agents_app.desk.models import Ticket
from agents_app.engine.inputs import InputError
from agents_app.outbox import services as outbox
from agents_app.outbox.models import Delivery
from agents_app.server.errors import RequestConflict
from zolva_base.access import actor_of, requires
from zolva_base.permissions import Perm

TicketAction = Callable[[HttpRequest, str, str], object]


def _ticket_action(act: TicketAction) -> Callable[..., HttpResponse]:
    @requires(Perm.WORK_DESK)
    @require_POST
    def view(request: HttpRequest, ticket_id: str) -> HttpResponse:
        in_place = "HX-Request" in request.headers
        try:
            act(request, ticket_id, actor_of(request))
        except ObjectDoesNotExist:
            raise Http404 from None
        except InputError as error:
            if in_place:
                status = 409 if isinstance(error, RequestConflict) else 422
                return render(request, "desk/refusal.html", {"error": error}, status=status)
            messages.error(request, str(error))
        return HttpResponse() if in_place else redirect("desk:ticket", ticket_id)

    return view


def _required_text(request: HttpRequest, name: str, missing: str) -> str:
    text = request.POST.get(name, "").replace("\r\n", "\n")
    if not text.strip():
        raise InputError(missing)
    return text


@_ticket_action
def claim(request: HttpRequest, ticket_id: str, actor: str) -> None:
    services.claim(ticket_id=ticket_id, actor=actor)


@_ticket_action
def reassign(request: HttpRequest, ticket_id: str, actor: str) -> None:
    to = request.POST.get("to", "")
    seen = request.POST.get("assignee")
    services.reassign(ticket_id=ticket_id, to=to, actor=actor, seen_assignee=seen)


@_ticket_action
def note(request: HttpRequest, ticket_id: str, actor: str) -> None:
    services.add_note(
        ticket_id=ticket_id, text=_required_text(request, "text", _("Write a note first.")), actor=actor
    )


@_ticket_action
def reply(request: HttpRequest, ticket_id: str, actor: str) -> None:
    text = _required_text(request, "text", _("Write a reply first."))
    attempt = request.POST.get("attempt")
    # The attempt is committed with the reply, so Send is safe to repeat even after a crash or a new sign-in.
    services.reply(ticket_id=ticket_id, text=text, actor=actor, key=attempt and f"{attempt} {text}")


@_ticket_action
def resolve(request: HttpRequest, ticket_id: str, actor: str) -> None:
    resolution = _required_text(
        request, "resolution", _("Say what the outcome was. The agent needs to know.")
    )
    needed = {"yes": True, "no": False}.get(request.POST.get("needed", ""))
    if needed is None:
        raise InputError(_("Say whether this needed a person."))
    turn = request.POST.get("handled_turn_id", "")
    handled = int(turn[:10]) if turn.isdecimal() else None
    services.resolve(
        ticket_id=ticket_id, resolution=resolution, needed=needed, handled_turn_id=handled, actor=actor
    )


@_ticket_action
def approve(request: HttpRequest, ticket_id: str, actor: str) -> None:
    services.approve(ticket_id=ticket_id, actor=actor)


@_ticket_action
def deny(request: HttpRequest, ticket_id: str, actor: str) -> None:
    reason = _required_text(request, "reason", _("Give a reason. The agent needs it to answer the customer."))
    services.deny(ticket_id=ticket_id, reason=reason, actor=actor)


@_ticket_action
def resend(request: HttpRequest, ticket_id: str, actor: str) -> None:
    """Retry a failed delivery. Desk staff may retry only those of the ticket's own conversation."""
    wanted = request.POST.get("message_id", "")
    own = Delivery.objects.filter(conversation=Ticket.objects.get(pk=ticket_id).conversation_id)
    outbox.retry(delivery_id=own.get(message_id=wanted if wanted.isprintable() else "").pk, actor=actor)


@requires(Perm.WORK_DESK)
@require_POST
def resolve_delivered(request: HttpRequest) -> HttpResponse:
    count = services.resolve_delivered(actor=actor_of(request))
    messages.success(request, ngettext("Resolved %d ticket.", "Resolved %d tickets.", count) % count)
    return redirect("desk:queue")


@requires(Perm.WORK_DESK)
@require_POST
def take_over(request: HttpRequest, conversation_id: str) -> HttpResponse:
    try:
        ticket_id = services.take_over(conversation_id=conversation_id, actor=actor_of(request)).id
    except Conversation.DoesNotExist:
        raise Http404 from None
    except RequestConflict as conflict:
        messages.warning(request, str(conflict))
        ticket_id = get_object_or_404(Conversation, pk=conversation_id).ticket_id
    there = redirect("desk:ticket", ticket_id) if ticket_id else redirect("desk:queue")
    return HttpResponseClientRedirect(there["Location"]) if "HX-Request" in request.headers else there
