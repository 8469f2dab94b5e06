"""What the forms of a step, a value and a branch have in common."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from django import forms
from django.utils.translation import gettext as _

from agents_app.engine.config import normalise_text
from agents_app.engine.procedures.schema import END, Procedure
from agents_app.engine.templates import references_in
from agents_app.engine.tools import Tool
from agents_app.procedures.engine.outline import is_name
from agents_app.releases.language_fields import wording_field

#: What choosing from a field's list of values does. `braces` inserts one in a text, and `name` is the text.
Picker = Literal["braces", "name"]


@dataclass(frozen=True)
class Surroundings:
    """What a step's form must know of the rest of the change."""

    procedure: Procedure
    tools: Mapping[str, Tool]
    #: The parameters that the procedure's agents fill in themselves.
    bound: frozenset[str]
    languages: Sequence[str]

    def targets(self, written: Any = None) -> list[tuple[str, str]]:
        """The choices of where to go. A step that is written and missing is kept, so that it is noticed."""
        choices = [(step.id, step.id) for step in self.procedure.steps if is_name(step.id)]
        choices.append((END, _("The end")))
        if written and str(written) not in dict(choices):
            choices.append((str(written), _("%(step)s (no such step)") % {"step": written}))
        return choices


class TextField(forms.CharField):
    def to_python(self, value: Any) -> str:
        """A browser sends CRLF line ends, whatever it was given."""
        return normalise_text(super().to_python(value) or "")


class TemplateField(TextField):
    """A text in which a name in braces stands for a value."""

    def validate(self, value: str) -> None:
        super().validate(value)
        check_braces(value)


class NameField(forms.CharField):
    def to_python(self, value: Any) -> str:
        return "_".join((super().to_python(value) or "").split())

    def validate(self, value: str) -> None:
        super().validate(value)
        if not is_name(value):
            raise forms.ValidationError(_("Use up to 64 letters, digits, - or _, and begin with a letter."))


def check_braces(text: str) -> None:
    try:
        references_in(text)
    except ValueError as error:
        raise forms.ValidationError(_("This text %(fault)s") % {"fault": error}) from None


def text_box(rows: int = 2) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "dir": "auto"})


def as_text(written: Any) -> str:
    return "" if written is None else str(written)


def without_blanks(data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if value not in (None, "", [], {})}


@dataclass(frozen=True)
class ShownField:
    """For `procedures/editor/field.html`."""

    field: forms.BoundField
    picker: Picker | None


class PartForm(forms.Form):
    """A form that can be read before it is valid, since the diagram follows what is being typed."""

    def __init__(self, data: Any, around: Surroundings, prefix: str | None = None) -> None:
        super().__init__(data, prefix=prefix, use_required_attribute=False)
        self.around = around
        self._pickers: dict[str, Picker] = {}

    def add(self, name: str, field: forms.Field, picker: Picker | None = None) -> None:
        self.fields[name] = field
        if picker:
            self._pickers[name] = picker

    def add_choice(self, name: str, label: str, choices: Iterable[Any], initial: Any, **more: Any) -> None:
        self.add(name, forms.ChoiceField(label=label, choices=list(choices), initial=initial, **more))

    def add_words(
        self,
        name: str,
        written: Any,
        label: str,
        help_text: str,
        picker: Picker | None = "braces",
        rows: int = 2,
    ) -> None:
        """One box for each language."""
        new_box = partial(TextField, required=False, widget=text_box(rows))
        field = wording_field(written, self.around.languages, new_box)
        field.label, field.help_text = label, help_text
        self.add(name, field, picker)

    def check_words(self, name: str, *, if_empty: str = "") -> None:
        words = self.typed(name)
        if if_empty and not words:
            self.add_error(name, if_empty)
        try:
            for text in words.values() if isinstance(words, dict) else [words or ""]:
                check_braces(text)
        except forms.ValidationError as error:
            self.add_error(name, error)

    def typed(self, name: str) -> Any:
        """What the field holds now, valid or not."""
        return self.fields[name].to_python(self[name].data if self.is_bound else self[name].initial)

    @property
    def shown(self) -> dict[str, ShownField]:
        return {name: ShownField(self[name], self._pickers.get(name)) for name in self.fields}
