"""Limits how many requests run in Django at once, because each holds a thread and a database connection."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from django.conf import settings
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from agents_app.server.endpoint import HttpError, Receive, Response, Send, read_body, send_response
from zolva_base import slots

Application = Callable[[dict[str, Any], Receive, Send], Awaitable[None]]

_RETRY_HEADERS = {"Retry-After": "5"}
_API_PATHS = ("/api/", "/metrics")


class ViewQueue:
    """An ASGI application. A request that gets no slot within `ZOLVA_DATABASE_SECONDS` is answered with 503.

    So is an API request whose view has not answered by then. A console page has no deadline once it starts.
    """

    def __init__(self, django: Application, size: int) -> None:
        self._django, self._size = django, size
        self._free: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()
        self._running: set[asyncio.Task[None]] = set()

    async def __call__(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        try:
            if scope["path"].startswith("/api/"):
                body = await read_body(receive, settings.ZOLVA_BODY_BYTES)
                scope, receive = _replay_body(body, scope, receive)
        except HttpError as problem:
            await send_response(problem.response, send)
            return
        deadline = asyncio.get_running_loop().time() + settings.ZOLVA_DATABASE_SECONDS
        is_api = scope["path"].startswith(_API_PATHS)
        try:
            async with asyncio.timeout_at(deadline):
                slot = slots.Slot(await self._take_slot(), has_deadline=is_api)
        except TimeoutError:
            await send_response(_not_started() if is_api else _busy_page(), send)
            return
        answered = await self._run_view(slot, deadline, scope, receive, send)
        if not answered:
            await send_response(_not_finished(), send)

    async def _take_slot(self) -> Callable[[], None]:
        """Wait for a slot, and return the function that releases it."""
        loop = asyncio.get_running_loop()
        held = True
        free = self._free.setdefault(loop, asyncio.Semaphore(self._size))
        await free.acquire()

        def release_once() -> None:
            nonlocal held
            if held:
                held = False
                free.release()

        def release() -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(release_once)

        return release

    async def _run_view(
        self, slot: slots.Slot, deadline: float, scope: Mapping[str, Any], receive: Receive, send: Send
    ) -> bool:
        """Run the view, and return whether it answered in time.

        A thread cannot be stopped, so a view that is late keeps its slot until it ends.
        """

        async def send_unless_expired(message: Mapping[str, Any]) -> None:
            if not slot.expired:
                slot.has_deadline = False
                await send(message)

        async def run() -> None:
            slots.current.set(slot)
            await self._django(dict(scope), receive, send_unless_expired)

        view = asyncio.create_task(run())
        self._running.add(view)
        view.add_done_callback(self._running.discard)
        view.add_done_callback(lambda _view: slot.release())
        try:
            await asyncio.wait([view], timeout=deadline - asyncio.get_running_loop().time())
        except asyncio.CancelledError:
            view.cancel()
            raise
        if slot.has_deadline and not view.done():
            slot.expired = True
            return False
        await view
        return True


def _replay_body(
    body: bytes, scope: Mapping[str, Any], receive: Receive
) -> tuple[Mapping[str, Any], Receive]:
    """A request that delivers `body` again. It gets a Content-Length, without which Django reads no body."""
    unread = [{"type": "http.request", "body": body}]
    headers = [header for header in scope["headers"] if header[0] != b"content-length"]
    headers.append((b"content-length", str(len(body)).encode()))

    async def replay() -> Mapping[str, Any]:
        return unread.pop() if unread else await receive()

    return {**scope, "headers": headers}, replay


def _limit() -> str:
    return f"{settings.ZOLVA_DATABASE_SECONDS:g} s (ZOLVA_DATABASE_SECONDS)"


def _not_started() -> Response:
    detail = f"The server could not start on this request within {_limit()}. Nothing was changed."
    return HttpError(503, detail, headers=_RETRY_HEADERS).response


def _not_finished() -> Response:
    detail = f"This request did not finish within {_limit()}. A change that it asked for may still be made."
    return HttpError(503, detail, headers=_RETRY_HEADERS).response


def _busy_page() -> Response:
    context = {
        "layout": "bare.html",
        "icon": "alert",
        "title": _("The server is busy"),
        "detail": _("Nothing was changed. Reload this page in a moment."),
    }
    page = render_to_string("zolva_site/error.html", context)
    return Response(503, page.encode(), "text/html; charset=utf-8", _RETRY_HEADERS)
