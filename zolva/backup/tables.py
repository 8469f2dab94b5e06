"""Reads and writes any table that the migrations describe, in a form that is the same on every database.

Text is copied exactly as it is stored, so ciphertext and hashed bytes are never decoded.
"""

import hashlib
import json
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

import psycopg
from django.core.management.color import no_style
from django.db import DatabaseError, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.loader import MigrationLoader
from django.utils.duration import duration_iso_string

from zolva.cli import CommandError

Row = Sequence[Any]
Migration = tuple[str, str]

_BATCH_ROWS = 200
_TEXT_TYPES = ("CharField", "TextField", "SlugField", "JSONField")


@dataclass(slots=True)
class TableDigest:
    """A summary of a table's contents. The digest does not depend on the order of the rows."""

    rows: int = 0
    digest: int = 0
    #: The highest id ever assigned. An erased row's id is never reused, because the audit log may name it.
    last_id: int = 0


def applied_migrations(database: BaseDatabaseWrapper) -> list[Migration]:
    """The migrations applied to `database`. Django's recorder would always ask the default database."""
    if "django_migrations" not in database.introspection.table_names():
        return []
    loader = MigrationLoader(None)
    squashed = set(loader.disk_migrations or ()) - set(loader.graph.nodes)
    with database.cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        return sorted({(app, name) for app, name in cursor.fetchall()} - squashed)


def latest_of(migrations: Sequence[Migration]) -> list[Migration]:
    """The migrations that no other in the list depends on. Refuses any that this version does not have."""
    nodes = MigrationLoader(None).graph.node_map
    if unknown := [".".join(key) for key in migrations if key not in nodes]:
        raise CommandError(f"This data is from a newer version of Zolva (migration {unknown[0]}). Use that.")
    return [key for key in migrations if not any(child.key in migrations for child in nodes[key].children)]


def tables_at(migrations: Sequence[Migration]) -> list["Table"]:
    """The tables as those migrations left them, whatever the models say today."""
    state = MigrationLoader(None).project_state(latest_of(migrations))
    found = state.apps.get_models(include_auto_created=True)
    real = [Table(model) for model in found if model._meta.managed and not model._meta.proxy]
    return sorted(real, key=lambda table: table.name)


def foreign_tables(database: BaseDatabaseWrapper, tables: Sequence["Table"]) -> list[str]:
    ours = {"django_migrations", *(table.name for table in tables)}
    return sorted(set(database.introspection.table_names()) - ours)


class Table:
    def __init__(self, model: type[models.Model]) -> None:
        self._model = model
        self.name = model._meta.db_table
        stored = [field for field in model._meta.local_concrete_fields if not field.generated]
        self._fields = [_value_field(field) for field in stored]
        self.columns = [str(field.column) for field in stored]
        self._json_indexes = [
            index for index, field in enumerate(self._fields) if field.get_internal_type() == "JSONField"
        ]
        self._column_list = ", ".join(f'"{column}"' for column in self.columns)

    def read(self, database: BaseDatabaseWrapper, tally: TableDigest) -> Iterator[Row]:
        """Yield rows of JSON values, adding each to `tally`. Call it in a transaction."""
        readers = [(index, _reader(field, database)) for index, field in self._fields_to_convert()]
        tally.last_id = self._last_id(database)
        with database.chunked_cursor() as cursor:
            cursor.execute(f'SELECT {self._column_list} FROM "{self.name}"')  # nosec B608
            while batch := cursor.fetchmany(_BATCH_ROWS):
                for row in map(list, batch):
                    for index, reader in readers:
                        row[index] = None if row[index] is None else reader(row[index])
                    self._add_to_digest(row, tally)
                    yield row

    def write(self, database: BaseDatabaseWrapper, rows: Iterable[Row]) -> None:
        """Write rows to a newly created table. Foreign keys are checked at the end of the transaction."""
        prepared = self._prepared(database, rows)
        try:
            with database.cursor() as cursor:
                cursor.execute(f'SELECT 1 FROM "{self.name}" LIMIT 1')  # nosec B608
                if cursor.fetchone():  # A migration put in rows of its own.
                    cursor.execute(f'DELETE FROM "{self.name}"')  # nosec B608
                if database.vendor == "postgresql":
                    with cursor.copy(f'COPY "{self.name}" ({self._column_list}) FROM STDIN') as copy:
                        for row in prepared:
                            copy.write_row(self._checked_for_postgres(row))
                    return
                placeholders = ", ".join(["%s"] * len(self.columns))
                insert = f'INSERT INTO "{self.name}" ({self._column_list}) VALUES ({placeholders})'  # nosec B608
                while batch := list(islice(prepared, _BATCH_ROWS)):
                    cursor.executemany(insert, batch)
        except (DatabaseError, psycopg.Error) as error:
            # Keep only the error's first line, because later ones quote the row.
            cause = str(error).partition("\n")[0]
            raise CommandError(f"The table {self.name} could not be copied: {cause}") from error

    def check_copy(self, database: BaseDatabaseWrapper, expected: TableDigest) -> None:
        """Read back what was written, and compare it with the original's digest."""
        found = TableDigest()
        for _ in self.read(database, found):
            pass
        if (found.rows, found.digest) != (expected.rows, expected.digest):
            raise CommandError(f"The copy of the table {self.name} differs from the original.")

    def continue_ids(self, database: BaseDatabaseWrapper, last_id: int) -> None:
        """Make new ids start after `last_id`, the highest that the original ever assigned."""
        auto = self._model._meta.auto_field
        if auto is None:
            return
        with database.cursor() as cursor:
            for statement in database.ops.sequence_reset_sql(no_style(), [self._model]):
                cursor.execute(statement)
            if last_id <= self._last_id(database):
                return
            if database.vendor == "postgresql":
                names = [f'"{self.name}"', auto.column]
                cursor.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [*names, last_id])
            else:
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [self.name])
                cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [self.name, last_id])

    def _last_id(self, database: BaseDatabaseWrapper) -> int:
        auto = self._model._meta.auto_field
        if auto is None:
            return 0
        with database.cursor() as cursor:
            if database.vendor == "postgresql":
                last = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
                cursor.execute(last, [f'"{self.name}"', auto.column])
            else:
                cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [self.name])
            return int(cursor.fetchone()[0] or 0)

    def _fields_to_convert(self) -> list[tuple[int, Any]]:
        return [
            (index, f) for index, f in enumerate(self._fields) if f.get_internal_type() not in _TEXT_TYPES
        ]

    def _prepared(self, database: BaseDatabaseWrapper, rows: Iterable[Row]) -> Iterator[Row]:
        converted = self._fields_to_convert()
        for row in map(list, rows):
            for index, field in converted:
                row[index] = field.get_db_prep_save(field.to_python(row[index]), database)
            yield row

    def _checked_for_postgres(self, row: Row) -> Row:
        """Refuse over-long text and NUL, which SQLite allows. PostgreSQL's error would not name the row."""
        for column, field, value in zip(self.columns, self._fields, row, strict=True):
            if not isinstance(value, str):
                continue
            limit = field.max_length if field.get_internal_type() == "CharField" else None
            too_long = limit and len(value) > limit
            if too_long or "\0" in value:
                key = self._model._meta.pk.column
                where = f"the row whose {key} is {row[self.columns.index(key)]!r}" if key else "a row"
                fault = f"is over {limit} characters long" if too_long else "holds a NUL"
                raise CommandError(f"In {where}, {self.name}.{column} {fault}, which PostgreSQL refuses.")
        return row

    def _add_to_digest(self, row: Row, tally: TableDigest) -> None:
        canonical = list(row)
        for index in self._json_indexes:  # PostgreSQL orders keys and spells numbers in its own way.
            canonical[index] = row[index] and json.loads(
                str(row[index]), parse_float=_exact_number, parse_int=_exact_number
            )
        digest = hashlib.sha256(json.dumps(canonical, sort_keys=True).encode()).digest()
        tally.rows += 1
        tally.digest = (tally.digest + int.from_bytes(digest)) % 2**256


def _exact_number(text: str) -> list[int]:
    return list(Decimal(text).as_integer_ratio())


def _value_field(field: Any) -> Any:
    """The field that defines a column's values. For a foreign key, that is the field it points at."""
    return _value_field(field.target_field) if field.is_relation else field


def _reader(field: Any, database: BaseDatabaseWrapper) -> Callable[[Any], Any]:
    column = field.cached_col
    converters = database.ops.get_db_converters(column) + field.get_db_converters(database)

    def read(value: Any) -> Any:
        for convert in converters:
            value = convert(value, column, database)
        match value:
            case bool() | int() | float() | str():
                return value
            case bytes() | memoryview():
                return b64encode(value).decode()
            case timedelta():
                return duration_iso_string(value)
        return str(value)

    return read
