"""Records what happens to a queued preview: a worker claims it, reports on it, and finishes or stops it."""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from agents_app.conversations.models import Conversation, conversation_id
from audit_app.services import record_action
from guardrails_app.models import Preview, PreviewHit


def claim_preview(*, preview_id: int) -> Preview | None:
    """Mark a queued preview as running. Return None if it was stopped, or another worker has it."""
    queued = Preview.objects.filter(pk=preview_id, status=Preview.Status.QUEUED)
    if queued.update(status=Preview.Status.RUNNING, heartbeat_at=timezone.now()):
        return Preview.objects.get(pk=preview_id)
    return None


@transaction.atomic
def report_progress(*, preview: Preview, hits: Sequence[PreviewHit]) -> bool:
    """Store the worker's progress and new examples. Return False if the preview has been stopped."""
    if hits:
        # Erasure takes the same lock, so no example is stored for a conversation that was erased meanwhile.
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
        record_preview_action("impact_finished", preview, actor, calls=preview.calls, **preview.totals)


@transaction.atomic
def stop_preview(*, preview: Preview, actor: str, error: str = "") -> None:
    under_way = Preview.objects.filter(pk=preview.pk, status__in=Preview.UNDER_WAY)
    if under_way.update(status=Preview.Status.STOPPED, error=error, finished_at=timezone.now()):
        PreviewHit.objects.filter(preview=preview).delete()
        record_preview_action("impact_stopped", preview, actor)


def record_preview_action(action: str, preview: Preview, actor: str, **labels: int) -> None:
    which = {
        "preview": preview.pk,
        "draft": preview.draft_id,
        "revision": preview.revision,
        "days": preview.days,
    }
    record_action(action, actor=actor, release=preview.release_id, labels={**which, **labels})
