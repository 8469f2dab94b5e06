"""The live release's procedures."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from agents_app.engine.config import Workspace
from agents_app.engine.config.document import leaves
from agents_app.engine.file_kinds import LoadedWorkspace
from agents_app.procedures.catalogue import ListedProcedure, confirms_for, procedures_in
from agents_app.procedures.diagram import Diagram
from agents_app.procedures.funnel import views as funnel
from agents_app.procedures.steps_in_words import steps_in_words
from agents_app.releases.models import Publication
from agents_app.releases.selectors import live_publication, workspace_of
from zolva_base.access import requires
from zolva_base.permissions import Perm


def _loaded(publication: Publication | None) -> LoadedWorkspace:
    return LoadedWorkspace.without_code(workspace_of(publication.release) if publication else Workspace({}))


@requires(Perm.VIEW_CONFIG)
def index(request: HttpRequest) -> HttpResponse:
    publication, search = live_publication(), request.GET.get("q", "").casefold().split()
    listed = procedures_in(_loaded(publication))
    completions = funnel.recent_completions(request, listed)
    context = {
        "rows": [(each, completions.get(each.path)) for each in listed if _matches(each, search)],
        "has_any": bool(listed),
        "has_figures": bool(completions),
        "publication": publication,
    }
    return render(request, "procedures/list.html", context)


def _matches(listed: ListedProcedure, search: list[str]) -> bool:
    written = leaves(listed.procedure.model_dump(exclude_defaults=True))
    text = " ".join([*listed.agents, *(str(value) for _, value in written)]).casefold()
    return all(word in text for word in search)


@requires(Perm.VIEW_CONFIG)
def detail(request: HttpRequest, name: str) -> HttpResponse:
    publication = live_publication()
    loaded = _loaded(publication)
    named = [each for each in procedures_in(loaded) if each.procedure.name == name]
    if not named:
        raise Http404
    listed = next((each for each in named if each.path == request.GET.get("file")), named[0])
    context: dict[str, Any] = {"listed": listed, "procedure": listed.procedure, "publication": publication}
    context |= funnel.panel(request, listed)
    return render(request, "procedures/detail.html", {**context, **_drawn(loaded, listed, context)})


def _drawn(loaded: LoadedWorkspace, listed: ListedProcedure, context: dict[str, Any]) -> dict[str, Any]:
    diagram = Diagram(
        listed.procedure,
        loaded.config.settings.languages,
        confirms_for(loaded, listed.path),
        notes=context.get("step_notes", {}),
        url_of=lambda step_id: f"#step-{step_id}",
    )
    return {"diagram": diagram, "steps": steps_in_words(diagram)}
