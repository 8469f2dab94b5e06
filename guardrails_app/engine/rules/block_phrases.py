import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pydantic import Field

from agents_app.engine.languages import ByLanguage, in_every_language
from guardrails_app.engine.pattern_warnings import phrase_warnings
from guardrails_app.engine.rule import (
    LOOKS_AT,
    SECTIONS,
    Finding,
    Rule,
    SectionName,
    Subject,
)
from guardrails_app.engine.text import Phrase
from guardrails_app.engine.wording import Phrases, quoted_by_language, wording_warnings

#: The texts that each section checks, as the subject of a sentence.
PHRASE_SUBJECTS = {
    "pre": "Customers' messages",
    "post": "Replies",
    "tools": "Tool calls",
    "tool_output": "Tools' results",
}
_LIKE_A_TAG = re.compile(r"[A-Za-z]{2,3}(?:[-_].+)?")


def _trimmed(phrases: list[str]) -> list[str]:
    """The phrases without surrounding spaces and quotation marks, which do not affect matching."""
    return [text.strip(" \t\"'“”‘’") for text in phrases]


class BlockPhrases(Rule):
    """Words or phrases that must not appear."""

    key = "block_phrases"
    title = "Block words or phrases"
    sections = SECTIONS
    shorthand = "phrases"
    violation = "The text held a blocked phrase"

    phrases: ByLanguage[Phrases] = Field(
        title="Phrases",
        description="Whole words, singular or plural. Case, spacing and punctuation are ignored.",
    )

    @classmethod
    def is_shorthand(cls, written: Any) -> bool:
        if not isinstance(written, dict):
            return True
        return "phrases" not in written and any(_LIKE_A_TAG.fullmatch(str(key)) for key in written)

    @cached_property
    def _phrases(self) -> list[Phrase]:
        return [Phrase(text) for text in in_every_language(self.phrases)]

    @cached_property
    def shown(self) -> list[str]:
        """The phrases of every language, as a sentence quotes them."""
        return _trimmed(in_every_language(self.phrases))

    def sentence(self, section: SectionName) -> str:
        phrases = self.phrases
        if isinstance(phrases, dict):
            quoted = quoted_by_language({tag: _trimmed(texts) for tag, texts in phrases.items()})
        else:
            quoted = quoted_by_language(self.shown)
        return f"{PHRASE_SUBJECTS[section]} may not say {quoted}."

    def likely_mistakes(self) -> list[str]:
        return phrase_warnings(in_every_language(self.phrases))

    def language_warnings(self, languages: Sequence[str]) -> list[str]:
        return wording_warnings("the blocked phrases", self.phrases, languages, "a translation of one passes")

    def check(self, subject: Subject) -> Finding | None:
        for phrase, shown in zip(self._phrases, self.shown, strict=True):
            if subject.reading.mentions(phrase):
                what = LOOKS_AT[subject.section].capitalize()
                return Finding(f"{what} contains the blocked phrase “{shown}”")
        return None
