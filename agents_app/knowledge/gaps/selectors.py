"""Reads the gaps. Questions are encrypted, so they are grouped here and not by the database."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from django.db.models import F, QuerySet
from django.utils import timezone

from agents_app.knowledge.models import Question, Reason, Search

if TYPE_CHECKING:
    from agents_app.knowledge.engine.subjects import Reader, Subject

#: Only this many of the newest gaps are grouped, so the time taken does not grow with the table.
MAX_GAPS = 5000
#: Only this many of the newest dismissed questions are listed, and hide new ones like them.
MAX_DISMISSED = 2000
#: A word that this many customers used is taken not to be personal.
MIN_CUSTOMERS = 3


@dataclass(frozen=True)
class GapScope:
    days: int
    agent: str = ""
    reason: Reason | None = None
    is_dismissed: bool = False
    is_answered: bool = False


class Asked(NamedTuple):
    """A `Question`, with only its first search, which is the closest to the customer's words."""

    id: int
    session_id: str
    turn: int
    at: datetime
    reasons: int
    is_dismissed: bool
    search: Search
    subject: "Subject"


@dataclass(frozen=True)
class Gap:
    """The questions on one subject."""

    #: The newest question with the group's most typical words.
    leader: Asked
    #: Newest first.
    questions: list[Asked]

    @cached_property
    def conversations(self) -> int:
        return len({each.session_id for each in self.questions})

    @property
    def reasons(self) -> list[tuple[Reason, int]]:
        """How many questions have each reason, commonest first."""
        return Counter(reason for each in self.questions for reason in Reason(each.reasons)).most_common()

    @property
    def agents(self) -> list[str]:
        return sorted({each.search["agent"] for each in self.questions})

    def examples(self, limit: int) -> list[Asked]:
        """The leader, then other wordings, then the same wordings in other conversations."""
        by_conversation: dict[str, Asked] = {}
        for each in (self.leader, *self.questions):
            by_conversation.setdefault(each.session_id, each)
        by_wording: dict[str, Asked] = {}
        for each in by_conversation.values():
            by_wording.setdefault(each.search["query"].casefold(), each)
        by_id = {each.id: each for each in (*by_wording.values(), *by_conversation.values())}
        return list(by_id.values())[:limit]


class Gaps(NamedTuple):
    #: Largest first.
    groups: list[Gap]
    #: If the period has more than `MAX_GAPS`: when the oldest one that was read was asked.
    cut_at: datetime | None = None


def find_gaps(scope: GapScope, languages: Sequence[str]) -> Gaps:
    if not Question.objects.exists():
        return Gaps([])
    # It loads the stemmer, which a workspace without articles does not need.
    from agents_app.knowledge.engine import subjects

    reader = subjects.Reader(languages)
    since = timezone.now() - timedelta(days=scope.days)
    wanted = _matching(scope).filter(at__gte=since, is_dismissed=False, is_answered=scope.is_answered)
    recent = _read(wanted, MAX_GAPS + 1, reader)
    cut_at = recent[MAX_GAPS - 1].at if len(recent) > MAX_GAPS else None
    dismissed = [] if scope.is_answered else dismissed_questions(reader)
    index = subjects.SubjectIndex(each.subject for each in dismissed)
    hidden = {
        subject
        for subject in {each.subject for each in recent}
        if index.nearest(subject, subjects.NEARLY_SAME) is not None
    }
    chosen = [each for each in recent[:MAX_GAPS] if (each.subject in hidden) == scope.is_dismissed]
    if scope.is_dismissed:
        chosen += [each for each in dismissed if each.at >= since and _matches(each, scope)]
        chosen.sort(key=lambda each: each.at, reverse=True)

    leader_of = subjects.group(Counter(each.subject for each in chosen))
    members: defaultdict[Subject, list[Asked]] = defaultdict(list)
    for each in chosen:
        members[leader_of[each.subject]].append(each)
    groups = [
        Gap(next(each for each in questions if each.subject == subject), questions)
        for subject, questions in members.items()
    ]
    return Gaps(sorted(groups, key=lambda gap: -gap.conversations), cut_at)


def dismissed_questions(reader: "Reader") -> list[Asked]:
    return _read(Question.objects.filter(is_dismissed=True), MAX_DISMISSED, reader)


def _matching(scope: GapScope) -> QuerySet[Question]:
    found = Question.objects.filter(reasons__gt=0)
    if scope.agent:
        found = found.filter(agent=scope.agent)
    if scope.reason:
        found = found.alias(wanted=F("reasons").bitand(scope.reason.value)).filter(wanted__gt=0)
    return found


def _matches(question: Asked, scope: GapScope) -> bool:
    has_reason = question.reasons & scope.reason if scope.reason else question.reasons
    return bool(has_reason) and scope.agent in ("", question.search["agent"])


def _read(questions: QuerySet[Question], limit: int, reader: "Reader") -> list[Asked]:
    columns = ("id", "session_id", "turn", "at", "reasons", "is_dismissed", "searches")
    return [
        Asked._make((*row, first, reader.subject(first["query"], first["language"])))
        for *row, (first, *_rephrased) in questions.order_by("-at").values_list(*columns)[:limit]
    ]
