"""Collected values: their types and options, and how a template uses them."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from agents_app.engine.confirmations.wording import shown
from agents_app.engine.languages import in_language
from agents_app.engine.procedures.run import ProcedureRun
from agents_app.engine.procedures.schema import OptionSource, Procedure, Value
from agents_app.engine.templates import MISSING, fill, only_reference, value_at

MAX_TEXT_LENGTH = 1000
#: With at most 15 digits, a number is the same as a float and as text.
_NUMBER = re.compile(r"-?(?=(?:\.?[0-9]){1,15}$)[0-9]+(?:\.[0-9]+)?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
#: How much of the start of a text a result must hold to count as repeating it. A tool may have cut it short.
_ECHO_LENGTH = 12
YES_NO = {"yes": True, "no": False, "true": True, "false": False}
#: What a value of each type must be, in words for the model.
EXPECTED = {
    "text": f"a text of 1 to {MAX_TEXT_LENGTH:,} characters",
    "number": "a number of up to 15 digits, with no currency or thousands separator",
    "date": "a date in the form 2026-07-20",
    "yes_no": "true or false",
    "choice": "the id of one of its options",
}


class ProcedureError(Exception):
    """A run cannot go on, so a person takes over. The message is for staff, and quotes no value."""


def parsed(value: Value, given: Any, run: ProcedureRun) -> Any:
    """What the model gave, as the value's type. Raises `ValueError`, which says what was expected."""
    text = str(given).strip() if isinstance(given, str | int | float) else ""
    if value.type == "text" and isinstance(given, str) and 0 < len(text) <= MAX_TEXT_LENGTH:
        return text
    if value.type == "number" and _NUMBER.fullmatch(text):
        number = Decimal(text)
        return int(number) if number == number.to_integral_value() else float(number)
    if value.type == "yes_no" and text.lower() in YES_NO:
        return YES_NO[text.lower()]
    if value.type == "date" and is_date(text):
        return text
    if value.type == "choice":
        ids = {str(each): each for each, _ in options_of(value, run, ())}
        if text in ids:
            return ids[text]
        raise ValueError(f"one of: {', '.join(ids)}")
    raise ValueError(EXPECTED[value.type])


def is_date(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return _DATE.fullmatch(text) is not None


def options_of(value: Value, run: ProcedureRun, languages: Sequence[str]) -> list[tuple[Any, str]]:
    """Each answer to a `choice` or a `yes_no`, with its label. Other types have none."""
    if value.type == "yes_no":
        return [(answer, shown(answer, languages)) for answer in (True, False)]
    if value.options_from is None:
        return [(option.id, in_language(option.label or option.id, languages)) for option in value.options]
    items = run.look_up(value.options_from.source)
    if not isinstance(items, list) or not items:
        raise ProcedureError(f"{value.options_from.source} has no items to choose from")
    return [_option_of(item, value.options_from, languages) for item in items]


def labels_of(
    values: Mapping[str, Any], procedure: Procedure, run: ProcedureRun, languages: Sequence[str]
) -> dict[str, str]:
    """For staff, the label of each chosen option. A record keeps its id, by which they can look it up."""
    labels = {}
    for name, given in values.items():
        value = procedure.values[name]
        if value.type == "choice":
            label = dict(options_of(value, run, languages))[given]
            labels[name] = f"{label} ({given})" if value.options_from else label
    return labels


def _option_of(item: Any, source: OptionSource, languages: Sequence[str]) -> tuple[Any, str]:
    answer = value_at(item, source.id)
    if not isinstance(answer, str | int):
        raise ProcedureError(f"An item of {source.source} has no {source.id}")
    label = in_language(source.label, languages)
    return answer, fill(label, lambda field: _on_one_line(value_at(item, field), languages))


def _on_one_line(value: Any, languages: Sequence[str]) -> str:
    if not isinstance(value, str):
        return shown(value, languages)
    return " ".join("".join(char if char.isprintable() else " " for char in value).split())


def _required(reference: str, run: ProcedureRun) -> Any:
    value = run.look_up(reference)
    if value is MISSING or value is None:
        raise ProcedureError(f"{reference} has no value")
    return value


def is_from_model(reference: str, procedure: Procedure, run: ProcedureRun) -> bool:
    """Whether it is a collected value, or a result in which a tool has repeated a collected text."""
    if reference in procedure.values:
        return True
    result = _letters_and_digits(str(run.look_up(reference)))
    texts = (given for name, given in run.values.items() if procedure.values[name].type == "text")
    starts = (_letters_and_digits(text)[:_ECHO_LENGTH] for text in texts)
    return any(start and start in result for start in starts)


def _letters_and_digits(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def filled_words(
    template: str, procedure: Procedure, run: ProcedureRun, languages: Sequence[str], *, quote_results: bool
) -> str:
    """A text for the customer or for staff. What the model wrote is quoted unless it is plain."""

    def text_of(reference: str) -> str:
        value = _required(reference, run)
        collected = procedure.values.get(reference)
        if collected and collected.options:
            return dict(options_of(collected, run, languages))[value]
        is_quoted = quote_results or is_from_model(reference, procedure, run)
        return shown(value, languages) if is_quoted else _on_one_line(value, languages)

    return fill(template, text_of)


def filled_arguments(template: Any, run: ProcedureRun) -> Any:
    """A step's `with`. A text that is only one name in braces keeps that value's type."""
    if isinstance(template, dict):
        return {name: filled_arguments(each, run) for name, each in template.items()}
    if isinstance(template, list):
        return [filled_arguments(each, run) for each in template]
    if reference := only_reference(template):
        return None if run.look_up(reference) is None else _required(reference, run)
    if isinstance(template, str):
        return fill(template, lambda name: str(_required(name, run)))
    return template
