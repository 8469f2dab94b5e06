"""Serves /healthz and /readyz outside Django, so that they never wait for a view, a pool or a connection."""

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


class _CheckRun:
    """One run of the readiness checks, on its own thread and its own database connection."""

    def __init__(self) -> None:
        self.checks = health.ReadinessChecks()
        self.failure: Future[health.FailedCheck | None] = Future()
        self.failure.set_running_or_notify_cancel()  # So a probe that times out cannot cancel it.
        threading.Thread(target=self._run, name="zolva-ready", daemon=True).start()

    def _run(self) -> None:
        try:
            self.failure.set_result(self.checks.first_failure())
        finally:
            with suppress(Error):
                connection.close()


_latest_run: _CheckRun | None = None


async def alive(scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
    await _send(health.answer(None), send)


async def ready(scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
    """Concurrent probes share the run in progress, so a check that hangs uses up only one thread."""
    global _latest_run
    if _latest_run is None or _latest_run.failure.done():
        _latest_run = _CheckRun()
    run = _latest_run
    try:
        failure = await asyncio.wait_for(asyncio.wrap_future(run.failure), READY_SECONDS)
    except TimeoutError:
        failure = health.FailedCheck(run.checks.running, f"took over {READY_SECONDS:g} s")
    health.log_change(failure)
    await _send(health.answer(failure), send)


async def _send(response: HttpResponse, send: Send) -> None:
    await send_response(Response(response.status_code, response.content), send)
