"""Reads as much of a procedure as it can from a file that may have errors, so that it can be drawn."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from agents_app.engine.config import Document, Problems, parse_document
from agents_app.engine.config.nodes import KeyPath
from agents_app.engine.procedures.schema import (
    END,
    MAX_STEPS,
    STEP_KEYS,
    Branch,
    HandOver,
    Name,
    Procedure,
    ProcedureStep,
    StepKind,
    Value,
)

#: Stands for words that are missing or wrong.
UNKNOWN = "…"
_NAME: TypeAdapter[str] = TypeAdapter(Name)


def is_name(text: object) -> bool:
    try:
        _NAME.validate_python(text)
    except ValidationError:
        return False
    return True


def as_mapping(written: Any) -> dict[str, Any]:
    return written if isinstance(written, dict) else {}


def as_list(written: Any) -> list[Any]:
    return written if isinstance(written, list) else []


def kind_of(step: Mapping[str, Any]) -> StepKind:
    """The kind that a step was meant to be."""
    with_a_value = [kind for kind in STEP_KEYS if step.get(kind) is not None]
    named = [kind for kind in STEP_KEYS if kind in step]
    return next(iter(with_a_value or named), "say")


def is_valid_step(step: Any) -> bool:
    """By the rules for a file, in which a number may stand for a text."""
    document = parse_document("step.json", json.dumps(step), Problems())
    return document is not None and document.validate(ProcedureStep) is not None


def outline_of(path: str, text: str) -> Procedure:
    """Its steps are in the file's order. One whose id is wrong or repeated has its number as its id."""
    document = parse_document(path, text, Problems())
    if document is None:
        return Procedure.model_construct(name="", when="", steps=[])
    steps: dict[str, ProcedureStep] = {}
    for index, written in enumerate(as_list(document.data.get("steps"))[:MAX_STEPS]):
        step_id = as_mapping(written).get("id")
        if not is_name(step_id) or step_id in steps or step_id == END:
            step_id = index + 1
        step = document.validate(ProcedureStep, ("steps", index)) or _sketch(document, ("steps", index))
        steps[str(step_id)] = step.model_copy(update={"id": str(step_id)})
    name, when = (str(document.data.get(key) or "") for key in ("name", "when"))
    return Procedure.model_construct(name=name, when=when, steps=list(steps.values()))


def _sketch(document: Document, at: KeyPath) -> ProcedureStep:
    """A step made of those of its parts that are valid."""
    written = as_mapping(document.get(at))
    kind = kind_of(written)
    parts: dict[str, Any] = {}
    for name, field in ProcedureStep.model_fields.items():
        key = field.alias or name
        if key in written and key in (kind, *STEP_KEYS[kind]):
            parts[name] = document.validate(field.annotation, (*at, key))
    parts = {name: part for name, part in parts.items() if part is not None}
    if kind == "collect" and kind not in parts:
        names = as_mapping(written.get(kind))
        values = {name: document.validate(Value, (*at, kind, name)) or Value() for name in names}
        parts[kind] = values or {UNKNOWN: Value()}
    parts.setdefault(kind, HandOver(reason=UNKNOWN) if kind == "hand_over" else UNKNOWN)
    if "next" not in parts and "next" in STEP_KEYS[kind]:
        positions = range(len(as_list(written.get("next"))))
        parts["next"] = list(filter(None, (document.validate(Branch, (*at, "next", n)) for n in positions)))
    return ProcedureStep.model_construct(id="", **parts)
