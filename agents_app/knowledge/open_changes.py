"""Choosing an open change in a form."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from agents_app.engine.config import WorkspaceConfig
from agents_app.releases import drafts, storage
from agents_app.releases.models import Draft
from agents_app.releases.selectors import live_files


def open_changes() -> list[Draft]:
    """The last to be edited comes first."""
    return list(Draft.objects.filter(state=Draft.State.OPEN).order_by("-updated_at"))


def change_field(label: Any) -> forms.ChoiceField:
    """Asks which change to save into. The form sets its choices."""
    return forms.ChoiceField(
        label=label,
        required=False,
        help_text=_("If you add to a colleague's change, you can no longer approve it."),
        error_messages={"invalid_choice": _("That change is no longer open. Choose another.")},
    )


def change_choices(changes: Sequence[Draft]) -> list[tuple[str, str]]:
    return [(str(draft.pk), f"#{draft.pk} {Truncator(draft.title).chars(60)}") for draft in changes]


def chosen_change(changes: list[Draft], data: QueryDict) -> Draft | None:
    return next((draft for draft in changes if str(draft.pk) == data.get("change")), None)


def config_of(draft: Draft | None) -> WorkspaceConfig:
    """That of the chosen change, or else of the live release."""
    return storage.load(drafts.workspace(draft) if draft else live_files()[1]).config
