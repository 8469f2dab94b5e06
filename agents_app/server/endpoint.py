"""A small base class for the routes that start turns. They are mounted in Channels' router beside Django.

They bypass Django's request cycle and Channels' consumer classes, which both use a thread on every request.
"""

import asyncio
import hashlib
import json
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from django.db import Error
from pydantic import BaseModel, ValidationError

from agents_app.engine.inputs import InputError, UnknownAgent, UnknownSession, WrongCustomer
from agents_app.engine.limits import Limits
from agents_app.engine.orchestrator import CommitError
from agents_app.server import database, refusals
from agents_app.server.errors import Busy, RequestConflict, ServiceUnavailable
from audit_app.engine.rows import AuditError
from zolva_base import bearer, problems, storage
from zolva_base.bearer import KeyInfo
from zolva_base.permissions import Scope

logger = logging.getLogger(__name__)

Body = TypeVar("Body", bound=BaseModel)
Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]

#: Requests share one lookup of an API key for this long, so a revoked key stops working within this time.
KEY_CACHE_SECONDS = 1
#: By the token's hash: when the latest lookup started, and that lookup.
_lookups: dict[bytes, tuple[float, asyncio.Task[KeyInfo]]] = {}


@dataclass
class Response:
    status: int
    body: bytes = b""
    content_type: str = "application/json"
    headers: Mapping[str, str] = field(default_factory=dict)


def json_response(status: int, data: Any) -> Response:
    return Response(status, json.dumps(data).encode())


class HttpError(Exception):
    def __init__(
        self, status: int, detail: str, code: str | None = None, headers: Mapping[str, str] | None = None
    ) -> None:
        document = problems.problem(status, detail, code)
        self.code: str = document["code"]
        self.response = Response(status, json.dumps(document).encode(), problems.CONTENT_TYPE, headers or {})


@dataclass
class Request:
    scope: Mapping[str, Any]
    #: Names are in lower case.
    headers: dict[str, str]
    body: bytes = b""
    key: KeyInfo | None = None

    def parse(self, model: type[Body]) -> Body:
        kind = self.headers.get("content-type", "application/json").partition(";")[0].strip().lower()
        if kind != "application/json":
            raise HttpError(415, "Send the body as JSON, with Content-Type: application/json.")
        try:
            return model.model_validate_json(self.body.removeprefix(b"\xef\xbb\xbf"))
        except ValidationError as error:
            errors = error.errors(include_input=False)[:10]
            details = []
            for each in errors:
                location = ".".join(map(str, each["loc"]))[:100] or "body"
                details.append(f"{location}: {each['msg']}")
            code = "invalid_json" if errors[0]["type"] == "json_invalid" else "invalid"
            raise HttpError(400, "; ".join(details), code) from None


class Endpoint:
    """Subclass, write `handle`, and list an instance in the app's `routing.http_routes`."""

    methods: tuple[str, ...] = ("POST",)
    #: `None` for a route that checks a signature itself.
    required_scope: Scope | None

    def __init__(self) -> None:
        self.body_bytes = Limits.from_env().body_bytes

    async def handle(self, request: Request, /, **path: str) -> Response:
        raise NotImplementedError

    async def __call__(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        try:
            response = await self._respond(scope, receive)
        except Exception as error:
            # The HttpError is not assigned to a variable here. That would make a reference cycle, which would
            # keep a refused body in memory.
            response = _error_response(_as_problem(error), scope)
        await send_response(response, send)

    async def _respond(self, scope: Mapping[str, Any], receive: Receive) -> Response:
        if scope["method"] not in self.methods:
            raise HttpError(
                405, f"Use {' or '.join(self.methods)}.", headers={"Allow": ", ".join(self.methods)}
            )
        request = Request(
            scope, {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        )
        if self.required_scope is not None:
            request.key = await _authenticate(bearer.token_of(request.headers.get("authorization", "")))
            bearer.authorise(request.key, self.required_scope)
        request.body = await read_body(receive, self.body_bytes)
        return await self.handle(request, **scope["url_route"]["kwargs"])


async def read_body(receive: Receive, limit: int) -> bytes:
    body = bytearray()
    more = True
    while more:
        message = await receive()
        if message["type"] != "http.request":
            raise HttpError(400, "The request was cut short.")
        body += message.get("body", b"")
        more = message.get("more_body", False)
        if len(body) > limit:
            raise too_large(limit)
    return bytes(body)


def too_large(limit: int) -> HttpError:
    return HttpError(413, problems.over_body_limit(limit))


async def send_response(response: Response, send: Send) -> None:
    headers = {
        "Content-Type": response.content_type,
        "Content-Length": str(len(response.body)),
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
        **response.headers,
    }
    encoded = [(name.encode(), value.encode("latin-1")) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": response.status, "headers": encoded})
    await send({"type": "http.response.body", "body": response.body})


async def _authenticate(token: str) -> KeyInfo:
    digest = hashlib.sha256(token.encode()).digest()
    now = time.monotonic()
    started, lookup = _lookups.get(digest, (now, None))
    if lookup is None or now - started >= KEY_CACHE_SECONDS:
        lookup = asyncio.create_task(database.read(partial(bearer.authenticate, token)))
        lookup.add_done_callback(partial(_forget_if_failed, digest))
        _lookups[digest] = now, lookup
    return await asyncio.shield(lookup)


def _forget_if_failed(digest: bytes, lookup: asyncio.Task[KeyInfo]) -> None:
    """Cache only valid keys, so that wrong tokens cannot fill the memory."""
    if lookup.cancelled() or lookup.exception():
        _lookups.pop(digest, None)


def _error_response(problem: HttpError, scope: Mapping[str, Any]) -> Response:
    if scope["method"] == "POST":
        refusals.count_request(scope["path"], problem.code)
    return problem.response


def _as_problem(error: Exception) -> HttpError:
    """The HTTP error that answers an exception."""
    match error:
        case HttpError():
            return error
        case bearer.KeyRefused():
            return HttpError(error.status, error.detail, error.code, error.headers)
        case UnknownAgent() | UnknownSession():
            return HttpError(404, str(error))
        case WrongCustomer():
            return HttpError(409, str(error), "wrong_customer")
        case RequestConflict():
            return HttpError(409, str(error))
        case InputError():
            return HttpError(400, str(error), "invalid")
        case Busy():
            return HttpError(429, str(error), headers={"Retry-After": "1"})
        case CommitError() | ServiceUnavailable() | database.DatabaseTimeout():
            return HttpError(503, str(error), headers={"Retry-After": "5"})
        case Error() | AuditError():
            if not storage.record_fault(error):
                logger.error("A request could not be stored: %s", type(error).__name__)
            return HttpError(
                503, "The database could not be reached or written.", headers={"Retry-After": "5"}
            )
    logger.error("A request failed", exc_info=error)
    return HttpError(500, "The server failed. The cause is in its log.")
