"""Finds dates, in the forms in which people and systems write them."""

import re
from typing import NamedTuple


class Day(NamedTuple):
    """A date, with None for each part that was left out."""

    year: int | None
    month: int | None
    day: int | None


# English, then Spanish, French, German, Portuguese and Italian where they differ, without accents.
_MONTH_NAMES = (
    "january jan enero janvier januar janeiro gennaio",
    "february feb febrero fevrier februar fevereiro febbraio",
    "march mar marzo mars marz marco",
    "april apr abril avril aprile",
    "may mayo mai maio maggio",
    "june jun junio juin juni junho giugno",
    "july jul julio juillet juli julho luglio",
    "august aug agosto aout",
    "september sept sep septiembre septembre setembro settembre",
    "october oct octubre octobre oktober outubro ottobre",
    "november nov noviembre novembre novembro",
    "december dec diciembre decembre dezember dezembro dicembre",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, start=1) for name in names.split()}

_DIGITS = re.compile(r"[0-9][0-9]*")
_END = r"(?![0-9]|[.,:][0-9]| ?%)"
_YEAR = rf"(?:,? (?:de |of )?|[-/])?((?:19|20)[0-9]{{2}}){_END}"
_YEAR_FIRST = re.compile(r"((?:19|20)[0-9]{2})([-/.])([0-9]{1,2})\2([0-9]{1,2})(?![0-9])(?:T[0-9:.+Z-]+)?")
_YEAR_LAST = re.compile(r"([0-9]{1,2})([-/.])([0-9]{1,2})\2((?:19|20)?[0-9]{2})(?![0-9]|[-/.][0-9])")
_NO_YEAR = re.compile(r"([0-9]{2})/((?:20)?[0-9]{2})(?![0-9/])")
_DAY_FIRST = re.compile(
    rf"([0-9]{{1,2}})(st|nd|rd|th|er|\.)?(?:\s(?:of|de)\s|[\s/-])?([a-z]{{3,10}})(?![a-z])"
    rf"(?:\.?{_YEAR}|-([0-9]{{2}}){_END})?",
    re.IGNORECASE,
)
_AFTER_MONTH = re.compile(rf"([0-9]{{1,2}})(?:st|nd|rd|th)?(?![a-z]){_END}(?:{_YEAR})?", re.IGNORECASE)
_ONLY_YEAR = re.compile(rf"(?:19|20)[0-9]{{2}}{_END}")
_ONLY_DAY = re.compile(
    r"([0-9]{1,2})(?:st|nd|rd|th)(?=[.,;!?)]|$| (?:and|or|at|to|if|so|next|this|each|every)\b"
    r"| of (?!these|those|them|your|[0-9]))",
    re.MULTILINE,
)
_SHORT = re.compile(r"([0-9]{1,2})/([0-9]{1,2})(?![0-9/])")
_A_PERIOD = re.compile(r" (?:working |business )?(?:day|hour|minute|week|month)s\b")
_BEFORE_A_DATE = ("on ", "by ", "due ", "until ", "before ")
_SPELT = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth"
)
_ORDINALS = dict(zip(_SPELT.split(), (*range(1, 21), 30), strict=True))
_ORDINAL_HINTS = ("first", "second", "third", "rth", "fth", "xth", "hth", "inth", "enth", "ieth")
_ORDINAL = rf"(?:(twenty|thirty)[ -])?({'|'.join(_ORDINALS)})\b"
_ENGLISH_MONTHS = [names.split()[0].capitalize() for names in _MONTH_NAMES]
_MONTH = "|".join(_ENGLISH_MONTHS)
_SPELT_DAY = re.compile(
    rf"\b(?i:{_ORDINAL})(?= of (?:{_MONTH})\b)"
    rf"|\b((?:{_MONTH}) (?:the )?)(?i:{_ORDINAL})(?! [a-z]+s\b| we| you)"
)
_VERB_FOLLOWS = re.compile(r" (?!and |or |at |to |if |so |is |was |for )[a-z]")

_Found = tuple[int, int, list[Day]]


def _year(digits: str | None) -> int | None:
    if digits is None:
        return None
    return 2000 + int(digits) if len(digits) == 2 else int(digits)


def _either_order(first: int, second: int, year: int | None) -> list[Day]:
    orders = ((first, second), (second, first))
    return [Day(year, month, day) for day, month in orders if 1 <= month <= 12 and 1 <= day <= 31]


def _in_digits(text: str, at: int) -> _Found | None:
    days: list[Day] = []
    if found := _YEAR_FIRST.match(text, at):
        days = [Day(int(found[1]), int(found[3]), int(found[4]))]
    elif found := _YEAR_LAST.match(text, at):
        days = _either_order(int(found[1]), int(found[3]), _year(found[4]))
    elif (found := _NO_YEAR.match(text, at)) and not _A_PERIOD.match(text, found.end()):
        days = _either_order(int(found[1]), int(found[2]), None)
        if 1 <= int(found[1]) <= 12:  # It may be a month and year, as on a card.
            days.append(Day(_year(found[2]), int(found[1]), None))
    elif (found := _SHORT.match(text, at)) and text.endswith(_BEFORE_A_DATE, 0, at) and found[0] != "24/7":
        days = _either_order(int(found[1]), int(found[2]), None)
    return (at, found.end(), days) if found and days else None


def _in_words(text: str, at: int) -> _Found | None:
    found = _DAY_FIRST.match(text, at)
    if found and (month := _MONTHS.get(found[3].lower())) and 1 <= int(found[1]) <= 31:
        year = _year(found[4] or found[5])
        is_verb = found[3] == "may" and not (found[2] or year) and _VERB_FOLLOWS.match(text, found.end())
        if not is_verb:
            return at, found.end(), [Day(year, month, int(found[1]))]

    lead = text[max(0, at - 18) : at]
    before = lead.lower().replace("-", " ").split() or [""]
    name = before[-2] if before[-1] in ("the", "of") and len(before) > 1 else before[-1]
    name = name.lstrip("(\"'")
    # A full stop after a whole name ends a sentence; after "Jul" it does not.
    may_be_abbreviated = len(name) <= 5 and name != "may."
    if month := _MONTHS.get(name.rstrip(".") if may_be_abbreviated else name):
        start = at - len(lead) + lead.lower().rfind(name)
        if (found := _AFTER_MONTH.match(text, at)) and 1 <= int(found[1]) <= 31:
            return start, found.end(), [Day(_year(found[2]), month, int(found[1]))]
        if found := _ONLY_YEAR.match(text, at):
            return start, found.end(), [Day(int(found[0]), month, None)]
    if before[-1] in ("the", "by", "on") and (found := _ONLY_DAY.match(text, at)):
        return at, found.end(), [Day(None, None, int(found[1]))]
    return None


def _day_in_digits(found: re.Match[str]) -> str:
    """Rewrite a match of `_SPELT_DAY`, such as "twenty-first", as "21th". Any suffix would do."""
    tens = (found[1] or found[4] or "").lower()
    ordinal = (found[2] or found[5]).lower()
    day = {"twenty": 20, "thirty": 30}.get(tens, 0) + _ORDINALS[ordinal]
    month_before = found[3] or ""
    return f"{month_before}{day}th"


def extract_dates(text: str) -> tuple[list[tuple[str, tuple[Day, ...]]], str]:
    """Return each date with its possible values, and the text without the dates.

    Removing them ensures that "20 July" is not also read as the number 20.
    """
    if any(map(text.__contains__, _ORDINAL_HINTS)) and any(map(text.__contains__, _ENGLISH_MONTHS)):
        text = _SPELT_DAY.sub(_day_in_digits, text)
    dates = []
    rest = []
    done = 0
    for digits in _DIGITS.finditer(text):
        at = digits.start()
        before = text[max(0, at - 2) : at].rjust(2)
        inside_a_number = before[1] in "$£€₹¥" or (before[1] in ".,:" and before[0].isdigit())
        if at < done or inside_a_number or len(digits[0]) > 4:
            continue
        if found := _in_digits(text, at) or _in_words(text, at):
            start, end, days = found
            dates.append((text[start:end], tuple(days)))
            rest.append(text[done:start])
            done = end
    return dates, " ; ".join([*rest, text[done:]])
