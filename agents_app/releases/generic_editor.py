"""The editor for a kind of file that has a `form_model` and no editor of its own."""

from functools import partial
from typing import Any

from django.http import Http404, HttpRequest
from pydantic import BaseModel

from agents_app.engine.config import Problems, editing, parse_document
from agents_app.releases.hooks import Editor, OpenFile
from agents_app.releases.schema_form import SchemaForm


def editor_for(model: type[BaseModel]) -> Editor:
    return Editor("releases/generic_form.html", partial(_handle, model))


def _handle(model: type[BaseModel], request: HttpRequest, file: OpenFile) -> dict[str, Any] | str:
    if (document := parse_document(file.path, file.text, Problems())) is None:
        raise Http404
    form = SchemaForm(model, document.data, request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return {"form": form}
    return editing.set_value(file.text, (), form.written(document.data), file.path)
