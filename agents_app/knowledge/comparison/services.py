"""Starts a comparison: stores it and queues its task."""

from django.db import transaction

from agents_app.knowledge.comparison import selectors
from agents_app.knowledge.models import Comparison
from agents_app.knowledge.tasks import compare_questions
from agents_app.releases import drafts
from agents_app.releases.models import Draft
from audit_app.services import record_action

STARTED = "questions_compared"


@transaction.atomic
def start_comparison(*, draft: Draft, actor: str) -> Comparison:
    """If one is already under way for the draft's revision, return that one."""
    draft = drafts.locked(draft)
    if (earlier := selectors.latest(draft)) and earlier.under_way:
        return earlier
    superseded = Comparison.objects.filter(draft=draft, status__in=Comparison.UNDER_WAY)
    superseded.update(status=Comparison.Status.STOPPED)
    comparison = Comparison.objects.create(draft=draft, revision=draft.revision)
    compare_questions.enqueue(comparison.pk)
    labels = {"comparison": comparison.pk, "draft": draft.pk, "revision": draft.revision}
    record_action(STARTED, actor=actor, release=draft.release_id, labels=labels)
    return comparison
