"""The field for one argument of a call."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from agents_app.engine.config.nodes import bare_value
from agents_app.engine.file_kinds.sentences import listed
from agents_app.engine.procedures.schema import references_in_data
from agents_app.engine.templates import only_reference
from agents_app.engine.tools import Tool
from agents_app.engine.tools.field_paths import possible_types
from agents_app.procedures.editor.parts import TextField, text_box
from agents_app.procedures.engine.references import types_of

_YES_NO = {"yes": True, "no": False}


@dataclass(frozen=True)
class Parameter:
    types: frozenset[str]
    is_required: bool
    description: str
    #: The only values that it takes, if the tool lists them.
    choices: list[str]


def parameters_of(tool: Tool) -> dict[str, Parameter]:
    schema = tool.argument_schema()
    return {
        name: Parameter(
            types_of(each, schema),
            name in schema.get("required", ()),
            str(each.get("description", "")) if isinstance(each, Mapping) else "",
            [
                str(choice)
                for form in possible_types(each, schema, through_lists=True)
                for choice in form.get("enum", ())
            ],
        )
        for name, each in schema["properties"].items()
    }


class ArgumentField(TextField):
    """It may be left empty even if the tool needs it, so that unfinished work can be saved."""

    def __init__(self, name: str, parameter: Parameter | None, written: Mapping[str, Any]) -> None:
        self.parameter = name
        self._types = parameter.types if parameter else frozenset()
        self._written = written.get(name)
        is_optional = parameter is not None and not parameter.is_required
        super().__init__(
            label=_("%(name)s (optional)") % {"name": name} if is_optional else name,
            help_text=_help_for(parameter) if parameter else "",
            initial=_as_text(written[name]) if name in written else "",
            required=False,
            widget=text_box(1),
        )

    def value_of(self, text: str) -> Any:
        """What was typed, as the parameter's type. A name in braces takes its type from its value."""
        if text == self.to_python(self.initial):
            return self._written
        if only_reference(text) or "string" in self._types:
            return text
        if "boolean" in self._types and text.lower() in _YES_NO:
            return _YES_NO[text.lower()]
        try:
            data = json.loads(text)
            json.dumps(data, allow_nan=False)
        except (ValueError, RecursionError):
            is_list = "array" in self._types
            return [bare_value(item.strip()) for item in text.split(",")] if is_list else text
        return [data] if self._types == {"array"} and not isinstance(data, list) else data

    def validate(self, value: str) -> None:
        try:
            list(references_in_data(self.value_of(value)))
        except ValueError as error:
            raise forms.ValidationError(_("This text %(fault)s") % {"fault": error}) from None


def _as_text(written: Any) -> str:
    if isinstance(written, bool):
        return "yes" if written else "no"
    return written if isinstance(written, str) else json.dumps(written, ensure_ascii=False)


def _help_for(parameter: Parameter) -> str:
    kinds = {"number": _("A number."), "boolean": _("Yes or no."), "array": _("A list, with commas.")}
    takes = next((words for name, words in kinds.items() if name in parameter.types), "")
    if parameter.choices:
        takes = _("One of %(choices)s.") % {"choices": listed(parameter.choices[:20])}
    return f"{parameter.description[:200]} {takes}".strip()
