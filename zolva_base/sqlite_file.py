"""The base class of the embedded stores that keep their data in a SQLite file."""

import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar


def fetch_all(connection: sqlite3.Connection, sql: str, parameters: Sequence[Any]) -> list[Any]:
    """Run a query. Invalid UTF-8 is replaced, not raised, so that the caller can report the damaged row."""
    try:
        return connection.execute(sql, parameters).fetchall()
    except sqlite3.OperationalError as error:
        if not str(error).startswith("Could not decode"):
            raise
    connection.text_factory = lambda raw: raw.decode(errors="replace")
    try:
        return connection.execute(sql, parameters).fetchall()
    finally:
        connection.text_factory = str


class SqliteFile:
    """Safe to share between threads, and to open from several processes."""

    #: What error messages call this kind of store.
    _noun: ClassVar[str]
    #: The exception to raise when the file cannot be used.
    _error: ClassVar[type[Exception]]
    #: A table whose presence shows that a file holds this kind of store.
    _table: ClassVar[str]

    def __init__(self, path: str | Path, *, create: bool = True) -> None:
        self.path = Path(path).absolute()
        self._mutex = threading.RLock()
        if not create and not self.path.is_file():
            raise self._error(f"There is no {self._noun} at {path}.")
        with self._reporting():
            if not self.path.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch(0o600)
            self._db = sqlite3.connect(self.path, timeout=30, isolation_level=None, check_same_thread=False)
        self._closer = weakref.finalize(self, self._db.close)
        self._run("PRAGMA synchronous=FULL")
        self._run("PRAGMA secure_delete=ON")
        if not self._has_table():
            if not create:
                raise self._error(f"{path} holds no {self._noun}.")
            self._create()

    def _create(self) -> None:
        """Create the tables. Another process may be creating them at the same time."""
        raise NotImplementedError

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Run the block in one transaction that holds the file's write lock."""
        with self._mutex:
            self._run("BEGIN IMMEDIATE")
            try:
                yield
                self._run("COMMIT")
            except BaseException:
                self._db.rollback()
                raise

    def close(self) -> None:
        """Close the file. It is safe to call this more than once."""
        with self._mutex:
            self._closer()

    def _has_table(self) -> bool:
        return bool(self._run("SELECT 1 FROM sqlite_master WHERE name = ?", [self._table]))

    def _run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._mutex, self._reporting():
            # Fail if the file was deleted. SQLite would keep writing to it, and those rows would be lost.
            self.path.stat()
            return fetch_all(self._db, sql, parameters)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._error(f"The {self._noun} {self.path} cannot be used: {error}") from error
