"""What an outbound request returns or raises. Callers import these names from `http.py`."""

import json
from dataclasses import dataclass
from typing import Any

import httpx

INVALID_URL = "the address is not a valid http or https URL"


class RequestFailed(Exception):
    """No complete response came. The message holds no URL, header or body, so it is safe to log."""

    def __init__(self, message: str, *, sent: bool = True) -> None:
        super().__init__(message)
        #: False when the request certainly never reached the other side.
        self.sent = sent


class TimedOut(RequestFailed):
    """Connecting, or the whole request, took too long."""


class TooLarge(RequestFailed):
    """The response's body is over the caller's limit."""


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
