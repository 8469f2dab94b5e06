"""The live desk's WebSocket. It sends only version stamps, and the page fetches what changed over HTTP."""

import time
from functools import partial
from importlib import import_module
from typing import Any
from urllib.parse import parse_qs, urlsplit

from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.contrib.auth import get_user
from django.http import HttpRequest, parse_cookie
from django.http.request import split_domain_port, validate_host

from agents_app.desk import notifications
from agents_app.server import background, database
from zolva_base.access import session_is_idle
from zolva_base.permissions import Perm

#: How often the sign-in and role are checked again. The page is also sent a heartbeat then.
RECHECK_SECONDS = 10.0
SIGNED_OUT = 4401


class DeskSocket(AsyncJsonWebsocketConsumer):  # type: ignore[misc]
    # A consumer that reads the channel layer would fail whenever Redis does. `notifications` reads it on
    # behalf of all the sockets.
    channel_layer_alias = None

    async def connect(self) -> None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in self.scope["headers"]}
        self._session = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME, "")
        self._sent: dict[str, str] = {}
        if not (_own_origin(headers) and await self._allowed()):
            await self.close()
            return
        await self.accept()
        ticket = parse_qs(self.scope["query_string"].decode("latin-1")).get("ticket", [""])[0]
        notifications.listeners[self._send_stamps] = ticket[:32] if ticket.isalnum() else ""
        background.wake_now(notifications.POLL_JOB)

    async def disconnect(self, code: int) -> None:
        notifications.listeners.pop(self._send_stamps, None)

    async def receive(self, *args: Any, **kwargs: Any) -> None:
        """Ignore incoming frames, because staff act over HTTP."""

    async def _send_stamps(self, stamps: dict[str, str]) -> None:
        recheck = time.monotonic() - self._checked >= RECHECK_SECONDS
        if recheck and not await self._allowed():
            notifications.listeners.pop(self._send_stamps, None)
            await self.close(SIGNED_OUT)
        elif recheck or stamps != self._sent:
            self._sent = stamps
            await self.send_json(stamps)

    async def _allowed(self) -> bool:
        allowed = self._session.isalnum() and await database.read(partial(_may_watch, self._session))
        self._checked = time.monotonic()
        return allowed


def _own_origin(headers: dict[str, str]) -> bool:
    """Whether the page that opened the socket is ours.

    The port must match too, because a browser sends our cookie from a page on any port of this host.
    """
    origin = headers.get("origin", "")
    host = headers.get("host", "")
    if settings.ZOLVA_PUBLIC_URL and origin == settings.ZOLVA_PUBLIC_URL:
        return True
    schemes = ("https",) if urlsplit(settings.ZOLVA_PUBLIC_URL).scheme == "https" else ("http", "https")
    known = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
    return known and origin in [f"{scheme}://{host}" for scheme in schemes]


def _may_watch(session_key: str) -> bool:
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(session_key)
    return get_user(request).has_perm(Perm.VIEW_DESK) and not session_is_idle(request.session)
