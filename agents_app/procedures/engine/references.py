"""The values and results that a step can use."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from agents_app.engine.procedures.schema import Procedure, ProcedureStep, root_of
from agents_app.engine.templates import REFERENCE
from agents_app.engine.tools import Tool

#: Limits on the fields that are offered from one result. Any other can still be typed.
_MAX_DEPTH = 3
_MAX_FIELDS = 60
_JSON_TYPES = {"text": "string", "date": "string", "number": "number", "yes_no": "boolean"}

Schema = Mapping[str, Any]


@dataclass(frozen=True)
class Available:
    #: As in `amount` or `check.eligible`. One that ends in a dot stands for a field that nobody declared.
    reference: str
    #: The JSON types that it may have. Empty if they are not known.
    types: frozenset[str] = frozenset()


def targets_of(procedure: Procedure, step: ProcedureStep) -> list[str]:
    """Where a run can go from `step`."""
    return [*(branch.go_to for branch in procedure.exits(step)), *filter(None, [step.if_declined])]


def steps_before(procedure: Procedure, step_id: str) -> list[ProcedureStep]:
    """The steps that every run passes on its way to this one. If no run gets there, the steps above it."""
    if step_id not in _reached(procedure):
        ids = list(procedure.by_id)
        return procedure.steps[: ids.index(step_id)]
    others = (step for step in procedure.steps if step.id != step_id)
    return [step for step in others if step_id not in _reached(procedure, avoiding=step.id)]


def _reached(procedure: Procedure, avoiding: str = "") -> set[str]:
    reached: set[str] = set()
    waiting = [procedure.steps[0].id]
    while waiting:
        step = procedure.by_id.get(waiting.pop())
        if step and step.id not in reached and step.id != avoiding:
            reached.add(step.id)
            waiting += targets_of(procedure, step)
    return reached


def given_by(procedure: Procedure, step: ProcedureStep, tools: Mapping[str, Tool]) -> list[Available]:
    """The values that a step collects, or the fields of its call's result."""
    if step.collect:
        return [Available(name, _value_types(value)) for name, value in step.collect.items()]
    if step.call not in tools:
        return []
    schema = tools[step.call or ""].result_schema()
    found = {each.reference: each for each in list(_fields(step.id, schema, schema, 0))[:_MAX_FIELDS]}
    used = {each for other in procedure.steps for each in _references(other) if root_of(each) == step.id}
    return [*(Available(each) for each in sorted(used - found.keys())), *found.values()]


def _references(step: ProcedureStep) -> list[str]:
    try:
        return step.references
    except ValueError:  # An outline's step may have a brace without its partner.
        return []


def _value_types(value: Any) -> frozenset[str]:
    json_type = "string" if value.options else _JSON_TYPES.get(value.type)
    return frozenset([json_type] if json_type else [])


def _fields(reference: str, schema: Schema, root: Schema, depth: int) -> Iterator[Available]:
    forms = alternatives(schema, root)
    types = types_of(schema, root)
    properties = {name: each for form in forms for name, each in form.get("properties", {}).items()}
    if types != {"object"}:
        yield Available(reference, types)
    if depth < _MAX_DEPTH:
        for name, each in properties.items():
            if REFERENCE.fullmatch(f"{reference}.{name}") and "." not in name:
                yield from _fields(f"{reference}.{name}", each, root, depth + 1)
    if not properties and ("object" in types or not (types or depth)):
        yield Available(f"{reference}.")


def alternatives(schema: Any, root: Schema, depth: int = 0) -> list[Schema]:
    """The plain schemas that one stands for, once its references and unions are followed."""
    if not isinstance(schema, Mapping) or depth > 2 * _MAX_DEPTH:
        return []
    if isinstance(pointer := schema.get("$ref"), str):
        target: Any = root
        for key in pointer.split("/")[1:]:
            target = target.get(key) if isinstance(target, Mapping) else None
        return alternatives(target, root, depth + 1)
    members = [member for key in ("anyOf", "oneOf", "allOf") for member in schema.get(key, ())]
    return [schema, *(form for member in members for form in alternatives(member, root, depth + 1))]


def types_of(schema: Any, root: Schema) -> frozenset[str]:
    """The JSON types that a schema allows, other than null."""
    written = [form.get("type", []) for form in alternatives(schema, root)]
    names = {name for each in written for name in ([each] if isinstance(each, str) else each)}
    return frozenset("number" if name == "integer" else name for name in names - {"null"})
