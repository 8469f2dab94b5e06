"""Runs Daphne on a socket that is already bound. On SIGTERM, running turns finish before it stops."""

# Importing this installs Twisted's asyncio reactor, which must come before any other use of Twisted.
from daphne.server import Server, twisted_loop  # isort: skip

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable
from typing import Any

from twisted.internet import reactor as _reactor
from twisted.logger import globalLogPublisher

from zolva_base.logs import log_twisted_crash
from zolva_site import garbage_collection, signals
from zolva_site.asgi import application
from zolva_site.daphne_limits import LimitedHttpFactory
from zolva_site.lifecycle import Lifecycle

logger = logging.getLogger(__name__)
reactor: Any = _reactor


def run(listener: socket.socket, *, tasks: bool, on_ready: Callable[[], Awaitable[None]]) -> None:
    """Serve on a bound socket until SIGTERM or SIGINT. A second signal stops without waiting."""
    lifecycle = Lifecycle(tasks=tasks)
    stop = asyncio.Event()

    async def main() -> None:
        signals.stop_on_signals(stop.set, reactor.stop)
        try:
            lifecycle.start()
            port = reactor.adoptStreamPort(listener.fileno(), listener.family, LimitedHttpFactory(server))
            listener.close()
            await on_ready()
            await stop.wait()
            await lifecycle.stop()  # Meanwhile /readyz and new messages get 503.
            port.stopListening()
            await asyncio.sleep(0.2)  # The last answers are still on their way out.
        finally:
            reactor.stop()

    server = Server(application, endpoints=["adopted"], signal_handlers=False, request_buffer_size=256 * 1024)
    server.endpoints = []
    globalLogPublisher.addObserver(log_twisted_crash)  # type: ignore[arg-type]
    garbage_collection.tune()
    task = twisted_loop.create_task(main())
    server.run()
    if task.done():
        task.result()
    signals.exit_soon()
