"""Anthropic Messages."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict

from agents_app.engine.bridge.endpoint import ProviderEndpoint
from agents_app.engine.bridge.history import ProviderBlocks, entries
from agents_app.engine.bridge.replies import read_calls, stopped, tokens, visible_text
from agents_app.engine.bridge.types import BridgeErrorKind, LLMResponse, Message, ToolSpec, Usage
from agents_app.engine.config.schema import ModelConfig

VERSION = "2023-06-01"
#: The API demands a limit, and thinking counts against it.
DEFAULT_MAX_TOKENS = 8192
MAX_PAUSES = 3

_FINISHED = {"end_turn", "stop_sequence", "tool_use"}
_STOPS: dict[str, BridgeErrorKind] = {
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "refusal": "refused",
}
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class _Block(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str
    text: str = ""
    id: Any = None
    name: Any = None
    input: Any = None


class _Reply(BaseModel):
    content: list[_Block]
    stop_reason: str | None = None
    usage: Any = None


class AnthropicAdapter:
    def __init__(self, config: ModelConfig) -> None:
        self._endpoint = ProviderEndpoint(
            config,
            default_base="https://api.anthropic.com",
            path="/v1/messages",
            key_variable="ANTHROPIC_API_KEY",
            key_header="x-api-key",
            headers={"anthropic-version": VERSION},
        )
        self._max_tokens = config.max_tokens or DEFAULT_MAX_TOKENS

    async def complete(
        self, *, model: str, system: str, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()
    ) -> LLMResponse:
        offered = [
            {"name": spec.name, "description": spec.description, "input_schema": spec.parameters}
            for spec in tools
        ]
        head = {
            "model": model,
            "max_tokens": self._max_tokens,
            "system": system if system.strip() else None,
            "tools": offered or None,
        }
        wire = _wire(head, messages)
        blocks: list[_Block] = []
        usage = Usage()
        for _ in range(1 + MAX_PAUSES):
            paused = [{"role": "assistant", "content": _dump(blocks)}] if blocks else []
            reply, request_id = await self._endpoint.post(head | {"messages": wire + paused}, _Reply)
            usage.input_tokens += tokens(reply.usage, *_INPUT_COUNTS)
            usage.output_tokens += tokens(reply.usage, "output_tokens")
            blocks += reply.content
            if reply.stop_reason != "pause_turn":
                break

        found = [block for block in blocks if block.type == "tool_use"]
        if reply.stop_reason not in _FINISHED or (reply.stop_reason == "tool_use" and not found):
            raise stopped(reply.stop_reason, _STOPS)
        calls = read_calls(((block.id, block.name, block.input) for block in found), messages)
        raw = None
        if calls and any(block.type not in ("text", "tool_use") for block in blocks):
            ids = tuple(block.id for block in found)
            raw = ProviderBlocks("anthropic", model, ids, _dump(blocks), prefix=_digest(head, wire))
        return LLMResponse(
            text=visible_text("".join(block.text for block in blocks if block.type == "text"), calls, tools),
            tool_calls=calls,
            usage=usage,
            request_id=request_id,
            raw=raw,
        )


def _wire(head: dict[str, Any], messages: Sequence[Message]) -> list[dict[str, Any]]:
    wire: list[dict[str, Any]] = []
    for entry in entries(messages):
        blocks: list[dict[str, Any]] = [{"type": "text", "text": entry.text}] if entry.text else []
        if entry.role == "user" and wire and wire[-1]["role"] == "user":
            wire[-1]["content"] += blocks
            continue
        replay = entry.replay("anthropic", head["model"])
        # A thinking block is signed over all that came before it. After a change there, it is left out.
        if replay and replay.prefix == _digest(head, wire):
            blocks = replay.blocks
        else:
            blocks += [
                {"type": "tool_use", "id": call.id, "name": call.name, "input": call.args}
                for call in entry.exchanges
            ]
        wire.append({"role": entry.role, "content": blocks})
        if entry.exchanges:
            results = [
                {
                    "type": "tool_result",
                    "tool_use_id": call.id,
                    "content": call.result,
                    "is_error": call.is_error,
                }
                for call in entry.exchanges
            ]
            wire.append({"role": "user", "content": results})
    return wire


def _dump(blocks: Sequence[_Block]) -> list[dict[str, Any]]:
    """The blocks as they came, less empty text: the API sends that, but does not take it back."""
    return [
        block.model_dump(exclude_unset=True) for block in blocks if block.type != "text" or block.text.strip()
    ]


def _digest(head: dict[str, Any], wire: list[dict[str, Any]]) -> str:
    return hashlib.sha256(json.dumps([head, wire]).encode()).hexdigest()
