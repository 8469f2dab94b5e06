"""Only a few requests may run in Django at once, and each holds a slot. This is a view's access to its slot.

`zolva_site.view_queue` hands out the slots. Code that runs outside a server's request has none.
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
    """Let this request take longer than `ZOLVA_DATABASE_SECONDS`. For a REST call that is slow by nature."""
    if slot := current.get():
        slot.has_deadline = False


class TooManyWaiting(Exception):
    """The limit on requests that wait for one external service has been reached."""


class ExternalCallLimiter:
    """Limits how many requests wait for one external service, such as a model. They release their slots."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting = 0

    @contextmanager
    def waiting(self, limit: int) -> Iterator[None]:
        """Release this request's slot, or raise `TooManyWaiting` if `limit` others are already waiting."""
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
    """Make a view's queries fail once its caller has been sent a 503, so that its transaction rolls back.

    It is a receiver of the `connection_created` signal.
    """
    if current.get() and _fail_if_expired not in connection.execute_wrappers:
        # Insert at the front, because Django's `execute_wrapper()` removes the last wrapper when it exits.
        connection.execute_wrappers.insert(0, _fail_if_expired)


def _fail_if_expired(execute: Callable[..., Any], *statement: Any) -> Any:
    _require_time_left()
    result = execute(*statement)
    _require_time_left()
    return result


def _require_time_left() -> None:
    slot = current.get()
    if slot and slot.expired:
        raise OperationalError("The request ran out of time.")
