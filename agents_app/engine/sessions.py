"""Where an embedded app keeps its conversations."""

import asyncio
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Protocol

from agents_app.engine.bridge.types import Message


class SessionStore(Protocol):
    """The interface for storing an embedded app's conversations.

    A store must keep every field of each `Message`, and keep the messages in order.
    """

    async def history(self, session_id: str) -> list[Message]:
        """Every entry appended so far, oldest first. Empty for an unknown session."""

    async def append(self, session_id: str, messages: Sequence[Message]) -> None:
        """Add `messages` to the end of the conversation."""


class InMemorySessionStore:
    """Keeps conversations in memory until the process ends. This is the default store."""

    def __init__(self) -> None:
        self._sessions: dict[str, list[Message]] = {}

    async def history(self, session_id: str) -> list[Message]:
        return list(self._sessions.get(session_id, ()))

    async def append(self, session_id: str, messages: Sequence[Message]) -> None:
        kept = (message.model_copy(update={"raw": None}) for message in messages)
        self._sessions.setdefault(session_id, []).extend(kept)


class SqliteSessionStore:
    """Keeps conversations in a SQLite file, unencrypted."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.path.touch(mode=0o600)
        with closing(self._connect()) as db:
            db.executescript(
                """PRAGMA journal_mode=WAL;
                CREATE TABLE IF NOT EXISTS zolva_messages (
                    id INTEGER PRIMARY KEY, session_id TEXT NOT NULL, message TEXT NOT NULL);
                CREATE INDEX IF NOT EXISTS zolva_messages_session ON zolva_messages (session_id, id);"""
            )

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.path, timeout=20, isolation_level="IMMEDIATE")
        db.execute("PRAGMA synchronous=FULL")
        return db

    async def history(self, session_id: str) -> list[Message]:
        return await asyncio.to_thread(self._read, session_id)

    async def append(self, session_id: str, messages: Sequence[Message]) -> None:
        await asyncio.to_thread(self._write, [(session_id, entry.model_dump_json()) for entry in messages])

    def _read(self, session_id: str) -> list[Message]:
        with closing(self._connect()) as db:
            rows = db.execute(
                "SELECT message FROM zolva_messages WHERE session_id = ? ORDER BY id", [session_id]
            )
            return [Message.model_validate_json(text) for (text,) in rows]

    def _write(self, rows: list[tuple[str, str]]) -> None:
        with closing(self._connect()) as db, db:
            db.executemany("INSERT INTO zolva_messages (session_id, message) VALUES (?, ?)", rows)
