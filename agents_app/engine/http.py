"""The one way to make an outbound request: bounded in time and size, with no redirects and no cookies.

An httpx pool scans all its connections on every request, so its cost grows with the square of the load.
Here each pool holds one connection (httpx's own behind a proxy, else a `DirectTransport`),
idle pools wait on a stack per origin, and all share one SSL context.
Connections belong to the event loop that opened them, so every loop has pools of its own.
"""

import asyncio
import base64
import functools
import json
import math
import time
import zlib
from collections import defaultdict, deque
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx

from agents_app.engine import network
from agents_app.engine.transport import DirectTransport

MAX_CONCURRENT = 2000
MAX_BYTES = 1_000_000
CONNECT_SECONDS = 5.0
IDLE_SECONDS = 30.0

_ONE_CONNECTION = httpx.Limits(max_connections=1, max_keepalive_connections=1, keepalive_expiry=IDLE_SECONDS)
_EXTENSIONS = {"timeout": {"connect": CONNECT_SECONDS}}
_HEADERS = {"user-agent": "zolva", "accept": "*/*", "accept-encoding": "identity"}


class RequestFailed(Exception):
    """No complete response came. The message holds no URL, header or body, so it is safe to log."""

    def __init__(self, message: str, *, sent: bool = True) -> None:
        super().__init__(message)
        #: False when the request certainly never reached the other side.
        self.sent = sent


class TimedOut(RequestFailed):
    pass


class TooLarge(RequestFailed):
    pass


@dataclass(frozen=True, slots=True)
class Response:
    status_code: int
    headers: httpx.Headers
    content: bytes

    @property
    def is_success(self) -> bool:
        return 200 <= self.status_code < 300

    def json(self) -> Any:
        return json.loads(self.content)


async def request(
    method: str,
    url: str | httpx.URL,
    *,
    content: bytes | None = None,
    headers: Mapping[str, str] | None = None,
    timeout: float = 10.0,
    max_bytes: int = MAX_BYTES,
) -> Response:
    """Send one request, once. `timeout` covers all of it, so a trickling answer cannot hold a caller."""
    outgoing = _build(method, url, content, headers or {})
    pools = await _pools()
    sent = False
    try:
        async with asyncio.timeout(timeout), pools.slots:
            origin = (outgoing.url.scheme, outgoing.url.host, outgoing.url.port)
            pool = pools.take(origin)
            try:
                sent = True
                return await _exchange(pool, outgoing, max_bytes)
            finally:
                await pools.give_back(origin, pool)
    except TimeoutError:
        raise TimedOut(f"no complete answer within {timeout:.3g} s", sent=sent) from None
    except httpx.ConnectTimeout:
        raise TimedOut(f"could not connect within {CONNECT_SECONDS:g} s", sent=False) from None
    except network.TrustStoreError as error:
        raise RequestFailed(str(error), sent=False) from None
    except httpx.ConnectError as error:
        raise RequestFailed(network.tls_fault(error) or "could not connect", sent=False) from None
    except httpx.ProxyError:
        raise RequestFailed("the proxy refused the connection", sent=False) from None
    except httpx.LocalProtocolError:
        raise RequestFailed("a header holds a character that HTTP forbids", sent=False) from None
    except (httpx.HTTPError, OSError) as error:
        if cause := network.tls_fault(error):  # TLS 1.3 refuses a client only after the client has written.
            raise RequestFailed(cause, sent=False) from None
        raise RequestFailed(f"the connection broke ({type(error).__name__})") from None


post = functools.partial(request, "POST")


async def aclose() -> None:
    """Close the running loop's connections. A later request opens new ones."""
    pools = _by_loop.get(asyncio.get_running_loop())
    if pools is not None:
        await pools.lifetime.aclose()


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a response asks its caller to wait. A hint that makes no sense counts as none."""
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
    try:
        url = httpx.URL(text)
        usable = url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) <= 65535
    except (httpx.InvalidURL, UnicodeError):
        usable = False
    if not usable:
        raise RequestFailed("the address is not a valid http or https URL", sent=False)
    return url


def _build(
    method: str, address: str | httpx.URL, content: bytes | None, extra: Mapping[str, str]
) -> httpx.Request:
    url = parse_url(address)
    headers = _HEADERS | {name.lower(): value for name, value in extra.items()}
    if url.userinfo:
        login = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
        headers.setdefault("authorization", f"Basic {login}")
    try:
        return httpx.Request(method, url, content=content, headers=headers, extensions=_EXTENSIONS)
    except UnicodeError:
        raise RequestFailed("a header holds a character that HTTP forbids", sent=False) from None


async def _exchange(pool: httpx.AsyncBaseTransport, outgoing: httpx.Request, max_bytes: int) -> Response:
    incoming = await pool.handle_async_request(outgoing)
    body = bytearray()
    try:
        async for chunk in incoming.aiter_raw():
            body += chunk
            if len(body) > max_bytes:
                raise TooLarge(f"the answer is larger than {max_bytes:,} bytes")
    finally:
        await incoming.aclose()
    # A gateway may compress although it was asked not to.
    compressed = incoming.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")
    content = _decompressed(bytes(body), max_bytes) if compressed else bytes(body)
    return Response(incoming.status_code, incoming.headers, content)


def _decompressed(body: bytes, max_bytes: int) -> bytes:
    """httpx's own decoder has no limit, so a small answer could fill the memory."""
    decoder = zlib.decompressobj(zlib.MAX_WBITS | 32)  # either header
    try:
        content = decoder.decompress(body, max_bytes + 1)
    except zlib.error:
        raise RequestFailed("the answer's compression is broken") from None
    if len(content) > max_bytes:
        raise TooLarge(f"the answer is larger than {max_bytes:,} bytes")
    if body and not decoder.eof:
        raise RequestFailed("the answer's compression is broken")
    return content


_Origin = tuple[str, str, int | None]


class _Pools:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.slots = asyncio.Semaphore(MAX_CONCURRENT)
        self.lifetime = self._live(loop)
        self._idle: defaultdict[_Origin, deque[tuple[float, httpx.AsyncBaseTransport]]] = defaultdict(deque)
        self._proxy = functools.lru_cache(maxsize=256)(network.proxy_for)
        self._closed = False

    def take(self, origin: _Origin) -> httpx.AsyncBaseTransport:
        if idle := self._idle.get(origin):
            return idle.pop()[1]
        if (proxy := self._proxy(*origin)) is None:
            return DirectTransport(network.ssl_context() if origin[0] == "https" else None, CONNECT_SECONDS)
        try:
            return httpx.AsyncHTTPTransport(verify=network.ssl_context(), limits=_ONE_CONNECTION, proxy=proxy)
        except (ValueError, ImportError, httpx.InvalidURL):
            raise RequestFailed(
                "the proxy in the environment is not an http or https URL", sent=False
            ) from None

    async def give_back(self, origin: _Origin, pool: httpx.AsyncBaseTransport) -> None:
        now = time.monotonic()
        self._idle[origin].append((now, pool))
        await self._close_idle(before=math.inf if self._closed else now - IDLE_SECONDS)

    async def _close_idle(self, *, before: float) -> None:
        for idle in list(self._idle.values()):
            while idle and idle[0][0] < before:
                await idle.popleft()[1].aclose()

    async def _live(self, loop: asyncio.AbstractEventLoop) -> AsyncGenerator[None, None]:
        # A loop has no shutdown hook, but asyncio.run() closes its suspended generators before it ends.
        try:
            yield
        finally:
            self._closed = True
            _by_loop.pop(loop, None)
            await self._close_idle(before=math.inf)


_by_loop: dict[asyncio.AbstractEventLoop, _Pools] = {}


async def _pools() -> _Pools:
    loop = asyncio.get_running_loop()
    pools = _by_loop.get(loop)
    if pools is None:
        for other in list(_by_loop):
            if other.is_closed():
                _by_loop.pop(other, None)
        pools = _by_loop[loop] = _Pools(loop)
        await anext(pools.lifetime)
    return pools
