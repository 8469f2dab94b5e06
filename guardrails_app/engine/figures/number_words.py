"""Rewrites numbers that are written with words as digits: "quinientos", "two and a half lakh", "3.1 लाख"."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache
from itertools import chain, filterfalse, repeat

from number_parser.data import hi
from text_to_num import alpha2digit

from guardrails_app.engine.figures.numerals import NUMERAL, possible_values
from guardrails_app.engine.figures.passage import Passage
from guardrails_app.engine.figures.spelling import LETTER, plain_word
from guardrails_app.engine.figures.vocabulary import listed_words, supplement, valued_words

_TEXT2NUM_LANGUAGES = ("en", "es", "pt", "fr", "de", "it", "nl", "da")
_TOKEN = re.compile(rf"({LETTER}{{1,60}}+(?:-{LETTER}{{1,20}}+){{0,8}}+|{NUMERAL}|[^ ])")
_LATIN_WORD = re.compile(r"[a-zß-öø-ÿ]+(?:-[a-zß-öø-ÿ]+)*")
_ACCENT = re.compile("[ß-öø-ÿ]")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_CONVERTED = re.compile(r"([0-9]+)([^0-9 -]*)")
#: These may stand between a number and what it counts: "un millón de pesos", "the first of May".
_OF = frozenset({"of", "de", "d", "'", "the"})
_SUFFIXES = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
#: No number has more words. The limit keeps a long run of them from costing more than linear time.
_MOST_WORDS = 24


@dataclass(frozen=True, slots=True)
class _NumberWord:
    value: Decimal
    is_ordinal: bool
    languages: set[str]


#: Each word that has been looked up. Replies use few words, so most are here.
_MEANINGS: dict[str, _NumberWord | None] = {}
_MOST_REMEMBERED = 20_000
_UNSEEN = _NumberWord(Decimal(0), False, set())


@dataclass(frozen=True, slots=True)
class _Tables:
    by_language: dict[str, dict[str, Decimal]]
    fractions: dict[str, Decimal]
    short_scales: dict[str, Decimal]
    shortest_scales: dict[str, Decimal]
    joiners: frozenset[str]
    decimal_points: frozenset[str]


@cache
def tables() -> _Tables:
    words = supplement()
    by_language = {language: valued_words(values) for language, values in words["numbers"].items()}
    for group in ("UNIT_NUMBERS", "DIRECT_NUMBERS", "BIG_POWERS_OF_TEN"):
        by_language["hi"] |= valued_words(hi.info[group])
    return _Tables(
        by_language,
        fractions=valued_words(words["fractions"]),
        short_scales=valued_words(words["short_scales"]),
        shortest_scales=valued_words(words["shortest_scales"]),
        joiners=listed_words("joiners"),
        decimal_points=listed_words("decimal_points"),
    )


def _number_words(tokens: set[str], accented: Mapping[str, str]) -> dict[str, _NumberWord]:
    """Those of the tokens that are numbers in some language."""
    spelt = {accented[token]: token for token in tokens.intersection(accented)}
    spellings = tokens.difference(accented).union(spelt)
    meanings = dict(zip(spellings, map(_MEANINGS.get, spellings, repeat(_UNSEEN)), strict=True))
    if unseen := [spelling for spelling, meaning in meanings.items() if meaning is _UNSEEN]:
        # One call for each language is ten times as fast as one for each word.
        converted = [alpha2digit(" ; ".join(unseen), each, 0).split(" ; ") for each in _TEXT2NUM_LANGUAGES]
        learnt = {
            word: _meaning(spelt.get(word, word), digits)
            for word, *digits in zip(unseen, *converted, strict=True)
        }
        if len(_MEANINGS) > _MOST_REMEMBERED:
            _MEANINGS.clear()
        _MEANINGS.update(learnt)
        meanings |= learnt
    return {spelt.get(spelling, spelling): meaning for spelling, meaning in meanings.items() if meaning}


def _meaning(word: str, converted: list[str]) -> _NumberWord | None:
    """What a word means in the first language in which it is a number. `converted` has text2num's answers."""
    meanings = [
        (language, values[word], False) for language, values in tables().by_language.items() if word in values
    ]
    for language, digits in zip(_TEXT2NUM_LANGUAGES, converted, strict=True):
        if digits < "a" and (found := _CONVERTED.fullmatch(digits)):
            meanings.append((language, Decimal(found[1]), bool(found[2])))
    if not meanings or (word.isascii() and len(word) < 2):
        return None
    _, value, is_ordinal = meanings[0]
    return _NumberWord(value, is_ordinal, {language for language, same, _ in meanings if same == value})


class _Sum:
    """Adds up the parts of one number, from the left."""

    def __init__(self) -> None:
        self._groups: list[Decimal] = []
        self._part: Decimal | None = None
        self._last_scale = Decimal(1)
        #: The next part must be less than this: "twenty" may be followed by "five", but not by "thirty".
        self._room = Decimal("Infinity")

    @property
    def value(self) -> Decimal:
        return sum(self._groups, self._part or Decimal(0))

    def add(self, number: Decimal) -> bool:
        if number == Decimal("0.5") and self._part is None and self._groups:
            number *= self._last_scale  # "un millón y medio"
        if number >= self._room:
            return False
        self._part = (self._part or 0) + number
        zeros = len(str(int(number))) - len(str(int(number)).rstrip("0"))
        self._room = Decimal(10**zeros if number % 1 == 0 else 0)
        return True

    def multiply(self, scale: Decimal) -> bool:
        if scale == 100:
            if (self._part or 1) >= 100:
                return False
            self._part = (self._part or 1) * scale
        else:
            smaller = [group for group in self._groups if group < scale]  # "dos mil millones"
            count = sum(smaller, self._part or Decimal(0)) or 1
            self._groups = [*self._groups[: len(self._groups) - len(smaller)], count * scale]
            self._part, self._last_scale = None, scale
        self._room = scale
        return True


class _Rewriter:
    def __init__(self, text: str, passage: Passage, accented: Mapping[str, str]) -> None:
        self._passage, self._vocabulary = passage, passage.vocabulary
        #: The text in pieces. Every second one is a token, and the others are the spaces around them.
        self._pieces = _TOKEN.split(text)
        self._written = self._pieces[1::2]
        self._tokens = [*map(str.lower, self._written), "", "", ""]
        self._tables = tables()
        distinct = set(self._tokens)
        meanings = _number_words({each for each in distinct if each >= "a"}, accented).items()
        self._words = {token: word for token, word in meanings if self._is_number_here(token, word)}
        for token in distinct.intersection(self._vocabulary.scales):
            self._words[token] = _NumberWord(self._vocabulary.scales[token], False, set())

    def _is_number_here(self, token: str, word: _NumberWord) -> bool:
        if token in self._vocabulary.minor_units:
            return self._passage.language == "fr"  # There, "cent" is a hundred.
        return not self._passage.is_false_friend(token, word.languages)

    def rewritten(self) -> str:
        done = 0
        words = self._words.keys() | self._tables.fractions.keys()
        wanted = words | self._tables.short_scales.keys() | self._tables.shortest_scales.keys()
        for at in [at for at, token in enumerate(self._tokens) if token in wanted]:
            # A number may begin with digits, as in "3.1 lakh".
            for start in (at - 1, at):
                token = self._tokens[start]
                if start < done or not (token in words or token[:1].isdigit()):
                    continue
                done, digits = self._spelt_out_digits(start) or self._number(start)
                if digits:
                    self._pieces[2 * start + 1 : 2 * done] = [digits, *[""] * (2 * (done - start) - 2)]
        return "".join(self._pieces)

    def _spelt_out_digits(self, start: int) -> tuple[int, str] | None:
        """Reads "four four one zero" as 4410."""
        end, digits = start, ""
        while (
            (word := self._words.get(self._tokens[end])) and word.value in range(10) and not word.is_ordinal
        ):
            end, digits = end + 1, digits + str(word.value)
        return (end, digits) if len(digits) >= 3 else None

    def _number(self, start: int) -> tuple[int, str]:
        """The end and the digits of the number at `start`. The digits are empty if it is left as it is."""
        total, end, at = _Sum(), start, start
        has_scale = is_ordinal = False
        while at - start < _MOST_WORDS and not is_ordinal:
            token = self._tokens[at]
            word = self._words.get(token)
            if scale := self._scale_at(at):
                if at > end or not total.multiply(scale):
                    break
                has_scale = True
            elif word:
                if not total.add(word.value):
                    break
                is_ordinal = word.is_ordinal
            elif fraction := self._tables.fractions.get(token):
                whole = self._words.get(self._tokens[at + 1])
                takes_next = whole is not None and whole.value < 100
                if not total.add(fraction + (whole.value if whole and takes_next else 1)):
                    break
                at += takes_next
            elif "0" <= token[:1] <= "9":
                is_part = self._scale_at(at + 1) or (has_scale and self._is_unit_at(at + 1))
                if not (is_part and (value := self._value_of(token)) and total.add(value)):
                    break
            elif token in self._tables.joiners and at - end < 2:
                at += 1
                continue
            else:
                break
            at = end = at + 1
        if end == start:
            return start + 1, ""
        end, value = self._with_decimals(end, total.value)
        return end, self._digits(start, end, value, is_ordinal=is_ordinal)

    def _with_decimals(self, end: int, whole: Decimal) -> tuple[int, Decimal]:
        """Reads the rest of "nine point seven five" or "tres coma veinticinco"."""
        if self._tokens[end] not in self._tables.decimal_points or whole % 1:
            return end, whole
        at, decimals = end + 1, ""
        while at - end < 8 and (word := self._words.get(self._tokens[at])) and word.value in range(100):
            is_units = (
                decimals.endswith("0") and len(decimals) == 2 and decimals[0] != "0" and word.value < 10
            )
            at, decimals = at + 1, (decimals[:-1] if is_units else decimals) + str(word.value)
            at += self._tokens[at] in ("y", "e") and self._tokens[at + 1] in self._words
        if not decimals:
            return end, whole
        value, scale = whole + Decimal(f"0.{decimals}"), self._scale_at(at)
        return (at + 1, value * scale) if scale else (at, value)

    def _scale_at(self, at: int) -> Decimal | None:
        token = self._tokens[at]
        if word := self._words.get(token):
            is_scale = word.value in (100, 1000) or token in self._vocabulary.scales or word.value >= 10**6
            return word.value if is_scale and not word.is_ordinal and _is_power_of_ten(word.value) else None
        numeral = self._tokens[at - 1]
        is_credit = self._tokens[at] == "cr" and len(numeral) > 5  # "4,200.00 CR" is not in crores.
        if is_credit or not "0" <= numeral[:1] <= "9":
            return None
        if (
            token in self._tables.shortest_scales
            and len(numeral) <= 5
            and (self._is_currency_at(at - 2) or self._is_currency_at(at + 1))
        ):
            if self._tokens[at + 1 : at + 3] == [".", "n"]:
                return None  # "$500 M.N." is in Mexican pesos.
            return self._tables.shortest_scales[token]
        return self._tables.short_scales.get(token)

    def _value_of(self, numeral: str) -> Decimal | None:
        values = possible_values(numeral, decimal_marks=self._passage.decimal_mark or ".")
        return values[-1] if values and len(numeral) <= 15 else None

    def _is_currency_at(self, at: int) -> bool:
        written = self._written[at] if 0 <= at < len(self._written) else ""
        return self._passage.currency(written) is not None

    def _is_unit_at(self, at: int) -> bool:
        at += self._tokens[at] in _OF or self._tokens[at - 1 : at + 1] == ["half", "a"]
        at += self._tokens[at] == "'"
        unit = self._tokens[at]
        return unit == "%" or unit in self._vocabulary.minor_units or self._is_currency_at(at)

    def _digits(self, start: int, end: int, value: Decimal, *, is_ordinal: bool) -> str:
        """A number is rewritten only if it may be a figure: "one of them" and "mil gracias" are not."""
        tokens, vocabulary = self._tokens, self._vocabulary
        digits = f"{value.normalize():,f}" if value % 1 == 0 else f"{value.normalize():f}"
        if _is_day(tokens, start, end, value, is_ordinal, self._passage):
            return digits + ("" if self._passage.language != "en" else _SUFFIXES.get(int(value), "th"))
        if is_ordinal or not vocabulary.thanks.isdisjoint(
            [*tokens[max(0, start - 2) : start], *tokens[end : end + 2]]
        ):
            return ""
        is_one_word = end - start == 1
        after_sign = self._is_currency_at(start - 1) and len(tokens[start - 1]) <= 3
        if self._is_unit_at(end) or after_sign or tokens[end] in vocabulary.period_units:
            # "Not one cent" and "en un mes" have no figure.
            is_major = tokens[end] == "%" or self._is_currency_at(end) or self._is_currency_at(start - 2)
            is_article = is_one_word and value == 1 and not is_major
            return "" if is_article else digits
        if tokens[start - 1] in ("and", "con", "y", "e", "et", "und") and self._is_currency_at(start - 2):
            return digits  # "doce euros con cincuenta"
        is_idiom = is_one_word and _is_power_of_ten(value) and tokens[end][:1].isalpha()
        is_english_zero = value == 0 and self._passage.language == "en"
        return digits if (value > 12 and not is_idiom) or is_english_zero else ""


def _is_day(
    tokens: Sequence[str], start: int, end: int, value: Decimal, is_ordinal: bool, passage: Passage
) -> bool:
    """Whether the number is the day in "quince de marzo", "the first of May" or "July thirtieth"."""
    if value not in range(1, 32):
        return False
    if tokens[start - 1] == "dia" or tokens[end] in passage.vocabulary.day_of_month:
        return True
    after = tokens[end + 1] if tokens[end] in _OF else tokens[end]
    if passage.month(after):
        return after != "may" or tokens[end] == "of"
    before = tokens[start - 2] if tokens[start - 1] in _OF else tokens[start - 1]
    ends_the_phrase = not tokens[end][:1].isalpha() or tokens[end] in ("and", "or", "at", "so", "to")
    return is_ordinal and ends_the_phrase and passage.month(before) is not None


def _is_power_of_ten(value: Decimal) -> bool:
    return value.normalize().as_tuple().digits == (1,)


class NumberWords:
    """Rewrites one text's sentences. `words` are all its words, and `raw` is the text as it was written."""

    def __init__(self, words: set[str], raw: str, passage: Passage) -> None:
        self._passage = passage
        self._accented = {} if raw.isascii() else _accented_words(raw)
        known = tables()
        self._hints = words.intersection(
            chain(
                _number_words(words, self._accented),
                passage.vocabulary.scales,
                known.fractions,
                known.short_scales,
                known.shortest_scales,
            )
        )

    def with_digits(self, sentence: str, words: list[str]) -> str:
        if self._hints.isdisjoint(words):
            return sentence
        return _Rewriter(sentence, self._passage, self._accented).rewritten()


def _accented_words(raw: str) -> dict[str, str]:
    """The words that have accents, by their plain spelling. text2num knows "fünf", but not "funf"."""
    text = unicodedata.normalize("NFC", raw).lower()
    if not _ACCENT.search(text):
        return {}
    chunks = filterfalse(str.isascii, _INVISIBLE.sub("", text).split())
    written = set(_LATIN_WORD.findall(" ".join(chunks)))
    written.update([part for word in written if "-" in word for part in word.split("-")])
    return {_plain_word(word): word for word in written}


_plain_word = lru_cache(maxsize=5000)(plain_word)
