"""One attempt to hand a message to a provider, and what its answer means."""

from collections.abc import Mapping
from typing import Any

from agents_app.engine import http
from agents_app.engine.channels.base import ChannelError, Failure


async def post(who: str, url: str, body: bytes, headers: Mapping[str, str], timeout: float) -> http.Response:
    try:
        return await http.post(url, content=body, headers=headers, timeout=timeout)
    except http.RequestFailed as error:
        kind: Failure = "unknown" if error.sent else "retry"
        raise ChannelError(f"{who} did not answer: {error}", kind=kind) from None


def refusal(who: str, answer: http.Response, cause: str = "", kind: Failure | None = None) -> ChannelError:
    """The provider's own words are left out, since they may quote the customer's number."""
    status = answer.status_code
    if kind is None:
        # Any 5xx but 503 can come after the provider has taken the message.
        kind = "retry" if status in (408, 429, 503) else "unknown" if status >= 500 else "failed"
    message = f"{who} answered {status}" + (f": {cause}" if cause else "")
    return ChannelError(message, kind=kind, retry_after=http.retry_after(answer.headers))


def explain(code: str, known: Mapping[str, tuple[Failure | None, str]]) -> tuple[Failure | None, str]:
    """What a provider's error code means for the message, and the cause in our own words."""
    if code in known:
        return known[code][0], f"{known[code][1]} (error {code})"
    return None, f"error {code[:12]}" if code.isdecimal() else ""


def dig(data: Any, *path: str | int) -> Any:
    """The value at `path`, or None if the data has another shape."""
    try:
        for part in path:
            data = None if type(data) is str else data[part]
    except (LookupError, TypeError):
        return None
    return data


def text_at(data: Any, *path: str | int) -> str:
    value = dig(data, *path)
    return str(value) if type(value) in (str, int) else ""


def body_of(answer: http.Response) -> Any:
    try:
        return answer.json()
    except (ValueError, RecursionError):
        return None
