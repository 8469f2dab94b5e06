"""Serves /healthz and /readyz beside Django, so that they wait for no view, thread pool or connection."""

import asyncio
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from django.db import Error, connection
from django.http import HttpResponse

from agents_app.server.endpoint import Receive, Response, Send, send_response
from zolva_site.views import health

READY_SECONDS = 3


class _Round:
    """One pass through the readiness checks, on a thread and a connection of its own."""

    def __init__(self) -> None:
        self.checks = health.Checks()
        self.failure: Future[health.FailedCheck | None] = Future()
        self.failure.set_running_or_notify_cancel()  # A probe that gives up must not cancel it.
        threading.Thread(target=self._run, name="zolva-ready", daemon=True).start()

    def _run(self) -> None:
        try:
            self.failure.set_result(self.checks.first_failure())
        finally:
            with suppress(Error):
                connection.close()


_latest: _Round | None = None


async def alive(scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
    await _send(health.answer(None), send)


async def ready(scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
    """Probes share the round that is under way, so a check that hangs holds only one thread."""
    global _latest
    if _latest is None or _latest.failure.done():
        _latest = _Round()
    joined = _latest
    try:
        failure = await asyncio.wait_for(asyncio.wrap_future(joined.failure), READY_SECONDS)
    except TimeoutError:
        failure = health.FailedCheck(joined.checks.running, f"took over {READY_SECONDS:g} s")
    health.log_change(failure)
    await _send(health.answer(failure), send)


async def _send(response: HttpResponse, send: Send) -> None:
    await send_response(Response(response.status_code, response.content), send)
