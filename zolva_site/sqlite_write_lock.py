"""Makes a process's threads take turns at SQLite's one write lock.

SQLite has no queue: a waiting writer only tries again now and then. Under load the runtime's writer takes the
lock back as soon as it commits, and staff actions and background jobs could wait for many seconds. So whoever
is waiting holds the turnstile, and the others cannot ask for the lock until that one has had it.
"""

import threading
from collections.abc import Callable
from typing import Any

from django.db import DEFAULT_DB_ALIAS
from django.db.backends.base.base import BaseDatabaseWrapper

#: Then a thread asks regardless, so that time-outs do not add up while another process holds the lock.
PATIENCE_SECONDS = 2
_WRITES = ("BEGIN", "INSERT", "UPDATE", "DELETE")
_turnstile = threading.Lock()


def install(connection: BaseDatabaseWrapper, **_: object) -> None:
    """Receives `connection_created`, which is sent again each time a thread reconnects."""
    ours = connection.vendor == "sqlite" and connection.alias == DEFAULT_DB_ALIAS
    if ours and _in_turn not in connection.execute_wrappers:
        # First, because `execute_wrapper()` removes the last.
        connection.execute_wrappers.insert(0, _in_turn)


def _in_turn(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: dict[str, Any]) -> Any:
    asking = not context["connection"].connection.in_transaction and sql.startswith(_WRITES)
    held = asking and _turnstile.acquire(timeout=PATIENCE_SECONDS)
    try:
        return execute(sql, params, many, context)
    finally:
        if held:
            _turnstile.release()
