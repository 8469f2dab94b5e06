"""Checks a rule's dotted path against the JSON Schema of a tool's arguments or result."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from agents_app.engine.config import did_you_mean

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
    here, walked = list(_possible_types(schema, schema)), ""
    for key in path.split(".") if path else ():
        if any(_is_open(each) for each in here):
            return None
        known = [name for each in here for name in each.get("properties", ())]
        if key not in known:
            hint = did_you_mean(key, known)
            if known and not hint:
                hint = f" It has: {', '.join(known)}."
            where = f" inside “{walked}”" if walked else ""
            return f'no field "{key}"{where}.{hint}'
        inside = [each["properties"][key] for each in here if key in each.get("properties", ())]
        here = [choice for each in inside for choice in _possible_types(each, schema)]
        walked = f"{walked}.{key}".lstrip(".")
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


def _is_open(schema: Schema) -> bool:
    """Whether a value of this schema may have fields that `properties` does not list."""
    if "allOf" in schema or "patternProperties" in schema:
        return True
    if schema.get("type") != "object":
        return "type" not in schema
    return bool(schema.get("additionalProperties", "properties" not in schema))


def _possible_types(schema: Any, root: Schema, seen: tuple[str, ...] = ()) -> Iterator[Schema]:
    """Each type that a value may have. As in `values_at`, a list stands for its items."""
    if not isinstance(schema, Mapping):
        yield {}
    elif reference := schema.get("$ref"):
        if reference not in seen:
            yield from _possible_types(_referenced(root, reference), root, (*seen, reference))
    elif members := schema.get("anyOf") or schema.get("oneOf"):
        for member in members:
            yield from _possible_types(member, root, seen)
    elif isinstance(schema.get("type"), list):
        for one_type in schema["type"]:
            yield from _possible_types({**schema, "type": one_type}, root, seen)
    elif schema.get("type") == "array":
        yield from _possible_types(schema.get("items"), root, seen)
    else:
        yield schema


def _referenced(root: Schema, reference: str) -> Any:
    """The part of `root` that a `$ref` such as `#/$defs/Card` names. None for any other kind of `$ref`."""
    start, *keys = reference.split("/")
    found: Any = root if start == "#" else None
    for key in keys:
        found = found.get(key) if isinstance(found, Mapping) else None
    return found
