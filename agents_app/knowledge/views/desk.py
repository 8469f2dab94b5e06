"""The search beside a ticket. Staff find every article that is in force, whoever it is for."""

from collections.abc import Sequence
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
        runtime = live.runtime()
        result = searching.search(runtime, query, scope, top=_PASSAGES, language=language)
        best = _best_of_each_article(result.passages)
        found = [_result(each, query, runtime.settings.languages) for each in best]
        context = {"query": query, "fault": result.fault, "found": found}
    return render(request, "knowledge/desk_results.html", context)


@requires(Perm.VIEW_KNOWLEDGE)
def article(request: HttpRequest) -> HttpResponse:
    if (found := live_catalogue().articles.get(request.GET.get("path", ""))) is None:
        raise Http404
    return render(request, "knowledge/desk_article.html", {"article": found})


def _best_of_each_article(passages: list[Passage]) -> list[Passage]:
    best: dict[str, Passage] = {}
    for passage in passages:
        best.setdefault(passage.article, passage)
    return list(best.values())[:_ARTICLES]


def _result(passage: Passage, query: str, languages: Sequence[str]) -> tuple[Passage, bool, str]:
    """What to show, whether rows were left out, and the text to insert if customers may read it."""
    # It loads the stemmer, which a workspace without articles does not need.
    from agents_app.knowledge.engine.table_rows import with_matching_rows

    text = with_matching_rows(passage.text, query, languages)
    shown = _without_title(replace(passage, text=text))
    return shown, text != passage.text, plain_text(shown.text) if shown.audience == "customers" else ""


def _without_title(passage: Passage) -> Passage:
    """The result already has the title as its heading."""
    first_line, _, rest = passage.text.partition("\n")
    is_title = first_line.startswith("#") and first_line.strip("# ") == passage.title
    return replace(passage, text=rest) if is_title and rest.strip() else passage
