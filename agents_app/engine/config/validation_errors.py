"""Pydantic's errors, placed at a key path and put in the words of someone editing a file."""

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
    error: ErrorDetails

    @property
    def expected(self) -> str | None:
        """The kind of value wanted, if the fault is that another kind was written."""
        return _EXPECTED.get(self.error["type"])


def faults(error: ValidationError, data: Any) -> list[SchemaError]:
    return [SchemaError(_path_in(data, details), details) for details in error.errors(include_url=False)]


def _path_in(data: Any, error: ErrorDetails) -> KeyPath:
    """Pydantic's location less the parts that are not in the file, such as the names of union members."""
    path: list[str | int] = []
    absent = error["loc"][-1:] if error["type"] == "missing" else ()
    for part in error["loc"][: len(error["loc"]) - len(absent)]:
        in_list = isinstance(data, list) and isinstance(part, int) and part < len(data)
        if in_list or (isinstance(data, dict) and part in data):
            path.append(part)
            data = data[part]
    return (*path, *absent)


def subject(path: KeyPath) -> str:
    """How a message names the value at `path`."""
    if not path:
        return "The file"
    if isinstance(path[-1], int):
        return f"Item {path[-1] + 1} of {subject(path[:-1]).replace('Item', 'item', 1)}"
    return quoted(path[-1])


def explain(found: list[SchemaError], shape: Shape, at: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    """One message for each mistake. `found` and `shape` begin at `at`; the paths given back are whole."""
    # Of a union's members, the one whose kind matched has the useful complaint.
    matched = {fault.path[:end] for fault in found for end in range(len(fault.path))}
    matched |= {fault.path for fault in found if not fault.expected}
    wanted: dict[KeyPath, dict[str, None]] = {}
    misspelt: set[KeyPath] = set()
    for fault in found:
        if fault.expected:
            if fault.path not in matched:
                wanted.setdefault(fault.path, {})[fault.expected] = None
        elif fault.error["type"] == "extra_forbidden" and fault.path:
            parent, key = fault.path[:-1], str(fault.path[-1])
            known = shape.at(parent).keys
            if match := closest(key, known):
                misspelt.add((*parent, match))
            hint = did_you_mean(key, known) or (f" The keys here are {', '.join(known)}." if known else "")
            yield at + fault.path, f"Unknown key {quoted(key)}.{hint}"
        elif fault.error["type"] != "missing":
            yield at + fault.path, _sentence(at + fault.path, fault.error)
    empty = {fault.path for fault in found if fault.error["input"] is None}
    for path, kinds in wanted.items():
        verb = "has no value. It must" if path in empty else "must"
        yield at + path, f"{subject(at + path)} {verb} be {' or '.join(kinds)}."
    for fault in found:
        if fault.error["type"] == "missing" and fault.path not in misspelt:
            path = at + fault.path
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
