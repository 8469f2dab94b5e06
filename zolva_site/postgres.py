"""Sets timeouts so that PostgreSQL disconnects a replica that has frozen or vanished.

They are set with SQL, so that they also work through a pooler. A pooler refuses start-up options, and in
transaction mode it may run each transaction on a different connection.
"""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db.backends.base.base import BaseDatabaseWrapper
from psycopg.pq import TransactionStatus

# Behind a pooler, these apply only to the pooler's own connection to PostgreSQL, where they are harmless.
_KEEPALIVES = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 5"


def install(connection: BaseDatabaseWrapper, **_: object) -> None:
    """Receives `connection_created`, which is sent again each time a thread reconnects."""
    if connection.vendor != "postgresql" or not settings.ZOLVA_POSTGRES_TIMEOUTS:
        return
    with connection.wrap_database_errors:
        connection.connection.execute(_KEEPALIVES)
    if _limit_idle_time not in connection.execute_wrappers:
        # Insert at the front, because Django's `execute_wrapper()` removes the last wrapper when it exits.
        connection.execute_wrappers.insert(0, _limit_idle_time)


def _limit_idle_time(
    execute: Callable[..., Any], sql: str, params: Any, many: bool, context: dict[str, Any]
) -> Any:
    """Set an idle timeout as each transaction begins, so that a frozen replica cannot keep its locks."""
    database = context["connection"]
    driver = database.connection
    if not driver.autocommit and driver.pgconn.transaction_status == TransactionStatus.IDLE:
        with database.wrap_database_errors:
            driver.execute("SET LOCAL idle_in_transaction_session_timeout = '10s'")
    return execute(sql, params, many, context)
