"""One search of a text or JSON data: find every value first, then rewrite.

Finding comes first so that a value named late ("... that is my phone") is also caught where it came earlier.
Starting a search costs more than reading a short text, so each column's values are joined and read as one.
`benchmarks/redaction_results.py` measures the effect.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from typing import Any

from guardrails_app.engine.redaction import keys
from guardrails_app.engine.redaction.columns import Change, Column, Columns, Scalar, as_text
from guardrails_app.engine.redaction.context import BOUNDARY, MONEY, OTHER, Cue
from guardrails_app.engine.redaction.finder import Finder
from guardrails_app.engine.redaction.known import KnownValues, is_amount
from guardrails_app.engine.redaction.normalise import NormalisedText
from guardrails_app.engine.redaction.spans import LITERAL, Span, merge

#: Far quicker to search for than the placeholder itself.
_ENDS_A_PLACEHOLDER = re.compile(r"\](?:(?<=[0-9].)|(?<=[0-9][ \\].)|(?<=[0-9] \\.))|_(?<=[A-Z0-9\\].)[0-9]")


class _Joined:
    """Some of a column's values, joined into one text. No built-in kind can match across two of them."""

    def __init__(self, column: Column, values: list[Scalar]) -> None:
        self.column, self.values = column, values
        self.texts = [value if isinstance(value, str) else as_text(value) for value in values]
        self.normalised = NormalisedText(BOUNDARY.join(self.texts))

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(text) + len(BOUNDARY) for text in self.texts)]

    def indexes_overlapping(self, places: Iterable[tuple[int, int]]) -> list[int]:
        """The indexes of the values that these parts of the joined text overlap."""
        indexes: set[int] = set()
        for start, end in places:
            indexes.update(range(bisect_right(self._starts, start) - 1, bisect_right(self._starts, end - 1)))
        return sorted(indexes)

    def by_value(self, spans: Iterable[Span]) -> dict[int, list[Span]]:
        """Convert spans of the joined text into spans of each value, by the value's index."""
        if len(self.texts) == 1:
            found = list(spans)
            return {0: found} if found else {}
        each: dict[int, list[Span]] = {}
        for start, end, kind in spans:
            index = bisect_right(self._starts, start) - 1
            offset, size = self._starts[index], len(self.texts[index])
            if start - offset < size:
                each.setdefault(index, []).append(Span(start - offset, min(end - offset, size), kind))
        return each


class Scan:
    """The personal values in one piece of data. What is found is added to `known`."""

    def __init__(self, data: Any, finder: Finder, known: KnownValues) -> None:
        self._columns, self._finder, self._known = Columns(data), finder, known
        self._known_searched = 0
        self._joined = [
            _Joined(column, _searchable_values(column)) for column in self._columns if column.values
        ]
        for joined in self._joined:
            self._read(joined)

    def _read(self, joined: _Joined) -> None:
        finder, cue = self._finder, joined.column.cue
        found: dict[int, list[Span]] = {}
        if cue.field in finder.fields:
            wholes = (keys.value_of(text, cue.field) for text in joined.texts)
            found = {index: [whole] for index, whole in enumerate(wholes) if whole}
        if len(found) < len(joined.texts):
            for index, spans in joined.by_value(finder.builtins(joined.normalised, cue)).items():
                found[index] = [*spans, *found.get(index, ())]
        # If two kinds match a value, the first in the list wins, so custom kinds go before built-in ones.
        for index in joined.indexes_overlapping(finder.custom_places(joined.normalised)):
            found[index] = [*finder.custom(joined.texts[index]), *found.get(index, ())]
        if finder.has_recognisers:
            for index, text in enumerate(joined.texts):
                found[index] = [*found.get(index, ()), *finder.recognised(text)]
        for index, spans in found.items():
            value, text = joined.values[index], joined.texts[index]
            spans = merge(spans) if len(spans) > 1 else spans
            if not isinstance(value, str):
                spans = [span for span in spans if _fits_a_number(span, text, cue, finder)]
            if spans:
                joined.column.spans[value] = spans
            for start, end, kind in spans:
                self._known.add(text[start:end], kind)

    def found_any(self) -> bool:
        return any(column.spans for column in self._columns)

    def find_literals(self, placeholder: re.Pattern[str]) -> None:
        """Mark the text that only looks like a placeholder."""
        for joined in self._joined:
            text = joined.normalised.original
            if _ENDS_A_PLACEHOLDER.search(text):
                literals = (Span(*found.span(), LITERAL) for found in placeholder.finditer(text))
                for index, spans in joined.by_value(literals).items():
                    _add(joined, index, spans)

    @cached_property
    def _uncovered(self) -> list[_Joined]:
        """The values that are not replaced whole, and so may still hold a known value."""
        parts = []
        for joined in self._joined:
            spans = joined.column.spans
            left = [
                value
                for value, text in zip(joined.values, joined.texts, strict=True)
                if value not in spans or spans[value][0][:2] != (0, len(text))
            ]
            if left:
                parts.append(joined if len(left) == len(joined.values) else _Joined(joined.column, left))
        return parts

    def find_known(self) -> bool:
        """Look for the values that have become known since the last call. True if any covers more text."""
        if self._known_searched == len(self._known):
            return False
        newer = self._known.since(self._known_searched)
        self._known_searched = len(self._known)
        grew = False
        for joined in self._uncovered:
            for index, spans in joined.by_value(newer.find(joined.normalised)).items():
                text, cue = joined.texts[index], joined.column.cue
                grew |= _add(joined, index, [span for span in spans if not is_amount(text, span, cue)])
        return grew

    def rewrite(self, change: Change) -> Any:
        """Copy the data, calling `change` to replace each string, number and key that has spans."""
        self.find_known()
        return self._columns.rewritten(change)


def _add(joined: _Joined, index: int, spans: list[Span]) -> bool:
    """Add spans to the value at `index`. Return whether that changed its spans."""
    value = joined.values[index]
    before = joined.column.spans.get(value, [])
    after = merge([*before, *spans])
    if after != before:
        joined.column.spans[value] = after
    return after != before


def _searchable_values(column: Column) -> list[Scalar]:
    """Leave out numbers with a fraction: they are measurements or amounts, unless the key says otherwise."""
    if column.cue.field or column.cue.kind not in ("", MONEY, OTHER):
        return list(column.values)
    return [value for value in column.values if not isinstance(value, float) or value.is_integer()]


def _fits_a_number(span: Span, text: str, cue: Cue, finder: Finder) -> bool:
    """Whether a match in a JSON number counts.

    Most JSON numbers are amounts, counts and times, so a built-in kind needs a matching key or a card's
    checksum.
    """
    if span.kind in (cue.kind, finder.fields.get(cue.field)):
        return True
    if cue.kind == MONEY or not text.isdigit():
        return False
    if span.kind == "card":
        return len(text) >= 13
    return not finder.is_builtin(span.kind) and (cue.kind != OTHER or span.end - span.start == len(text))
