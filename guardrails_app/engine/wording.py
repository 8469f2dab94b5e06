"""What the rules share whose phrases or texts may be given for each language."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from agents_app.engine.file_kinds import listed, quoted_list
from agents_app.engine.languages import language_name, languages_lacking
from guardrails_app.engine.rule import OneOrMany, PhraseText

Phrases = Annotated[list[PhraseText], Field(min_length=1), OneOrMany]


def quoted_by_language(phrases: list[str] | dict[str, list[str]]) -> str:
    """As in "“a” or “b” (English), or “c” (Spanish)"."""
    if not isinstance(phrases, dict):
        return quoted_list(phrases)
    return ", or ".join(f"{quoted_list(texts)} ({language_name(tag)})" for tag, texts in phrases.items())


def wording_warnings(name: str, wording: object, languages: Sequence[str], consequence: str) -> list[str]:
    """A warning if `wording`, which a sentence calls `name`, lacks one of the workspace's languages."""
    lacking = languages_lacking(wording, languages)
    if not lacking:
        return []
    names = listed(f"{language_name(tag)} ({tag})" for tag in lacking)
    return [f"There is no wording in {names} for {name}, so {consequence}."]
