"""Decides whether a text holds a value as a whole, and not as a part of a longer one."""

import re
import unicodedata
from collections.abc import Hashable, Iterator
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from stdnum import iban

from guardrails_app.engine.argument_sources.values import (
    account_form,
    caseless,
    is_iso_day,
    is_long_digit_run,
    number_of,
)
from guardrails_app.engine.characters import replace_special_characters
from guardrails_app.engine.figures import Figure, Reader
from guardrails_app.engine.figures.dates import Day
from guardrails_app.engine.figures.figure import Fact
from guardrails_app.engine.figures.numerals import possible_values

#: The start of an IBAN with the words after it, among which it ends.
_IBAN_AND_MORE = re.compile(
    r"(?:(?<![a-z0-9])|(?<=iban))(?=([a-z]{2} ?[0-9]{2}[a-z0-9]{0,30}(?:[ .-][a-z0-9]{1,30}){0,9}))"
)
_IBAN_IN_FOURS = re.compile(
    r"[a-z0-9]{15,34}\b|[a-z0-9]{4}(?:[ -][a-z0-9]{4}\b){1,6}[ -](?=[a-z]{0,3}[0-9])[a-z0-9]{1,4}\b"
    r"(?:(?<=[a-z0-9]{4})[ -](?=[a-z]{0,2}[0-9])[a-z0-9]{1,3}\b)?"
)
_DIGIT_GROUPS = re.compile(
    r"(?<![0-9])(?:\+[0-9]{1,3}[ -]?)?(?:\([0-9]{1,5}\) ?)?"
    r"(?:[0-9]{1,8}(?:-[0-9]{1,8}\b)++|[0-9]{1,6}(?: [0-9]{1,6}\b(?![-.,/:][0-9]))++|[0-9]++)"
)
_DATE_OR_RANGE = re.compile(r"[0-9]{1,2}-[0-9]{1,2}-[0-9]{4}|[1-9][0-9]*-[1-9][0-9]*")
#: Between two letters or digits, these are inside one value, as in ann.lee@bank.example.
_JOINERS = "-._@/+&='’"
#: These are inside one value only between digits, as in 1,500 and 10:50.
_DIGIT_JOINERS = ",:"
#: A value is looked for this often in one message, so that a text which repeats itself takes little time.
_MAX_OCCURRENCES = 50
_POSSESSIVE = re.compile(r"['’]s\b")


class _Account(NamedTuple):
    start: int
    end: int
    compact: str


class TypedText:
    """One message of the customer's, which was written on `day`."""

    def __init__(self, text: str, reader: Reader, day: date) -> None:
        self._raw, self._reader, self._day = text, reader, day

    def holds(self, value: Any) -> bool:
        if isinstance(value, bool):
            return False
        if account_form(value) in self._compact_accounts:
            return True
        number = number_of(value)
        if number is not None and number >= 0:
            return self._has_number(number, value)
        if is_iso_day(value) and self._has_day(Day(*map(int, value.split("-")))):
            return True
        return self._has_text(str(value))

    @cached_property
    def _text(self) -> str:
        """Without the invisible marks and fixed spaces that a phone may put in what is pasted."""
        return caseless(replace_special_characters(unicodedata.normalize("NFC", self._raw), _as_seen))

    @cached_property
    def _figures(self) -> list[Figure]:
        text = self._raw
        if ibans := [each for each in self._accounts if each.compact[0].isalpha()]:
            text = self._text  # The reader knows an IBAN only in capitals.
            for start, end, _ in reversed(ibans):
                text = f"{text[:start]} ; {text[end:]}"
        return self._reader.figures(text, self._day)

    @cached_property
    def _accounts(self) -> list[_Account]:
        text, ibans = self._text, list(_ibans(self._text))
        for start, end, _ in ibans:
            text = text[:start] + ";" * (end - start) + text[end:]
        spans = (
            each.span() for each in _DIGIT_GROUPS.finditer(text) if not _DATE_OR_RANGE.fullmatch(each[0])
        )
        numbers = [_Account(start, end, account_form(text[start:end]) or "") for start, end in spans]
        return [
            each
            for each in (*ibans, *numbers)
            # Right check digits show where an IBAN ends, whatever touches it.
            if each.compact and (_is_whole(self._text, *each[:2]) or _has_right_check_digits(each.compact))
        ]

    @cached_property
    def _compact_accounts(self) -> set[str]:
        return {each.compact for each in self._accounts}

    @cached_property
    def _numerals(self) -> set[str]:
        """Each number that has no currency, as it was typed."""
        return {str(value) for name, value in self._facts if name == "spelling"}

    @cached_property
    def _facts(self) -> set[Fact]:
        return {fact for figure in self._figures for fact in figure.gives}

    @cached_property
    def _numbers(self) -> set[Hashable]:
        """Without the runs of digits that may be an account number or a code."""
        plain = (
            each for each in self._numerals if not is_long_digit_run(each) and not re.match("0[0-9]", each)
        )
        amounts = (fact for figure in self._figures if figure.kinds == ("amounts",) for fact in figure.needs)
        return {
            *(value for numeral in plain for value in possible_values(numeral, decimal_marks=".")),
            *(value for name, value in amounts if name == "amount" and not self._is_bare_account(value)),
        }

    def _is_bare_account(self, amount: Hashable) -> bool:
        return is_long_digit_run(str(amount)) and str(amount) in self._numerals

    def _has_number(self, number: Decimal, value: Any) -> bool:
        spelling = value if isinstance(value, str) else f"{number:f}".removesuffix(".0")
        return number in self._numbers or spelling in self._numerals

    def _has_day(self, day: Day) -> bool:
        is_near = abs((day.year or 0) - self._day.year) <= 1
        return ("day", day) in self._facts or (
            is_near and ("any_year", day._replace(year=None)) in self._facts
        )

    def _has_text(self, value: str) -> bool:
        wanted = caseless(value.replace("’", "'") if "’" in self._raw else value)
        if not wanted or ("/" in value and " " not in value and value not in self._raw):
            return False  # In a link, other case makes another address.
        if any(
            _is_whole(self._text, *span) and not self._cuts_account(*span)
            for span in _spans(self._text, wanted)
        ):
            return True
        # The model may also copy what was typed exactly, with whatever marks it had.
        has_marks = wanted not in self._text
        return has_marks and any(_is_whole(self._raw, *span) for span in _spans(self._raw, value))

    def _cuts_account(self, start: int, end: int) -> bool:
        return any(each.start < at < each.end for each in self._accounts for at in (start, end))


def _as_seen(character: str) -> str:
    if character == "’":  # A phone's keyboard types this for an apostrophe.
        return "'"
    if unicodedata.category(character) == "Cf":
        return ""
    if unicodedata.category(character) == "Nd":
        return str(unicodedata.digit(character))
    return " " if character.isspace() else character


def _spans(text: str, wanted: str) -> Iterator[tuple[int, int]]:
    start = -1
    for _ in range(_MAX_OCCURRENCES):
        start = text.find(wanted, start + 1)
        if start < 0:
            return
        yield start, start + len(wanted)


def _ibans(text: str) -> Iterator[_Account]:
    """An IBAN ends where its check digits are right. If they never are, its groups of four decide."""
    done = 0
    for found in _IBAN_AND_MORE.finditer(text):
        if found.start() < done:
            continue
        starts = [found[1][: group.end()] for group in re.finditer("[a-z0-9]+", found[1])]
        written = next(filter(_has_right_check_digits, starts), None)
        if written is None and (in_fours := _IBAN_IN_FOURS.match(found[1])):
            written = in_fours[0]
        if written and (compact := account_form(re.sub("[ .-]", "", written))):
            done = found.start() + len(written)
            yield _Account(found.start(), done, compact)


def _has_right_check_digits(written: str) -> bool:
    return bool(iban.is_valid(written, check_country=False))


def _is_in_a_word(character: str) -> bool:
    """Chinese, Japanese and Thai have no spaces, so there a value may begin after any letter."""
    if not character or unicodedata.category(character)[0] not in "LMN":
        return False
    return unicodedata.east_asian_width(character) != "W" and not "\u0e00" <= character <= "\u0e7f"


def _continues(last: str, following: str, beyond: str) -> bool:
    """Whether a value whose outermost character is `last` goes on with the two characters beside it."""
    if _is_in_a_word(following):
        return _is_in_a_word(last) or last in _JOINERS
    if following and following in _JOINERS:
        return _is_in_a_word(beyond)
    return bool(following) and following in _DIGIT_JOINERS and last.isdigit() and beyond.isdigit()


def _is_whole(text: str, start: int, end: int) -> bool:
    before = text[max(0, start - 2) : start][::-1]
    if _continues(text[start], before[:1], before[1:]):
        return False
    is_possessive = _POSSESSIVE.match(text, end) is not None
    return is_possessive or not _continues(text[end - 1], text[end : end + 1], text[end + 1 : end + 2])
