"""The form fields for a `messages` section: a box for each notice in each language."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django import forms
from django.utils.translation import gettext as _
from pydantic import BaseModel

from agents_app.engine.languages import closest, language_name
from agents_app.engine.languages.notices import Notice
from agents_app.engine.languages.standard_notices import STANDARD_NOTICES


@dataclass(frozen=True)
class NoticeBoxes:
    #: Begins each field's name.
    prefix: str
    messages: BaseModel
    #: The notices to show, with their labels.
    labels: Mapping[str, Any]
    languages: Sequence[str]

    @property
    def _in_file(self) -> dict[str, Notice]:
        return self.messages.model_dump(exclude_unset=True, exclude_none=True)

    def _names(self, key: str) -> dict[str, str]:
        """The field for each language. The language is "" where the notice is simply one text."""
        notice = self._in_file.get(key)
        tags = list(dict.fromkeys([*self.languages, *(notice if isinstance(notice, dict) else ())]))
        if len(tags) < 2 and not isinstance(notice, dict):
            tags = [""]
        return {tag: "-".join(filter(None, [self.prefix, key, tag])) for tag in tags}

    def _texts(self, key: str) -> dict[str, str]:
        """What the file has in each box. A single text is shown in the first."""
        notice = self._in_file.get(key, {})
        return notice if isinstance(notice, dict) else {next(iter(self._names(key))): notice}

    def fields(self) -> dict[str, forms.Field]:
        fields: dict[str, forms.Field] = {}
        for key, label in self.labels.items():
            description = type(self.messages).model_fields[key].description or ""
            for index, (tag, name) in enumerate(self._names(key).items()):
                attributes = {"rows": 2, "dir": "auto", "placeholder": self._placeholder(key, tag, index)}
                fields[name] = forms.CharField(
                    label=f"{label} ({language_name(tag)})" if tag else label,
                    required=False,
                    help_text="" if index else description,
                    initial=self._texts(key).get(tag, ""),
                    widget=forms.Textarea({**attributes, "lang": tag} if tag else attributes),
                )
        return fields

    def _placeholder(self, key: str, tag: str, index: int) -> str:
        """What a customer gets while the box is empty."""
        if index and isinstance(self._in_file.get(key), str):
            return _("The first text is sent in every language, until you add a translation.")
        if getattr(self.messages, key) is None:
            return ""
        standard = STANDARD_NOTICES[key]
        shipped = closest(tag or next(iter(self.languages), "en"), standard)
        return standard[shipped] if shipped else _("There are no standard words in this language.")

    def written(self, form: forms.Form) -> dict[str, Notice] | None:
        """The new `messages`, or None if no box was changed."""
        edited: dict[str, Notice] = {}
        for key in self.labels:
            names = self._names(key)
            before = {tag: text.strip() for tag, text in self._texts(key).items()}
            # If the languages changed while the form was open, it lacks some boxes. Those are not cleared.
            sent = {tag: form.cleaned_data[name] for tag, name in names.items() if name in form.data}
            typed = {tag: text.replace("\r\n", "\n") for tag, text in (before | sent).items() if text}
            if typed == before:
                continue
            first = next(iter(names))
            is_one_text = not first or isinstance(self._in_file.get(key), str)
            edited[key] = typed[first] if is_one_text and list(typed) == [first] else typed
        return {key: notice for key, notice in (self._in_file | edited).items() if notice} if edited else None
