"""The search beside a ticket. Staff find every article that is in force, whoever it is for."""

from dataclasses import replace
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from agents_app.desk.models import Ticket
from agents_app.engine.knowledge.results import Passage
from agents_app.engine.knowledge.scope import FOR_STAFF, Scope
from agents_app.knowledge import searching
from agents_app.knowledge.catalogue import live_catalogue
from agents_app.knowledge.plain_text import plain_text
from agents_app.releases import live
from zolva_base.access import requires
from zolva_base.permissions import Perm

_PASSAGES = 12
_ARTICLES = 5


def panel(request: HttpRequest, ticket: Ticket) -> dict[str, Any] | None:
    if live.runtime().knowledge is None:
        return None
    return {"language": ticket.conversation.language, "limit": searching.QUERY_CHARS}


@requires(Perm.VIEW_KNOWLEDGE)
def search(request: HttpRequest) -> HttpResponse:
    query = request.GET.get("q", "").strip()[: searching.QUERY_CHARS]
    context: dict[str, Any] = {}
    catalogue = live_catalogue()
    if query and catalogue.articles:
        scope = Scope(catalogue.day, FOR_STAFF)
        language = request.GET.get("language") or None
        result = searching.search(live.runtime(), query, scope, top=_PASSAGES, language=language)
        context = {"query": query, "fault": result.fault, "found": _best_of_each_article(result.passages)}
    return render(request, "knowledge/desk_results.html", context)


@requires(Perm.VIEW_KNOWLEDGE)
def article(request: HttpRequest) -> HttpResponse:
    if (found := live_catalogue().articles.get(request.GET.get("path", ""))) is None:
        raise Http404
    return render(request, "knowledge/desk_article.html", {"article": found})


def _best_of_each_article(passages: list[Passage]) -> list[tuple[Passage, str]]:
    """Each passage with the text to put in a reply, which is empty unless customers may read it."""
    best: dict[str, Passage] = {}
    for passage in passages:
        best.setdefault(passage.article, passage)
    shown = [_without_title(each) for each in best.values()][:_ARTICLES]
    return [(each, plain_text(each.text) if each.audience == "customers" else "") for each in shown]


def _without_title(passage: Passage) -> Passage:
    """The result already has the title as its heading."""
    first_line, _, rest = passage.text.partition("\n")
    is_title = first_line.startswith("#") and first_line.strip("# ") == passage.title
    return replace(passage, text=rest) if is_title and rest.strip() else passage
