"""The values and results that a step can use."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from agents_app.engine.procedures import graph
from agents_app.engine.procedures.schema import JSON_TYPES, Procedure, ProcedureStep, Value, root_of
from agents_app.engine.templates import REFERENCE
from agents_app.engine.tools import Tool
from agents_app.engine.tools.field_paths import Schema, possible_types

#: Limits on the fields that are offered from one result. Any other can still be typed.
_MAX_DEPTH = 3
_MAX_FIELDS = 60


@dataclass(frozen=True)
class Available:
    #: As in `amount` or `check.eligible`. One that ends in a dot stands for a field that nobody declared.
    reference: str
    #: The JSON types that it may have. Empty if they are not known.
    types: frozenset[str] = frozenset()
    #: If it is a list: the fields that its items declare.
    item_fields: tuple[str, ...] = ()


def steps_before(procedure: Procedure, step_id: str) -> list[ProcedureStep]:
    """The steps from which a run can come to this one. If it can come from none, the steps above it."""
    position = procedure.positions[step_id]
    edges = [edge for edge in graph.edges_of(procedure) if edge.target in procedure.by_id]
    # What a loop would bring back is forgotten when the loop begins again.
    onward = [edge for edge in edges if not (edge.at_most and procedure.leads_back(edge.step, edge.target))]
    before = graph.steps_before(procedure, onward)[step_id]
    found = [
        step for step in procedure.steps if step.id != step_id and before & graph.step_bit(procedure, step.id)
    ]
    return found or procedure.steps[:position]


def given_by(step: ProcedureStep, tools: Mapping[str, Tool]) -> list[Available]:
    """The values that a step collects, or the fields that its tool declares."""
    if step.collect:
        return [Available(name, _value_types(value)) for name, value in step.collect.items()]
    if step.call is None or step.call not in tools:
        return []
    schema = tools[step.call].result_schema()
    return list(islice(_fields(step.id, schema, schema, 0), _MAX_FIELDS))


def offered_by(procedure: Procedure, steps: Iterable[ProcedureStep], tools: Mapping[str, Tool]) -> list[str]:
    """What these steps give, with any other field of their results that the procedure already uses."""
    used = sorted({each for step in procedure.steps for each in references_of(step) if "." in each})
    offered = []
    for step in steps:
        offered += [each.reference for each in given_by(step, tools)]
        offered += [each for each in used if step.call and root_of(each) == step.id]
    return list(dict.fromkeys(offered))


def references_of(step: ProcedureStep) -> list[str]:
    try:
        return step.references
    except ValueError:  # An outline's step may have a brace without its partner.
        return []


def _value_types(value: Value) -> frozenset[str]:
    json_type = "string" if value.options else JSON_TYPES.get(value.type)
    return frozenset([json_type] if json_type else [])


def _fields(reference: str, schema: Schema, root: Schema, depth: int) -> Iterator[Available]:
    forms = possible_types(schema, root, through_lists=False)
    properties = {name: each for form in forms for name, each in form.get("properties", {}).items()}
    types = types_of(schema, root)
    if not properties and types != {"object"}:
        yield Available(reference, types, _item_fields(schema, root) if "array" in types else ())
    if depth < _MAX_DEPTH:
        for name, each in properties.items():
            if REFERENCE.fullmatch(f"{reference}.{name}") and "." not in name:
                yield from _fields(f"{reference}.{name}", each, root, depth + 1)
    if not properties and ("object" in types or not (types or depth)):
        yield Available(f"{reference}.")


def _item_fields(schema: Schema, root: Schema) -> tuple[str, ...]:
    items = possible_types(schema, root, through_lists=True)
    names = dict.fromkeys(name for item in items for name in item.get("properties", ()))
    return tuple(islice(filter(REFERENCE.fullmatch, names), _MAX_FIELDS))


def types_of(schema: Any, root: Schema) -> frozenset[str]:
    """The JSON types that a schema allows, other than null."""
    names = {form.get("type") for form in possible_types(schema, root, through_lists=False)}
    return frozenset("number" if name == "integer" else name for name in names if name and name != "null")
