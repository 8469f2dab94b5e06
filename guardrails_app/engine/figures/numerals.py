"""Parses a number in digits, such as 4,200.00, 4.200,00, 1,00,000 or 4'200."""

import re
from decimal import Decimal

NUMERAL = r"[0-9](?:[0-9]{0,2}(?: [0-9]{3}(?![0-9])){1,6}(?:[.,][0-9]+)?|[0-9]*(?:[.,'][0-9]+)*)"

_GROUPED = re.compile(r"([1-9][0-9]{0,2}(?:([., '])[0-9]{2,3})*([., '])[0-9]{3})(?:(?!\3)[.,]([0-9]+))?")
_NO_SEPARATORS = str.maketrans("", "", "., '")
_PLAIN = re.compile(r"[0-9]+(?:[.,][0-9]+)?")


def possible_values(numeral: str, *, decimal_marks: str = "") -> list[Decimal]:
    """A separator before three digits groups thousands. A mistyped number, such as 4,2,00, has no value.

    One of the `decimal_marks` may there be a decimal point too, so that 4.200 is 4200 or 4.2.
    """
    if len(numeral) > 32:
        return []
    if numeral.isdigit():
        return [Decimal(numeral)]
    values = []
    if grouped := _GROUPED.fullmatch(numeral):
        values.append(Decimal(grouped[1].translate(_NO_SEPARATORS) + "." + (grouped[4] or "0")))
    if _PLAIN.fullmatch(numeral) and (not grouped or grouped[3] in decimal_marks):
        values.append(Decimal(numeral.replace(",", ".")))
    return values
