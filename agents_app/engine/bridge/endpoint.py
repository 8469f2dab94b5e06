"""Posts requests to one provider's URL, with authentication, retries, and errors that are safe to show."""

import asyncio
import json
import os
import re
from collections.abc import Mapping
from random import SystemRandom
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from agents_app.engine import http
from agents_app.engine.bridge.deadlines import time_left
from agents_app.engine.bridge.error_bodies import ErrorBody, read_error
from agents_app.engine.bridge.types import BridgeError, ContextOverflow
from agents_app.engine.config.schema import ModelConfig

DEFAULT_TIMEOUT = 60.0
RETRIES = 2
FIRST_BACKOFF_SECONDS = 0.5
MAX_RETRY_WAIT_SECONDS = 120.0
#: No retry starts with less than this left of the turn, since it would only be cancelled.
MIN_ATTEMPT_SECONDS = 0.25
MAX_RESPONSE_BYTES = 4_000_000

_AUTH_HEADERS = {"authorization", "api-key", "x-api-key"}
#: Request fields that `extra_body` may not set.
_RESERVED_FIELDS = {"model", "messages", "input", "instructions", "system", "tools", "stream"}
_HEADER_NAME = re.compile(r"[a-z0-9!#$%&'*+.^_`|~-]+")
_HEADER_VALUE = re.compile(r"[ -~]*")
_REQUEST_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)
_BILLING_CODES = {
    "insufficient_quota",
    "billing_not_active",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "api_key_spend_limit_exceeded",
}
_CONTENT_FILTER_CODES = {"content_filter", "content_policy_violation"}
_ADVICE = {
    401: "Check the API key.",
    403: "The key may not use this model.",
    404: "Check the model's name and `base_url`, which usually ends in /v1.",
}
_TOO_LONG = "The request does not fit the model's context window."

Body = TypeVar("Body", bound=BaseModel)

_random = SystemRandom()
_sleep = asyncio.sleep


class ProviderRejected(BridgeError):
    """The provider answered with an error status, or did not answer. `wait` is its Retry-After."""

    def __init__(
        self, message: str, *, body: ErrorBody | None = None, retry: bool = False, wait: float | None = None
    ) -> None:
        super().__init__(message)
        self.body = body or ErrorBody()
        self.retry = retry
        self.wait = wait


class ProviderEndpoint:
    def __init__(
        self,
        config: ModelConfig,
        *,
        default_base: str,
        path: str,
        key_variable: str,
        key_header: str = "authorization",
        headers: Mapping[str, str] | None = None,
        max_bytes: int = MAX_RESPONSE_BYTES,
    ) -> None:
        self._max_bytes = max_bytes
        self.url = _join_url(config.base_url or default_base, path)
        self._provider = config.provider
        self._timeout = config.timeout or DEFAULT_TIMEOUT
        self._extra = config.extra_body
        self._headers = {
            "content-type": "application/json",
            "accept": "application/json",
            **(headers or {}),
            **_headers(config, key_variable, key_header),
        }
        extra_fields = {name for name, value in self._extra.items() if value is not False}
        if reserved := sorted(_RESERVED_FIELDS & extra_fields):
            raise BridgeError(f"`extra_body` may not set {', '.join(reserved)}: the runtime decides that.")

    async def post(self, body: dict[str, Any], shape: type[Body]) -> tuple[Body, str | None]:
        """Returns the response parsed as `shape`, and the provider's id for the request."""
        fields = {name: value for name, value in (body | self._extra).items() if value is not None}
        response = await self._send(json.dumps(fields, separators=(",", ":")).encode())
        try:
            return shape.model_validate_json(response.content), _request_id(response)
        except ValidationError:
            # Some gateways pass on their provider's error with the status 200.
            error = read_error(response.content)
            details = _error_details(response, error)
            if error.too_long:
                raise ContextOverflow(
                    f"{self._provider} answered with an error{details}. {_TOO_LONG}"
                ) from None
            raise BridgeError(
                f"{self._provider} answered {response.status_code} with something that is not a model's reply"
                f"{details}. Check `base_url` and `api`."
            ) from None

    async def _send(self, content: bytes) -> http.Response:
        attempt = 0
        while True:
            try:
                return await self._attempt(content)
            except ProviderRejected as error:
                if not error.retry or attempt == RETRIES:
                    raise
                wait = error.wait
                if wait is None:
                    wait = FIRST_BACKOFF_SECONDS * 2**attempt * _random.uniform(0.75, 1.0)
                if wait > min(MAX_RETRY_WAIT_SECONDS, time_left() - MIN_ATTEMPT_SECONDS):
                    raise ProviderRejected(
                        f"{error} There is no time to wait {wait:.3g} s and try again."
                    ) from None
            await _sleep(wait)
            attempt += 1

    async def _attempt(self, content: bytes) -> http.Response:
        timeout = min(self._timeout, time_left())
        if timeout <= 0:
            raise BridgeError(f"The turn has no time left to call {self._provider}.")
        try:
            response = await http.post(
                self.url,
                content=content,
                headers=self._headers,
                timeout=timeout,
                max_bytes=self._max_bytes,
            )
        except http.RequestFailed as error:
            retry = not isinstance(error, http.TooLarge)
            raise ProviderRejected(f"The call to {self._provider} failed: {error}.", retry=retry) from None
        if not response.is_success:
            raise self._rejection(response)
        return response

    def _rejection(self, response: http.Response) -> BridgeError:
        status, body = response.status_code, read_error(response.content)
        message = f"{self._provider} answered {status}{_error_details(response, body)}."
        if body.too_long:
            return ContextOverflow(f"{message} {_TOO_LONG}")
        if status == 413:
            return ContextOverflow(f"{message} The request is too large for the provider.")
        if _CONTENT_FILTER_CODES.intersection(body.codes.values()):
            return BridgeError(f"{message} Its content filter declined the request.", kind="refused")
        if _BILLING_CODES.intersection(body.codes.values()):
            return ProviderRejected(
                f"{message} The account has no credit left, or has reached its spending limit."
            )
        if status < 400:
            return ProviderRejected(
                f"{message} Redirects are not followed: set `base_url` to the final address."
            )
        advice = _ADVICE.get(status, "")
        if "reasoning_effort" in body.fields:
            advice = "To use tools, set `api: responses`, or `extra_body: {reasoning_effort: none}`."
        retry = status in (408, 409, 429) or status >= 500
        if (hint := response.headers.get("x-should-retry")) in ("true", "false"):
            retry = hint == "true"
        wait = http.retry_after(response.headers)
        return ProviderRejected(f"{message} {advice}".strip(), body=body, retry=retry, wait=wait)


def _join_url(base: str, path: str) -> httpx.URL:
    """Append `path` to `base`, without repeating a part that `base` already ends with. Keeps its query."""
    try:
        url = http.parse_url(base.strip())
    except http.RequestFailed:
        raise BridgeError("`base_url` is not a valid http or https URL.") from None
    stem, separator, query = url.raw_path.decode().partition("?")
    stem = stem.rstrip("/").removesuffix(path)
    if path.startswith("/v1/"):
        stem = stem.removesuffix("/v1")
    return url.copy_with(raw_path=f"{stem}{path}{separator}{query}".encode())


def _headers(config: ModelConfig, key_variable: str, key_header: str) -> dict[str, str]:
    headers = {name.lower(): value.strip() for name, value in config.headers.items()}
    # If `headers` holds a credential, the key in the environment is not sent. A gateway with its own login
    # does not need that key, and some answer 401 to a request with two credentials.
    has_auth_header = not _AUTH_HEADERS.isdisjoint(headers)
    key = config.api_key
    if key is None and not has_auth_header:
        key = os.environ.get(key_variable)
    if key := (key or "").strip():
        headers.setdefault(key_header, f"Bearer {key}" if key_header == "authorization" else key)
    elif not (has_auth_header or config.base_url):
        raise BridgeError(
            f'The {config.provider} model "{config.name}" has no API key. Set {key_variable}, or `api_key`.'
        )
    for name, value in headers.items():
        if not (_HEADER_NAME.fullmatch(name) and _HEADER_VALUE.fullmatch(value)):
            raise BridgeError(
                f"The {name!r} header of {config.provider} holds a character that HTTP forbids."
            )
    return headers


def _error_details(response: http.Response, body: ErrorBody) -> str:
    parts = [f"{name} {value}" for name, value in body.codes.items()]
    parts += [f"param {name}" for name in body.fields]
    if request_id := _request_id(response):
        parts.append(f"request {request_id}")
    return f" ({', '.join(parts)})" if parts else ""


def _request_id(response: http.Response) -> str | None:
    found: str = response.headers.get("x-request-id") or response.headers.get("request-id") or ""
    return found if _REQUEST_ID.fullmatch(found) else None
