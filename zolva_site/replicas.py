"""Checks that all the servers and workers of one PostgreSQL database use the same secret key.

Each process names its connections after a fingerprint of its key, and compares the other connections' names
when it starts. Nothing is stored, so to replace a lost key, stop every process and start with a new one.
"""

import asyncio
import time

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection, transaction
from django.utils.crypto import salted_hmac

from agents_app.server import clock, database

_PREFIX = "zolva key "
#: How long to watch connections behind a pooler. A running process makes several queries a second.
_WATCH_SECONDS = 2
_NAMES = "SELECT application_name FROM pg_stat_activity WHERE datname = current_database()"


def join() -> None:
    """Name this process's connections, and refuse to start if another process uses a different key."""
    if connection.vendor == "postgresql":
        connection.settings_dict["OPTIONS"]["application_name"] = _connection_name(settings.SECRET_KEY)
        # A reader thread keeps its connection open, so the next process to start will see this one.
        asyncio.run(database.read(_check_other_replicas))


def _connection_name(key: str) -> str:
    return _PREFIX + salted_hmac("zolva.replicas", "", key, algorithm="sha256").hexdigest()[:16]


def _check_other_replicas() -> None:
    running = {name for name in _connected_names() if name and name.startswith(_PREFIX)}
    accepted = {_connection_name(key) for key in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)}
    if running - accepted:
        raise ImproperlyConfigured(
            "A server or worker with another secret key is running on this database, so sign-ins and web "
            "chat tokens would fail between the two. Give every replica the same ZOLVA_SECRET_KEY. "
            "While you change it, list the other one in ZOLVA_SECRET_KEY_FALLBACKS."
        )
    clock.compare()


def _connected_names() -> set[str]:
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        if cursor.fetchone()[0] == connection.connection.info.backend_pid:
            cursor.execute(_NAMES)
            return {name for [name] in cursor.fetchall()}
        # A pooler is in between. Its connections keep the name of whoever used them last, even if that
        # process has stopped, so only those that are used during this transaction count.
        names: set[str] = set()
        watch_until = time.monotonic() + _WATCH_SECONDS
        while time.monotonic() < watch_until:
            time.sleep(0.1)
            cursor.execute("SELECT pg_stat_clear_snapshot()")
            cursor.execute(f"{_NAMES} AND (state <> 'idle' OR state_change > transaction_timestamp())")
            names |= {name for [name] in cursor.fetchall()}
        return names
