"""An httpx transport for one direct HTTP/1.1 connection, and one request at a time.

httpx's own spends a tenth of a turn's CPU in its pool and its layers over asyncio.
This keeps its parser, h11.
"""

import asyncio
import selectors
import ssl
from collections.abc import AsyncIterator
from typing import cast

import h11
import httpx

_PORTS = {"http": 80, "https": 443}
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)  # Windows has no poll.


class _Connection(asyncio.Protocol, httpx.AsyncByteStream):
    """Also the body of its current response."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self.http = h11.Connection(h11.CLIENT, max_incomplete_event_size=100 * 1024)
        self.closed = asyncio.Event()
        self._news = asyncio.Event()
        self._error: Exception | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self.http.our_state is h11.IDLE:  # Nobody asked, so it must not pass for the next answer.
            self.transport.abort()
        else:
            self.http.receive_data(data)
            self._news.set()

    def connection_lost(self, error: Exception | None) -> None:
        if error is None:  # Only a clean end may end a body that has no stated length.
            self.http.receive_data(b"")
        self._error = error
        self._news.set()
        self.closed.set()

    def ready(self) -> bool:
        """It asks the socket, since a loop that was busy has not yet heard that the server hung up."""
        if self.http.our_state is not h11.IDLE or self.transport.is_closing():
            return False
        with _Selector() as watch:
            watch.register(self.transport.get_extra_info("socket").fileno(), selectors.EVENT_READ)
            return not watch.select(0)

    def send(self, request: httpx.Request) -> None:
        try:
            head = h11.Request(
                method=request.method, target=request.url.raw_path, headers=request.headers.raw
            )
            parts = [self.http.send(event) for event in (head, h11.Data(request.content), h11.EndOfMessage())]
        except h11.LocalProtocolError:
            raise httpx.LocalProtocolError("The request is not valid HTTP") from None
        self.transport.write(b"".join(filter(None, parts)))

    async def event(self) -> object:
        try:
            while (event := self.http.next_event()) is h11.NEED_DATA:
                if self.closed.is_set():
                    raise httpx.ReadError("The connection was reset") from self._error
                self._news.clear()
                await self._news.wait()
        except h11.RemoteProtocolError as error:
            raise httpx.RemoteProtocolError(str(error)) from None
        return event

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self.event(), h11.Data):
            yield bytes(event.data)

    async def aclose(self) -> None:
        if self.http.our_state is self.http.their_state is h11.DONE and not self.http.trailing_data[0]:
            self.http.start_next_cycle()
        else:
            self.transport.abort()


class DirectTransport(httpx.AsyncBaseTransport):
    def __init__(self, verify: ssl.SSLContext | None, connect_seconds: float) -> None:
        self._verify, self._connect_seconds = verify, connect_seconds
        self._connection: _Connection | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if self._connection is None or not self._connection.ready():
            await self.aclose()
            self._connection = await self._connect(request.url)
        connection = self._connection
        try:
            connection.send(request)
            while isinstance(answer := await connection.event(), h11.InformationalResponse):
                pass
            if not isinstance(answer, h11.Response):
                raise httpx.RemoteProtocolError("The server sent no response")
        except BaseException:
            connection.transport.abort()
            raise
        return httpx.Response(answer.status_code, headers=answer.headers.raw_items(), stream=connection)

    async def aclose(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.transport.abort()
            await connection.closed.wait()

    async def _connect(self, url: httpx.URL) -> _Connection:
        try:
            async with asyncio.timeout(self._connect_seconds):
                _, connection = await asyncio.get_running_loop().create_connection(
                    _Connection,
                    url.raw_host.decode(),
                    url.port or _PORTS[url.scheme],
                    ssl=self._verify,
                    happy_eyeballs_delay=0.25,
                )
        except TimeoutError:
            raise httpx.ConnectTimeout("The server did not accept in time") from None
        except (OSError, UnicodeError) as error:
            raise httpx.ConnectError(str(error)) from error
        return connection
