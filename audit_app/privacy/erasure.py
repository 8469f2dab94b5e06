"""Erasing a customer or a conversation from the log and from every registered `PersonalDataStore`."""

from dataclasses import dataclass
from typing import Any

from django.db import connection
from django.utils.translation import gettext as _

from audit_app import registry
from audit_app.engine.erasure_reasons import without_names
from audit_app.engine.steps import StepType
from audit_app.models import PrivacyState
from audit_app.privacy import compaction
from audit_app.privacy.holds import HeldError, covering, privacy_transaction
from audit_app.registry import DataSubject
from audit_app.services import erase_rows, record_action
from audit_app.status import last_row
from audit_app.stores import OrmAuditStore
from audit_app.subjects import subject_named

AUDIT_ROWS = "audit_rows"
MAX_REASON = 2000


@dataclass(frozen=True, slots=True)
class ErasureReceipt:
    #: How many records were erased, by the name of their store.
    erased: dict[str, int]
    #: The audit row that records the erasure. None if there was nothing to erase.
    row: int | None
    #: Why traces may remain in the database's files. Empty when none do.
    traces: str
    #: Sentences about what else the erasure affected.
    warnings: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        return {
            "found": self.row is not None,
            "erased": self.erased,
            "audit_row": self.row,
            "files_compacted": not self.traces,
            "files_detail": self.traces,
            "out_of_reach": out_of_reach(),
            "warnings": list(self.warnings),
        }


def erase(
    *, customer_ref: str | None = None, session_id: str | None = None, actor: str, reason: str = ""
) -> ErasureReceipt:
    """Erase the subject everywhere, in one transaction.

    Raises `HeldError` if a legal hold covers the subject. `reason` is kept permanently.
    """
    with privacy_transaction():
        subject = subject_named(customer_ref, session_id, actor=actor)
        if holds := list(covering(subject)):
            raise HeldError(holds)
        affected = warnings(subject)
        reason = without_names(OrmAuditStore(), reason, subject.customer_ref, subject.session_ids)
        erased, row = erase_subject(subject, reason)
    return ErasureReceipt(erased, row, compaction.compact_if_small(), tuple(affected))


def warnings(subject: DataSubject) -> list[str]:
    """Sentences about what else erasing the subject would affect, to show before erasing."""
    return [
        str(text)
        for store in registry.personal_data_stores()
        if store.warnings
        for text in store.warnings(subject)
    ]


def lock_subject(subject: DataSubject) -> None:
    """Lock the lowest app's records first. A turn also locks its conversation before what depends on it."""
    for store in reversed(registry.personal_data_stores()):
        if store.lock:
            store.lock(subject)


def erase_subject(subject: DataSubject, reason: str) -> tuple[dict[str, int], int | None]:
    """Call this inside `privacy_transaction`, after checking for legal holds.

    Returns how many records each store erased, and the number of the audit row that records it, if any.
    """
    lock_subject(subject)
    erased = {store.name: store.erase(subject) for store in registry.personal_data_stores()}
    # If the log's tail was cut, this erasure's rows reuse numbers that are marked as compacted.
    PrivacyState.objects.filter(compacted_row__gt=last_row()).update(compacted_row=0)
    erased[AUDIT_ROWS] = erase_rows(
        customer_ref=subject.customer_ref, session_ids=subject.session_ids, actor=subject.actor, reason=reason
    ).rows
    if not any(erased.values()):
        return erased, None
    data = {"reason": reason, "erased": erased}
    if subject.retention:
        scope = "retention"
    elif subject.customer_ref:
        scope = "customer"
    else:
        scope = "conversation"
    row = record_action(StepType.SUBJECT_ERASED, actor=subject.actor, data=data, labels={"scope": scope}).seq
    return erased, row


def labelled(erased: dict[str, int]) -> list[tuple[str, int]]:
    labels = {store.name: str(store.label) for store in registry.personal_data_stores()}
    labels[AUDIT_ROWS] = _("Contents of audit rows")
    return [(labels.get(name, name), count) for name, count in reversed(erased.items())]


def out_of_reach() -> list[str]:
    """Where copies may outlive an erasure."""
    places = [
        _("Backups and disk snapshots, and blocks that the disk has freed but not yet overwritten."),
        _("Evidence packs, datasets, config files and reports that were downloaded or exported."),
        _("What the model provider, and the bank's own tools and hooks, were sent and kept."),
        _("Text that names the customer in another customer's conversation, or in instructions or reasons."),
        _("The headers of audit rows: times, agents and verdict codes, under ids that now lead to nobody."),
    ]
    if connection.vendor == "postgresql":
        places.append(_("PostgreSQL's write-ahead log, its archive, standbys and planner statistics."))
    return places + [str(place) for store in registry.personal_data_stores() for place in store.out_of_reach]
