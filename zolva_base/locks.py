"""A lock across processes, for work that spans several transactions."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.db import DEFAULT_DB_ALIAS, connections

_RETRY_SECONDS = 0.1


class LockTimeout(Exception):
    """Another process held the lock for the whole wait."""


@contextmanager
def postgres_lock(key: int, *, wait_seconds: float) -> Iterator[None]:
    """Hold an advisory lock until the block or the process ends.

    A session-level lock would leak behind a pooler in transaction mode. This takes a transaction-level lock
    instead, on a second connection whose transaction stays open and does nothing else.
    """
    deadline = time.monotonic() + wait_seconds
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as holder:
        holder.set_autocommit(False)
        with holder.cursor() as cursor:
            while True:
                cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
                cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [key])
                if cursor.fetchone()[0]:
                    break
                # End the transaction between attempts. Otherwise the waiting processes could use up the
                # pooler's connections, and the process that has the lock needs those to finish.
                holder.rollback()
                if time.monotonic() > deadline:
                    raise LockTimeout
                time.sleep(_RETRY_SECONDS)
        try:
            yield
        finally:
            holder.rollback()
