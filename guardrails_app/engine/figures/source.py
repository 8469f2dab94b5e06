"""What one source supports. A source is a tool's result, a message or an agent's instructions."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from babel.numbers import get_currency_precision

from guardrails_app.engine.figures.currencies import Codes
from guardrails_app.engine.figures.dates import Day, day_facts
from guardrails_app.engine.figures.field_names import Meaning, meaning_of
from guardrails_app.engine.figures.fields import Field, fields_in
from guardrails_app.engine.figures.figure import Fact, Figure
from guardrails_app.engine.figures.identifiers import digit_facts, identifier_facts, whole_value_facts
from guardrails_app.engine.figures.reading import Reader

_ISO_DAY = re.compile(r"((?:19|20)[0-9]{2})-(0[1-9]|1[0-2])(?:-([0-9]{2}))?")
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,20}(?:\.[0-9]{1,2}|\.[0-9]{4,20})?")
_CENT = Decimal("0.01")
_ANY_CURRENCY: Codes = frozenset()
#: A longer value is prose, and not one identifier.
_IDENTIFIER_LENGTH = 64


class Source:
    """The facts in some JSON data or text. Any number may be money here, since JSON has no currency signs."""

    def __init__(self, data: Any, reader: Reader, today: date | None) -> None:
        self._reader, self._today = reader, today
        #: Each fact, with the currencies in which it was given.
        self._facts: dict[Fact, set[Codes]] = {}
        self._unread: list[Field] = []
        for field in fields_in(data, reader.vocabulary.currencies):
            self._add_field(field)

    def has(self, needs: Iterable[Fact]) -> bool:
        return bool(self.currencies_of(needs))

    def currencies_of(self, needs: Iterable[Fact]) -> set[Codes]:
        """The currencies in which the source gives any of these facts. It is empty if it gives none."""
        self._read_prose()
        return {codes for fact in needs for codes in self._facts.get(fact, ())}

    def supports(self, figure: Figure, usual_currencies: Codes = _ANY_CURRENCY) -> bool:
        """An amount that the source gives with no currency is taken to be in one of `usual_currencies`."""
        if self._supports(figure, usual_currencies):
            return True
        self._read_prose()  # It is slow, and plain numbers and dates usually suffice.
        return self._supports(figure, usual_currencies)

    def _supports(self, figure: Figure, usual_currencies: Codes) -> bool:
        for fact in figure.needs:
            for given in self._facts.get(fact, ()):
                codes = given or usual_currencies
                if not codes or not figure.currencies or not codes.isdisjoint(figure.currencies):
                    return True
        return False

    @property
    def currencies(self) -> Codes:
        """Every currency in which the source gives an amount."""
        self._read_prose()
        return frozenset(code for given in self._facts.values() for codes in given for code in codes)

    def _add(self, given: Iterable[Fact], currencies: Codes = _ANY_CURRENCY) -> None:
        for fact in given:
            self._facts.setdefault(fact, set()).add(currencies)

    def _add_field(self, field: Field) -> None:
        value = field.value
        if isinstance(value, bool):
            return
        if not isinstance(value, str) or _PLAIN_NUMBER.fullmatch(value):
            self._add_number(field, Decimal(str(value)))
            if len(digits := str(value)) < 40 and digits.isdigit():
                self._add(digit_facts(digits))
        elif iso := _ISO_DAY.fullmatch(value):
            self._add(day_facts(Day(int(iso[1]), int(iso[2]), int(iso[3]) if iso[3] else None)))
        else:
            self._unread.append(field)
            if len(value) <= _IDENTIFIER_LENGTH:
                self._add(whole_value_facts(value))

    def _read_prose(self) -> None:
        for field in self._unread:
            self._add_text(field)
        self._unread = []

    def _add_text(self, field: Field) -> None:
        text = field.value
        if len(text) <= _IDENTIFIER_LENGTH:
            self._add(identifier_facts(text))
        if text[10:11] in ("T", " ") and text[:4].isdecimal():
            with suppress(ValueError, OverflowError):
                moment = datetime.fromisoformat(text)
                if moment.tzinfo:
                    self._add_day(self._reader.day_of(moment))
        for figure in self._reader.figures(text, self._today):
            for name, value in figure.gives:
                if name != "amount" or not isinstance(value, Decimal):
                    self._add([(name, value)])
                elif figure.currencies:
                    self._add_amount(value, figure.currencies & field.currencies or figure.currencies)
                else:
                    self._add_number(field, value, in_prose=len(figure.text) + 2 < len(text))

    def _add_number(self, field: Field, number: Decimal, *, in_prose: bool = False) -> None:
        currencies = field.currencies
        if not number.is_finite():
            return
        number = number.copy_abs()
        if number.adjusted() > 20:  # Too large to round, or to be a timestamp.
            self._add([("amount", number), ("number", number)], currencies)
            return
        self._add([("number", number)])
        meaning = meaning_of(field.key)
        if self._add_as_date(int(number), meaning):
            return
        if meaning in ("amount", "unknown", "hundredths", "time", "day"):
            for decimals in _decimals(field, meaning, number):
                self._add_amount(number.scaleb(-decimals), currencies)
        if meaning == "basis_points":
            self._add_percentage(number / 100)
        elif meaning == "rate" or (meaning == "unknown" and not in_prose):
            self._add_percentage(number)
            if number <= 1 or (number < 10 and number % 1):  # It may be a fraction.
                self._add_percentage(number * 100)

    def _add_amount(self, amount: Decimal, currencies: Codes) -> None:
        amounts = (amount, amount.quantize(_CENT, ROUND_HALF_UP)) if amount.adjusted() <= 20 else (amount,)
        self._add(((name, each) for each in amounts for name in ("amount", "number")), currencies)

    def _add_percentage(self, rate: Decimal) -> None:
        self._add([("percentage", rate), ("percentage", rate.quantize(_CENT, ROUND_HALF_UP))])

    def _add_as_date(self, whole: int, meaning: Meaning) -> bool:
        """Add the date that a number may be. True if it can be nothing else."""
        if meaning == "day" and 1 <= whole <= 31:
            self._add(day_facts(Day(None, None, whole), self._today))
            return True
        if meaning in ("time", "unknown") and 19_000_101 <= whole <= 21_991_231:  # YYYYMMDD
            self._add(day_facts(Day(whole // 10_000, whole // 100 % 100, whole % 100)))
        elif meaning in ("time", "unknown") and 10**9 <= whole < 10**13:  # Unix seconds or milliseconds
            seconds = whole if whole < 10**10 else whole // 1000
            self._add_day(datetime.fromtimestamp(seconds, self._reader.zone))
            return meaning == "time"
        return False

    def _add_day(self, day: date) -> None:
        self._add(day_facts(Day(day.year, day.month, day.day)))


def _decimals(field: Field, meaning: Meaning, number: Decimal) -> Iterable[int]:
    """How many of an amount's last digits may be decimals, as two are if it is in cents."""
    if field.decimals:
        return [field.decimals]
    precisions = {get_currency_precision(code) for code in field.currencies}
    minor = precisions.pop() if len(precisions) == 1 else 2
    if meaning == "hundredths":
        return [minor]
    return [0, minor] if field.may_be_minor and number % 1 == 0 else [0]
