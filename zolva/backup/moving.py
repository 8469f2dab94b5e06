"""From a SQLite file to PostgreSQL. The checkpoints and keys stay where they are."""

from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from django.db import DatabaseError, connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.utils import ConnectionHandler

from audit_app.chain import server_log
from audit_app.engine.findings import Verification
from audit_app.services import record_action
from audit_app.status import stored_state
from audit_app.verification import known_loss
from zolva.backup.loading import empty_database, load
from zolva.backup.tables import TableDigest, applied_migrations, foreign_tables, tables_at
from zolva.cli import CommandError


@dataclass(frozen=True)
class MoveResult:
    tallies: dict[str, TableDigest]
    left_out: list[str]
    verification: Verification
    old_file: Path


def move(file: Path, *, actor: str) -> MoveResult:
    if connection.vendor != "postgresql":
        raise CommandError("Set DATABASE_URL to the empty PostgreSQL database that the data should move to.")
    if not file.is_file():
        raise CommandError(f"There is no SQLite database at {file}. Name it with --from.")
    old_file = Path(f"{file}.moved")
    if old_file.exists():
        raise CommandError(f"{old_file} is left from an earlier move. Put it somewhere else first.")
    tallies: dict[str, TableDigest] = defaultdict(TableDigest)
    with closing(_open_exclusively(file)) as source, empty_database():
        migrations = applied_migrations(source)
        if not migrations:
            raise CommandError(f"{file} is not a Zolva server's database.")
        left_out = foreign_tables(source, tables_at(migrations))
        load(migrations, lambda table: table.read(source, tallies[table.name]), tallies)
        log = server_log()
        verification = log.verify()
        fault = verification.fault or known_loss(log, stored_state())
        if fault:
            raise CommandError(
                f"Nothing was moved, because the audit log does not verify. {fault.message} Run this with "
                "the server's own data folder and keys. If the log is broken, acknowledge that first."
            )
        record_action("database_moved", actor=actor, labels={"rows": verification.rows})
    # Rename the file so that no server starts on it. That would repeat pending work and fork the audit log.
    file.rename(old_file)
    return MoveResult(tallies, left_out, verification, old_file)


def _open_exclusively(file: Path) -> BaseDatabaseWrapper:
    """Open the file so that nothing else can. SQLite refuses if another process already has it open."""
    options = {"timeout": 1, "init_command": "PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT"}
    database_settings = {"ENGINE": "django.db.backends.sqlite3", "NAME": file, "OPTIONS": options}
    source = ConnectionHandler({"default": database_settings})["default"]
    try:
        source.ensure_connection()
    except DatabaseError as error:
        if "locked" in str(error):
            raise CommandError(f"{file} is in use. Stop every server and worker first.") from error
        raise CommandError(f"{file} cannot be read: {error}.") from error
    return source
