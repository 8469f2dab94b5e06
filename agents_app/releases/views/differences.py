"""A change on a page, however many files it has: for its review, its release and its rollback."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from django.http import HttpRequest

from agents_app.engine.config import is_markdown
from agents_app.releases.descriptions import Difference
from zolva_base.paging import paginate_list

FILES_ON_A_PAGE = 20
SAFETY_CHANGES_ON_A_PAGE = 100


def file_changes(request: HttpRequest, difference: Difference) -> dict[str, Any]:
    """The context of releases/file_changes.html."""
    search = request.GET.get("q", "").strip().casefold()
    status = request.GET.get("status", "")
    paths = [path for path in difference.paths if not search or difference.matches(path, search)]
    if status:
        paths = [path for path in paths if difference.statuses[path] == status]
    page = paginate_list(request, paths, FILES_ON_A_PAGE)
    return {
        "differing": len(difference.paths),
        "by_status": Counter(difference.statuses.values()),
        "changes": difference.described(page),
        "changes_page": page,
    }


def safety_changes(
    request: HttpRequest, sentences: Iterable[Mapping[str, str]], difference: Difference
) -> dict[str, Any]:
    """The context of releases/loosens.html. `sentences` are as `Publication.evidence` stores them."""
    # Articles come last, so that thousands of them cannot bury a rule that was dropped.
    ordered = sorted(sentences, key=lambda each: (is_markdown(each["path"]), each["path"]))
    page = paginate_list(request, ordered, SAFETY_CHANGES_ON_A_PAGE, parameter="loosens_page")
    return {
        "loosens": [{**sentence, "title": difference.title(sentence["path"])} for sentence in page],
        "loosens_page": page,
    }
