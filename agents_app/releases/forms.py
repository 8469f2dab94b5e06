"""The small forms of change control."""

import posixpath
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from agents_app.engine import inputs
from agents_app.engine.config import HUMAN, Problems, Workspace, editing, load_workspace_config
from agents_app.engine.config.layout import SETTINGS_FILE, kinds_in_use
from agents_app.engine.config.loader import lookalike
from agents_app.engine.file_kinds import AnyKind, all_kinds
from agents_app.engine.timezones import zone_hint
from agents_app.releases import release_files
from agents_app.releases.drafts import MAX_TITLE
from agents_app.releases.playground import ANONYMOUS

MAX_NOTE = 4000


class DraftForm(forms.Form):
    title = forms.CharField(label=_("What is the change?"), max_length=MAX_TITLE)
    description = forms.CharField(
        label=_("Why is it needed?"),
        required=False,
        max_length=MAX_NOTE,
        widget=forms.Textarea({"rows": 3}),
        help_text=_("The approver reads this, and it is kept for good. Leave out customers' details."),
    )


class DescribeForm(DraftForm):
    """It also posts the values that it was first shown with, so that only an edited field is saved."""

    seen_title = forms.CharField(required=False, widget=forms.HiddenInput)
    seen_description = forms.CharField(required=False, widget=forms.HiddenInput)

    def seen(self) -> dict[str, str]:
        names = [name for name in ("title", "description") if f"seen_{name}" in self.data]
        return {name: self.cleaned_data[f"seen_{name}"] for name in names}

    def show_conflict(self, theirs: Mapping[str, str]) -> None:
        """Show the other person's values. They then count as seen, so saving again replaces them."""
        self.data = {**dict(self.data.items()), **{f"seen_{name}": text for name, text in theirs.items()}}
        said = _("Someone changed this to “%(text)s” while you were editing. Save again to replace that.")
        for name, text in theirs.items():
            self.add_error(name, said % {"text": text})


class NoteForm(forms.Form):
    """A step of review, with the number of the revision or release that was on the page."""

    seen = forms.IntegerField(min_value=0, max_value=2**31 - 1)
    note = forms.CharField(label=_("Reason"), required=False, max_length=MAX_NOTE)


class PauseForm(forms.Form):
    reason = forms.CharField(label=_("Reason"), max_length=MAX_NOTE)


class FileNameField(forms.RegexField):
    def to_python(self, value: Any) -> str:
        return "-".join((super().to_python(value) or "").split())


class AddForm(forms.Form):
    kind = forms.ChoiceField(label=_("What to add"), widget=forms.RadioSelect)
    name = FileNameField(
        r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}\Z",
        label=_("Name"),
        help_text=_("Letters, digits and hyphens, such as card-disputes."),
        error_messages={
            "invalid": _("Use up to 64 letters, digits, - or _, and begin with a letter or digit.")
        },
    )
    agent = forms.ChoiceField(
        label=_("Agent"),
        help_text=_(
            "The agent that a new test or procedure is for. "
            "A new agent starts with this one's model and policy."
        ),
    )

    def __init__(self, data: Any, workspace: Workspace, **options: Any) -> None:
        super().__init__(data, **options)
        self.config = load_workspace_config(workspace, Problems())
        self.kinds = {kind.name: kind for kind in all_kinds() if self._is_offered(kind)}
        #: Once the form is valid: the files to write, by path. The first is the one to edit.
        self.new_files: dict[str, str] = {}
        for name, choices in (
            ("kind", [(kind.name, gettext(kind.label)) for kind in self.kinds.values()]),
            ("agent", [(agent, agent) for agent in self.config.agent_names]),
        ):
            if isinstance(field := self.fields[name], forms.ChoiceField):
                field.choices = choices
        chosen = self.kinds.get(data.get("kind")) if data else None
        if chosen and chosen.layout.root_file:
            self.fields["name"].required = self.fields["agent"].required = False

    def _is_offered(self, kind: AnyKind) -> bool:
        has_its_one_file = kind.layout.root_file and self.config.workspace.find(kind.layout.root_file)
        return kind.can_be_added and not has_its_one_file

    def clean(self) -> None:
        if self.errors:
            return
        kind = self.kinds[self.cleaned_data["kind"]]
        name, agent = self.cleaned_data["name"], self.cleaned_data["agent"]
        try:
            self.new_files = dict(kind.new_files(self.config, name, agent))
        except editing.EditError as refusal:
            raise forms.ValidationError(str(refusal)) from None
        if error := self._name_error(kind, name, agent):
            self.add_error("name", error)
        elif kind not in kinds_in_use(self.config.settings_document):
            self.new_files |= self._settings_that_list(kind)

    def _name_error(self, kind: AnyKind, name: str, agent: str) -> str:
        workspace = self.config.workspace
        # The agent's own file may be written too, to list the new one.
        agent_file = self.config.documents[agent].file if agent else None
        first, *others = self.new_files
        added = [first, *(path for path in others if path != agent_file)]
        stems = {posixpath.splitext(path)[0].casefold() for path in added}
        if any(posixpath.splitext(path)[0].casefold() in stems for path in workspace):
            return gettext("That name is taken.")
        if self._belongs_to_another(kind):
            return gettext("That name is kept for one of Zolva's own files. Choose another.")
        twin = lookalike(name, kind.names_in_use(self.config, agent))
        if twin == HUMAN:
            return gettext("That name stands for a person at the desk, so no agent can have it.")
        if twin == name:
            return gettext("That name is taken.")
        return gettext("That name is too like %(name)s. Choose another.") % {"name": twin} if twin else ""

    def _belongs_to_another(self, kind: AnyKind) -> bool:
        """Whether the new file's path is another kind's, as that of a policy named "redaction" is."""
        path = next(iter(self.new_files))
        file = release_files.files_of(self.config.workspace.changed({path: ""}))[path]
        return file.kind not in (kind, None)

    def _settings_that_list(self, kind: AnyKind) -> dict[str, str]:
        """zolva.yaml, with an optional kind added under `use`."""
        document = self.config.settings_document
        if document is None:
            return {f"{SETTINGS_FILE}.yaml": editing.dump({"use": [kind.name]})}
        listed = document.data.get("use")
        names = [*listed, kind.name] if isinstance(listed, list) else [kind.name]
        return {document.file: editing.set_value(document.text, ("use",), names, document.file)}


class PlaygroundForm(forms.Form):
    agent = forms.ChoiceField(label=_("Agent"))
    customer_ref = forms.CharField(
        label=_("Customer"),
        required=False,
        max_length=inputs.ID_CHARS,
        help_text=_("A customer from the sample data. Tools bound to a customer need one."),
    )
    verification = forms.ChoiceField(
        label=_("Verification"),
        required=False,
        choices=[
            (ANONYMOUS, _("Anonymous: a visitor")),
            ("", _("Basic: signed in")),
            ("strong", _("Strong: just passed an extra check")),
        ],
    )
    at = forms.DateTimeField(
        label=_("Time"),
        required=False,
        widget=forms.TextInput({"type": "datetime-local"}),
        help_text=_("Leave empty for a time inside the contact window."),
    )
    zone = forms.CharField(
        label=_("Customer's time zone"), required=False, widget=forms.TextInput({"placeholder": "UTC"})
    )
    language = forms.CharField(
        label=_("Customer's language"), required=False, help_text=_("Such as es. Leave empty to detect it.")
    )

    def __init__(self, data: Any, agents: list[str], **options: Any) -> None:
        super().__init__(data, **options)
        if isinstance(field := self.fields["agent"], forms.ChoiceField):
            field.choices = [(agent, agent) for agent in agents]
        for each in self.fields.values():
            each.widget.attrs["form"] = "say"  # they are sent with every message

    def clean_verification(self) -> str:
        level: str = self.cleaned_data["verification"]
        if level == "strong" and not self.cleaned_data.get("customer_ref"):
            raise forms.ValidationError(_("Say above which customer it is."))
        return level

    def clean_zone(self) -> str:
        try:
            return inputs.check_timezone(zone) if (zone := self.cleaned_data["zone"]) else ""
        except inputs.InputError:
            raise forms.ValidationError(gettext("Give a time zone.") + zone_hint(zone)) from None

    def clean_language(self) -> str:
        try:
            return inputs.check_language(self.cleaned_data["language"] or None) or ""
        except inputs.InputError:
            raise forms.ValidationError(_("Give a language tag, such as en, hi or pt-BR.")) from None

    def clean_at(self) -> datetime | None:
        at: datetime | None = self.cleaned_data["at"]
        if at and not 1970 <= at.year <= 2200:
            raise forms.ValidationError(_("Give a year from 1970 to 2200."))
        return at

    def setting(self) -> dict[str, Any]:
        data = self.cleaned_data
        return {**data, "at": data["at"] and data["at"].replace(tzinfo=ZoneInfo(data["zone"] or "UTC"))}

    def setting_differs(self, kept: dict[str, Any]) -> bool:
        setting = self.setting()
        setting["at"] = setting["at"].isoformat() if setting["at"] else ""
        return any(kept.get(key, "") != value for key, value in setting.items())
