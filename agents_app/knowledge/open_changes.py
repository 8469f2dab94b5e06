"""Choosing an open change in a form."""

from collections.abc import Sequence

from django.http import QueryDict
from django.utils.text import Truncator

from agents_app.releases.models import Draft


def open_changes() -> list[Draft]:
    """The last to be edited comes first."""
    return list(Draft.objects.filter(state=Draft.State.OPEN).order_by("-updated_at"))


def change_choices(changes: Sequence[Draft]) -> list[tuple[str, str]]:
    return [(str(draft.pk), f"#{draft.pk} {Truncator(draft.title).chars(60)}") for draft in changes]


def chosen_change(changes: list[Draft], data: QueryDict) -> Draft | None:
    return next((draft for draft in changes if str(draft.pk) == data.get("change")), None)
