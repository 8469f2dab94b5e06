"""A deadline on every call to a checkpoint sink, which may be a network share or a bank's own client."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, TypeVar

from audit_app.engine.rows import AuditError
from audit_app.engine.sinks import CheckpointSink

T = TypeVar("T")

THREAD_NAME = "zolva-checkpoint-sink"
#: While a call hangs, the next call is allowed only after this long. The wait doubles with each call that
#: hangs, so that few threads pile up.
_RETRY_SECONDS = 30

_Calls = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]


class SinkTimeoutError(AuditError):
    pass


class SinkWithDeadline:
    """Wraps a sink, and raises `SinkTimeoutError` if a call takes longer than `seconds`.

    While that call hangs, further calls of the same method raise at once, apart from an occasional retry.
    """

    def __init__(self, sink: CheckpointSink, seconds: float) -> None:
        self._sink, self._seconds = sink, seconds
        self._mutex = threading.Lock()
        #: For each method, the calls that timed out and when they did.
        self._hanging: dict[str, list[tuple[Future[Any], float]]] = {"put": [], "epochs": [], "notes": []}

    def __str__(self) -> str:
        return str(self._sink)

    def put(self, epoch: int, size: int, note: str) -> None:
        with _own_thread() as calls:
            self._call("put", calls, lambda: self._sink.put(epoch, size, note))

    def epochs(self) -> list[int]:
        with _own_thread() as calls:
            return self._call("epochs", calls, self._sink.epochs)

    def notes(self, epoch: int, *, after: int = -1, newest_first: bool = False) -> Iterator[tuple[int, str]]:
        def start() -> Iterator[tuple[int, str]]:
            return iter(self._sink.notes(epoch, after=after, newest_first=newest_first))

        with _own_thread() as calls:
            notes = self._call("notes", calls, start)
            while entry := self._call("notes", calls, lambda: next(notes, None)):
                yield entry

    def _call(self, method: str, calls: _Calls, work: Callable[[], T]) -> T:
        if not self._must_wait(method):
            answer: Future[T] = Future()
            calls.put((work, answer))
            if wait([answer], self._seconds).done:
                return answer.result()
            with self._mutex:
                self._hanging[method].append((answer, time.monotonic()))
        raise SinkTimeoutError(f"The checkpoint sink has not answered within {self._seconds:g} seconds.")

    def _must_wait(self, method: str) -> bool:
        with self._mutex:
            hanging = [(answer, at) for answer, at in self._hanging[method] if not answer.done()]
            self._hanging[method] = hanging
            if not hanging:
                return False
            _, latest_timeout = hanging[-1]
            backoff: int = _RETRY_SECONDS * 2 ** (len(hanging) - 1)
            return time.monotonic() - latest_timeout < backoff


@contextmanager
def _own_thread() -> Iterator[_Calls]:
    """Start a daemon thread that runs the calls put on the yielded queue.

    An executor would not do: its threads keep the process from exiting while a call hangs.
    """
    calls: _Calls = SimpleQueue()

    def serve() -> None:
        while call := calls.get():
            work, answer = call
            try:
                answer.set_result(work())
            except Exception as error:
                answer.set_exception(error)

    threading.Thread(target=serve, name=THREAD_NAME, daemon=True).start()
    try:
        yield calls
    finally:
        calls.put(None)
