"""Single-table statements for the turn's hot path.

The ORM spends several times longer building a query than SQLite spends running it, and a turn makes about
ten. These keep each field's own conversions (encryption included) and skip the rest, signals too. Use the ORM
elsewhere. Table and column names come from the model, never from input, and every value is a parameter.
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
_AS_IS: dict[type, type] = {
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


def _stored(model: type[Model], values: Mapping[str, Any], db: BaseDatabaseWrapper) -> list[Any]:
    fields = _fields(model)
    return [
        value if type(value) is _AS_IS.get(type(fields[name])) else fields[name].get_db_prep_save(value, db)
        for name, value in values.items()
    ]


def _converters(
    model: type[Model], names: tuple[str, ...], db: BaseDatabaseWrapper
) -> list[tuple[int, Callable[..., Any], Any]]:
    """They belong to one connection, so they are kept on it."""
    known: dict[object, list[Any]] = vars(db).setdefault("_zolva_converters", {})
    if (model, names) not in known:
        known[model, names] = [
            (index, convert, column)
            for index, column in enumerate(_fields(model)[name].cached_col for name in names)
            for convert in db.ops.get_db_converters(column) + column.get_db_converters(db)
        ]
    return known[model, names]


def insert(row: Model) -> None:
    """The instance must have its primary key."""
    insert_values(type(row), [{name: getattr(row, name) for name in _fields(type(row))}])


def insert_values(model: type[Model], rows: Iterable[Mapping[str, Any]]) -> None:
    """A few rows, each with the same names in the same order. No default is filled in."""
    if not (rows := list(rows)):
        return
    db, names = connections[DEFAULT_DB_ALIAS], tuple(rows[0])
    marks = ", ".join([f"({', '.join(['%s'] * len(names))})"] * len(rows))
    sql = f'INSERT INTO "{model._meta.db_table}" ({_columns(model, names)}) VALUES {marks}'  # nosec B608
    with db.cursor() as cursor:
        cursor.execute(sql, [cell for row in rows for cell in _stored(model, row, db)])


def update(model: type[Model], pk: Any, **values: Any) -> None:
    db, changes = connections[DEFAULT_DB_ALIAS], _columns(model, tuple(values), " = %s")
    sql = f'UPDATE "{model._meta.db_table}" SET {changes} WHERE "{model._meta.pk.column}" = %s'  # nosec B608
    with db.cursor() as cursor:
        cursor.execute(sql, [*_stored(model, values, db), pk])


def select_values(
    model: type[Model], names: tuple[str, ...], where: str, params: Sequence[Any], *, lock: bool = False
) -> list[list[Any]]:
    """`where` is SQL written in the source. With `lock`, rows are held until the transaction ends."""
    db, columns = connections[DEFAULT_DB_ALIAS], _columns(model, names)
    sql = f'SELECT {columns} FROM "{model._meta.db_table}" WHERE {where}'  # nosec B608
    with db.cursor() as cursor:
        if db.vendor == "sqlite":
            # As one cell: the driver gives up the interpreter for each, and then waits its turn.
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
    names, found = tuple(_fields(model)), []
    for row in select_values(model, names, where, params, lock=lock):
        instance, state = model.__new__(model), ModelState()  # As unpickling does.
        state.adding, state.db = False, DEFAULT_DB_ALIAS
        vars(instance).update(zip(names, row, strict=True), _state=state)
        found.append(instance)
    return found
