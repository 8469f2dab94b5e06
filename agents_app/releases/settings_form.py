"""The form for `zolva.yaml`: languages, verification and confirmations. The rest is edited as text."""

from typing import Any

from django import forms
from django.http import Http404, HttpRequest
from django.utils.translation import gettext_lazy as _

from agents_app.engine.config import Problems, WorkspaceSettings, editing, parse_document
from agents_app.engine.languages import language_name
from agents_app.engine.languages.standard_notices import STANDARD_NOTICES
from agents_app.engine.languages.tags import all_languages
from agents_app.releases.hooks import OpenFile

#: The settings that are a whole number, by their section and key.
_NUMBERS = {
    ("identity", "strong_minutes"): _("Minutes for which a strong verification lasts"),
    ("identity", "attempts"): _("Failed attempts at verification until a person takes over"),
    ("identity", "window_minutes"): _("Minutes for which a failed attempt counts"),
    ("confirmations", "minutes"): _("Minutes in which a customer may confirm an action"),
}


class SettingsForm(forms.Form):
    ticked = forms.MultipleChoiceField(
        label=_("Customers write in"), required=False, widget=forms.CheckboxSelectMultiple
    )
    another = forms.ChoiceField(
        label=_("Add another language"),
        required=False,
        help_text=_("Zolva has no notices in these. Write your own on each agent."),
    )
    default = forms.ChoiceField(
        label=_("Default language"),
        required=False,
        help_text=_("Used until a customer's messages show another."),
    )

    def __init__(self, data: Any, settings: WorkspaceSettings) -> None:
        listed = settings.languages
        super().__init__(data, initial={"default": next(iter(listed), ""), "ticked": listed})
        usual = list(dict.fromkeys([*listed, *STANDARD_NOTICES["handover"]]))
        rest = sorted(set(all_languages()) - set(usual), key=language_name)
        for name, tags in {"default": [*usual, *rest], "ticked": usual, "another": rest}.items():
            blank = [] if name == "ticked" else [("", _("None"))]
            if isinstance(field := self.fields[name], forms.ChoiceField):
                field.choices = [*blank, *((tag, language_name(tag)) for tag in tags)]
        for (section, key), label in _NUMBERS.items():
            values = getattr(settings, section)
            spec = type(values).model_fields[key]
            self.fields[f"{section}_{key}"] = forms.IntegerField(
                label=label,
                help_text=_("The default is %d.") % spec.default,
                initial=getattr(values, key),
                min_value=1,
                max_value=next(limit.le for limit in spec.metadata if hasattr(limit, "le")),
                required=False,
            )

    def language_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.base_fields]

    def number_fields(self) -> list[forms.BoundField]:
        return [self[f"{section}_{key}"] for section, key in _NUMBERS]

    def changed_numbers(self) -> dict[tuple[str, str], int]:
        """A number that is left empty stays as it is."""
        fields = zip(_NUMBERS, self.number_fields(), strict=True)
        given = {
            path: self.cleaned_data[field.name] for path, field in fields if field.name in self.changed_data
        }
        return {path: number for path, number in given.items() if number is not None}

    def clean(self) -> None:
        data = self.cleaned_data
        if data.get("default") == "" and (data.get("ticked") or data.get("another")):
            self.add_error("default", _("Choose which language is the default."))

    def languages(self) -> list[str]:
        data = self.cleaned_data
        return list(dict.fromkeys(filter(None, [data["default"], *data["ticked"], data["another"]])))


def handle(request: HttpRequest, file: OpenFile) -> dict[str, Any] | str:
    if (document := parse_document(file.path, file.text, Problems())) is None:
        raise Http404
    if (settings := document.validate(WorkspaceSettings)) is None:
        return {}
    form = SettingsForm(request.POST if request.method == "POST" else None, settings)
    if not form.is_valid():
        return {"form": form}
    text = file.text
    for path, number in form.changed_numbers().items():
        text = editing.set_value(text, path, number, file.path)
    if (languages := form.languages()) == settings.languages:
        return text
    if languages:
        return editing.set_value(text, ("languages",), languages, file.path)
    return editing.delete(text, ("languages",), file.path)
