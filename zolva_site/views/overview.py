"""What needs me now? Each app answers with its own cards."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agents_app.releases import live
from zolva_base.access import requires
from zolva_base.navigation import render_part
from zolva_base.permissions import Perm
from zolva_base.screens import declared


@requires(Perm.VIEW_OVERVIEW)
def overview(request: HttpRequest) -> HttpResponse:
    drawn = [(card.size, render_part(card, request)) for card in declared("cards", request)]
    context = {
        "stats": [html for size, html in drawn if size == "stat" and html.strip()],
        "panels": [(size, html) for size, html in drawn if size != "stat" and html.strip()],
    }
    return render(request, "zolva_site/overview.html", context)


@requires(Perm.VIEW_OVERVIEW)
def frame(request: HttpRequest) -> HttpResponse:
    """An empty page, from which one that has no live part of its own refreshes its header and navigation."""
    return render(request, "base.html")


def stand_in(request: HttpRequest) -> dict[str, bool] | None:
    """Nobody should take the mock bank's keyword matcher for a language model."""
    held = live.fresh()
    if held and any(getattr(adapter, "stand_in", False) for adapter in held.runtime.adapters.values()):
        return {"stand_in": True}
    return {"stand_in": False} if settings.ZOLVA_DEMO else None
