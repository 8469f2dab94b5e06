"""SIGTERM and SIGINT for a server or worker, which exits in time whatever a bank's code is doing."""

import asyncio
import logging
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress

from agents_app.engine.limits import Limits

logger = logging.getLogger(__name__)

#: After the turns: time to send their replies and sign the audit log.
_CLOSING_SECONDS = 28
_EXIT_SECONDS = 3


def stop_on_signals(stop: Callable[[], object], stop_now: Callable[[], object]) -> None:
    """On the running loop, call `stop` at the first signal and `stop_now` at any later one.

    `loop.add_signal_handler` would not do: it never runs while an `async` tool blocks the loop.
    """
    loop, signalled = asyncio.get_running_loop(), False
    drain_seconds = Limits.from_env().turn_seconds + _CLOSING_SECONDS

    def handle(*_signal: object) -> None:
        nonlocal signalled
        action, seconds = (stop_now, _EXIT_SECONDS) if signalled else (stop, drain_seconds)
        signalled = True
        _exit_after(seconds, 1, "The process did not stop in time, and was ended.")
        with suppress(RuntimeError):  # The loop has closed, so the process is already exiting.
            loop.call_soon_threadsafe(action)

    for signum in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signum, handle)


def exit_soon() -> None:
    """After a clean stop. Python would wait for ever for a hung thread that a bank's code had started."""
    _exit_after(_EXIT_SECONDS, 0, "The process stopped without waiting for a thread that still runs.")


def _exit_after(seconds: float, status: int, message: str) -> None:
    def end() -> None:
        logger.warning(message)
        os._exit(status)

    timer = threading.Timer(seconds, end)
    timer.daemon = True
    timer.start()
