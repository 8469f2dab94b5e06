"""A backup: one ZIP file with every table, the checkpoints that cover them, and the generated keys."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from importlib.metadata import version
from io import TextIOWrapper
from pathlib import Path
from typing import Any, Literal
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone
from pydantic import BaseModel

from audit_app import chain
from audit_app.engine.log import AuditLog
from audit_app.engine.verifier import latest_epoch
from audit_app.models import ChainState
from audit_app.services import record_action
from audit_app.verification import sink_has_last_checkpoint
from zolva.backup.atomic_file import write_atomically
from zolva.backup.loading import disable_timeouts
from zolva.backup.tables import Migration, TableDigest, applied_migrations, foreign_tables, tables_at
from zolva.cli import CommandError
from zolva.cli.host import database_exists, migrations_pending
from zolva_base.encryption import KEY_VARIABLE

MANIFEST, CHECKPOINTS = "manifest.json", "checkpoints.jsonl"
SECRET_KEY, AUDIT_KEY = "secret_key", "audit.key"
_KEY_VARIABLES = ("ZOLVA_SECRET_KEY", chain.KEY, chain.KEY_FILE, KEY_VARIABLE)


class Manifest(BaseModel):
    format: Literal["zolva-backup-1"] = "zolva-backup-1"
    version: str
    taken_at: datetime
    migrations: list[Migration]
    #: Each table's column names. A row is stored as a JSON array of values in this order.
    columns: dict[str, list[str]]
    #: Each table's row count and digest, against which a restore checks its copy.
    tallies: dict[str, TableDigest]
    #: Tables that no migration describes.
    left_out: list[str]
    public_key: str
    #: The variables in which the operator supplies keys. Those keys are never put in a backup.
    needs: list[str]


def table_file(name: str) -> str:
    return f"tables/{name}.jsonl"


def back_up(out: Path, *, actor: str) -> Manifest:
    """Write a backup, while servers keep running. It migrates nothing, so it can back up an old database."""
    if out.exists():
        raise CommandError(f"{out} exists already. A backup is never overwritten.")
    if not out.parent.is_dir():
        raise CommandError(f"There is no folder {out.parent}.")
    if not database_exists() or not applied_migrations(connection):
        raise CommandError(f"There is nothing to back up: {connection.settings_dict['NAME']} has no data.")
    log = chain.server_log()
    public_key = _require_the_servers_keys(log)
    with write_atomically(out) as file:
        if not migrations_pending():
            record_action("backup_started", actor=actor)
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive, _snapshot():
            manifest = _write(archive, log, public_key)
    return manifest


def _require_the_servers_keys(log: AuditLog) -> str:
    """Return the log's public key. Refuse if the key or latest checkpoint is missing from this machine.

    A backup without them would look complete, but its audit log could not be verified.
    """
    state = ChainState.objects.only("public_key", "epoch", "signed_at", "signed_rows", "fault").first()
    if state is None or not state.public_key:
        return ""
    if state.fault:
        return state.public_key  # A log that is known to be broken must still be backed up.
    if log.public_key != state.public_key or not sink_has_last_checkpoint(log, state):
        raise CommandError(
            "The audit log's key or latest checkpoint is not here. Run this with the server's own "
            f"ZOLVA_DATA_DIR, {chain.KEY} and {chain.FOLDER}."
        )
    return state.public_key


@contextmanager
def _snapshot() -> Iterator[None]:
    """A transaction that sees one consistent state of the database, and blocks no writer."""
    connection.ensure_connection()
    if connection.vendor == "sqlite":
        connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]
    try:
        with transaction.atomic():
            if connection.vendor == "postgresql":
                connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                disable_timeouts()
            yield
    finally:
        connection.close()


def _write(archive: ZipFile, log: AuditLog, public_key: str) -> Manifest:
    taken_at = timezone.now()
    migrations = applied_migrations(connection)
    tables = tables_at(migrations)
    tallies = {table.name: TableDigest() for table in tables}
    for table in tables:
        _write_lines(archive, table_file(table.name), table.read(connection, tallies[table.name]))
    _write_lines(archive, CHECKPOINTS, _checkpoints(log))
    needs = [name for name in _KEY_VARIABLES if chain.setting(name)]
    supplied = {
        SECRET_KEY: "ZOLVA_SECRET_KEY" in needs,
        AUDIT_KEY: chain.KEY in needs or chain.KEY_FILE in needs,
    }
    for name in (SECRET_KEY, AUDIT_KEY):
        file = Path(settings.ZOLVA_DATA_DIR, name)
        if not supplied[name] and file.exists():
            archive.write(file, f"keys/{name}")
    manifest = Manifest(
        version=version("zolva-console"),
        taken_at=taken_at,
        migrations=migrations,
        columns={table.name: table.columns for table in tables},
        tallies=tallies,
        left_out=foreign_tables(connection, tables),
        public_key=public_key,
        needs=needs,
    )
    archive.writestr(MANIFEST, json.dumps(manifest.model_dump(mode="json"), indent=1))
    return manifest


def _checkpoints(log: AuditLog) -> Iterator[tuple[int, int, str]]:
    """Every checkpoint, except those that a running server has signed since the snapshot began."""
    reached = (latest_epoch(log.store).number, log.size)
    sink = log.signer.sink
    for epoch in sink.epochs():
        yield from ((epoch, size, note) for size, note in sink.notes(epoch) if (epoch, size) <= reached)


def _write_lines(archive: ZipFile, name: str, values: Iterable[Any]) -> None:
    with TextIOWrapper(archive.open(name, "w", force_zip64=True), encoding="ascii", newline="\n") as file:
        file.writelines(f"{json.dumps(value)}\n" for value in values)


def read_lines(archive: ZipFile, name: str) -> Iterator[Any]:
    with TextIOWrapper(archive.open(name), encoding="ascii", newline="\n") as file:
        yield from map(json.loads, file)
