"""What reading a reply has in common across providers: calls, visible text, usage and stop reasons."""

import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic_core import from_json

from agents_app.engine.bridge.error_bodies import code
from agents_app.engine.bridge.history import usable_id
from agents_app.engine.bridge.printed_calls import is_printed_call
from agents_app.engine.bridge.reasoning import without_reasoning
from agents_app.engine.bridge.types import BridgeError, BridgeErrorKind, Message, ToolCall, ToolSpec

#: Of a reply with its reasoning. Searching a longer text would hold up every other conversation.
MAX_TEXT_CHARS = 500_000

_STOPPED: dict[BridgeErrorKind, str] = {
    "cut_off": "The model's reply was cut off ({}). Raise `max_tokens` if this recurs.",
    "refused": "The model declined to answer ({}).",
    "provider": "The model stopped without finishing its reply ({}).",
}


def stopped(reason: object, kinds: Mapping[str, BridgeErrorKind]) -> BridgeError:
    """The error for a stop reason that is not success. One that `kinds` does not know is a failure too."""
    kind = kinds.get(code(reason), "provider")
    return BridgeError(_STOPPED[kind].format(code(reason) or "no known reason"), kind=kind)


def read_calls(found: Iterable[tuple[object, object, object]], history: Sequence[Message]) -> list[ToolCall]:
    """Calls from (id, name, arguments), each under an id that the conversation has not used."""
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
    """The text without reasoning. Raises if what is left is no reply."""
    if len(text) > MAX_TEXT_CHARS:
        raise BridgeError(
            f"The model wrote over {MAX_TEXT_CHARS:,} characters. Set `max_tokens`.", kind="cut_off"
        )
    written, text = text, without_reasoning(text)
    if is_printed_call(text or written, tools):
        if calls:
            return ""
        raise BridgeError("The model printed a tool call as text. Turn on tool calling in its server.")
    if not text and not calls:
        raise BridgeError("The model returned neither text nor a tool call.", kind="empty")
    return text


def tokens(usage: object, *names: str) -> int:
    """The sum of the named counts. Usage is optional, so a missing or odd one counts as nothing."""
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
