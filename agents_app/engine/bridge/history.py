"""Puts a conversation into the shape that every provider accepts.

One unpaired call or empty message would fail this request and every later one in the conversation.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from agents_app.engine.bridge.types import Message, ToolCall

OPENING = "(The conversation begins.)"
CARRY_ON = "(Continue.)"
NO_RESULT = "No result was recorded for this call."
NO_OUTPUT = "(no output)"

_CALL_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_NOT_IN_NAME = re.compile(r"[^A-Za-z0-9_-]")


@dataclass(frozen=True, slots=True)
class ProviderBlocks:
    """A provider's own blocks of one reply, which only the same API and model can read back."""

    api: str
    model: str
    call_ids: tuple[str, ...]
    blocks: list[dict[str, Any]]
    #: A digest of all that came before the reply, where the provider ties the blocks to it.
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
    role: str
    text: str
    exchanges: list[Exchange] = field(default_factory=list)
    raw: Any = None

    def replay(self, api: str, model: str) -> ProviderBlocks | None:
        raw, ids = self.raw, tuple(exchange.id for exchange in self.exchanges)
        if (
            isinstance(raw, ProviderBlocks)
            and ids
            and (raw.api, raw.model, raw.call_ids) == (api, model, ids)
        ):
            return raw
        return None


def entries(messages: Sequence[Message]) -> list[ProviderMessage]:
    """Entries that begin with the user, end with the user or a result, and hold nothing empty or unpaired."""
    shaped: list[ProviderMessage] = []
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
        last = shaped[-1] if shaped else None
        if last and last.role == message.role and not last.exchanges:
            # Some chat templates insist that the roles alternate.
            last.text = f"{last.text}\n\n{text}" if text else last.text
            last.exchanges = exchanges
        else:
            shaped.append(ProviderMessage(message.role, text, exchanges, message.raw))
    if not shaped or shaped[0].role != "user":
        shaped.insert(0, ProviderMessage("user", OPENING))
    if shaped[-1].role == "assistant" and not shaped[-1].exchanges:
        shaped.append(ProviderMessage("user", CARRY_ON))
    return shaped


def usable_id(wanted: str, taken: set[str]) -> str:
    """`wanted` if every provider would take it, else an id derived from it. Either way it joins `taken`."""
    found, tries = wanted, 0
    while found in taken or not _CALL_ID.fullmatch(found):
        # Nine letters or digits: the narrowest shape that a known chat template demands.
        found = hashlib.sha256(f"{len(taken)}:{tries}:{wanted!a}".encode()).hexdigest()[:9]
        tries += 1
    taken.add(found)
    return found


def _results(messages: Sequence[Message]) -> dict[tuple[int, int], Message]:
    """Each result under its call's place (message, call): the latest unanswered call with that id."""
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
