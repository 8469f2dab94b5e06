"""Reads the JSON Schema of a tool's arguments or result, to tell what a dotted path could lead to."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from agents_app.engine.config.problems import did_you_mean

Schema = Mapping[str, Any]


class NoSuchField(ValueError):
    """No value could be at a path. The message can follow "It has"."""


def types_at(
    types: Sequence[Schema], path: str, root: Schema, *, through_lists: bool, is_lenient: bool = False
) -> list[Schema]:
    """Each type that the value at `path` may have, inside a value of one of `types`.

    `root` is the schema that a `$ref` refers to. With `through_lists`, a list stands for its items, and
    without it a number picks one. A part of the schema that has no type allows any path below it.
    With `is_lenient`, so does an object that may have fields that it does not list.
    """
    here, walked = list(types), ""
    for key in filter(None, path.split(".")):
        if is_lenient and any(map(_is_open, here)):
            return [{}]
        inside = [member for each in here for member in _members(each, key)]
        if not inside:
            raise NoSuchField(_why_not(here, key, walked))
        here = [one for each in inside for one in possible_types(each, root, through_lists=through_lists)]
        walked = f"{walked}.{key}".lstrip(".")
    return here


def _may_hold_anything(schema: Schema) -> bool:
    """Whether it has no type, or is too complex to tell what its members are."""
    return "allOf" in schema or "patternProperties" in schema or "type" not in schema


def _is_open(schema: Schema) -> bool:
    if _may_hold_anything(schema):
        return True
    return schema["type"] == "object" and bool(schema.get("additionalProperties", "properties" not in schema))


def _members(schema: Schema, key: str) -> Iterator[Any]:
    """The schema of the member `key`, if a value of this type may have one."""
    if _may_hold_anything(schema):
        yield {}
    elif schema["type"] == "array":
        if key.isdecimal():
            yield {} if "prefixItems" in schema else schema.get("items")
    elif key in schema.get("properties", ()):
        yield schema["properties"][key]
    elif schema["type"] == "object":
        others = schema.get("additionalProperties", "properties" not in schema)
        if others is not False:
            yield others


def _why_not(types: Sequence[Schema], key: str, walked: str) -> str:
    known = list(dict.fromkeys(name for each in types for name in each.get("properties", ())))
    hint = did_you_mean(key, known)
    if known and not hint:
        hint = f" It has: {', '.join(known)}."
    elif not known and any(each.get("type") == "array" for each in types):
        hint = f' It is a list, so pick an item by its position, as in "0.{key}".'
    where = f" inside “{walked}”" if walked else ""
    return f'no field "{key}"{where}.{hint}'


def possible_types(
    schema: Any, root: Schema, *, through_lists: bool, seen: tuple[str, ...] = ()
) -> Iterator[Schema]:
    """Each type that a value of `schema` may have. An empty one stands for any type."""
    if not isinstance(schema, Mapping):
        yield {}
        return
    if reference := schema.get("$ref"):
        members = [] if reference in seen else [_referenced(root, reference)]
        seen = (*seen, reference)
    elif alternatives := schema.get("anyOf") or schema.get("oneOf"):
        members = alternatives
    elif isinstance(schema.get("type"), list):
        members = [{**schema, "type": one_type} for one_type in schema["type"]]
    elif schema.get("type") == "array" and through_lists:
        members = [schema.get("items")]
    else:
        yield schema
        return
    for member in members:
        yield from possible_types(member, root, through_lists=through_lists, seen=seen)


def _referenced(root: Schema, reference: str) -> Any:
    """The part of `root` that a `$ref` such as `#/$defs/Card` names. None for any other kind of `$ref`."""
    start, *keys = reference.split("/")
    found: Any = root if start == "#" else None
    for key in keys:
        found = found.get(key) if isinstance(found, Mapping) else None
    return found
