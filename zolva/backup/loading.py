"""Fills an empty database, all or nothing."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.management import call_command
from django.db import IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from zolva.backup.tables import Migration, Row, Table, TableDigest, latest_of, tables_at
from zolva.cli import CommandError
from zolva.cli.host import RESTORING_PREFIX, database_exists, migration_lock


@contextmanager
def empty_database() -> Iterator[None]:
    """The server's database, which stays empty unless the block ends well. A starting server waits."""
    with migration_lock():
        if database_exists() and (tables := connection.introspection.table_names()):
            raise CommandError(
                f"The database {connection.settings_dict['NAME']} is not empty: it has {len(tables)} "
                "table(s). Nothing is ever overwritten, so give this command a new one."
            )
        if connection.vendor == "postgresql":
            with transaction.atomic():
                keep_open()
                yield
        else:
            with _new_file():
                yield


def keep_open() -> None:
    """This transaction may wait for a disk for longer than the server lets one of a turn's wait."""
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0")


@contextmanager
def _new_file() -> Iterator[None]:
    """SQLite cannot migrate inside a transaction, so the file is made apart and then put in its place."""
    final = Path(connection.settings_dict["NAME"])
    connection.close()
    with TemporaryDirectory(prefix=RESTORING_PREFIX, dir=final.parent) as folder:
        connection.settings_dict["NAME"] = draft = Path(folder, final.name)
        try:
            yield
        finally:
            connection.close()
            connection.settings_dict["NAME"] = final
        for suffix in ("-wal", "-shm"):  # Left by the database that was lost, they would damage this one.
            Path(f"{final}{suffix}").unlink(missing_ok=True)
        os.replace(draft, final)


def load(
    migrations: Sequence[Migration],
    rows_of: Callable[[Table], Iterable[Row]],
    tallies: Mapping[str, TableDigest],
) -> None:
    """Make the tables as they were, fill and check them, and then bring them up to this version."""
    MigrationExecutor(connection).migrate(latest_of(migrations))
    tables = tables_at(migrations)
    try:
        with transaction.atomic():
            if connection.vendor == "postgresql":  # Migrating may have made some immediate.
                connection.cursor().execute("SET CONSTRAINTS ALL DEFERRED")
            for table in tables:
                table.write(connection, rows_of(table))
            for table in tables:
                table.confirm(connection, tallies[table.name])
            connection.check_constraints()
    except IntegrityError as error:
        raise CommandError(f"A row refers to one that is missing: {str(error).splitlines()[0]}") from error
    call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            for table in tables:  # Until it has statistics, PostgreSQL plans as if the tables were small.
                cursor.execute(f'ANALYZE "{table.name}"')
