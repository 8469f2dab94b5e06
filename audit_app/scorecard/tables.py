"""Reads and writes the scorecard's tables.

Python's SQLite driver releases the interpreter lock for each row, and on a busy server must wait to get it
back. So a batch is written as one statement and read as one row. Every name in the SQL is a constant.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import fields
from hashlib import sha256
from operator import attrgetter
from typing import Any

from django.db import connection
from django.db.models import QuerySet

from audit_app.engine.scorecard.tally import DAY, Mark, Tally
from audit_app.scorecard.models import Cell, StoredTally

#: A tally's stored `marks` and `state`.
Stored = tuple[int, str]

_GROUP_COLUMNS = ["day", "marks", "channel", "agents", "releases"]
_TALLY_COLUMNS = [
    *_GROUP_COLUMNS,
    "tokens",
    "session",
    "who",
    "started",
    "closes",
    "next_at",
    "pending",
    "fixed_after",
    "state",
]
_ROWS_PER_INSERT = 1000
_values = attrgetter(*(field.name for field in fields(Tally)))


def encode_names(names: Iterable[str]) -> str:
    """Encode each name as a line feed followed by a JSON string.

    JSON never holds a raw line feed, so a search for one encoded name cannot match inside another.
    """
    return "".join(f"\n{json.dumps(name)}" for name in sorted(names))


def decode_names(text: str) -> list[str]:
    return [json.loads(name) for name in text.split("\n")[1:]]


def encode(tally: Tally) -> str:
    return json.dumps(_values(tally), separators=(",", ":"))


def decode(state: str) -> Tally:
    values: list[Any] = [tuple(value) if isinstance(value, list) else value for value in json.loads(state)]
    return Tally(*values)


def fetch(rows: QuerySet[Any, Any], *columns: str) -> list[Any]:
    """Those columns of every row, in no particular order."""
    found = rows.values_list(*columns)
    if connection.vendor != "sqlite":
        return list(found)
    sql, parameters = found.query.sql_with_params()
    names = ", ".join(f"c{number}" for number in range(len(columns)))
    packed = f"WITH found({names}) AS ({sql}) SELECT json_group_array(json_array({names})) FROM found"  # nosec B608
    with connection.cursor() as cursor:
        cursor.execute(packed, parameters)
        return list(json.loads(cursor.fetchone()[0]))


class Changes:
    """The writes for a batch of tallies. They are computed before the transaction, to keep it short."""

    def __init__(self, tallies: Iterable[Tally], stored: dict[int, Stored], now: int) -> None:
        self._tallies: list[tuple[Any, ...]] = []
        sums: dict[tuple[Any, ...], tuple[int, int]] = {}

        def count(tally: Tally, marks: int, sign: int) -> tuple[Any, ...]:
            names = encode_names([tally.channel]), encode_names(tally.agents), encode_names(tally.releases)
            alike = (tally.started // DAY, marks, *names)
            conversations, tokens = sums.get(alike, (0, 0))
            sums[alike] = conversations + sign, tokens + sign * tally.tokens
            return alike

        for tally in tallies:
            marks, state = tally.marks(now), encode(tally)
            before = stored.get(tally.id)
            if before == (marks, state):
                continue
            if before:
                old_marks, old_state = before
                count(decode(old_state), old_marks, -1)
            times = tally.started, tally.closes, tally.next_at, int(bool(marks & Mark.PENDING))
            own = tally.tokens, tally.session, tally.who, *times, tally.fixed_after, state
            self._tallies.append((tally.id, *count(tally, marks, 1), *own))
        self._cells: list[tuple[Any, ...]] = [
            (sha256(json.dumps(alike).encode()).hexdigest()[:32], *alike, *change)
            for alike, change in sums.items()
            if any(change)
        ]

    def save(self) -> None:
        replace = ", ".join(f"{column} = excluded.{column}" for column in _TALLY_COLUMNS)
        _upsert(StoredTally._meta.db_table, _TALLY_COLUMNS, self._tallies, replace)
        table, summed = Cell._meta.db_table, ["conversations", "tokens"]
        add = ", ".join(f"{column} = {table}.{column} + excluded.{column}" for column in summed)
        _upsert(table, [*_GROUP_COLUMNS, *summed], self._cells, add)
        shrunk = [id for id, *_, conversations, _tokens in self._cells if conversations < 0]
        if shrunk:
            Cell.objects.filter(pk__in=shrunk, conversations=0).delete()


def _upsert(table: str, columns: Sequence[str], rows: Sequence[tuple[Any, ...]], changes: str) -> None:
    marks = f"(%s{',%s' * len(columns)})"
    with connection.cursor() as cursor:
        for start in range(0, len(rows), _ROWS_PER_INSERT):
            part = rows[start : start + _ROWS_PER_INSERT]
            cursor.execute(
                f"INSERT INTO {table} (id, {', '.join(columns)}) VALUES {','.join([marks] * len(part))} "  # nosec B608
                f"ON CONFLICT (id) DO UPDATE SET {changes}",
                [cell for row in part for cell in row],
            )
