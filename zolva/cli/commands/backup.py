"""`zolva backup`, `zolva restore` and `zolva move-to-postgres`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from zolva.cli import CommandError, cli_actor, say, setup_django, warn

if TYPE_CHECKING:
    from zolva.backup.tables import TableDigest


def register(app: typer.Typer) -> None:
    app.command("backup")(backup)
    app.command("restore")(restore)
    app.command("move-to-postgres")(move_to_postgres)


@contextmanager
def _database_without_migrating() -> Iterator[None]:
    setup_django(migrate=False)
    from django.db import DatabaseError

    from audit_app.engine.findings import FaultError
    from audit_app.engine.rows import AuditError
    from zolva_base.encryption import DataKeyError

    try:
        yield
    except (AuditError, DataKeyError, FaultError) as error:
        raise CommandError(str(error)) from error
    except DatabaseError as error:
        raise CommandError(f"The database cannot be used: {error}") from error


def backup(out: Annotated[Path, typer.Argument(metavar="FILE", help="The new file.")]) -> None:
    """Copy the database, its checkpoints and its generated keys to one file. Servers may keep running."""
    with _database_without_migrating():
        from zolva.backup.archive import back_up

        manifest = back_up(out, actor=cli_actor())
    say(f"Backed up {_rows_and_tables(manifest.tallies)} to {out}. Guard it as you do the database.")
    if manifest.needs:
        say(f"Not in the backup, so keep them safe too: {', '.join(manifest.needs)}.")
    _warn_of_left_out(manifest.left_out)


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that `zolva backup` wrote.")],
    audit_key_lost: Annotated[
        bool, typer.Option("--audit-key-lost", help="Restore without the key that signed the log.")
    ] = False,
) -> None:
    """Fill an empty database from a backup, and verify its audit log."""
    with _database_without_migrating():
        from zolva.backup import restoring

        done = restoring.restore(file, key_lost=audit_key_lost, actor=cli_actor())
    taken_at = done.manifest.taken_at
    say(f"Restored {_rows_and_tables(done.manifest.tallies)}, as of {taken_at:%Y-%m-%d %H:%M:%S} UTC.")
    waiting = ", ".join(f"{name}: {count}" for name, count in done.in_doubt.items() if count)
    if waiting:
        say(f"Work that was waiting then ({waiting}) may have been done since, and is treated so.")
    say("Repeat any erasure, opt-out, deactivation or key revocation made after that time.")
    say(done.verification.summary(), style="green" if done.verification else "red")
    if not done.verification:
        warn("The data is restored. The log stays red and unsigned until an admin puts the break on record:")
        warn("  zolva audit acknowledge --reason TEXT")
        raise typer.Exit(1)


def move_to_postgres(
    source: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Default: the one in ZOLVA_DATA_DIR.")
    ] = None,
) -> None:
    """Move a stopped server's SQLite database to the empty one that DATABASE_URL names."""
    with _database_without_migrating():
        from django.conf import settings

        from zolva.backup.moving import move

        moved = move(source or Path(settings.ZOLVA_DATA_DIR, "zolva.sqlite3"), actor=cli_actor())
    say(f"Moved {_rows_and_tables(moved.tallies)}, and compared each table with the original.")
    say(moved.verification.summary(), style="green")
    say(f"The old database is now {moved.old_file}. Erasure does not reach it, so delete it when you can.")
    _warn_of_left_out(moved.left_out)


def _rows_and_tables(tallies: Mapping[str, "TableDigest"]) -> str:
    return f"{sum(tally.rows for tally in tallies.values()):,} rows in {len(tallies)} tables"


def _warn_of_left_out(tables: Sequence[str]) -> None:
    if tables:
        warn(f"Left out, because they are not Zolva's: the tables {', '.join(tables)}.")
