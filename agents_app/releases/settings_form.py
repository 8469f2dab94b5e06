"""The form for `zolva.yaml`: the languages. The rest of the file is edited as text."""

from typing import Any

from django import forms
from django.http import Http404, HttpRequest
from django.utils.translation import gettext_lazy as _

from agents_app.engine.config import Problems, WorkspaceSettings, editing, parse_document
from agents_app.engine.languages import language_name
from agents_app.engine.languages.standard_notices import STANDARD_NOTICES
from agents_app.engine.languages.tags import all_languages
from agents_app.releases.hooks import OpenFile


class LanguagesForm(forms.Form):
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

    def __init__(self, data: Any, listed: list[str]) -> None:
        super().__init__(data, initial={"default": next(iter(listed), ""), "ticked": listed})
        usual = list(dict.fromkeys([*listed, *STANDARD_NOTICES["handover"]]))
        rest = sorted(set(all_languages()) - set(usual), key=language_name)
        for name, tags in {"default": [*usual, *rest], "ticked": usual, "another": rest}.items():
            blank = [] if name == "ticked" else [("", _("None"))]
            if isinstance(field := self.fields[name], forms.ChoiceField):
                field.choices = [*blank, *((tag, language_name(tag)) for tag in tags)]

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
    form = LanguagesForm(request.POST if request.method == "POST" else None, settings.languages)
    if not form.is_valid():
        return {"form": form}
    if (languages := form.languages()) == settings.languages:
        return file.text
    if languages:
        return editing.set_value(file.text, ("languages",), languages, file.path)
    return editing.delete(file.text, ("languages",), file.path)
