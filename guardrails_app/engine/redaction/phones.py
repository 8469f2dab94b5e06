"""Whether some digits are a phone number: by country code, by context, by layout or by numbering plan."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from guardrails_app.engine.redaction.context import MONEY, NO_CUE, OTHER, Cue, cue_for, is_money
from guardrails_app.engine.redaction.figures import is_figure
from guardrails_app.engine.redaction.spans import Span

_GROUP = re.compile("[0-9]+")
_CHUNK = re.compile(r"[0-9](?:(?:\) ?|[.(-])?[0-9])*+")
_EXTENSION = re.compile(r",? ?(?:x|ext\.?|extn\.?|extension) ?[0-9]{1,6}(?![0-9])")
_OPENING = re.compile(r"(?:\(?\+ ?\(?|\()\Z")
_CLOSED_EARLY = re.compile(r"[0-9 -]{1,7}\)")

_AREA_CODE = re.compile(r"(?:[0-9]{1,4}[ -]?\(|)[0-9][0-9 ]{0,5}\)[ .-]{0,3}[0-9][0-9 .-]{4,}")
_NORTH_AMERICAN = re.compile(r"(?:(?:00)?1[ .-])?[0-9]{3}[ .-][0-9]{3}[ .-][0-9]{4}")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:(?: [0-9]{3})+|(?:\.[0-9]{3})+)")
_ROUND_LIST = re.compile(r"[0-9]{0,3}[05](?:[ /-]{1,3}[0-9]{0,3}[05]){2,}|[0-9]+00 ?- ?[0-9]+00")
_DECIMAL = re.compile(r"[0-9]+\.[0-9]+")
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IP_ADDRESS = re.compile(rf"{_OCTET}(?:\.{_OCTET}){{3}}")
_SIX_DIGITS = re.compile(r"[0-9](?<![a-z0-9].)(?<![0-9][ .,:/-].)[0-9] [0-9]{2} ?[0-9]{2}(?![ .,:/-]?[0-9])")
_SPACED_DATE = re.compile("(?:[0-2][0-9]|3[01]) (?:(?:0[1-9]|1[0-2]) |19|20)[0-9]{2}")
_CLOCK = re.compile(r"1[4-9][0-9]{8}(?:[0-9]{3})?")


def international(text: str, start: int, end: int, cue: Cue) -> Span | None:
    """The number that starts a run after a plus sign. It ends at the last space that its country allows."""
    if cue.kind == MONEY and (_THOUSANDS.fullmatch(text, start, end) or text[start:end].endswith("000")):
        return None
    digits = ""
    endings = []
    for group in _GROUP.finditer(text, start, end):
        digits += group[0]
        if len(digits) > 16:
            break
        if len(digits) >= 7 and (group.end() == end or text[group.end()] in " \t/"):
            endings.append((group.end(), digits))
    if not endings:
        return None
    last, longest = endings[-1]
    plausible = cue.kind == "phone" or (len(longest) >= 9 and not longest.endswith("000"))
    if plausible and last == end and all(end - stop > 3 for stop, _ in endings[:-1]):
        return _span(text, start, end)  # Every possible ending would give this span.
    import phonenumbers  # slow to load, and to ask

    for stop, number in reversed(endings):
        try:
            reason = phonenumbers.is_possible_number_with_reason(phonenumbers.parse("+" + number))
        except phonenumbers.NumberParseException:
            continue
        if reason == phonenumbers.ValidationResult.IS_POSSIBLE:
            # Stopping short is right before "24 hours", but would show the end of a mistyped number.
            return _span(text, start, end if len(digits) <= 16 and end - stop > 3 else stop)
    return _span(text, start, last) if plausible else None


def local(text: str, start: int, end: int, cue: Cue, regions: Sequence[str]) -> Iterator[Span]:
    """The numbers in a stretch of digits with no country code: all of it, or else its space-free parts."""
    if is_figure(text, start, end):
        return
    if _is_phone(text[start:end], cue, regions):
        yield _span(text, start, end)
        return
    chunks = [chunk.span() for chunk in _CHUNK.finditer(text, start, end)]
    if len(chunks) < 2:
        return
    phones = []
    for first, last in chunks:
        if last - first < 7 or is_figure(text, first, last) or is_money(text, first, last):
            continue
        # A word for money describes only the first number after it.
        own_cue = NO_CUE if cue.kind == MONEY and first > start else cue
        if _is_phone(text[first:last], own_cue, regions):
            phones.append((first, last))
    if not phones and cue == Cue("phone", True) and 20 < end - start < 48:
        phones = [(start, end)]  # several numbers, with nothing to show where one ends
    yield from (_span(text, first, last) for first, last in phones)


def six_digits(text: str, key: Cue) -> Iterator[Span]:
    """The smallest countries' numbers, such as "32 12 34". Only a context word can mark one."""
    for found in _SIX_DIGITS.finditer(text):
        if not _SPACED_DATE.fullmatch(found[0]) and cue_for(text, *found.span(), key) == Cue("phone", True):
            yield Span(*found.span(), "phone")


def _is_phone(written: str, cue: Cue, regions: Sequence[str]) -> bool:
    if not 7 <= len(written) <= 32:
        return False
    groups: list[str] = _GROUP.findall(written)
    digits = "".join(groups)
    max_digits = 17 if digits.startswith("00") else 15
    if not 7 <= len(digits) <= max_digits:
        return False
    if cue == Cue("phone", True):
        return not (len(written) == 13 and _CLOCK.fullmatch(written))
    if _AREA_CODE.fullmatch(written) and len(digits) <= 13 and cue.kind != MONEY:
        return True
    if cue.kind in (MONEY, OTHER) or _DECIMAL.fullmatch(written) or _IP_ADDRESS.fullmatch(written):
        return False
    if _NORTH_AMERICAN.fullmatch(written):
        return True
    if digits[0] != "0" and (digits.endswith("0000") or _ROUND_LIST.fullmatch(written)):
        return False  # round figures: an amount, or a list of them
    if cue.kind == "phone" and len(digits) >= 8 and not _CLOCK.fullmatch(written):
        return not (_THOUSANDS.fullmatch(written) and len(digits) != 9)
    if not _THOUSANDS.fullmatch(written) and _has_phone_layout(groups, digits):
        return True
    return _is_in_numbering_plan(groups, regions)


def _has_phone_layout(groups: list[str], digits: str) -> bool:
    sizes = [len(group) for group in groups]
    if len(sizes) < 2 or min(sizes[1:]) < 2:
        return False
    if digits.startswith("00"):
        return len(digits) >= 11 and digits[2] != "0"
    if digits[0] == "0":  # a trunk prefix; but five and four digits make a ZIP code
        return 9 <= len(digits) <= 12 and sizes != [5, 4] and sizes[0] <= 5
    return len(sizes) >= 3 and 8 <= len(digits) <= 11 and sizes[0] <= 3 and max(sizes) <= 4


def _is_in_numbering_plan(groups: list[str], regions: Sequence[str]) -> bool:
    """Whether the number is valid in one of `regions`, and is ungrouped or grouped as is usual there."""
    digits = "".join(groups)
    for region in regions:
        if _numbering_plan(region).fullmatch(digits):
            if len(groups) == 1 or digits[0] == "0":
                return True
            import phonenumbers

            number = phonenumbers.parse(digits, region)
            usual = _GROUP.findall(
                phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.INTERNATIONAL)
            )
            if groups in (usual, usual[1:]):
                return True
    return False


@cache
def _numbering_plan(region: str) -> re.Pattern[str]:
    """libphonenumber's patterns, joined: one match is far cheaper than parsing and validating."""
    import phonenumbers

    plan = phonenumbers.PhoneMetadata.metadata_for_region(region)
    if plan is None:
        raise ValueError(f"No numbering plan is known for {region}.")
    mobile, fixed = (
        (kind and kind.national_number_pattern) or "(?!)" for kind in (plan.mobile, plan.fixed_line)
    )
    trunk = plan.national_prefix or ""
    # People leave the trunk prefix off a mobile number, but seldom off a landline.
    return re.compile(f"(?:{trunk}|{plan.country_code})?(?:{mobile})|{trunk}(?:{fixed})")


def has_plus(text: str, start: int) -> bool:
    opening = _OPENING.search(text, max(0, start - 4), start)
    if not opening or "+" not in opening[0]:
        return False
    before = text[max(0, opening.start() - 2) : opening.start()]
    return not (before[-1:].isdigit() or (" " in opening[0] and before[:1].isdigit()))  # not a sum


def _span(text: str, start: int, end: int) -> Span:
    """The number's span, extended to include a plus sign, an area code's bracket and an extension."""
    if opening := _OPENING.search(text, max(0, start - 4), start):
        wraps_it_all = opening[0][0] == "(" and not _CLOSED_EARLY.match(text, start, end)
        start = opening.start() + 1 if wraps_it_all else opening.start()
    if extension := _EXTENSION.match(text, end):
        end = extension.end()
    return Span(start, end, "phone")
