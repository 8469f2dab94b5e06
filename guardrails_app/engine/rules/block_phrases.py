from functools import cached_property
from typing import Annotated

from pydantic import Field

from agents_app.engine.file_kinds import quoted_list
from guardrails_app.engine.pattern_warnings import phrase_warnings
from guardrails_app.engine.rule import (
    LOOKS_AT,
    SECTIONS,
    Finding,
    OneOrMany,
    PhraseText,
    Rule,
    SectionName,
    Subject,
)
from guardrails_app.engine.text import Phrase

#: The texts that each section checks, as the subject of a sentence.
PHRASE_SUBJECTS = {
    "pre": "Customers' messages",
    "post": "Replies",
    "tools": "Tool calls",
    "tool_output": "Tools' results",
}


class BlockPhrases(Rule):
    """Words or phrases that must not appear."""

    key = "block_phrases"
    title = "Block words or phrases"
    sections = SECTIONS
    shorthand = "phrases"
    violation = "The text held a blocked phrase"

    phrases: Annotated[list[PhraseText], Field(min_length=1), OneOrMany] = Field(
        title="Phrases",
        description="Whole words, singular or plural. Case, spacing and punctuation are ignored.",
    )

    @cached_property
    def _phrases(self) -> list[Phrase]:
        return [Phrase(text) for text in self.phrases]

    @property
    def shown(self) -> list[str]:
        """The phrases without surrounding spaces and quotation marks, which do not affect matching."""
        return [text.strip(" \t\"'“”‘’") for text in self.phrases]

    def sentence(self, section: SectionName) -> str:
        return f"{PHRASE_SUBJECTS[section]} may not say {quoted_list(self.shown)}."

    def likely_mistakes(self) -> list[str]:
        return phrase_warnings(self.phrases)

    def check(self, subject: Subject) -> Finding | None:
        for phrase, shown in zip(self._phrases, self.shown, strict=True):
            if subject.reading.mentions(phrase):
                what = LOOKS_AT[subject.section].capitalize()
                return Finding(f"{what} contains the blocked phrase “{shown}”")
        return None
