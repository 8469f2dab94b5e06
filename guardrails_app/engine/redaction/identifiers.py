"""Finds the kinds that have a recognisable format: email and UPI addresses, IBANs and PANs.

Each search starts from a digit or an at sign and looks a bounded way around it, which keeps it linear.
"""

import re
import string
from collections.abc import Iterator
from functools import cache

from guardrails_app.engine.redaction.context import is_money
from guardrails_app.engine.redaction.named import CVV_DIGITS
from guardrails_app.engine.redaction.normalise import NormalisedText, digits_of
from guardrails_app.engine.redaction.spans import Span

# Scripts written without spaces are left out, or an address would match the whole sentence around it.
_LETTER = r"[^\W_\u0e00-\u0eff\u2e80-\ud7ff]"
_MAILBOX_BACKWARDS = re.compile(rf"(?:{_LETTER}++|_\\|[.%+'_-])++")
_AT = re.compile("@")
_ANY_AT = re.compile("@|%40")  # A URL encodes the at sign as %40.
_LABEL = rf"{_LETTER}(?:-{{0,2}}{_LETTER}){{0,62}}+"
_DOMAIN = re.compile(rf"(?:{_LABEL}\.){{1,8}}(?![0-9]){_LETTER}(?:-{{0,2}}{_LETTER}){{1,23}}")
#: Phone keyboards put spaces around the at sign. Spaces are accepted only before a known mail provider, so
#: that "paid 50 @ shop.com" is not an address.
_SPACED_DOMAIN = re.compile(
    r" ?(?=(?:gmail|googlemail|yahoo|hotmail|outlook|icloud|proton(?:mail)?|rediffmail|aol|gmx)\.)"
)
_UPI_HANDLE = re.compile(r"[a-z]{2}[a-z0-9]{0,30}+")

_PAN = re.compile(r"[0-9](?<=(?<![a-z0-9])[a-z]{5}[0-9])[0-9]{3}[a-z](?![a-z0-9])")
#: Matched against `NormalisedText.shape`.
_IBAN_HEAD = re.compile(rb"aa00(?=(?:[\s.-]{0,2}[a0]){11})")
_IBAN_VALUES = str.maketrans({letter: str(int(letter, 36)) for letter in string.ascii_lowercase})
_IBAN_LOOSE = re.compile(
    r"[a-z0-9]{4,34}+(?: [a-z]{4}(?= [0-9]))?(?: (?=[a-z]{0,3}[0-9])[a-z0-9]{1,26}+){0,8}"
)

_CVV_AFTER_EXPIRY = re.compile(
    r"[\s,;|/]{1,4}(?:exp[a-z]{0,7}[ .:]{1,3})?"
    r"(?:(?:0?[1-9]|1[0-2]) ?[/|-] ?|0[1-9]|1[0-2])(?:20)?[0-9]{2}[\s,;|/]{1,4}" + CVV_DIGITS
)


def addresses(text: str) -> Iterator[Span]:
    for sign in (_ANY_AT if "%40" in text else _AT).finditer(text):
        at, after = sign.span()
        if provider := _SPACED_DOMAIN.match(text, after):
            after = provider.end()
            if text.endswith(" ", 0, at):
                at -= 1
        backwards = _MAILBOX_BACKWARDS.match(text[max(0, at - 128) : at][::-1])
        size = len(backwards[0].partition("..")[0].rstrip("._%+'-\\")) if backwards else 0
        if not size:
            continue
        if domain := _DOMAIN.match(text, after):
            yield Span(at - size, domain.end(), "email")
        elif size < 8 and text[at - size : at].isdigit():
            continue  # a price: "500@month"
        elif handle := _UPI_HANDLE.match(text, after):
            yield Span(at - size, handle.end(), "upi")


def pans(text: str) -> Iterator[Span]:
    return (Span(found.start() - 5, found.end(), "pan") for found in _PAN.finditer(text))


def ibans(normalised: NormalisedText) -> Iterator[Span]:
    """Find IBANs. One with a wrong checksum needs the word IBAN before it, or about its country's length."""
    text, end = normalised.text, 0
    for start in _iban_starts(normalised):
        if start < end:
            continue
        length = _iban_length(text[start : start + 2])
        found = _iban_shape(length).match(text, start) if length else None
        if not (found and _passes_mod_97(found[0])):
            found = _mistyped_iban(text, start, length)
        if found:
            end = found.end()
            yield Span(start, end, "iban")


def _iban_starts(normalised: NormalisedText) -> Iterator[int]:
    for head in _IBAN_HEAD.finditer(normalised.shape):
        start = head.start()
        if (
            start == 0
            or normalised.shape[start - 1] not in b"a0"
            or normalised.text.endswith("iban", 0, start)
        ):
            yield start


def _mistyped_iban(text: str, start: int, length: int) -> re.Match[str] | None:
    loose = _IBAN_LOOSE.match(text, start)
    if not loose or len(loose[0]) < 15:
        return None
    if "iban" in text[max(0, start - 32) : start] or (length and _passes_mod_97(loose[0])):
        return loose
    if not length:
        return None
    for size in (length, length - 1, length + 1):
        found = _iban_shape(size).match(text, start, loose.end())
        if found and 2 * len(digits_of(found[0])) >= size:
            return found
    return None


@cache
def _iban_length(country: str) -> int:
    """The length of the country's IBANs, or 0 if it has none."""
    from stdnum import numdb  # slow to load, and most conversations hold no IBAN

    layout = numdb.get("iban").info(country.upper())[0][1].get("bban")
    return 4 + sum(map(int, re.findall("[0-9]+", layout))) if layout else 0


@cache
def _iban_shape(length: int) -> re.Pattern[str]:
    return re.compile(rf"(?:[a-z0-9]{{{length}}}|(?:[\s.-]{{0,2}}[a-z0-9]){{{length}}})(?![a-z0-9])")


def _passes_mod_97(iban: str) -> bool:
    return int(digits_of((iban[4:] + iban[:4]).translate(_IBAN_VALUES))) % 97 == 1


def codes_after_expiry(text: str, cards: list[Span]) -> Iterator[Span]:
    """Three or four digits after a card and its expiry date are its security code."""
    found = (_CVV_AFTER_EXPIRY.match(text, card.end) for card in cards)
    return (Span(*code.span(1), "cvv") for code in found if code and not is_money(text, *code.span(1)))
