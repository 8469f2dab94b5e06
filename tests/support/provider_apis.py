"""The wire formats behind MockProvider: what each API accepts, and how it answers."""

import hashlib
import json
import re
from dataclasses import dataclass
from itertools import pairwise

from agents_app.engine.bridge import Message, ToolCall, ToolSpec

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
COMMENTARY = "Let me think about what to tell them."
SAMPLING = ("temperature", "top_p", "top_k")


@dataclass
class Asked:
    model: str
    system: str
    messages: list
    tools: list


class Invalid(Exception):
    def __init__(self, message, *, status=400, param=None):
        super().__init__(message)
        self.status = status
        self.param = param


def need(condition, message, **details):
    if not condition:
        raise Invalid(message, **details)


def is_name(value):
    return isinstance(value, str) and NAME.fullmatch(value)


def sign(*parts):
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class Api:
    request_id_header = "x-request-id"

    def authenticate(self, headers, key):
        given = headers.get("api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        need(key is None or given == key, f"Incorrect API key provided: {given}", status=401)

    def error(self, error):
        return {
            "error": {
                "message": str(error),
                "type": "invalid_request_error",
                "param": error.param,
                "code": None,
            }
        }

    def read(self, request):
        need(request.headers.get("content-type", "").startswith("application/json"), "the body must be JSON")
        try:
            body = request.json
            for name in body:
                need(name not in SAMPLING, f"{name} is not supported", param=name)
                need(name in self.fields, f"unsupported parameter {name}", param=name)
            need(body["model"], "model is required")
            need(body.get("tools") != [], "tools may not be empty")
            need(
                "tools" in body or not {"tool_choice", "parallel_tool_calls"} & set(body),
                "tool options need tools",
            )
            asked = self.parse(body)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise Invalid(f"malformed request: {error!r}") from error
        names = [spec.name for spec in asked.tools]
        need(
            all(map(is_name, names)) and len(set(names)) == len(names), "tool names must be valid and unique"
        )
        need(
            all(spec.parameters.get("type") == "object" for spec in asked.tools), "a schema must be an object"
        )
        need(asked.messages, "messages may not be empty")
        self.check_pairing(asked.messages)
        return asked

    def check_pairing(self, messages):
        waiting, seen = {}, set()
        for message in messages:
            if message.role == "tool":
                need(message.tool_call_id in waiting, "a tool result answers no call")
                message.name = waiting.pop(message.tool_call_id)
                continue
            need(not waiting, "a tool call is not followed by its result")
            for call in message.tool_calls:
                need(
                    is_name(call.id) and len(call.id) <= 40 and call.id not in seen, "bad or repeated call id"
                )
                need(is_name(call.name), "bad tool name in a call")
                seen.add(call.id)
                waiting[call.id] = call.name
        need(not waiting, "a tool call is not followed by its result")


class Chat(Api):
    path = "/chat/completions"
    fields = {
        *("model", "messages", "tools", "tool_choice", "parallel_tool_calls", "store", "metadata"),
        *("max_completion_tokens", "reasoning_effort", "response_format"),
    }

    def parse(self, body):
        system, messages = "", []
        for item in body["messages"]:
            role, content = item["role"], item.get("content")
            need(item.get("tool_calls") != [], "tool_calls may not be empty")
            need(isinstance(content, str) or item.get("tool_calls"), "content is required")
            if role in ("system", "developer"):
                system += content
                continue
            calls = [
                ToolCall(
                    id=call["id"],
                    name=call["function"]["name"],
                    args=json.loads(call["function"]["arguments"]),
                )
                for call in item.get("tool_calls", [])
            ]
            messages.append(
                Message(
                    role=role, content=content or "", tool_calls=calls, tool_call_id=item.get("tool_call_id")
                )
            )
        return Asked(
            body["model"], system, messages, [ToolSpec(**t["function"]) for t in body.get("tools", [])]
        )

    def write(self, body, answer, stop, usage, thinking):
        message = {"role": "assistant", "content": answer.text or None, "refusal": None}
        if answer.tool_calls:
            message["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": json.dumps(call.args)},
                }
                for call in answer.tool_calls
            ]
        reason = {"cut_off": "length", "refused": "content_filter"}.get(stop, stop)
        reason = reason or ("tool_calls" if answer.tool_calls else "stop")
        return {
            "object": "chat.completion",
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)},
        }


class Gemini(Chat):
    """Signs its first call, and wants a signature on each step of the turn under way."""

    path = "/v1beta/openai/chat/completions"
    fields = Chat.fields - {"store", "metadata"} | {"max_tokens"}

    def error(self, error):
        unknown = f'Invalid JSON payload received. Unknown name "{error.param}": Cannot find field.'
        message = unknown if error.param else str(error)
        return [{"error": {"code": error.status, "message": message, "status": "INVALID_ARGUMENT"}}]

    def parse(self, body):
        messages = body["messages"]
        asked = max(place for place, message in enumerate(messages) if message["role"] == "user")
        for call in (message["tool_calls"][0] for message in messages[asked:] if "tool_calls" in message):
            given = call.get("extra_content", {}).get("google", {}).get("thought_signature")
            accepted = (sign(call["id"]), "skip_thought_signature_validator")
            need(given in accepted, "Function call is missing a thought_signature in functionCall parts.")
        asked = super().parse(body)
        for schema in (
            each for spec in asked.tools for each in spec.parameters.get("properties", {}).values()
        ):
            need(schema.get("type") != "object" or schema.get("properties"), "properties should be non-empty")
        return asked

    def write(self, body, answer, stop, usage, thinking):
        written = super().write(body, answer, stop, usage, thinking)
        for call in written["choices"][0]["message"].get("tool_calls", [])[:1]:
            call["extra_content"] = {"google": {"thought_signature": sign(call["id"])}}
        return written


class Mistral(Chat):
    """Makes the checks of the request validator in `mistral-common`."""

    path = "/mistral/v1/chat/completions"
    fields = Chat.fields - {"store", "max_completion_tokens"} | {"max_tokens"}

    def read(self, request):
        try:
            return super().read(request)
        except Invalid as error:
            error.status = 422 if error.param else 400
            raise

    def error(self, error):
        if not error.param:
            return {"object": "error", "message": str(error), "type": "invalid_request_error", "param": None}
        return {"detail": [{"type": "extra_forbidden", "loc": ["body", error.param], "msg": str(error)}]}

    def parse(self, body):
        asked = super().parse(body)
        roles = [message.role for message in asked.messages]
        need(("tool", "user") not in pairwise(roles), "Unexpected role 'user' after role 'tool'")
        need(roles[-1] != "assistant", "Expected last role User or Tool")
        for call in (call for message in asked.messages for call in message.tool_calls):
            fault = f"Tool call id was {call.id} but must be a-z, A-Z, 0-9, with a length of 9."
            need(re.fullmatch(r"[A-Za-z0-9]{9}", call.id), fault)
        return asked

    def write(self, body, answer, stop, usage, thinking):
        calls = [call.model_copy(update={"id": sign(call.id)[:9]}) for call in answer.tool_calls]
        answer = answer.model_copy(update={"tool_calls": calls})
        return super().write(body, answer, "model_length" if stop == "cut_off" else stop, usage, thinking)


class Responses(Api):
    path = "/responses"
    fields = {
        *(
            "model",
            "instructions",
            "input",
            "tools",
            "tool_choice",
            "parallel_tool_calls",
            "store",
            "metadata",
        ),
        *("max_output_tokens", "include", "reasoning", "text"),
    }

    def parse(self, body):
        messages, reasoned = [], False
        for item in body["input"]:
            kind = item.get("type", "message")
            if kind == "reasoning":
                need(
                    item.get("encrypted_content") == sign(item["id"]),
                    "reasoning is neither stored nor intact",
                )
                reasoned = True
            elif kind == "function_call":
                need(reasoned or "id" not in item, "a function_call item came without its reasoning item")
                if not messages or messages[-1].role != "assistant":
                    messages.append(Message(role="assistant"))
                call = ToolCall(id=item["call_id"], name=item["name"], args=json.loads(item["arguments"]))
                messages[-1].tool_calls.append(call)
            elif kind == "function_call_output":
                messages.append(Message(role="tool", content=item["output"], tool_call_id=item["call_id"]))
                reasoned = False
            else:
                need(kind == "message" and item["role"] in ("user", "assistant"), f"unknown item {kind}")
                phases = ("commentary", "final_answer") if item["role"] == "assistant" else ()
                need(item.get("phase") in (None, *phases), "phase belongs to the assistant", param="phase")
                content = item["content"]
                text = content if isinstance(content, str) else "".join(part["text"] for part in content)
                messages.append(Message(role=item["role"], content=text))
        for spec in body.get("tools", []):
            schema = spec["parameters"]
            closed = schema.get("additionalProperties") is False
            complete = set(schema.get("required", [])) == set(schema.get("properties", {}))
            need(not spec.get("strict") or (closed and complete), "the schema is not valid for strict mode")
        return Asked(
            body["model"],
            body.get("instructions", ""),
            messages,
            [ToolSpec(**t) for t in body.get("tools", [])],
        )

    def write(self, body, answer, stop, usage, thinking):
        output = []
        if thinking:
            item = {"type": "reasoning", "id": f"rs_{len(body['input'])}", "summary": []}
            if "reasoning.encrypted_content" in body.get("include", []):
                item["encrypted_content"] = sign(item["id"])
            output.append(item)
        said = (
            {"commentary": answer.text}
            if answer.tool_calls
            else {"commentary": COMMENTARY, "final_answer": answer.text}
        )
        for phase, text in said.items():
            message = {"type": "message", "role": "assistant", "status": "completed", "phase": phase}
            if text:
                output.append(
                    message | {"content": [{"type": "output_text", "text": text, "annotations": []}]}
                )
        for call in answer.tool_calls:
            item = {
                "type": "function_call",
                "call_id": call.id,
                "name": call.name,
                "arguments": json.dumps(call.args),
            }
            output.append(item | ({"id": f"fc_{call.id}"} if thinking else {}))
        reason = {"cut_off": "max_output_tokens", "refused": "content_filter"}.get(stop, stop)
        return {
            "object": "response",
            "status": "incomplete" if stop else "completed",
            "incomplete_details": {"reason": reason} if stop else None,
            "output": output,
            "usage": {"input_tokens": usage[0], "output_tokens": usage[1]},
        }


class Anthropic(Api):
    path = "/v1/messages"
    request_id_header = "request-id"
    fields = {
        "model",
        "messages",
        "max_tokens",
        "system",
        "tools",
        "tool_choice",
        "thinking",
        "output_config",
        "metadata",
    }

    def authenticate(self, headers, key):
        need(not {"x-api-key", "authorization"} <= set(headers), "two credentials were sent", status=401)
        given = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        need(key is None or given == key, "invalid x-api-key", status=401)
        need(
            headers.get("anthropic-version") in ("2023-06-01", "2026-10-21"), "anthropic-version is required"
        )

    def error(self, error):
        kind = "authentication_error" if error.status == 401 else "invalid_request_error"
        return {"type": "error", "error": {"type": kind, "message": str(error)}}

    def parse(self, body):
        need(body["max_tokens"] > 0, "max_tokens is required")
        need(body.get("system", "absent").strip(), "system may not be blank")
        need(
            body.get("tool_choice", {}).get("type") not in ("any", "tool"),
            "forced tool choice is not supported",
        )
        turns, messages = body["messages"], []
        need(turns[0]["role"] == "user", "the first message must be the user's")
        paused = turns[-1]["role"] == "assistant" and turns[-1]["content"][-1]["type"] == "server_tool_use"
        need(turns[-1]["role"] == "user" or paused, "prefill is not supported")
        for position, turn in enumerate(turns):
            role, blocks = turn["role"], turn["content"]
            blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
            need(role in ("user", "assistant") and blocks, "a message needs a role and content")
            message = Message(role=role)
            for block in blocks:
                if block["type"] == "text":
                    need(block["text"].strip(), "text blocks may not be blank")
                    message.content += block["text"]
                elif block["type"] == "thinking":
                    signature = self.signature(body, turns[:position], block["thinking"])
                    need(block["signature"] == signature, "a thinking block or its prefix was changed")
                elif block["type"] == "tool_use":
                    need(role == "assistant", "tool_use belongs to the assistant")
                    message.tool_calls.append(
                        ToolCall(id=block["id"], name=block["name"], args=block["input"])
                    )
                elif block["type"] == "tool_result":
                    need(
                        role == "user" and not message.content,
                        "tool results must come first in a user message",
                    )
                    need(turns[position - 1]["role"] == "assistant", "all results belong in the next message")
                    result = {"content": block["content"], "is_error": block.get("is_error", False)}
                    messages.append(Message(role="tool", tool_call_id=block["tool_use_id"], **result))
                else:
                    need(block["type"] in ("redacted_thinking", "server_tool_use"), "unknown block")
            if message.content or message.tool_calls:
                messages.append(message)
        tools = [ToolSpec(parameters=spec["input_schema"], **spec) for spec in body.get("tools", [])]
        return Asked(body["model"], body.get("system", ""), messages, tools)

    def signature(self, body, before, thought):
        return sign(body.get("system"), body.get("tools"), before, thought)

    def write(self, body, answer, stop, usage, thinking):
        content = []
        if thinking:
            content.append(
                {"type": "thinking", "thinking": "", "signature": self.signature(body, body["messages"], "")}
            )
        content.append({"type": "text", "text": answer.text})
        content += [
            {"type": "tool_use", "id": c.id, "name": c.name, "input": c.args} for c in answer.tool_calls
        ]
        reason = {"cut_off": "max_tokens", "refused": "refusal"}.get(stop, stop)
        cached = usage[0] // 2
        return {
            "type": "message",
            "role": "assistant",
            "content": content,
            "stop_reason": reason or ("tool_use" if answer.tool_calls else "end_turn"),
            "usage": {
                "input_tokens": usage[0] - cached,
                "cache_read_input_tokens": cached,
                "cache_creation_input_tokens": None,
                "output_tokens": usage[1],
            },
        }


#: The first whose path fits serves a request.
APIS = (Gemini(), Mistral(), Chat(), Responses(), Anthropic())
