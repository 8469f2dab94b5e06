"""A request's slot among the few that Django runs at once, as its view sees it.

`zolva_site.view_queue` gives the slots out. Outside a server's request there is none.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from django.db import OperationalError
from django.db.backends.base.base import BaseDatabaseWrapper


@dataclass
class Slot:
    #: Lets the next request run. Any thread may call it, and more than once.
    release: Callable[[], object]
    has_deadline: bool
    #: The deadline passed, and the caller has been sent a 503.
    expired: bool = False


current: ContextVar[Slot | None] = ContextVar("slot", default=None)


def lift_deadline() -> None:
    """For a REST call that may rightly take longer than `ZOLVA_DATABASE_SECONDS`."""
    if slot := current.get():
        slot.has_deadline = False


class TooManyWaiting(Exception):
    pass


class SlowCalls:
    """One kind of wait for another service, such as a model. It has its own limit, and holds no slot."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting = 0

    @contextmanager
    def waiting(self, limit: int) -> Iterator[None]:
        """Give up this request's slot, or raise `TooManyWaiting` if `limit` others wait already."""
        with self._lock:
            if self._waiting >= limit:
                raise TooManyWaiting
            self._waiting += 1
        try:
            if slot := current.get():
                slot.release()
            yield
        finally:
            with self._lock:
                self._waiting -= 1


def stop_expired_requests(connection: BaseDatabaseWrapper, **_: object) -> None:
    """Receives `connection_created`. A view whose caller got a 503 fails, so its transaction rolls back."""
    if current.get() and _unless_expired not in connection.execute_wrappers:
        # First, because `execute_wrapper()` removes the last.
        connection.execute_wrappers.insert(0, _unless_expired)


def _unless_expired(execute: Callable[..., Any], *statement: Any) -> Any:
    _require_time_left()
    result = execute(*statement)
    _require_time_left()
    return result


def _require_time_left() -> None:
    if (slot := current.get()) and slot.expired:
        raise OperationalError("The request ran out of time.")
