from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator

from agents_app.engine.file_kinds import listed
from agents_app.engine.languages import ByLanguage, in_every_language, in_language, language_name, versions
from guardrails_app.engine.pattern_warnings import phrase_warnings
from guardrails_app.engine.rule import Finding, OneOrMany, PhraseText, Rule, SectionName, Subject
from guardrails_app.engine.text import Phrase, TextForms
from guardrails_app.engine.wording import quoted_by_language, wording_warnings


def _without_mentions_prefix(phrase: str) -> str:
    """Read `mentions_mutual_funds` as the phrase "mutual funds"."""
    if phrase.startswith("mentions_"):
        return Phrase(phrase.removeprefix("mentions_").replace("_", " ")).text
    return phrase


_Trigger = Annotated[PhraseText, AfterValidator(_without_mentions_prefix)]


class RequireDisclaimer(Rule):
    """Wording that a reply must carry, always or when it mentions a phrase."""

    key = "require_disclaimer"
    title = "Require a disclaimer"
    violation = "The reply left out a required disclaimer"

    when: ByLanguage[Annotated[list[_Trigger], OneOrMany]] = Field(
        default_factory=list,
        title="When the reply mentions",
        description="Phrases, singular or plural. With none, every reply needs the disclaimer.",
    )
    text: ByLanguage[Annotated[PhraseText, Field(json_schema_extra={"format": "prose"})]] = Field(
        title="Disclaimer", description="Case, spacing and punctuation may differ."
    )
    on_missing: Literal["block", "append"] = Field(
        default="block",
        title="If it is missing",
        description="Treat that as a violation, or add it.",
        json_schema_extra={"format": "on-missing"},
    )

    @field_validator("when")
    @classmethod
    def _phrases_for_each_language(cls, when: list[str] | dict[str, list[str]]) -> object:
        if isinstance(when, dict) and not all(when.values()):
            raise ValueError("needs a phrase for each language that it lists.")
        return when

    @cached_property
    def _triggers(self) -> list[Phrase]:
        return [Phrase(phrase) for phrase in in_every_language(self.when)]

    @cached_property
    def _disclaimers(self) -> dict[str, Phrase]:
        """Each version of the disclaimer, by its text."""
        return {text: Phrase(text, any_number=False) for text in versions(self.text)}

    def covers(self, earlier: Self) -> bool:
        was, now = set(in_every_language(earlier.when)), set(in_every_language(self.when))
        as_often = not now or (bool(was) and now >= was)
        return as_often and all(
            TextForms(new).shows(earlier._disclaimers[old])
            for old, new in _replacements(earlier.text, self.text)
        )

    def sentence(self, section: SectionName) -> str:
        which = f"A reply that mentions {quoted_by_language(self.when)}" if self.when else "Every reply"
        added = " It is added when missing." if self.on_missing == "append" else ""
        if isinstance(self.text, dict):
            texts = listed(f"“{text}” in {language_name(tag)}" for tag, text in self.text.items())
            return f"{which} must say, in the conversation's language, {texts}.{added}"
        full_stop = "" if self.text.endswith(".") else "."
        return f"{which} must say “{self.text}”{full_stop}{added}"

    def likely_mistakes(self) -> list[str]:
        return phrase_warnings(in_every_language(self.when))

    def language_warnings(self, languages: Sequence[str]) -> list[str]:
        warnings = wording_warnings("the disclaimer", self.text, languages, "it is given in another language")
        if self.when:
            name = "the phrases that call for the disclaimer"
            warnings += wording_warnings(name, self.when, languages, "a reply may go without it")
        return warnings

    def check(self, subject: Subject) -> Finding | None:
        reading = subject.reading
        text = in_language(self.text, subject.context.preferred_languages)
        trigger = next(filter(reading.mentions, self._triggers), None)
        if (self.when and trigger is None) or reading.shows(self._disclaimers[text]):
            return None
        mentions = f"mentions “{trigger.text}” but " if trigger else ""
        return Finding(
            f"The reply {mentions}lacks the disclaimer “{text}”",
            append=text if self.on_missing == "append" else None,
        )


def _replacements(was: str | dict[str, str], now: str | dict[str, str]) -> list[tuple[str, str]]:
    """Each earlier text, with each text that some conversation may get in its place."""
    if isinstance(was, dict) and isinstance(now, dict) and list(was) == list(now):
        return [(was[tag], now[tag]) for tag in was]
    return [(old, new) for old in versions(was) for new in versions(now)]
