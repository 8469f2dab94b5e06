"""The ASGI application: turns and sockets through Channels' router, everything else through Django."""

import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "zolva_site.settings")
_django = get_asgi_application()

# These import models, so Django must be set up first.
from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402
from django.conf import settings  # noqa: E402
from django.urls import re_path  # noqa: E402

from agents_app.server.endpoint import Receive, Send  # noqa: E402
from zolva_site import probes  # noqa: E402
from zolva_site.app_discovery import app_modules  # noqa: E402
from zolva_site.view_queue import ViewQueue  # noqa: E402

#: Each Django request holds a thread and a database connection, so only this many run at once.
VIEWS_AT_ONCE = 8

_pages_and_rest = ViewQueue(_django, VIEWS_AT_ONCE)
_static_files = ViewQueue(_django, VIEWS_AT_ONCE)  # A queue of their own: they need no database.
_APPLICATION_BY_PATH: dict[str, Callable[[Mapping[str, Any], Receive, Send], Awaitable[None]]] = {
    "/healthz": probes.alive,
    "/readyz": probes.ready,
    "/metrics": ViewQueue(_django, 1),
}


async def _views(scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
    if scope["path"].startswith(settings.STATIC_URL):
        await _static_files(scope, receive, send)
    else:
        await _APPLICATION_BY_PATH.get(scope["path"], _pages_and_rest)(scope, receive, send)


async def _refuse_websocket(scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
    await receive()
    await send({"type": "websocket.close"})


def _router(name: str, fallback: Any) -> Any:
    routes = [route for module in app_modules("routing") for route in getattr(module, name, ())]
    return URLRouter([*routes, re_path("", fallback)])


application = ProtocolTypeRouter(
    {"http": _router("http_routes", _views), "websocket": _router("websocket_routes", _refuse_websocket)}
)
