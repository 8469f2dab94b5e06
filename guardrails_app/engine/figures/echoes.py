"""What the model wrote in its tool calls. A result that only repeats it is no source."""

import re
from collections.abc import Collection, Sequence
from datetime import date
from functools import cached_property
from typing import Any

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.prompting import to_json
from guardrails_app.engine.figures.field_names import is_paging, meaning_of
from guardrails_app.engine.figures.reading import Reader
from guardrails_app.engine.figures.source import Echoes, Source
from guardrails_app.engine.text import scalars_in

#: Several words, or a link. A single value may come back from another tool because it is true.
_FREE_TEXT = re.compile(r"\s|://")


class Arguments:
    """The arguments of a conversation's tool calls."""

    def __init__(
        self, history: Sequence[Message], trusted_tools: Collection[str], reader: Reader, today: date
    ) -> None:
        self._history, self._trusted_tools, self._reader, self._today = history, trusted_tools, reader, today

    def identifiers_of(self, result: Message) -> list[Any]:
        """The arguments of a result's call, without the plain numbers that may be amounts."""
        return [
            value
            for key, value in self._values.get((result.turn, result.tool_call_id), ())
            if meaning_of(key) == "other" or not str(value).replace(".", "").isdigit()
        ]

    def echoes_in(self, position: int) -> Echoes | None:
        """What the result at this position in the history might repeat. None if there is nothing."""
        result = self._history[position]
        if not self._is_unchecked(result.name, result):
            return None
        arguments = self._values.get((result.turn, result.tool_call_id), ())
        values = [value for key, value in arguments if value and not is_paging(key, value)]
        own = {value.strip() for _, value in arguments if isinstance(value, str)}
        earlier = [text for at, text in self._earlier_texts if at < position and text not in own]
        earlier = [text for text in earlier if _escaped(text) in result.content]
        if not values and not earlier:
            return None
        return Echoes(Source(values, self._reader, self._today), Source(earlier, self._reader, self._today))

    def _is_unchecked(self, tool: str | None, message: Message) -> bool:
        """False if staff approved the arguments, or if the bank's system checks them."""
        return message.kind != MessageKind.APPROVED and tool not in self._trusted_tools

    @cached_property
    def _values(self) -> dict[tuple[int, str | None], list[tuple[str, Any]]]:
        return {
            (entry.turn, call.id): [(key, value) for key, value in scalars_in(call.args) if key]
            for entry in self._history
            for call in entry.tool_calls
        }

    @cached_property
    def _earlier_texts(self) -> list[tuple[int, str]]:
        """Free text that a tool may have stored, such as a note, with its position in the history."""
        return [
            (position, value.strip())
            for position, entry in enumerate(self._history)
            for call in entry.tool_calls
            if self._is_unchecked(call.name, entry)
            for _, value in self._values[entry.turn, call.id]
            if isinstance(value, str) and _FREE_TEXT.search(value.strip())
        ]


def _escaped(text: str) -> str:
    """The text as it stands inside a result, which is JSON."""
    return to_json(text)[1:-1]
