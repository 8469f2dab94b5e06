"""Form fields for the shapes that config values have. Each takes and gives JSON data."""

import json
from decimal import Decimal
from typing import Any

from django import forms
from django.utils.translation import gettext as _


def _lines(text: str | None) -> list[str]:
    """Spaces are kept, since in a pattern they matter."""
    return [line for line in (text or "").replace("\r\n", "\n").split("\n") if line.strip()]


class DataField(forms.Field):
    """Shown as text. A value that reads the same as it did when shown has not changed."""

    def text(self, value: Any) -> str:
        return "" if value is None else str(value)

    def prepare_value(self, value: Any) -> str:
        return value if isinstance(value, str) else self.text(value)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return _lines(self.prepare_value(initial)) != _lines(data)


class TextField(DataField):
    def to_python(self, value: Any) -> Any:
        return str(value or "").replace("\r\n", "\n").strip() or None


class NumberField(DataField):
    def text(self, value: Any) -> str:
        return f"{value:.15g}" if isinstance(value, float) else super().text(value)

    def to_python(self, value: Any) -> int | float | None:
        try:
            number: Decimal | None = forms.DecimalField(required=False, max_digits=15).clean(value)
        except forms.ValidationError:
            raise forms.ValidationError(_("Enter a number such as 2500 or 99.50, with no commas.")) from None
        return None if number is None else int(number) if number == int(number) else float(number)


class LinesField(DataField):
    widget = forms.Textarea({"rows": 3})

    def text(self, value: Any) -> str:
        return "\n".join(map(str, value)) if isinstance(value, list) else super().text(value)

    def to_python(self, value: Any) -> Any:
        return _lines(value)


class PairsField(DataField):
    """`name: value` lines. With `many`, a name may be repeated and holds a list."""

    widget = forms.Textarea({"rows": 5})

    def __init__(self, *, many: bool, **options: Any) -> None:
        super().__init__(**options)
        self.many = many

    def text(self, value: Any) -> str:
        if not isinstance(value, dict):
            return super().text(value)
        listed = {name: each if isinstance(each, list) else [each] for name, each in value.items()}
        return "\n".join(f"{name}: {each}" for name, values in listed.items() for each in values)

    def to_python(self, value: Any) -> dict[str, Any]:
        pairs: dict[str, list[str]] = {}
        for line in _lines(value):
            name, _colon, rest = (part.strip() for part in line.partition(":"))
            if not name or not rest:
                raise forms.ValidationError(
                    _("“%(line)s” needs a name, a colon and a value.") % {"line": line}
                )
            if name in pairs and not self.many:
                raise forms.ValidationError(_("“%(name)s” is given twice.") % {"name": name})
            pairs.setdefault(name, []).append(rest)
        return {name: values if self.many else values[0] for name, values in pairs.items()}


class JsonField(DataField):
    """For a plugin's parameter that has none of the other shapes."""

    widget = forms.Textarea({"rows": 4, "class": "mono"})

    def text(self, value: Any) -> str:
        return "" if value is None else json.dumps(value, ensure_ascii=False)

    def to_python(self, value: Any) -> Any:
        try:
            return json.loads(value) if _lines(value) else None
        except (ValueError, RecursionError):
            raise forms.ValidationError(_("Write this as JSON.")) from None


class TicksField(forms.MultipleChoiceField):
    """What was ticked before keeps its order, so that the file changes no more than it must."""

    widget = forms.CheckboxSelectMultiple

    def clean(self, value: Any) -> list[str]:
        ticked, before = super().clean(value), self.initial or []
        return sorted(ticked, key=lambda name: before.index(name) if name in before else len(before))
