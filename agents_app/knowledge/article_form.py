"""An article as a form. Only what was changed is written back."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from agents_app.engine.config import Problems, normalise_text
from agents_app.engine.config.text import is_too_large
from agents_app.engine.knowledge.articles import Article, read_article
from agents_app.engine.knowledge.editing import edited
from agents_app.engine.knowledge.front_matter import FrontMatter, read_front_matter
from agents_app.engine.languages import language_name
from agents_app.engine.languages.tags import all_languages

MAX_TITLE = 300

AUDIENCES = [
    ("customers", _("Customers. Agents may quote it and cite it.")),
    ("agent", _("Agents only. They follow it, but may not quote it.")),
    ("staff", _("Staff only. No agent or model ever sees it.")),
]
#: The field for each key of the front matter.
_FIELD_OF_KEY = {
    "title": "title",
    "audience": "audience",
    "from": "first_day",
    "until": "last_day",
    "language": "language",
    "url": "url",
}


def _day_field(label: Any, help_text: Any) -> forms.DateField:
    return forms.DateField(
        label=label,
        required=False,
        input_formats=["%Y-%m-%d"],
        widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"),
        help_text=help_text,
    )


class ArticleForm(forms.Form):
    #: Tells the editor which field to mark when someone else has changed the same setting.
    field_of_key = _FIELD_OF_KEY

    title = forms.CharField(label=_("Title"), widget=forms.TextInput({"dir": "auto"}))
    body = forms.CharField(
        label=_("Text"),
        strip=False,
        widget=forms.Textarea({"rows": 15, "dir": "auto"}),
        error_messages={"required": _("Write the article's text.")},
    )
    audience = forms.ChoiceField(
        label=_("Who is it for?"),
        choices=AUDIENCES,
        widget=forms.RadioSelect,
        error_messages={"required": _("Choose who the article is for.")},
    )
    first_day = _day_field(_("First day (UTC)"), _("If empty, as soon as it is published."))
    last_day = _day_field(_("Last day (UTC)"), _("If empty, it never expires."))
    language = forms.ChoiceField(label=_("Language"), required=False)
    url = forms.CharField(
        label=_("Link for customers"),
        required=False,
        widget=forms.TextInput({"inputmode": "url", "placeholder": "https://"}),
        help_text=_("It is shown under a reply that cites the article."),
    )

    def __init__(self, data: Any, languages: Sequence[str], article: Article | None = None) -> None:
        super().__init__(data)
        self._article = article
        if article:
            self.initial = {name: getattr(article, name) for name in _FIELD_OF_KEY.values()}
            self.initial["body"] = article.body.strip("\n")
        languages = languages or sorted(all_languages(), key=language_name)
        tags = dict.fromkeys(filter(None, [*languages, self.initial.get("language")]))
        self.offer("language", [("", _("Not stated")), *((tag, language_name(tag)) for tag in tags)])

    def offer(self, name: str, choices: list[tuple[str, Any]]) -> None:
        if isinstance(field := self.fields[name], forms.ChoiceField):
            field.choices = choices

    def clean_title(self) -> str:
        title = " ".join(self.cleaned_data["title"].split())
        if len(title) > MAX_TITLE and title != self.initial.get("title"):
            raise forms.ValidationError(_("Use at most %d characters.") % MAX_TITLE)
        return title

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        try:
            FrontMatter(url=url or None)
        except ValueError:
            message = _("Give an address that begins with https:// and has no spaces.")
            raise forms.ValidationError(message) from None
        return url

    def clean_body(self) -> str:
        body = normalise_text(self.cleaned_data["body"]).strip("\n")
        if not body.strip():
            raise forms.ValidationError(self.fields["body"].error_messages["required"])
        if is_too_large(body):
            raise forms.ValidationError(_("The text is larger than 1 MB. Divide it into several articles."))
        if read_front_matter("", f"---\n---\n{body}", Problems()) is None:
            raise forms.ValidationError(
                _(
                    "A line near the top looks like an audience or a date, and would be shown as text. "
                    "Take it out, and use the form's fields."
                )
            )
        return body

    def clean(self) -> None:
        first, last = self.cleaned_data.get("first_day"), self.cleaned_data.get("last_day")
        if first and last and last < first:
            self.add_error(
                "last_day", _("This is before the first day, so the article would never be found.")
            )
        if not self.errors:
            problems = Problems()
            read_article("", self.written(), problems)
            for problem in problems.errors:
                self.add_error(None, problem.message)

    def written(self) -> str:
        """The file's text."""
        data, initial = self.cleaned_data, self.initial
        settings = {
            key: str(data[name]) if data[name] else None
            for key, name in _FIELD_OF_KEY.items()
            if (data[name] or None) != initial.get(name)
        }
        body = None if data["body"] == initial.get("body") else data["body"]
        return edited(self._article.text if self._article else "", settings, body)
