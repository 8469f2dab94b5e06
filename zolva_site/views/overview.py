"""The Overview page, which shows the cards that each app declares."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agents_app.releases import live
from zolva_base.access import requires
from zolva_base.navigation import render_part
from zolva_base.permissions import Perm
from zolva_base.screens import visible_entries


@requires(Perm.VIEW_OVERVIEW)
def overview(request: HttpRequest) -> HttpResponse:
    stats, panels = [], []
    for card in visible_entries("cards", request):
        html = render_part(card, request)
        if not html.strip():
            continue
        if card.size == "stat":
            stats.append(html)
        else:
            panels.append((card.size, html))
    return render(request, "zolva_site/overview.html", {"stats": stats, "panels": panels})


@requires(Perm.VIEW_OVERVIEW)
def frame(request: HttpRequest) -> HttpResponse:
    """An empty page. A page with no live content fetches this one to refresh its header and navigation."""
    return render(request, "base.html")


def stand_in(request: HttpRequest) -> dict[str, bool] | None:
    """The context of the header notice that stops people mistaking the demo's stand-in for a real model."""
    if live.uses_stand_in_model():
        return {"stand_in": True}
    return {"stand_in": False} if settings.ZOLVA_DEMO else None
