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
    """The text in lower case, with straight apostrophes and single spaces."""
    return " ".join(text.lower().replace("’", "'").split())


def has(pattern: str, text: str) -> bool:
    """Whether `pattern` matches from the start of a word."""
    return re.search(rf"\b(?:{pattern})", text) is not None


def inside(tag: str, prompt: str) -> str:
    """The text between `<tag>` and `</tag>` in a prompt, or "" if there is none."""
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
        self.last_reply = ""
        #: What staff last reported.
        self.update = ""
        #: True until the agent has replied after that report.
        self.update_is_new = False
        #: Whether it is staff, not the customer, who started this turn.
        self.staff_spoke_last = False
        #: This turn's tool results by tool. The result of an approved call is under "approved".
        self.results: dict[str, Any] = {}
        #: A decision on an approval that the agent has not passed on, with its call's result.
        self._unreported_decision: tuple[str, dict[str, Any]] | None = None
        for message in messages:
            self._read(message)

    def _read(self, message: Message) -> None:
        if message.role == "assistant":
            if not message.tool_calls:
                if self.staff_spoke_last and self.update.startswith(_DECISIONS):
                    self._unreported_decision = None
                self.last_reply = plain(message.content)
                self.update_is_new = False
            return
        # Neighbouring messages may arrive joined, so one can hold both an update and the customer's words.
        position = 0
        for fenced in _FENCED.finditer(message.content):
            self._read_customer_text(message.content[position : fenced.start()])
            position = fenced.end()
            if fenced[1] == "tool_result":
                self.results[message.name or "approved"] = json.loads(fenced[2])
            elif not fenced[2].startswith("The customer is still waiting"):
                self.update = fenced[2]
                self.update_is_new = True
                self.staff_spoke_last = True
                self.results = {}
                if self.update.startswith(_DECISIONS):
                    self._unreported_decision = self.update, self.results
            elif self._unreported_decision:
                self.update, self.results = self._unreported_decision
        self._read_customer_text(message.content[position:])

    def _read_customer_text(self, text: str) -> None:
        if text.strip():
            self.written = text.strip()
            self.said = plain(text)
            self.staff_spoke_last = False
            self.results = {}
