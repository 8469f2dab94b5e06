"""What the editor shows while a step is being typed. Nothing is stored."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from agents_app.engine.config import ConfigError
from agents_app.engine.procedures.file_kind import PROCEDURES
from agents_app.procedures.editor.kind_forms import CallForm
from agents_app.procedures.editor.opened import OpenProcedure
from agents_app.procedures.editor.step_page import step_page
from agents_app.releases import drafts, release_files
from agents_app.releases.hooks import OpenFile
from agents_app.releases.views.shared import draft_or_404, file_url
from zolva_base.access import requires
from zolva_base.forms import changes_nothing
from zolva_base.permissions import Perm


@requires(Perm.EDIT_CONFIG)
@changes_nothing
def preview(request: HttpRequest, pk: int) -> HttpResponse:
    """The diagram, the problems and the values on offer. With `tool_chosen`, that tool's fields."""
    draft, path = draft_or_404(pk), request.GET.get("path", "")
    files = drafts.workspace(draft)
    file = release_files.files_of(files).get(path)
    if file is None or file.kind is not PROCEDURES:
        raise Http404
    seen = request.POST.get("seen", "")
    is_newest = seen == drafts.version(files, path) or not seen.isalnum()
    text = files[path] if is_newest else drafts.text_at(draft, path, seen) or files[path]
    opened = OpenProcedure(OpenFile(draft, files, path, text, file_url(draft, path)))
    if (page := step_page(opened, request.GET, request.POST)) is None:
        raise Http404
    try:
        if "tool_chosen" in request.POST and isinstance(page.form, CallForm):
            page.form.suggest_arguments(list(dict(page.pickers()["earlier"])))
            return render(request, "procedures/editor/arguments.html", {"form": page.form})
        context = page.preview_context(was_refused="refused" in request.POST)
        return render(request, "procedures/editor/preview.html", context)
    except ConfigError:  # What is typed cannot be written. Saving will say why.
        return HttpResponse(status=204)
