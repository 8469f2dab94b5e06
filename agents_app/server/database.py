"""Database access from the event loop: one writer thread that commits jobs in groups, and two readers.

No turn holds a thread, connection or transaction while it waits for a model.
"""

import asyncio
import queue
import threading
import time
import zlib
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from types import SimpleNamespace
from typing import Any, TypeVar

from django.conf import settings
from django.db import Error, IntegrityError, OperationalError, connection, transaction

from agents_app.engine.inputs import InputError
from agents_app.engine.orchestrator import TakenOver
from audit_app.engine.steps import Step
from audit_app.services import record
from zolva_base import storage

T = TypeVar("T")

GROUP_SIZE = 100
#: A task sets this to wait up to `RESTART_WAIT_SECONDS` for an unreachable database. It is for work that is
#: under way, such as a turn, where failing costs more than answering a request with 503.
wait_for_restart = ContextVar("wait_for_restart", default=False)
RESTART_WAIT_SECONDS = 15
#: After a failure to connect, jobs fail at once for this long, so that each does not wait for its own
#: attempt.
_RECONNECT_SECONDS = 0.25
#: The first key of the advisory locks that `_take_order_locks` takes.
_ORDER_LOCKS = int.from_bytes(b"zord")
#: PostgreSQL's error code for a deadlock.
_DEADLOCK = "40P01"
_DEADLOCK_TRIES = 4


class DatabaseUnreachable(OperationalError):
    """There is no connection, or it was lost. From `write`, it means that nothing was written."""


class DatabaseTimeout(OperationalError):
    """The database did not answer within `ZOLVA_DATABASE_SECONDS`."""

    def __init__(self, *, may_commit: bool) -> None:
        #: True if the write had reached its COMMIT, whose outcome is not known.
        self.may_commit = may_commit
        limit = f"{settings.ZOLVA_DATABASE_SECONDS:g} s (ZOLVA_DATABASE_SECONDS)"
        outcome = " What was being stored may still be committed." if may_commit else ""
        super().__init__(f"The database did not answer within {limit}.{outcome}")


class JobDeclined(Exception):
    """A job raises it to decline. What the job wrote is rolled back, and the rest of its group goes ahead."""


_DECLINING_ERRORS = (JobDeclined, InputError, TakenOver)


class _RunAgain(Exception):
    """Rolls a group back, because it holds the writes of a job that was refused or withdrawn."""


class _Stage(Enum):
    OPEN = auto()
    #: The caller timed out, so the job is left out of any COMMIT that has not yet started.
    WITHDRAWN = auto()
    COMMITTING = auto()
    FINISHED = auto()


@dataclass
class _Job:
    run: Callable[[], Any]
    order: str
    future: asyncio.Future[Any]
    stage: _Stage = _Stage.OPEN
    value: Any = None
    error: BaseException | None = None
    steps: list[Step] = field(default_factory=list)


_jobs: queue.SimpleQueue[_Job] = queue.SimpleQueue()
_current = threading.local()
_readers = ThreadPoolExecutor(2, thread_name_prefix="zolva-read")
_start_lock = threading.Lock()
_writer: threading.Thread | None = None
_next_connect_at = 0.0
#: Held to change a job's stage, so that a job cannot be withdrawn just as its COMMIT starts.
_stage_lock = threading.Lock()
_group_started: float | None = None


async def write(job: Callable[[], T], *, order: str = "") -> T:
    """Run `job` in the next group commit, and return its result once that commit is durable.

    A job is run again if another in its group fails, so it may change nothing but the database. If it raises,
    nothing that it wrote is kept. After `DatabaseTimeout`, the job is committed only if its COMMIT had
    already started.

    `order` names what the job locks, such as a conversation's id. Every replica runs jobs sorted by it, which
    prevents deadlocks. Jobs without an `order` run last, and should not wait for any row.
    """
    global _writer
    if _writer is None:
        with _start_lock:
            if _writer is None:
                _writer = threading.Thread(target=_write_groups, name="zolva-write", daemon=True)
                _writer.start()

    async def submit() -> T:
        loop = asyncio.get_running_loop()
        future: asyncio.Future[T] = loop.create_future()
        queued = _Job(job, order, future)
        _jobs.put(queued)
        deadline = loop.call_later(settings.ZOLVA_DATABASE_SECONDS, _time_out, queued)
        try:
            return await future
        finally:
            deadline.cancel()

    return await _with_retries(submit)


def _time_out(job: _Job) -> None:
    with _stage_lock:
        stage = job.stage
        job.stage = _Stage.WITHDRAWN
    if stage is _Stage.FINISHED:
        _resolve_futures([job])
    elif not job.future.done():
        job.future.set_exception(DatabaseTimeout(may_commit=stage is _Stage.COMMITTING))


async def read(job: Callable[[], T]) -> T:
    """Run `job` on a reader thread, and return its result."""

    async def submit() -> T:
        reading = _readers.submit(_read, job)
        try:
            async with asyncio.timeout(settings.ZOLVA_DATABASE_SECONDS):
                return await asyncio.wrap_future(reading)
        except TimeoutError:
            # The query finished in time, and it was the event loop that was slow.
            if reading.done() and not reading.cancelled():
                return reading.result()
            raise DatabaseTimeout(may_commit=False) from None

    return await _with_retries(submit)


def require_progress() -> None:
    """A readiness check: raise if the writer is stuck, which a new connection would not reveal."""
    started = _group_started
    if started is not None and time.monotonic() - started > settings.ZOLVA_DATABASE_SECONDS:
        raise DatabaseTimeout(may_commit=False)


async def _with_retries(attempt: Callable[[], Awaitable[T]]) -> T:
    give_up = time.monotonic() + RESTART_WAIT_SECONDS
    while True:
        try:
            return await attempt()
        except DatabaseUnreachable:
            if not wait_for_restart.get() or time.monotonic() > give_up:
                raise
        await asyncio.sleep(_RECONNECT_SECONDS)


def _read(job: Callable[[], T]) -> T:
    try:
        return reconnecting(job)
    except DatabaseUnreachable:  # The connection may date from before a restart, so try a new one.
        return reconnecting(job)


def audit(steps: Sequence[Step]) -> None:
    """Record audit steps in this transaction.

    In a group commit or in `atomic`, they are written at the end, so that the audit log's lock is taken last.
    """
    if (job := getattr(_current, "job", None)) is not None:
        job.steps.extend(steps)
    elif steps:
        record(*steps)


@contextmanager
def atomic() -> Iterator[None]:
    """Like `transaction.atomic`, but steps given to `audit` are written at the end of the block."""
    outer = getattr(_current, "job", None)
    own = SimpleNamespace(steps=[])
    with transaction.atomic():
        _current.job = own
        try:
            yield
        finally:
            _current.job = outer
        audit(own.steps)


def reconnecting(job: Callable[[], T]) -> T:
    """Run `job` on this thread's long-lived connection.

    After a database error, close the connection so that the next job gets a new one.
    """
    held = connection.connection or _connect()
    try:
        return job()
    except Error as error:
        storage.record_fault(error)
        lost = getattr(held, "closed", False)
        with suppress(Error):
            connection.close()
        if lost:
            raise DatabaseUnreachable(*error.args) from error
        raise


def _connect() -> object:
    global _next_connect_at
    if time.monotonic() < _next_connect_at:
        raise DatabaseUnreachable("It could not be reached a moment ago.")
    try:
        connection.ensure_connection()
    except OperationalError as error:
        storage.record_fault(error)
        _next_connect_at = time.monotonic() + _RECONNECT_SECONDS
        raise DatabaseUnreachable(*error.args) from error
    return connection.connection


def _write_groups() -> None:
    global _group_started
    while True:
        group = [_jobs.get()]
        while len(group) < GROUP_SIZE and not _jobs.empty():
            group.append(_jobs.get())
        group.sort(key=lambda job: (not job.order, job.order))
        _group_started = time.monotonic()
        if not _commit(group):
            for job in group:  # Retry each alone, so that one bad write fails no other.
                _commit_alone(job)
        _group_started = None
        for loop in {job.future.get_loop() for job in group}:
            with suppress(RuntimeError):  # The loop has closed, so nobody waits.
                loop.call_soon_threadsafe(
                    _resolve_futures, [job for job in group if job.future.get_loop() is loop]
                )


def _commit_alone(job: _Job) -> None:
    """Commit one job by itself, and try again after a deadlock."""
    for _ in range(_DEADLOCK_TRIES):
        if _commit([job]):
            return
        cause = job.error.__cause__ if job.error else None
        if getattr(cause, "sqlstate", None) != _DEADLOCK:
            return


def _take_order_locks(group: list[_Job]) -> None:
    """On PostgreSQL, take an advisory lock for each job's `order` before any job runs.

    The group then waits for other replicas' groups while it holds no row locks.
    """
    if connection.vendor == "postgresql":
        keys = sorted({zlib.crc32(job.order.encode()) >> 1 for job in group if job.order})
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT pg_advisory_xact_lock(%s, k) FROM unnest(%s::int[]) k", [_ORDER_LOCKS, keys]
            )


def _commit(group: list[_Job]) -> bool:
    """Commit the group. Returns False if it failed with nothing written, so that a retry is safe.

    Jobs rarely decline, so a group first runs without savepoints. If one declines, it runs again with them.
    """
    savepoints = False
    while group := [job for job in group if job.stage is not _Stage.WITHDRAWN]:
        try:
            reconnecting(partial(_transact, group, savepoints=savepoints))
        except _RunAgain:
            if len(group) == 1:
                break
            savepoints = True
        except Exception as error:
            return _fail(group, error)
        else:
            break
    _set_stage(group, _Stage.FINISHED)
    return True


def _transact(group: list[_Job], *, savepoints: bool) -> None:
    for job in group:
        job.steps = []
        job.error = None
    with transaction.atomic():
        _take_order_locks(group)
        for job in group:
            _current.job = job
            try:
                with transaction.atomic() if savepoints else nullcontext():
                    job.value = job.run()
            except _DECLINING_ERRORS as declined:
                job.steps = []
                job.error = declined
                if not savepoints:
                    raise _RunAgain from None
            finally:
                _current.job = None
        audit([step for job in group for step in job.steps])
        with _stage_lock:
            if any(job.stage is _Stage.WITHDRAWN for job in group):
                raise _RunAgain
            for job in group:
                job.stage = _Stage.COMMITTING


def _fail(group: list[_Job], error: Exception) -> bool:
    """Give each job the error. True if a COMMIT's outcome is unknown, so that it must not be retried."""
    committing = any(job.stage is _Stage.COMMITTING for job in group)  # Withdrawn jobs are never retried.
    for job in group:
        # Callers take DatabaseUnreachable to mean that nothing was written, which is unknown during a COMMIT.
        job.error = error.__cause__ if committing and isinstance(error, DatabaseUnreachable) else error
    final = committing and not isinstance(error, IntegrityError)
    _set_stage(group, _Stage.FINISHED if final else _Stage.OPEN)
    return final


def _set_stage(group: list[_Job], stage: _Stage) -> None:
    with _stage_lock:
        for job in group:
            if job.stage is not _Stage.WITHDRAWN:
                job.stage = stage


def _resolve_futures(jobs: list[_Job]) -> None:
    for job in jobs:
        if job.future.done():
            continue
        if job.error is None:
            job.future.set_result(job.value)
        else:
            job.future.set_exception(job.error)
