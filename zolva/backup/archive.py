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
from audit_app.verification import holds_last_checkpoint
from zolva.backup.atomic_file import whole_file
from zolva.backup.loading import keep_open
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
    #: Each row is a JSON array of these.
    columns: dict[str, list[str]]
    tallies: dict[str, TableDigest]
    #: Tables that no migration describes.
    left_out: list[str]
    public_key: str
    #: Keys that the operator supplies are theirs to keep, and are in no backup.
    needs: list[str]


def table_file(name: str) -> str:
    return f"tables/{name}.jsonl"


def back_up(out: Path, *, actor: str) -> Manifest:
    """Safe beside running servers. It migrates nothing, so a new version can back up an old database."""
    if out.exists():
        raise CommandError(f"{out} exists already. A backup is never overwritten.")
    if not out.parent.is_dir():
        raise CommandError(f"There is no folder {out.parent}.")
    if not (database_exists() and applied_migrations(connection)):
        raise CommandError(f"There is nothing to back up: {connection.settings_dict['NAME']} has no data.")
    log = chain.server_log()
    public_key = _require_the_servers_keys(log)
    with whole_file(out) as file:
        if not migrations_pending():
            record_action("backup_started", actor=actor)
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive, _one_moment():
            manifest = _write(archive, log, public_key)
    return manifest


def _require_the_servers_keys(log: AuditLog) -> str:
    """Run in the wrong place, a backup would look whole and prove nothing."""
    state = ChainState.objects.only("public_key", "epoch", "signed_at", "signed_rows", "fault").first()
    if state is None or not state.public_key:
        return ""
    if not state.fault and (log.public_key != state.public_key or not holds_last_checkpoint(log, state)):
        raise CommandError(
            "The audit log's key or latest checkpoint is not here. Run this with the server's own "
            f"ZOLVA_DATA_DIR, {chain.KEY} and {chain.FOLDER}."
        )
    return state.public_key


@contextmanager
def _one_moment() -> Iterator[None]:
    """A transaction that sees one state of the database, and holds up no writer."""
    connection.ensure_connection()
    if connection.vendor == "sqlite":
        connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]
    try:
        with transaction.atomic():
            if connection.vendor == "postgresql":
                connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                keep_open()
            yield
    finally:
        connection.close()


def _write(archive: ZipFile, log: AuditLog, public_key: str) -> Manifest:
    taken_at, migrations = timezone.now(), applied_migrations(connection)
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
        if not supplied[name] and (file := Path(settings.ZOLVA_DATA_DIR, name)).exists():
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
    """All but those that a running server has signed since the rows were read."""
    reached, sink = (latest_epoch(log.store).number, log.size), log.notary.sink
    for epoch in sink.epochs():
        yield from ((epoch, size, note) for size, note in sink.notes(epoch) if (epoch, size) <= reached)


def _write_lines(archive: ZipFile, name: str, values: Iterable[Any]) -> None:
    with TextIOWrapper(archive.open(name, "w", force_zip64=True), encoding="ascii", newline="\n") as file:
        file.writelines(f"{json.dumps(value)}\n" for value in values)


def read_lines(archive: ZipFile, name: str) -> Iterator[Any]:
    with TextIOWrapper(archive.open(name), encoding="ascii", newline="\n") as file:
        yield from map(json.loads, file)
