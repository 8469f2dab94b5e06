"""The form on which documents are uploaded."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext_lazy as _

from agents_app.engine.config import WorkspaceConfig
from agents_app.engine.config.loader import KNOWLEDGE_FOLDER
from agents_app.engine.knowledge.folders import folders_to_offer
from agents_app.engine.knowledge.importing.formats import READERS
from agents_app.engine.knowledge.listed import is_inside
from agents_app.knowledge.article_form import AUDIENCES
from agents_app.knowledge.open_changes import change_choices, change_field
from agents_app.releases.models import Draft

MAX_FILES = settings.DATA_UPLOAD_MAX_NUMBER_FILES
#: The request's own limit is a little higher, since it holds the files' names and the other fields too.
MAX_MB = settings.ZOLVA_UPLOAD_BYTES // 2**20 - 1
_TOO_MUCH = _("One upload may hold %(files)s files and %(size)s MB. Zip the files, or import them in parts.")


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class _FilesField(forms.Field):
    """Any file is accepted here, so that the import can name the cause beside each one that it refuses."""

    widget = _FilesInput

    def validate(self, value: list[UploadedFile]) -> None:
        super().validate(value)
        if sum(file.size or 0 for file in value) > MAX_MB * 2**20:
            raise forms.ValidationError(self.widget.attrs["data-too-much"])


class ImportForm(forms.Form):
    documents = _FilesField(
        label=_("Files"),
        help_text=_("Word (.docx), PDF, HTML, Markdown, a CSV of questions and answers, or a zip of them."),
        error_messages={"required": _("Choose at least one file.")},
    )
    audience = forms.ChoiceField(
        label=_("Who are they for?"),
        widget=forms.RadioSelect,
        choices=AUDIENCES,
        help_text=_("An article that is already for fewer readers stays so."),
        error_messages={"required": _("Say who the articles are for.")},
    )
    folder = forms.CharField(
        label=_("Folder"),
        max_length=100,
        widget=forms.TextInput(attrs={"list": "folders"}),
        help_text=_("Such as knowledge/cards. To update articles, choose the folder that they are in."),
    )
    agents = forms.MultipleChoiceField(
        label=_("Let these agents use the folder"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("Needed for a folder that no agent uses yet. No agent loses a folder here."),
    )
    change = change_field(_("Add them to"))
    remove_missing = forms.BooleanField(
        label=_("Remove the articles that the zip or CSV no longer holds"),
        required=False,
        help_text=_("For a zip, that is every other article in the folder."),
    )

    def __init__(self, data: Any, files: Any, config: WorkspaceConfig, changes: Sequence[Draft]) -> None:
        super().__init__(data, files, label_suffix="")
        listed = config.knowledge_folders()
        fields: dict[str, Any] = self.fields
        fields["change"].choices = [("", _("A new change")), *change_choices(changes)]
        fields["agents"].choices = [(name, _with_folders(name, listed)) for name in sorted(config.documents)]
        # A refused form loses its files, so it starts with a folder that needs no agent, or asks for one.
        in_use = [
            each for each in folders_to_offer(config) if any(is_inside(each, own) for own in listed.values())
        ]
        self.initial["folder"] = in_use[0] if in_use else KNOWLEDGE_FOLDER
        if not in_use:
            fields["agents"].widget.attrs["data-choose-one"] = _("Choose at least one agent.")
        fields["documents"].widget.attrs |= {
            "accept": ",".join([*READERS, ".zip"]),
            "data-max-files": MAX_FILES,
            "data-max-bytes": MAX_MB * 2**20,
            "data-too-much": _TOO_MUCH % {"files": f"{MAX_FILES:,}", "size": MAX_MB},
        }


def _with_folders(agent: str, listed: dict[str, tuple[str, ...]]) -> str:
    if agent not in listed:
        return agent
    return _("%(agent)s (already uses %(folders)s)") % {"agent": agent, "folders": ", ".join(listed[agent])}
