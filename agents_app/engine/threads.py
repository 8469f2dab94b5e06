"""Threads for code that may block, in separate pools, so that one hung caller cannot starve another.

Unlike `ThreadPoolExecutor`, it uses daemon threads, so a hung call does not keep the process from exiting.
"""

import asyncio
import contextvars
import inspect
import queue
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")

POOL_SIZE = 64
_IDLE_SECONDS = 60


class _Call(Future[T]):
    """A future that records an attempt to cancel it, since a running thread cannot be stopped."""

    abandoned = False

    def cancel(self) -> bool:
        self.abandoned = True
        return super().cancel()


class Pool:
    """Runs at most `size` calls at once, in order of arrival. Any thread or event loop may use it."""

    def __init__(self, size: int) -> None:
        self._lock = threading.Lock()
        self._free = size
        #: Callers that wait for a thread, in order. The dict serves as an ordered set.
        self._waiting: dict[Future[None], None] = {}
        self._running: set[_Call[Any]] = set()

    @property
    def stuck(self) -> int:
        """The calls that still run although their caller has stopped waiting."""
        with self._lock:
            return sum(call.abandoned for call in self._running)

    async def call(self, function: Callable[[], Any]) -> Any:
        """Call a bank's function: an `async` one on the event loop, and any other on a thread."""
        with await self.reserve(function) as reservation:
            return await reservation.call()

    async def call_on_loop(self, function: Callable[[], Any]) -> Any:
        """Call a bank's function on the event loop, with this pool for what it passes to `to_thread`."""
        return await Reservation(self, function, holds_thread=False).call()

    async def reserve(self, function: Callable[[], Any]) -> "Reservation":
        """Wait until `function` could start at once. Use the result as a context manager."""
        if is_async(function):
            return Reservation(self, function, holds_thread=False)
        granted = self._acquire()
        try:
            if not granted.done():
                await asyncio.wrap_future(granted)
        except asyncio.CancelledError:
            if not granted.cancel():
                self.release()
            raise
        return Reservation(self, function, holds_thread=True)

    def submit(self, function: Callable[[], T]) -> Future[T]:
        """Like `Executor.submit`: run `function` when a thread is free."""
        call: _Call[T] = _Call()

        def start(granted: Future[None]) -> None:
            if not granted.cancelled():
                self._start(function, call)

        granted = self._acquire()
        granted.add_done_callback(start)
        call.add_done_callback(lambda _: granted.cancel())
        return call

    def start(self, function: Callable[[], T]) -> Future[T]:
        """Run `function` on a thread that was reserved, and release the thread afterwards."""
        call: _Call[T] = _Call()
        self._start(function, call)
        return call

    def release(self) -> None:
        """Give a thread to the first caller that still waits, or else mark it free."""
        while True:
            with self._lock:
                if not self._waiting:
                    self._free += 1
                    return
                granted = next(iter(self._waiting))
                del self._waiting[granted]
            if granted.set_running_or_notify_cancel():
                granted.set_result(None)
                return

    @contextmanager
    def as_default(self) -> Iterator[None]:
        """Inside this block, `asyncio.to_thread` uses this pool, if the loop has a `DefaultExecutor`."""
        token = _default.set(self)
        try:
            yield
        finally:
            _default.reset(token)

    def _acquire(self) -> Future[None]:
        """A future that is done once the caller has a thread. Cancel it to stop waiting."""
        granted: Future[None] = Future()
        with self._lock:
            if self._free:
                self._free -= 1
                granted.set_result(None)
                return granted
            self._waiting[granted] = None
        granted.add_done_callback(self._stop_waiting)
        return granted

    def _stop_waiting(self, granted: Future[None]) -> None:
        with self._lock:
            self._waiting.pop(granted, None)

    def _start(self, function: Callable[[], T], call: _Call[T]) -> None:
        try:
            _run_on_thread(partial(self._run, function, call))
        except RuntimeError as error:  # The system allows no more threads.
            self.release()
            if call.set_running_or_notify_cancel():
                call.set_exception(error)

    def _run(self, function: Callable[[], T], call: _Call[T]) -> None:
        with self._lock:
            self._running.add(call)
        try:
            if call.set_running_or_notify_cancel():
                call.set_result(function())
        except StopIteration as error:  # An asyncio future cannot carry it, and would never be done.
            call.set_exception(RuntimeError("StopIteration was raised").with_traceback(error.__traceback__))
        except BaseException as error:
            call.set_exception(error)
        finally:
            with self._lock:
                self._running.discard(call)
            self.release()


class Reservation:
    """Lets one call start without waiting. Leaving the `with` block releases an unused thread."""

    def __init__(self, pool: Pool, function: Callable[[], Any], *, holds_thread: bool) -> None:
        self._pool, self._function, self._holds_thread = pool, function, holds_thread

    def __enter__(self) -> "Reservation":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._holds_thread:
            self._holds_thread = False
            self._pool.release()

    async def call(self) -> Any:
        with self._pool.as_default():
            if self._holds_thread:
                self._holds_thread = False
                running = self._pool.start(partial(contextvars.copy_context().run, self._function))
                value = await asyncio.wrap_future(running)
            else:
                value = self._function()
            return await value if inspect.isawaitable(value) else value


def is_async(function: Callable[..., Any]) -> bool:
    """True for an `async def` function, a `partial` of one, and an object whose `__call__` is one."""
    while isinstance(function, partial):
        function = function.func
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


_pools: dict[tuple[str, str, int], Pool] = {}


def pool(kind: str, name: str, size: int = POOL_SIZE) -> Pool:
    """The process's pool for one user of threads, such as `pool("tool", "pay")`."""
    key = (kind, name, size)
    return _pools.get(key) or _pools.setdefault(key, Pool(size))


def stuck() -> Counter[tuple[str, str]]:
    """By each pool's kind and name: the calls that ran out of time and still hold a thread."""
    counts: Counter[tuple[str, str]] = Counter()
    for (kind, name, _size), each in list(_pools.items()):
        counts[kind, name] += each.stuck
    return counts


_default: contextvars.ContextVar[Pool | None] = contextvars.ContextVar("default_pool", default=None)


class DefaultExecutor(ThreadPoolExecutor):
    """For `loop.set_default_executor`, which accepts only this base class.

    What an `async` tool or hook passes to `asyncio.to_thread` then runs in that tool's or hook's pool.
    So a hung tool cannot use up the default threads, which asyncio also needs for DNS lookups.
    """

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return (_default.get() or pool("server", "default")).submit(partial(fn, *args, **kwargs))


_jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
#: The number of idle threads, less the jobs that are already queued for them.
_idle = threading.Semaphore(0)


def _run_on_thread(job: Callable[[], None]) -> None:
    """Reuse an idle thread, or start one. The pools are what limits their number."""
    if not _idle.acquire(blocking=False):
        threading.Thread(target=_run_jobs, name="zolva-pool", daemon=True).start()
    _jobs.put(job)


def _run_jobs() -> None:
    """The body of a worker thread. It ends after `_IDLE_SECONDS` without a job."""
    while True:
        try:
            _jobs.get(timeout=_IDLE_SECONDS)()
        except queue.Empty:
            if _idle.acquire(blocking=False):
                return
        else:
            _idle.release()
