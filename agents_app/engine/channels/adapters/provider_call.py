"""One attempt to hand a message to a provider, and what its answer means."""

from collections.abc import Mapping
from typing import Any

from agents_app.engine import http
from agents_app.engine.channels.base import ChannelError, Failure


async def post(
    provider: str, url: str, body: bytes, headers: Mapping[str, str], timeout: float
) -> http.Response:
    try:
        return await http.post(url, content=body, headers=headers, timeout=timeout)
    except http.RequestFailed as error:
        kind: Failure = "unknown" if error.sent else "retry"
        raise ChannelError(f"{provider} did not answer: {error}", kind=kind) from None


def refusal(
    provider: str, answer: http.Response, cause: str = "", kind: Failure | None = None
) -> ChannelError:
    """The error to raise. It omits the provider's text, which may quote the customer's number."""
    status = answer.status_code
    kind = kind or _failure_for(status)
    message = f"{provider} answered {status}" + (f": {cause}" if cause else "")
    return ChannelError(message, kind=kind, retry_after=http.retry_after(answer.headers))


def _failure_for(status: int) -> Failure:
    if status in (408, 429, 503):
        return "retry"
    # Any other 5xx can come after the provider has accepted the message.
    return "unknown" if status >= 500 else "failed"


def explain(code: str, known: Mapping[str, tuple[Failure | None, str]]) -> tuple[Failure | None, str]:
    """What a provider's error code means for the message, and the cause in our own words."""
    if code in known:
        kind, cause = known[code]
        return kind, f"{cause} (error {code})"
    return None, f"error {code[:12]}" if code.isdecimal() else ""


def value_at(data: Any, *path: str | int) -> Any:
    """The value at `path`, or None if the data has another shape."""
    try:
        for part in path:
            data = None if type(data) is str else data[part]
    except (LookupError, TypeError):
        return None
    return data


def text_at(data: Any, *path: str | int) -> str:
    value = value_at(data, *path)
    return str(value) if type(value) in (str, int) else ""


def body_of(answer: http.Response) -> Any:
    try:
        return answer.json()
    except (ValueError, RecursionError):
        return None
