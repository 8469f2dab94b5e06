"""Shortens one masked text or tool result, and says so in it.

A result stays valid JSON. No number, link or placeholder is split, since half of one reads as another.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from agents_app.engine.context_window.tokens import estimate_tokens
from agents_app.engine.prompting import to_json

_SUCCEEDED = (
    "This call ran and succeeded. Its result is left out to save room. Do not repeat an action to see it."
)
_FAILED = "This call returned an error, which is left out to save room."
_CUT_RESULT = (
    "This call ran and succeeded, but its result is too long to show in full. Do not treat this part as "
    "complete, and do not repeat an action to see the rest."
)
_CUT_ERROR = "This call returned an error, which is too long to show in full."
_REST = "[the rest is left out]"
#: Data that is nested more deeply than this is shown whole or not at all.
_MAX_DEPTH = 12
#: The tokens for a comma, a colon or a pair of brackets.
_PUNCTUATION = 2
#: The tokens for `_REST`, or for a count of the items or fields that are left out.
_MARKER = 20
#: The fewest tokens that are worth giving to a field which does not fit whole.
_FIELD = 60
#: A character of a number in any script, a Latin word, a link or a placeholder.
_IN_A_VALUE = r"[\dA-Za-z\[\]_.,:/?=&%#@$+*'~-]"
#: A position between two of those, or beside a space in a number such as 12 500.
_INSIDE_A_VALUE = re.compile(rf"(?<={_IN_A_VALUE}){_IN_A_VALUE}|(?<=\d)[^\S\n]\d|(?<=\d[^\S\n])\d")
#: A longer run of such characters is no link, but something like an encoded file. It may be split.
_LONGEST_VALUE = 2000
_INSIDE_A_NUMBER_OR_PLACEHOLDER = re.compile(r"(?<=[\d., ])[\d., ]|\w{0,80}\]")


def result_note(failed: bool) -> str:
    """The JSON that stands for a result which is left out."""
    return to_json({"note": _FAILED if failed else _SUCCEEDED})


def cut_result(result: str, tokens: int, failed: bool) -> str:
    """JSON of about `tokens` at most: a note, and as much of `result` as fits."""
    shown = {"note": _CUT_ERROR if failed else _CUT_RESULT, "partial_result": None}
    return to_json({**shown, "partial_result": _cut(json.loads(result), tokens - _size(shown), 0)})


def cut_text(text: str, tokens: int) -> str:
    """The start of `text`, followed by a marker."""
    # JSON's escapes are counted, since the text may be part of a result.
    most = bisect_right(range(1, len(text)), tokens - _MARKER, key=lambda length: _size(text[:length]))
    end = _cut_position(text, most, _INSIDE_A_VALUE)
    if most - end > _LONGEST_VALUE:
        end = _cut_position(text, most, _INSIDE_A_NUMBER_OR_PLACEHOLDER)
    return f"{text[:end].rstrip()} {_REST}".lstrip()


def share(needs: Sequence[int], room: int) -> list[int]:
    """Divide `room` equally. What a small need leaves unused goes to the larger ones."""
    shares = [0] * len(needs)
    for served, index in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        shares[index] = min(needs[index], max(room, 0) // (len(needs) - served))
        room -= shares[index]
    return shares


def _cut_position(text: str, end: int, forbidden: re.Pattern[str]) -> int:
    while end and forbidden.match(text, end):
        end -= 1
    return end


def _size(value: Any) -> int:
    return estimate_tokens(to_json(value))


def _cut(value: Any, tokens: int, depth: int) -> Any:
    if _size(value) <= tokens:
        return value
    if isinstance(value, str):
        return cut_text(value, tokens)
    if depth < _MAX_DEPTH and tokens > _MARKER + _PUNCTUATION:
        if isinstance(value, list):
            return _cut_list(value, tokens - _MARKER - _PUNCTUATION, depth + 1)
        if isinstance(value, dict):
            return _cut_fields(value, tokens - _MARKER - _PUNCTUATION, depth + 1)
    return _REST


def _cut_list(items: list[Any], tokens: int, depth: int) -> list[Any]:
    """The first items, each of them whole. Only a first item that does not fit is itself cut."""
    kept = []
    for item in items:
        size = _size(item) + _PUNCTUATION
        if size > tokens:
            break
        kept.append(item)
        tokens -= size
    kept = kept or [_cut(items[0], tokens, depth)]
    missing = len(items) - len(kept)
    return [*kept, f"[{missing} more items are left out]"] if missing else kept


def _cut_fields(fields: dict[str, Any], tokens: int, depth: int) -> dict[str, Any]:
    """Long fields are cut and short ones stay, so a total that follows a long list is still shown."""
    sizes = {}
    spare = tokens
    for name, value in fields.items():
        size, name_size = _size(value), _size(name) + _PUNCTUATION
        spare -= name_size + min(size, _FIELD)
        if spare < 0:
            break
        sizes[name] = size
        tokens -= name_size
    shares = share(list(sizes.values()), tokens)
    kept = {name: _cut(fields[name], room, depth) for name, room in zip(sizes, shares, strict=True)}
    missing = len(fields) - len(kept)
    return {**kept, "...": f"[{missing} more fields are left out]"} if missing else kept
