"""Remembers values that were found once, to find them again where no context identifies them."""

import re
import string
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate, compress

from guardrails_app.engine.characters import replace_special_characters, special_characters
from guardrails_app.engine.redaction import spellings
from guardrails_app.engine.redaction.context import MONEY, Cue, cue_for
from guardrails_app.engine.redaction.normalise import NormalisedText, digits_of
from guardrails_app.engine.redaction.spans import Span

_NUMBER = re.compile(r"([+(]{0,2}[0-9 \t./()-]++)(?:,? ?[a-z.]{1,9} ?[0-9]{1,6})?")
_DIGIT = re.compile("[0-9]")
_SHORT_NUMBER = re.compile(r"[0-9](?<![a-z0-9].)(?<![0-9][.,:/-].)[0-9]{0,5}+(?![a-z0-9]|[.,:/-][0-9])")
#: Scripts written without spaces have no word boundaries, so there each character is a token.
_LETTER = r"[^\W_\u0e00-\u0eff\u2e80-\ud7ff]"
_TOKEN = re.compile(rf"{_LETTER}++|[^\s\0]")
_IS_LETTER = re.compile(_LETTER)
_SYMBOLS_TO_SPACES = bytes(32 if byte < 128 and not chr(byte).isalnum() else byte for byte in range(256))
_INSIDE_WORD = re.compile(rf"(?<={_LETTER}){_LETTER}")
#: With fewer values than this, looking for each is far quicker than reading every word or number.
_FEW = 32


class KnownValues:
    """Values are indexed by length and first word, so a search takes no longer when there are many."""

    def __init__(self) -> None:
        self._added: list[tuple[str, str]] = []  # values and kinds
        self._seen: set[str] = set()
        self._long: dict[str, str] = {}  # digits -> kind
        # The lengths of the long numbers, by their first seven digits.
        self._long_sizes: dict[str, set[int]] = {}
        self._short: dict[str, str] = {}
        self._phrases: dict[str, str] = {}
        self._lengths: dict[str, set[int]] = {}  # The lengths of the phrases, by their first token.
        #: Phrases that count only with a capital, because "Bill" is a name and "bill" is not.
        self._name_parts: set[str] = set()

    def __len__(self) -> int:
        return len(self._added)

    def since(self, count: int) -> "KnownValues":
        """Return the values added after the first `count`. The result may include earlier ones too."""
        if count == 0 or len(self._added) - count >= _FEW:
            return self
        newer = KnownValues()
        for value, kind in self._added[count:]:
            newer.add(value, kind)
        return newer

    def add(self, value: str, kind: str) -> None:
        if value in self._seen:
            return
        self._seen.add(value)
        self._added.append((value, kind))
        text = (value.lower() if value.isascii() else NormalisedText(value).text).strip()
        if kind == "name" and text.isalpha() and not value.islower():
            self._add_name_part(text)
        elif kind != "address" or len(text) >= 5:  # A house number alone identifies nobody.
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

    def find(self, normalised: NormalisedText) -> list[Span]:
        """Find the known values in a text. The caller must drop the spans for which `is_amount` is true."""
        if not self._added:
            return []
        return normalised.in_original(
            [
                *self._find_long(normalised),
                *self._find_short(normalised.text),
                *self._find_phrases(normalised),
            ]
        )

    def _find_long(self, normalised: NormalisedText) -> Iterator[Span]:
        """Find the known long numbers, however their digits are grouped this time."""
        if len(self._long) < _FEW:
            endings = {number[-7:] for number in self._long}
            if not any(ending in normalised.digits for ending in endings):
                return
        text = normalised.text
        for start, end in normalised.long_numbers:
            digits = digits_of(text[start:end])
            if kind := self._long.get(digits):
                yield Span(start, end, kind)
                continue
            places: list[int] = []
            for index in range(len(digits) - 6):
                for size in self._long_sizes.get(digits[index : index + 7], ()):
                    if index + size <= len(digits) and (kind := self._long.get(digits[index : index + size])):
                        places = places or [digit.start() for digit in _DIGIT.finditer(text, start, end)]
                        if part := _whole_groups(text, places, index, size):
                            yield Span(*part, kind)

    def _find_short(self, text: str) -> Iterator[Span]:
        if len(self._short) < _FEW:
            numbers = filter(None, (_SHORT_NUMBER.match(text, at) for at, _ in _find_each(text, self._short)))
        else:
            numbers = filter(None, _SHORT_NUMBER.finditer(text))
        return (Span(*found.span(), self._short[found[0]]) for found in numbers if found[0] in self._short)

    def _find_phrases(self, normalised: NormalisedText) -> Iterator[Span]:
        text = normalised.text
        for start, token in _tokens(text, self._lengths):
            for size in self._lengths[token]:
                phrase = text[start : start + size]
                kind = self._phrases.get(phrase)
                if not kind or len(phrase) < size or _INSIDE_WORD.match(text, start + size):
                    continue
                span = Span(start, start + size, kind)
                if phrase not in self._name_parts or not normalised.as_written(span).islower():
                    yield span


def is_amount(text: str, span: Span, key: Cue) -> bool:
    """Whether a match is really an amount. A security code or PIN is short enough to equal one by chance."""
    if span.end - span.start > 6 or not text[span.start : span.end].isdigit():
        return False
    before, after = text[max(0, span.start - 80) : span.start], text[span.start : span.end + 32]
    start = len(NormalisedText(before).text)
    end = start + span.end - span.start
    return cue_for(NormalisedText(before + after).text, start, end, key) == Cue(MONEY, True)


def _whole_groups(text: str, places: list[int], index: int, size: int) -> tuple[int, int] | None:
    """The span of `size` digits from the digit at `index`. `places` holds the offset of each digit."""
    first, stop = places[index], places[index + size - 1] + 1
    # A match that spans several groups must take whole groups, or it could include the end of a date.
    cuts_a_group = (index > 0 and text[first - 1].isdigit()) or text[stop : stop + 1].isdigit()
    return (first, stop) if stop - first == size or not cuts_a_group else None


def _find_each(text: str, words: Iterable[str]) -> Iterator[tuple[int, str]]:
    for word in words:
        at = text.find(word) if word else -1
        while at >= 0:
            yield at, word
            at = text.find(word, at + 1)


def _tokens(text: str, wanted: Collection[str]) -> Iterable[tuple[int, str]]:
    """The offset of each `wanted` token in the text. Splitting is many times faster than a pattern."""
    if len(wanted) < _FEW:
        return [(at, token) for at, token in _find_each(text, wanted) if not _INSIDE_WORD.match(text, at)]
    symbols = {
        each for each in (*special_characters(text), *string.punctuation) if not _IS_LETTER.match(each)
    }
    spaced = replace_special_characters(text, lambda each: " " if each in symbols else each)
    words = spaced.encode().translate(_SYMBOLS_TO_SPACES).decode().split(" ")
    indexes = list(compress(range(len(words)), map(wanted.__contains__, words)))
    letters_before = [0, *accumulate(map(len, words))] if indexes else []
    found = [(letters_before[index] + index, words[index]) for index in indexes]
    return [*found, *_find_each(text, sorted(each for each in symbols if each in wanted))]


def _forms(digits: str, written: str) -> list[str]:
    """A phone number with and without its country code (one to three digits) and trunk prefix."""
    shorter = [digits[size:] for size in (1, 2, 3)] if "+" in written else [digits]
    national = [form.lstrip("0") for form in shorter]
    return [digits, *(prefix + form for form in national if len(form) >= 8 for prefix in ("", "0"))]
