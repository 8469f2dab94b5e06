"""The filters above the list of articles."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from agents_app.engine.knowledge.articles import Article
from agents_app.engine.knowledge.folders import folder_sizes
from agents_app.engine.languages import language_name
from agents_app.knowledge.catalogue import Catalogue, by_title, status_of

AUDIENCES = {"customers": _("Customers"), "agent": _("Agents only"), "staff": _("Staff only")}
_STATUSES = {
    "in_force": _("In force"),
    "expiring": _("Expires soon"),
    "not_yet": _("Not yet in force"),
    "expired": _("Expired"),
}
_NO_LANGUAGE = "none"
_MAX_WORDS = 20


class ArticleFilters(forms.Form):
    q = forms.CharField(
        label=_("Search"),
        required=False,
        widget=forms.SearchInput({"placeholder": _("Words in the title or the text"), "data-key": "/"}),
    )

    def __init__(self, query: QueryDict, catalogue: Catalogue) -> None:
        super().__init__(query)
        self._catalogue = catalogue
        tags = sorted({each.language for each in catalogue.articles.values() if each.language})
        languages = [(tag, language_name(tag)) for tag in tags]
        self._offer("folder", _("Folder"), [(name, name) for name in folder_sizes(catalogue.articles)])
        self._offer("audience", _("Audience"), AUDIENCES.items())
        self._offer("language", _("Language"), [*languages, (_NO_LANGUAGE, _("Not stated"))])
        self._offer("agent", _("Agent"), [(name, name) for name in sorted(catalogue.folders)])
        self._offer("status", _("Status"), _STATUSES.items())

    def _offer(self, name: str, label: Any, choices: Iterable[tuple[str, Any]]) -> None:
        """A filter with one choice is left out. A value that is not on offer stays, and finds nothing."""
        offered = dict(choices)
        if chosen := self.data.get(name):
            offered.setdefault(chosen, chosen)
        if chosen or len(offered) > 1:
            all_choices = [("", _("Any")), *offered.items()]
            self.fields[name] = forms.ChoiceField(label=label, choices=all_choices, required=False)

    @property
    def is_used(self) -> bool:
        return any(self.data.get(name) for name in self.fields)

    def articles(self) -> list[Article]:
        """In the order of their titles. Those with every word in the title come first."""
        found = by_title(self._chosen())
        if not (words := self.data.get("q", "").casefold().split()[:_MAX_WORDS]):
            return found
        found = [each for each in found if _has_all(f"{each.title} {each.path} {each.body}", words)]
        return sorted(found, key=lambda each: not _has_all(each.title, words))

    def _chosen(self) -> list[Article]:
        catalogue, found = self._catalogue, list(self._catalogue.articles.values())
        if folder := self.data.get("folder"):
            found = [each for each in found if each.path.startswith(f"{folder}/")]
        if audience := self.data.get("audience"):
            found = [each for each in found if each.audience == audience]
        if language := self.data.get("language"):
            found = [each for each in found if (each.language or _NO_LANGUAGE) == language]
        if agent := self.data.get("agent"):
            found = [each for each in found if agent in catalogue.agents_of(each)]
        if status := self.data.get("status"):
            wanted = {status, "expiring"} if status == "in_force" else {status}
            found = [each for each in found if status_of(each, catalogue.day) in wanted]
        return found


def _has_all(text: str, words: list[str]) -> bool:
    folded = text.casefold()
    return all(word in folded for word in words)
