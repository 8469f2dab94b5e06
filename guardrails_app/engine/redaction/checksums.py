"""Which digit strings can be a card or an Aadhaar number."""

import re

from stdnum import verhoeff

#: Issuer prefixes, each with the lengths that it is issued in. Timestamps (16..., 2026...) match none.
_ISSUED = re.compile(
    r"4[0-9]{12}(?:[0-9]{3}|[0-9]{5,6})?"  # Visa
    r"|(?:5[1-5]|2[2-7])[0-9]{14}"  # Mastercard, Mir
    r"|3[0-9]{13,18}"  # American Express, Diners Club, JCB
    r"|(?:2131|1800)[0-9]{11}"  # older JCB
    r"|(?:5[06-9]|6[0-9])[0-9]{10,17}|0604[0-9]{8,15}"  # Maestro, Discover, UnionPay, RuPay, Verve
    r"|(?:8[126]|9[0-9])[0-9]{14}"  # RuPay and national schemes
)
_MAJOR_SCHEME = re.compile("4|5[1-5]|2[2-7]|3[47]|6[025]")
_DOUBLED = bytes.maketrans(b"0123456789", b"0246813579")


def is_issued(digits: str) -> bool:
    return _ISSUED.fullmatch(digits) is not None


def is_card_prefix(digits: str) -> bool:
    """Whether these could be the first digits of a major scheme's card. Round figures are amounts."""
    return 8 <= len(digits) <= 12 and _MAJOR_SCHEME.match(digits) is not None and not digits.endswith("000")


def passes_luhn(digits: str) -> bool:
    # Summing bytes is several times quicker than stdnum's version, and this runs on every long number.
    raw = digits.encode()
    return (sum(raw[::-2]) + sum(raw[-2::-2].translate(_DOUBLED)) - ord("0") * len(raw)) % 10 == 0


def is_aadhaar(digits: str) -> bool:
    return len(digits) == 12 and digits[0] > "1" and bool(verhoeff.is_valid(digits))
