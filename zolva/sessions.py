"""Stores for embedded use: of conversations, and of failed attempts at verification."""

from agents_app.engine.identity.attempts import AttemptLimit, AttemptStore, SqliteAttempts
from agents_app.engine.sessions import InMemorySessionStore, SessionStore, SqliteSessionStore

__all__ = [
    "AttemptLimit",
    "AttemptStore",
    "InMemorySessionStore",
    "SessionStore",
    "SqliteAttempts",
    "SqliteSessionStore",
]
