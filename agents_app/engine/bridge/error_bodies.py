"""Reads a provider's error, whichever shape it has.

Its free text may quote a key or a customer. So it is only searched, and just codes and field names are kept.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json

_CODE = re.compile(r"[a-z_]{1,48}")
_FIELD = re.compile(r"[a-z_][\w.\[\]]{0,99}", re.ASCII)
_UNKNOWN_NAME = re.compile(r'Unknown name "(\w+)":')  # Gemini
_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size|prompt is too long|input is too long|maximum context length"
    r"|exceeds? (?:the )?(?:\w+ ){0,2}context (?:window|size|length|limit)|input token count .{0,20}exceeds",
    re.IGNORECASE,
)
_MOST_FIELDS, _MOST_BYTES = 5, 100_000


@dataclass(frozen=True)
class ErrorBody:
    #: By name: `type`, `code` and `status`.
    codes: dict[str, str] = field(default_factory=dict)
    #: The request's fields that it blames.
    fields: tuple[str, ...] = ()
    #: The conversation does not fit the model's context window.
    too_long: bool = False
    #: Gemini wants a signature beside each call of the current turn.
    wants_signature: bool = False


def code(value: object) -> str:
    """`value` if it is a machine's word, such as `rate_limit_error`. Free text may quote a secret."""
    return value if isinstance(value, str) and _CODE.fullmatch(value) else ""


def read_error(content: bytes) -> ErrorBody:
    try:
        document = from_json(content) if len(content) <= _MOST_BYTES else None
    except ValueError:
        return ErrorBody()
    objects = list(_objects(document))
    codes: dict[str, str] = {}
    for each in objects:  # The innermost is the most exact, so it comes last.
        named = {
            "type": each.get("type"),
            "code": each.get("code"),
            "status": str(each.get("status")).lower(),
        }
        words = {name: code(value) for name, value in named.items()}
        codes |= {name: word for name, word in words.items() if word not in ("", "none", "error")}
    blamed = dict.fromkeys(name for each in objects for name in _blamed(each) if _FIELD.fullmatch(name))
    said = " ".join(str(each.get(key, "")) for each in objects for key in ("message", "code", "type"))
    return ErrorBody(
        codes,
        tuple(blamed)[:_MOST_FIELDS],
        too_long=_TOO_LONG.search(said) is not None,
        wants_signature="thought_signature" in said,
    )


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    """The error and those within it. An `input` echoes our request, so it is not entered."""
    if isinstance(value, list):
        for item in value:
            yield from _objects(item)
    elif isinstance(value, dict):
        yield {"message": value["error"]} | value if isinstance(value.get("error"), str) else value
        for key in ("error", "message", "detail", "details", "fieldViolations"):
            yield from _objects(value.get(key))


def _blamed(error: dict[str, Any]) -> Iterator[str]:
    yield from (error[key] for key in ("param", "field") if isinstance(error.get(key), str))
    if isinstance(place := error.get("loc"), list):  # Mistral, and other servers built on FastAPI
        yield ".".join(map(str, place)).removeprefix("body.")
    yield from _UNKNOWN_NAME.findall(str(error.get("message")))
