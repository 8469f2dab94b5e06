"""Erasing conversations once the live release's retention period has passed."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from audit_app import registry
from audit_app.chain import server_log
from audit_app.deployment import governance
from audit_app.engine import writing
from audit_app.engine.rows import AuditError, Kind, real_names, time_text
from audit_app.engine.steps import VIEWED_SUFFIX, StepType
from audit_app.models import AuditName, AuditRow, LegalHold, PrivacyState
from audit_app.privacy.erasure import erase_subject, lock_subject
from audit_app.privacy.holds import held_among, privacy_transaction
from audit_app.services import erase_rows
from audit_app.status import stored_state

#: How many conversations are erased in one transaction. Other writers wait while it runs.
BATCH = 100
#: These steps do not restart a conversation's retention period. Nor does a step that records a viewing.
HOUSEKEEPING = (
    StepType.HOLD_PLACED,
    StepType.HOLD_RELEASED,
    StepType.EVIDENCE_REQUESTED,
    StepType.EVIDENCE_EXPORTED,
)


@dataclass(slots=True)
class RetentionResult:
    days: int | None
    erased: int = 0
    #: Conversations that are old enough but were kept: those under a legal hold, and those still in use.
    held: int = 0
    in_use: int = 0


def apply(*, actor: str, dry_run: bool = False) -> RetentionResult:
    """Erase the conversations that are past the retention period. The caller then compacts the files."""
    now, result = timezone.now(), RetentionResult(governance().retention_days())
    if result.days is None:
        return result
    if stored_state().fault and not dry_run:
        raise AuditError("Retention waits until the log's break is acknowledged: it could erase the damage.")
    cutoff = now - timedelta(days=result.days)
    reason = f"Kept for the retention period of {result.days} days."
    for candidates in _inactive_name_batches("conversation", cutoff):
        with privacy_transaction():
            due = _due(registry.DataSubject(None, tuple(candidates), actor), cutoff, result)
            if due and not dry_run:
                erase_subject(registry.DataSubject(None, due, actor, retention=True), reason)
        result.erased += len(due)
    if not dry_run:
        for candidates in _inactive_name_batches("customer", cutoff):
            for customer_ref in candidates:
                _erase_if_no_conversations(customer_ref, actor, reason)
        done = {"retention_at": now, "retention_erased": result.erased}
        PrivacyState.objects.update_or_create(pk=1, defaults=done)
    return result


def _due(candidates: registry.DataSubject, cutoff: datetime, result: RetentionResult) -> tuple[str, ...]:
    """The candidates to erase now. They are checked again under the locks, in case a customer has written."""
    lock_subject(candidates)
    ids = writing.ids_of(server_log().store, "conversation", candidates.session_ids)
    inactive = set(_inactive_names("conversation", ids, cutoff))
    held = held_among(inactive)
    in_use: set[str] = set()
    for store in registry.personal_data_stores():
        if store.in_use:
            in_use.update(store.in_use(inactive - held))
    result.held += len(held)
    result.in_use += len(in_use)
    return tuple(sorted(inactive - held - in_use))


def _erase_if_no_conversations(customer_ref: str, actor: str, reason: str) -> None:
    """Erase a customer who has no conversation left.

    Some rows, such as the record of an export, name a customer and no conversation.
    """
    with privacy_transaction():
        held = LegalHold.objects.filter(customer_ref=customer_ref).exists()
        if not held and not server_log().sessions_of(customer_ref):
            erase_rows(customer_ref=customer_ref, actor=actor, reason=reason)


def _inactive_name_batches(kind: Kind, cutoff: datetime) -> Iterator[list[str]]:
    """Yield batches of the names that have had no activity since `cutoff`.

    An erased name no longer begins with its kind, so it is not read.
    """
    after = f"{kind}:"
    names = AuditName.objects.filter(name__lt=f"{kind};").order_by("name")
    while page := list(names.filter(name__gt=after).values_list("id", "name")[:BATCH]):
        after = page[-1][1]
        if inactive := _inactive_names(kind, [id for id, _name in page], cutoff):
            yield inactive


def _inactive_names(kind: Kind, ids: list[str], cutoff: datetime) -> list[str]:
    rows = AuditRow.objects.filter(**{kind: OuterRef("id")})
    activity = rows.exclude(type__in=HOUSEKEEPING).exclude(type__endswith=VIEWED_SUFFIX)
    old, recent = rows.filter(at__lt=time_text(cutoff)), activity.filter(at__gte=time_text(cutoff))
    names = AuditName.objects.filter(Exists(old), ~Exists(recent), id__in=ids)
    return list(real_names(names.values_list("id", "salt", "name")).values())
