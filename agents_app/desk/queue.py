"""The desk's queue: its tabs, filters and search, and the tickets that `j` and `k` lead to."""

import re
from typing import Any

from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents_app.conversations import search
from agents_app.desk import approvals, selectors, services
from agents_app.desk.models import Kind, Priority, Status, Ticket
from zolva_base.access import actor_of
from zolva_base.paging import Page, paginate

PAGE_SIZE = 50
TABS = {"": _("Open"), "mine": _("Mine"), "unclaimed": _("Unclaimed"), "closed": _("Closed")}
FILTERS = {
    "": _("All"),
    "handover": _("Handovers"),
    "approval": _("Approvals"),
    "urgent": _("Urgent"),
    "overdue": _("Overdue"),
}
#: A search matches a ticket's id from 8 characters, as many as its page shows. Fewer would also match
#: references such as `c8`.
_TICKET_ID = re.compile(r"[0-9a-f]{8,32}")


def context(request: HttpRequest, selected: str) -> dict[str, Any]:
    """What `desk/queue.html` shows. `selected` is the id of the ticket that is open beside it, if any."""
    # The stamp is read first: a change that comes in between then causes a refresh, and is not missed.
    stamp = selectors.queue_stamp()
    view = request.GET.get("view", "")
    view = view if view in TABS else ""
    waiting, partial = _filtered(request, Q(status=Status.OPEN), ("due_at", "id"))
    open_tabs = {
        "": waiting,
        "mine": waiting.filter(assignee=actor_of(request)),
        "unclaimed": waiting.filter(assignee=""),
    }
    if view == "closed":
        ordering = ("-closed_at", "-id")
        listed, partial = _filtered(request, Q(closed_at__isnull=False), ordering)
    else:
        ordering = ("due_at", "id")
        listed = open_tabs[view]
    page = paginate(request, listed, ordering, PAGE_SIZE)
    previous, following = _neighbours(listed, ordering, page, selected)
    return {
        "page": page,
        "view": view,
        "tabs": [
            (name, label, name in open_tabs and open_tabs[name].count()) for name, label in TABS.items()
        ],
        "selected": selected,
        "previous": previous and _ticket_url(request, previous, page, page.previous_url),
        "following": following and _ticket_url(request, following, page, page.next_url),
        "repeated": {pk for pk, others in approvals.repeats(page.items).items() if others},
        "delivered": selectors.resolvable_after_delivery(actor_of(request)).count(),
        "resolved_at_once": services.RESOLVED_AT_ONCE,
        "searched": search.SEARCHED if partial else None,
        "queue_stamp": stamp,
        "open_count": selectors.open_count(),
        "here": reverse("desk:ticket", args=[selected]) if selected else reverse("desk:queue"),
    }


def _filtered(request: HttpRequest, tab: Q, ordering: tuple[str, str]) -> tuple[QuerySet[Ticket], bool]:
    """The tickets, and whether some went unsearched."""
    filters = {
        "handover": Q(kind=Kind.HANDOVER),
        "approval": Q(kind=Kind.APPROVAL),
        "urgent": Q(priority=Priority.URGENT),
        "overdue": Q(status=Status.OPEN, due_at__lte=timezone.now()),
    }
    found = selectors.tickets().filter(tab, filters.get(request.GET.get("only", ""), Q()))
    if not (query := request.GET.get("q", "").strip()[: search.MAX_CHARS]):
        return found, False
    named = search.by_identifier([query], "conversation__") | Q(agent__iexact=query)
    if _TICKET_ID.fullmatch(query.lower()):
        named |= Q(id__startswith=query.lower())
    if Ticket.objects.filter(named).exists():
        return found.filter(named), False
    return search.by_words(found.order_by(*ordering), query, _searchable, "conversation__")


def _searchable(ticket: Ticket) -> search.Searchable:
    return search.Searchable(ticket.conversation, f"{ticket.title}\n{ticket.trigger}\n{ticket.resolution}")


def _neighbours(
    listed: QuerySet[Ticket], ordering: tuple[str, str], page: Page[Ticket], selected: str
) -> tuple[str | None, str | None]:
    """The ids of the tickets before and after the selected one, even if it has since left the list."""
    field = ordering[0].removeprefix("-")
    place = Ticket.objects.filter(pk=selected).values_list(field, flat=True).first()
    if place is None:
        return None, page.items[0].id if page.items else None
    ids = listed.values_list("id", flat=True)
    earlier = Q((f"{field}__lt", place)) | Q((field, place), id__lt=selected)
    later = Q((f"{field}__gt", place)) | Q((field, place), id__gt=selected)
    before = ids.filter(earlier).order_by(f"-{field}", "-id").first()
    after = ids.filter(later).order_by(field, "id").first()
    newest_first = ordering[0].startswith("-")
    return (after, before) if newest_first else (before, after)


def _ticket_url(request: HttpRequest, ticket_id: str, page: Page[Ticket], other_page: str | None) -> str:
    """The URL of a ticket, with the queue at `other_page` if the current page does not list the ticket."""
    query = f"?{request.GET.urlencode()}" if request.GET else ""
    if other_page and all(ticket.id != ticket_id for ticket in page):
        query = other_page
    return reverse("desk:ticket", args=[ticket_id]) + query
