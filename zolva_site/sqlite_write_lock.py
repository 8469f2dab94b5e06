"""Stops one thread from starving the others of SQLite's single write lock.

SQLite has no queue: a waiting writer just retries now and then. Under load, the runtime's writer takes the
lock again as soon as it commits, so staff actions and background jobs could wait for many seconds. To prevent
that, a thread holds `_next_writer` while it waits for the write lock. No other thread of the process can ask
for the write lock until that thread has got it.
"""

import threading
from collections.abc import Callable
from typing import Any

from django.db import DEFAULT_DB_ALIAS
from django.db.backends.base.base import BaseDatabaseWrapper

#: After this long a thread asks SQLite anyway, so timeouts do not add up if another process has the lock.
PATIENCE_SECONDS = 2
_WRITES = ("BEGIN", "INSERT", "UPDATE", "DELETE")
_next_writer = threading.Lock()


def install(connection: BaseDatabaseWrapper, **_: object) -> None:
    """Receives `connection_created`, which is sent again each time a thread reconnects."""
    is_main_sqlite = connection.vendor == "sqlite" and connection.alias == DEFAULT_DB_ALIAS
    if is_main_sqlite and _wait_for_earlier_writer not in connection.execute_wrappers:
        # Insert at the front, because Django's `execute_wrapper()` removes the last wrapper when it exits.
        connection.execute_wrappers.insert(0, _wait_for_earlier_writer)


def _wait_for_earlier_writer(
    execute: Callable[..., Any], sql: str, params: Any, many: bool, context: dict[str, Any]
) -> Any:
    needs_write_lock = not context["connection"].connection.in_transaction and sql.startswith(_WRITES)
    acquired = needs_write_lock and _next_writer.acquire(timeout=PATIENCE_SECONDS)
    try:
        return execute(sql, params, many, context)
    finally:
        if acquired:
            _next_writer.release()
