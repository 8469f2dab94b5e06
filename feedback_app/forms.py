from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from agents_app.engine.config import Workspace
from feedback_app import selectors
from feedback_app.engine import cases
from feedback_app.engine.failures import KINDS, LABELS, Failure
from feedback_app.models import FailureRecord


def _text(
    label: Any, rows: int, help_text: Any = "", *, required: bool = False, key: str = ""
) -> forms.Field:
    widget = forms.Textarea({"rows": rows, "data-key": key or False})
    return forms.CharField(label=label, help_text=help_text, required=required, widget=widget)


class FilterForm(forms.Form):
    status = forms.ChoiceField(choices=FailureRecord.Status, required=False, widget=forms.HiddenInput)
    q = forms.CharField(
        label=_("Search"),
        required=False,
        max_length=300,
        widget=forms.SearchInput({"placeholder": _("A session, customer or failure id"), "data-key": "/"}),
    )
    agent = forms.CharField(label=_("Agent"), required=False, max_length=200)
    kind = forms.ChoiceField(label=_("Kind"), choices=[("", _("Any")), *KINDS.items()], required=False)
    #: The id of a failure, to list its whole group.
    like = forms.CharField(required=False, max_length=32, widget=forms.HiddenInput)

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        agents = FailureRecord.objects.order_by("agent").values_list("agent", flat=True).distinct()
        self.fields["agent"].widget = forms.Select(choices=[("", _("Any")), *((a, a) for a in agents)])

    def matching(self) -> QuerySet[FailureRecord]:
        if not self.is_valid():
            return selectors.records().none()
        asked = {**self.cleaned_data, "status": self.cleaned_data["status"] or FailureRecord.Status.PENDING}
        like = asked.pop("like")
        found = selectors.matching(**asked)
        if not like:
            return found
        example = selectors.records().filter(pk=like).first()
        if example is None:
            return found.none()
        return found.filter(agent=example.agent, kind=example.kind, cause=example.cause)


class AcceptForm(forms.Form):
    use_required_attribute = False

    label = forms.ChoiceField(
        choices=list(LABELS.items()), error_messages={"required": _("Choose what went wrong.")}
    )
    expect = _text(
        _("What should the agent have done?"),
        2,
        _("A judge model checks the agent's answer against this."),
        required=True,
        key="e",
    )
    corrected_reply = _text(_("Corrected reply (optional)"), 2, _("Becomes training data."), key="c")
    customer_ref = forms.CharField(
        label=_("Sample customer"),
        required=False,
        max_length=200,
        help_text=_("Tests use sample data. Name a customer in it who is like the real one."),
    )

    def __init__(self, data: Any, failure: Failure, workspace: Workspace) -> None:
        redaction = cases.redaction_of(workspace)
        default = cases.default_cohort(workspace, failure)
        initial = failure.model_dump(include={"label", "expect", "corrected_reply"})
        customer = cases.default_customer(workspace, failure, redaction)
        super().__init__(data, initial={**initial, "cohort": default, "customer_ref": customer})
        cohorts = {found.file: found.spec.cohort for found in cases.cohorts_for(workspace, failure)}
        choices = {default: _("regressions (new)"), **cohorts}
        self.fields["cohort"] = forms.ChoiceField(label=_("Test set"), choices=list(choices.items()))
        self.fields["expect"].error_messages["required"] = _("Say what the agent should have done.")
        self.changes = selectors.open_changes(failure.agent)
        self.fields["draft"] = forms.ModelChoiceField(
            self.changes, label=_("Change"), required=False, empty_label=_("A new change of its own")
        )
        vars(self.fields["draft"])["label_from_instance"] = lambda draft: f"#{draft.pk} {draft.title}"
        self._turns = []
        for number, text in enumerate(cases.redacted_turns(failure, redaction), start=1):
            name = f"turn_{number}"
            self._turns.append(name)
            self.fields[name] = _text(_("Message %d") % number, 2)
            self.initial[name] = text

    def turn_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self._turns]

    def arguments(self) -> dict[str, Any]:
        """For `services.accept_failure`."""
        values = dict(self.cleaned_data)
        turns = [values.pop(name).replace("\r\n", "\n") for name in self._turns]
        for name in ("expect", "corrected_reply"):
            values[name] = values[name].replace("\r\n", "\n")
        return {**values, "turns": turns}


class BulkRejectForm(forms.Form):
    reason = forms.CharField(required=False, max_length=500)
    #: A failure's id, and the time of the newest in its group. Failures that arrive later are not rejected.
    group = forms.RegexField(r"^\w{1,32} \S+$", required=False)


class ExportForm(forms.Form):
    format = forms.ChoiceField(
        label=_("Format"),
        initial="sft",
        widget=forms.RadioSelect,
        choices=[
            ("sft", _("SFT: each conversation, ending in its corrected reply")),
            ("dpo", _("DPO: the corrected reply set against the bad one")),
        ],
    )
    redact = forms.BooleanField(
        label=_("Mask personal details"),
        required=False,
        initial=True,
        help_text=_("Erasing a customer later does not reach a file that was downloaded."),
    )


class FlagForm(forms.Form):
    turn = forms.IntegerField(required=False)
    note = forms.CharField(required=False)
