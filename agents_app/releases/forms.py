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
from agents_app.engine.config import HUMAN, Workspace
from agents_app.engine.config.loader import lookalike
from agents_app.engine.timezones import zone_hint
from agents_app.releases import agent_form, kinds, registry
from agents_app.releases.drafts import MAX_TITLE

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
    """It also sends back the words that it was drawn with, so that only what was edited is saved."""

    seen_title = forms.CharField(required=False, widget=forms.HiddenInput)
    seen_description = forms.CharField(required=False, widget=forms.HiddenInput)

    def seen(self) -> dict[str, str]:
        names = [name for name in ("title", "description") if f"seen_{name}" in self.data]
        return {name: self.cleaned_data[f"seen_{name}"] for name in names}

    def show_conflict(self, theirs: Mapping[str, str]) -> None:
        """Their words then count as seen, so that saving again replaces them."""
        self.data = {**dict(self.data.items()), **{f"seen_{name}": text for name, text in theirs.items()}}
        said = _("Someone changed this to “%(text)s” while you were editing. Save again to replace that.")
        for name, text in theirs.items():
            self.add_error(name, said % {"text": text})


class NoteForm(forms.Form):
    """A step of review, with the revision or release that its taker was looking at."""

    seen = forms.IntegerField(min_value=0, max_value=2**31 - 1)
    note = forms.CharField(label=_("Reason"), required=False, max_length=MAX_NOTE)


class PauseForm(forms.Form):
    reason = forms.CharField(label=_("Reason"), max_length=MAX_NOTE)


class AddForm(forms.Form):
    kind = forms.ChoiceField(label=_("What to add"), widget=forms.RadioSelect)
    name = forms.RegexField(
        r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}\Z",
        label=_("Name"),
        strip=True,
        help_text=_("Letters, digits and hyphens, such as card-disputes."),
        error_messages={
            "invalid": _("Use up to 64 letters, digits, - or _, and begin with a letter or digit.")
        },
    )
    agent = forms.ChoiceField(
        label=_("Agent"),
        help_text=_("A cohort or synthetic tests this agent. A new agent starts with its model and policy."),
    )

    def __init__(self, data: Any, workspace: Workspace, **options: Any) -> None:
        super().__init__(data, **options)
        self.workspace = workspace
        self.existing = kinds.files_of(workspace)
        self.agents = [name for one in self.existing.values() if one.kind == "agent" for name in one.agents]
        offered = [
            kind for kind in kinds.FOLDERS if kind in registry.editors and registry.editors[kind].starter
        ]
        for name, choices in (
            ("kind", [(kind, kinds.LABELS[kind]) for kind in ("agent", *offered, "text")]),
            ("agent", [(agent, agent) for agent in self.agents]),
        ):
            if isinstance(field := self.fields[name], forms.ChoiceField):
                field.choices = choices

    def clean(self) -> None:
        if self.errors:
            return
        kind, name, agent = (self.cleaned_data[key] for key in ("kind", "name", "agent"))
        if kind == "agent":
            self.new_files = agent_form.new_agent(self.workspace, name, agent)
        elif kind != "text" and (starter := registry.editors[kind].starter):
            self.new_files = {f"{self._folder(kind, agent)}/{name}.yaml": starter(name, agent)}
        else:
            self.new_files = {f"personas/{name}.md": f"# {name}\n"}
        if fault := self._fault_in(name, kind, agent):
            self.add_error("name", fault)

    def _fault_in(self, name: str, kind: str, agent: str) -> str:
        stems = {posixpath.splitext(path)[0].casefold() for path in self.new_files}
        if any(posixpath.splitext(path)[0].casefold() in stems for path in self.workspace):
            return gettext("That name is taken.")
        if stems & kinds.RESERVED.keys():
            return gettext("That name is kept for one of Zolva's own files. Choose another.")
        if kind == "agent" and lookalike(name, [HUMAN]):
            return gettext("That name stands for a person at the desk, so no agent can have it.")
        twin = lookalike(name, self.agents if kind == "agent" else self._test_names(kind, agent))
        if twin == name:
            return gettext("That name is taken.")
        return gettext("That name is too like %(name)s. Choose another.") % {"name": twin} if twin else ""

    def _test_names(self, kind: str, agent: str) -> list[str]:
        """What the agent's cohorts or synthetics call themselves, which need not be their files' names."""
        tests = kinds.tests_of(self.workspace, agent)
        documents = [tests[path] for path in tests if self.existing[path].kind == kind]
        return [str(one.data.get("cohort") or one.data.get("name") or "") for one in documents]

    def _folder(self, kind: str, agent: str) -> str:
        """A cohort goes beside the agent's others, so that the agent's `evals` covers it too."""
        files = self.existing.values()
        beside = [one.path for one in files if one.kind == kind == "cohort" and agent in one.agents]
        home = beside[0].rpartition("/")[0] if beside else ""
        return home if home.startswith("evals/") else kinds.FOLDERS[kind]


class PlaygroundForm(forms.Form):
    agent = forms.ChoiceField(label=_("Agent"))
    customer_ref = forms.CharField(
        label=_("Customer"),
        required=False,
        max_length=inputs.ID_CHARS,
        help_text=_("A customer whom the fixtures know. Tools bound to a customer need one."),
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

    def __init__(self, data: Any, agents: list[str], **options: Any) -> None:
        super().__init__(data, **options)
        if isinstance(field := self.fields["agent"], forms.ChoiceField):
            field.choices = [(agent, agent) for agent in agents]
        for each in self.fields.values():
            each.widget.attrs["form"] = "say"  # they are sent with every message

    def clean_zone(self) -> str:
        try:
            return inputs.check_timezone(zone) if (zone := self.cleaned_data["zone"]) else ""
        except inputs.InputError:
            raise forms.ValidationError(gettext("Give a time zone.") + zone_hint(zone)) from None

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
        return any(kept[key] != value for key, value in setting.items())
