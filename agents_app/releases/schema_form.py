"""A form made from a config model's JSON Schema, and checked by the model itself."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from pydantic import BaseModel, ValidationError

from agents_app.releases import schema_fields

Choices = Mapping[str, str]


class SchemaForm(forms.Form):
    """`choices` offers values, with their words, by a field's name or by a schema's `format`."""

    def __init__(
        self,
        model: type[BaseModel],
        values: Mapping[str, Any],
        data: Any = None,
        *,
        context: Mapping[str, Any] | None = None,
        choices: Mapping[str, Choices] | None = None,
    ) -> None:
        super().__init__(data)
        self._model, self._context, self._choices = model, context, choices or {}
        schema = model.model_json_schema()
        self._definitions = schema.get("$defs", {})
        self._defaults = {
            info.alias or name: info.get_default(call_default_factory=True)
            for name, info in model.model_fields.items()
            if not info.is_required()
        }
        self._values = {**self._defaults, **values}
        for name, spec in schema["properties"].items():
            field = self.fields[name] = self._field(name, spec, self._values.get(name))
            field.required = field.widget.is_required = name in schema.get("required", ()) and not isinstance(
                field, forms.BooleanField
            )
            field.label = spec.get("title") or capfirst(name.replace("_", " "))
            field.help_text = " ".join(filter(None, [spec.get("description"), str(field.help_text)]))

    def _shape(self, spec: Mapping[str, Any]) -> Mapping[str, Any]:
        """The schema to draw: `X` for `X | None`, and `list[X]` for `X | list[X]`."""
        if reference := spec.get("$ref"):
            return self._shape(self._definitions[reference.rpartition("/")[2]])
        members = [each for each in spec.get("anyOf", ()) if each.get("type") != "null"]
        if len(members) == 1 or (len(members) == 2 and members[0].get("items") == members[1]):
            return {**spec, **self._shape(members[0])}
        return spec

    def _offered(self, name: str, shape: Mapping[str, Any], current: list[Any]) -> list[tuple[str, str]]:
        """The choices for a field. They include any other value that the file has, so saving keeps it."""
        found = dict(self._choices.get(name) or self._choices.get(shape.get("format", "")) or {})
        if shape.get("type") == "string" and not found:
            found = {each: capfirst(each.replace("_", " ")) or "" for each in shape.get("enum", ())}
        extra = {str(each): str(each) for each in current if each is not None and str(each) not in found}
        return list({**found, **extra}.items()) if found else []

    def _field(self, name: str, spec: Mapping[str, Any], value: Any) -> forms.Field:
        shape = self._shape(spec)
        kind = shape.get("type")
        if kind == "boolean":
            return forms.BooleanField(initial=value)
        if kind in ("integer", "number"):
            return schema_fields.NumberField(initial=value, widget=forms.TextInput({"inputmode": "decimal"}))
        if kind == "string":
            if offered := self._offered(name, shape, [value]):
                blank = [] if self._defaults.get(name) else [("", _("Choose"))]
                return forms.ChoiceField(initial=value, choices=[*blank, *offered])
            long = shape.get("format") == "prose" or "\n" in str(value)
            return schema_fields.TextField(
                initial=value, widget=forms.Textarea({"rows": 2}) if long else None
            )
        if kind == "array":
            if not isinstance(value, list):
                value = [] if value is None else [value]
            if field := self.list_field(name, shape.get("items", {}), value):
                return field
        if kind == "object" and isinstance(shape.get("additionalProperties"), dict):
            inner = self._shape(shape["additionalProperties"])
            if inner.get("items", inner).get("type") == "string":
                return schema_fields.PairsField(initial=value, many="items" in inner)
        return schema_fields.JsonField(initial=schema_fields.JsonField().text(value), help_text=_("As JSON."))

    def list_field(self, name: str, items: Mapping[str, Any], values: list[Any]) -> forms.Field | None:
        """The field for a list whose items have this schema. None if only JSON can show them."""
        if offered := self._offered(name, self._shape(items), values):
            return schema_fields.TicksField(initial=list(map(str, values)), choices=offered)
        if items.get("type") == "string":
            return schema_fields.LinesField(initial=values, help_text=_("One on each line."))
        return None

    def clean(self) -> None:
        if self.errors:
            return
        try:
            self._model.model_validate(self.written(self._values), context=self._context)
        except ValidationError as error:
            for fault in error.errors():
                message = str(capfirst(fault["msg"].removeprefix("Value error, "))).replace(
                    "Input should", "This must"
                )
                if (
                    len(fault["loc"]) > 1
                    and isinstance(fault["input"], str)
                    and fault["input"] not in message
                ):
                    message = f"“{fault['input']}”: {message}"
                self.add_error(self.field_for(fault["loc"]), message)

    def field_for(self, location: tuple[int | str, ...]) -> str | None:
        """The field beside which the model's error at this location is shown."""
        return str(location[0]) if location and location[0] in self.fields else None

    def written(self, before: Mapping[str, Any]) -> dict[str, Any]:
        """`before` with the fields that were changed. The others stay as the file spells them."""
        data = {name: value for name, value in before.items() if name in self.fields}
        for name, field in self.fields.items():
            value = self.cleaned_data.get(name)
            unanswered = isinstance(field, forms.BooleanField) and name not in self._defaults
            if name not in self.changed_data and not unanswered:
                continue
            if value in (None, "") or (value in ([], {}) and self._defaults.get(name, True) in (value, None)):
                data.pop(name, None)
            else:
                data[name] = value
        return data
