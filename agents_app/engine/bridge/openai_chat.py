"""The adapter for OpenAI's Chat Completions API, and for compatible servers."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from agents_app.engine.bridge.endpoint import ProviderEndpoint, ProviderRejected
from agents_app.engine.bridge.error_bodies import ErrorBody
from agents_app.engine.bridge.history import (
    NO_REPLY,
    ProviderBlocks,
    ProviderMessage,
    provider_messages,
    short_id,
)
from agents_app.engine.bridge.replies import count_tokens, read_calls, stop_error, visible_text
from agents_app.engine.bridge.types import BridgeErrorKind, LLMResponse, Message, ToolSpec, Usage
from agents_app.engine.config.schema import ModelConfig

_SUCCESSFUL_STOPS = {None, "", "stop", "tool_calls", "function_call"}
_ERROR_KINDS: dict[str, BridgeErrorKind] = {
    "length": "cut_off",
    "content_filter": "refused",
    "refusal": "refused",
}
#: Gemini accepts this for a call that it did not sign, such as one that another agent made.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class _Function(BaseModel):
    name: Any = None
    arguments: Any = None


class _Call(BaseModel):
    id: Any = None
    function: _Function
    #: Gemini's thought signature, which must be sent back with the call.
    extra_content: Any = None


class _Part(BaseModel):
    type: str
    text: str | None = None


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None
    function_call: _Function | None = None
    reasoning: Any = None
    reasoning_content: Any = None
    reasoning_details: Any = None


class _Choice(BaseModel):
    message: _Message = Field(default_factory=_Message)
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: Any = None


@dataclass(frozen=True)
class _Dialect:
    """The variant of the API that a server accepts, as learned from the requests that it rejected."""

    limit_field: str
    accepts_store: bool = True
    wants_signatures: bool = False
    wants_short_ids: bool = False

    def adjusted_for(self, refusal: ErrorBody) -> "_Dialect":
        return _Dialect(
            "max_completion_tokens" if "max_tokens" in refusal.fields else self.limit_field,
            self.accepts_store and "store" not in refusal.fields,
            self.wants_signatures or refusal.wants_signature,
            self.wants_short_ids or refusal.wants_short_ids,
        )


class ChatAdapter:
    def __init__(self, config: ModelConfig) -> None:
        self._endpoint = ProviderEndpoint(
            config,
            default_base="https://api.openai.com/v1",
            path="/chat/completions",
            key_variable="OPENAI_API_KEY",
        )
        self._max_tokens = config.max_tokens
        # Compatible servers may silently ignore `max_completion_tokens`, so they get `max_tokens` first.
        # A server that needs the newer field rejects the older one, and the dialect then changes.
        official = self._endpoint.url.host.endswith((".openai.com", ".azure.com"))
        self._dialect = _Dialect("max_completion_tokens" if official else "max_tokens")

    async def complete(
        self, *, model: str, system: str, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()
    ) -> LLMResponse:
        completion, request_id = await self._post(model, system, provider_messages(messages), tools)

        reason, message = completion.choices[0].finish_reason, completion.choices[0].message
        if message.refusal or reason not in _SUCCESSFUL_STOPS:
            raise stop_error("refusal" if message.refusal else reason, _ERROR_KINDS)
        raw_calls = message.tool_calls or (
            [_Call(function=message.function_call)] if message.function_call else []
        )
        calls = read_calls(
            ((call.id, call.function.name, call.function.arguments) for call in raw_calls), messages
        )
        if reason in ("tool_calls", "function_call") and not calls:
            raise stop_error(reason, _ERROR_KINDS)
        text = message.content or ""
        if not isinstance(text, str):
            text = "".join(part.text or "" for part in text if part.type == "text")
        reasoning = message.model_dump(
            include={"reasoning", "reasoning_content", "reasoning_details"}, exclude_none=True
        )
        signatures = [
            {"extra_content": call.extra_content} if call.extra_content else {} for call in raw_calls
        ]
        raw = ProviderBlocks("chat", model, tuple(call.id for call in calls), [reasoning, *signatures])
        return LLMResponse(
            text=visible_text(text, calls, tools),
            tool_calls=calls,
            usage=Usage(
                input_tokens=count_tokens(completion.usage, "prompt_tokens"),
                output_tokens=count_tokens(completion.usage, "completion_tokens"),
            ),
            request_id=request_id,
            raw=raw if calls and any(raw.blocks) else None,
        )

    async def _post(
        self, model: str, system: str, history: Sequence[ProviderMessage], tools: Sequence[ToolSpec]
    ) -> tuple[_Completion, str | None]:
        """Retries only if a rejection changes the dialect. Each field changes once at most, so this ends."""
        dialect = self._dialect
        while True:
            request_messages = [{"role": "system", "content": system}] if system.strip() else []
            for entry in history:
                if entry.role == "user" and request_messages and request_messages[-1]["role"] == "tool":
                    # Mistral refuses a user's message straight after a tool result.
                    request_messages.append({"role": "assistant", "content": NO_REPLY})
                request_messages += _request_messages(entry, model, dialect)
            body = {
                "model": model,
                "messages": request_messages,
                "tools": [{"type": "function", "function": spec.model_dump()} for spec in tools] or None,
                "store": False if dialect.accepts_store else None,
                dialect.limit_field: self._max_tokens,
            }
            try:
                answer = await self._endpoint.post(body, _Completion)
            except ProviderRejected as error:
                if dialect.adjusted_for(error.body) == dialect:
                    raise
                dialect = dialect.adjusted_for(error.body)
            else:
                self._dialect = dialect
                return answer


def _request_messages(entry: ProviderMessage, model: str, dialect: _Dialect) -> list[dict[str, Any]]:
    if not entry.exchanges:
        return [{"role": entry.role, "content": entry.text}]
    original = entry.original_blocks("chat", model)
    reasoning, *signatures = original.blocks if original else [{}, *({} for _ in entry.exchanges)]
    if dialect.wants_signatures and not signatures[0]:
        signatures[0] = {"extra_content": _NO_SIGNATURE}
    call_id = short_id if dialect.wants_short_ids else str
    calls = [
        {
            "id": call_id(call.id),
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.args)},
            **signature,
        }
        for call, signature in zip(entry.exchanges, signatures, strict=True)
    ]
    results = [
        {"role": "tool", "tool_call_id": call_id(call.id), "content": call.result} for call in entry.exchanges
    ]
    return [
        {
            "role": "assistant",
            "content": entry.text or None,
            "tool_calls": calls,
            **reasoning,
        },
        *results,
    ]
