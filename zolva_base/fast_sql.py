"""Single-table SQL statements for the turn's hot path. Use the ORM everywhere else.

The ORM spends several times longer building a query than SQLite spends running it, and a turn makes about
ten queries. These functions keep each field's conversions, including encryption, and skip the rest of the
ORM, including signals. Table and column names come from the model, never from input, and every value is a
parameter.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Field, Model
from django.db.models.base import ModelState

M = TypeVar("M", bound=Model)

#: For these fields, a value of this type goes to the driver as it is.
_NEEDS_NO_CONVERSION: dict[type, type] = {
    models.CharField: str,
    models.PositiveIntegerField: int,
    models.BooleanField: bool,
}


@cache
def _fields(model: type[Model]) -> dict[str, Field[Any, Any]]:
    return {field.attname: field for field in model._meta.concrete_fields}


@cache
def _columns(model: type[Model], names: tuple[str, ...], suffix: str = "") -> str:
    return ", ".join(f'"{_fields(model)[name].column}"{suffix}' for name in names)


def _database_values(model: type[Model], values: Mapping[str, Any], db: BaseDatabaseWrapper) -> list[Any]:
    fields = _fields(model)
    prepared = []
    for name, value in values.items():
        field = fields[name]
        if type(value) is _NEEDS_NO_CONVERSION.get(type(field)):
            prepared.append(value)
        else:
            prepared.append(field.get_db_prep_save(value, db))
    return prepared


def _converters(
    model: type[Model], names: tuple[str, ...], db: BaseDatabaseWrapper
) -> list[tuple[int, Callable[..., Any], Any]]:
    """Each column's converters from database values. They are tied to a connection, so it caches them."""
    cached: dict[object, list[Any]] = vars(db).setdefault("_zolva_converters", {})
    if (model, names) not in cached:
        cached[model, names] = [
            (index, convert, column)
            for index, column in enumerate(_fields(model)[name].cached_col for name in names)
            for convert in db.ops.get_db_converters(column) + column.get_db_converters(db)
        ]
    return cached[model, names]


def insert(row: Model) -> None:
    """Insert an instance, whose primary key must already be set."""
    insert_values(type(row), [{name: getattr(row, name) for name in _fields(type(row))}])


def insert_values(model: type[Model], rows: Iterable[Mapping[str, Any]]) -> None:
    """Insert a few rows, each with the same names in the same order. Fields' defaults are not filled in."""
    rows = list(rows)
    if not rows:
        return
    db = connections[DEFAULT_DB_ALIAS]
    names = tuple(rows[0])
    one_row = ", ".join(["%s"] * len(names))
    all_rows = ", ".join([f"({one_row})"] * len(rows))
    sql = f'INSERT INTO "{model._meta.db_table}" ({_columns(model, names)}) VALUES {all_rows}'  # nosec B608
    with db.cursor() as cursor:
        cursor.execute(sql, [cell for row in rows for cell in _database_values(model, row, db)])


def update(model: type[Model], pk: Any, **values: Any) -> None:
    db = connections[DEFAULT_DB_ALIAS]
    changes = _columns(model, tuple(values), " = %s")
    sql = f'UPDATE "{model._meta.db_table}" SET {changes} WHERE "{model._meta.pk.column}" = %s'  # nosec B608
    with db.cursor() as cursor:
        cursor.execute(sql, [*_database_values(model, values, db), pk])


def select_values(
    model: type[Model], names: tuple[str, ...], where: str, params: Sequence[Any], *, lock: bool = False
) -> list[list[Any]]:
    """`where` must be SQL from the source, never input. `lock` locks the rows until the transaction ends."""
    db = connections[DEFAULT_DB_ALIAS]
    columns = _columns(model, names)
    sql = f'SELECT {columns} FROM "{model._meta.db_table}" WHERE {where}'  # nosec B608
    with db.cursor() as cursor:
        if db.vendor == "sqlite":
            # Fetch the result as one JSON value. The driver releases the GIL for each value that it reads,
            # and then has to wait to get it back.
            cursor.execute(f"SELECT json_group_array(json_array({columns})) FROM ({sql})", params)  # nosec B608
            rows: list[list[Any]] = json.loads(cursor.fetchone()[0])
        else:
            cursor.execute(f"{sql} FOR UPDATE" if lock else sql, params)
            rows = [list(row) for row in cursor.fetchall()]
    for index, convert, column in _converters(model, names, db):
        for row in rows:
            row[index] = convert(row[index], column, db)
    return rows


def select(model: type[M], where: str, params: Sequence[Any], *, lock: bool = False) -> list[M]:
    names = tuple(_fields(model))
    found = []
    for row in select_values(model, names, where, params, lock=lock):
        instance = model.__new__(model)  # Skips the model's `__init__`, as unpickling does.
        state = ModelState()
        state.adding = False
        state.db = DEFAULT_DB_ALIAS
        vars(instance).update(zip(names, row, strict=True), _state=state)
        found.append(instance)
    return found
