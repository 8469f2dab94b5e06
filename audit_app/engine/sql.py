"""The stores' SQL. An embedded log's file and the server's database have the same tables.

Python's SQLite driver releases the interpreter lock for every row that it reads or writes, and on a busy
server must wait to get it back. So a batch is written as one statement. If other threads are running, a batch
is also read "packed": as one row, with each column's values joined into one text.
"""

import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any, Literal

from audit_app.engine.merkle import Node
from audit_app.engine.rows import Col, StoredName, StoredRow
from audit_app.engine.sink_deadline import THREAD_NAME as SINK_THREAD
from audit_app.engine.stores import START, Where

Dialect = Literal["sqlite", "postgresql"]

_REFUSAL = "audit rows cannot be changed or removed"

#: Triggers by which the database itself refuses to change the chain.
GUARDS: dict[str, list[str]] = {
    "sqlite": [
        f"CREATE TRIGGER IF NOT EXISTS audit_row_no_{name} BEFORE {event} ON audit_row {condition} "  # nosec B608
        f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
        for name, event, condition in [
            ("update", "UPDATE", ""),
            ("delete", "DELETE", ""),
            # INSERT OR REPLACE deletes without firing the trigger above.
            ("replace", "INSERT", "WHEN EXISTS (SELECT 1 FROM audit_row WHERE seq = NEW.seq)"),
        ]
    ],
    "postgresql": [
        "CREATE OR REPLACE FUNCTION audit_row_refuse() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE EXCEPTION '{_REFUSAL}' USING ERRCODE = 'restrict_violation'; END $$",
        "CREATE OR REPLACE TRIGGER audit_row_guard BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_row "
        "FOR EACH STATEMENT EXECUTE FUNCTION audit_row_refuse()",
    ],
}
DROP_GUARDS: dict[str, list[str]] = {
    "sqlite": [f"DROP TRIGGER IF EXISTS audit_row_no_{name}" for name in ("update", "delete", "replace")],
    "postgresql": ["DROP FUNCTION IF EXISTS audit_row_refuse() CASCADE"],
}

_ROW_COLUMNS = "seq, at, type, conversation, customer, actor, header, hash"
_SELECT = (
    "SELECT r.seq, r.at, r.type, r.conversation, r.customer, r.actor, r.header, r.hash, p.body "
    "FROM audit_row r LEFT JOIN audit_payload p ON p.seq = r.seq WHERE r.seq > ?"
)
_FILTERS = {column: f" AND r.{column} = ?" for column in ("type", "conversation", "customer", "actor")}
_NAMES = {
    "id": "SELECT id, salt, name FROM audit_name WHERE id ",
    "name": "SELECT id, salt, name FROM audit_name WHERE name ",
}
_AMONG = {"sqlite": "IN (SELECT value FROM json_each(?))", "postgresql": "= ANY(?)"}
_ROWS_PER_INSERT = 1000


def other_threads_running() -> bool:
    """Whether to read packed. A lone thread, as in `zolva audit verify`, reads twice as fast row by row."""
    return sum(thread.name != SINK_THREAD for thread in threading.enumerate()) > 1


def _packing(columns: str, texts: str) -> str:
    """A query template that packs the result of another query into one row.

    That row has the number of rows, the number of them whose `texts` columns all hold text, and then each
    column's values joined by line feeds.
    """
    joined = ", ".join(f"group_concat({column}, '\n')" for column in columns.split(", "))
    return f"SELECT count(*), sum(max({texts}) < x''), {joined} FROM ({{}})"  # nosec B608


_PACK_ROWS = _packing(f"{_ROW_COLUMNS}, body", f"{_ROW_COLUMNS}, body".removeprefix("seq, "))
_PACK_NAMES = _packing("id, salt, name", "id, salt, name")


class SqlStore(ABC):
    """A `NodeCache`, and an `AuditStore` except for `lock`. Values reach the SQL only as `?` parameters."""

    dialect: Dialect

    @abstractmethod
    def _run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    def file(self) -> str | None:
        """The SQLite file in which another process would find the same rows."""
        return (self._run("PRAGMA database_list")[0][2] or None) if self.dialect == "sqlite" else None

    def insert(self, rows: Sequence[StoredRow], names: Sequence[StoredName]) -> None:
        self._insert("audit_name (id, salt, name)", names)
        self._insert(f"audit_row ({_ROW_COLUMNS})", [row[: Col.PAYLOAD] for row in rows])
        # Rows cut from the end may have left their payloads behind.
        replace = " ON CONFLICT (seq) DO UPDATE SET body = excluded.body"
        self._insert("audit_payload (seq, body)", [(row[Col.SEQ], row[Col.PAYLOAD]) for row in rows], replace)

    def read(
        self, after: int, limit: int, where: Where | None = None, *, newest_first: bool = False
    ) -> Sequence[StoredRow]:
        order = " ORDER BY r.seq DESC LIMIT ?" if newest_first else " ORDER BY r.seq LIMIT ?"
        parameters: tuple[int | str, ...]
        if where:
            column, value = where
            sql = _SELECT + _FILTERS[column] + order
            parameters = (after, value, limit)
        else:
            sql = _SELECT + order
            parameters = (after, limit)
        if limit > 1 and (columns := self._run_packed(_PACK_ROWS.format(sql), parameters)):
            return list(zip(map(int, columns[0]), *columns[1:], strict=True))
        return self._run(sql, parameters)

    def read_numbered(self, seqs: Collection[int]) -> Sequence[StoredRow]:
        return self._run(f"{_SELECT} AND r.seq {_AMONG[self.dialect]}", (START, self._listed(seqs)))

    def read_names(self, by: Literal["id", "name"], values: Collection[str]) -> Sequence[StoredName]:
        if not values:
            return []
        sql, parameters = _NAMES[by] + _AMONG[self.dialect], (self._listed(values),)
        if columns := self._run_packed(_PACK_NAMES.format(sql), parameters):
            return list(zip(*columns, strict=True))
        return self._run(sql, parameters)

    def blank(self, seqs: Collection[int], ids: Collection[str], tombstone: str) -> None:
        payloads = "UPDATE audit_payload SET body = ? WHERE seq "
        names = "UPDATE audit_name SET salt = '', name = ? || id WHERE id "
        self._run(payloads + _AMONG[self.dialect], (tombstone, self._listed(seqs)))
        self._run(names + _AMONG[self.dialect], (f"{tombstone}:", self._listed(ids)))

    def node(self, level: int, index: int) -> bytes | None:
        found = self._run("SELECT hash FROM audit_node WHERE position = ?", (index << 6 | level,))
        try:
            return bytes.fromhex(found[0][0]) if found else None
        except (ValueError, TypeError):
            return None

    def keep_nodes(self, nodes: Sequence[Node]) -> None:
        rows = [(index << 6 | level, digest.hex()) for level, index, digest in nodes]
        replace = " ON CONFLICT (position) DO UPDATE SET hash = excluded.hash"
        self._insert("audit_node (position, hash)", rows, replace)

    def _listed(self, values: Collection[Any]) -> str | list[Any]:
        return json.dumps(list(values)) if self.dialect == "sqlite" else list(values)

    def _run_packed(self, sql: str, parameters: Sequence[Any]) -> list[list[str]] | None:
        """A list of values for each column, or None if the caller must read row by row.

        Damage such as a NULL or a line feed in a column cannot be unpacked, so it also gives None.
        """
        if self.dialect != "sqlite" or not other_threads_running():
            return None
        [(count, text_only, *joined)] = self._run(sql, parameters)
        columns = [(text or "").split("\n") if count else [] for text in joined]
        all_text = count == (text_only or 0)
        aligned = all(len(column) == count for column in columns)
        return columns if all_text and aligned else None

    def _insert(self, target: str, rows: Sequence[Sequence[Any]], suffix: str = "") -> None:
        if not rows:
            return
        if self.dialect == "sqlite":
            marks = f"({','.join('?' * len(rows[0]))})"
            for start in range(0, len(rows), _ROWS_PER_INSERT):
                part = rows[start : start + _ROWS_PER_INSERT]
                sql = f"INSERT INTO {target} VALUES {','.join([marks] * len(part))}{suffix}"  # nosec B608
                self._run(sql, [cell for row in part for cell in row])
        else:
            # One statement and one parameter, which costs far less to prepare than an array for each column.
            cells = ", ".join(
                f"(r->>{at})::bigint" if isinstance(cell, int) else f"r->>{at}"
                for at, cell in enumerate(rows[0])
            )
            sql = f"INSERT INTO {target} SELECT {cells} FROM jsonb_array_elements(?::jsonb) r{suffix}"  # nosec B608
            self._run(sql, (json.dumps(rows),))
