"""Showing a conflict: what each person wrote, and the form with what was typed still in it."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.text import Truncator, capfirst
from django.utils.translation import gettext as _

from agents_app.engine.config.merging import Clash
from agents_app.releases import diffs

MAX_QUOTED = 200


def refill(context: Mapping[str, Any], data: QueryDict) -> None:
    """Put what was posted back into the form that it came from."""
    for form in _forms_in(context):
        if any(name in data for name in form.fields):
            form.data, form.is_bound = data, True
            form.full_clean()


def describe(clashes: Sequence[Clash], who: str, context: Mapping[str, Any]) -> dict[str, Any]:
    """`values` for clashes at a key, and `lines` for the rest. A field that holds one is marked as well."""
    values = []
    for clash in clashes:
        if not clash.place:
            continue
        label = place_in_words(clash)
        for form in _forms_in(context):
            if form.is_bound and (name := _field_for(form, clash)):
                label = str(form[name].label)
                form.add_error(name, _their_value(who, clash.theirs))
        values.append({"label": label, "mine": clash.mine, "theirs": clash.theirs})
    lines = [diffs.of_text(clash.base, clash.theirs) for clash in clashes if not clash.place]
    return {"values": values, "lines": lines}


def place_in_words(clash: Clash) -> str:
    """A rule's name is both its label and its key, so a repeat is left out."""
    words = (part.replace("_", " ") for part, _repeats in groupby(clash.place))
    return str(capfirst(" \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} ".join(words)))


def _their_value(who: str, value: str) -> str:
    if not value:
        return _("%(who)s removed this while you were editing.") % {"who": who}
    said = _("%(who)s changed this to “%(value)s” while you were editing.")
    return said % {"who": who, "value": Truncator(value).chars(MAX_QUOTED)}


def _forms_in(context: Mapping[str, Any]) -> list[forms.BaseForm]:
    return [value for value in context.values() if isinstance(value, forms.BaseForm)]


def _field_for(form: forms.BaseForm, clash: Clash) -> str | None:
    """A field is named `KEY` or `PREFIX-KEY`, unless the form's `field_of_key` names another."""
    renamed = getattr(form, "field_of_key", {})
    for key in reversed(clash.place):
        for name in form.fields:
            if renamed.get(key, key) in (name, name.partition("-")[2]):
                return name
    return None
