"""Starts previews: stores each one and queues its task."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents_app.releases import drafts
from agents_app.releases.errors import ChangeRefused
from agents_app.releases.models import Draft
from guardrails_app.impact.progress import record_preview_action
from guardrails_app.models import Preview
from guardrails_app.tasks import run_preview

MAX_DAYS = 365


def start_preview(*, draft: Draft, days: int, actor: str) -> Preview:
    """Queue the draft's non-judged rules over the last `days`. It makes no model call."""
    if not 1 <= days <= MAX_DAYS:
        raise ChangeRefused(_("Choose from 1 to %(most)s days.") % {"most": MAX_DAYS})
    if drafts.problems_in(drafts.workspace(draft)).errors:
        raise ChangeRefused(_("This change has errors. Fix them, then preview it."))
    return _queue(draft, draft.revision, actor, days=days, since=timezone.now() - timedelta(days=days))


def start_sample(*, preview: Preview, size: int, actor: str) -> Preview:
    """Queue the judge on the first `size` texts of a finished preview's sample."""
    if preview.status != Preview.Status.DONE or preview.parent_id or not 0 < size <= len(preview.sample):
        raise ChangeRefused(_("This preview has no sample of that size."))
    period = {"days": preview.days, "since": preview.since, "judgeable": preview.judgeable}
    return _queue(
        preview.draft, preview.revision, actor, parent=preview, sample=preview.sample[:size], **period
    )


@transaction.atomic
def _queue(draft: Draft, revision: int, actor: str, **fields: Any) -> Preview:
    """Store a preview and queue its task. If one is already under way for this revision, return that one."""
    draft = drafts.locked(draft)
    if draft.revision != revision:
        raise ChangeRefused(_("The change was edited meanwhile. Preview it again."))
    for earlier in Preview.objects.filter(draft=draft, status__in=Preview.UNDER_WAY):
        if earlier.revision == revision and earlier.under_way:
            return earlier
        Preview.objects.filter(pk=earlier.pk).update(status=Preview.Status.STOPPED)
    preview = Preview.objects.create(
        draft=draft,
        revision=revision,
        release_id=draft.release_id,
        base_id=draft.base_id,
        actor=actor,
        **fields,
    )
    run_preview.enqueue(preview.pk)
    record_preview_action(
        "impact_started", preview, actor, calls=sum(calls for _seq, calls in preview.sample)
    )
    return preview
