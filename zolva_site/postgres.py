"""Has PostgreSQL notice a replica that froze or vanished, in ways that also work through a pooler.

A pooler refuses start-up options, and in transaction mode it gives each transaction any of its connections.
"""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db.backends.base.base import BaseDatabaseWrapper
from psycopg.pq import TransactionStatus

# Behind a pooler these reach only its own connection to PostgreSQL, where they do no harm.
_KEEPALIVES = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 5"


def install(connection: BaseDatabaseWrapper, **_: object) -> None:
    """Receives `connection_created`, which is sent again each time a thread reconnects."""
    if connection.vendor != "postgresql" or not settings.ZOLVA_POSTGRES_TIMEOUTS:
        return
    with connection.wrap_database_errors:
        connection.connection.execute(_KEEPALIVES)
    if _limit_idle_time not in connection.execute_wrappers:
        # First, because `execute_wrapper()` removes the last.
        connection.execute_wrappers.insert(0, _limit_idle_time)


def _limit_idle_time(
    execute: Callable[..., Any], sql: str, params: Any, many: bool, context: dict[str, Any]
) -> Any:
    """Before a transaction's first statement. A frozen replica could otherwise hold its locks for ever."""
    database = context["connection"]
    driver = database.connection
    if not driver.autocommit and driver.pgconn.transaction_status == TransactionStatus.IDLE:
        with database.wrap_database_errors:
            driver.execute("SET LOCAL idle_in_transaction_session_timeout = '10s'")
    return execute(sql, params, many, context)
