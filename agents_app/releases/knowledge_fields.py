"""The part of an agent's form that chooses its folders of articles."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents_app.engine.config import Document, WorkspaceConfig
from agents_app.engine.knowledge import folders
from agents_app.engine.knowledge.listed import is_inside


class KnowledgeFields:
    """A release holds only articles that an agent lists, so a folder leaves with its last agent."""

    def __init__(self, config: WorkspaceConfig, agent_file: Document) -> None:
        self._config = config
        self._listed = folders.listed_in(config.workspace, agent_file)
        others = (each for each in config.documents.values() if each.file != agent_file.file)
        self._of_others = {path for each in others for path in folders.listed_in(config.workspace, each)}

    def fields(self) -> dict[str, forms.Field]:
        sizes = folders.folders_to_offer(self._config)
        single_articles = sorted(filter(self._config.workspace.__contains__, self._of_others))
        paths = dict.fromkeys([*sizes, *self._listed, *single_articles])
        if not paths:
            return {}
        return {
            "knowledge": forms.MultipleChoiceField(
                label=_("It may answer from"),
                choices=[(path, _label(path, sizes.get(path))) for path in paths],
                initial=list(self._listed),
                required=False,
                widget=forms.CheckboxSelectMultiple,
                help_text=_("A folder includes the folders inside it. No agent sees an article for staff."),
            ),
            # A form that was drawn without the boxes above does not say that they were cleared.
            "knowledge_shown": forms.BooleanField(required=False, initial=True, widget=forms.HiddenInput),
            "remove_unused": forms.BooleanField(
                label=_("Remove the articles that no agent would use"), required=False
            ),
        }

    def check(self, form: forms.Form) -> None:
        unused = self.unused(form.cleaned_data)
        if unused and not form.cleaned_data.get("remove_unused"):
            message = ngettext(
                "No agent would use %(count)d article. Give its folder to another agent first, "
                "or tick the box below to remove it.",
                "No agent would use %(count)d articles. Give their folder to another agent first, "
                "or tick the box below to remove them.",
                len(unused),
            )
            form.add_error("knowledge", message % {"count": len(unused)})

    def written(self, data: Mapping[str, Any]) -> list[str] | None:
        """The entries for the agent's file, or None if they are as they were."""
        chosen = self._chosen(data)
        if chosen == list(self._listed):
            return None
        return [self._listed.get(path) or folders.as_entry(path) for path in chosen]

    def unused(self, data: Mapping[str, Any]) -> list[str]:
        """The articles that this agent had, and that no agent would have."""
        chosen = self._chosen(data)
        dropped = folders.articles_in(self._config.workspace, self._listed.keys() - chosen)
        still_listed = {*chosen, *self._of_others}
        return [path for path in dropped if not is_inside(path, still_listed)]

    def _chosen(self, data: Mapping[str, Any]) -> list[str]:
        if not data.get("knowledge_shown") or "knowledge" not in data:
            return list(self._listed)
        return [
            path for path in dict.fromkeys([*self._listed, *data["knowledge"]]) if path in data["knowledge"]
        ]


def _label(path: str, size: int | None) -> str:
    if size is None:
        return path
    label = ngettext("%(folder)s (%(count)s article)", "%(folder)s (%(count)s articles)", size)
    return label % {"folder": path, "count": f"{size:,}"}
