"""Reads a request the way a model would: only from the messages and tools that the runtime sent."""

import json
import re
from collections.abc import Sequence
from typing import Any

from zolva.bridge import Message, ToolSpec

HUMAN = "human-escalation"

_DECISIONS = ("The approved call", "A colleague approved", "A colleague denied", "Nobody decided")
_FENCED = re.compile(r"<(staff_update|tool_result)>\n([^<]*)\n</\1>")


def plain(text: str) -> str:
    return " ".join(text.lower().replace("’", "'").split())


def has(pattern: str, text: str) -> bool:
    """Whether `pattern` matches from the start of a word."""
    return re.search(rf"\b(?:{pattern})", text) is not None


def inside(tag: str, prompt: str) -> str:
    found = re.search(rf"<{tag}>\n([^<]*)\n</{tag}>", prompt)
    return found[1].replace("&lt;", "<") if found else ""


class Chat:
    def __init__(self, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> None:
        self.tools = {spec.name for spec in tools}
        handoff = next((spec.parameters for spec in tools if spec.name == "handoff"), {})
        self.colleagues: list[str] = handoff.get("properties", {}).get("to", {}).get("enum", [])
        #: The customer's latest message as written, and in lower case.
        self.written = self.said = ""
        #: The agent's latest reply, in lower case.
        self.offered = ""
        #: What staff last reported, and whether the agent has spoken since.
        self.update, self.update_is_new = "", False
        #: Whether it is staff, not the customer, who started this turn.
        self.staff_spoke_last = False
        #: This turn's tool results by tool. The result of an approved call is under "approved".
        self.results: dict[str, Any] = {}
        #: A decision on an approval that the agent has not passed on, with its call's result.
        self._untold: tuple[str, dict[str, Any]] | None = None
        for message in messages:
            self._read(message)

    def _read(self, message: Message) -> None:
        if message.role == "assistant":
            if not message.tool_calls:
                if self.staff_spoke_last and self.update.startswith(_DECISIONS):
                    self._untold = None
                self.offered, self.update_is_new = plain(message.content), False
            return
        # Neighbouring messages may arrive joined, so one can hold both an update and the customer's words.
        position = 0
        for fenced in _FENCED.finditer(message.content):
            self._hear(message.content[position : fenced.start()])
            position = fenced.end()
            if fenced[1] == "tool_result":
                self.results[message.name or "approved"] = json.loads(fenced[2])
            elif not fenced[2].startswith("The customer is still waiting"):
                self.update, self.update_is_new, self.staff_spoke_last = fenced[2], True, True
                self.results = {}
                if self.update.startswith(_DECISIONS):
                    self._untold = self.update, self.results
            elif self._untold:
                self.update, self.results = self._untold
        self._hear(message.content[position:])

    def _hear(self, text: str) -> None:
        if text.strip():
            self.written, self.said = text.strip(), plain(text)
            self.staff_spoke_last, self.results = False, {}
