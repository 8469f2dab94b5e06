import re
from functools import cached_property
from typing import Annotated, Any

import re2
from pydantic import AfterValidator, Field

from agents_app.engine.file_kinds import quoted_list
from guardrails_app.engine.pattern_warnings import pattern_warnings
from guardrails_app.engine.rule import LOOKS_AT, SECTIONS, Finding, OneOrMany, Rule, SectionName, Subject
from guardrails_app.engine.text import fold

_ESCAPE_CLASS_OR_UNUSUAL = re.compile(r"\\.|\[(?:\\.|[^\[\]\\])*\]|([^\x00-\x7f])")


def _compile(pattern: str) -> Any:
    options = re2.Options()
    options.case_sensitive = False
    options.never_capture = True
    options.log_errors = False
    return re2.compile(pattern.encode(), options)


def _for_folded_text(pattern: str) -> Any:
    """The pattern with its own letters folded, so that "garantía" still matches once accents are gone."""
    folded = _ESCAPE_CLASS_OR_UNUSUAL.sub(
        lambda found: f"(?:{re2.escape(fold(found[1]))})" if found[1] else found[0], pattern
    )
    compiled = _compile(folded)
    # A pattern for invisible characters folds to nothing, which every text would match.
    return _compile(pattern) if compiled.search(b"") else compiled


def _usable(pattern: str) -> str:
    try:
        matches_everything = _compile(pattern).search(b"")
        _for_folded_text(pattern)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise ValueError(
            f"This pattern cannot be used ({cause}). Patterns are RE2: no look-around or back-references."
        ) from None
    if matches_everything:
        raise ValueError("This pattern matches empty text, so it would block everything")
    return pattern


class BlockPatterns(Rule):
    """Regular expressions that must not match. For plain words, block phrases instead."""

    key = "block_patterns"
    title = "Block patterns"
    sections = SECTIONS
    shorthand = "patterns"
    violation = "The text matched a blocked pattern"

    patterns: Annotated[list[Annotated[str, AfterValidator(_usable)]], Field(min_length=1), OneOrMany] = (
        Field(
            title="Patterns",
            description="RE2 regular expressions. They also match inside words: “legal” blocks “illegal”. "
            "Case is ignored.",
        )
    )

    @cached_property
    def _compiled(self) -> list[tuple[str, Any, Any]]:
        return [(pattern, _compile(pattern), _for_folded_text(pattern)) for pattern in self.patterns]

    @property
    def shown(self) -> list[str]:
        """The patterns without a leading `(?i)`, which changes nothing because case is always ignored."""
        return [pattern.removeprefix("(?i)") for pattern in self.patterns]

    def sentence(self, section: SectionName) -> str:
        return f"{LOOKS_AT[section].capitalize()} must not match {quoted_list(self.shown)}."

    def likely_mistakes(self) -> list[str]:
        return pattern_warnings(self.patterns)

    def check(self, subject: Subject) -> Finding | None:
        raw = subject.text.encode(errors="replace")
        for pattern, exact, folded in self._compiled:
            forms = subject.reading.pattern_forms
            found = any(map(folded.search, forms))
            # If folding changes neither the pattern nor the text, the exact search would repeat that one.
            if not found and not (pattern.isascii() and raw in forms):
                found = exact.search(raw) is not None
            if found:
                what = LOOKS_AT[subject.section].capitalize()
                return Finding(f"{what} matches the blocked pattern “{pattern}”")
        return None
