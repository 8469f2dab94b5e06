"""The live release's articles, and the earlier versions that replies used."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from agents_app.engine.knowledge.articles import Article
from agents_app.engine.knowledge.changes import edits_in_words
from agents_app.engine.languages import language_name
from agents_app.knowledge.catalogue import Catalogue, live_catalogue, status_of
from agents_app.knowledge.filters import ArticleFilters
from agents_app.knowledge.selectors import citation_counts, most_cited
from agents_app.knowledge.versions import published_version
from agents_app.releases.selectors import live_publication
from zolva_base.access import requires
from zolva_base.paging import paginate_list
from zolva_base.permissions import Perm

#: Citations are counted over this many days.
DAYS = 30
#: How many articles each short list shows.
_SHORT_LIST = 5


@requires(Perm.VIEW_KNOWLEDGE)
def index(request: HttpRequest) -> HttpResponse:
    catalogue = live_catalogue()
    filters = ArticleFilters(request.GET, catalogue)
    page = paginate_list(request, filters.articles())
    counts = citation_counts([each.path for each in page], DAYS)
    expiring = catalogue.expiring()
    context = {
        "publication": live_publication(),
        "has_any": bool(catalogue.articles),
        "filters": filters,
        "page": page,
        "rows": [{**_facts(each, catalogue), "cited": counts[each.path]} for each in page],
        "expiring": expiring[:_SHORT_LIST],
        "expiring_count": len(expiring),
        "most_cited": _most_cited(catalogue),
        "days": DAYS,
    }
    return render(request, "knowledge/list.html", context)


def _most_cited(catalogue: Catalogue) -> list[tuple[Article, int]]:
    """More are fetched than are shown, since some may have been removed."""
    cited = [each for each in most_cited(DAYS, 10 * _SHORT_LIST) if each.article in catalogue.articles]
    return [(catalogue.articles[each.article], each.replies) for each in cited[:_SHORT_LIST]]


def expiring_card(request: HttpRequest) -> dict[str, Any] | None:
    expiring = live_catalogue().expiring()
    return {"count": len(expiring), "articles": expiring[:_SHORT_LIST]} if expiring else None


@requires(Perm.VIEW_KNOWLEDGE)
def detail(request: HttpRequest, path: str) -> HttpResponse:
    catalogue = live_catalogue()
    if (article := catalogue.articles.get(path)) is None:
        return render(request, "knowledge/missing.html", status=404)
    context = {**_facts(article, catalogue), "cited": citation_counts([path], DAYS)[path], "days": DAYS}
    return render(request, "knowledge/article.html", context)


@requires(Perm.VIEW_KNOWLEDGE)
def version(request: HttpRequest, digest: str) -> HttpResponse:
    if (found := published_version(digest, request.GET.get("path", ""))) is None:
        raise Http404
    catalogue = live_catalogue()
    current = catalogue.articles.get(found.article.path)
    is_live = current is not None and current.hash == digest
    context = {
        **_facts(found.article, catalogue),
        "publication": found.publication,
        "current": current,
        "is_live": is_live,
        "edits": edits_in_words(found.article, current) if current and not is_live else [],
    }
    return render(request, "knowledge/version.html", context)


def _facts(article: Article, catalogue: Catalogue) -> dict[str, Any]:
    return {
        "article": article,
        "folder": article.path.rpartition("/")[0],
        "status": status_of(article, catalogue.day),
        "written_in": language_name(article.language) if article.language else "",
        "agents": catalogue.agents_of(article),
    }
