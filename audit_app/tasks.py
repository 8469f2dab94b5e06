"""The queued tasks, and the functions that queue them.

A task's arguments are stored, so they must never name a customer.
"""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django_tasks import task

from audit_app.engine.steps import StepType
from audit_app.evidence import services as evidence
from audit_app.models import EvidencePack, PrivacyState
from audit_app.privacy import compaction, retention
from audit_app.privacy.holds import privacy_transaction
from audit_app.services import record_action
from audit_app.status import stored_state
from audit_app.subjects import subject_named

TIDY_EVERY = timedelta(hours=1)
RETENTION_EVERY = timedelta(days=1)


@task()
def make_pack(pack_id: int) -> None:
    evidence.make_pack(pack_id=pack_id)


@task()
def compact() -> None:
    compaction.compact()


@task()
def tidy() -> None:
    """Drop expired packs, apply retention once a day, and finish any compaction that was cut short."""
    evidence.drop_expired()
    last = compaction.privacy_state().retention_at
    if (last is None or timezone.now() - last >= RETENTION_EVERY) and not stored_state().fault:
        retention.apply(actor="system")
    compaction.compact_if_small()


def request_pack(
    *, customer_ref: str | None = None, session_id: str | None = None, actor: str
) -> EvidencePack:
    with privacy_transaction():
        subject = subject_named(customer_ref, session_id, actor=actor)
        pack = EvidencePack.objects.create(
            customer_ref=customer_ref or "", session_id=session_id or "", requested_by=actor
        )
        make_pack.enqueue(pack.pk)
        evidence.record_pack_action(StepType.EVIDENCE_REQUESTED, subject, pack=pack.pk)
    return pack


def request_compaction(*, actor: str) -> None:
    with transaction.atomic():
        compact.enqueue()
        record_action(StepType.COMPACTION_REQUESTED, actor=actor)


def schedule() -> None:
    """Called by the background loop of every replica. Each hour, one replica queues `tidy`."""
    now = timezone.now()
    state = PrivacyState.objects.get_or_create(pk=1)[0]
    due = Q(tidied_at=None) | Q(tidied_at__lte=now - TIDY_EVERY)
    if state.tidied_at is None or now - state.tidied_at >= TIDY_EVERY:
        with transaction.atomic():
            if PrivacyState.objects.filter(due, pk=1).update(tidied_at=now):
                tidy.enqueue()
