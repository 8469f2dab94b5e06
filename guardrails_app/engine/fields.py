"""Reads values from a tool's arguments and results, for the rules that check them."""

import json
from decimal import Decimal, InvalidOperation
from typing import Any

from agents_app.engine.bridge.types import Message

_EXACT = json.JSONDecoder(parse_float=Decimal)


def values_at(data: Any, path: str) -> list[Any]:
    """The values at a dotted path. A list on the way stands for each of its items; a missing key is None."""
    found = _items([data])
    for key in path.split(".") if path else ():
        found = _items([each.get(key) if isinstance(each, dict) else None for each in found])
    return found


def arguments_at(args: dict[str, Any], path: str) -> list[Any]:
    """As `values_at`, but a single value where fields were expected stands for itself, and so is checked."""
    found: list[Any] = [args]
    for key in path.split("."):
        found = _items([each.get(key) if isinstance(each, dict) else each for each in found])
    return found


def _items(values: list[Any]) -> list[Any]:
    return [item for each in values for item in (_items(each) if isinstance(each, list) else [each])]


def amount_of(value: Any) -> Decimal | None:
    """None unless the value is a finite number."""
    try:
        amount = Decimal(str(value))
    except InvalidOperation:
        return None
    return amount if amount.is_finite() else None


def result_of(message: Message) -> Any:
    """The data of a tool's result, with its numbers exact. A failed call has none."""
    if message.is_error:
        return None
    try:
        return _EXACT.decode(message.content)
    except ValueError:
        return message.content
