"""Turns pydantic's errors into plain messages, each with the key path that it is about."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from agents_app.engine.config.nodes import KeyPath
from agents_app.engine.config.problems import closest, did_you_mean, quoted
from agents_app.engine.config.shapes import Shape

LIST, MAPPING = "a list, such as [a, b]", "a mapping of keys to values"
_EXPECTED = {
    "string_type": "text",
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "a whole number, in digits only"),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), "a number, such as 1500 or 0.5"),
    **dict.fromkeys(("decimal_type", "decimal_parsing"), "a number, such as 1500 or 0.5"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "true or false"),
    **dict.fromkeys(("list_type", "tuple_type", "set_type", "frozen_set_type"), LIST),
    **dict.fromkeys(("dict_type", "model_type", "model_attributes_type", "dataclass_type"), MAPPING),
}
_BOUNDS = {
    "greater_than": "must be more than {gt}.",
    "greater_than_equal": "must be at least {ge}.",
    "less_than": "must be less than {lt}.",
    "less_than_equal": "must be at most {le}.",
    "too_short": "must hold at least {min_length} item(s).",
    "too_long": "must hold at most {max_length} item(s).",
    "string_too_short": "must be at least {min_length} character(s) long.",
    "string_too_long": "must be at most {max_length} characters long.",
}


@dataclass(frozen=True, slots=True)
class SchemaError:
    path: KeyPath
    details: ErrorDetails

    @property
    def expected(self) -> str | None:
        """The kind of value wanted, if the error is that another kind was written."""
        return _EXPECTED.get(self.details["type"])


def schema_errors(error: ValidationError, data: Any) -> list[SchemaError]:
    return [SchemaError(_path_in(data, details), details) for details in error.errors(include_url=False)]


def _path_in(data: Any, error: ErrorDetails) -> KeyPath:
    """Pydantic's location without the parts that are not in the file, such as the names of union members."""
    path: list[str | int] = []
    location = error["loc"]
    missing_key = location[-1:] if error["type"] == "missing" else ()
    for part in location[: len(location) - len(missing_key)]:
        in_list = isinstance(data, list) and isinstance(part, int) and part < len(data)
        if in_list or (isinstance(data, dict) and part in data):
            path.append(part)
            data = data[part]
    return (*path, *missing_key)


def subject(path: KeyPath) -> str:
    """How a message names the value at `path`."""
    if not path:
        return "The file"
    if isinstance(path[-1], int):
        return f"Item {path[-1] + 1} of {subject(path[:-1]).replace('Item', 'item', 1)}"
    return quoted(path[-1])


def explain(errors: list[SchemaError], shape: Shape, at: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    """One message for each mistake. `errors` and `shape` are relative to `at`. The results are not."""
    # A union gives an error for each member. If one member's kind matched, only its error is useful.
    matched = {error.path[:end] for error in errors for end in range(len(error.path))}
    matched |= {error.path for error in errors if not error.expected}
    wanted: dict[KeyPath, dict[str, None]] = {}
    misspelt: set[KeyPath] = set()
    for error in errors:
        if error.expected:
            if error.path not in matched:
                wanted.setdefault(error.path, {})[error.expected] = None
        elif error.details["type"] == "extra_forbidden" and error.path:
            parent, key = error.path[:-1], str(error.path[-1])
            known = shape.at(parent).keys
            if match := closest(key, known):
                misspelt.add((*parent, match))
            hint = did_you_mean(key, known) or (f" The keys here are {', '.join(known)}." if known else "")
            yield at + error.path, f"Unknown key {quoted(key)}.{hint}"
        elif error.details["type"] != "missing":
            yield at + error.path, _sentence(at + error.path, error.details)
    empty = {error.path for error in errors if error.details["input"] is None}
    for path, kinds in wanted.items():
        verb = "has no value. It must" if path in empty else "must"
        yield at + path, f"{subject(at + path)} {verb} be {' or '.join(kinds)}."
    for error in errors:
        if error.details["type"] == "missing" and error.path not in misspelt:
            path = at + error.path
            where = f" in {subject(path[:-1]).replace('Item', 'item', 1)}" if len(path) > 1 else ""
            yield path, f"{subject(path)} is required{where}."


def _sentence(path: KeyPath, error: ErrorDetails) -> str:
    kind, context, name = error["type"], error.get("ctx", {}), subject(path)
    if kind in _BOUNDS:
        return f"{name} {_BOUNDS[kind].format_map(context)}"
    if kind in ("literal_error", "enum"):
        return f"{name} must be {_choices(context['expected'], error['input'])}"
    if kind == "union_tag_invalid":
        return f"{context['discriminator']} must be {_choices(context['expected_tags'], context['tag'])}"
    if kind == "union_tag_not_found":
        return f"{name} needs {context['discriminator']}.".replace("'", '"')
    message = re.sub("^(Value error|Assertion failed), ", "", error["msg"])
    message = message if message.endswith((".", "?")) else f"{message}."
    if message.startswith(("must ", "cannot ", "is ", "has ", "needs ")):
        return f"{name} {message}"
    return f"{name}: {message}" if path else message


def _choices(listed: str, written: Any) -> str:
    hint = did_you_mean(written, re.findall("'([^']*)'", listed)) if isinstance(written, str) else ""
    return listed.replace("'", '"') + f".{hint}"
