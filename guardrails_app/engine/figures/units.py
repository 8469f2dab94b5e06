"""Finds each number in a text, with the currency or other unit that is written beside it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from guardrails_app.engine.figures.currencies import Codes
from guardrails_app.engine.figures.numerals import NUMERAL
from guardrails_app.engine.figures.passage import Passage
from guardrails_app.engine.figures.spelling import LETTER

_NUMBER = re.compile(rf"(?<![^\s$£€₹(])\.[0-9]+(?![.,]?[0-9])|{NUMERAL}")
_SIGN = r"[$\u00a2-\u00a5\u058f\u060b\u09f3\u0e3f\u17db\u20a0-\u20cf]"
#: A sign such as €, R$ or $US, or any word.
_UNIT = rf"[A-Z]{{0,3}}{_SIGN}(?:[A-Z]{{2}}(?![A-Za-z]))?|S/|{LETTER}+"
#: R500 is in rand and Q3,000 in quetzals, but Q3 is a quarter.
LETTER_AS_SIGN = re.compile(r"[RQ](?:[0-9]{3,4}(?![0-9A-Za-z-])|[0-9]{1,3}[,. ][0-9]{2,3}(?![0-9]))")
_LETTER_SIGNS = {"R": "ZAR", "Q": "GTQ"}
_BEFORE = re.compile(rf"({_UNIT})(\.?) ?[-+]? ?$")
_RANGE_AND_WORD = re.compile(rf"(?:-[0-9]{{1,2}})? ({LETTER}{{3,}})")
_AFTER = re.compile(
    rf"(?:[.,]-|/-)? ?-?(?:(?:de|of) |d'|a (?=%))?(%|{_UNIT}|(?<=-))\.?(?:[ -]({LETTER}+))?(?: ({LETTER}+))?"
)


class Number(NamedTuple):
    numeral: str
    start: int
    end: int
    #: Where it starts and ends together with its currency.
    outer_start: int
    outer_end: int
    #: The word or sign that follows, in lower case.
    unit: str = ""
    #: None if it has no currency. It is empty for cents and the like, and for a sign that is not known.
    currencies: Codes | None = None
    is_minor: bool = False


def numbers_in(text: str, passage: Passage) -> Iterator[Number]:
    used = 0  # A currency that follows one number does not also come before the next.
    for found in _NUMBER.finditer(text):
        numeral = f"0{found[0]}" if found[0][0] == "." else found[0]
        number = Number(numeral, *found.span(), *found.span())
        if text[number.start - 1 : number.start] == "%" and used < number.start - 1:  # Turkish writes %12.
            yield number._replace(unit="%")
            continue
        if before := _BEFORE.search(text, max(used, number.start - 16), number.start):
            number = _with_unit_before(number, before, passage)
        if after := _AFTER.match(text, number.end):
            number = _with_unit_after(number, after, passage)
        used = number.outer_end
        yield number


def _with_unit_before(number: Number, before: re.Match[str], passage: Passage) -> Number:
    if before[0] in _LETTER_SIGNS and LETTER_AS_SIGN.match(before.string, before.start()):
        return number._replace(currencies=frozenset({_LETTER_SIGNS[before[0]]}), outer_start=before.start())
    ends_a_sentence = before[2] and len(before[1]) > 3  # "Rs." does not.
    is_time = before[1].isalpha() and _is_time(before.string, number.end, passage)  # "Mo-Fr 8-20 Uhr"
    codes = None if ends_a_sentence or is_time else passage.currency(before[1])
    return number if codes is None else number._replace(currencies=codes, outer_start=before.start())


def _is_time(text: str, at: int, passage: Passage) -> bool:
    found = _RANGE_AND_WORD.match(text, at)
    return found is not None and found[1].lower() in passage.vocabulary.time_units


def _with_unit_after(number: Number, after: re.Match[str], passage: Passage) -> Number:
    currencies = passage.vocabulary.currencies
    first, second, third = (word or "" for word in after.groups())
    codes, end, is_minor = number.currencies, number.end, False
    if codes is not None:  # "$50 CAD"
        codes = currencies.narrowed(codes, first)
        if currencies.named_by(first):
            codes = currencies.narrowed(codes, second)
    elif first.lower() in passage.vocabulary.minor_units or (after[0][0] == first == "p" and second != "m"):
        codes, end, is_minor = frozenset(), after.end(1), True
    elif (named := passage.currency(first)) is not None:  # "50 dólares canadienses"
        codes, end = currencies.narrowed(currencies.narrowed(named, second), third), after.end(1)
    elif (named := currencies.named_by(second)) and currencies.is_adjective_for(named, first):
        codes, end = currencies.narrowed(named, first), after.end(2)  # "50 Canadian dollars"
    elif after[0].startswith((",-", ".-")):  # "9,-" is a price.
        codes = frozenset()
    return Number(
        number.numeral, number.start, number.end, number.outer_start, end, first.lower(), codes, is_minor
    )
