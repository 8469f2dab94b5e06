"""Finds the amounts and dates in a text, so that they can be compared by value and not by spelling."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from decimal import ROUND_HALF_UP, Decimal
from typing import Any, Literal

from guardrails_app.engine.figures.amounts import find_amounts
from guardrails_app.engine.figures.dates import Day, extract_dates
from guardrails_app.engine.figures.keys import meaning_of
from guardrails_app.engine.text import TextForms, scalars_in

_URL = re.compile(r"https?://[^\s)>\]]+")
_PHONE = re.compile(r"\+[0-9](?:[ ()-]{0,2}[0-9]){9,14}(?![0-9.,]?[0-9])")
_ISO_DAY = re.compile(r"((?:19|20)[0-9]{2})-([0-9]{2})-([0-9]{2})")
_CENT = Decimal("0.01")


@dataclass(frozen=True, slots=True)
class Figure:
    kind: Literal["amounts", "dates"]
    text: str
    #: 03/04/2026 has two possible values. An impossible date, such as 31 February, matches no real one.
    possible_values: tuple[Decimal | Day | str, ...]


def stated_figures(folded: str) -> list[Figure]:
    """What a reader would take for an amount of money or a date."""
    dates, rest = extract_dates(_without_links(folded))
    return [
        *(Figure("amounts", text, values) for text, values in find_amounts(rest, money_only=True)),
        *(Figure("dates", text, days) for text, days in dates),
    ]


def _without_links(text: str) -> str:
    return _URL.sub(" ", text) if "://" in text else text


class SourceFigures:
    """The figures that a reply may quote. In a source any number counts, since JSON has no currency signs."""

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._known: set[Decimal | Day | str] = set()
        self._yearless: set[Day] = set()
        self._unread: list[tuple[str, str]] = []

    def supports(self, figure: Figure) -> bool:
        """Whether a source has the figure. Prose is parsed only if plain numbers and dates do not have it."""
        while not self._is_known(figure):
            if not self._unread:
                return False
            self._add_text(*self._unread.pop())
        return True

    def _is_known(self, figure: Figure) -> bool:
        if not self._known.isdisjoint(figure.possible_values):
            return True
        return any(
            isinstance(value, Day) and value._replace(year=None) in self._yearless
            for value in figure.possible_values
        )

    def add(self, data: Any) -> None:
        for key, value in scalars_in(data):
            if not isinstance(value, str) or (len(value) <= 20 and value.isdecimal()):
                if not isinstance(value, bool):
                    self._add_number(key, Decimal(str(value)))
            elif iso := _ISO_DAY.fullmatch(value):
                self._add_day(Day(*map(int, iso.groups())))
            elif not value.replace("_", "").isalpha():  # A single word, like most keys, holds no figure.
                self._unread.append((key, value))

    def _add_text(self, key: str, text: str) -> None:
        if text[10:11] in ("T", " ") and text[:4].isdecimal():
            with suppress(ValueError, OverflowError):
                moment = datetime.fromisoformat(text)
                if moment.tzinfo:
                    self._add_moment(moment.astimezone(self._zone))
        dates, rest = extract_dates(_without_links(TextForms(text).rendered))
        for _, days in dates:
            for day in days:
                self._add_day(day)
        for _, values in find_amounts(_PHONE.sub(" ; ", rest), money_only=False):
            for value in values:
                if isinstance(value, str):
                    self._known.add(value)
                else:
                    self._add_number(key, value)

    def _add_number(self, key: str, number: Decimal) -> None:
        if not number.is_finite():
            return
        if number.adjusted() > 20:  # Too large to round, or to be a timestamp.
            self._known.add(number.copy_abs())
            return
        meaning = meaning_of(key)
        if meaning == "other":
            return
        if meaning == "time":
            whole = int(number)
            # A date written as YYYYMMDD, or else a Unix time in seconds or milliseconds.
            if 19_000_101 <= whole <= 21_991_231:
                self._add_day(Day(whole // 10_000, whole // 100 % 100, whole % 100))
            elif 10**9 <= whole < 10**13:
                seconds = whole if whole < 10**10 else whole // 1000
                self._add_moment(datetime.fromtimestamp(seconds, self._zone))
                return
        amount = abs(number) / 100 if meaning == "hundredths" else abs(number)
        self._known.update((amount, amount.quantize(_CENT, ROUND_HALF_UP)))

    def _add_moment(self, moment: datetime) -> None:
        self._add_day(Day(moment.year, moment.month, moment.day))

    def _add_day(self, day: Day) -> None:
        """A reply may say less than its source: "20 July", "July 2026" or "the 20th"."""
        year, month, number = day
        self._known.update((day, Day(None, month, number), Day(year, month, None), Day(None, None, number)))
        if year is None:
            self._yearless.add(day)
