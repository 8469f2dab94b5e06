from datetime import date
from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from audit_app import selectors
from audit_app.privacy.erasure import MAX_REASON
from audit_app.sentences import type_label
from audit_app.subjects import MAX_LENGTH
from zolva_base import text
from zolva_base.encryption import clean_text


class ActivityFilter(forms.Form):
    show = forms.ChoiceField(
        label=_("Show"),
        required=False,
        choices=[("", _("Staff and system actions")), ("all", _("Every row"))],
    )
    actor = forms.CharField(label=_("Who"), required=False, max_length=300, widget=forms.Select)
    type = forms.SlugField(label=_("What"), required=False, max_length=64, widget=forms.Select)
    since = forms.DateField(label=_("From (UTC)"), required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label=_("To (UTC)"), required=False, widget=forms.DateInput({"type": "date"}))
    q = forms.CharField(
        label=_("Customer, conversation or row"), required=False, max_length=300, widget=forms.SearchInput
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        actors = [(name, text.actor(name)) for name in selectors.actors()]
        self.fields["actor"].widget.choices = [("", _("Anyone")), *actors]
        types = [(type, type_label(type)) for type in selectors.types()]
        self.fields["type"].widget.choices = [("", _("Anything")), *types]

    def clean_until(self) -> date | None:
        since: date | None = self.cleaned_data.get("since")
        until: date | None = self.cleaned_data["until"]
        if since and until and until < since:
            raise forms.ValidationError(_("This is before the From date. Swap the two dates."))
        return until


class AcknowledgeForm(forms.Form):
    """The template adds the `fingerprint` of the list on screen. As a field it would keep its last value."""

    reason = forms.CharField(
        label=_("What happened, and who looked into it?"),
        help_text=_("Auditors will read this. Leave out customers' details."),
        max_length=2000,
        widget=forms.Textarea({"rows": 3}),
    )


class SubjectForm(forms.Form):
    kind = forms.ChoiceField(
        label=_("About"), choices=[("customer", _("A customer")), ("conversation", _("One conversation"))]
    )
    name = forms.CharField(label=_("Customer reference or session id"), max_length=MAX_LENGTH)

    @property
    def subject(self) -> dict[str, Any]:
        """The subject, as keyword arguments for a service function."""
        kind, name = self.cleaned_data["kind"], self.cleaned_data["name"]
        return {
            "customer_ref": name if kind == "customer" else None,
            "session_id": name if kind == "conversation" else None,
        }


def subject_in(request: HttpRequest) -> dict[str, str]:
    """The initial values of a `SubjectForm`, from the query of a link on another screen."""
    if session_id := request.GET.get("session_id"):
        return {"kind": "conversation", "name": clean_text(session_id)}
    return {"kind": "customer", "name": clean_text(request.GET.get("customer_ref", ""))}


class HoldForm(SubjectForm):
    reason = forms.CharField(
        label=_("Why must it be kept?"),
        help_text=_("Such as the number of the complaint or court case."),
        max_length=2000,
        widget=forms.Textarea({"rows": 3}),
    )


class EraseForm(forms.Form):
    reason = forms.CharField(
        label=_("Reason"),
        help_text=_("This is kept for good, so give the request's number and no name."),
        max_length=MAX_REASON,
    )
    confirm = forms.CharField(
        label=_("Type the reference again to confirm"), widget=forms.TextInput({"autocomplete": "off"})
    )

    def __init__(self, *args: Any, name: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._name = name

    def clean_confirm(self) -> str:
        if self.cleaned_data["confirm"] != self._name:
            raise forms.ValidationError(_("This is not the same as the one above."))
        return self._name
