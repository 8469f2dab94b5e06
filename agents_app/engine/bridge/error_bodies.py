"""Parses the body of an error response, in the format of any supported provider.

An error's message may quote an API key or a customer. So it is searched but never kept: only error codes
and field names are.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json

_CODE = re.compile(r"[a-z_]{1,48}")
_FIELD = re.compile(r"[a-z_][\w.\[\]]{0,99}", re.ASCII)
_UNKNOWN_NAME = re.compile(r'Unknown name "(\w+)":')  # Gemini
#: How servers say that a request does not fit. "Too many tokens" is not here, since rate limits say it too.
_TOO_LONG_WORDINGS = (
    r"context[_ ]?(?:length|window|size)[_ ]?(?:has been )?exceeded",  # OpenAI, Azure, LiteLLM
    r"maximum context length",  # OpenAI, Azure, vLLM, Mistral
    r"input tokens exceed the configured limit",  # OpenAI, Azure
    r"exceeds? (?:the )?(?:[\w']+ ){0,2}context (?:window|size|length|limit)",  # OpenAI, Anthropic, Ollama
    r"(?:prompt|input) (?:is )?too long",  # Anthropic, Bedrock, Ollama
    r"exceed_context_size",  # llama.cpp
    r"longer than the (?:maximum model|model's context) length|context length is only",  # vLLM, SGLang
    r"input token count .{0,20}exceeds",  # Gemini
)
_TOO_LONG = re.compile("|".join(_TOO_LONG_WORDINGS), re.IGNORECASE)
_MAX_FIELDS = 5
_MAX_BYTES = 100_000


@dataclass(frozen=True)
class ErrorBody:
    #: The error's `type`, `code` and `status`, as far as it has them.
    codes: dict[str, str] = field(default_factory=dict)
    #: The fields of the request that the provider rejected.
    fields: tuple[str, ...] = ()
    #: The conversation does not fit the model's context window.
    too_long: bool = False
    #: Gemini requires a thought signature on the tool calls of the current turn.
    wants_signature: bool = False
    #: Mistral requires call ids of nine characters, which those of other providers are not.
    wants_short_ids: bool = False


def error_code(value: object) -> str:
    """`value` if it is an identifier such as `rate_limit_error`, else empty. Other text may hold a secret."""
    return value if isinstance(value, str) and _CODE.fullmatch(value) else ""


def read_error(content: bytes) -> ErrorBody:
    try:
        document = from_json(content) if len(content) <= _MAX_BYTES else None
    except ValueError:
        return ErrorBody(too_long=_TOO_LONG.search(content.decode(errors="replace")) is not None)
    objects = list(_error_objects(document))
    codes: dict[str, str] = {}
    for each in objects:  # Inner errors come later and win, because they are more specific.
        named = {
            "type": each.get("type"),
            "code": each.get("code"),
            "status": str(each.get("status")).lower(),
        }
        words = {name: error_code(value) for name, value in named.items()}
        codes |= {name: word for name, word in words.items() if word not in ("", "none", "error")}
    rejected = dict.fromkeys(
        name for each in objects for name in _rejected_fields(each) if _FIELD.fullmatch(name)
    )
    text = " ".join(str(each.get(key, "")) for each in objects for key in ("message", "code", "type"))
    # Servers built on FastAPI put their message in `detail`.
    text += " ".join(f" {each['detail']}" for each in objects if isinstance(each.get("detail"), str))
    return ErrorBody(
        codes,
        tuple(rejected)[:_MAX_FIELDS],
        too_long=_TOO_LONG.search(text) is not None,
        wants_signature="thought_signature" in text,
        wants_short_ids="with a length of 9" in text,
    )


def _error_objects(value: Any) -> Iterator[dict[str, Any]]:
    """The error object and those nested in it. Skips `input`, which echoes our own request."""
    if isinstance(value, list):
        for item in value:
            yield from _error_objects(item)
    elif isinstance(value, dict):
        if isinstance(value.get("error"), str):
            yield {"message": value["error"]} | value
        else:
            yield value
        for key in ("error", "message", "detail", "details", "fieldViolations"):
            yield from _error_objects(value.get(key))


def _rejected_fields(error: dict[str, Any]) -> Iterator[str]:
    yield from (error[key] for key in ("param", "field") if isinstance(error.get(key), str))
    if isinstance(place := error.get("loc"), list):  # Mistral, and other servers built on FastAPI
        yield ".".join(map(str, place)).removeprefix("body.")
    yield from _UNKNOWN_NAME.findall(str(error.get("message")))
