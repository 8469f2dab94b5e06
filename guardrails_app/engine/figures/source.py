"""What one source supports. A source is a tool's result, a message or an agent's instructions."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from babel.numbers import get_currency_precision

from guardrails_app.engine.figures.currencies import Codes
from guardrails_app.engine.figures.dates import Day, day_facts
from guardrails_app.engine.figures.field_names import Meaning, meaning_of, words_of
from guardrails_app.engine.figures.fields import Field, fields_in
from guardrails_app.engine.figures.figure import Fact, Figure, facts
from guardrails_app.engine.figures.identifiers import digit_facts, identifier_facts, whole_value_facts
from guardrails_app.engine.figures.reading import Reader

_ISO_DAY = re.compile(r"((?:19|20)[0-9]{2})-(0[1-9]|1[0-2])(?:-([0-9]{2}))?")
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,20}(?:\.([0-9]{1,20}))?")
_DAYS_IN_A_MONTH = frozenset(range(32))
_CENT = Decimal("0.01")
_ANY_CURRENCY: Codes = frozenset()
#: A longer value is prose, and not one identifier.
_IDENTIFIER_LENGTH = 64


@dataclass(frozen=True)
class Echoes:
    """What the model wrote, which a tool's result may only be repeating."""

    #: The arguments of the call. A record in a list counts even so, since a search found it.
    arguments: "Source"
    #: Texts that it gave to earlier calls.
    earlier_texts: "Source"

    def repeats(self, needs: tuple[Fact, ...], *, in_record: bool) -> bool:
        return self.earlier_texts.has(needs) or (not in_record and self.arguments.has(needs))


class Source:
    """The facts in some JSON data or text."""

    def __init__(
        self,
        data: Any,
        reader: Reader,
        today: date | None,
        *,
        echoes: Echoes | None = None,
        any_number_is_money: bool = True,
    ) -> None:
        """Without `any_number_is_money`, a number in prose is an amount only where a reply's would be."""
        self._reader, self._today, self._echoes = reader, today, echoes
        self._any_number_is_money = any_number_is_money
        self._facts: dict[Fact, set[Codes]] = {}
        self._unread: list[Field] = []
        for field in fields_in(data, reader.vocabulary):
            self._add_field(field)

    def facts(self) -> Mapping[Fact, set[Codes]]:
        """Each fact, with the currencies in which it was given."""
        self._read_prose()
        return self._facts

    def has(self, needs: Iterable[Fact]) -> bool:
        return any(map(self.facts().__contains__, needs))

    def supports(self, figure: Figure) -> bool:
        if self._supports(figure):
            return True
        self._read_prose()  # It is slow, and plain numbers and dates usually suffice.
        return self._supports(figure)

    def _supports(self, figure: Figure) -> bool:
        for fact in figure.needs:
            for codes in self._facts.get(fact, ()):
                if not codes or not figure.currencies or not codes.isdisjoint(figure.currencies):
                    return True
        return False

    def _add(self, given: Iterable[Fact], currencies: Codes = _ANY_CURRENCY) -> None:
        for fact in given:
            self._facts.setdefault(fact, set()).add(currencies)

    def _is_echo(self, *needs: Fact, in_record: bool = False) -> bool:
        return self._echoes is not None and self._echoes.repeats(needs, in_record=in_record)

    def _is_echo_of_number(self, field: Field, number: Decimal) -> bool:
        if self._echoes is None:
            return False
        readings = (number.scaleb(-each) for each in (0, *_decimals(field, meaning_of(field.key), number)))
        return self._is_echo(*facts("number", readings), in_record=field.in_record)

    def _add_field(self, field: Field) -> None:
        value = field.value
        if isinstance(value, bool):
            return
        if not isinstance(value, str) or _is_plain_number(value, field.currencies):
            number = Decimal(str(value)).copy_abs()
            if number.is_finite() and not self._is_echo_of_number(field, number):
                self._add_number(field, number)
                if len(digits := str(value)) < 40 and digits.isdigit():
                    self._add(digit_facts(digits))
        elif iso := _ISO_DAY.fullmatch(value):
            day = Day(int(iso[1]), int(iso[2]), int(iso[3]) if iso[3] else None)
            if not self._is_echo(("day", day), in_record=field.in_record):
                self._add(day_facts(day))
        else:
            self._unread.append(field)
            if len(value) <= _IDENTIFIER_LENGTH and not self._echoes:
                self._add(whole_value_facts(value))

    def _read_prose(self) -> None:
        for field in self._unread:
            self._add_text(field)
        self._unread = []

    def _add_text(self, field: Field) -> None:
        text = field.value
        figures = self._reader.figures(text.replace("_", " ") if text.isidentifier() else text, self._today)
        is_one_value = len(figures) == 1 and (" " not in text or len(figures[0].text) + 2 >= len(text))
        in_record = field.in_record and is_one_value
        own = [each for each in figures if not self._is_echo(*_as_numbers(each.needs), in_record=in_record)]
        for figure in own:
            self._add_figure(figure, field)
        if len(own) < len(figures) or len(text) > _IDENTIFIER_LENGTH:
            return
        if not self._is_echo(*whole_value_facts(text), in_record=in_record):
            self._add((*whole_value_facts(text), *identifier_facts(text)))
        if text[10:11] in ("T", " ") and text[:4].isdecimal():
            with suppress(ValueError, OverflowError):
                moment = datetime.fromisoformat(text)
                if moment.tzinfo:
                    self._add_day(self._reader.day_of(moment))

    def _add_figure(self, figure: Figure, field: Field) -> None:
        for name, value in figure.gives:
            if name != "amount" or not isinstance(value, Decimal):
                self._add([(name, value)])
            elif figure.currencies:
                self._add_amount(value, figure.currencies & field.currencies or figure.currencies)
            elif self._any_number_is_money or "amounts" in figure.kinds:
                self._add_number(field, value, in_prose=len(figure.text) + 2 < len(field.value))
            else:
                self._add([("number", value)])

    def _add_number(self, field: Field, number: Decimal, *, in_prose: bool = False) -> None:
        currencies = field.currencies
        if number.adjusted() > 20:  # Too large to round, or to be a timestamp.
            self._add([("amount", number), ("number", number)], currencies)
            return
        self._add([("number", number)])
        meaning = meaning_of(field.key)
        if not in_prose and number in _DAYS_IN_A_MONTH:
            self._add_as_day(int(number), field.key, meaning)
        if self._add_as_date(int(number), meaning):
            return
        if meaning in ("amount", "unknown", "hundredths", "time", "day"):
            for decimals in _decimals(field, meaning, number):
                self._add_amount(number.scaleb(-decimals), currencies)
        if meaning == "basis_points":
            self._add_percentage(number / 100)
        elif meaning == "rate" or (meaning == "unknown" and not in_prose):
            self._add_percentage(number)
            if number <= 1 or (number < 3 and number % 1):  # It may be a fraction.
                self._add_percentage(number * 100)

    def _add_amount(self, amount: Decimal, currencies: Codes) -> None:
        amounts = (amount, amount.quantize(_CENT, ROUND_HALF_UP)) if amount.adjusted() <= 20 else (amount,)
        self._add(((name, each) for each in amounts for name in ("amount", "number")), currencies)

    def _add_percentage(self, rate: Decimal) -> None:
        self._add([("percentage", rate), ("percentage", rate.quantize(_CENT, ROUND_HALF_UP))])

    def _add_as_day(self, number: int, key: str, meaning: Meaning) -> None:
        """Read a field such as `due_day: 5` or `days_until_due: 1`."""
        words = words_of(key)
        if "days" in words and self._today and (direction := _direction(words)):
            self._add_day(self._today + timedelta(direction * number))
        elif meaning == "day":
            self._add(day_facts(Day(None, None, number), self._today))
        elif meaning == "unknown":
            self._add([("day", Day(None, None, number))])

    def _add_as_date(self, whole: int, meaning: Meaning) -> bool:
        """Add the date that a number may be. True if it can be nothing else."""
        if meaning in ("time", "unknown") and 19_000_101 <= whole <= 21_991_231:  # YYYYMMDD
            self._add(day_facts(Day(whole // 10_000, whole // 100 % 100, whole % 100)))
        elif meaning in ("time", "unknown") and 10**9 <= whole < 10**13:  # Unix seconds or milliseconds
            seconds = whole if whole < 10**10 else whole // 1000
            self._add_day(datetime.fromtimestamp(seconds, self._reader.zone))
            return meaning == "time"
        return False

    def _add_day(self, day: date) -> None:
        self._add(day_facts(Day.of(day)))


def _direction(words: tuple[str, ...]) -> int:
    """1 if a field's name says that it counts days to come, -1 for days gone by, and otherwise 0."""
    if not {"until", "left", "remaining", "to", "in"}.isdisjoint(words):
        return 1
    return 0 if {"ago", "since", "overdue", "past"}.isdisjoint(words) else -1


def _is_plain_number(text: str, currencies: Codes) -> bool:
    """False for "4.200", which may be 4200 or 4.2, unless its currency has three decimals."""
    found = _PLAIN_NUMBER.fullmatch(text)
    if found and len(found[1] or "") == 3:
        return {get_currency_precision(code) for code in currencies} == {3}
    return found is not None


def _as_numbers(needs: tuple[Fact, ...]) -> Iterable[Fact]:
    """An echo need not keep its meaning: a number that was given as an id may come back as an amount."""
    return (("number" if name in ("amount", "percentage") else name, value) for name, value in needs)


def _decimals(field: Field, meaning: Meaning, number: Decimal) -> Iterable[int]:
    """How many of an amount's last digits may be decimals, as two are if it is in cents."""
    precisions = {get_currency_precision(code) for code in field.currencies}
    minor = field.decimals or (precisions.pop() if len(precisions) == 1 else 2)
    is_whole = number.as_tuple().exponent == 0
    if meaning == "hundredths" or (field.is_minor and is_whole):
        return [minor]
    return [0, minor] if field.may_be_minor and is_whole else [0]
