"""Where failures are kept. A store only locks, writes and reads."""

import threading
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

from feedback_app.engine.failures import Failure, FeedbackError, Status
from zolva_base.sqlite_file import SqliteFile

PAGE = 100


class FailureStore(Protocol):
    """The interface for keeping a `FeedbackQueue`'s failures in storage of your own."""

    def lock(self) -> AbstractContextManager[None]:
        """A transaction: nobody else changes a failure read in it, and its writes are all or nothing."""

    def put(self, failure: Failure) -> None:
        """Insert, or replace the failure with this id."""

    def get(self, failure_id: str) -> Failure | None:
        """The failure with this id, or None."""

    def with_key(self, key: str) -> Failure | None:
        """The failure whose `key` this is, or None."""

    def scan(self, status: Status | None = None) -> Iterator[Failure]:
        """The failures with this status, or all of them, in order of arrival. Read a few at a time."""

    def delete(self, failure_ids: Collection[str]) -> None:
        """Delete the failures with these ids."""


class InMemoryFailureStore:
    def __init__(self) -> None:
        self._mutex = threading.RLock()
        self._bodies: dict[str, str] = {}
        self._ids: dict[str, str] = {}

    @contextmanager
    def lock(self) -> Iterator[None]:
        with self._mutex:
            before = dict(self._bodies)
            try:
                yield
            except BaseException:
                self._bodies = before
                raise

    def put(self, failure: Failure) -> None:
        with self._mutex:
            self._bodies[failure.id] = failure.model_dump_json()
            self._ids[failure.key] = failure.id

    def get(self, failure_id: str) -> Failure | None:
        body = self._bodies.get(failure_id)
        return None if body is None else Failure.model_validate_json(body)

    def with_key(self, key: str) -> Failure | None:
        return self.get(self._ids.get(key, ""))

    def scan(self, status: Status | None = None) -> Iterator[Failure]:
        found = map(Failure.model_validate_json, list(self._bodies.values()))
        return (failure for failure in found if status in (None, failure.status))

    def delete(self, failure_ids: Collection[str]) -> None:
        with self._mutex:
            for failure_id in failure_ids:
                self._bodies.pop(failure_id, None)


class SqliteFailureStore(SqliteFile):
    """Keeps failures in a SQLite file.

    It has no write-ahead log and zeroes deleted pages, so an erased failure leaves no copy behind.
    """

    _noun, _error, _table = "failure queue", FeedbackError, "zolva_failures"

    def _create(self) -> None:
        self._run(
            "CREATE TABLE IF NOT EXISTS zolva_failures (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,"
            " key TEXT NOT NULL UNIQUE, status TEXT NOT NULL, body TEXT NOT NULL)"
        )

    def put(self, failure: Failure) -> None:
        self._run(
            "INSERT INTO zolva_failures (id, key, status, body) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET status = excluded.status, body = excluded.body",
            [failure.id, failure.key, failure.status, failure.model_dump_json()],
        )

    def get(self, failure_id: str) -> Failure | None:
        return _first(self._run("SELECT body FROM zolva_failures WHERE id = ?", [failure_id]))

    def with_key(self, key: str) -> Failure | None:
        return _first(self._run("SELECT body FROM zolva_failures WHERE key = ?", [key]))

    def scan(self, status: Status | None = None) -> Iterator[Failure]:
        after = 0
        sql = "SELECT seq, body FROM zolva_failures WHERE seq > ? AND status = coalesce(?, status)"
        while rows := self._run(f"{sql} ORDER BY seq LIMIT ?", [after, status, PAGE]):
            yield from (Failure.model_validate_json(body) for _, body in rows)
            after = rows[-1][0]

    def delete(self, failure_ids: Collection[str]) -> None:
        for failure_id in failure_ids:
            self._run("DELETE FROM zolva_failures WHERE id = ?", [failure_id])


def _first(rows: list[Any]) -> Failure | None:
    return Failure.model_validate_json(rows[0][0]) if rows else None
