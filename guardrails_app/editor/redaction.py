"""The editor's form for a redaction file."""

from typing import Any

from django.http import Http404, HttpRequest
from django.utils.translation import gettext as _

from agents_app.engine.config import Problems, editing, parse_document
from agents_app.releases.hooks import OpenFile
from agents_app.releases.schema_form import SchemaForm
from guardrails_app.engine.redaction import KINDS
from guardrails_app.engine.redaction.config import RedactionConfig
from guardrails_app.engine.redaction.recognisers import REGISTERED


def handle(request: HttpRequest, file: OpenFile) -> dict[str, Any] | str:
    document = parse_document(file.path, file.text, Problems())
    if document is None:
        raise Http404
    written = document.data
    config = document.validate(RedactionConfig)
    values = config.model_dump() if config else written
    kinds = {kind: words[0].upper() + words[1:] for kind, words in KINDS.items()}
    own = {name: name for name in (config.custom if config else ())}
    replaced = {
        kind: _("%(kind)s (replaced by your own kind)") % {"kind": kinds[kind]}
        for kind in (config.replaced() if config else ())
    }
    choices = {
        "builtin": {**kinds, **replaced},
        "never_store": {**kinds, **own},
        "recognisers": {name: name for name in REGISTERED},
    }
    form = SchemaForm(
        RedactionConfig, values, request.POST if request.method == "POST" else None, choices=choices
    )
    if not REGISTERED and not values.get("recognisers"):
        del form.fields["recognisers"]
    if not form.is_valid():
        return {"form": form}
    return editing.set_value(file.text, (), form.written(written), file.path)
