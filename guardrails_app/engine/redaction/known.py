"""Values that were found once, to be found again where nothing else marks them."""

import re
from collections.abc import Collection, Iterator

from guardrails_app.engine.redaction import spellings
from guardrails_app.engine.redaction.context import MONEY, Cue, cue_for
from guardrails_app.engine.redaction.reading import Reading, digits_of
from guardrails_app.engine.redaction.spans import Span

_NUMBER = re.compile(r"([+(]{0,2}[0-9 \t./()-]++)(?:,? ?[a-z.]{1,9} ?[0-9]{1,6})?")
_DIGIT = re.compile("[0-9]")
_SHORT_NUMBER = re.compile(r"[0-9](?<![a-z0-9].)(?<![0-9][.,:/-].)[0-9]{0,5}+(?![a-z0-9]|[.,:/-][0-9])")
#: Scripts written without spaces have no word boundaries, so there each character is a token.
_LETTER = r"[^\W_\u0e00-\u0eff\u2e80-\ud7ff]"
_TOKEN = re.compile(rf"{_LETTER}+|\S")
_INSIDE_WORD = re.compile(rf"(?<={_LETTER}){_LETTER}")
#: With fewer values than this, looking for each is far quicker than reading every word or number.
_FEW = 32


class KnownValues:
    """Indexed by length and first word, so a search costs no more for there being many."""

    def __init__(self) -> None:
        self._added: dict[str, str] = {}  # value -> kind
        self._long: dict[str, str] = {}  # digits -> kind
        self._long_sizes: dict[str, set[int]] = {}  # of the numbers that start with seven digits
        self._short: dict[str, str] = {}
        self._phrases: dict[str, str] = {}
        self._lengths: dict[str, set[int]] = {}  # of the phrases that start with a token
        #: Phrases that count only with a capital, because "Bill" is a name and "bill" is not.
        self._name_parts: set[str] = set()

    def __len__(self) -> int:
        return len(self._added)

    def since(self, count: int) -> "KnownValues":
        """Those that were added after the first `count`."""
        if count == 0:
            return self
        newer = KnownValues()
        for value, kind in list(self._added.items())[count:]:
            newer.add(value, kind)
        return newer

    def add(self, value: str, kind: str) -> None:
        if value in self._added:
            return
        self._added[value] = kind
        text = Reading(value).text.strip()
        if kind == "name" and text.isalpha():
            self._add_name_part(text)
        elif kind != "address" or len(text) >= 5:  # A house number alone tells nothing.
            self._add(text, kind)
        if kind == "name":
            for part in spellings.name_parts(text):
                self._add_name_part(part)
        elif kind == "address":
            for line in spellings.address_lines(text):
                self._add(line, kind)
        elif kind == "date_of_birth":
            for date in spellings.dates(text):
                self._add(date, kind)

    def _add(self, text: str, kind: str) -> None:
        number = _NUMBER.fullmatch(text)
        digits = digits_of(number[1]) if number else ""
        if 7 <= len(digits) <= 34:
            for form in _forms(digits, text) if kind == "phone" else [digits]:
                self._long.setdefault(form, kind)
                self._long_sizes.setdefault(form[:7], set()).add(len(form))
            return
        if text == digits or kind in ("cvv", "pin", "otp"):
            self._short.setdefault(digits, kind)
        if text != digits or len(digits) > 34:
            self._name_parts.discard(text)
            self._add_phrase(text, kind)

    def _add_name_part(self, part: str) -> None:
        if part not in self._phrases and len(part) > 1:
            self._name_parts.add(part)
            self._add_phrase(part, "name")

    def _add_phrase(self, text: str, kind: str) -> None:
        if first := _TOKEN.match(text):
            self._phrases.setdefault(text, kind)
            self._lengths.setdefault(first[0], set()).add(len(text))

    def find(self, reading: Reading) -> list[Span]:
        """Pass each through `is_amount` before it is masked."""
        if not self._added:
            return []
        return reading.in_original(
            [*self._find_long(reading), *self._find_short(reading.text), *self._find_phrases(reading)]
        )

    def _find_long(self, reading: Reading) -> Iterator[Span]:
        """The same digits, however they are grouped this time."""
        if len(self._long) < _FEW and not any(digits in reading.digits for digits in self._long):
            return
        text, sizes = reading.text, self._long_sizes
        for start, end in reading.long_numbers:
            digits = digits_of(text[start:end])
            places: list[int] = []
            for index in range(len(digits) - 6):
                for size in sizes.get(digits[index : index + 7], ()):
                    if index + size > len(digits) or not (
                        kind := self._long.get(digits[index : index + size])
                    ):
                        continue
                    places = places or [digit.start() for digit in _DIGIT.finditer(text, start, end)]
                    first, stop = places[index], places[index + size - 1] + 1
                    # Across groups it must take whole ones, or it could borrow the end of a date.
                    if stop - first == size or not (
                        (first > start and text[first - 1].isdigit()) or text[stop : stop + 1].isdigit()
                    ):
                        yield Span(first, stop, kind)

    def _find_short(self, text: str) -> Iterator[Span]:
        for found in _matches(_SHORT_NUMBER, text, self._short):
            if kind := self._short.get(found[0]):
                yield Span(*found.span(), kind)

    def _find_phrases(self, reading: Reading) -> Iterator[Span]:
        text = reading.text
        for token in _matches(_TOKEN, text, self._lengths):
            for size in self._lengths.get(token[0], ()):
                start = token.start()
                phrase = text[start : start + size]
                kind = self._phrases.get(phrase)
                if not kind or len(phrase) < size or _INSIDE_WORD.match(text, start + size):
                    continue
                span = Span(start, start + size, kind)
                if phrase not in self._name_parts or not reading.as_written(span).islower():
                    yield span


def is_amount(text: str, span: Span, key: Cue) -> bool:
    """A security code or a PIN is so short that an amount can equal it by chance."""
    if span.end - span.start > 6 or not text[span.start : span.end].isdigit():
        return False
    before, after = text[max(0, span.start - 80) : span.start], text[span.start : span.end + 32]
    start = len(Reading(before).text)
    return cue_for(Reading(before + after).text, start, start + span.end - span.start, key) == Cue(
        MONEY, True
    )


def _matches(pattern: re.Pattern[str], text: str, wanted: Collection[str]) -> Iterator[re.Match[str]]:
    """At least those matches of `pattern` that are in `wanted`."""
    if len(wanted) >= _FEW:
        yield from pattern.finditer(text)
        return
    for word in wanted:
        at = -1
        while word and (at := text.find(word, at + 1)) >= 0:
            found = None if _INSIDE_WORD.match(text, at) else pattern.match(text, at)
            if found and found[0] == word:
                yield found


def _forms(digits: str, written: str) -> list[str]:
    """A phone number with and without its country code (one to three digits) and trunk prefix."""
    shorter = [digits[size:] for size in (1, 2, 3)] if "+" in written else [digits]
    national = [form.lstrip("0") for form in shorter]
    return [digits, *(prefix + form for form in national if len(form) >= 8 for prefix in ("", "0"))]
