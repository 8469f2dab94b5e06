"""Adapts a bank's own `redaction=` object, or its subclass of `Redactor`, to the runtime's interface.

A custom masker needs only `mask`, `unmask`, `mask_data`, `unmask_data` and `learn(answer, question)`. The
adapter builds the other methods from those. It does so even if the masker inherits them, because an
inherited method would bypass the bank's own masking.
"""

import inspect
import json
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

from agents_app.engine.masking import Masker, NoRedaction, Redaction
from agents_app.engine.prompting import to_json
from guardrails_app.engine.redaction.columns import strings_in
from guardrails_app.engine.redaction.links import links_in, puts_value_in_link
from guardrails_app.engine.redaction.masker import ConversationMasker
from guardrails_app.engine.redaction.redactor import Redactor


def adapted(redaction: Redaction) -> Redaction:
    return redaction if type(redaction) in (Redactor, NoRedaction) else CustomRedaction(redaction)


class CustomRedaction:
    def __init__(self, given: Redaction) -> None:
        self.given = given
        self._takes_earlier = "earlier" in inspect.signature(given.strip_answer).parameters

    def masker(self, placeholders: dict[str, Any]) -> Masker:
        masker = self.given.masker(placeholders)
        return masker if type(masker) is ConversationMasker else _CustomMasker(masker)

    def strip(self, text: str) -> str:
        return self.given.strip(text)

    def strip_data(self, data: Any) -> Any:
        return self.given.strip_data(data)

    def strip_answer(
        self, answer: str, question: Callable[[], str], earlier: Callable[[], Sequence[str]] = tuple
    ) -> str:
        if self._takes_earlier:
            return self.given.strip_answer(answer, question, earlier=earlier)
        return self.given.strip_answer(answer, question)


class _CustomMasker:
    def __init__(self, given: Masker) -> None:
        self._given = given

    def extra_work(self) -> int:
        return 0

    def mask(self, text: str) -> str:
        return self._given.mask(text)

    def unmask(self, text: str) -> str:
        return self._given.unmask(text)

    def mask_data(self, data: Any) -> Any:
        return self._given.mask_data(data)

    def unmask_data(self, data: Any) -> Any:
        return self._given.unmask_data(data)

    def learn(self, answer: str, question: str, earlier: Sequence[str] = ()) -> None:
        self._given.learn(answer, question)

    def learn_result(self, result: str) -> None:
        """A custom masker sees each result only as it is masked."""

    def mask_result(self, result: str) -> str:
        return to_json(self.mask_data(json.loads(result)))

    def puts_value_in_link(self, data: Any, sources: Iterable[Any] = ()) -> bool:
        @cache
        def allowed() -> set[str]:
            return {link for source in sources for text in strings_in(source) for link in links_in(text)}

        masked = (text for text in strings_in(data) if self.unmask(text) != text)
        return any(puts_value_in_link(self._restored_pieces(text), allowed) for text in masked)

    def _restored_pieces(self, text: str) -> list[str]:
        """Split the restored text so that every second piece is a personal value.

        The form of the bank's placeholders is unknown, so a value is the part of a word that `unmask`
        changes.
        """
        pieces = [""]
        for word in re.split(r"(\s+)", text):
            restored = self.unmask(word)
            if restored == word:
                pieces[-1] += word
                continue
            start = _shared_start(word, restored)
            end = len(restored) - _shared_start(word[start:][::-1], restored[start:][::-1])
            pieces[-1] += restored[:start]
            pieces += [restored[start:end], restored[end:]]
        return pieces


def _shared_start(first: str, second: str) -> int:
    """How many characters both texts begin with."""
    shortest = min(len(first), len(second))
    return next((index for index in range(shortest) if first[index] != second[index]), shortest)
