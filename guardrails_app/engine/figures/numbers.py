"""Reads the numbers that are left once dates and identifiers are gone: amounts, percentages and the rest."""

import re
from collections.abc import Iterator
from decimal import Decimal

from babel.numbers import get_currency_precision

from guardrails_app.engine.figures.english_money import is_counted, is_last_digits, meaning_in_english
from guardrails_app.engine.figures.figure import Fact, Figure, Kind, facts
from guardrails_app.engine.figures.identifiers import LONG, digit_facts, national_facts
from guardrails_app.engine.figures.numerals import possible_values
from guardrails_app.engine.figures.passage import Passage
from guardrails_app.engine.figures.relative_dates import SAME_WORDS
from guardrails_app.engine.figures.spelling import LETTER
from guardrails_app.engine.figures.units import Number, numbers_in

#: Between the two parts of "2,150 rupees and 75 paise" or "12 euros 50".
_BEFORE_MINOR = re.compile(rf"(?:[,.]? (?:({LETTER}{{1,3}}) )?)?")
_RANGE_JOINER = re.compile(rf" ?- ?| {LETTER}{{1,4}}(?: {LETTER}{{1,3}})? ")
_LIST_MARKER = re.compile(r"[0-9]{1,2}[.)] ")
_BEFORE_DAYS = ("business", "working", "calendar")
_HOUR = re.compile(r"(?:[01]?[0-9]|2[0-4])(?:\.[03]0|\.[14]5)?")
_TIME = re.compile(r"[0-9]{1,2}[.,][0-9]{2}")
#: "4.0", and the "00/100" with which a cheque gives its cents.
_VERSION_OR_CENTS = re.compile(r"[0-9]\.[0-9](?![0-9])|00/100")
_AFTER_DIGITS = re.compile(r"(?<=[0-9][-/])")
_NOT_DIGITS = re.compile("[^0-9]")

#: Outside English, a number up to this with no currency is taken for a count. So is "18 dígitos".
_SMALL_COUNT = 12


def find_numbers(text: str, passage: Passage) -> Iterator[Figure]:
    numbers = list(numbers_in(text, passage))
    last_amount_end = -10
    minor_part = last_hour = None
    for number, following in zip(numbers, [*numbers[1:], None], strict=False):
        if number is minor_part:
            continue
        if number is last_hour and number.currencies is None:
            number = number._replace(unit="h")
        if following and _RANGE_JOINER.fullmatch(text, number.end, following.start):
            number = _as_start_of_range(number, following, text, passage)
            last_hour = following if number.unit == "h" else last_hour
        if number.unit in ("%", "apr", "bps"):
            figure = _percentage(number)
        elif number.currencies is not None:
            minor_part = following if following and _is_minor_part(number, following, text, passage) else None
            figure = _amount(number, minor_part, text, passage)
        else:
            is_close = number.start - last_amount_end <= 4
            ends_a_range = is_close and text[last_amount_end : number.start].strip() in ("-", "to", "or")
            figure = _bare_number(number, text, passage, ends_a_range=ends_a_range)
        if figure.kinds == ("amounts",):
            last_amount_end = number.end
        yield figure


def _as_start_of_range(number: Number, last: Number, text: str, passage: Passage) -> Number:
    """The first number of "3 to 5 days" or "500-700 €" has the unit of the last. "De 9 a 14" is hours."""
    if number.currencies is not None or number.unit == "%":
        return number
    if (
        all(_is_hour(each.numeral) for each in (number, last))
        and last.currencies is None
        and last.unit != "%"
    ):
        return number._replace(unit=number.unit if passage.language == "en" else "h")
    has_dash = text[number.end : last.start].strip() == "-"
    if last.unit in passage.vocabulary.time_units or (has_dash and last.unit == "%"):
        return number._replace(unit=last.unit)
    return number._replace(currencies=last.currencies) if has_dash else number


def _is_hour(numeral: str) -> bool:
    return _HOUR.fullmatch(numeral) is not None


def _percentage(number: Number) -> Figure:
    values = possible_values(number.numeral, decimal_marks=".,")
    same = facts("percentage", (value / 100 if number.unit == "bps" else value for value in values))
    return Figure(f"{number.numeral}%", ("percentages",), same, same + facts("number", values))


def _is_minor_part(major: Number, minor: Number, text: str, passage: Passage) -> bool:
    between = _BEFORE_MINOR.fullmatch(text, major.outer_end, minor.start)
    if between is None or major.is_minor or not minor.numeral.isdigit() or len(minor.numeral) > 2:
        return False
    if minor.is_minor:
        return True
    # With no word for cents, only "47€90", or "12 euros 50" where the 50 counts nothing.
    follows_the_name = major.outer_end > major.end and between[1] in (None, "con") and "," not in between[0]
    counts = minor.unit in passage.vocabulary.time_units or minor.unit in passage.vocabulary.counted
    ends_a_sentence = "." in between[0] and len(major.unit) > 3  # "82 fr. 15" does not.
    is_cents = minor.currencies is None and minor.unit != "%" and len(minor.numeral) == 2
    return follows_the_name and is_cents and not (counts or is_counted(minor.unit) or ends_a_sentence)


def _amount(number: Number, minor: Number | None, text: str, passage: Passage) -> Figure:
    codes = number.currencies or frozenset()
    has_three_decimals = bool(codes) and all(get_currency_precision(code) == 3 for code in codes)
    cents = Decimal(minor.numeral) / 100 if minor else 0
    unit = Decimal("0.01") if number.is_minor else 1

    def amounts(decimal_marks: str) -> tuple[Fact, ...]:
        values = possible_values(number.numeral, decimal_marks=decimal_marks)
        return facts("amount", (value * unit + cents for value in values)) or _as_written(number)

    shown = text[number.outer_start : (minor or number).outer_end]
    return Figure(
        shown, ("amounts",), amounts("." if has_three_decimals else passage.decimal_mark), amounts("."), codes
    )


def _as_written(number: Number) -> tuple[Fact, ...]:
    """A mistyped number, such as 4,2,00, has no value and matches only the same spelling."""
    return facts("spelling", [number.numeral])


def _bare_number(number: Number, text: str, passage: Passage, *, ends_a_range: bool) -> Figure:
    """A number with neither a currency nor a percent sign."""
    numeral = number.numeral
    values = possible_values(numeral)
    digits = _NOT_DIGITS.sub("", numeral)
    is_time = number.unit in passage.vocabulary.time_units and (len(digits) <= 3 or _TIME.fullmatch(numeral))
    may_be_money = not (is_time or is_counted(number.unit) or is_last_digits(text, number.start))
    if not ends_a_range and _is_in_a_name(text, number.start):
        may_be_money = False
    gives = (*_given_by(numeral, "amount" if may_be_money else "number"), *digit_facts(digits))

    if number.unit in _BEFORE_DAYS or is_time:
        gives += facts(SAME_WORDS, values)  # It supports "in 5 days".

    is_label = len(digits) >= 3 or is_last_digits(text, number.start)
    kinds: tuple[Kind, ...] = ("phones", "references") if is_label else ()
    if len(digits) >= LONG:
        kinds += ("links",)
    is_this_year = passage.today is not None and numeral in [str(passage.today.year + n) for n in (-1, 0, 1)]
    is_english = passage.language == "en"
    meaning = meaning_in_english(text, number.start, number.end, ends_a_range=ends_a_range)
    # A short text may be English without showing it, as in "Fee: 10".
    continues_a_number = not ends_a_range and _AFTER_DIGITS.match(text, number.start)  # "8.00-20.00"
    if meaning == "money" and may_be_money and not continues_a_number and (is_english or numeral.isdigit()):
        return Figure(numeral, ("amounts",), facts("amount", values) or _as_written(number), gives)
    if is_english:
        is_checked = meaning == "label" and numeral.replace(" ", "").isdigit()
    else:
        # We cannot tell money by the words around it. So it is checked, and any number in a source will do.
        kinds += ("amounts",)
        is_checked = not _is_small_count(number, text, passage)
    needs = (*facts("number", possible_values(numeral, decimal_marks=".,")), *_as_written(number))
    if is_last_digits(text, number.start) and len(digits) < LONG:
        needs = facts("ending", [digits])
    elif len(digits) >= LONG or numeral == digits:
        needs += (("identifier", digits), ("ending", digits), *national_facts("national", digits))
    return Figure(numeral, kinds if is_checked and not is_time and not is_this_year else (), needs, gives)


def _is_in_a_name(text: str, start: int) -> bool:
    lead = text[max(0, start - 2) : start]
    follows_a_letter = lead[-1:].isalpha() and lead.isascii()
    return follows_a_letter or (lead[-1:] in ("-", "/", "#", "+") and lead[:-1].isalpha())


def _is_small_count(number: Number, text: str, passage: Passage) -> bool:
    if not passage.is_understood:
        return _LIST_MARKER.match(text, number.start) is not None
    if _VERSION_OR_CENTS.match(text, max(0, number.start - 3) if number.numeral == "100" else number.start):
        return True
    if len(number.numeral) > 2 or not number.numeral.isdigit():
        return False
    has_suffix = text[number.end : number.end + 1].isalpha()  # "13º"
    is_count = number.unit in passage.vocabulary.counted or is_counted(number.unit)
    is_zero = number.numeral == "0" and not _is_in_a_name(text, number.start)
    return (int(number.numeral) <= _SMALL_COUNT and not is_zero) or is_count or has_suffix


def _given_by(numeral: str, name: str) -> Iterator[Fact]:
    values = possible_values(numeral, decimal_marks=".")
    if values and " " in numeral:  # "500 200" may as well be two numbers.
        values += [value for part in numeral.split() for value in possible_values(part, decimal_marks=".")]
    yield from facts(name, values)
    yield "spelling", numeral
