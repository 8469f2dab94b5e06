"""Parsing that all adapters share: tool calls, the visible text, token counts and stop reasons."""

import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic_core import from_json

from agents_app.engine.bridge.error_bodies import error_code
from agents_app.engine.bridge.history import usable_id
from agents_app.engine.bridge.printed_calls import is_printed_call
from agents_app.engine.bridge.reasoning import without_reasoning
from agents_app.engine.bridge.types import (
    BridgeError,
    BridgeErrorKind,
    ContextOverflow,
    Message,
    ToolCall,
    ToolSpec,
)

#: The longest reply, including its reasoning. Searching a longer one would delay other conversations.
MAX_TEXT_CHARS = 500_000

_STOP_MESSAGES: dict[BridgeErrorKind, str] = {
    "cut_off": "The model's reply was cut off ({}). Raise `max_tokens` if this recurs.",
    "refused": "The model declined to answer ({}).",
    "provider": "The model stopped without finishing its reply ({}).",
}
#: The stop reasons, from Anthropic, OpenAI and Mistral, which mean that the context window was full.
_OVERFLOW_STOPS = {"model_context_window_exceeded", "context_length_exceeded", "model_length"}


def stop_error(reason: object, kinds: Mapping[str, BridgeErrorKind]) -> BridgeError:
    """The error for a reply that did not finish. A reason that is not in `kinds` has the kind `provider`."""
    if error_code(reason) in _OVERFLOW_STOPS:
        return ContextOverflow(f"The request and its reply do not fit the model's context window ({reason}).")
    kind = kinds.get(error_code(reason), "provider")
    return BridgeError(_STOP_MESSAGES[kind].format(error_code(reason) or "no known reason"), kind=kind)


def read_calls(found: Iterable[tuple[object, object, object]], history: Sequence[Message]) -> list[ToolCall]:
    """Build calls from (id, name, arguments). An id that is missing or already used is replaced."""
    taken = {call.id for message in history for call in message.tool_calls}
    calls = []
    for wanted, name, arguments in found:
        if not isinstance(wanted, str) or not wanted or wanted in taken:
            wanted = secrets.token_hex(5)[:9]
        args, error = _arguments(arguments)
        name = name if isinstance(name, str) else ""
        calls.append(ToolCall(id=usable_id(wanted, taken), name=name, args=args, error=error))
    return calls


def visible_text(text: str, calls: Sequence[ToolCall], tools: Sequence[ToolSpec]) -> str:
    """The text without reasoning. Raises `BridgeError` if the reply has no usable text and no calls."""
    if len(text) > MAX_TEXT_CHARS:
        raise BridgeError(
            f"The model wrote over {MAX_TEXT_CHARS:,} characters. Set `max_tokens`.", kind="cut_off"
        )
    original = text
    text = without_reasoning(original)
    if is_printed_call(text or original, tools):
        if calls:
            return ""
        raise BridgeError("The model printed a tool call as text. Turn on tool calling in its server.")
    if not text and not calls:
        raise BridgeError("The model returned neither text nor a tool call.", kind="empty")
    return text


def count_tokens(usage: object, *names: str) -> int:
    """The sum of the named counts. Usage is optional, so a missing or invalid count is 0."""
    counts = [usage.get(name) for name in names] if isinstance(usage, dict) else []
    return sum(count for count in counts if type(count) is int and 0 < count < 2**31)


def _arguments(value: object) -> tuple[dict[str, Any], str | None]:
    if value is None or (isinstance(value, str) and not value.strip()):
        return {}, None
    try:
        # An object is encoded again so that NaN is refused on either path.
        args = from_json(value if isinstance(value, str) else json.dumps(value), allow_inf_nan=False)
    except ValueError as error:
        return {}, f"The arguments are not valid JSON: {error}."
    return (args, None) if isinstance(args, dict) else ({}, "The arguments must be a JSON object.")
