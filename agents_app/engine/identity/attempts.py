"""Stores that count failed attempts at verification across conversations."""

import asyncio
import hmac
import secrets
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Protocol

#: The store's name in `TurnContext.stores`.
ATTEMPTS = "identity_attempts"
#: The longest `identity.window_minutes`. An older attempt counts under no setting, so stores delete it.
LONGEST_WINDOW = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class AttemptLimit:
    """No more than `attempts` failures after `since`."""

    attempts: int
    since: datetime


class AttemptStore(Protocol):
    """The interface for counting failed attempts at verification across conversations.

    A key may hold a phone number or a customer's reference, so a durable store keeps only a keyed hash of it.
    """

    async def add(self, keys: Sequence[str], session_id: str, at: datetime, limit: AttemptLimit) -> int:
        """Add a failure to each key that is under the limit, as one atomic step, and then return `count`."""

    async def count(self, keys: Sequence[str], since: datetime) -> int:
        """The most failures that any one of the keys has had after `since`."""


class MemoryAttempts:
    """Keeps the counts until the process ends."""

    def __init__(self) -> None:
        self._secret = secrets.token_bytes(32)
        #: By the key's hash. The key that failed last is last.
        self._failures: dict[str, list[datetime]] = {}

    async def add(self, keys: Sequence[str], session_id: str, at: datetime, limit: AttemptLimit) -> int:
        self._forget_until(at - LONGEST_WINDOW)
        for digest in _digests(self._secret, keys):
            if len(recent := self._recent(digest, limit.since)) < limit.attempts:
                self._failures.pop(digest, None)
                self._failures[digest] = [*recent, at]
        return await self.count(keys, limit.since)

    async def count(self, keys: Sequence[str], since: datetime) -> int:
        return max((len(self._recent(digest, since)) for digest in _digests(self._secret, keys)), default=0)

    def _recent(self, digest: str, since: datetime) -> list[datetime]:
        return [at for at in self._failures.get(digest, ()) if at > since]

    def _forget_until(self, until: datetime) -> None:
        while self._failures and self._failures[oldest := next(iter(self._failures))][-1] <= until:
            del self._failures[oldest]


class SqliteAttempts:
    """Keeps the counts in a SQLite file, which several processes may share. It adds its tables when used."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    async def add(self, keys: Sequence[str], session_id: str, at: datetime, limit: AttemptLimit) -> int:
        return await asyncio.to_thread(self._add, keys, at, limit)

    async def count(self, keys: Sequence[str], since: datetime) -> int:
        return await asyncio.to_thread(self._count, keys, since)

    def _add(self, keys: Sequence[str], at: datetime, limit: AttemptLimit) -> int:
        with closing(self._begin()) as db, db:
            db.execute("DELETE FROM zolva_attempts WHERE at <= ?", [(at - LONGEST_WINDOW).timestamp()])
            digests = _digests(_secret_in(db), keys)
            for digest in digests:
                if _failures_in(db, digest, limit.since) < limit.attempts:
                    db.execute("INSERT INTO zolva_attempts VALUES (?, ?)", [digest, at.timestamp()])
            return max((_failures_in(db, digest, limit.since) for digest in digests), default=0)

    def _count(self, keys: Sequence[str], since: datetime) -> int:
        with closing(self._begin()) as db, db:
            return max((_failures_in(db, each, since) for each in _digests(_secret_in(db), keys)), default=0)

    def _begin(self) -> sqlite3.Connection:
        """A connection that holds the write lock."""
        self.path.touch(mode=0o600)
        db = sqlite3.connect(self.path, timeout=20, isolation_level=None)
        try:
            db.executescript(
                """PRAGMA synchronous=FULL;
                BEGIN IMMEDIATE;
                CREATE TABLE IF NOT EXISTS zolva_attempts (digest TEXT NOT NULL, at REAL NOT NULL);
                CREATE INDEX IF NOT EXISTS zolva_attempts_digest ON zolva_attempts (digest, at);
                CREATE TABLE IF NOT EXISTS zolva_attempts_secret (secret BLOB NOT NULL);"""
            )
        except BaseException:
            db.close()
            raise
        return db


def _secret_in(db: sqlite3.Connection) -> bytes:
    if stored := db.execute("SELECT secret FROM zolva_attempts_secret").fetchone():
        return bytes(stored[0])
    secret = secrets.token_bytes(32)
    db.execute("INSERT INTO zolva_attempts_secret VALUES (?)", [secret])
    return secret


def _failures_in(db: sqlite3.Connection, digest: str, since: datetime) -> int:
    query = "SELECT count(*) FROM zolva_attempts WHERE digest = ? AND at > ?"
    return int(db.execute(query, [digest, since.timestamp()]).fetchone()[0])


def _digests(secret: bytes, keys: Sequence[str]) -> set[str]:
    return {hmac.digest(secret, key.encode(errors="replace"), "sha256").hex() for key in keys}
