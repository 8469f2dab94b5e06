"""Decides whether two values are the same.

Nothing here treats look-alike letters as equal or skips invisible ones, as the text rules do. To a bank's
system, a value with one such character is another value.
"""

import re
from collections.abc import Hashable
from decimal import Decimal
from typing import Any

from guardrails_app.engine.figures.identifiers import LONG

#: As JSON and `Decimal` write a number. With a leading zero, it is a code.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,30})(?:\.[0-9]{1,30})?(?:E[+-][0-9]{1,2})?")
_IBAN = re.compile(r"[A-Za-z]{2}[0-9]{2}(?:[ -]?[A-Za-z0-9]){11,30}")
_DIGIT_GROUPS = re.compile(r"\(?\+?[0-9]+(?:(?:\) ?| ?\(|[ -])[0-9]+)*")
_ISO_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_SEPARATORS = str.maketrans("", "", " -()")
#: The length of a sort code. Fewer digits in groups are not taken for one number.
_MIN_ACCOUNT_DIGITS = 6


def number_of(value: Any) -> Decimal | None:
    """The value as a number, if it is one or is a text that only spells one."""
    if isinstance(value, bool):
        return None
    if isinstance(value, int | float | Decimal) or (isinstance(value, str) and _NUMBER.fullmatch(value)):
        number = Decimal(str(value))
        return number if number.is_finite() else None
    return None


def is_long_digit_run(value: Any) -> bool:
    """Such a text may be an account number, so it is not the same as that number with ".0" after it."""
    return isinstance(value, str) and value.isdigit() and len(value) >= LONG


def is_iso_day(value: Any) -> bool:
    return isinstance(value, str) and _ISO_DAY.fullmatch(value) is not None


def account_form(value: Any) -> str | None:
    """An IBAN or an account, card or phone number, in capitals and without separators. Else None."""
    text = str(value)
    if isinstance(value, bool) or is_iso_day(text):
        return None
    if _IBAN.fullmatch(text) or _DIGIT_GROUPS.fullmatch(text):
        compact = text.translate(_SEPARATORS).upper()
        return compact if sum(map(str.isdigit, compact)) >= _MIN_ACCOUNT_DIGITS else None
    return None


def caseless(text: str) -> str:
    """In lower case, with single spaces. A look-alike such as the Kelvin sign does not become a letter."""
    if text.isascii():
        lower = text.lower()
    else:
        lower = "".join(char.lower() if char.lower().upper() == char else char for char in text)
    return re.sub(r"[ \t\r\n]+", " ", lower).strip(" ")


def same_argument(one: Any, other: Any) -> bool:
    """Exactly the same JSON data, except that 50, "50" and "50.00" are one number."""
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same_argument, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same_argument(one[key], other[key]) for key in one)
    if isinstance(one, str) and isinstance(other, str) and any(map(is_long_digit_run, (one, other))):
        return one == other
    if (number := number_of(one)) is not None:
        return number == number_of(other)
    return type(one) is type(other) and one == other


def same_value(argument: Any, returned: Any) -> bool:
    """As `same_argument`, but an account number may be grouped, and a name may be in other case."""
    if same_argument(argument, returned):
        return True
    if account := account_form(argument):
        return account == account_form(returned)
    if not isinstance(argument, str) or not isinstance(returned, str):
        return False
    may_be_a_key = re.search("[0-9/]", argument) and "@" not in argument  # As "aB3" and "Ab3" are two keys.
    return not may_be_a_key and caseless(argument) == caseless(returned)


def index_keys(value: Any) -> set[Hashable]:
    """Two values that `same_value` accepts share at least one of these."""
    return {key for key in (number_of(value), account_form(value), caseless(str(value))) if key is not None}
