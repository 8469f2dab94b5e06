"""Runs every detector that a set of kinds needs."""

from collections.abc import Collection, Mapping, Sequence

from guardrails_app.engine.redaction import identifiers, keys
from guardrails_app.engine.redaction.context import Cue
from guardrails_app.engine.redaction.named import NamedValues
from guardrails_app.engine.redaction.normalise import NormalisedText
from guardrails_app.engine.redaction.numbers import Numbers
from guardrails_app.engine.redaction.patterns import CustomPattern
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
        #: The kind for each field that a JSON key can name, if that kind is switched on.
        self.fields = {field: kind for field, kind in keys.FIELDS.items() if kind in self.builtin}
        self._custom = [(name.lower(), CustomPattern(source)) for name, source in custom.items()]
        self._recognisers, self.has_recognisers = recognisers, bool(recognisers)
        self._numbers = Numbers(self.builtin, regions)
        self._named = NamedValues(self.builtin)
        self._finds_addresses = not self.builtin.isdisjoint({"email", "upi"})

    def is_builtin(self, kind: str) -> bool:
        return kind in self.builtin or (kind in KINDS and kind not in NEWER_KINDS)

    def find(self, normalised: NormalisedText, key: Cue) -> list[Span]:
        """Find every value in a text. A custom kind wins over a built-in one that matches the same value."""
        text = normalised.original
        return merge([*self.custom(text), *self.builtins(normalised, key), *self.recognised(text)])

    def custom(self, text: str) -> list[Span]:
        return [span for kind, pattern in self._custom for span in pattern.find(text, kind)]

    def custom_places(self, joined: NormalisedText) -> list[tuple[int, int]]:
        """In texts joined by line breaks, the spans where a custom pattern may match."""
        return [place for _, pattern in self._custom for place in pattern.places(joined)]

    def recognised(self, text: str) -> list[Span]:
        return [span for name, each in self._recognisers.items() for span in recognise(name, each, text)]

    def builtins(self, normalised: NormalisedText, key: Cue) -> list[Span]:
        if not self.builtin:
            return []
        text, rest = normalised.text, normalised
        if b"0" not in normalised.shape and "@" not in text:
            # Only a password can have neither a digit nor an at sign.
            if "password" not in self.builtin:
                return []
            return normalised.in_original(list(self._named.find(normalised)))
        ibans = list(identifiers.ibans(normalised))
        if ibans:  # Blank them out, or their digits would also be read as cards and phone numbers.
            rest = NormalisedText(replace(text, ibans, lambda span: "#" * (span.end - span.start)))
        addresses = []
        if self._finds_addresses:
            addresses = [span for span in identifiers.addresses(text) if span.kind in self.builtin]
        mailboxes = {(start, text.find("@", start, end)) for start, end, _ in addresses}
        numbers = list(self._numbers.find(rest, key, mailboxes))
        cards = [span for span in numbers if span.kind == "card"]
        spans = [
            *ibans,
            *addresses,
            *(identifiers.pans(text) if b"aaaaa0000a" in normalised.shape else ()),
            *cards,
            *self._named.find(normalised),
            *numbers,
            *identifiers.codes_after_expiry(text, cards),
        ]
        return normalised.in_original([span for span in spans if span.kind in self.builtin])
