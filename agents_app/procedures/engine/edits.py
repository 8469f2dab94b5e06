"""Edits to the text of a procedure's file. Each keeps the comments and the layout of all that it leaves."""

import re
from collections.abc import Mapping
from typing import Any

from agents_app.engine.config import Problems, editing, parse_document
from agents_app.engine.config.writing import inline
from agents_app.engine.config.yaml_patch import fingerprint
from agents_app.engine.templates import REFERENCE
from agents_app.procedures.engine.outline import as_list, as_mapping

Renames = Mapping[str, str]

_BRACES = re.compile(r"\{\{|\}\}|\{(" + REFERENCE.pattern + r")\}")
#: The keys of a step whose texts may have names in braces.
_TEMPLATE_KEYS = ("ask", "with", "summary", "say", "hand_over")


def written_steps(path: str, text: str) -> list[Any]:
    document = parse_document(path, text, Problems())
    return as_list(document.data.get("steps")) if document else []


def insert_step(path: str, text: str, position: int, step: Mapping[str, Any]) -> str:
    steps = written_steps(path, text)
    steps.insert(position, step)
    return editing.set_value(text, ("steps",), steps, path)


def move_step(path: str, text: str, index: int, position: int) -> str:
    steps = written_steps(path, text)
    steps.insert(position, steps.pop(index))
    return editing.set_value(text, ("steps",), steps, path)


def keeping_unedited(written: Any, shown: Any, typed: Any) -> Any:
    """`typed`, except that each part which is still as it was `shown` stays as the file has it.

    A form cannot show every spelling of a value, nor a key that it has no field for.
    """
    if fingerprint(shown) == fingerprint(typed):
        return written
    if not all(isinstance(each, dict) for each in (written, shown, typed)):
        return typed
    merged = {key: value for key, value in written.items() if key in typed or key not in shown}
    for key, value in typed.items():
        if key in written and key in shown:
            merged[key] = keeping_unedited(written[key], shown[key], value)
        elif key not in shown or fingerprint(shown[key]) != fingerprint(value):
            merged[key] = value
    return merged


def rename_values(path: str, text: str, index: int, renames: Renames) -> str:
    """Rename keys of a step's `collect` where they stand, since their order is the order of the questions."""
    document = parse_document(path, text, Problems())
    step = document.root.find(("steps", index)) if document and renames else None
    values = step.entries["collect"][1] if step and not step.alias and "collect" in step.entries else None
    if document is None or values is None or values.alias:
        return text
    text = document.text
    for name, (key, _) in reversed(values.entries.items()):
        if name in renames:
            text = text[: key.start] + inline(renames[name], key.style) + text[key.end :]
    return text


def follow_renames(path: str, text: str, *, targets: Renames, roots: Renames) -> str:
    """`targets` renames steps where a branch leads to them. `roots` renames values and results."""
    if not targets and not roots:
        return text
    steps = written_steps(path, text)
    for step in map(as_mapping, steps):
        _follow_in_step(step, targets, roots)
    return editing.set_value(text, ("steps",), steps, path)


def _follow_in_step(step: dict[str, Any], targets: Renames, roots: Renames) -> None:
    branches = [as_mapping(branch) for branch in as_list(step.get("next"))]
    for holder, key in [(step, "next"), (step, "if_declined"), *((branch, "go_to") for branch in branches)]:
        if isinstance(holder.get(key), str):
            holder[key] = targets.get(holder[key], holder[key])
    values = as_mapping(step.get("collect")).values()
    sources = [as_mapping(as_mapping(value).get("options_from")) for value in values]
    for holder, key in [*((branch, "if") for branch in branches), *((source, "from") for source in sources)]:
        if isinstance(holder.get(key), str):
            holder[key] = _with_new_root(holder[key], roots)
    for key in step.keys() & _TEMPLATE_KEYS:
        step[key] = _in_templates(step[key], roots)


def _with_new_root(reference: str, roots: Renames) -> str:
    root, dot, rest = reference.partition(".")
    return roots.get(root, root) + dot + rest


def _in_templates(data: Any, roots: Renames) -> Any:
    if isinstance(data, dict):
        return {key: _in_templates(each, roots) for key, each in data.items()}
    if isinstance(data, list):
        return [_in_templates(each, roots) for each in data]
    if isinstance(data, str):
        return _BRACES.sub(
            lambda found: f"{{{_with_new_root(found[1], roots)}}}" if found[1] else found[0], data
        )
    return data
