"""Finds account numbers, phone numbers and references. They are compared by their letters and digits."""

import re

from guardrails_app.engine.figures.figure import Fact, Figure, Kind, facts, take
from guardrails_app.engine.figures.numerals import possible_values
from guardrails_app.engine.figures.passage import Passage
from guardrails_app.engine.figures.units import LETTER_AS_SIGN

_IBAN = re.compile(
    r"[A-Z](?<![A-Za-z0-9].)[A-Z][0-9]{2}"
    r"(?: [A-Z0-9]{4}(?![A-Za-z0-9])){2,7}(?: [A-Z0-9]{1,3}(?![A-Za-z0-9]))?"
)
_BIC = re.compile(r"(?:BIC|SWIFT)\b.{1,60}?\b([A-Z]{6}[A-Z0-9]{2}(?:[A-Z0-9]{3})?)\b")
_CODE = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z/-]{0,40}+[0-9])[A-Za-z0-9]++(?:[/-][A-Za-z0-9]++)*+")
#: A number with a word, as in "10-digit", "30-Tage-Frist", "5pm", "9h30" and "24x7".
_NUMBER_WITH_WORD = re.compile(r"(?:[0-9]{1,4}+(?![0-9])|AM|PM|[A-Z]?[a-z]++|[/-])*+")
#: Such as the tax form 1099-INT.
_FORM = re.compile(r"10[0-9]{2}-[A-Z]{1,4}")
_HEX = re.compile(r"[0-9a-f-]{6,}")
_MASKED = re.compile(r"(?:[0-9]{0,6}+[Xx]++-?)++([0-9]{2,6})")
_LETTERS_AND_AMOUNT = re.compile(r"([A-Za-z]{2,3})[0-9]+|[0-9]+([A-Za-z]{2,3})")
_DIGIT_GROUPS = re.compile(
    r"(?=[0-9(+])(?<![0-9])(?<![0-9][.,'])"
    r"(?:\(?\+ ?|\()?[0-9]++(?:(?:\) ?| ?\((?=[0-9]{1,5}\))| ?/ ?|[ .-])[0-9]++)*+(?![.,][0-9])"
)
_SORT_CODE = re.compile(r"[0-9]{2}-[0-9]{2}-[0-9]{2}")
_SPACED_CODE = re.compile(r"[0-9]{2}(?: [0-9]{2}){1,2}|[0-9](?:[ -][0-9]){3,5}")
#: 1250-1550, 12500 / 24 and 9-17.30.
_TWO_NUMBERS = re.compile(
    r"[1-9][0-9]{3,5}-[1-9][0-9]*0|[1-9][0-9]* ?/ ?[0-9]{1,3}|[0-9]{1,2}(?:\.[0-9]{2})?-[0-9]{1,2}\.[0-9]{2}"
)
_NOT_ALPHANUMERIC = re.compile("[^A-Za-z0-9]")
_DIGITS = re.compile("[0-9]+")

#: A run of digits needs this many to be a whole phone or account number.
LONG = 7
#: From this length, a code is taken for a payment address, such as an IBAN or a Pix key.
_ADDRESS_LENGTH = 15


def find_bank_codes(text: str) -> list[Figure]:
    """A BIC may have no digit, so it is known only by its label."""
    has_label = "BIC" in text or "SWIFT" in text
    return [_identifier(code, ("links",)) for code in _BIC.findall(text)] if has_label else []


def take_codes(text: str, passage: Passage, figures: list[Figure]) -> str:
    """Add each identifier that has letters to `figures`, and return the text without them."""
    text = take(_IBAN, text, _iban, figures)
    return take(_CODE, text, lambda found: None if _is_number(found) else _code(found[0], passage), figures)


def take_digit_groups(text: str, passage: Passage, figures: list[Figure]) -> str:
    """As `take_codes`, for groups of digits that cannot be one amount, such as phone numbers."""
    return take(_DIGIT_GROUPS, text, lambda found: _digit_groups(found, passage), figures)


def _is_number(found: re.Match[str]) -> bool:
    return found[0].isdigit() or LETTER_AS_SIGN.match(found.string, found.start()) is not None


def _iban(found: re.Match[str]) -> Figure:
    written = found[0]
    figure = _identifier(written, ("links",))
    head, _, last = written.rpartition(" ")
    if last.isalpha():  # The last group may be a word, such as BIC or EUR.
        shorter = _identifier(head, ("links",))
        return Figure(head, figure.kinds, figure.needs + shorter.needs, figure.gives + shorter.gives)
    return figure


def _code(written: str, passage: Passage) -> Figure | None:
    code = _NOT_ALPHANUMERIC.sub("", written)
    if code.isdigit():
        return None
    if (masked := _MASKED.fullmatch(written)) and (written[0] == "x" or "xx" in written.lower()):
        return Figure(written, ("references",), facts("ending", [masked[1]]), digit_facts(masked[1]))
    if _FORM.fullmatch(written):
        return Figure(written, (), (), identifier_facts(written))
    if priced := _LETTERS_AND_AMOUNT.fullmatch(written.partition("/")[0].rstrip("-")):
        if passage.vocabulary.currencies.named_by(priced[1] or priced[2]) is not None:
            return None
        if priced[2]:
            return None
    if (
        written[0].isdigit()
        and len(code) < 32
        and _NUMBER_WITH_WORD.fullmatch(written)
        and not _HEX.fullmatch(written)
    ):
        return None
    if len(code) < 5:  # "Q1", "2FA" and "W-2" are names.
        return Figure(written, (), (), facts("identifier", [code.upper()]))
    kinds: tuple[Kind, ...] = ("links", "references") if len(code) >= _ADDRESS_LENGTH else ("references",)
    return _identifier(written, kinds)


def _identifier(written: str, kinds: tuple[Kind, ...]) -> Figure:
    code = _NOT_ALPHANUMERIC.sub("", written).upper()
    return Figure(written, kinds, facts("identifier", [code]), identifier_facts(written))


def whole_value_facts(value: str) -> tuple[Fact, ...]:
    """A field's value as one identifier or one address. A payment alias may have any form."""
    return ("identifier", _NOT_ALPHANUMERIC.sub("", value).upper()), ("link", value.lower())


def identifier_facts(written: str) -> tuple[Fact, ...]:
    """What a source's identifier supports: itself, its last digits, and each number in it."""
    code = _NOT_ALPHANUMERIC.sub("", written).upper()
    numbers = _DIGITS.findall(written)
    # The last digits may be in several groups, as in an IBAN.
    last = [*numbers[-1:], *_DIGITS.findall(code[-6:])[-1:]]
    return (
        *facts("identifier", [code, *numbers]),
        *(fact for digits in last for fact in digit_facts(digits)),
    )


def digit_facts(digits: str) -> tuple[Fact, ...]:
    """What a run of digits in a source supports: itself, its last few digits, and it as a phone number."""
    given = [("identifier", digits), *facts("ending", (digits[-length:] for length in range(2, 7)))]
    if len(digits) >= LONG:
        given += (*national_facts("national", digits), *national_facts("without_country", digits))
    if len(digits) >= 11:  # It may begin with a country code that has no plus sign.
        given += facts("national", (digits[length:] for length in (1, 2, 3)))
        given.append(("international", digits.removeprefix("00")))
    return tuple(given)


def national_facts(name: str, digits: str) -> tuple[Fact, ...]:
    """A phone number with no country code, with and without the 0 or 1 that is dialled before it."""
    significant = digits.lstrip("0")
    return facts(
        name, {significant, significant.removeprefix("1") if len(significant) == 11 else significant}
    )


def _digit_groups(found: re.Match[str], passage: Passage) -> Figure | None:
    written = found[0]
    if len(written) < 5:
        return None
    groups = _DIGITS.findall(written)
    digits = "".join(groups)
    if _SORT_CODE.fullmatch(written):
        return _identifier(written, ("links", "references"))
    has_country = "+" in written or written.startswith("00")
    is_amount = possible_values(written.lstrip("(+ ")) and not (has_country and len(digits) > 9)
    is_long = len(digits) >= LONG or _SPACED_CODE.fullmatch(written)
    if not is_long or is_amount or _TWO_NUMBERS.fullmatch(written) or _is_priced(found, passage):
        return None
    needs, gives = list(facts("identifier", [digits])), [*identifier_facts(written), *digit_facts(digits)]
    # With no country code, they may as well be several numbers: "Loan 12345 4200 overdue".
    values = (value for part in re.split("[ /-]+", written) for value in possible_values(part))
    gives += facts("number" if has_country else "amount", values)
    if has_country and (parts := _country_and_national(written)):
        country, national = parts
        # Another country's code before the same digits is another number.
        needs += [("international", country + national), ("without_country", national)]
        gives = [fact for fact in gives if fact[0] != "without_country"]
        gives += [("international", country + national), ("national", national)]
        return Figure(written, ("phones",), tuple(needs), tuple(gives))
    needs += (*national_facts("national", digits), ("ending", digits))
    kinds: tuple[Kind, ...] = (
        ("phones", "links", "references") if not LONG <= len(digits) <= 12 else ("phones",)
    )
    return Figure(written, kinds, tuple(needs), tuple(gives))


def _is_priced(found: re.Match[str], passage: Passage) -> bool:
    """Whether the digits have a currency beside them, as in "$1200-1555" or "Rs 1200-1555"."""
    before = found.string[max(0, found.start() - 8) : found.start()].strip(" .").rpartition(" ")[2]
    after = found.string[found.end() : found.end() + 12].strip().partition(" ")[0].strip(".,")
    return any(passage.currency(word) is not None for word in (before, after))


def _country_and_national(written: str) -> tuple[str, str] | None:
    from phonenumbers import COUNTRY_CODE_TO_REGION_CODE  # slow to load

    digits = "".join(_DIGITS.findall(written)).removeprefix("00")
    for length in (1, 2, 3):
        if int(digits[:length] or 0) in COUNTRY_CODE_TO_REGION_CODE:
            return digits[:length], digits[length:].lstrip("0")  # As in +44 (0)20.
    return None
