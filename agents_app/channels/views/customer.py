"""A customer's contact history and opt-outs."""

from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents_app.channels import optouts
from agents_app.channels.configured import channels_for_console
from agents_app.channels.models import Outreach
from agents_app.conversations import hooks
from agents_app.conversations.models import Conversation, conversation_id
from agents_app.engine.inputs import InputError, check_id, storable
from audit_app.services import record_action
from zolva_base.access import actor_of, requires
from zolva_base.paging import paginate
from zolva_base.permissions import Perm

RECENT_CONVERSATIONS = 10
#: The page lists the contacts that were counted towards caps in this many days, up to `COUNTED_SHOWN`.
COUNTED_DAYS = 31
COUNTED_SHOWN = 20


def _history_url(customer_ref: str) -> str:
    return reverse("channels:customer", query={"customer_ref": customer_ref})


def _customer(given: str | None) -> str:
    try:
        return check_id("customer_ref", given)
    except InputError:
        raise Http404 from None


@requires(Perm.VIEW_CONVERSATIONS)
def history(request: HttpRequest) -> HttpResponse:
    if not (given := request.GET.get("customer_ref", "").strip()):
        return render(request, "channels/customer.html")
    customer_ref = _customer(given)
    theirs = Conversation.objects.filter(customer_ref=customer_ref)
    outreach = Outreach.objects.filter(conversation__in=theirs).select_related("conversation", "delivery")
    page = paginate(request, outreach, ["-created_at"], size=25)
    ledger = hooks.rule_stores.entries["contacts"]
    counted = ledger.contacts_now(customer_ref, timezone.now() - timedelta(days=COUNTED_DAYS))
    if page or counted:
        record_action("contacts_viewed", actor=actor_of(request), customer_ref=customer_ref, about=theirs)
    channels = channels_for_console()
    current_names = {name: channel.name for channel in channels.values() for name in channel.names}
    made = optouts.matching(customer_ref).order_by("at")
    opted = {current_names.get(row.channel, row.channel): row for row in made}
    context = {
        "customer_ref": customer_ref,
        "page": page,
        "counted": [(each, conversation_id(each.session_id)) for each in counted[::-1][:COUNTED_SHOWN]],
        "counted_total": len(counted),
        "counted_days": COUNTED_DAYS,
        "channels": [
            (name, opted.get(name), name not in channels) for name in dict.fromkeys([*channels, *opted])
        ],
        "held_everywhere": bool(opted.keys() - channels.keys()),
        "conversations": theirs.order_by("-updated_at")[:RECENT_CONVERSATIONS],
    }
    return render(request, "channels/customer.html", context)


@requires(Perm.WORK_DESK)
@require_POST
def opt_out(request: HttpRequest) -> HttpResponse:
    customer_ref = _customer(request.POST.get("customer_ref"))
    channel = request.POST.get("channel", "")
    if channel not in channels_for_console():
        raise Http404
    optouts.record_by_staff(channel=channel, customer_ref=customer_ref, actor=actor_of(request))
    messages.success(request, _("The customer will get no more outreach on %s.") % channel)
    return redirect(_history_url(customer_ref))


@requires(Perm.LIFT_OPT_OUTS)
@require_POST
def lift(request: HttpRequest) -> HttpResponse:
    customer_ref = _customer(request.POST.get("customer_ref"))
    channel, reason = (storable(request.POST.get(name, ""))[:1000] for name in ("channel", "reason"))
    try:
        optouts.lift(channel=channel, customer_ref=customer_ref, reason=reason, actor=actor_of(request))
    except InputError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, _("The customer may get outreach on %s again.") % channel)
    return redirect(_history_url(customer_ref))


def panel(request: HttpRequest, conversation: Conversation) -> dict[str, Any] | None:
    """The context of the opt-outs panel on a conversation's page."""
    if not conversation.customer_ref and not conversation.channel:
        return None
    opted = optouts.matching(
        conversation.customer_ref, [conversation.session_id] if conversation.channel else []
    )
    return {
        "opted_out": sorted(set(opted.values_list("channel", flat=True))),
        "url": conversation.customer_ref and _history_url(conversation.customer_ref),
    }
