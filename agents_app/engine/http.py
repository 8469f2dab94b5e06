"""Makes every outbound HTTP request: sent once, bounded in time and size, with no redirects or cookies.

This module checks a request and applies its deadline, and `transport.py` sends it.
A connection belongs to the event loop that opened it, so each loop has its own pool.
"""

import asyncio
import base64
import functools
import math
import re
import time
from collections.abc import AsyncGenerator, Mapping
from email.utils import mktime_tz, parsedate_tz

import httpx

from agents_app.engine.http_types import INVALID_URL, RequestFailed, Response, TimedOut, TooLarge

__all__ = [
    "RequestFailed",
    "Response",
    "TimedOut",
    "TooLarge",
    "aclose",
    "parse_url",
    "post",
    "request",
    "retry_after",
]

MAX_CONCURRENT = 2000
MAX_BYTES = 1_000_000

_DEFAULT_HEADERS = {"user-agent": "zolva", "accept": "*/*", "accept-encoding": "identity"}
_HEADER_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9a-z]+")
#: Printable ASCII, with spaces and tabs only between words.
_HEADER_VALUE = re.compile(r"([!-~]+([ \t]+[!-~]+)*)?")


async def request(
    method: str,
    url: str | httpx.URL,
    *,
    content: bytes | None = None,
    headers: Mapping[str, str] | None = None,
    timeout: float = 10.0,
    max_bytes: int = MAX_BYTES,
) -> Response:
    """Send one request, once. `timeout` covers all of it, including a response that arrives slowly."""
    address = parse_url(url)
    all_headers = _request_headers(address, headers or {})
    client = await _client()
    sent = False
    try:
        async with asyncio.timeout(timeout), client.slots:
            sent = True
            return await client.transport.send(method, address, all_headers, content, max_bytes)
    except TimeoutError:
        raise TimedOut(f"no complete answer within {timeout:.3g} s", sent=sent) from None


post = functools.partial(request, "POST")


async def aclose() -> None:
    """Close the running loop's connections. Requests under way fail, and a later one connects again."""
    client = _clients.get(asyncio.get_running_loop())
    if client is not None:
        await client.lifetime.aclose()


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a response asks its caller to wait. None if its hint is missing or invalid."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            seconds = float(headers.get(name, "")) * unit
        except ValueError:
            continue
        if 0 <= seconds < math.inf:
            return seconds
    try:
        date = parsedate_tz(headers.get("retry-after", ""))
        seconds = mktime_tz(date) - time.time() if date else -1.0
    except (ValueError, OverflowError):
        return None
    return seconds if seconds >= 0 else None


def parse_url(text: str | httpx.URL) -> httpx.URL:
    """Raises `RequestFailed` unless it is an http or https URL with a host."""
    try:
        url = httpx.URL(text)
        usable = url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) <= 65535
    except (httpx.InvalidURL, UnicodeError):
        usable = False
    if not usable:
        raise RequestFailed(INVALID_URL, sent=False)
    return url


def _request_headers(url: httpx.URL, extra: Mapping[str, str]) -> dict[str, str]:
    headers = _DEFAULT_HEADERS | {name.lower(): value for name, value in extra.items()}
    if url.userinfo:
        login = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
        headers.setdefault("authorization", f"Basic {login}")
    for name, value in headers.items():
        if not (_HEADER_NAME.fullmatch(name) and _HEADER_VALUE.fullmatch(value)):
            raise RequestFailed("a header holds a character that HTTP forbids", sent=False)
    return headers


class _Client:
    """One event loop's connections."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        # Importing aiohttp takes about 9 MB, which a command that sends no request should not pay.
        from agents_app.engine.transport import Transport

        self.transport = Transport()
        self.slots = asyncio.Semaphore(MAX_CONCURRENT)
        self.lifetime = self._close_with_loop(loop)

    async def _close_with_loop(self, loop: asyncio.AbstractEventLoop) -> AsyncGenerator[None, None]:
        # A loop has no shutdown hook, but asyncio.run() closes its suspended generators before it ends.
        try:
            yield
        finally:
            _clients.pop(loop, None)
            await self.transport.close()


_clients: dict[asyncio.AbstractEventLoop, _Client] = {}


async def _client() -> _Client:
    loop = asyncio.get_running_loop()
    client = _clients.get(loop)
    if client is None:
        for other in list(_clients):
            if other.is_closed():
                _clients.pop(other, None)
        client = _clients[loop] = _Client(loop)
        await anext(client.lifetime)
    return client
