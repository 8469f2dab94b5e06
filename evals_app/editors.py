"""What the draft editor shows beside the text of a cohort or a synthetic."""

from collections.abc import Mapping
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest
from django.utils.translation import gettext as _

from agents_app.engine.config import (
    Document,
    Problem,
    Problems,
    editing,
    parse_document,
)
from agents_app.engine.knowledge.articles import Article, read_article
from agents_app.engine.knowledge.listed import article_paths, is_inside
from agents_app.releases import drafts, storage
from agents_app.releases.hooks import OpenFile
from evals_app.engine.schema import ARTICLE_GRADERS
from evals_app.forms import (
    CaseForm,
    CohortForm,
    PartForm,
    SyntheticForm,
    expected_text,
    scalar_text,
    turns_of,
)
from evals_app.models import expectation_in_words

CASES_A_PAGE = 25
#: The most articles that the form suggests. Any other is given by its path.
SUGGESTED_ARTICLES = 1000


def cohort(request: HttpRequest, file: OpenFile) -> Mapping[str, Any] | str:
    document = _document(file)
    data = request.POST if request.method == "POST" else None
    cases = document.get(("cases",))
    count = len(cases) if isinstance(cases, list) else 0
    chosen = request.GET.get("case", "")
    if chosen != "new" and chosen not in map(str, range(count)):
        # For a case that no longer exists, a link shows the list of cases. A POST is refused, because
        # it would otherwise be read as the settings form.
        if chosen and data is not None:
            raise Http404
        settings = CohortForm(data, document, agents=_agents(file), tools=_tools(file))
        page = Paginator(range(count), CASES_A_PAGE).get_page(request.GET.get("page"))
        rows = [_row(document, index) for index in page]
        return _new_text(settings, file) or {"form": settings, "page": page, "rows": rows}
    index = count if chosen == "new" else int(chosen)
    form = CaseForm(data, document, ("cases", index), _tools(file))
    if data is not None and "remove" in data and index < count:
        if count > 1:
            return editing.delete(file.text, form.at, file.path)
        form.add_error(None, _("A test set needs at least one test. Remove the file instead."))
    context = {
        "case_form": form,
        "articles": _articles(file, scalar_text(document, ("agent",))),
        "is_new": index == count,
        "source": scalar_text(document, (*form.at, "source")),
    }
    return _new_text(form, file) or {**context, "number": index + 1}


def synthetic(request: HttpRequest, file: OpenFile) -> Mapping[str, Any] | str:
    document = _document(file)
    data = request.POST if request.method == "POST" else None
    form = SyntheticForm(data, document, agents=_agents(file), tools=_tools(file))
    labels = {"persona": _("Open the description"), "judge": _("Open the marking guide")}
    markdown = []
    for key, label in labels.items():
        reference = form.initial[key]
        if reference and (path := file.workspace.resolve(file.path, reference)):
            markdown.append((path, label))
    return _new_text(form, file) or {"form": form, "markdown": markdown}


def _document(file: OpenFile) -> Document:
    if (document := parse_document(file.path, file.text, Problems())) is None:
        raise Http404
    return document


def _agents(file: OpenFile) -> list[str]:
    return sorted(storage.load(file.workspace).config.agent_names)


def _tools(file: OpenFile) -> set[str]:
    """The tools that some agent or procedure uses."""
    config = storage.load(file.workspace).config
    in_procedures = {tool for name in config.agents for tool in config.tools_of_procedures(name) or ()}
    return in_procedures.union(*(agent.tool_names for agent in config.agents.values()))


def _articles(file: OpenFile, agent: str) -> list[Article]:
    config = storage.load(file.workspace).config
    folders = config.knowledge_folders().get(agent, ())
    paths = [path for path in article_paths(config) if is_inside(path, folders)][:SUGGESTED_ARTICLES]
    return list(filter(None, (read_article(path, file.workspace[path], Problems()) for path in paths)))


def _row(document: Document, index: int) -> dict[str, Any]:
    at = ("cases", index)
    facts = {key: scalar_text(document, (*at, key)) for key in ("name", "expect_tool", "source")}
    facts["expect"] = expected_text(document, (*at, "expect"))
    grader = scalar_text(document, (*at, "grader")) or scalar_text(document, ("grader",))
    if grader in ("tool_not_called", "tool_order", "procedure", *ARTICLE_GRADERS):
        facts["expect"] = expectation_in_words(grader, facts.pop("expect_tool") or facts["expect"])
    return {"index": index, "turns": turns_of(document, at), **facts}


def _new_text(form: PartForm, file: OpenFile) -> str | None:
    """The file's new text. None if the form has errors, or would break a file that had none."""
    if not form.is_valid():
        return None
    text = form.apply()
    errors = _errors(file, text)
    if errors and not _errors(file, file.text):
        for error in errors:
            form.add_error(None, error.message)
        return None
    return text


def _errors(file: OpenFile, text: str) -> list[Problem]:
    found = drafts.problems_in(file.workspace.changed({file.path: text}))
    return [error for error in found.errors if error.file == file.path]
