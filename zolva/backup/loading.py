"""Fills an empty database, either completely or not at all."""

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
    """Require an empty database, and leave it empty if the block fails. A starting server waits for this."""
    with migration_lock():
        tables = connection.introspection.table_names() if database_exists() else []
        if tables:
            raise CommandError(
                f"The database {connection.settings_dict['NAME']} is not empty: it has {len(tables)} "
                "table(s). Nothing is ever overwritten, so give this command a new one."
            )
        if connection.vendor == "postgresql":
            with transaction.atomic():
                disable_timeouts()
                yield
        else:
            with _new_file():
                yield


def disable_timeouts() -> None:
    """Turn off PostgreSQL's timeouts for this transaction, which may wait far longer than a turn does."""
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0")


@contextmanager
def _new_file() -> Iterator[None]:
    """SQLite cannot migrate in a transaction, so build the file elsewhere and then move it into place."""
    final = Path(connection.settings_dict["NAME"])
    connection.close()
    with TemporaryDirectory(prefix=RESTORING_PREFIX, dir=final.parent) as folder:
        temporary = Path(folder, final.name)
        connection.settings_dict["NAME"] = temporary
        try:
            yield
        finally:
            connection.close()
            connection.settings_dict["NAME"] = final
        # A lost database may have left these files, and they would corrupt the new one.
        for suffix in ("-wal", "-shm"):
            Path(f"{final}{suffix}").unlink(missing_ok=True)
        os.replace(temporary, final)


def load(
    migrations: Sequence[Migration],
    rows_of: Callable[[Table], Iterable[Row]],
    tallies: Mapping[str, TableDigest],
) -> None:
    """Create the tables as `migrations` left them, fill and check them, then migrate them to this version."""
    MigrationExecutor(connection).migrate(latest_of(migrations))
    tables = tables_at(migrations)
    try:
        with transaction.atomic():
            if connection.vendor == "postgresql":  # A migration may have made some constraints immediate.
                connection.cursor().execute("SET CONSTRAINTS ALL DEFERRED")
            for table in tables:
                table.write(connection, rows_of(table))
            for table in tables:
                table.check_copy(connection, tallies[table.name])
                table.continue_ids(connection, tallies[table.name].last_id)
            connection.check_constraints()
    except IntegrityError as error:
        raise CommandError(f"A row refers to one that is missing: {str(error).splitlines()[0]}") from error
    call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            for table in tables:  # Until it has statistics, PostgreSQL plans as if the tables were small.
                cursor.execute(f'ANALYZE "{table.name}"')
