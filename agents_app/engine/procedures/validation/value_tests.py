"""Checks that each test of a collected value suits that value's type and options."""

from collections.abc import Iterator
from typing import Any

from agents_app.engine.config import did_you_mean, quoted
from agents_app.engine.procedures.schema import Branch, Procedure, Value
from agents_app.engine.procedures.validation.faults import Fault, placed_branches
from agents_app.engine.procedures.values import YES_NO, is_date
from agents_app.engine.procedures.wording import TYPE_LABELS


def faults(procedure: Procedure) -> Iterator[Fault]:
    for at, branch in placed_branches(procedure):
        if value := procedure.values.get(branch.subject or ""):
            yield from (Fault((*at, branch.tests[0]), message) for message in _faults(branch, value))


def compared_with(branch: Branch) -> list[Any]:
    """The values of `equals` or `one_of`."""
    return list(branch.one_of or ()) if branch.equals is None else [branch.equals]


def _faults(branch: Branch, value: Value) -> Iterator[str]:
    name = quoted(branch.subject or "")
    opening = f"{name} is {TYPE_LABELS[value.type]}"
    # The ids that `options_from` gives may be texts or numbers.
    if branch.tests[0] in ("above", "below") and value.type != "number" and not value.options_from:
        yield f'{opening}, and "{branch.tests[0]}" tests only a number.'
    for expected in compared_with(branch):
        is_number = not isinstance(expected, str | bool)
        if value.type == "yes_no":
            if str(expected).lower() not in YES_NO:
                yield f"{opening}, so compare it with true or false."
        elif value.type == "number":
            if not is_number:
                yield f"{opening}, so compare it with a number, without quotes or a thousands separator."
        elif value.type == "date":
            if not is_date(str(expected)):
                yield f"{opening}, so compare it with one in the form 2026-07-20."
        elif value.options:
            yield from _option_faults(name, expected, [option.id for option in value.options])
        elif not isinstance(expected, str) and not (is_number and value.options_from):
            yield f'{opening}, so put what it is compared with in quotes: "{str(expected).lower()}".'


def _option_faults(name: str, expected: Any, ids: list[str]) -> Iterator[str]:
    text = str(expected).lower() if isinstance(expected, bool) else str(expected)
    if text not in ids:
        hint = did_you_mean(text, ids) or f" Its options are: {', '.join(ids[:20])}."
        yield f"{name} has no option {quoted(text)}.{hint}"
    elif isinstance(expected, bool) or not (isinstance(expected, str) or all(map(str.isdecimal, ids))):
        yield f'The options of {name} are texts, so put this one in quotes: "{text}".'
