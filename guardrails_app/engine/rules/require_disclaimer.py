from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from agents_app.engine.file_kinds import quoted_list
from guardrails_app.engine.pattern_warnings import phrase_warnings
from guardrails_app.engine.rule import Finding, OneOrMany, PhraseText, Rule, SectionName, Subject
from guardrails_app.engine.text import Phrase, TextForms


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

    when: Annotated[list[_Trigger], OneOrMany] = Field(
        default_factory=list,
        title="When the reply mentions",
        description="Phrases, singular or plural. With none, every reply needs the disclaimer.",
    )
    text: PhraseText = Field(
        title="Disclaimer",
        description="Case, spacing and punctuation may differ.",
        json_schema_extra={"format": "prose"},
    )
    on_missing: Literal["block", "append"] = Field(
        default="block",
        title="If it is missing",
        description="Treat that as a violation, or add it.",
        json_schema_extra={"format": "on-missing"},
    )

    @cached_property
    def _triggers(self) -> list[Phrase]:
        return [Phrase(phrase) for phrase in self.when]

    @cached_property
    def _disclaimer(self) -> Phrase:
        return Phrase(self.text, any_number=False)

    def covers(self, earlier: Self) -> bool:
        as_often = not self.when or (bool(earlier.when) and set(self.when) >= set(earlier.when))
        return as_often and TextForms(self.text).shows(earlier._disclaimer)

    def sentence(self, section: SectionName) -> str:
        which = f"A reply that mentions {quoted_list(self.when)}" if self.when else "Every reply"
        added = " It is added when missing." if self.on_missing == "append" else ""
        full_stop = "" if self.text.endswith(".") else "."
        return f"{which} must say “{self.text}”{full_stop}{added}"

    def likely_mistakes(self) -> list[str]:
        return phrase_warnings(self.when)

    def check(self, subject: Subject) -> Finding | None:
        reading = subject.reading
        trigger = next(filter(reading.mentions, self._triggers), None)
        if (self.when and trigger is None) or reading.shows(self._disclaimer):
            return None
        mentions = f"mentions “{trigger.text}” but " if trigger else ""
        return Finding(
            f"The reply {mentions}lacks the disclaimer “{self.text}”",
            append=self.text if self.on_missing == "append" else None,
        )
