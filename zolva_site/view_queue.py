"""Lets a few requests into Django at a time, since each holds a thread and a database connection."""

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

_RETRY = {"Retry-After": "5"}
_FOR_PROGRAMS = ("/api/", "/metrics")


class ViewQueue:
    """An ASGI application. A request that has no slot within `ZOLVA_DATABASE_SECONDS` gets a 503.

    So does a program's request that has not been answered by then. A page that has begun may take its time.
    """

    def __init__(self, django: Application, size: int) -> None:
        self._django, self._size = django, size
        self._free: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()
        self._running: set[asyncio.Task[None]] = set()

    async def __call__(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        try:
            if scope["path"].startswith("/api/"):
                scope, receive = _replaying(
                    await read_body(receive, settings.ZOLVA_BODY_BYTES), scope, receive
                )
        except HttpError as problem:
            await send_response(problem.response, send)
            return
        deadline = asyncio.get_running_loop().time() + settings.ZOLVA_DATABASE_SECONDS
        for_program = scope["path"].startswith(_FOR_PROGRAMS)
        try:
            async with asyncio.timeout_at(deadline):
                slot = slots.Slot(await self._take_slot(), has_deadline=for_program)
        except TimeoutError:
            await send_response(_not_started() if for_program else _busy_page(), send)
            return
        if not await self._answered(slot, deadline, scope, receive, send):
            await send_response(_not_finished(), send)

    async def _take_slot(self) -> Callable[[], None]:
        """Wait for a slot, and return what releases it."""
        loop, held = asyncio.get_running_loop(), True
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

    async def _answered(
        self, slot: slots.Slot, deadline: float, scope: Mapping[str, Any], receive: Receive, send: Send
    ) -> bool:
        """Run the view. A thread cannot be stopped, so one that is late keeps its slot until it ends."""

        async def send_in_time(message: Mapping[str, Any]) -> None:
            if not slot.expired:
                slot.has_deadline = False
                await send(message)

        async def run() -> None:
            slots.current.set(slot)
            await self._django(dict(scope), receive, send_in_time)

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


def _replaying(body: bytes, scope: Mapping[str, Any], receive: Receive) -> tuple[Mapping[str, Any], Receive]:
    """The request again, with the body that was read. Django ignores a body whose length is not given."""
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
    return HttpError(503, detail, headers=_RETRY).response


def _not_finished() -> Response:
    detail = f"This request did not finish within {_limit()}. A change that it asked for may still be made."
    return HttpError(503, detail, headers=_RETRY).response


def _busy_page() -> Response:
    context = {
        "layout": "bare.html",
        "icon": "alert",
        "title": _("The server is busy"),
        "detail": _("Nothing was changed. Reload this page in a moment."),
    }
    page = render_to_string("zolva_site/error.html", context)
    return Response(503, page.encode(), "text/html; charset=utf-8", _RETRY)
