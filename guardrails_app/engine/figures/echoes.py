"""What the model wrote in its tool calls. A result that only repeats it is no source."""

import re
from collections.abc import Collection
from datetime import date
from functools import cached_property
from typing import Any

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.prompting import to_json
from agents_app.engine.state import TurnContext
from guardrails_app.engine.authors import models_arguments
from guardrails_app.engine.figures.field_names import is_paging, meaning_of
from guardrails_app.engine.figures.reading import Reader
from guardrails_app.engine.figures.source import Echoes, Source
from guardrails_app.engine.past_calls import past_calls
from guardrails_app.engine.text import scalars_in

#: Several words, or a link. A single value may come back from another tool because it is true.
_FREE_TEXT = re.compile(r"\s|://")


class Arguments:
    """The arguments of a conversation's tool calls."""

    def __init__(
        self, context: TurnContext, trusted_tools: Collection[str], reader: Reader, today: date
    ) -> None:
        self._context, self._trusted_tools, self._reader, self._today = context, trusted_tools, reader, today

    def identifiers_of(self, position: int) -> list[Any]:
        """The arguments of a result's call, without the plain numbers that may be amounts."""
        return [
            value
            for key, value in self._values[position]
            if meaning_of(key) == "other" or not str(value).replace(".", "").isdigit()
        ]

    def echoes_in(self, position: int) -> Echoes | None:
        """What the result at this position in the history might repeat. None if there is nothing."""
        result = self._context.history[position]
        if not self._is_unchecked(result):
            return None
        arguments = self._values[position]
        values = [value for key, value in arguments if value and not is_paging(key, value)]
        own = {value.strip() for _, value in arguments if isinstance(value, str)}
        earlier = [text for at, text in self._earlier_texts if at < position and text not in own]
        earlier = [text for text in earlier if _escaped(text) in result.content]
        if not values and not earlier:
            return None
        return Echoes(Source(values, self._reader, self._today), Source(earlier, self._reader, self._today))

    def _is_unchecked(self, result: Message) -> bool:
        """False if staff approved the arguments, or if the bank's system checks them."""
        return result.kind != MessageKind.APPROVED and result.name not in self._trusted_tools

    @cached_property
    def _values(self) -> dict[int, list[tuple[str, Any]]]:
        """By the position of the call's result."""
        return {
            call.position: [pair for pair in scalars_in(models_arguments(call, self._context)) if pair[0]]
            for call in past_calls(self._context.history)
        }

    @cached_property
    def _earlier_texts(self) -> list[tuple[int, str]]:
        """Free text that a tool may have stored, such as a note, with the position of that call's result."""
        return [
            (position, value.strip())
            for position, arguments in self._values.items()
            if self._is_unchecked(self._context.history[position])
            for _, value in arguments
            if isinstance(value, str) and _FREE_TEXT.search(value.strip())
        ]


def _escaped(text: str) -> str:
    """The text as it stands inside a result, which is JSON."""
    return to_json(text)[1:-1]
