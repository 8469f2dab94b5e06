"""One search of a text or JSON data: find every value first, then rewrite.

Finding comes first so that a value named late ("... that is my phone") is also caught where it came earlier.
A table has thousands of strings and numbers, and most hold nothing personal. So they are joined into one
text, which quick searches read to pick out the few that need the detectors.
`benchmarks/redaction_results.py` measures the effect.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any

from guardrails_app.engine.redaction.context import MONEY, NO_CUE, OTHER, Cue, cue_of_key
from guardrails_app.engine.redaction.finder import Finder
from guardrails_app.engine.redaction.known import KnownValues, is_amount
from guardrails_app.engine.redaction.reading import Reading
from guardrails_app.engine.redaction.spans import Span, merge

Scalar = str | int | float


def walk(data: Any, visit: Callable[[Scalar, Cue], Any]) -> Any:
    """A copy of JSON data with each string, number and key replaced by what `visit` makes of it."""
    keys: dict[Cue, dict[str, tuple[str, Cue]]] = {}  # the rows of a table repeat theirs

    def copy(node: Any, cue: Cue) -> Any:
        if isinstance(node, dict):
            return copy_entries(node, cue)
        if isinstance(node, (str, int, float)):
            return node if isinstance(node, bool) else visit(node, cue)
        return [copy(item, cue) for item in node] if isinstance(node, (list, tuple)) else node

    def copy_entries(node: dict[Any, Any], cue: Cue) -> dict[Any, Any]:
        seen = keys.setdefault(cue, {})
        entries: dict[Any, Any] = {}
        for key, value in node.items():
            text = str(key)
            if text not in seen:
                seen[text] = str(visit(text, NO_CUE)), cue_of_key(text, cue)
            name, below = seen[text]
            if name == text:
                name = key
            elif name in entries:  # two keys that were both removed must not lose an entry
                name = f"{name} {len(entries) + 1}"
            entries[name] = copy(value, below)
        return entries

    return copy(data, NO_CUE)


def strings_in(data: Any) -> Iterator[str]:
    """The strings of JSON data, keys included."""
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list | tuple):
        for item in data.items() if isinstance(data, dict) else data:
            yield from strings_in(item)


def as_text(value: Scalar) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


class Scan:
    """The personal values in one piece of data. What is found is added to `known`."""

    def __init__(self, data: Any, finder: Finder, known: KnownValues) -> None:
        self._data, self._known = data, known
        #: Each distinct string or number with the cue of its key, and the spans found in it.
        self._scalars = _scalars_in(data)
        self._spans: dict[tuple[Scalar, Cue], list[Span]] = {}
        self._texts = [as_text(value) for value, _ in self._scalars]
        self._starts = [0, *accumulate(len(text) + 1 for text in self._texts)]
        self._joined = Reading("\n".join(self._texts))
        self._known_searched = 0
        for index in self._worth_reading(finder):
            self._read(index, finder)

    def _worth_reading(self, finder: Finder) -> list[int]:
        if len(self._scalars) == 1:
            return [0]
        picked = {index for index, (_, cue) in enumerate(self._scalars) if cue.field in finder.fields}
        for start, end in finder.places(self._joined):
            picked.update(range(self._index_at(start), self._index_at(end - 1) + 1))
        return sorted(picked)

    def _index_at(self, position: int) -> int:
        return bisect_right(self._starts, position) - 1

    def _read(self, index: int, finder: Finder) -> None:
        (value, cue), text = self._scalars[index], self._texts[index]
        spans = finder.find(self._joined if len(self._texts) == 1 else Reading(text), cue)
        if spans and not isinstance(value, str):
            spans = [span for span in spans if _fits_a_number(span, text, cue, finder)]
        if spans:
            self._spans[value, cue] = spans
        for start, end, kind in spans:
            self._known.add(text[start:end], kind)

    def find_known(self) -> bool:
        """Look for the values that have become known since the last call. True if any covers more text."""
        newer = self._known.since(self._known_searched)
        self._known_searched = len(self._known)
        found: dict[int, list[Span]] = {}
        for start, end, kind in newer.find(self._joined):
            index = self._index_at(start)
            offset = self._starts[index]
            if end - offset <= len(self._texts[index]):
                found.setdefault(index, []).append(Span(start - offset, end - offset, kind))
        grew = False
        for index, spans in found.items():
            scalar, text = self._scalars[index], self._texts[index]
            before = self._spans.get(scalar, [])
            if before and before[0].end - before[0].start == len(text):
                continue
            after = merge([*before, *(span for span in spans if not is_amount(text, span, scalar[1]))])
            if after != before:
                self._spans[scalar], grew = after, True
        return grew

    def found_any(self) -> bool:
        return bool(self._spans)

    def rewrite(self, change: Callable[[Scalar, list[Span]], Any]) -> Any:
        """A copy of the data, made by calling `change` with each scalar and its spans (perhaps none)."""
        self.find_known()
        return walk(self._data, lambda value, cue: change(value, self._spans.get((value, cue), [])))


def _scalars_in(data: Any) -> list[tuple[Scalar, Cue]]:
    if isinstance(data, str):
        return [(data, NO_CUE)]
    distinct: dict[tuple[Scalar, Cue], None] = {}

    def note(value: Scalar, cue: Cue) -> Scalar:
        distinct[value, cue] = None
        return value

    walk(data, note)
    return list(distinct)


def _fits_a_number(span: Span, text: str, cue: Cue, finder: Finder) -> bool:
    """Most JSON numbers are amounts, counts and times, so one needs its key's word or a card's checksum."""
    if span.kind in (cue.kind, finder.fields.get(cue.field)):
        return True
    if cue.kind == MONEY or not text.isdigit():
        return False
    if span.kind == "card":
        return len(text) >= 13
    return not finder.is_builtin(span.kind) and (cue.kind != OTHER or span.end - span.start == len(text))
