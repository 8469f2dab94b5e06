"""Finds dates that are given from today: "tomorrow", "on Friday", "in 3 days", "next month".

Such words are often not about the customer's account: "How can I help today?", "We are closed on Sunday".
So there are two sorts. A deadline stands beside a word such as "due", and needs a source's date.
Any other is `incidental`, and it is enough that a source uses the same words.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from functools import cache, lru_cache
from itertools import product

from guardrails_app.engine.deeds.statements import NEGATION
from guardrails_app.engine.figures.dates import Day, day_facts, needed_for
from guardrails_app.engine.figures.figure import Fact, Figure, facts
from guardrails_app.engine.figures.passage import Passage
from guardrails_app.engine.figures.spelling import WORD
from guardrails_app.engine.figures.vocabulary import (
    Offset,
    Vocabulary,
    any_phrase,
    listed_words,
    longest_word,
)

#: The name of the facts that say only that the same words were used.
SAME_WORDS = "same_words"

#: A sentence, with its question mark if it has one.
_SENTENCE = re.compile(r"(?:[^.!?\n]++|\.(?=[0-9]))++\??")
_CLAUSE_END = re.compile(r"[;,](?![0-9])")
_DENIAL_BEFORE = re.compile(rf"(?<![^ ])(?:{NEGATION}|no|nothing|nada|rien|nichts)(?![^ ])|n't ")
#: As in "heute nicht fällig" and "आज देय नहीं".
_DENIAL_AFTER = re.compile(rf"(?: [^ ]+)? (?:{NEGATION}|nichts)(?![^ ])")
#: Stands before the second day of "Monday to Friday" and "sábado y domingo".
_NEXT_WEEKDAY = re.compile(r"[ ,/-]*(?:[^ ]{1,7} ){0,2}")
_COUNT = re.compile(r"(?<![^ (])[0-9]{1,3}(?= )")
#: A weekday may be any from a week ago to the end of next week.
_WEEKDAY_RANGE = range(-7, 14)
#: A word such as "due" makes a deadline of a date, if it is among this many words before or after it.
_WORDS_BEFORE, _WORDS_AFTER = 3, 2


class _Patterns:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.not_dates = listed_words("not_dates")
        self.not_deadlines = re.compile(any_phrase(listed_words("not_deadlines")))
        self.not_denials = re.compile(any_phrase(listed_words("not_denials")))
        self.deadline_stems = tuple(listed_words("deadline_stems"))
        #: The phrases by their longest word. A sentence is searched only for those whose word it has.
        self.phrases: dict[str, list[str]] = {unit: [] for unit in vocabulary.period_units}
        for phrase in (
            *vocabulary.relative_dates,
            *vocabulary.weekdays,
            *vocabulary.every_week,
            *self.not_dates,
        ):
            self.phrases.setdefault(longest_word(phrase), []).append(phrase)


@lru_cache(maxsize=512)
def _pattern_for(*phrases: str) -> re.Pattern[str]:
    return re.compile(any_phrase(phrases))


patterns_for = cache(_Patterns)


@dataclass(frozen=True)
class _Sentence:
    text: str
    passage: Passage
    patterns: _Patterns

    def is_deadline(self, start: int, end: int) -> bool:
        """Whether the words from `start` to `end` say when something is due."""
        before = _CLAUSE_END.split(self.text[max(0, start - 60) : start])[-1]
        after = _CLAUSE_END.split(self.text[end : end + 60])[0]
        if not any(map((before + after).__contains__, self.patterns.deadline_stems)):
            return False
        before = self.patterns.not_denials.sub("", before)
        if _DENIAL_BEFORE.search(before) or _DENIAL_AFTER.match(after):
            return False
        # Only the words between the date and a phrase such as "due to" are near it.
        before, after = (
            self.patterns.not_deadlines.split(before)[-1],
            self.patterns.not_deadlines.split(after)[0],
        )
        near = [*WORD.findall(before)[-_WORDS_BEFORE:], *WORD.findall(after)[:_WORDS_AFTER]]
        return any(word.startswith(self.patterns.deadline_stems) for word in near)


def find_relative_dates(text: str, words: Iterable[str], passage: Passage) -> Iterator[Figure]:
    """`words` are the text's, in lower case."""
    patterns = patterns_for(passage.vocabulary)
    hints = patterns.phrases.keys() & words
    phrases = sorted(phrase for hint in hints for phrase in patterns.phrases[hint])
    for written in _SENTENCE.findall(text.lower()) if hints else ():
        sentence = _Sentence(written, passage, patterns)
        matches = _pattern_for(*phrases).finditer(written) if phrases else ()
        found = [
            each for each in matches if each[0] not in patterns.not_dates and passage.is_own_word(each[0])
        ]
        figures = [
            *(_relative(each, sentence) for each in found if each[0] in passage.vocabulary.relative_dates),
            *_weekdays([each for each in found if each[0] in passage.vocabulary.weekdays], sentence),
            *_periods_from_now(sentence),
        ]
        for each in found:
            if (weekday := passage.vocabulary.every_week.get(each[0])) is not None:
                yield Figure(each[0], (), (), facts(SAME_WORDS, [("weekday", weekday)]))
        # "Would Friday suit you?" states nothing, but "It is due on Friday, shall I send a link?" does.
        is_question = written.endswith("?")
        yield from (_unchecked(each) if is_question and each.incidental else each for each in figures)


def _unchecked(figure: Figure) -> Figure:
    return Figure(figure.text, (), (), figure.gives)


def _relative(found: re.Match[str], sentence: _Sentence) -> Figure:
    offsets = sentence.passage.vocabulary.relative_dates[found[0]]
    days = [day for offset in offsets for day in days_at(offset, sentence.passage.today)]
    is_deadline = sentence.is_deadline(*found.span())
    figure = _figure(found[0], days, facts(SAME_WORDS, offsets), is_deadline=is_deadline)
    is_one_day = all(unit == "day" for unit, _ in offsets)
    if not is_deadline and (not is_one_day or ("day", 0) in offsets):  # "today", "next month"
        return _unchecked(figure)
    given = tuple(fact for day in days for fact in day_facts(day)) if is_one_day else ()
    return Figure(found[0], figure.kinds, figure.needs, figure.gives + given, incidental=figure.incidental)


def days_at(offset: Offset, today: date | None) -> list[Day]:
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
    return [Day.of(today + timedelta(count)) for count in counts] if today else []


def _weekdays(found: list[re.Match[str]], sentence: _Sentence) -> Iterator[Figure]:
    today = sentence.passage.today
    is_range = len(found) > 1 and _NEXT_WEEKDAY.fullmatch(sentence.text, found[0].end(), found[1].start())
    for each in found:
        weekday = sentence.passage.vocabulary.weekdays[each[0]]
        counts = [count for count in _WEEKDAY_RANGE if today and (today.weekday() + count) % 7 == weekday]
        is_deadline = sentence.is_deadline(*each.span())
        same_words = facts(SAME_WORDS, [("weekday", weekday)])
        figure = _figure(each[0], _days_after(today, counts), same_words, is_deadline=is_deadline)
        yield _unchecked(figure) if is_range and not is_deadline else figure  # Opening days are no date.


def _periods_from_now(sentence: _Sentence) -> Iterator[Figure]:
    text, periods = sentence.text, sentence.passage.vocabulary.periods_from_now
    for found in _COUNT.finditer(text):
        before = text[max(0, found.start() - 20) : found.start()].split()
        after = WORD.findall(text, found.end(), found.end() + 24)
        # There may be up to three words before, and two after: "il y a 3 jours", "3 days ago".
        befores = [*(" ".join(before[-length:]) for length in (3, 2, 1)), ""]
        afters = [" ".join(after[:length]) for length in (2, 1)]
        words = next(filter(periods.__contains__, product(befores, afters)), None)
        if words is None:
            continue
        (unit, step), count = periods[words], int(found[0])
        is_deadline = sentence.is_deadline(found.start(), found.end() + len(words[1]) + 1)
        if is_deadline or unit == "day":
            days = days_at((unit, step * count), sentence.passage.today)
            needs = (*(fact for day in days for fact in needed_for(day)), ("number", Decimal(count)))
            shown = f"{words[0]} {count} {words[1]}".strip()
            same_words = facts(SAME_WORDS, [count])
            yield Figure(shown, ("dates",), needs + same_words, incidental=not is_deadline)


def _figure(text: str, days: list[Day], same_words: tuple[Fact, ...], *, is_deadline: bool) -> Figure:
    needs = tuple(fact for day in days for fact in needed_for(day))
    if not is_deadline:
        return Figure(text, ("dates",), needs + same_words, same_words, incidental=True)
    same_deadline = facts("same_deadline", same_words)
    # A source's "due on Friday" supports those words on any day. Its "due tomorrow" supports only that date,
    # unless it has no date, as instructions do not.
    is_one_date = len(days) in (1, 2)  # Hindi has one word for yesterday and tomorrow.
    gives = same_words if is_one_date else same_words + same_deadline
    return Figure(text, ("dates",), needs + same_deadline, gives)
