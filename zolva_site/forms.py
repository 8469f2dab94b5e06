"""The forms for sign-in and Settings. They collect input; the services enforce the rules."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm
from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from zolva_base.permissions import Scope
from zolva_site.roles import Role

ROLES = {
    Role.SUPPORT.value: _("Works the desk and reads conversations."),
    Role.COMPLIANCE.value: _(
        "Also changes and approves agents and policies, runs tests and erases customers."
    ),
    Role.AUDITOR.value: _(
        "Reads everything but the desk and Settings, exports evidence, and changes nothing."
    ),
    Role.ADMIN.value: _("Does everything, including users, keys and connections to other systems."),
}
SCOPES = {
    Scope.CHAT.value: _("Send customers' messages and feedback, and read the replies."),
    Scope.DESK.value: _("Read, answer, approve and resolve tickets."),
    Scope.READ.value: _("Read agents, failures, the scorecard, audit status and metrics."),
    Scope.PRIVACY.value: _("Erase a customer's data."),
}


@contextmanager
def errors_shown_on(form: forms.Form) -> Iterator[None]:
    """Show a service's `ValidationError` on the form, beside the field that it names."""
    try:
        yield
    except ValidationError as error:
        form.add_error(None, error)


def _choices_with_help(meanings: Mapping[str, object]) -> list[tuple[str, str]]:
    markup = '<span><strong>{}</strong> <span class="muted">{}</span></span>'
    return [(name, format_html(markup, name.capitalize(), meaning)) for name, meaning in meanings.items()]


def _new_password(label: Any) -> forms.CharField:
    return forms.CharField(
        label=label,
        strip=False,
        max_length=1000,
        help_text=_("At least 12 characters. A few unrelated words work well."),
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class SignInForm(AuthenticationForm):
    error_messages = {**AuthenticationForm.error_messages, "invalid_login": _("Wrong username or password.")}

    def clean_username(self) -> str:
        # Django tells the browser the limit but does not enforce it, and the lockout stores the name.
        name: str = self.cleaned_data["username"]
        MaxLengthValidator(150)(name)
        return name


class RoleForm(forms.Form):
    role = forms.ChoiceField(
        label=_("Role"), choices=lambda: _choices_with_help(ROLES), widget=forms.RadioSelect
    )


class PasswordForm(forms.Form):
    password = _new_password(_("New password"))


class NewUserForm(RoleForm):
    name = forms.CharField(
        label=_("Username"),
        max_length=150,
        help_text=_("Appears in the audit log, and cannot be changed."),
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none", "autofocus": True}),
    )
    password = _new_password(_("Password"))
    field_order = ["name", "password", "role"]


class OwnPasswordForm(PasswordForm):
    current = forms.CharField(
        label=_("Current password"),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password", "autofocus": True}),
    )
    again = forms.CharField(
        label=_("New password, again"),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    field_order = ["current", "password", "again"]

    def clean_again(self) -> str:
        again: str = self.cleaned_data["again"]
        if again != self.cleaned_data.get("password", again):
            raise ValidationError(_("The two new passwords differ."))
        return again


class NewKeyForm(forms.Form):
    name = forms.CharField(
        label=_("Name"),
        max_length=100,
        help_text=_("The system that will use it, such as mobile-app. Appears in the audit log."),
        widget=forms.TextInput({"autocomplete": "off", "autofocus": True}),
    )
    scopes = forms.MultipleChoiceField(
        label=_("What it may do"),
        choices=lambda: _choices_with_help(SCOPES),
        initial=[Scope.CHAT.value],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": _("Choose at least one.")},
    )


class RotateForm(forms.Form):
    hours = forms.TypedChoiceField(
        label=_("The old key stops working"),
        coerce=int,
        initial=24,
        choices=[(0, _("Now")), (1, _("In an hour")), (24, _("In a day")), (168, _("In a week"))],
    )
