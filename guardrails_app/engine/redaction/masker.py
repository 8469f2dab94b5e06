"""One conversation's placeholders."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from guardrails_app.engine.redaction.answers import asks_for_code, possible_codes
from guardrails_app.engine.redaction.context import Cue
from guardrails_app.engine.redaction.finder import Finder
from guardrails_app.engine.redaction.known import KnownValues
from guardrails_app.engine.redaction.links import links_in, puts_value_in_link
from guardrails_app.engine.redaction.scan import Scalar, as_text, rewrite, strings_in, walk
from guardrails_app.engine.redaction.spans import LITERAL, Span, merge, replace

_PARTS = re.compile(r"([A-Za-z][A-Za-z0-9_]*?)[_ -]?([0-9]+)")


def placeholder_pattern(kinds: Iterable[str]) -> re.Pattern[str]:
    """A placeholder, and what models make of one: another case, Markdown escapes, a space, no brackets.

    Masking hides whatever this matches and restoring reads nothing else, which makes the round trip exact.
    The bare form may not touch a bracket, so that putting a placeholder beside a text cannot create one.
    """
    each = sorted({kind.upper() for kind in (*kinds, LITERAL)})
    names = "|".join(each)
    # Every alternative opens with a fixed character, which lets the search skip ahead.
    bare = "|".join(rf"{name[0]}(?<![\w\]].){name[1:]}\\?_[0-9]{{1,9}}(?![\w\[])" for name in each)
    inner = rf" ?(?:[A-Za-z](?:[A-Za-z0-9]|\\?_){{0,63}}\\?_|(?ai:{names})[ -])[0-9]{{1,9}} ?"
    return re.compile(rf"\[{inner}\]|\\\[{inner}\\\]|{bare}")


class ConversationMasker:
    """`placeholders` maps each placeholder to its value: `{"[EMAIL_1]": "a@example.com"}`."""

    def __init__(self, finder: Finder, pattern: re.Pattern[str], placeholders: dict[str, Any]) -> None:
        self._finder = finder
        self._pattern = pattern
        self._values = placeholders
        self._names: dict[Scalar, str] = {}
        self._counts: dict[str, int] = {}
        self._known = KnownValues()
        self._indexed = 0

    def mask(self, text: str) -> str:
        return str(self.mask_data(text))

    def mask_data(self, data: Any) -> Any:
        if self._indexed != len(self._values):  # at first, or after another masker added to them
            self._index()
        return rewrite(data, self._finder, self._known, self._swap)

    def learn(self, answer: str, question: str, earlier: Sequence[str] = ()) -> None:
        if self._finder.finds("cvv") and (codes := possible_codes(answer)) and asks_for_code(question):
            self._index()
            for start, end, kind in codes:
                self._name(answer[start:end], kind)
                self._known.add(answer[start:end], kind)

    def unmask(self, text: str) -> str:
        """A placeholder that this conversation never gave out is left as it is."""
        if not self._values or not ("[" in text or "_" in text):
            return text
        return self._pattern.sub(lambda found: as_text(self._value(found[0])), text)

    def unmask_data(self, data: Any) -> Any:
        return walk(data, self._restore)

    def puts_value_in_link(self, data: Any, sources: Iterable[Any] = ()) -> bool:
        @cache
        def allowed() -> set[str]:
            return {link for source in sources for text in strings_in(source) for link in links_in(text)}

        for text in strings_in(data) if self._values else ():
            pieces = self._restored_pieces(text)
            if len(pieces) > 1 and puts_value_in_link(pieces, allowed):
                return True
        return False

    def _restored_pieces(self, text: str) -> list[str]:
        """The restored text, cut so that every second piece is a personal value."""
        pieces, position = [""], 0
        for found in self._pattern.finditer(text):
            value = as_text(self._value(found[0]))
            pieces[-1] += text[position : found.start()]
            if self._pattern.fullmatch(value):  # never given out, or a literal
                pieces[-1] += value
            else:
                pieces += [value, ""]
            position = found.end()
        pieces[-1] += text[position:]
        return pieces

    def _restore(self, value: Scalar, _: Cue) -> Scalar:
        if not isinstance(value, str):
            return value
        return self._value(value) if self._pattern.fullmatch(value) else self.unmask(value)

    def _value(self, written: str) -> Scalar:
        parts = _PARTS.fullmatch(written.replace("\\", "").strip("[] "))
        value: Scalar = self._values.get(f"[{parts[1].upper()}_{parts[2]}]", written) if parts else written
        return value

    def _index(self) -> None:
        for name, value in self._values.items():
            kind, _, number = name[1:-1].lower().rpartition("_")
            self._names[value] = name
            self._counts[kind] = max(self._counts.get(kind, 0), int(number))
            if kind != LITERAL:
                self._known.add(as_text(value), kind)
        self._indexed = len(self._values)

    def _swap(self, value: Scalar, spans: list[Span]) -> Scalar:
        if not isinstance(value, str):
            return self._name(value, spans[0].kind) if spans else value
        if "[" in value or "_" in value:
            spans = merge(
                [*spans, *(Span(*found.span(), LITERAL) for found in self._pattern.finditer(value))]
            )
        return replace(value, spans, lambda span: self._name(value[span.start : span.end], span.kind))

    def _name(self, value: Scalar, kind: str) -> str:
        if value not in self._names:
            self._counts[kind] = self._counts.get(kind, 0) + 1
            name = self._names[value] = f"[{kind.upper()}_{self._counts[kind]}]"
            self._values[name] = value
            self._indexed += 1
        return self._names[value]
