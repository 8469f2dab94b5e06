"""Runs every detector that a set of kinds needs."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from guardrails_app.engine.redaction import identifiers, keys
from guardrails_app.engine.redaction.context import Cue
from guardrails_app.engine.redaction.named import NamedValues
from guardrails_app.engine.redaction.numbers import Numbers
from guardrails_app.engine.redaction.patterns import CustomPattern
from guardrails_app.engine.redaction.reading import Reading
from guardrails_app.engine.redaction.recognisers import Recogniser, recognise
from guardrails_app.engine.redaction.spans import KINDS, NEWER_KINDS, Span, merge, replace


class Finder:
    def __init__(
        self,
        builtin: Collection[str],
        custom: Mapping[str, str],
        recognisers: Mapping[str, Recogniser],
        regions: Sequence[str],
    ) -> None:
        self.builtin = frozenset(builtin)
        #: What a JSON key may say that its value is, with the kind to give it.
        self.fields = {field: kind for field, kind in keys.FIELDS.items() if kind in self.builtin}
        self._custom = [(name.lower(), CustomPattern(source)) for name, source in custom.items()]
        self._recognisers = recognisers
        self._numbers = Numbers(self.builtin, regions)
        self._named = NamedValues(self.builtin)
        self._finds_addresses = not self.builtin.isdisjoint({"email", "upi"})

    def is_builtin(self, kind: str) -> bool:
        return kind in self.builtin or (kind in KINDS and kind not in NEWER_KINDS)

    def places(self, joined: Reading) -> Iterator[tuple[int, int]]:
        """Of texts joined by line breaks, a part of each in which `find` may find a value with no key."""
        if self._recognisers:
            yield 0, len(joined.original)
            return
        for _, pattern in self._custom:
            yield from pattern.places(joined)
        starts = [*self._numbers.places(joined), *self._named.places(joined)]
        starts += identifiers.places(joined, self.builtin)
        for start in starts:
            start = joined.offset_in_original(start)
            yield start, start + 1

    def find(self, reading: Reading, key: Cue) -> list[Span]:
        """The bank's own kinds come first, so that they name a value that a built-in kind also fits."""
        text = reading.original
        spans = [span for kind, pattern in self._custom for span in pattern.find(text, kind)]
        if self.builtin:
            spans += reading.in_original([s for s in self._builtins(reading, key) if s.kind in self.builtin])
        if key.field in self.fields and (whole := keys.value_of(text, key.field)):
            spans.append(whole)
        for name, recogniser in self._recognisers.items():
            spans += recognise(name, recogniser, text)
        return merge(spans) if len(spans) > 1 else spans

    def _builtins(self, reading: Reading, key: Cue) -> list[Span]:
        text, has_pan_shape = reading.text, b"aaaaa0000a" in reading.shape
        ibans = list(identifiers.ibans(reading))
        named = list(self._named.find(reading))
        if ibans:  # or their digits would be read again, as cards and phone numbers
            reading = Reading(replace(text, ibans, lambda span: "#" * (span.end - span.start)))
        numbers = list(self._numbers.find(reading, key))
        cards = [span for span in numbers if span.kind == "card"]
        return [
            *ibans,
            *(identifiers.addresses(text) if self._finds_addresses else ()),
            *(identifiers.pans(text) if has_pan_shape else ()),
            *cards,
            *named,
            *numbers,
            *(identifiers.codes_after_expiry(text, cards) if cards else ()),
        ]
