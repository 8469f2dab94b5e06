"""Closes a gap that an article now answers, dismisses one that needs no article, and brings either back.

The mark is on the questions themselves, so nothing that a customer wrote outlives their erasure.
"""

from collections.abc import Collection, Sequence

from django.db import transaction

from agents_app.knowledge.gaps import selectors
from agents_app.knowledge.gaps.selectors import Gap
from agents_app.knowledge.models import Question
from audit_app.services import record_action

ANSWERED, DISMISSED, RESTORED = "gap_answered", "gap_dismissed", "gap_restored"


def mark_answered(*, gap: Gap, actor: str) -> None:
    """Only the gap's present questions are marked, so it opens again if the article fails a customer."""
    _mark([each.id for each in gap.questions], ANSWERED, gap, actor, is_answered=True)


def reopen(*, gap: Gap, actor: str) -> None:
    _mark([each.id for each in gap.questions], RESTORED, gap, actor, is_answered=False)


def dismiss(*, gap: Gap, actor: str) -> None:
    """The newest question of each wording is marked. Those like it, past and future, are then hidden."""
    newest = {each.subject: each.id for each in reversed(gap.questions)}
    _mark(newest.values(), DISMISSED, gap, actor, is_dismissed=True)


def restore(*, gap: Gap, languages: Sequence[str], actor: str) -> None:
    """Unmark every question that hides one of the gap's, including those from before the period shown."""
    from agents_app.knowledge.engine import subjects

    index = subjects.SubjectIndex(each.subject for each in gap.questions)
    marked = selectors.dismissed_questions(subjects.Reader(languages))
    ids = [each.id for each in marked if index.nearest(each.subject, subjects.NEARLY_SAME) is not None]
    _mark(ids, RESTORED, gap, actor, is_dismissed=False)


@transaction.atomic
def _mark(ids: Collection[int], action: str, gap: Gap, actor: str, **mark: bool) -> None:
    # A turn or an erasure may hold some of the rows. Waiting for them in another order could deadlock.
    free = Question.objects.select_for_update(skip_locked=True).filter(pk__in=list(ids))
    wanted = list(free.exclude(**mark).values_list("pk", flat=True))
    if Question.objects.filter(pk__in=wanted).update(**mark):
        labels = {"conversations": gap.conversations}
        record_action(action, actor=actor, data={"questions": wanted}, labels=labels)
