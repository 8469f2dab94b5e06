"""Reads and writes any table that the migrations describe, in a form that is the same on every database.

Text is taken as it is stored, so ciphertext and the bytes that were hashed are never decoded.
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

_PAGE = 200
_AS_STORED = ("CharField", "TextField", "SlugField", "JSONField")


@dataclass(slots=True)
class TableDigest:
    """What a table held. The digest does not depend on the order of its rows."""

    rows: int = 0
    digest: int = 0
    #: The highest id ever given out. An erased row's is not used again, since the log may name it.
    last_id: int = 0


def applied_migrations(database: BaseDatabaseWrapper) -> list[Migration]:
    """Django's recorder would ask the default database, whichever it was given."""
    if "django_migrations" not in database.introspection.table_names():
        return []
    loader = MigrationLoader(None)
    squashed = set(loader.disk_migrations or ()) - set(loader.graph.nodes)
    with database.cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        return sorted({(app, name) for app, name in cursor.fetchall()} - squashed)


def latest_of(migrations: Sequence[Migration]) -> list[Migration]:
    """Those that no other depends on. It refuses one that this version does not have."""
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
        self._model, self.name = model, model._meta.db_table
        stored = [field for field in model._meta.local_concrete_fields if not field.generated]
        self._fields = [_holding(field) for field in stored]
        self.columns = [str(field.column) for field in stored]
        self._json = [at for at, field in enumerate(self._fields) if field.get_internal_type() == "JSONField"]
        self._listed = ", ".join(f'"{column}"' for column in self.columns)

    def read(self, database: BaseDatabaseWrapper, tally: TableDigest) -> Iterator[Row]:
        """Rows of JSON values, counted into `tally` as they pass. Call it in a transaction."""
        readers = [(at, _reader(field, database)) for at, field in self._converted()]
        tally.last_id = self._last_id(database)
        with database.chunked_cursor() as cursor:
            cursor.execute(f'SELECT {self._listed} FROM "{self.name}"')  # nosec B608
            while page := cursor.fetchmany(_PAGE):
                for row in map(list, page):
                    for at, reader in readers:
                        row[at] = None if row[at] is None else reader(row[at])
                    self._count(row, tally)
                    yield row

    def write(self, database: BaseDatabaseWrapper, rows: Iterable[Row]) -> None:
        """Into a table that has just been made. Foreign keys are checked at the end of the transaction."""
        prepared = self._prepared(database, rows)
        try:
            with database.cursor() as cursor:
                cursor.execute(f'SELECT 1 FROM "{self.name}" LIMIT 1')  # nosec B608
                if cursor.fetchone():  # A migration put in rows of its own.
                    cursor.execute(f'DELETE FROM "{self.name}"')  # nosec B608
                if database.vendor == "postgresql":
                    with cursor.copy(f'COPY "{self.name}" ({self._listed}) FROM STDIN') as copy:
                        for row in prepared:
                            copy.write_row(self._fitting(row))
                    return
                marks = ", ".join(["%s"] * len(self.columns))
                insert = f'INSERT INTO "{self.name}" ({self._listed}) VALUES ({marks})'  # nosec B608
                while page := list(islice(prepared, _PAGE)):
                    cursor.executemany(insert, page)
        except (DatabaseError, psycopg.Error) as error:
            # The lines after the first quote the row.
            cause = str(error).partition("\n")[0]
            raise CommandError(f"The table {self.name} could not be copied: {cause}") from error

    def confirm(self, database: BaseDatabaseWrapper, expected: TableDigest) -> None:
        """Read back what was written, and have new ids go on from where the original's stopped."""
        found = TableDigest()
        for _ in self.read(database, found):
            pass
        if (found.rows, found.digest) != (expected.rows, expected.digest):
            raise CommandError(f"The copy of the table {self.name} differs from the original.")
        if (auto := self._model._meta.auto_field) is None:
            return
        with database.cursor() as cursor:
            for statement in database.ops.sequence_reset_sql(no_style(), [self._model]):
                cursor.execute(statement)
            if expected.last_id <= self._last_id(database):
                return
            if database.vendor == "postgresql":
                names = [f'"{self.name}"', auto.column]
                cursor.execute(
                    "SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [*names, expected.last_id]
                )
            else:
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [self.name])
                cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [self.name, expected.last_id])

    def _last_id(self, database: BaseDatabaseWrapper) -> int:
        if (auto := self._model._meta.auto_field) is None:
            return 0
        with database.cursor() as cursor:
            if database.vendor == "postgresql":
                last = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
                cursor.execute(last, [f'"{self.name}"', auto.column])
            else:
                cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [self.name])
            return int(cursor.fetchone()[0] or 0)

    def _converted(self) -> list[tuple[int, Any]]:
        return [(at, f) for at, f in enumerate(self._fields) if f.get_internal_type() not in _AS_STORED]

    def _prepared(self, database: BaseDatabaseWrapper, rows: Iterable[Row]) -> Iterator[Row]:
        converted = self._converted()
        for row in map(list, rows):
            for at, field in converted:
                row[at] = field.get_db_prep_save(field.to_python(row[at]), database)
            yield row

    def _fitting(self, row: Row) -> Row:
        """SQLite stores text of any length, and NUL. PostgreSQL would not say which row to mend."""
        for column, field, value in zip(self.columns, self._fields, row, strict=True):
            if not isinstance(value, str):
                continue
            long = field.get_internal_type() == "CharField" and len(value) > (field.max_length or len(value))
            if long or "\0" in value:
                key = self._model._meta.pk.column
                where = f"the row whose {key} is {row[self.columns.index(key)]!r}" if key else "a row"
                fault = f"is over {field.max_length} characters long" if long else "holds a NUL"
                raise CommandError(f"In {where}, {self.name}.{column} {fault}, which PostgreSQL refuses.")
        return row

    def _count(self, row: Row, tally: TableDigest) -> None:
        same = list(row)
        for at in self._json:  # PostgreSQL orders keys and spells numbers in its own way.
            same[at] = row[at] and json.loads(str(row[at]), parse_float=_number, parse_int=_number)
        digest = hashlib.sha256(json.dumps(same, sort_keys=True).encode()).digest()
        tally.rows, tally.digest = tally.rows + 1, (tally.digest + int.from_bytes(digest)) % 2**256


def _number(text: str) -> list[int]:
    return list(Decimal(text).as_integer_ratio())


def _holding(field: Any) -> Any:
    """A foreign key's column holds what the key that it points at does."""
    return _holding(field.target_field) if field.is_relation else field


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
