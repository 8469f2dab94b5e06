"""Replaces one conversation's personal values with placeholders, and restores them."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from agents_app.engine.offload import size_of
from agents_app.engine.prompting import to_json
from guardrails_app.engine.redaction.answers import answers_to
from guardrails_app.engine.redaction.columns import Scalar, as_text, strings_in
from guardrails_app.engine.redaction.finder import Finder
from guardrails_app.engine.redaction.known import KnownValues
from guardrails_app.engine.redaction.links import links_in, puts_value_in_link
from guardrails_app.engine.redaction.scan import Scan
from guardrails_app.engine.redaction.spans import LITERAL, Span, merge, replace
from guardrails_app.engine.redaction.split_cards import split_card

_PARTS = re.compile(r"([A-Za-z][A-Za-z0-9_]*?)[_ -]?([0-9]+)")


def placeholder_pattern(kinds: Iterable[str]) -> re.Pattern[str]:
    """A pattern for placeholders, also as models alter them: in another case, escaped, spaced or unbracketed.

    Masking replaces everything that this matches, and restoring reads nothing else, so the round trip is
    exact. The form without brackets may not touch a bracket, so that a placeholder beside other text cannot
    create a new match.
    """
    each = sorted({kind.upper() for kind in (*kinds, LITERAL)})
    names = "|".join(each)
    # Every alternative opens with a fixed character, which lets the search skip ahead.
    bare = "|".join(rf"{name[0]}(?<![\w\]].){name[1:]}\\?_[0-9]{{1,9}}(?![\w\[])" for name in each)
    inner = rf" ?(?:[A-Za-z](?:[A-Za-z0-9]|\\?_){{0,63}}\\?_|(?ai:{names})[ -])[0-9]{{1,9}} ?"
    return re.compile(rf"\[{inner}\]|\\\[{inner}\\\]|{bare}")


@dataclass(slots=True)
class _Masked:
    scan: Scan
    text: str | None = None


class ConversationMasker:
    """`placeholders` maps each placeholder to its value: `{"[EMAIL_1]": "a@example.com"}`."""

    def __init__(self, finder: Finder, pattern: re.Pattern[str], placeholders: dict[str, Any]) -> None:
        self._finder = finder
        self._pattern = pattern
        self._values = placeholders
        self._placeholders_by_value: dict[Scalar, str] = {}
        self._counts: dict[str, int] = {}
        self._known = KnownValues()
        self._indexed = 0
        self._texts: dict[str, _Masked] = {}
        self._results: dict[str, _Masked] = {}

    def extra_work(self) -> int:
        """The size of the values from earlier turns that must be indexed before anything is masked."""
        return size_of(self._values) if self._indexed != len(self._values) else 0

    def mask(self, text: str) -> str:
        """Mask a text. The search is cached, since each model call and judge in a turn sees the same text."""
        if text not in self._texts:
            self._texts[text] = _Masked(self._scan(text))
        return self._current_text(self._texts[text], str)

    def mask_data(self, data: Any) -> Any:
        return self._scan(data).rewrite(self._with_placeholders)

    def learn_result(self, result: str) -> None:
        if result not in self._results:
            self._results[result] = _Masked(self._scan(json.loads(result)))

    def mask_result(self, result: str) -> str:
        self.learn_result(result)
        return self._current_text(self._results[result], to_json)

    def _current_text(self, masked: _Masked, write: Callable[[Any], str]) -> str:
        """The masked text. It is rewritten only if it holds a value that has become known since last time."""
        self._index()
        if masked.scan.find_known() or masked.text is None:
            masked.text = write(masked.scan.rewrite(self._with_placeholders))
        return masked.text

    def learn(self, answer: str, question: str, earlier: Sequence[str] = ()) -> None:
        kinds = self._finder.builtin
        spans, values = answers_to(lambda: question, answer, kinds), []
        if "card" in kinds and (card := split_card(answer, lambda: question, lambda: earlier)):
            spans = merge([*(span for span in card.spans if span.kind in kinds), *spans])
            values = [(part, "card") for part in card.earlier_parts]
        for value, kind in [*values, *((answer[start:end], kind) for start, end, kind in spans)]:
            self.hide(value, kind)

    def hide(self, value: str, kind: str) -> None:
        """From now on, mask this value wherever it occurs."""
        self._index()
        self._placeholder_for(value, kind)
        self._known.add(value, kind)

    def _scan(self, data: Any) -> Scan:
        self._index()
        scan = Scan(data, self._finder, self._known)
        scan.find_literals(self._pattern)
        return scan

    def unmask(self, text: str) -> str:
        """A placeholder that this conversation never gave out is left as it is."""
        if not self._values or not ("[" in text or "_" in text):
            return text
        return self._pattern.sub(lambda found: as_text(self._value(found[0])), text)

    def unmask_data(self, data: Any) -> Any:
        if isinstance(data, str):
            return self._value(data) if self._pattern.fullmatch(data) else self.unmask(data)
        if isinstance(data, dict):
            return {self._restored_key(key): self.unmask_data(value) for key, value in data.items()}
        return [self.unmask_data(item) for item in data] if isinstance(data, list | tuple) else data

    def _restored_key(self, key: Any) -> Any:
        return self.unmask(key) if isinstance(key, str) else key

    def puts_value_in_link(self, data: Any, sources: Iterable[Any] = ()) -> bool:
        @cache
        def allowed() -> set[str]:
            return {link for source in sources for text in strings_in(source) for link in links_in(text)}

        if not self._values:
            return False
        for text in strings_in(data):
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
            if self._pattern.fullmatch(value):  # An unknown placeholder, or text that only looks like one.
                pieces[-1] += value
            else:
                pieces += [value, ""]
            position = found.end()
        pieces[-1] += text[position:]
        return pieces

    def _value(self, written: str) -> Scalar:
        parts = _PARTS.fullmatch(written.replace("\\", "").strip("[] "))
        if parts is None:
            return written
        value: Scalar = self._values.get(f"[{parts[1].upper()}_{parts[2]}]", written)
        return value

    def _index(self) -> None:
        """Index the placeholders, on first use and whenever another masker has added to them."""
        if self._indexed == len(self._values):
            return
        for name, value in self._values.items():
            kind, _, number = name[1:-1].lower().rpartition("_")
            self._placeholders_by_value[value] = name
            self._counts[kind] = max(self._counts.get(kind, 0), int(number))
            if kind != LITERAL:
                self._known.add(as_text(value), kind)
        self._indexed = len(self._values)

    def _with_placeholders(self, value: Scalar, spans: list[Span]) -> Scalar:
        if not isinstance(value, str) or spans[0][:2] == (0, len(value)):
            return self._placeholder_for(value, spans[0].kind)
        return replace(
            value, spans, lambda span: self._placeholder_for(value[span.start : span.end], span.kind)
        )

    def _placeholder_for(self, value: Scalar, kind: str) -> str:
        if value not in self._placeholders_by_value:
            self._counts[kind] = self._counts.get(kind, 0) + 1
            name = self._placeholders_by_value[value] = f"[{kind.upper()}_{self._counts[kind]}]"
            self._values[name] = value
            self._indexed += 1
        return self._placeholders_by_value[value]
