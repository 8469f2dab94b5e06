"""The adapter for OpenAI's Responses API. Each request asks the provider to store nothing."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict

from agents_app.engine.bridge.endpoint import ProviderEndpoint, ProviderRejected
from agents_app.engine.bridge.history import ProviderBlocks, ProviderMessage, provider_messages
from agents_app.engine.bridge.replies import count_tokens, read_calls, stop_error, visible_text
from agents_app.engine.bridge.types import BridgeErrorKind, LLMResponse, Message, ToolSpec, Usage
from agents_app.engine.config.schema import ModelConfig

_ERROR_KINDS: dict[str, BridgeErrorKind] = {
    "max_output_tokens": "cut_off",
    "incomplete": "cut_off",
    "content_filter": "refused",
    "refusal": "refused",
}


class _Part(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str
    text: str = ""


class _Item(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str
    status: str | None = None
    #: On a message: `commentary` while the model works, or `final_answer`.
    phase: str | None = None
    content: list[_Part] | None = None
    call_id: Any = None
    name: Any = None
    arguments: Any = None
    encrypted_content: str | None = None


class _Response(BaseModel):
    status: str
    output: list[_Item] | None = None
    incomplete_details: dict[str, Any] | None = None
    error: dict[str, Any] | None = None
    usage: Any = None


class ResponsesAdapter:
    def __init__(self, config: ModelConfig) -> None:
        self._endpoint = ProviderEndpoint(
            config, default_base="https://api.openai.com/v1", path="/responses", key_variable="OPENAI_API_KEY"
        )
        self._max_tokens = config.max_tokens
        #: False once the server has rejected a request for encrypted reasoning.
        self._asks_for_reasoning = True
        #: True once a reply has had a `phase`. Until then none is sent, since some servers reject it.
        self._uses_phases = False

    async def complete(
        self, *, model: str, system: str, messages: Sequence[Message], tools: Sequence[ToolSpec] = ()
    ) -> LLMResponse:
        # Strict mode would make every optional parameter required. The runtime validates arguments itself.
        offered = [{"type": "function", **spec.model_dump(), "strict": False} for spec in tools]
        response, request_id = await self._post(
            {
                "model": model,
                "instructions": system if system.strip() else None,
                "input": [
                    item
                    for entry in provider_messages(messages)
                    for item in _request_items(entry, model, self._uses_phases)
                ],
                "tools": offered or None,
                "max_output_tokens": self._max_tokens,
                "store": False,
            }
        )

        output = response.output or []
        if response.status != "completed":
            reason = (response.incomplete_details or {}).get("reason") or (response.error or {}).get("code")
            raise stop_error(reason or response.status, _ERROR_KINDS)
        if any(item.status == "incomplete" for item in output):
            raise stop_error("incomplete", _ERROR_KINDS)
        message_items = [item for item in output if item.type == "message"]
        if any(part.type == "refusal" for item in message_items for part in item.content or []):
            raise stop_error("refusal", _ERROR_KINDS)
        self._uses_phases = self._uses_phases or any(item.phase for item in message_items)
        call_items = [item for item in output if item.type == "function_call"]
        calls = read_calls(((item.call_id, item.name, item.arguments) for item in call_items), messages)
        # Text beside a call never reaches the customer, so it is kept for the model to read again.
        text = _text_of(message_items if calls else _final_answers(message_items))

        # With nothing stored, a reasoning item can be sent back only if it came with its encrypted content.
        reasoning = [item for item in output if item.type == "reasoning"]
        raw = None
        if calls and reasoning and all(item.encrypted_content for item in reasoning):
            blocks = [item.model_dump(exclude_unset=True, exclude_none=True) for item in output]
            raw = ProviderBlocks("responses", model, tuple(item.call_id for item in call_items), blocks)
        return LLMResponse(
            text=visible_text(text, calls, tools),
            tool_calls=calls,
            usage=Usage(
                input_tokens=count_tokens(response.usage, "input_tokens"),
                output_tokens=count_tokens(response.usage, "output_tokens"),
            ),
            request_id=request_id,
            raw=raw,
        )

    async def _post(self, body: dict[str, Any]) -> tuple[_Response, str | None]:
        if self._asks_for_reasoning and body["tools"]:
            try:
                return await self._endpoint.post(
                    body | {"include": ["reasoning.encrypted_content"]}, _Response
                )
            except ProviderRejected as error:
                if "include" not in error.body.fields:
                    raise
                self._asks_for_reasoning = False
        return await self._endpoint.post(body, _Response)


def _final_answers(message_items: Sequence[_Item]) -> list[_Item]:
    labelled = [item for item in message_items if item.phase == "final_answer"]
    return labelled or [item for item in message_items if not item.phase]


def _text_of(message_items: Sequence[_Item]) -> str:
    contents = (item.content or [] for item in message_items)
    return "\n\n".join(
        "".join(part.text for part in parts if part.type == "output_text") for parts in contents
    )


def _request_items(entry: ProviderMessage, model: str, with_phase: bool) -> list[dict[str, Any]]:
    items: list[dict[str, Any]]
    if original := entry.original_blocks("responses", model):
        items = list(original.blocks)
    else:
        items = [{"role": entry.role, "content": entry.text}] if entry.text else []
        if items and with_phase and entry.role == "assistant":
            items[0]["phase"] = "commentary" if entry.exchanges else "final_answer"
        items += [
            {
                "type": "function_call",
                "call_id": call.id,
                "name": call.name,
                "arguments": json.dumps(call.args),
            }
            for call in entry.exchanges
        ]
    return items + [
        {"type": "function_call_output", "call_id": call.id, "output": call.result}
        for call in entry.exchanges
    ]
