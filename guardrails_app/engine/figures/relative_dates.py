"""Finds dates that are given from today: "tomorrow", "on Friday", "in 3 days", "next month".

Such words are often not about the customer's account: "How can I help today?", "We are closed on Sunday".
So they must match a source's date only in a sentence about a deadline. Elsewhere "today" and "next month"
are not checked, a weekday or a period is checked only if a source has a date that it might contradict, and it
is enough that the instructions or a source use the same words.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from functools import cache
from itertools import product

from guardrails_app.engine.figures.dates import ANY_DATE, Day, day_facts, needed_for
from guardrails_app.engine.figures.figure import Fact, Figure, facts
from guardrails_app.engine.figures.passage import Passage
from guardrails_app.engine.figures.spelling import WORD
from guardrails_app.engine.figures.vocabulary import Offset, Vocabulary, any_phrase, listed_words

#: The name of the facts that say only that the same words were used. See above.
SAME_WORDS = "same_words"

_CLAUSE_END = re.compile(r"[.!?;,:\n](?:(?<![.,:])|(?![0-9]))")
#: Stands before the second day of "Monday to Friday" and "sábado y domingo".
_NEXT_WEEKDAY = re.compile(r"[ ,/-]*(?:[^ ]{1,7} ){0,2}")
_COUNT = re.compile(r"(?<![^ (])[0-9]{1,3}(?= )")
#: A weekday may be any from a week ago to the end of next week.
_WEEKDAY_RANGE = range(-7, 14)


class _Patterns:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.not_dates = listed_words("not_dates")
        phrases = [*vocabulary.relative_dates, *vocabulary.weekdays, *self.not_dates]
        self.phrases = re.compile(any_phrase(phrases))
        #: A clause that has none of these words is not searched, which saves most of the time.
        self.hints = {max(WORD.findall(phrase), key=len) for phrase in phrases} | vocabulary.period_units


patterns_for = cache(_Patterns)


def find_relative_dates(text: str, words: Iterable[str], passage: Passage) -> Iterator[Figure]:
    """`words` are the text's, in lower case."""
    patterns, vocabulary = patterns_for(passage.vocabulary), passage.vocabulary
    hints = patterns.hints.intersection(words)
    for clause in _CLAUSE_END.split(text.lower()) if hints else ():
        if not any(map(clause.__contains__, hints)):
            continue
        is_deadline = vocabulary.deadline.search(clause) is not None
        found = [each for each in patterns.phrases.finditer(clause) if each[0] not in patterns.not_dates]
        for each in found:
            if each[0] in vocabulary.relative_dates:
                yield from _relative(each[0], passage, is_deadline)
        yield from _weekdays([each for each in found if each[0] in vocabulary.weekdays], passage, is_deadline)
        yield from _periods_from_now(clause, passage, is_deadline)


def _relative(phrase: str, passage: Passage, is_deadline: bool) -> Iterator[Figure]:
    if passage.is_false_friend(phrase, passage.vocabulary.languages_of[phrase]):
        return
    offsets = passage.vocabulary.relative_dates[phrase]
    is_one_day = all(unit == "day" for unit, _ in offsets)
    days = [day for offset in offsets for day in _days_at(offset, passage.today)]
    if is_deadline or (is_one_day and ("day", 0) not in offsets):
        yield _figure(phrase, days, facts(SAME_WORDS, offsets), is_deadline, is_exact=is_one_day)


def _days_at(offset: Offset, today: date | None) -> list[Day]:
    unit, count = offset
    if today is None:
        return []
    if unit == "month":
        year, month = divmod(today.year * 12 + today.month - 1 + count, 12)
        return [Day(year, month + 1, None)]
    if unit == "week":  # Eight days, since some weeks start on Sunday.
        return _days_after(today, (7 * count - today.weekday() + day for day in range(-1, 7)))
    return _days_after(today, [count])


def _days_after(today: date | None, counts: Iterable[int]) -> list[Day]:
    return [Day(*(today + timedelta(count)).timetuple()[:3]) for count in counts] if today else []


def _weekdays(found: list[re.Match[str]], passage: Passage, is_deadline: bool) -> Iterator[Figure]:
    is_range = len(found) > 1 and _NEXT_WEEKDAY.fullmatch(found[0].string, found[0].end(), found[1].start())
    for each in found:
        weekday, today = passage.vocabulary.weekdays[each[0]], passage.today
        same_words = facts(SAME_WORDS, [("weekday", weekday)])
        if is_range:  # Opening days are not a date.
            yield Figure(each[0], (), (), same_words)
            continue
        counts = [count for count in _WEEKDAY_RANGE if today and (today.weekday() + count) % 7 == weekday]
        figure = _figure(each[0], _days_after(today, counts), same_words, is_deadline, is_exact=False)
        yield figure if is_deadline else replace(figure, only_against=(ANY_DATE,))


def _periods_from_now(clause: str, passage: Passage, is_deadline: bool) -> Iterator[Figure]:
    for found in _COUNT.finditer(clause):
        before = clause[max(0, found.start() - 20) : found.start()].split()
        after = WORD.findall(clause, found.end(), found.end() + 24)
        # Either side has up to three words: "il y a 3 jours", "3 days ago".
        sides = product(
            [" ".join(before[-n:]) for n in (3, 2, 1)] + [""], [" ".join(after[:n]) for n in (2, 1)]
        )
        for words in filter(passage.vocabulary.periods_from_now.__contains__, sides):
            unit, step = passage.vocabulary.periods_from_now[words]
            count = int(found[0])
            if is_deadline or unit == "day":
                # A field such as `days_left: 3` supports it too.
                needs = [
                    fact for day in _days_at((unit, step * count), passage.today) for fact in needed_for(day)
                ]
                needs += [("number", Decimal(count)), (SAME_WORDS, count)]
                text = f"{words[0]} {count} {words[1]}".strip()
                yield Figure(text, ("dates",), tuple(needs), only_against=() if is_deadline else (ANY_DATE,))
            break


def _figure(
    text: str, days: list[Day], same_words: tuple[Fact, ...], is_deadline: bool, *, is_exact: bool
) -> Figure:
    needs = tuple(fact for day in days for fact in needed_for(day))
    gives = tuple(fact for day in days for fact in day_facts(day)) if is_exact else ()
    if not is_exact or not is_deadline:
        needs += same_words
    return Figure(text, ("dates",), needs, gives + same_words)
