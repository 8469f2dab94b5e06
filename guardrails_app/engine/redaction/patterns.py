"""Patterns that users write. RE2 runs them, so none can backtrack."""

import re
from collections.abc import Iterator

import re2

from guardrails_app.engine.redaction.normalise import NormalisedText, re2_spans
from guardrails_app.engine.redaction.spans import Span

#: Sample texts that together have every kind of position that an anchor or word boundary can match.
_PROBES = ("", "a", " ", "1 a\n\n-")
#: Syntax that anchors a pattern to the whole text. A pattern without it can be run line by line.
_ENDS_OF_TEXT = re.compile(r"\\[Az]|\(\?[a-zA-Z]*-[a-zA-Z]*m")


class CustomPattern:
    """Masks each match or, if the pattern has a group named `value`, that part of it."""

    def __init__(self, source: str) -> None:
        options = re2.Options()
        options.log_errors = False
        try:
            self._pattern = re2.compile(source, options)
        except re2.error as error:
            reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
            raise ValueError(
                f"This is not a valid pattern ({reason}). Patterns use RE2 syntax, "
                "which has no look-around or back-references."
            ) from None
        if any(not found[0] for probe in _PROBES for found in self._pattern.finditer(probe)):
            raise ValueError("This pattern matches the empty string. Make it need at least one character.")
        self._group = self._pattern.groupindex.get("value", 0)
        self._by_line = (
            None if _ENDS_OF_TEXT.search(source) else re2.compile(f"(?m){source}".encode(), options)
        )

    def places(self, joined: NormalisedText) -> Iterator[tuple[int, int]]:
        """In texts joined by line breaks, yield the spans where this pattern may match."""
        if self._by_line is None:
            yield 0, len(joined.original)
        else:
            yield from re2_spans(self._by_line, joined.original)

    def find(self, text: str, kind: str) -> Iterator[Span]:
        if not text.isascii():
            # JSON can carry half a surrogate pair, which RE2 cannot take. "?" keeps the offsets.
            text = text.encode(errors="replace").decode()
        for found in self._pattern.finditer(text):
            start, end = found.span(self._group)
            if start < end:
                yield Span(start, end, kind)
