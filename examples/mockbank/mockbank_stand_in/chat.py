"""Reads a request the way a model would: only from the messages and tools that the runtime sent."""

import json
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from mockbank_stand_in.languages import CUES, language_in
from mockbank_stand_in.step import procedures_in, step_in
from zolva.bridge import Message, ToolSpec

HUMAN = "human-escalation"

_DECISIONS = ("The approved call", "A colleague approved", "A colleague denied", "Nobody decided")
_FENCED = re.compile(r"<(staff_update|tool_result|rule_objection|platform_update)>\n([^<]*)\n</\1>")
_BANK_CALLED = re.compile(r"The bank called (\w+)\.")
#: Latin accents, Spanish's opening marks and the Devanagari nukta, all of which people often leave out.
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f¿¡\u093c]")
_CHANDRABINDU, _ANUSVARA = "\u0901", "\u0902"


def plain(text: str) -> str:
    """The text in lower case, with straight apostrophes, single spaces and no optional marks."""
    unmarked = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", text.lower()))
    return " ".join(unmarked.replace("’", "'").replace(_CHANDRABINDU, _ANUSVARA).split())


def has(pattern: str, text: str) -> bool:
    """Whether `pattern` matches from the start of a word."""
    return re.search(rf"\b(?:{pattern})", text) is not None


def inside(tag: str, prompt: str) -> str:
    """The text between `<tag>` and `</tag>` in a prompt, or "" if there is none."""
    found = re.search(rf"<{tag}>\n([^<]*)\n</{tag}>", prompt)
    return found[1].replace("&lt;", "<") if found else ""


def error_in(result: Any) -> str | None:
    return result.get("error") if isinstance(result, dict) else None


def needs_verification(result: Any) -> bool:
    return "verify" in (error_in(result) or "")


class Chat:
    def __init__(self, system: str, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> None:
        self.language = language_in(system)
        self.tools = {spec.name for spec in tools}
        self.procedures = procedures_in(tools)
        self.step = step_in(system, tools)
        handoff = next((spec.parameters for spec in tools if spec.name == "handoff"), {})
        self.colleagues: list[str] = handoff.get("properties", {}).get("to", {}).get("enum", [])
        #: The customer's latest message as written, and as `plain` text. A burst counts as one message.
        self.written = self.said = ""
        #: Whether a rule has refused a reply to that message.
        self.was_refused = False
        #: The agent's latest reply that was sent, as `plain` text.
        self.last_reply = ""
        #: What staff last reported.
        self.update = ""
        #: True until the agent has replied after that report.
        self.update_is_new = False
        #: Whether it is staff, not the customer, who started this turn.
        self.staff_spoke_last = False
        #: This turn's tool results by tool. The result of an approved call is under "approved".
        self.results: dict[str, Any] = {}
        #: The result of each of this turn's searches.
        self.searches: list[Any] = []
        #: The latest result of each tool, from any turn, oldest first.
        self.earlier_results: dict[str, Any] = {}
        #: The tools that the bank's software called in this turn: for a procedure, or on the customer's yes.
        self.bank_called: list[str] = []
        #: Whether the customer said no to a call in this turn.
        self.declined = False
        #: Each of the customer's messages as written, after the `plain` reply that it answers.
        #: Those that only verified the customer are left out.
        self.exchanges: list[tuple[str, str]] = []
        #: How many exchanges there were when a call was last refused for want of verification.
        self._unverified_at = 0
        #: A decision on an approval that the agent has not passed on, with its call's result.
        self._unreported_decision: tuple[str, dict[str, Any]] | None = None
        #: Whether the last thing read was the customer's text, so that more of it continues a burst.
        self._customer_spoke_last = False
        for message in _without_refused_replies(messages):
            self._read(message)

    def mentions(self, cue: str) -> bool:
        """Whether the customer's latest message has this cue, in any language."""
        return has(CUES[cue], self.said)

    def last_said(self, cue: str) -> bool:
        return has(CUES[cue], self.last_reply)

    def phrase(self, name: str, /, **values: object) -> str:
        return self.language.phrases[name].format(**values)

    @property
    def has_moved_on(self) -> bool:
        """Whether the message has already been acted on, so that it does not answer the current step."""
        return bool(self.bank_called or self.results.keys() & {"start_procedure", "provide", "check_code"})

    @property
    def failure(self) -> str | None:
        """Why the bank refused a value or a procedure's call in this turn, if it did."""
        errors = (error_in(self.results.get(name)) for name in ("provide", *self.bank_called))
        return next(filter(None, errors), None)

    def return_to_unverified_request(self) -> bool:
        """Read on from the message that verification interrupted. False if it interrupted none."""
        if self._unverified_at:
            del self.exchanges[self._unverified_at :]
            self.last_reply, self.written = self.exchanges[-1]
            self.said = plain(self.written)
        return bool(self._unverified_at)

    def _read(self, message: Message) -> None:
        if message.role == "assistant":
            self._customer_spoke_last = False
            if not message.tool_calls:
                if self.staff_spoke_last and self.update.startswith(_DECISIONS):
                    self._unreported_decision = None
                self.last_reply = plain(message.content)
                self.update_is_new = False
            return
        # Neighbouring messages may arrive joined, so one can hold both an update and the customer's words.
        position, caller = 0, message.name or "approved"
        for fenced in _FENCED.finditer(message.content):
            self._read_customer_text(message.content[position : fenced.start()])
            position = fenced.end()
            self._customer_spoke_last = False
            if fenced[1] == "rule_objection":
                self.was_refused = True
            elif fenced[1] == "tool_result":
                self._read_result(caller, json.loads(fenced[2]))
            elif fenced[1] == "platform_update":
                self.declined |= fenced[2].startswith("The customer declined")
                if called := _BANK_CALLED.match(fenced[2]):
                    caller = called[1]
                    self.bank_called.append(caller)
            elif not fenced[2].startswith("The customer is still waiting"):
                self.update = fenced[2]
                self.update_is_new = True
                self.staff_spoke_last = True
                self.results, self.bank_called, caller = {}, [], "approved"
                if self.update.startswith(_DECISIONS):
                    self._unreported_decision = self.update, self.results
            elif self._unreported_decision:
                self.update, self.results = self._unreported_decision
        self._read_customer_text(message.content[position:])

    def _read_result(self, tool: str, result: Any) -> None:
        self.earlier_results.pop(tool, None)
        self.results[tool] = self.earlier_results[tool] = result
        if tool == "search_knowledge":
            self.searches.append(result)
        if needs_verification(result):
            self._unverified_at = len(self.exchanges)

    def _read_customer_text(self, text: str) -> None:
        if text.strip():
            self.written = f"{self.written}\n{text.strip()}" if self._customer_spoke_last else text.strip()
            self.said = plain(self.written)
            if self._customer_spoke_last:
                self.exchanges.pop()
            if self._unverified_at and self.results.get("check_code", {}).get("verified"):
                del self.exchanges[self._unverified_at :]
                self._unverified_at = 0
            self.exchanges.append((self.last_reply, self.written))
            self._customer_spoke_last = True
            self.staff_spoke_last = self.was_refused = self.declined = False
            self.results, self.bank_called, self.searches = {}, [], []


def _without_refused_replies(messages: Sequence[Message]) -> list[Message]:
    """A reply that is followed by an objection was never sent."""
    kept: list[Message] = []
    for message in messages:
        if message.content.startswith("<rule_objection>") and kept and kept[-1].role == "assistant":
            kept.pop()
        kept.append(message)
    return kept
