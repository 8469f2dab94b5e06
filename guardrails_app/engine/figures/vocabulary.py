"""Each language's words for numbers, currencies, months and days.

They come from Unicode's CLDR, through babel and dateparser. `supplement.yaml` holds the few that it lacks.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cache
from importlib import import_module
from importlib.resources import files
from typing import Any

import yaml
from babel import Locale, UnknownLocaleError
from babel.units import format_unit

from agents_app.engine.languages import base_language
from agents_app.engine.languages.vocabulary import script_of
from guardrails_app.engine.figures.currencies import Currencies
from guardrails_app.engine.figures.spelling import LETTER, WORD, plain_word

#: These are always read. A workspace's `languages` adds to them.
BUILT_IN = ("en", "es", "pt", "fr", "de", "hi", "it")

_PERIODS = ("day", "week", "month")
_TIME_UNITS = (*_PERIODS, "year", "hour", "minute", "second")
_RELATIVE = re.compile(r"(?:in (?P<ahead>\d) |(?P<back>\d) )(?P<unit>day|week|month)(?: ago)?")
_DATEPARSERS_NUMBER = r"(\d++[.,]?\d*+)"

#: What a relative date may mean, such as `("day", 1)` for tomorrow and `("month", -1)` for last month.
Offset = tuple[str, int]


@cache
def supplement() -> dict[str, Any]:
    text = (files(__package__) / "supplement.yaml").read_text(encoding="utf-8")
    words: dict[str, Any] = yaml.safe_load(text)
    return words


def listed_words(name: str) -> frozenset[str]:
    return frozenset(map(plain_word, supplement()[name]))


def valued_words(values: Mapping[str, float]) -> dict[str, Decimal]:
    return {plain_word(word): Decimal(str(value)) for word, value in values.items()}


def any_phrase(phrases: Iterable[str]) -> str:
    """A pattern for any of these whole phrases, in lower-case text."""
    longest_first = sorted(phrases, key=len, reverse=True)
    # Each phrase looks behind only after its first letter, so that the search can skip to those letters.
    patterns = (rf"{re.escape(phrase[0])}(?<!{LETTER}.){re.escape(phrase[1:])}" for phrase in longest_first)
    return rf"(?:{'|'.join(patterns)})(?!{LETTER})"


def longest_word(phrase: str) -> str:
    """A text that lacks this word need not be searched for the phrase."""
    return max(WORD.findall(phrase), key=len, default="")


class Vocabulary:
    """The words of several languages together, since a reply may be in any of them or mix them."""

    def __init__(self, languages: Iterable[str]) -> None:
        found = {language: data for language in languages if (data := _library_data(language))}
        locales = [locale for locale, _ in found.values()]
        #: The languages that the libraries know.
        self.languages = tuple(found)
        self.currencies = Currencies(locales, supplement()["currency_names"], listed_words("not_currencies"))
        self.english_words = listed_words("english_words")
        self.minor_units = listed_words("minor_units")
        percent = listed_words("percent") | set(map(_percent_word, locales))
        self.percent = re.compile(any_phrase(percent))
        self.percent_hints = {longest_word(phrase) for phrase in percent}
        self.scales = valued_words(supplement()["scales"])
        for locale in (*locales, Locale("en", "IN")):
            self.scales |= _scales(locale)
        self.day_of_month = listed_words("day_of_month")
        self.before_days = listed_words("before_days")
        self.counted = listed_words("counted")
        self.thanks = listed_words("thanks")
        self.time_units = set(listed_words("time_units"))
        self.period_units: set[str] = set()
        #: Each month's number, by each of its names and abbreviations.
        self.months: dict[str, int] = {}
        self.weekdays = {plain_word(name): day for day, name in enumerate(supplement()["weekdays"])}
        self.relative_dates: dict[str, set[Offset]] = defaultdict(set)
        #: The words before and after the number in "in 3 days" or "2 weeks ago", and one such step.
        self.periods_from_now: dict[tuple[str, str], Offset] = {}
        #: The languages to which a month, a weekday or a relative date belongs.
        self.languages_of: dict[str, set[str]] = defaultdict(set)
        for language, (locale, words) in found.items():
            self._add_calendar(language, locale, words)
            self._add_relative_dates(language, words)
        #: "Sundays" and "Sun" speak of every week, and are no date.
        self.every_week = {f"{name}s": day for name, day in self.weekdays.items() if not name.endswith("s")}
        self.every_week |= {
            name.lower(): day for day, name in Locale("en").days["format"]["abbreviated"].items()
        }
        self._scripts = {script_of(name) for name in self.months if self.languages_of[name] & set(BUILT_IN)}

    def is_built_in_script(self, words: Sequence[str]) -> bool:
        """Whether nearly all the letters are in a built-in language's script. A name need not be."""
        if all(map(str.isascii, words)):
            return True
        others = {first for first in {word[0] for word in words} if script_of(first) not in self._scripts}
        return not others or sum(len(word) for word in words if word[0] in others) * 5 <= sum(map(len, words))

    def _add_calendar(self, language: str, locale: Locale, words: Mapping[str, Any]) -> None:
        for number, month in Locale("en").months["format"]["wide"].items():
            for name in map(plain_word, words[month.lower()]):
                self.months.setdefault(name, number)
                self.languages_of[name].add(language)
        for day, name in locale.days["format"]["wide"].items():
            self.weekdays[plain_word(name)] = day
            self.languages_of[plain_word(name)].add(language)
        for unit in _TIME_UNITS:
            self.time_units.update(map(plain_word, words.get(unit, ())))
        for unit in _PERIODS:
            self.period_units.update(name for name in map(plain_word, words.get(unit, ())) if len(name) > 2)

    def _add_relative_dates(self, language: str, words: Mapping[str, Any]) -> None:
        for phrase, offset in _relative_dates(language, words):
            self.relative_dates[plain_word(phrase)].add(offset)
            self.languages_of[plain_word(phrase)].add(language)
        patterns = words.get("relative-type-regex", {})
        for unit in _PERIODS:
            for meaning, step in ((f"in \\1 {unit}", 1), (f"\\1 {unit} ago", -1)):
                for pattern in patterns.get(meaning, ()):
                    before, _, after = (plain_word(part) for part in pattern.partition(_DATEPARSERS_NUMBER))
                    # CLDR has "dentro de 3 días", and people also write "en 3 días".
                    also = words.get("in", ())[:1] if before and step == 1 else ()
                    for word in (before, *map(plain_word, also)) if len(after) > 2 else ():
                        self.periods_from_now[word, after] = unit, step


def _library_data(language: str) -> tuple[Locale, Mapping[str, Any]] | None:
    try:
        return Locale(language), import_module(f"dateparser.data.date_translation_data.{language}").info
    except (UnknownLocaleError, ModuleNotFoundError):
        return None


def _percent_word(locale: Locale) -> str:
    return plain_word(format_unit(5, "percent", length="long", locale=locale).replace("5", "")) or "%"


def _scales(locale: Locale) -> dict[str, Decimal]:
    """Words such as "thousand", "millones" and "लाख", from the patterns for rounded numbers."""
    scales = {}
    for patterns in locale.compact_decimal_formats["long"].values():
        for size, pattern in patterns.items():
            zeros, _, word = plain_word(pattern.pattern).partition(" ")
            if zeros == "0" and word and " " not in word and int(size) <= 10**9:
                scales[word] = Decimal(size)
    return scales


def _relative_dates(language: str, words: Mapping[str, Any]) -> Iterator[tuple[str, Offset]]:
    for meaning, phrases in words.get("relative-type", {}).items():
        if found := _RELATIVE.fullmatch(meaning):
            count = int(found["ahead"]) if found["ahead"] else -int(found["back"])
            yield from ((phrase, (found["unit"], count)) for phrase in phrases)
    for phrase, counts in supplement()["relative_days"].get(language, {}).items():
        yield from ((phrase, ("day", count)) for count in counts)


def vocabulary_for(languages: Iterable[str]) -> Vocabulary:
    """The vocabulary of the built-in languages and of these. The first call reads files."""
    return _vocabulary(tuple(dict.fromkeys((*BUILT_IN, *map(base_language, languages)))))


_vocabulary = cache(Vocabulary)
