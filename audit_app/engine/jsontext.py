"""Encodes any value as ASCII JSON, so that a step can be recorded whatever a tool or customer put in it."""

import dataclasses
import json
import math
from collections.abc import Mapping
from datetime import date, time
from typing import Any

from pydantic import BaseModel

MAX_DEPTH = 100
_MAX_INT_BITS = 4096


def _substitute(value: Any) -> Any:
    """The value to encode in place of one that JSON has no type for."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return list(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return str(value)


_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_substitute).encode


def _json_safe(value: Any, parents: tuple[int, ...]) -> Any:
    """A copy of `value` that can always be encoded. `parents` are the ids of the containers around it."""
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if isinstance(value, int):
        return value if value.bit_length() <= _MAX_INT_BITS else hex(value)
    if value is None or isinstance(value, str):
        return value
    if id(value) in parents:
        return "[contains itself]"
    if len(parents) >= MAX_DEPTH:
        return "[nested too deeply]"
    parents = (*parents, id(value))
    if isinstance(value, dict):
        return {str(_json_safe(key, parents)): _json_safe(item, parents) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_safe(item, parents) for item in value]
    return _json_safe(_substitute(value), parents)


def to_json(value: Any) -> str:
    """NUL and lone surrogates are escaped. NaN, infinities and what JSON has no type for become text."""
    try:
        text = _encode(value)
    except (ValueError, TypeError, RecursionError):
        return _encode(_json_safe(value, ()))
    # Data that was just shallow enough to encode here might overflow the stack of the code that reads it.
    if len(text) > 2 * MAX_DEPTH and text.count("[") + text.count("{") > MAX_DEPTH:
        return _encode(_json_safe(value, ()))
    return text
