"""Restores a backup to an empty database, on SQLite or PostgreSQL."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import ValidationError

from agents_app.conversations import inbox
from agents_app.desk.models import Event, Kind, Status, Ticket
from agents_app.desk.open_tickets import add_event
from agents_app.outbox.models import Delivery, State
from audit_app import chain
from audit_app.engine.checkpoints import SigningKey
from audit_app.engine.files import write_once
from audit_app.engine.findings import Verification
from audit_app.services import record_action
from audit_app.verification import verify_log
from zolva.backup.archive import (
    AUDIT_KEY,
    CHECKPOINTS,
    MANIFEST,
    SECRET_KEY,
    Manifest,
    read_lines,
    table_file,
)
from zolva.backup.loading import empty_database, load
from zolva.backup.tables import Row, Table
from zolva.cli import CommandError


@dataclass(frozen=True)
class RestoreResult:
    manifest: Manifest
    verification: Verification
    #: How many turns, deliveries and approvals were pending, and so may have been done since the backup.
    in_doubt: dict[str, int]


def restore(file: Path, *, key_lost: bool, actor: str) -> RestoreResult:
    try:
        with ZipFile(file) as archive:
            return _restore(archive, _manifest(archive), key_lost, actor)
    except (BadZipFile, zlib.error, EOFError) as error:
        raise CommandError(
            f"{file} is damaged, or is not a backup: {error}. Nothing was restored."
        ) from error


def _manifest(archive: ZipFile) -> Manifest:
    if damaged := archive.testzip():
        raise BadZipFile(f"{damaged} fails its checksum")
    try:
        manifest = Manifest.model_validate_json(archive.read(MANIFEST))
    except (KeyError, ValidationError):
        raise BadZipFile(f"it has no {MANIFEST} that this version of Zolva can read") from None
    expected = {CHECKPOINTS, *map(table_file, manifest.tallies)}
    if missing := expected - set(archive.namelist()):
        raise BadZipFile(f"it lacks {min(missing)}")
    return manifest


def _restore(archive: ZipFile, manifest: Manifest, key_lost: bool, actor: str) -> RestoreResult:
    def rows_of(table: Table) -> Iterator[Row]:
        if manifest.columns.get(table.name) != table.columns:
            raise CommandError(f"The backup's table {table.name} is not as its migrations describe it.")
        return read_lines(archive, table_file(table.name))

    names = [name for name in (SECRET_KEY, AUDIT_KEY) if f"keys/{name}" in archive.namelist()]
    keys = {name: archive.read(f"keys/{name}") for name in names}
    folder = Path(settings.ZOLVA_DATA_DIR)
    with empty_database():
        if not key_lost:
            _require_audit_key(manifest, keys)
        load(manifest.migrations, rows_of, manifest.tallies)
        if AUDIT_KEY in keys:
            write_once(folder / AUDIT_KEY, keys[AUDIT_KEY], mode=0o600)
        # Any later checkpoints in the sink are kept, because they are the proof that rows were lost.
        sink = chain.server_log().signer.sink
        for epoch, size, note in read_lines(archive, CHECKPOINTS):
            sink.put(epoch, size, note)
        verification = verify_log()
        if verification.fault and not verification.fault.conclusive:
            raise CommandError(f"Nothing was restored. {verification.fault.message}")
        with transaction.atomic():
            in_doubt = _mark_pending_work_in_doubt()
            labels: dict[str, str | int] = {**in_doubt, "rows": manifest.tallies["audit_row"].rows}
            taken = {"taken_at": manifest.taken_at.isoformat(timespec="seconds")}
            record_action("backup_restored", actor=actor, data=taken, labels=labels)
    if SECRET_KEY in keys:  # Replace the key that was generated when this command started.
        (folder / SECRET_KEY).unlink(missing_ok=True)
        write_once(folder / SECRET_KEY, keys[SECRET_KEY], mode=0o600)
    return RestoreResult(manifest, verification, in_doubt)


def _require_audit_key(manifest: Manifest, keys: dict[str, bytes]) -> None:
    available_key = chain.server_log().public_key
    if not available_key and AUDIT_KEY in keys:
        available_key = str(SigningKey.parse(keys[AUDIT_KEY].decode()).public)
    if manifest.public_key and available_key != manifest.public_key:
        raise CommandError(
            f"This backup's audit log is signed with the key {manifest.public_key}, and "
            f"{'another' if available_key else 'none'} is in use here. "
            f"Set {chain.KEY} or {chain.KEY_FILE} to it. "
            "If it is lost for good, add --audit-key-lost, and acknowledge the break afterwards."
        )


def _mark_pending_work_in_doubt() -> dict[str, int]:
    """Work that was pending at the backup has probably been done since, and must not be done twice."""
    approvals = list(Ticket.objects.filter(kind=Kind.APPROVAL, status=Status.OPEN))
    for ticket in approvals:
        warning = _(
            "This request was restored from a backup. It may have been approved and carried out after the "
            "backup was taken. Check that it was not before you approve it."
        )
        add_event(ticket, Event.What.NOTE, text=warning)
    # Treat deliveries as if the server had crashed while sending them. Each is repeated under the same id
    # where that is safe, and shown to staff otherwise.
    deliveries = Delivery.objects.filter(due_at__isnull=False).update(
        state=State.SENDING, attempts=F("attempts") + 1, due_at=timezone.now()
    )
    return {"turns": inbox.mark_waiting_as_restored(), "deliveries": deliveries, "approvals": len(approvals)}
