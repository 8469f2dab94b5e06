"""The form for a new article: its text, its folder, and the change that it goes into."""

import unicodedata
from collections.abc import Sequence
from itertools import count
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from agents_app.engine.config import WorkspaceConfig
from agents_app.engine.config.folder import SKIPPED_FOLDERS
from agents_app.engine.config.loader import KNOWLEDGE_FOLDER
from agents_app.engine.knowledge import folders
from agents_app.engine.knowledge.listed import is_inside
from agents_app.knowledge.article_form import ArticleForm
from agents_app.knowledge.open_changes import change_choices, change_field
from agents_app.releases.models import Draft

#: The choice of a folder that does not exist yet. No path can be this.
NEW_FOLDER = "/"
_FIRST_FOLDER = "general"
_MAX_NAME = 60


class NewArticleForm(ArticleForm):
    folder = forms.ChoiceField(label=_("Folder"), help_text=_("The folder decides which agents may use it."))
    folder_name = forms.CharField(
        label=_("Name of the new folder"),
        required=False,
        max_length=_MAX_NAME,
        help_text=_("Such as cards or fees."),
    )
    agents = forms.MultipleChoiceField(
        label=_("Agents that may use the folder"), required=False, widget=forms.CheckboxSelectMultiple
    )
    change = change_field(_("Add it to"))

    def __init__(self, data: Any, config: WorkspaceConfig, changes: Sequence[Draft]) -> None:
        """`config` is that of the chosen change, or else of the live release."""
        super().__init__(data, config.settings.languages)
        self._config, self._listed = config, config.knowledge_folders()
        in_use = [(each, self._agents_of(each)) for each in folders.folders_to_offer(config)]
        offered = [(each, f"{each} ({self._in_words(agents)})") for each, agents in in_use if agents]
        self.has_folders = bool(offered)
        self.offer("folder", [*offered, (NEW_FOLDER, _("A new folder"))])
        self.offer("agents", [(name, name) for name in sorted(config.documents)])
        self.offer("change", [("", _("A new change")), *change_choices(changes)])
        self.initial["folder"] = offered[0][0] if offered else NEW_FOLDER
        if not offered:
            self.initial["folder_name"] = _FIRST_FOLDER
        if everywhere := self._agents_of(KNOWLEDGE_FOLDER):
            said = _("These agents may use every folder, whether or not you tick them: %s.")
            self.fields["agents"].help_text = said % ", ".join(everywhere)

    def _agents_of(self, folder: str) -> list[str]:
        return sorted(agent for agent, listed in self._listed.items() if is_inside(folder, listed))

    def _in_words(self, agents: list[str]) -> str:
        is_everyone = len(agents) > 1 and len(agents) == len(self._config.documents)
        return str(_("every agent")) if is_everyone else ", ".join(agents)

    def clean(self) -> None:
        data = self.cleaned_data
        if data.get("folder") != NEW_FOLDER:
            data["agents"] = []
        elif "folder_name" in data and "agents" in data:
            self._clean_new_folder(_file_name(data["folder_name"]))
        super().clean()

    def _clean_new_folder(self, name: str) -> None:
        folder = self.cleaned_data["folder"] = f"{KNOWLEDGE_FOLDER}/{name}"
        if not name:
            self.add_error("folder_name", _("Give the folder a name, in letters or digits."))
        elif name in SKIPPED_FOLDERS:
            self.add_error("folder_name", _("Zolva does not read a folder of that name. Choose another."))
        if not (self.cleaned_data["agents"] or self._agents_of(folder)):
            self.add_error("agents", _("Choose at least one agent, even if the article is for staff only."))

    def new_files(self) -> dict[str, str]:
        """The article, and then the files of the agents that get its folder."""
        data = self.cleaned_data
        taken = {path.casefold() for path in self._config.workspace}
        stem = f"{data['folder']}/{_file_name(data['title']) or 'article'}"
        paths = (f"{stem}.md" if number == 1 else f"{stem}-{number}.md" for number in count(1))
        path = next(each for each in paths if each.casefold() not in taken)
        return {path: self.written(), **folders.listing(self._config, data["folder"], data["agents"])}


def _file_name(words: str) -> str:
    """Django's `slugify` would drop the vowel signs of Hindi, Thai and other scripts."""
    words = unicodedata.normalize("NFKC", words).lower().replace("-", " ")
    kept = "".join(char for char in words if char == "_" or unicodedata.category(char)[0] in "LNMZ")
    return "-".join(kept.split())[:_MAX_NAME].strip("-_")
