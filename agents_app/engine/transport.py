"""Sends the requests of `http.py` with aiohttp. Five things that aiohttp does by default are prevented:

- Repeating a GET or PUT whose connection broke.
- Reusing an idle connection that the server has just closed or written to.
- Taking a connection reset for the end of a body that has no stated length.
- Discarding a complete response because stray bytes follow it, such as a body after a 204.
- Waiting for the rest of a body that it could not parse.

`python -m benchmarks.http_clients` compares it with other clients.
"""

import asyncio
import functools
import math
import selectors
import weakref
import zlib
from contextlib import suppress
from typing import Any, cast

import aiohttp
import httpx
import yarl
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError

from agents_app.engine import network
from agents_app.engine.http_types import INVALID_URL, RequestFailed, Response, TimedOut, TooLarge

CONNECT_SECONDS = 5.0
IDLE_SECONDS = 30.0
_MAX_HEADER_BYTES = 100 * 1024
_MAX_HEADERS = 1000
_END_OF_HEADERS = b"\r\n\r\n"

_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)  # Windows has no poll.


class Transport:
    """A connection pool for the running event loop."""

    def __init__(self) -> None:
        connector = _Connector(
            limit=0,  # `http.py` applies the limit, so that waiting does not count as time spent connecting.
            keepalive_timeout=IDLE_SECONDS,
            use_dns_cache=False,
            resolver=aiohttp.ThreadedResolver(),  # the system's resolver, even if aiodns is installed
        )
        self._session = aiohttp.ClientSession(
            connector=connector,
            timeout=aiohttp.ClientTimeout(total=None, connect=CONNECT_SECONDS, ceil_threshold=math.inf),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=["Content-Type"],
            max_line_size=_MAX_HEADER_BYTES,
            max_field_size=_MAX_HEADER_BYTES,
            max_headers=_MAX_HEADERS,
            middlewares=[_never_repeat],
            response_class=_Response,
        )
        # Finding the proxy reads every environment variable, so it is done once for each origin.
        self._proxy_url = functools.lru_cache(maxsize=256)(_proxy_url)

    async def send(
        self, method: str, url: httpx.URL, headers: dict[str, str], content: bytes | None, max_bytes: int
    ) -> Response:
        """Raises `RequestFailed`. Only connecting has a time limit here."""
        if self._session.closed:
            raise RequestFailed("the connections were closed before it was sent", sent=False)
        proxy = self._proxy_url(url.scheme, url.host, url.port)
        uses_tls = url.scheme == "https" or (proxy is not None and proxy.scheme == "https")
        try:
            async with self._session.request(
                method,
                _request_url(url),
                headers=headers,
                data=content,
                proxy=proxy,
                ssl=network.ssl_context() if uses_tls else True,
                allow_redirects=False,
            ) as response:
                body = await _read_body(cast(_Response, response), max_bytes)
        except (aiohttp.ClientError, HttpProcessingError, OSError, network.TrustStoreError) as error:
            raise _explain(error) from None
        return Response(response.status, httpx.Headers(response.raw_headers), body)

    async def close(self) -> None:
        await self._session.close()


class _ConnectFailed(aiohttp.ClientError):
    """No connection was made, so nothing was sent. `__cause__` is the underlying error."""


class _ConnectionBroke(aiohttp.ClientError):
    """The request may have been sent. It replaces the errors after which aiohttp would send it again."""


def _explain(error: Exception) -> RequestFailed:
    """aiohttp's own messages are never used, because they quote URLs and the server's bytes."""
    if isinstance(error, network.TrustStoreError):
        return RequestFailed(str(error), sent=False)
    if isinstance(error, aiohttp.ConnectionTimeoutError):
        return TimedOut(f"could not connect within {CONNECT_SECONDS:g} s", sent=False)
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return RequestFailed("the proxy refused the connection", sent=False)
    # Not only while connecting: TLS 1.3 refuses a client after the client has written its request.
    if tls_fault := network.tls_fault(error):
        return RequestFailed(tls_fault, sent=False)
    if isinstance(error, _ConnectFailed):
        return RequestFailed("could not connect", sent=False)
    original = error.__cause__ if isinstance(error, _ConnectionBroke) else error
    return RequestFailed(f"the connection broke ({type(original).__name__})")


def _request_url(url: httpx.URL) -> yarl.URL:
    """Keeps the path and query as they are, and drops the login, which goes in a header."""
    try:
        return yarl.URL(str(url), encoded=True).with_user(None)
    except ValueError:
        raise RequestFailed(INVALID_URL, sent=False) from None


def _proxy_url(scheme: str, host: str, port: int | None) -> yarl.URL | None:
    proxy = network.proxy_for(scheme, host, port)
    if proxy is None:
        return None
    with suppress(ValueError):
        url = yarl.URL(proxy)
        if url.scheme in ("http", "https") and url.host:
            return url
    raise RequestFailed("the proxy in the environment is not an http or https URL", sent=False)


async def _read_body(response: "_Response", max_bytes: int) -> bytes:
    body = bytearray()
    while chunk := await response.content.readany():
        body += chunk
        if len(body) > max_bytes:
            raise TooLarge(f"the answer is larger than {max_bytes:,} bytes")
    response.check_complete()
    # A gateway may compress although it was asked not to.
    if response.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate"):
        return _decompressed(bytes(body), max_bytes)
    return bytes(body)


def _decompressed(body: bytes, max_bytes: int) -> bytes:
    """Stops at `max_bytes`, since a small compressed body could otherwise fill the memory."""
    decoder = zlib.decompressobj(zlib.MAX_WBITS | 32)  # accepts a gzip or a zlib header
    try:
        content = decoder.decompress(body, max_bytes + 1)
    except zlib.error:
        raise RequestFailed("the answer's compression is broken") from None
    if len(content) > max_bytes:
        raise TooLarge(f"the answer is larger than {max_bytes:,} bytes")
    if body and not decoder.eof:
        raise RequestFailed("the answer's compression is broken")
    return content


async def _never_repeat(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _ConnectionBroke from error


class _Handler(ResponseHandler):
    """Parses one connection's responses."""

    def data_received(self, data: bytes) -> None:
        # aiohttp drops everything in a packet that it cannot parse to the end, so the headers go first.
        head, separator, rest = (
            data.partition(_END_OF_HEADERS) if data.startswith(b"HTTP/") else (data, b"", b"")
        )
        super().data_received(head + separator)
        if rest and self.exception() is None:
            super().data_received(rest)
        error, body = self.exception(), self._payload
        if error is not None and body is not None and not body.is_eof():
            body.set_exception(error)


class _Connector(aiohttp.TCPConnector):
    """Checks an idle connection before it is reused, since a request that fails on one is not repeated."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        handler: type[ResponseHandler] = _Handler
        self._factory = functools.partial(handler, loop=self._loop)
        self._used_before: weakref.WeakSet[ResponseHandler] = weakref.WeakSet()

    async def connect(self, *args: Any, **options: Any) -> Connection:
        while True:
            try:
                connection = await super().connect(*args, **options)
            except (TimeoutError, aiohttp.ClientHttpProxyError):
                raise
            except (aiohttp.ClientError, OSError, UnicodeError) as error:  # UnicodeError: a bad host name
                raise _ConnectFailed from error.__cause__ or error
            protocol = connection.protocol
            if protocol is not None and protocol not in self._used_before:
                self._used_before.add(protocol)
                if protocol.closed is not None:  # `_Response` reads this future.
                    protocol.closed.add_done_callback(_mark_retrieved)
                return connection
            if _is_reusable(connection):
                return connection
            connection.close()


def _mark_retrieved(future: asyncio.Future[None]) -> None:
    """Keeps asyncio from logging the future's exception as one that was never retrieved."""
    if not future.cancelled():
        future.exception()


def _is_reusable(connection: Connection) -> bool:
    """False if the server closed the connection, or sent anything, while it was idle."""
    if connection.protocol is None or connection.transport is None or connection.protocol.should_close:
        return False
    # Ask the socket too: a busy event loop may not have read from it yet.
    with _Selector() as selector:
        selector.register(connection.transport.get_extra_info("socket").fileno(), selectors.EVENT_READ)
        return not selector.select(timeout=0)


class _Response(aiohttp.ClientResponse):
    #: Done when the connection has ended. It holds an exception if that was not a clean close.
    _connection_end: asyncio.Future[None] | None = None

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        transport = connection.transport
        if connection.protocol is not None:
            self._connection_end = connection.protocol.closed
        try:
            return await super().start(connection)
        except BaseException:
            if transport is not None:
                transport.abort()  # aiohttp's `close` would go on sending a request that was given up.
            raise

    def check_complete(self) -> None:
        """Call it after reading the body. One with no stated length is complete only after a clean close."""
        is_chunked = self.headers.get("transfer-encoding", "").lower().endswith("chunked")
        if is_chunked or "content-length" in self.headers:
            return
        end = self._connection_end
        if end is not None and end.done() and (error := end.exception()):
            raise _ConnectionBroke from error
