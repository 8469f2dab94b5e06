"""Finds the numbers that are left once dates and identifiers are gone: amounts, percentages and the rest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal

from babel.numbers import get_currency_precision

from guardrails_app.engine.figures.currencies import Codes
from guardrails_app.engine.figures.english_money import is_counted, meaning_in_english
from guardrails_app.engine.figures.figure import Fact, Figure, Kind, facts
from guardrails_app.engine.figures.identifiers import LONG, digit_facts, national_facts
from guardrails_app.engine.figures.numerals import NUMERAL, possible_values
from guardrails_app.engine.figures.passage import Passage
from guardrails_app.engine.figures.relative_dates import SAME_WORDS
from guardrails_app.engine.figures.spelling import LETTER

_NUMBER = re.compile(rf"(?<![0-9])(?:(?<![^\s$£€₹(])\.[0-9]+(?![.,]?[0-9])|{NUMERAL})")
_SIGN = r"[$\u00a2-\u00a5\u058f\u060b\u09f3\u0e3f\u17db\u20a0-\u20cf]"
_CURRENCY = rf"[A-Z]{{0,3}}{_SIGN}(?:[A-Z]{{2}}(?![A-Za-z]))?|{LETTER}+"
_BEFORE = re.compile(rf"({_CURRENCY})(\.?) ?[-+]? ?$")
_AFTER = re.compile(
    rf"(?:[.,]-|/-)? ?-?(?:(?:de|of) |d'|a (?=%))?(%|{_CURRENCY})\.?(?:[ -]({LETTER}+))?(?: ({LETTER}+))?"
)
#: Between the two parts of "2,150 rupees and 75 paise" or "12 euros 50".
_BEFORE_MINOR = re.compile(rf"(?:,? (?:({LETTER}{{1,3}}) )?)?")
_TIME = re.compile(
    r"[0-9]{1,2}(?::| ?h ?)[0-5][0-9](?![0-9])(?::[0-5][0-9])?|24 ?[/x ] ?7(?![0-9])|24 ?(?:h|heures)? ?(?:/|sur) ?24"
)
_RANGE_JOINER = re.compile(rf" ?- ?| {LETTER}{{1,4}}(?: {LETTER}{{1,3}})? ")
_LIST_MARKER = re.compile(r"[0-9]{1,2}[.)] ")
_DIGITS = re.compile("[0-9]+")
_ENDS_A_CLAUSE = re.compile(r"[.,;!?)]|$", re.MULTILINE)

#: Outside English, a number up to this with no currency is taken for a count. So is "18 dígitos".
_SMALL_COUNT = 12


@dataclass(frozen=True, slots=True)
class _Number:
    numeral: str
    start: int
    end: int
    #: Where the number ends with its currency, and how it is shown with it.
    unit_end: int
    shown: str
    #: None if it has no currency. It is empty for a minor unit, or a sign that is not known.
    currencies: Codes | None
    #: The word or sign that follows, in lower case.
    unit: str
    is_minor: bool


def find_numbers(text: str, passage: Passage) -> Iterator[Figure]:
    numbers = list(_scan(text, passage))
    last_amount_end = -10
    skip = False
    for index, number in enumerate(numbers):
        if skip:
            skip = False
            continue
        following = numbers[index + 1] if index + 1 < len(numbers) else None
        if following and _RANGE_JOINER.fullmatch(text, number.end, following.start):
            number = _as_start_of_range(number, following, text, passage)
        if number.unit == "%":
            values = possible_values(number.numeral, decimal_marks=".,")
            same = facts("percentage", values)
            yield Figure(f"{number.numeral}%", ("percentages",), same, same + facts("number", values))
        elif number.currencies is not None:
            minor = following if following and _is_minor_part(number, following, text) else None
            skip, last_amount_end = minor is not None, number.end
            yield _amount(number, minor, text)
        else:
            ends_a_range = text[last_amount_end : number.start].strip() in ("-", "to", "or")
            figure = _bare(
                number, text, passage, ends_a_range=number.start - last_amount_end <= 4 and ends_a_range
            )
            if figure.kinds == ("amounts",):
                last_amount_end = number.end
            yield figure


def _scan(text: str, passage: Passage) -> Iterator[_Number]:
    currencies, minor_units = passage.vocabulary.currencies, passage.vocabulary.minor_units
    used = 0  # A currency that follows one number does not also come before the next.
    for found in _NUMBER.finditer(text):
        start, end = found.span()
        if start < used:
            continue
        if time := _TIME.match(text, start):
            used = time.end()
            yield _Number(_DIGITS.findall(found[0])[0], start, used, used, time[0], None, "hour", False)
            continue
        codes, shown_from, unit_end = None, start, end
        before = _BEFORE.search(text, max(used, start - 16), start)
        if before and (not before[2] or len(before[1]) <= 3) and before[1].lower() not in minor_units:
            codes = currencies.named_by(before[1])
            shown_from = start if codes is None else before.start()
        after = _AFTER.match(text, end)
        unit, second, third = (word or "" for word in after.groups()) if after else ("", "", "")
        is_minor = unit.lower() in minor_units or (unit == "p" and text[end] == "p" and second != "m")
        if after and is_minor and codes is None:
            codes, unit_end = frozenset(), after.end(1)
        elif after and codes is not None:
            codes = currencies.narrowed(
                currencies.narrowed(codes, unit), second if currencies.named_by(unit) else ""
            )
            is_minor = False
        elif after and (named := currencies.named_by(unit)) is not None:
            codes, unit_end = currencies.narrowed(currencies.narrowed(named, second), third), after.end(1)
        elif after and (named := currencies.named_by(second)) and currencies.is_adjective_for(named, unit):
            codes, unit_end = currencies.narrowed(named, unit), after.end(2)
        used = unit_end
        numeral = f"0{found[0]}" if found[0][0] == "." else found[0]
        yield _Number(numeral, start, end, unit_end, text[shown_from:unit_end], codes, unit.lower(), is_minor)


def _as_start_of_range(number: _Number, last: _Number, text: str, passage: Passage) -> _Number:
    """The first number of "3 to 5 days" or "500-700 €" has the unit of the last."""
    if number.currencies is not None:
        return number
    has_dash = text[number.end : last.start].strip() == "-"
    if last.unit in passage.vocabulary.time_units or (has_dash and last.unit == "%"):
        return replace(number, unit=last.unit)
    return replace(number, currencies=last.currencies) if has_dash and last.start < last.unit_end else number


def _is_minor_part(major: _Number, minor: _Number, text: str) -> bool:
    between = _BEFORE_MINOR.fullmatch(text, major.unit_end, minor.start)
    if between is None or major.is_minor or not minor.numeral.isdigit() or len(minor.numeral) > 2:
        return False
    is_bare_at_end = minor.currencies is None and _ENDS_A_CLAUSE.match(text, minor.end) is not None
    after_a_name = major.unit_end > major.end and between[1] in (None, "con") and text[major.unit_end] != ","
    is_attached = not between[0]  # 47€90
    return minor.is_minor or ((is_bare_at_end or is_attached) and after_a_name and len(minor.numeral) == 2)


def _amount(number: _Number, minor: _Number | None, text: str) -> Figure:
    codes = number.currencies or frozenset()
    has_three_decimals = bool(codes) and all(get_currency_precision(code) == 3 for code in codes)
    cents = Decimal(minor.numeral) / 100 if minor else 0
    unit = Decimal("0.01") if number.is_minor else 1

    def amounts(decimal_marks: str) -> tuple[Fact, ...]:
        values = possible_values(number.numeral, decimal_marks=decimal_marks)
        return facts("amount", (value * unit + cents for value in values)) or (("mistyped", number.numeral),)

    shown = number.shown + (text[number.unit_end : minor.unit_end] if minor else "")
    return Figure(shown, ("amounts",), amounts("." if has_three_decimals else ""), amounts("."), codes)


def _bare(number: _Number, text: str, passage: Passage, *, ends_a_range: bool) -> Figure:
    """A number with neither a currency nor a percent sign."""
    numeral, start = number.numeral, number.start
    values = possible_values(numeral)
    lead = text[max(0, start - 2) : start]
    in_a_name = not ends_a_range and (
        (lead[-1:].isalpha() and lead.isascii()) or (lead[-1:] in ("-", "/") and lead[:-1].isalnum())
    )
    is_time = number.unit in passage.vocabulary.time_units
    meaning = meaning_in_english(text, start, number.end, ends_a_range=ends_a_range)
    is_amount_in_a_source = not (in_a_name or is_counted(number.unit) or is_time or _is_ending(text, start))
    gives = _given_by(numeral, is_amount=is_amount_in_a_source)
    digits = numeral.replace(" ", "").replace(".", "") if len(numeral) >= LONG else numeral
    as_label = (*facts("number", values), ("identifier", digits), ("ending", digits))
    if len(digits) >= LONG and digits.isdigit():
        as_label += national_facts(digits)[:1]
    label_kinds: tuple[Kind, ...] = (
        ("phones", "references", "links") if len(digits) >= LONG else ("phones", "references")
    )

    if is_time or _is_this_year(values, passage) and meaning != "money":
        return Figure(numeral, (), (), gives)
    if passage.language == "en":
        if meaning == "money" and not in_a_name:
            return Figure(numeral, ("amounts",), facts("amount", values) or (("mistyped", numeral),), gives)
        is_label = meaning == "label" and len(digits) >= 3 and digits.isdigit()
        return Figure(numeral, label_kinds if is_label else (), as_label, gives)
    # Without the words around it, any number may be money. It passes if a source has it, as whatever.
    if passage.is_understood:
        before_a_noun = len(number.unit) > 3 and not passage.is_common(number.unit)
        is_harmless = (
            len(numeral) < 3 and numeral.isdigit() and (int(numeral) <= _SMALL_COUNT or before_a_noun)
        )
    else:
        is_harmless = _LIST_MARKER.match(text, start) is not None
    kinds: tuple[Kind, ...] = ("amounts", *label_kinds) if len(digits) >= 3 else ("amounts",)
    return Figure(numeral, () if is_harmless else kinds, (*as_label, ("mistyped", numeral)), gives)


def _is_ending(text: str, start: int) -> bool:
    return (
        text[max(0, start - 12) : start]
        .lower()
        .endswith(("ending ", "ending in ", "ending with ", "ends in ", "ends with ", "#", "* "))
    )


def _is_this_year(values: list[Decimal], passage: Passage) -> bool:
    return passage.today is not None and values == [passage.today.year]


def _given_by(numeral: str, *, is_amount: bool) -> tuple[Fact, ...]:
    values = possible_values(numeral, decimal_marks=".")
    if values and " " in numeral:  # "500 200" may as well be two numbers.
        values += [value for part in numeral.split() for value in possible_values(part, decimal_marks=".")]
    given = [*facts("amount" if is_amount else "number", values), ("mistyped", numeral)]
    given += facts(SAME_WORDS, (int(value) for value in values if value < 1000))
    return (*given, *digit_facts("".join(_DIGITS.findall(numeral))))
