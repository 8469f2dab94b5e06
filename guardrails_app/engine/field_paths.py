"""Checks a rule's dotted path against the JSON Schema of a tool's arguments or result."""

from collections.abc import Mapping
from typing import Any, Literal

from agents_app.engine.tools import field_paths

Schema = Mapping[str, Any]
#: What a rule needs to find at a path.
Holds = Literal["value", "amount", "anything"]
_UNFIT: dict[Holds, tuple[str, ...]] = {
    "value": ("object",),
    "amount": ("object", "boolean", "null"),
    "anything": (),
}


def path_error(schema: Schema, path: str, *, holds: Holds = "value") -> str | None:
    """Say why no value could be at `path`, in words that follow "It has". Return None if one could.

    A part of the schema that has no type allows any path below it.
    """
    try:
        here = field_paths.types_at(
            _possible_types(schema, schema), path, schema, through_lists=True, is_lenient=True
        )
    except field_paths.NoSuchField as error:
        return str(error)
    if here and all(each.get("type") in _UNFIT[holds] for each in here):
        return f'no single {holds} at "{path}".' if path else "fields, so name one of them."
    return None


def types_at(schema: Schema, path: str) -> set[str]:
    """The JSON types that a value at `path` may have. Empty if the schema does not say."""
    types = [
        each.get("type") for field in _fields_at(schema, path) for each in _possible_types(field, schema)
    ]
    return set() if None in types else set(map(str, types))


def defaults_at(schema: Schema, path: str) -> list[Any]:
    """What the schema fills in at `path` for an argument that is left out."""
    return [
        each["default"]
        for each in _fields_at(schema, path)
        if isinstance(each, Mapping) and "default" in each
    ]


def _fields_at(schema: Schema, path: str) -> list[Any]:
    fields: list[Any] = [schema]
    for key in path.split(".") if path else ():
        choices = [each for field in fields for each in _possible_types(field, schema)]
        fields = [each.get("properties", {}).get(key, each.get("additionalProperties")) for each in choices]
    return fields


def _possible_types(schema: Any, root: Schema) -> list[Schema]:
    """As in `values_at`, a list stands for its items."""
    return list(field_paths.possible_types(schema, root, through_lists=True))
