"""The form for `channels.yaml`: each channel's pause and notices. The rest is edited as text."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from django import forms
from django.http import Http404, HttpRequest
from django.utils.translation import gettext as _
from pydantic import ValidationError

from agents_app.engine.bursts import MAX_PAUSE_SECONDS
from agents_app.engine.channels.schema import ChannelWording
from agents_app.engine.config import Problems, editing, parse_document
from agents_app.releases import live
from agents_app.releases.hooks import OpenFile
from agents_app.releases.notice_boxes import NoticeBoxes
from agents_app.releases.schema_fields import NumberField

_SETTING = "burst_seconds"


class ChannelsForm(forms.Form):
    def __init__(
        self, channels: Mapping[str, Mapping[str, Any]], languages: Sequence[str], data: Any = None
    ) -> None:
        super().__init__(data)
        for name, settings in channels.items():
            field = NumberField(
                initial=settings.get(_SETTING),
                required=False,
                widget=forms.TextInput({"inputmode": "decimal"}),
            )
            field.label = _("Seconds to wait on %s") % name
            self.fields[f"{_SETTING}-{name}"] = field
        self.pauses = [self[name] for name in self.fields]
        self.notices: dict[str, NoticeBoxes] = {}
        labels = {"attachment": _("No text"), "opted_out": _("Opted out"), "opted_in": _("Opted in again")}
        for name, settings in channels.items():
            with suppress(ValidationError):  # The file's text shows the error, and is where it is put right.
                messages = ChannelWording.model_validate(settings.get("messages", {}))
                self.notices[name] = NoticeBoxes(f"say-{name}", messages, labels, languages)
                self.fields.update(self.notices[name].fields())

    def wording(self) -> dict[str, list[forms.BoundField]]:
        return {channel: [self[name] for name in boxes.fields()] for channel, boxes in self.notices.items()}

    def _changed_pauses(self) -> list[str]:
        return [field.name for field in self.pauses if field.name in self.changed_data]

    def clean(self) -> None:
        for name in self._changed_pauses():
            if not 0 <= (self.cleaned_data.get(name) or 0) <= MAX_PAUSE_SECONDS:
                self.add_error(name, _("Enter a number from 0 to %d.") % MAX_PAUSE_SECONDS)

    def changes(self) -> dict[str, float | None]:
        """The pauses that were changed, by channel."""
        return {name.removeprefix(f"{_SETTING}-"): self.cleaned_data[name] for name in self._changed_pauses()}


def handle(request: HttpRequest, file: OpenFile) -> dict[str, Any] | str:
    if (document := parse_document(file.path, file.text, Problems())) is None:
        raise Http404
    declared = document.data.get("channels")
    entries = declared.items() if isinstance(declared, dict) else ()
    channels = {name: settings for name, settings in entries if isinstance(settings, dict)}
    languages = live.check(file.workspace).config.settings.languages
    form = ChannelsForm(channels, languages, request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return {"form": form, "longest": MAX_PAUSE_SECONDS}
    text = file.text
    for name, seconds in form.changes().items():
        path = ("channels", name, _SETTING)
        if seconds:
            text = editing.set_value(text, path, seconds, file.path)
        elif _SETTING in channels[name]:
            text = editing.delete(text, path, file.path)
    for name, boxes in form.notices.items():
        path = ("channels", name, "messages")
        if messages := boxes.written(form):
            text = editing.set_value(text, path, messages, file.path)
        elif messages is not None:
            text = editing.delete(text, path, file.path)
    return text
