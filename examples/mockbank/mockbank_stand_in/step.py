"""Reads what a model is told about procedures: the note on the current step, and the two tools' schemas."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from zolva.bridge import ToolSpec

_NOTE = re.compile(r"^You are in the procedure ([\w-]+), at its step [\w-]+\.$", re.MULTILINE)
_LISTED = re.compile(r"^- ([\w-]+): (.*)$", re.MULTILINE)
_FROM_A_RESULT = re.compile(r"the ([\w.-]+) of an item of ")

Kind = Literal["text", "number", "date", "yes_no", "option", "item"]
_KINDS: dict[str, Kind] = {
    "a number": "number",
    "a date": "date",
    "true or false": "yes_no",
    "one of": "option",
    "the ": "item",
}


@dataclass(frozen=True)
class Value:
    name: str
    about: str
    #: An `option` is listed in the procedure, and an `item` comes from a tool's result.
    kind: Kind
    #: For an option: each id, with its label.
    options: dict[str, str]
    #: For an item: the field that holds its id.
    id_field: str


@dataclass(frozen=True)
class Step:
    procedure: str
    #: What the step still needs, in order.
    missing: list[Value]
    #: What the customer has already given, and may correct.
    given: list[Value]
    waits_for: Literal["values", "identity", "approval", "go_ahead"]


def procedures_in(tools: Sequence[ToolSpec]) -> dict[str, str]:
    """The procedures that the agent may start, each with the words that say when."""
    listed = next((spec.description for spec in tools if spec.name == "start_procedure"), "")
    return dict(_LISTED.findall(listed))


def step_in(system: str, tools: Sequence[ToolSpec]) -> Step | None:
    """The running procedure's step, if one is running."""
    provide = next((spec for spec in tools if spec.name == "provide"), None)
    if provide is None or (found := _NOTE.search(system)) is None:
        return None
    note = system[found.end() :]
    schemas = provide.parameters["properties"].get("values", {}).get("properties", {})
    values = [_value(name, schema["description"], schema.get("enum", [])) for name, schema in schemas.items()]
    wanted = dict(_LISTED.findall(note))
    missing = [value for value in values if value.name in wanted]
    given = [value for value in values if value.name not in wanted]
    if missing:
        return Step(found[1], missing, given, "values")
    if "to be verified" in note:
        return Step(found[1], missing, given, "identity")
    return Step(found[1], missing, given, "approval" if "colleague's approval" in note else "go_ahead")


def _value(name: str, description: str, ids: Sequence[str]) -> Value:
    about, _, expected = description.rpartition("It is ")
    kind = next((kind for opening, kind in _KINDS.items() if expected.startswith(opening)), "text")
    labels = {each: re.search(rf"{re.escape(each)} \((.*?)\)", expected) for each in ids}
    options = {each: label[1] if label else each for each, label in labels.items()}
    source = _FROM_A_RESULT.match(expected)
    about = about.strip(". ") or name.replace("_", " ")
    return Value(name, about, kind, options, source[1] if source else "")
