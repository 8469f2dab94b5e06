"""Every change to a stored preview."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents_app.conversations.models import Conversation, conversation_id
from agents_app.releases import drafts
from agents_app.releases.errors import ChangeRefused
from agents_app.releases.models import Draft
from audit_app.services import record_action
from guardrails_app.models import Preview, PreviewHit

SAMPLE_SIZES = (20, 100, 500)
#: Of each kind of difference. The counts are of them all.
MOST_EXAMPLES = 1000
MOST_DAYS = 365


def start_preview(*, draft: Draft, days: int, actor: str) -> Preview:
    """Queue the draft's non-judged rules over the last `days`. It makes no model call."""
    if not 1 <= days <= MOST_DAYS:
        raise ChangeRefused(_("Choose from 1 to %(most)s days.") % {"most": MOST_DAYS})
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
    """A second press of the button gets the preview that the first one started."""
    from guardrails_app.tasks import run_preview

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
    _audit("impact_started", preview, actor, calls=sum(calls for _seq, calls in preview.sample))
    return preview


def claim_preview(*, preview_id: int) -> Preview | None:
    """For the worker. None if the preview was stopped, or another worker has it."""
    queued = Preview.objects.filter(pk=preview_id, status=Preview.Status.QUEUED)
    if queued.update(status=Preview.Status.RUNNING, heartbeat_at=timezone.now()):
        return Preview.objects.get(pk=preview_id)
    return None


@transaction.atomic
def report_progress(*, preview: Preview, hits: Sequence[PreviewHit]) -> bool:
    """For the worker. False means that the preview has been stopped."""
    if hits:
        # Erasure locks a conversation too, so nothing is kept of one that went while this page was read.
        wanted = Conversation.objects.filter(pk__in={conversation_id(hit.session_id) for hit in hits})
        kept = set(wanted.select_for_update().order_by("pk").values_list("session_id", flat=True))
        PreviewHit.objects.bulk_create(hit for hit in hits if hit.session_id in kept)
    running = Preview.objects.filter(pk=preview.pk, status=Preview.Status.RUNNING)
    return bool(running.update(done=preview.done, planned=preview.planned, heartbeat_at=timezone.now()))


@transaction.atomic
def finish_preview(*, preview: Preview, actor: str) -> None:
    names = ("checked", "groups", "sample", "judgeable", "calls", "unclear")
    running = Preview.objects.filter(pk=preview.pk, status=Preview.Status.RUNNING)
    figures = {name: getattr(preview, name) for name in names}
    if running.update(status=Preview.Status.DONE, finished_at=timezone.now(), **figures):
        _audit("impact_finished", preview, actor, calls=preview.calls, **preview.totals)


@transaction.atomic
def stop_preview(*, preview: Preview, actor: str, error: str = "") -> None:
    under_way = Preview.objects.filter(pk=preview.pk, status__in=Preview.UNDER_WAY)
    if under_way.update(status=Preview.Status.STOPPED, error=error, finished_at=timezone.now()):
        PreviewHit.objects.filter(preview=preview).delete()
        _audit("impact_stopped", preview, actor)


def _audit(action: str, preview: Preview, actor: str, **labels: int) -> None:
    which = {
        "preview": preview.pk,
        "draft": preview.draft_id,
        "revision": preview.revision,
        "days": preview.days,
    }
    record_action(action, actor=actor, release=preview.release_id, labels={**which, **labels})
