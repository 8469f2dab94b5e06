"""Puts a conversation into the shape that every provider accepts.

Providers reject a tool call with no result, and an empty message. Since the history is sent each time, one
of those would fail every later request in the conversation.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from agents_app.engine.bridge.types import Message, MessageKind, ToolCall

OPENING_PROMPT = "(The conversation begins.)"
CONTINUE_PROMPT = "(Continue.)"
NO_REPLY = "(No reply was sent.)"
NO_RESULT = "No result was recorded for this call."
NO_OUTPUT = "(no output)"

_CALL_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_NOT_IN_NAME = re.compile(r"[^A-Za-z0-9_-]")


@dataclass(frozen=True, slots=True)
class ProviderBlocks:
    """One reply in the provider's own format, with its reasoning. Only the same API and model accept it."""

    api: str
    model: str
    call_ids: tuple[str, ...]
    blocks: list[dict[str, Any]]
    #: A digest of the request before the reply. Anthropic accepts the blocks only if that is unchanged.
    prefix: str = ""


@dataclass(frozen=True, slots=True)
class Exchange:
    """A tool call with its result."""

    id: str
    name: str
    args: dict[str, Any]
    result: str
    is_error: bool


@dataclass(slots=True)
class ProviderMessage:
    """A user or assistant message. The results of its tool calls are attached to it."""

    role: str
    text: str
    exchanges: list[Exchange] = field(default_factory=list)
    raw: Any = None

    def original_blocks(self, api: str, model: str) -> ProviderBlocks | None:
        """The provider's original blocks, if they came from this API and model and hold these calls."""
        raw = self.raw
        if not isinstance(raw, ProviderBlocks) or not self.exchanges:
            return None
        call_ids = tuple(exchange.id for exchange in self.exchanges)
        return raw if (raw.api, raw.model, raw.call_ids) == (api, model, call_ids) else None


def provider_messages(messages: Sequence[Message]) -> list[ProviderMessage]:
    """The list starts with the user and ends with the user or a tool result. Every call has a result."""
    prepared: list[ProviderMessage] = []
    taken: set[str] = set()
    results = _results(messages)
    for position, message in enumerate(messages):
        text = message.content if message.content.strip() else ""
        if message.role not in ("user", "assistant") or not (text or message.tool_calls):
            continue
        exchanges = [
            _exchange(call, results.get((position, index)), taken)
            for index, call in enumerate(message.tool_calls)
        ]
        last = prepared[-1] if prepared else None
        if last and last.exchanges and message.kind == MessageKind.PLATFORM:
            # What a call led to is part of its result. A user's message here would end the model's turn.
            last.exchanges[-1] = replace(last.exchanges[-1], result=f"{last.exchanges[-1].result}\n{text}")
        elif last and last.role == message.role and not last.exchanges:
            # Some chat templates insist that the roles alternate.
            last.text = f"{last.text}\n\n{text}" if text else last.text
            last.exchanges = exchanges
        else:
            prepared.append(ProviderMessage(message.role, text, exchanges, message.raw))
    if not prepared or prepared[0].role != "user":
        prepared.insert(0, ProviderMessage("user", OPENING_PROMPT))
    if prepared[-1].role == "assistant" and not prepared[-1].exchanges:
        prepared.append(ProviderMessage("user", CONTINUE_PROMPT))
    return prepared


def usable_id(wanted: str, taken: set[str]) -> str:
    """`wanted` if it is unused and valid for every provider, else an id derived from it. Adds to `taken`."""
    found, tries = wanted, 0
    while found in taken or not _CALL_ID.fullmatch(found):
        found = short_id(f"{len(taken)}:{tries}:{wanted!a}")
        tries += 1
    taken.add(found)
    return found


def short_id(wanted: str) -> str:
    """`wanted`, or an id derived from it, as nine letters or digits. Mistral accepts no other."""
    is_short = len(wanted) == 9 and wanted.isalnum()
    return wanted if is_short else hashlib.sha256(wanted.encode()).hexdigest()[:9]


def _results(messages: Sequence[Message]) -> dict[tuple[int, int], Message]:
    """The tool results, keyed by (index of the message, index of the call in it).

    Ids can repeat, so a result belongs to the latest unanswered call with its id.
    """
    waiting: dict[str | None, list[tuple[int, int]]] = {}
    results = {}
    for position, message in enumerate(messages):
        for index in reversed(range(len(message.tool_calls))):
            waiting.setdefault(message.tool_calls[index].id, []).append((position, index))
        if message.role == "tool" and (places := waiting.get(message.tool_call_id)):
            results[places.pop()] = message
    return results


def _exchange(call: ToolCall, result: Message | None, taken: set[str]) -> Exchange:
    content = result.content if result else NO_RESULT
    return Exchange(
        id=usable_id(call.id, taken),
        name=_NOT_IN_NAME.sub("_", call.name)[:64] or "unnamed",
        args=call.args,
        result=content if content.strip() else NO_OUTPUT,
        is_error=result.is_error if result else True,
    )
