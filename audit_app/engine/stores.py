"""Storage for audit rows. A store only locks, reads and writes: all the logic is in `AuditLog`."""

import threading
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from operator import itemgetter
from typing import Literal, Protocol, runtime_checkable

from audit_app.engine.rows import Col, StoredName, StoredRow

Column = Literal["type", "conversation", "customer", "actor"]
Where = tuple[Column, str]

#: Lower than any row number, even a forged one.
START = -(2**63)
_POSITION: dict[Column, int] = {
    "type": Col.TYPE,
    "conversation": Col.CONVERSATION,
    "customer": Col.CUSTOMER,
    "actor": Col.ACTOR,
}
_seq = itemgetter(Col.SEQ)


@runtime_checkable
class AuditStore(Protocol):
    """The interface for keeping an `AuditLog`'s rows in storage of your own.

    A row is the tuple `(seq, at, type, conversation, customer, actor, header, hash, payload)`.
    A name is the tuple `(id, salt, name)`.
    """

    def lock(self) -> AbstractContextManager[object]:
        """A context manager that keeps out every other writer, and undoes its writes if the block raises."""

    def insert(self, rows: Sequence[StoredRow], names: Sequence[StoredName]) -> None:
        """Store new rows, and the new names that they refer to."""

    def read(
        self, after: int, limit: int, where: Where | None = None, *, newest_first: bool = False
    ) -> Sequence[StoredRow]:
        """Up to `limit` rows numbered above `after`, in order, exactly as stored.

        `where` is a `(column, value)` pair that each row must match.
        """

    def read_names(self, by: Literal["id", "name"], values: Collection[str]) -> Sequence[StoredName]:
        """The stored names whose `id` or `name`, as `by` says, is among `values`."""

    def blank(self, seqs: Collection[int], ids: Collection[str], tombstone: str) -> None:
        """Replace each row's payload with `tombstone`, and each name with `(id, "", "<tombstone>:<id>")`."""


class InMemoryAuditStore:
    """An `AuditStore` in memory, for tests and rehearsals."""

    def __init__(self) -> None:
        self.rows: list[StoredRow] = []
        self.names: dict[str, StoredName] = {}
        self._ids: dict[str, str] = {}
        self._mutex = threading.RLock()
        # The undo log: what was overwritten since the lock was taken.
        self._replaced: list[tuple[int, StoredRow]] = []
        self._replaced_names: list[tuple[str, StoredName | None]] = []

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keep out other threads, and undo the block's writes if it raises."""
        with self._mutex:
            size = len(self.rows)
            try:
                yield
            except BaseException:
                for position, row in reversed(self._replaced):
                    self.rows[position] = row
                del self.rows[size:]
                for id, name in reversed(self._replaced_names):
                    self._set_name(id, name)
                raise
            finally:
                self._replaced.clear()
                self._replaced_names.clear()

    def insert(self, rows: Sequence[StoredRow], names: Sequence[StoredName]) -> None:
        """Store new rows, and the new names that they refer to."""
        self.rows.extend(rows)
        for name in names:
            self._replaced_names.append((name[0], self._set_name(name[0], name)))

    def read(
        self, after: int, limit: int, where: Where | None = None, *, newest_first: bool = False
    ) -> Sequence[StoredRow]:
        """Up to `limit` rows numbered above `after` that match `where`, in order."""
        with self._mutex:
            positions = range(bisect_right(self.rows, after, key=_seq), len(self.rows))
            rows = (self.rows[at] for at in (reversed(positions) if newest_first else positions))
            if where:
                column, value = _POSITION[where[0]], where[1]
                rows = (row for row in rows if row[column] == value)
            return list(islice(rows, limit))

    def read_names(self, by: Literal["id", "name"], values: Collection[str]) -> Sequence[StoredName]:
        """The stored names whose `id` or `name`, as `by` says, is among `values`."""
        with self._mutex:
            ids = values if by == "id" else [self._ids.get(value, "") for value in values]
            return [self.names[id] for id in ids if id in self.names]

    def blank(self, seqs: Collection[int], ids: Collection[str], tombstone: str) -> None:
        """Replace these rows' payloads, and these names, with the tombstone."""
        for seq in seqs:
            position = bisect_right(self.rows, seq, key=_seq) - 1
            row = self.rows[position]
            self._replaced.append((position, row))
            self.rows[position] = (*row[: Col.PAYLOAD], tombstone)
        for id in ids:
            self._replaced_names.append((id, self._set_name(id, (id, "", f"{tombstone}:{id}"))))

    def _set_name(self, id: str, name: StoredName | None) -> StoredName | None:
        if old := self.names.pop(id, None):
            self._ids.pop(old[2], None)
        if name:
            self.names[id] = name
            self._ids[name[2]] = id
        return old


def stream(store: AuditStore, after: int = 0, where: Where | None = None) -> Iterator[StoredRow]:
    """Yield every matching row, reading a page at a time with no database cursor open between pages."""
    page = 1000
    while True:
        rows = store.read(after, page, where)
        yield from rows
        if len(rows) < page:
            return
        after = rows[-1][Col.SEQ]


def head(store: AuditStore) -> tuple[int, str] | None:
    """The number and hash of the last row."""
    rows = store.read(0, 1, newest_first=True)
    return (rows[0][Col.SEQ], rows[0][Col.HASH]) if rows else None
