"""Settings, Deliveries: what could not be sent, and sending it again."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from agents_app.outbox import selectors, services
from agents_app.outbox.models import STUCK, WAITING, Delivery, State
from agents_app.server.errors import RequestConflict
from zolva_base.access import actor_of, requires
from zolva_base.paging import paginate
from zolva_base.permissions import Perm

RETRIED_AT_ONCE = 200
_SHOWN = {"": STUCK, "waiting": WAITING, "withheld": (State.REFUSED, State.DISMISSED), "all": ()}


@requires(Perm.MANAGE_SETTINGS)
def index(request: HttpRequest) -> HttpResponse:
    show = request.GET.get("show", "")
    found = Delivery.objects.defer("payload")
    if states := _SHOWN.get(show, STUCK):
        found = found.filter(state__in=states)
    if wanted := request.GET.get("q", "").strip():
        found = found.filter(destination__icontains=wanted) | found.filter(message_id=wanted)
    page = paginate(request, found)
    failing = selectors.failing()
    destinations = {each.destination for each in failing}
    context = {
        "page": page,
        "failing": failing,
        "held": {
            row.pk
            for row in page
            if row.state == State.PENDING and (row.kind, row.destination) in destinations
        },
        "show": show,
        "backlog": selectors.backlog(),
        "any_failed": Delivery.objects.filter(state=State.FAILED).exists(),
    }
    return render(request, "outbox/deliveries.html", context)


@requires(Perm.MANAGE_SETTINGS)
@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    return _decide(request, services.retry, pk, _("It will be sent again."))


@requires(Perm.MANAGE_SETTINGS)
@require_POST
def dismiss(request: HttpRequest, pk: int) -> HttpResponse:
    return _decide(request, services.dismiss, pk, _("It will not be sent."))


@requires(Perm.MANAGE_SETTINGS)
@require_POST
def retry_failed(request: HttpRequest) -> HttpResponse:
    """Retry the failed deliveries. Those that may have arrived are left out, since each needs a decision."""
    count = 0
    failed = Delivery.objects.filter(state=State.FAILED).order_by("id")
    for pk in failed.values_list("pk", flat=True)[:RETRIED_AT_ONCE]:
        try:
            services.retry(delivery_id=pk, actor=actor_of(request))
        except (RequestConflict, Delivery.DoesNotExist):
            continue
        count += 1
    said = ngettext("%d message will be sent again.", "%d messages will be sent again.", count)
    hint = _("Once they are sent, the desk offers to resolve their tickets together.") if count else ""
    messages.success(request, f"{said % count} {hint}".strip())
    return redirect("outbox:deliveries")


def _decide(request: HttpRequest, service: Callable[..., Delivery], pk: int, done: str) -> HttpResponse:
    try:
        service(delivery_id=pk, actor=actor_of(request))
    except Delivery.DoesNotExist:
        raise Http404 from None
    except RequestConflict as conflict:
        messages.warning(request, str(conflict))
    else:
        messages.success(request, done)
    return redirect("outbox:deliveries")


def failing_card(request: HttpRequest) -> dict[str, Any] | None:
    found = selectors.failing()
    names = ", ".join(each.destination.name for each in found)
    return {"count": sum(each.waiting for each in found), "names": names} if found else None


def card(request: HttpRequest) -> dict[str, Any] | None:
    count = selectors.stuck().count()
    return {"count": count} if count else None
