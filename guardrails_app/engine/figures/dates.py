"""Finds dates, in the forms in which people and systems write them."""

import re
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from guardrails_app.engine.figures.figure import GAP, Fact, Figure, facts
from guardrails_app.engine.figures.passage import Passage
from guardrails_app.engine.figures.spelling import LETTER


class Day(NamedTuple):
    """A date, with None for each part that was left out."""

    year: int | None
    month: int | None
    day: int | None

    @classmethod
    def of(cls, day: date) -> "Day":
        return cls(day.year, day.month, day.day)


_DIGITS = re.compile(r"[0-9][0-9]*")
_END = r"(?![0-9]|[.,:][0-9]| ?%)"
_YEAR = rf"(?:,? (?:del? |of )?|[-/])?((?:19|20)[0-9]{{2}}){_END}"
_YEAR_FIRST = re.compile(r"((?:19|20)[0-9]{2})([-/.])([0-9]{1,2})\2([0-9]{1,2})(?![0-9])(?:T[0-9:.+Z-]+)?")
_YEAR_LAST = re.compile(r"([0-9]{1,2})([-/.])([0-9]{1,2})\2((?:19|20)?[0-9]{2})(?![0-9]|[-/.][0-9])")
_NO_YEAR = re.compile(r"([0-9]{2}|1(?=o))o?/((?:20)?[0-9]{2})(?![0-9/])")
_WITH_FULL_STOPS = re.compile(r"([0-9]{1,2})\.(0[1-9]|1[0-2]|[1-9])\.(?![0-9])")
_DAY_FIRST = re.compile(
    rf"([0-9]{{1,2}})(st|nd|rd|th|er|\.?o|\.)?(?:\s(?:of|de)\s|[\s/-])?({LETTER}{{2,12}})(?!{LETTER})"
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
_NUMBER_AND_WORD = re.compile(rf"([0-9]{{1,2}})(?![.,:/ -]?[0-9]| ?[%$£€₹])\.? ?({LETTER}*)")
_SHORT = re.compile(r"([0-9]{1,2})/([0-9]{1,2})(?![0-9/])")
#: 3/10 may be the third of ten instalments.
_ONE_OF_SEVERAL = re.compile(r"[1-9]/1[0-2]")
#: Spanish does so in the United States. "" is a language that is not known.
_MAY_PUT_MONTH_FIRST = ("en", "es", "")
_A_PERIOD = re.compile(r" (?:working |business )?(?:day|hour|minute|week|month)s\b")
_BEFORE_A_DATE = ("on ", "by ", "due ", "until ", "before ")
_VERB_FOLLOWS = re.compile(r" (?!and |or |at |to |if |so |is |was |for |in )[a-z]")
#: The weekday in "Friday, 13 March", "Freitag, den 13. März" and "13 March (Friday)".
_WEEKDAY_BEFORE = re.compile(rf"({LETTER}+(?:-feira)?)[ ,(]+(?:(?:the|den|dem|der|dia|le|el) )?$")
_WEEKDAY_AFTER = re.compile(rf"(?:, | \()({LETTER}+(?:-feira)?)")

_Found = tuple[int, int, list[Day]]


def _year(digits: str | None) -> int | None:
    if digits is None:
        return None
    return 2000 + int(digits) if len(digits) == 2 else int(digits)


def _either_order(first: int, second: int, year: int | None) -> list[Day]:
    orders = ((first, second), (second, first))
    return [Day(year, month, day) for day, month in orders if 1 <= month <= 12 and 1 <= day <= 31]


def _in_digits(text: str, at: int, passage: Passage) -> _Found | None:
    days: list[Day] = []
    if found := _YEAR_FIRST.match(text, at):
        days = [Day(int(found[1]), int(found[3]), int(found[4]))]
    elif found := _YEAR_LAST.match(text, at):
        days = _either_order(int(found[1]), int(found[3]), _year(found[4]))
    elif (found := _NO_YEAR.match(text, at)) and not _A_PERIOD.match(text, found.end()):
        days = _either_order(int(found[1]), int(found[2]), None)
        if 1 <= int(found[1]) <= 12:  # It may be a month and year, as on a card.
            days.append(Day(_year(found[2]), int(found[1]), None))
    elif (found := _SHORT.match(text, at)) and found[0] != "24/7":
        if text.endswith(_BEFORE_A_DATE, 0, at) or (passage.language != "en" and len(found[0]) > 3):
            days = _either_order(int(found[1]), int(found[2]), None)
    elif passage.language != "en" and (found := _WITH_FULL_STOPS.match(text, at)):
        days = _either_order(int(found[1]), int(found[2]), None)[:1]
    return (at, found.end(), days) if found and days else None


def _in_words(text: str, at: int, passage: Passage) -> _Found | None:
    found = _DAY_FIRST.match(text, at)
    if found and (month := passage.month(found[3])) and 1 <= int(found[1]) <= 31:
        year = _year(found[4] or found[5])
        is_verb = found[3] == "may" and not (found[2] or year) and _VERB_FOLLOWS.match(text, found.end())
        if not is_verb:
            return at, found.end(), [Day(year, month, int(found[1]))]

    lead = text[max(0, at - 18) : at]
    before = lead.lower().replace("-", " ").split() or [""]
    name = before[-2] if before[-1] in ("the", "of", "de", "del") and len(before) > 1 else before[-1]
    name = name.lstrip("(\"'").rpartition("'")[2]
    # A full stop after a whole name ends a sentence; after "Jul" it does not.
    may_be_abbreviated = len(name) <= 5 and name != "may."
    if month := passage.month(name.rstrip(".") if may_be_abbreviated else name):
        start = at - len(lead) + lead.lower().rfind(name)
        found = _AFTER_MONTH.match(text, at)
        if (
            found
            and 1 <= int(found[1]) <= 31
            and before[-1] not in ("de", "del")
            and _may_come_first(name, passage)
        ):
            return start, found.end(), [Day(_year(found[2]), month, int(found[1]))]
        if found := _ONLY_YEAR.match(text, at):
            return start, found.end(), [Day(int(found[0]), month, None)]
    if before[-1] in ("the", "by", "on") and (found := _ONLY_DAY.match(text, at)):
        return at, found.end(), [Day(None, None, int(found[1]))]
    found = _NUMBER_AND_WORD.match(text, at)
    if found and 1 <= int(found[1]) <= 31 and _is_day_of_month(before[-1], found[2].lower(), passage):
        return at, found.end(1), [Day(None, None, int(found[1]))]
    return None


def _may_come_first(month: str, passage: Passage) -> bool:
    """A short name in another language is more likely a word, as in "Set 2 reminders"."""
    name = month.rstrip(".")
    return len(name) > 3 or not passage.vocabulary.languages_of[name].isdisjoint(("en", "hi"))


def _is_day_of_month(before: str, after: str, passage: Passage) -> bool:
    """Whether these words stand around a day: "el 5.", "le 5 du mois", "dia 5" or "5 तारीख"."""
    counts_nothing = not after or passage.is_common(after)
    follows_an_article = (
        before in passage.vocabulary.before_days and counts_nothing and passage.language != "en"
    )
    return follows_an_article or before == "dia" or after in passage.vocabulary.day_of_month


def day_facts(day: Day, today: date | None = None) -> tuple[Fact, ...]:
    """What a source's date supports. A reply may say less than it: "20 July", "July 2026" or "the 20th"."""
    year, month, number = day
    if today and number and month is None:  # "The 18th" is the next one.
        year, month = divmod(today.year * 12 + today.month - (number >= today.day), 12)
        return (*day_facts(day), *day_facts(Day(year, month + 1, number)))
    days = (day, Day(None, month, number), Day(year, month, None), Day(None, None, number))
    numbers = (Decimal(part) for part in (year, number) if part is not None)
    return (
        *facts("day", days),
        *facts("number", numbers),
        *facts("any_year", [] if year else [day]),
    )


def needed_for(day: Day) -> tuple[Fact, ...]:
    """The facts, any of which supports a reply's date."""
    return ("day", day), ("any_year", day._replace(year=None))


def _on_weekday(days: list[Day], weekday: int, today: date | None) -> list[Day]:
    """Those of the dates that fall on the weekday. One that has no year is tried in the nearest years."""
    found = []
    for day in days:
        if day.month is None or day.day is None or not (day.year or today):
            found.append(day)
            continue
        for year in [day.year] if day.year or today is None else range(today.year - 1, today.year + 2):
            with suppress(ValueError):
                if date(year or 1, day.month, day.day).weekday() == weekday:
                    found.append(day._replace(year=year))
    return found


def _weekday_beside(text: str, start: int, end: int, passage: Passage) -> tuple[int, int, int | None]:
    """The date's start and end with its weekday included, and that weekday."""
    weekdays = passage.vocabulary.weekdays
    before = _WEEKDAY_BEFORE.search(text, max(0, start - 24), start)
    if before and (weekday := weekdays.get(before[1].lower())) is not None:
        return before.start(), end, weekday
    after = _WEEKDAY_AFTER.match(text, end)
    if after and (weekday := weekdays.get(after[1].lower())) is not None:
        return start, after.end(), weekday
    return start, end, None


def take_dates(text: str, passage: Passage, figures: list[Figure]) -> str:
    """Add each date to `figures`, and return the text without them."""
    rest = []
    done = 0
    for digits in _DIGITS.finditer(text):
        at = digits.start()
        before = text[max(0, at - 2) : at].rjust(2)
        inside_a_number = before[1] in "$£€₹¥" or (before[1] in ".,:/" and before[0].isdigit())
        inside_a_code = before[1] in "-/" and before[0].isupper()
        if at < done or inside_a_number or len(digits[0]) > 4:
            continue
        found = _in_digits(text, at, passage) or _in_words(text, at, passage)
        if found is None or (inside_a_code and found[0] == at):
            continue
        start, end, weekday = _weekday_beside(text, found[0], found[1], passage)
        days = found[2] if weekday is None else _on_weekday(found[2], weekday, passage.today)
        if passage.language not in _MAY_PUT_MONTH_FIRST and _YEAR_LAST.fullmatch(text, found[0], found[1]):
            days = [day for day in days if day[1:] == found[2][0][1:]]
        needs = tuple(fact for day in days for fact in needed_for(day))
        if _ONE_OF_SEVERAL.fullmatch(text, start, end):
            needs += facts("number", [Decimal(text[start])])
        gives = tuple(fact for day in found[2] for fact in day_facts(day, passage.today))
        if _WITH_FULL_STOPS.fullmatch(text, start, end):  # 14.09 may be an amount that ends a sentence.
            same = facts("number", [Decimal(text[start : end - 1])])
            needs, gives = needs + same, gives + same
        elif _YEAR_LAST.fullmatch(text, start, end):  # 20-11-26 may be a sort code.
            same = facts("identifier", ["".join(_DIGITS.findall(text, start, end))])
            needs, gives = needs + same, gives + same
        figures.append(Figure(text[start:end].strip(), ("dates",), needs, gives))
        rest.append(text[done:start])
        done = end
    return GAP.join([*rest, text[done:]])
