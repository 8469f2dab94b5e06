"""`Redactor`, the entry point to redaction."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from agents_app.engine.config import ConfigError, Document, Problems, Workspace, load_document
from agents_app.engine.masking import Masker
from guardrails_app.engine.redaction.answers import answers_to
from guardrails_app.engine.redaction.columns import Scalar
from guardrails_app.engine.redaction.config import RedactionConfig
from guardrails_app.engine.redaction.context import NO_CUE
from guardrails_app.engine.redaction.finder import Finder
from guardrails_app.engine.redaction.known import KnownValues, is_amount
from guardrails_app.engine.redaction.masker import ConversationMasker, placeholder_pattern
from guardrails_app.engine.redaction.normalise import NormalisedText
from guardrails_app.engine.redaction.recognisers import REGISTERED
from guardrails_app.engine.redaction.scan import Scan
from guardrails_app.engine.redaction.spans import DEFAULT_KINDS, KINDS, Span, merge, replace
from guardrails_app.engine.redaction.split_cards import split_card

#: Removing a value can uncover one beside it, so stripping repeats. The bound keeps it linear.
_STRIP_PASSES = 5


class Redactor:
    """Finds and masks personal data.

    The arguments are the keys of a redaction file. It keeps no state about a conversation, so one instance
    can serve all of them.
    """

    def __init__(
        self,
        builtin: Sequence[str] | None = None,
        custom: Mapping[str, str] | None = None,
        never_store: Sequence[str] = (),
        recognisers: Sequence[str] = (),
        regions: Sequence[str] | None = None,
    ) -> None:
        self.config = config = _validated(
            builtin=builtin, custom=custom, never_store=never_store, recognisers=recognisers, regions=regions
        )
        replaced = config.replaced()
        unstored = [kind for kind in config.never_store if kind in KINDS and kind not in replaced]
        masked = [kind for kind in (*config.builtin, *unstored) if kind not in replaced]
        recognisers_by_name = {name: REGISTERED[name] for name in config.recognisers}
        self._finder = Finder(masked, config.custom, recognisers_by_name, config.regions)
        unstored_custom = {
            name: source
            for name, source in config.custom.items()
            if name in config.never_store or name.lower() in replaced.intersection(config.never_store)
        }
        self._never_store_finder = Finder(unstored, unstored_custom, {}, config.regions)
        self._markers = re.compile("|".join(rf"\[{kind.lower()} removed\]" for kind in config.never_store))
        self._pattern = placeholder_pattern([*DEFAULT_KINDS, *masked, *config.custom])

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        """Load a redaction file. Raises `ConfigError`."""
        problems = Problems()
        redactor = cls._from_document(load_document(Path(path), problems))
        if redactor is None or problems.errors:
            raise ConfigError(problems.errors)
        return redactor

    @classmethod
    def load(cls, workspace: Workspace, path: str, problems: Problems) -> Self | None:
        """Load a workspace's redaction file. Return None if it has errors, which are added to `problems`."""
        return cls._from_document(workspace.document(path, problems))

    @classmethod
    def _from_document(cls, document: Document | None) -> Self | None:
        config = None if document is None else document.validate(RedactionConfig)
        return None if config is None else cls(**config.model_dump(exclude_unset=True))

    def masker(self, placeholders: dict[str, Any]) -> Masker:
        """Return the masker for one conversation.

        `placeholders` maps each placeholder to its value. The masker adds to it as it finds new values.
        """
        return ConversationMasker(self._finder, self._pattern, placeholders)

    def redact(self, text: str) -> str:
        """Replace the personal values in one text with placeholders. They cannot be restored afterwards."""
        return self.masker({}).mask(text)

    def redact_data(self, data: Any) -> Any:
        """As `redact`, for JSON data."""
        return self.masker({}).mask_data(data)

    def find(self, text: str) -> list[Span]:
        """The personal values in a text, in order and not overlapping."""
        normalised, known = NormalisedText(text), KnownValues()
        spans = self._finder.find(normalised, NO_CUE)
        for start, end, kind in spans:
            known.add(text[start:end], kind)
        return merge(
            [*spans, *(span for span in known.find(normalised) if not is_amount(text, span, NO_CUE))]
        )

    def strip(self, text: str) -> str:
        """Replace the `never_store` kinds with a marker such as `[card removed]`."""
        return str(self.strip_data(text))

    def strip_data(self, data: Any) -> Any:
        """As `strip`, for JSON data."""
        if not self.config.never_store:
            return data
        for _ in range(_STRIP_PASSES):
            scan = Scan(data, self._never_store_finder, KnownValues())
            if not scan.found_any():
                break
            stripped = scan.rewrite(self._remove)
            if stripped == data:
                break
            data = stripped
        return data

    def strip_answer(
        self, answer: str, question: Callable[[], str], earlier: Callable[[], Sequence[str]] = tuple
    ) -> str:
        """Remove the `never_store` values that only the conversation identifies, such as a bare CVV.

        `question()` returns the bank's last message. `earlier()` returns the customer's earlier messages,
        which may hold the first parts of a card number. Each is called only if it is needed.
        """
        kinds, question = self._never_store_finder.builtin, cache(question)
        spans = answers_to(question, answer, kinds)
        if "card" in kinds and (card := split_card(answer, question, earlier)):
            spans = merge([*(span for span in card.spans if span.kind in kinds), *spans])
        return replace(answer, spans, _marker)

    def _remove(self, value: Scalar, spans: list[Span]) -> Scalar:
        if not isinstance(value, str):
            return _marker(spans[0])
        # A custom pattern may match a marker's own words.
        marked = {place for found in self._markers.finditer(value) for place in range(*found.span())}
        outside_markers = [span for span in spans if not marked.issuperset(range(span.start, span.end))]
        return replace(value, outside_markers, _marker)


def _marker(span: Span) -> str:
    return f"[{span.kind} removed]"


def _validated(**keywords: object) -> RedactionConfig:
    try:
        return RedactionConfig.model_validate({k: v for k, v in keywords.items() if v is not None})
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, fault['loc'][:2]))}: {fault['msg'].removeprefix('Value error, ')}"
            for fault in error.errors()
        )
        raise ConfigError("\n".join(faults)) from None
