"""Evidence packs from the server's log. One made for the console waits in the database to be downloaded."""

from base64 import b64decode, b64encode
from collections.abc import Callable

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from audit_app import registry, verification
from audit_app.chain import server_log
from audit_app.deployment import governance
from audit_app.engine.evidence import pack as packing
from audit_app.engine.evidence.articles import paths_by_release
from audit_app.engine.evidence.contents import Contents, NoEvidenceError, rows_about
from audit_app.engine.rows import AuditError
from audit_app.engine.steps import StepType
from audit_app.models import EvidencePack
from audit_app.privacy.holds import privacy_transaction
from audit_app.services import record_action
from audit_app.subjects import customers_of, is_logged, subject_named
from zolva_base.encryption import DataKeyError


def export(
    *,
    customer_ref: str | None = None,
    session_id: str | None = None,
    actor: str,
    write: Callable[[bytes], object],
) -> Contents:
    """Make a pack now, record the export in the log, and then pass the pack to `write`."""
    subject = subject_named(customer_ref, session_id, actor=actor)
    contents, archive = _build(subject)
    with privacy_transaction():
        record_pack_action(StepType.EVIDENCE_EXPORTED, subject, rows=len(contents.rows))
    write(archive)
    return contents


def make_pack(*, pack_id: int) -> None:
    """Make a requested pack. Erasing the customer meanwhile deletes the request, so nothing is stored."""
    waiting = EvidencePack.objects.filter(pk=pack_id, status=EvidencePack.Status.WAITING)
    if (pack := waiting.first()) is None:
        return
    try:
        contents, archive = _build(subject_named(pack.customer_ref, pack.session_id, actor=pack.requested_by))
    except (AuditError, DataKeyError) as error:
        waiting.update(status=EvidencePack.Status.FAILED, error=str(error))
    except Exception as error:
        cause = _("It was cut short by %s. Ask for it again.") % type(error).__name__
        waiting.update(status=EvidencePack.Status.FAILED, error=cause)
        raise
    else:
        made = {"archive": b64encode(archive).decode(), "size": len(archive), "rows": len(contents.rows)}
        waiting.update(status=EvidencePack.Status.READY, **made)


def download(*, pack_id: int, actor: str) -> bytes:
    """The pack's zip file. Raises `EvidencePack.DoesNotExist` unless the pack is ready."""
    with privacy_transaction():
        pack = unexpired_packs().defer(None).get(pk=pack_id, status=EvidencePack.Status.READY)
        subject = subject_named(pack.customer_ref, pack.session_id, actor=actor)
        record_pack_action(StepType.EVIDENCE_EXPORTED, subject, pack=pack.pk, rows=pack.rows)
    return b64decode(pack.archive)


def unexpired_packs() -> QuerySet[EvidencePack]:
    return EvidencePack.objects.filter(requested_at__gt=timezone.now() - EvidencePack.LIFETIME).defer(
        "archive"
    )


def drop_expired() -> None:
    EvidencePack.objects.filter(requested_at__lte=timezone.now() - EvidencePack.LIFETIME).delete()


def erase_packs(subject: registry.DataSubject) -> int:
    """A customer's pack holds all their conversations, so erasing any one of them deletes the pack."""
    theirs = Q(customer_ref__in=customers_of(subject)) | Q(session_id__in=subject.session_ids)
    return EvidencePack.objects.filter(theirs).delete()[0]


def _build(subject: registry.DataSubject) -> tuple[Contents, bytes]:
    if not is_logged(subject):
        raise NoEvidenceError
    log, checkpoint = server_log(), verification.sign_checkpoint()
    rows = rows_about(log, subject.customer_ref, subject.session_ids, checkpoint)
    releases, articles = {}, paths_by_release(rows)
    for release in dict.fromkeys(row.header.release for row in rows if row.header.release):
        if found := governance().release_evidence(release, articles[release]):
            releases[release] = found
    records = {
        store.name: store.evidence(subject) for store in registry.personal_data_stores() if store.evidence
    }
    contents = Contents(
        subject.customer_ref,
        subject.session_ids,
        subject.actor,
        timezone.now(),
        checkpoint,
        rows,
        releases,
        {name: data for name, data in records.items() if data},
    )
    return contents, packing.build(log, contents)


def record_pack_action(type: StepType, subject: registry.DataSubject, **labels: int) -> None:
    """Record a step about the subject. Call this inside `privacy_transaction`.

    It raises if the subject has just been erased, because the row would put their name back in the log.
    """
    if not is_logged(subject):
        raise NoEvidenceError
    session_id = "" if subject.customer_ref else subject.session_ids[0]
    record_action(
        type, actor=subject.actor, labels=labels, customer_ref=subject.customer_ref, session_id=session_id
    )
