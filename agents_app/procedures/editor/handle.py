"""What the editor does for a change: it shows a page, saves it, and lists the file's errors."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.http import Http404, HttpRequest
from django.utils.translation import gettext as _

from agents_app.procedures.editor import procedure_page
from agents_app.procedures.editor.opened import OpenProcedure
from agents_app.procedures.editor.step_page import step_page
from agents_app.releases.hooks import Edits, OpenFile, ShownError


def handle(request: HttpRequest, file: OpenFile) -> Mapping[str, Any] | Edits:
    opened = OpenProcedure(file)
    data = request.POST if request.method == "POST" else None
    for button in procedure_page.BUTTONS:
        if button in request.POST:
            return procedure_page.pressed(opened, button, str(request.POST[button]))
    if page := step_page(opened, request.GET, data):
        return page.saved() if page.form.is_valid() else page.context()
    if data is not None and "when" not in data:
        raise Http404
    form = procedure_page.ProcedureForm(data, opened)
    return procedure_page.saved(opened, form) if form.is_valid() else procedure_page.context(opened, form)


def errors(file: OpenFile) -> Iterator[ShownError]:
    """Nothing unless every error is inside a step."""
    opened = OpenProcedure(file)
    steps = opened.outline.steps
    found = [each for each in opened.checked.findings if each.is_error and each.is_in_this_file]
    placed = [
        (steps[each.step].id, each) for each in found if each.step is not None and each.step < len(steps)
    ]
    if len(placed) == len(found):
        for step_id, finding in placed:
            yield ShownError(_("step %s") % step_id, opened.url(step=step_id), finding.message)
