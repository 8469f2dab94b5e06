"""The form for `channels.yaml`: how long each channel waits for more messages. The rest is edited as text."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import Http404, HttpRequest
from django.utils.translation import gettext as _

from agents_app.engine.bursts import MAX_PAUSE_SECONDS
from agents_app.engine.config import Problems, editing, parse_document
from agents_app.releases.hooks import OpenFile
from agents_app.releases.schema_fields import NumberField

_SETTING = "burst_seconds"


class ChannelsForm(forms.Form):
    def __init__(self, channels: Mapping[str, Mapping[str, Any]], data: Any = None) -> None:
        super().__init__(data)
        for name, settings in channels.items():
            field = NumberField(
                initial=settings.get(_SETTING),
                required=False,
                widget=forms.TextInput({"inputmode": "decimal"}),
            )
            field.label = _("Seconds to wait on %s") % name
            self.fields[f"{_SETTING}-{name}"] = field

    def clean(self) -> None:
        for name in self.changed_data:
            if not 0 <= (self.cleaned_data.get(name) or 0) <= MAX_PAUSE_SECONDS:
                self.add_error(name, _("Enter a number from 0 to %d.") % MAX_PAUSE_SECONDS)

    def changes(self) -> dict[str, float | None]:
        """The values that were changed, by channel."""
        return {name.removeprefix(f"{_SETTING}-"): self.cleaned_data[name] for name in self.changed_data}


def handle(request: HttpRequest, file: OpenFile) -> dict[str, Any] | str:
    if (document := parse_document(file.path, file.text, Problems())) is None:
        raise Http404
    declared = document.data.get("channels")
    entries = declared.items() if isinstance(declared, dict) else ()
    channels = {name: settings for name, settings in entries if isinstance(settings, dict)}
    form = ChannelsForm(channels, request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return {"form": form, "longest": MAX_PAUSE_SECONDS}
    text = file.text
    for name, seconds in form.changes().items():
        path = ("channels", name, _SETTING)
        if seconds:
            text = editing.set_value(text, path, seconds, file.path)
        elif _SETTING in channels[name]:
            text = editing.delete(text, path, file.path)
    return text
