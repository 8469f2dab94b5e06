"""One pass over a text or JSON data: find every value first, then rewrite.

Finding comes first so that a value named late ("... that is my phone") is also caught where it came earlier.
"""

from collections.abc import Callable, Iterator
from typing import Any

from guardrails_app.engine.redaction.context import MONEY, NO_CUE, OTHER, Cue, cue_of_key
from guardrails_app.engine.redaction.finder import Finder
from guardrails_app.engine.redaction.known import KnownValues
from guardrails_app.engine.redaction.reading import Reading
from guardrails_app.engine.redaction.spans import KINDS, Span, merge

Scalar = str | int | float


def walk(data: Any, visit: Callable[[Scalar, Cue], Any]) -> Any:
    """A copy of JSON data with each string, number and key replaced by what `visit` makes of it."""
    keys: dict[tuple[str, Cue], tuple[Any, Cue]] = {}  # the rows of a table repeat theirs

    def copy(node: Any, cue: Cue) -> Any:
        if isinstance(node, str | int | float):
            return node if isinstance(node, bool) else visit(node, cue)
        if isinstance(node, list | tuple):
            return [copy(item, cue) for item in node]
        if not isinstance(node, dict):
            return node
        entries: dict[Any, Any] = {}
        for key, value in node.items():
            text = str(key)
            if (text, cue) not in keys:
                keys[text, cue] = str(visit(text, NO_CUE)), cue_of_key(text, cue)
            name, below = keys[text, cue]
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


def rewrite(
    data: Any, finder: Finder, known: KnownValues, change: Callable[[Scalar, list[Span]], Any]
) -> Any:
    """Call `change` with each scalar and its spans (perhaps none). What is found is added to `known`."""
    found: dict[tuple[str, bool, Cue], tuple[Reading, list[Span]]] = {}

    def learn(value: Scalar, cue: Cue) -> Scalar:
        text, is_text = as_text(value), isinstance(value, str)
        if (text, is_text, cue) not in found:
            reading = Reading(text)
            spans = finder.find(reading, cue)
            if not is_text:
                spans = [span for span in spans if _fits_a_number(span, text, cue)]
            found[text, is_text, cue] = reading, spans
            for start, end, kind in spans:
                known.add(text[start:end], kind)
        return value

    def apply(value: Scalar, cue: Cue) -> Any:
        reading, spans = found[as_text(value), isinstance(value, str), cue]
        again = known.find(reading, cue)
        return change(value, merge(spans + again) if again else spans)

    if isinstance(data, str):
        return apply(learn(data, NO_CUE), NO_CUE)
    walk(data, learn)
    return walk(data, apply)


def _fits_a_number(span: Span, text: str, cue: Cue) -> bool:
    """Most JSON numbers are amounts, counts and times, so one needs its key's word or a card's checksum."""
    if span.kind == cue.kind:
        return True
    if cue.kind == MONEY or not text.isdigit():
        return False
    if span.kind == "card":
        return len(text) >= 13
    return span.kind not in KINDS and (cue.kind != OTHER or span.end - span.start == len(text))
