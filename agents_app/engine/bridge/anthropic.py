"""The adapter for Anthropic's Messages API."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict

from agents_app.engine.bridge.endpoint import ProviderEndpoint
from agents_app.engine.bridge.history import ProviderBlocks, provider_messages
from agents_app.engine.bridge.replies import count_tokens, read_calls, stop_error, visible_text
from agents_app.engine.bridge.types import BridgeErrorKind, LLMResponse, Message, ToolSpec, Usage
from agents_app.engine.config.schema import ANTHROPIC_MAX_TOKENS, ModelConfig

VERSION = "2023-06-01"
#: How often a reply that stopped with `pause_turn` is continued.
MAX_PAUSES = 3

_SUCCESSFUL_STOPS = {"end_turn", "stop_sequence", "tool_use"}
_ERROR_KINDS: dict[str, BridgeErrorKind] = {
    "max_tokens": "cut_off",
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
        self._max_tokens = config.max_tokens or ANTHROPIC_MAX_TOKENS

    async def complete(
        self, *, model: str, system: str, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()
    ) -> LLMResponse:
        offered = [
            {"name": spec.name, "description": spec.description, "input_schema": spec.parameters}
            for spec in tools
        ]
        fixed_fields = {
            "model": model,
            "max_tokens": self._max_tokens,
            "system": system if system.strip() else None,
            "tools": offered or None,
        }
        history = _request_messages(fixed_fields, messages)
        blocks: list[_Block] = []
        usage = Usage()
        for _ in range(1 + MAX_PAUSES):
            paused = [{"role": "assistant", "content": _dump(blocks)}] if blocks else []
            reply, request_id = await self._endpoint.post(
                fixed_fields | {"messages": history + paused}, _Reply
            )
            usage.input_tokens += count_tokens(reply.usage, *_INPUT_COUNTS)
            usage.output_tokens += count_tokens(reply.usage, "output_tokens")
            blocks += reply.content
            if reply.stop_reason != "pause_turn":
                break

        call_blocks = [block for block in blocks if block.type == "tool_use"]
        if reply.stop_reason not in _SUCCESSFUL_STOPS or (
            reply.stop_reason == "tool_use" and not call_blocks
        ):
            raise stop_error(reply.stop_reason, _ERROR_KINDS)
        calls = read_calls(((block.id, block.name, block.input) for block in call_blocks), messages)
        raw = None
        if calls and any(block.type not in ("text", "tool_use") for block in blocks):
            ids = tuple(block.id for block in call_blocks)
            raw = ProviderBlocks(
                "anthropic", model, ids, _dump(blocks), prefix=_digest(fixed_fields, history)
            )
        return LLMResponse(
            text=visible_text("".join(block.text for block in blocks if block.type == "text"), calls, tools),
            tool_calls=calls,
            usage=usage,
            request_id=request_id,
            raw=raw,
        )


def _request_messages(fixed_fields: dict[str, Any], messages: Sequence[Message]) -> list[dict[str, Any]]:
    history: list[dict[str, Any]] = []
    for entry in provider_messages(messages):
        blocks: list[dict[str, Any]] = [{"type": "text", "text": entry.text}] if entry.text else []
        if entry.role == "user" and history and history[-1]["role"] == "user":
            history[-1]["content"] += blocks
            continue
        original = entry.original_blocks("anthropic", fixed_fields["model"])
        # A thinking block's signature covers the request before it. If that changed, the block is left out.
        if original and original.prefix == _digest(fixed_fields, history):
            blocks = original.blocks
        else:
            blocks += [
                {"type": "tool_use", "id": call.id, "name": call.name, "input": call.args}
                for call in entry.exchanges
            ]
        history.append({"role": entry.role, "content": blocks})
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
            history.append({"role": "user", "content": results})
    return history


def _dump(blocks: Sequence[_Block]) -> list[dict[str, Any]]:
    """The blocks as received, without empty text blocks: the API sends those, but rejects them."""
    return [
        block.model_dump(exclude_unset=True) for block in blocks if block.type != "text" or block.text.strip()
    ]


def _digest(fixed_fields: dict[str, Any], history: list[dict[str, Any]]) -> str:
    return hashlib.sha256(json.dumps([fixed_fields, history]).encode()).hexdigest()
