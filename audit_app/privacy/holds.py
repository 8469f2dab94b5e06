"""Legal holds. One blocks both erasure and retention until it is released."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.db import connection, transaction
from django.db.models import Q, QuerySet

from audit_app.engine.rows import AuditError
from audit_app.engine.steps import StepType
from audit_app.models import LegalHold
from audit_app.registry import DataSubject
from audit_app.services import record_action
from audit_app.subjects import check_names, customers_of, owners

_PRIVACY_LOCK = int.from_bytes(b"zolvaprv")


class HeldError(AuditError):
    def __init__(self, holds: Collection[LegalHold]) -> None:
        self.holds = sorted(hold.pk for hold in holds)
        numbers = ", ".join(map(str, self.holds))
        super().__init__(f"Nothing was erased, because a legal hold is in force (number {numbers}).")


@contextmanager
def privacy_transaction() -> Iterator[None]:
    """A transaction under the privacy lock, so that holds, erasures and requests for packs never overlap."""
    with transaction.atomic():  # on SQLite the transaction is the lock
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_PRIVACY_LOCK])
        yield


def place(
    *, customer_ref: str | None = None, session_id: str | None = None, reason: str, actor: str
) -> LegalHold:
    """Place a hold. One on a customer covers all their conversations, including future ones.

    A subject may have several holds, one for each legal matter.
    """
    check_names(customer_ref, session_id)
    if not reason.strip():
        raise AuditError("A legal hold needs a reason.")
    with privacy_transaction():
        hold = LegalHold.objects.create(
            customer_ref=customer_ref or "", session_id=session_id or "", reason=reason, placed_by=actor
        )
        _record(StepType.HOLD_PLACED, hold, reason, actor)
    return hold


def release(*, hold_id: int, actor: str) -> None:
    with privacy_transaction():
        hold = LegalHold.objects.filter(pk=hold_id).first()
        if hold is None:
            raise AuditError(f"No legal hold with the number {hold_id} is in force.")
        LegalHold.objects.filter(pk=hold_id).delete()
        _record(StepType.HOLD_RELEASED, hold, hold.reason, actor)


def covering(subject: DataSubject) -> QuerySet[LegalHold]:
    theirs = Q(customer_ref__in=customers_of(subject)) | Q(session_id__in=subject.session_ids)
    return LegalHold.objects.filter(theirs).order_by("pk")


def held_among(session_ids: Collection[str]) -> set[str]:
    """Those of the sessions that are under a hold, directly or through their customer."""
    pairs = owners(session_ids)
    holds = LegalHold.objects.filter(customer_ref__in={customer for _session, customer in pairs})
    customers = set(holds.values_list("customer_ref", flat=True))
    direct = LegalHold.objects.filter(session_id__in=session_ids).values_list("session_id", flat=True)
    return {*direct, *(session for session, customer in pairs if customer in customers)}


def _record(type: StepType, hold: LegalHold, reason: str, actor: str) -> None:
    record_action(
        type,
        actor=actor,
        data={"reason": reason},
        labels={"hold": hold.pk},
        customer_ref=hold.customer_ref or None,
        session_id=hold.session_id,
    )
