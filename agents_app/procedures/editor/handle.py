"""Chooses the editor's page, and saves it."""

from collections.abc import Mapping
from typing import Any

from django.http import Http404, HttpRequest

from agents_app.procedures.editor import procedure_page
from agents_app.procedures.editor.opened import OpenProcedure
from agents_app.procedures.editor.step_page import step_page
from agents_app.releases.hooks import Edits, OpenFile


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
