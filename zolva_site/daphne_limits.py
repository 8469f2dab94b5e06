"""Limits on the connections and memory that clients can use. They apply before the application is called.

By default, Twisted accepts any number of connections, and buffers a whole body before Daphne sees it,
however large or slow the body is.
"""

import asyncio
import io
import resource
import time
from http import HTTPStatus
from typing import Any

from daphne.http_protocol import HTTPFactory, WebRequest
from daphne.ws_protocol import WebSocketProtocol
from django.conf import settings
from twisted.web.http import HTTPChannel

from agents_app.engine.limits import Limits, setting_name
from agents_app.server import refusals
from agents_app.server.endpoint import HttpError, too_large

_LIMITS = Limits.from_env()
#: Console forms and WhatsApp may send more than the API takes. Each route checks its own limit too.
_LARGEST_BODY = max(_LIMITS.body_bytes, settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
#: The limit on the total size of all unanswered requests' bodies.
_MAX_BUFFERED_BYTES = 12 * _LARGEST_BODY
#: A body up to this size is accepted even when that limit has been reached.
_SMALL_BODY = 16 * 1024
#: After a refusal, input is thrown away for this long, so that the client can read the answer.
_LINGER_SECONDS = 2
#: The longest message fits even if each character is written as two JSON escapes.
FRAME_BYTES = 12 * _LIMITS.message_chars + 16 * 1024
_MAX_QUEUED_FRAMES = 100
_SPARE_FILES = 200
_POLICY_VIOLATION = 1008


def _call_later(seconds: float, action: Any) -> asyncio.TimerHandle:
    return asyncio.get_running_loop().call_later(seconds, action)


def allowed_connections() -> int:
    """Raise the process's limit on open files if necessary, and return how many connections fit in it.

    A waiting turn uses two sockets, and many systems start a process with a limit of 1,024 files.
    """
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * _LIMITS.connections + _SPARE_FILES
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    if soft > 0 and soft < wanted:  # Linux reports "unlimited" as -1.
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return max(1, (wanted - _SPARE_FILES) // 2)


class _Request(WebRequest):  # type: ignore[misc]
    def __init__(self, *args: Any) -> None:
        super().__init__(*args, parsePOSTFormSubmission=False)

    def gotLength(self, length: int | None) -> None:
        self.content = io.BytesIO()  # Twisted would write a large body, with any personal data, to disk.

    def handleContentChunk(self, data: bytes) -> None:
        # A refusal closes the buffer, and the same read may contain more chunks.
        if not self.content.closed and self.channel.reserve_body(self.content.tell() + len(data)):
            self.content.write(data)

    def requestReceived(self, *line: bytes) -> None:
        if self.requestHeaders.hasHeader(b"transfer-encoding"):  # Django reads no body without a length.
            self.requestHeaders.setRawHeaders(b"content-length", [str(self.content.tell())])
        self.requestHeaders.removeHeader(b"daphne-root-path")  # It would let a caller prefix every link.
        super().requestReceived(*line)
        if self.content is not None:
            self.content.close()  # The application has its own copy by now.

    def send_disconnect(self) -> None:
        # Daphne keeps a finished request for another second. Drop any unread body now, to free its memory.
        while self.startedWriting and not self.application_queue.empty():
            self.application_queue.get_nowait()
        super().send_disconnect()


class _Connection(HTTPChannel):
    factory: "LimitedHttpFactory"
    transport: Any
    _path: Any
    _deadline: asyncio.TimerHandle | None = None
    _refused = False
    _buffered_bytes = 0

    def connectionMade(self) -> None:
        super().connectionMade()  # type: ignore[no-untyped-call]
        factory = self.factory
        factory.open.add(self)
        if len(factory.open) <= factory.max_connections:
            factory.idle[self] = None
        elif factory.idle:
            oldest = next(iter(factory.idle))
            oldest.release_resources()
            oldest.transport.abortConnection()
            factory.idle[self] = None
        else:
            limit = f"{factory.max_connections:,} connections ({setting_name('connections')})"
            self._refuse(HttpError(503, f"The server is at its limit of {limit}."))

    def connectionLost(self, reason: Any = None) -> None:
        self.release_resources()
        super().connectionLost(reason)  # type: ignore[no-untyped-call]

    def release_resources(self) -> None:
        """Stop counting this connection and its buffered bytes against the server's limits."""
        self._cancel_deadline()
        self._set_buffered_bytes(0)
        self.factory.open.discard(self)
        self.factory.idle.pop(self, None)

    def dataReceived(self, data: bytes) -> None:
        if self._refused:
            return
        super().dataReceived(data)  # type: ignore[no-untyped-call]
        request_is_arriving = not self._handlingRequest and (self.requests or self._buffer)
        if request_is_arriving and self._deadline is None:
            self._deadline = _call_later(_LIMITS.body_seconds, self._refuse_as_too_slow)

    def lineReceived(self, line: bytes) -> None:
        if self._receivedHeaderSize + len(line) > self.totalHeadersSize:
            self.lineLengthExceeded(line)
        if not self._refused:
            super().lineReceived(line)  # type: ignore[no-untyped-call]

    def lineLengthExceeded(self, line: bytes) -> None:
        limit = f"{self.totalHeadersSize:,} bytes"
        self._refuse(HttpError(431, f"The address and headers are over the limit of {limit}."))

    def allHeadersReceived(self) -> None:
        if self.length and self.length > self._body_limit:
            self._refuse(too_large(self._body_limit))
        else:
            super().allHeadersReceived()  # type: ignore[no-untyped-call]

    def rawDataReceived(self, data: bytes) -> None:
        if not self._refused:
            super().rawDataReceived(data)

    def reserve_body(self, size: int) -> bool:
        """Whether the body may grow to this size. If not, the request has been refused."""
        if self._refused:
            return False
        total = self.factory.buffered_bytes - self._buffered_bytes + size
        if size > self._body_limit:
            self._refuse(too_large(self._body_limit))
        elif size > _SMALL_BODY and total > _MAX_BUFFERED_BYTES:
            self._refuse(HttpError(503, "Too many large requests are arriving at once."))
        else:
            self._set_buffered_bytes(size)
        return not self._refused

    def allContentReceived(self) -> None:
        if self._refused:
            return
        self._cancel_deadline()
        self.factory.idle.pop(self, None)
        super().allContentReceived()  # type: ignore[no-untyped-call]
        socket = getattr(self.transport, "protocol", None)
        if isinstance(socket, RateLimitedSocket):
            # The connection was upgraded to a WebSocket, so this object will not be told when it closes.
            self.release_resources()
            socket.add_to(self.factory.open)

    def requestDone(self, request: Any) -> None:
        self._set_buffered_bytes(0)
        self.factory.idle[self] = None
        super().requestDone(request)  # type: ignore[no-untyped-call]

    @property
    def _body_limit(self) -> int:
        if self._path.partition(b"?")[0] == settings.ZOLVA_UPLOAD_PATH.encode():
            return int(settings.ZOLVA_UPLOAD_BYTES)
        return _LIMITS.body_bytes if self._path.startswith(b"/api/") else _LARGEST_BODY

    def _set_buffered_bytes(self, size: int) -> None:
        self.factory.buffered_bytes += size - self._buffered_bytes
        self._buffered_bytes = size

    def _cancel_deadline(self) -> None:
        if self._deadline is not None:
            self._deadline.cancel()
            self._deadline = None

    def _refuse_as_too_slow(self) -> None:
        limit = f"{_LIMITS.body_seconds:g} s ({setting_name('body_seconds')})"
        self._refuse(HttpError(408, f"The request took longer than {limit} to arrive."))

    def _refuse(self, problem: HttpError) -> None:
        if self._refused:
            return
        self._refused = True
        response = problem.response
        path = getattr(self, "_path", None)
        if self.requests and path:
            refusals.count_request(path.decode("latin-1").partition("?")[0], problem.code)
        self._cancel_deadline()
        self._set_buffered_bytes(0)
        for request in self.requests:
            if request.content is not None:
                request.content.close()
        retry = "Retry-After: 1\r\n" if response.status == HTTPStatus.SERVICE_UNAVAILABLE else ""
        head = (
            f"HTTP/1.1 {response.status} {HTTPStatus(response.status).phrase}\r\nConnection: close\r\n{retry}"
            f"Content-Type: {response.content_type}\r\nContent-Length: {len(response.body)}\r\n\r\n"
        )
        self.transport.write(head.encode() + response.body)
        # A lingering connection uses a file descriptor, and a flood of connections would use them all up.
        crowded = len(self.factory.open) > self.factory.max_connections + _SPARE_FILES // 4
        self._deadline = _call_later(0 if crowded else _LINGER_SECONDS, self.transport.abortConnection)


class RateLimitedSocket(WebSocketProtocol):  # type: ignore[misc]
    """A WebSocket that is closed if it sends faster than a person could. Daphne's own queue has no limit."""

    _BURST = 5 * FRAME_BYTES
    _BYTES_A_SECOND = FRAME_BYTES / 4

    def __init__(self) -> None:
        super().__init__()
        self._allowance = float(self._BURST)
        self._refilled_at = time.monotonic()
        self._open: set[object] = set()

    def add_to(self, connections: set[object]) -> None:
        self._open = connections
        connections.add(self)

    def connectionLost(self, reason: Any) -> None:
        self._open.discard(self)
        super().connectionLost(reason)

    def dataReceived(self, data: bytes) -> None:
        now = time.monotonic()
        earned = (now - self._refilled_at) * self._BYTES_A_SECOND
        self._refilled_at = now
        self._allowance = min(self._BURST, self._allowance + earned) - len(data)
        if self._allowance < 0:
            self._close_as_too_fast()
        else:
            super().dataReceived(data)

    def onMessage(self, payload: bytes, isBinary: bool) -> None:
        if self.application_queue.qsize() >= _MAX_QUEUED_FRAMES:
            self._close_as_too_fast()
        elif self.state == self.STATE_OPEN:
            super().onMessage(payload, isBinary)

    def serverSend(self, content: str | bytes, binary: bool = False) -> None:
        # The application learns of a close only later, so it may still try to send.
        if self.state not in (self.STATE_CLOSING, self.STATE_CLOSED):
            super().serverSend(content, binary)

    def _close_as_too_fast(self) -> None:
        if self.state == self.STATE_OPEN:
            self._fail_connection(_POLICY_VIOLATION, "Too much was sent at once.")


class LimitedHttpFactory(HTTPFactory):  # type: ignore[misc]
    protocol = _Connection

    def __init__(self, server: Any) -> None:
        super().__init__(server)
        self.timeOut = _LIMITS.idle_seconds
        self.max_connections = allowed_connections()
        self.open: set[object] = set()
        #: The connections with no request being answered, oldest first. A full server closes these first.
        self.idle: dict[_Connection, None] = {}
        #: The bytes of all bodies that are arriving or being answered.
        self.buffered_bytes = 0
        server.ws_factory.protocol = RateLimitedSocket
        server.ws_factory.setProtocolOptions(
            maxMessagePayloadSize=FRAME_BYTES, maxFramePayloadSize=FRAME_BYTES, failByDrop=False
        )

    def buildProtocol(self, address: object) -> Any:
        protocol = super().buildProtocol(address)
        protocol.requestFactory = _Request
        return protocol

    def log(self, request: object) -> None:
        """Write no access log, because paths can contain session ids."""
