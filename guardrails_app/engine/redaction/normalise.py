"""Normalises a text, so that detectors need to handle only one form of each digit and separator."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from guardrails_app.engine.characters import replace_special_characters, special_characters
from guardrails_app.engine.redaction.spans import Span

_LOOK_ALIKES = {
    **dict.fromkeys("\u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000", " "),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-"),
    **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width forms
    "\u2019": "'",
    "\u0130": "i",  # the one letter whose lower case is longer, which would shift every offset
}
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff]")
#: Matched against `NormalisedText.shape`: digits, with the separators that people put between them.
_LONG_NUMBER = re.compile(rb"0(?=[0 \t./()-]{6})0*+(?:[ \t./()-]{1,3}+0++)*+")
_SHAPES = bytes.maketrans(b"123456789bcdefghijklmnopqrstuvwxyz", b"0" * 9 + b"a" * 25)
_NOT_DIGITS = bytes(byte for byte in range(256) if byte not in b"0123456789")


def digits_of(text: str) -> str:
    """The ASCII digits, with nothing between them."""
    if text.isascii() and text.isdigit():
        return text
    return text.encode(errors="replace").translate(None, _NOT_DIGITS).decode()


def _plain(character: str) -> str:
    return str(int(character)) if character.isdecimal() else _LOOK_ALIKES.get(character, character)


def re2_spans(pattern: Any, text: str) -> Iterator[tuple[int, int]]:
    """The matches of an RE2 pattern for bytes, in characters. Patterns for text are several times slower."""
    # JSON can carry half a surrogate pair, which RE2 cannot take. "?" keeps the offsets.
    encoded = text.encode(errors="replace")
    if text.isascii():
        yield from (found.span() for found in pattern.finditer(encoded))
        return
    read = end = 0
    for found in pattern.finditer(encoded):
        first, last = found.span()
        start = end + len(encoded[read:first].decode(errors="ignore"))
        end, read = start + len(encoded[first:last].decode(errors="ignore")), last
        yield start, end


class NormalisedText:
    """`text` is `original` in lower case, with ASCII digits and separators and no invisible characters."""

    def __init__(self, original: str) -> None:
        self.original = text = original
        #: For each invisible character that was removed, its offset in `text`.
        self._dropped: list[int] = []
        if not text.isascii():
            if _INVISIBLE.search("".join(special_characters(text))):
                hidden = _INVISIBLE.finditer(text)
                self._dropped = [found.start() - count for count, found in enumerate(hidden)]
                text = _INVISIBLE.sub("", text)
            text = replace_special_characters(text, _plain)
        self.text = text.lower()

    @cached_property
    def shape(self) -> bytes:
        """Each digit as 0 and each letter as a: a quick way to rule out a search."""
        return self.text.encode("ascii", errors="replace").translate(_SHAPES)

    @cached_property
    def long_numbers(self) -> list[tuple[int, int]]:
        """The spans of the numbers that have seven digits or more."""
        return [found.span() for found in _LONG_NUMBER.finditer(self.shape) if found[0].count(b"0") >= 7]

    @cached_property
    def digits(self) -> str:
        return digits_of(self.text)

    def as_written(self, span: Span) -> str:
        """The part of `original` that corresponds to a span of `text`."""
        start, end, _ = self.in_original([span])[0] if self._dropped else span
        return self.original[start:end]

    def in_original(self, spans: list[Span]) -> list[Span]:
        """Convert spans of `text` into spans of `original`."""
        dropped = self._dropped
        if not dropped:
            return spans
        return [
            Span(start + bisect_right(dropped, start), end + bisect_right(dropped, end - 1), kind)
            for start, end, kind in spans
        ]
