"""Handles SIGTERM and SIGINT, so that a server or worker exits in time even if a bank's code hangs."""

import asyncio
import logging
import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from agents_app.engine.limits import Limits

logger = logging.getLogger(__name__)

#: The time allowed after the last turn ends, to send replies and sign the audit log.
_CLOSING_SECONDS = 28
_EXIT_SECONDS = 3
_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def stop_on_signals(stop: Callable[[], object], stop_now: Callable[[], object]) -> None:
    """On the running loop, call `stop` at the first signal and `stop_now` at any later one.

    The process is ended if either takes too long.
    """
    loop = asyncio.get_running_loop()
    signalled = False

    def handle(*_signal: object) -> None:
        nonlocal signalled
        action = stop_now if signalled else stop
        signalled = True
        with suppress(RuntimeError):  # The loop has closed, so the process is already exiting.
            loop.call_soon_threadsafe(action)

    _enforce_deadlines(Limits.from_env().turn_seconds + _CLOSING_SECONDS)
    for signum in _SIGNALS:
        signal.signal(signum, handle)


def _enforce_deadlines(drain_seconds: float) -> None:
    """Start a thread that ends the process if it has not stopped in time after a signal.

    The thread reads signals from a socket, because Python runs no handler while a tool blocks the loop in C.
    """
    reader, writer = socket.socketpair()
    reader.settimeout(None)  # A bank's code may have set a default timeout for sockets.
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())
    # A forked child would otherwise write its own signals to this socket.
    os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))

    def watch() -> None:
        seconds = drain_seconds
        while number := reader.recv(1):
            if number[0] in _SIGNALS:
                _exit_after(seconds, 1, "The process did not stop in time, and was ended.")
                seconds = _EXIT_SECONDS

    threading.Thread(target=watch, name="zolva-signals", daemon=True).start()


def exit_soon() -> None:
    """Force an exit shortly after a clean stop. Python would wait for ever for a bank's hung thread."""
    _exit_after(_EXIT_SECONDS, 0, "The process stopped without waiting for a thread that still runs.")


def _exit_after(seconds: float, status: int, message: str) -> None:
    def end() -> None:
        logger.warning(message)
        os._exit(status)

    timer = threading.Timer(seconds, end)
    timer.daemon = True
    timer.start()
