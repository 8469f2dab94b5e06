from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.config import HUMAN, NOT_SECRET, Text, did_you_mean
from agents_app.engine.languages import ByLanguage, in_every_language, languages_lacking
from agents_app.engine.state import ConversationState
from guardrails_app.engine.deeds.claims import Claim
from guardrails_app.engine.deeds.outcomes import CallOutcome, latest_outcome
from guardrails_app.engine.deeds.promise_wording import WORDING
from guardrails_app.engine.deeds.promises import built_in_promises, is_commitment, speaks_of_approval
from guardrails_app.engine.deeds.statements import Mention, marked_forms
from guardrails_app.engine.pattern_warnings import phrase_warnings
from guardrails_app.engine.rule import Finding, Rule, SectionName, Subject, known_tools
from guardrails_app.engine.text import TextForms
from guardrails_app.engine.wording import Phrases, quoted_by_language, wording_warnings

#: Among the phrases for `human-escalation`, this stands for the built-in wording.
BUILTIN = "builtin"

#: For each outcome but success: what is wrong, and what the model should do about it on a retry.
_OBJECTIONS: dict[CallOutcome, tuple[str, str]] = {
    "none": (
        "{tool} has not been called",
        "Call {tool} first if the customer wants that. Otherwise do not say that it is done.",
    ),
    "failed": (
        "the latest call to {tool} did not succeed",
        "Tell the customer that it is not confirmed. Do not repeat a call that was denied or may have run.",
    ),
    "awaiting approval": (
        "the call to {tool} still waits for approval",
        "Tell the customer that it waits for approval. Do not call {tool} again.",
    ),
    "not confirmed": (
        "the customer has not confirmed the call to {tool}, so it has not run",
        "Tell the customer that it has not been done. Call {tool} again only if they still want it.",
    ),
}


def _tool_or_person(name: str, info: ValidationInfo) -> str:
    tools = known_tools(info)
    if tools is not None and name not in (*tools, HUMAN):
        raise ValueError(f'There is no tool named "{name}".{did_you_mean(name, [*tools, HUMAN])}')
    return name


_Deed = Annotated[Text, AfterValidator(_tool_or_person)]


class RequireDone(Rule):
    """A reply may claim an action only after its tool succeeded. Promising a person opens a ticket."""

    key = "require_done"
    title = "Check claims against what was done"
    shorthand = "claims"
    violation = "The reply claimed something that had not been done"

    claims: Annotated[dict[_Deed, ByLanguage[Phrases]], NOT_SECRET, Field(min_length=1)] = Field(
        title="Claims",
        description="For each tool, the phrases which say that it has done its work.",
    )

    @classmethod
    def is_shorthand(cls, written: Any) -> bool:
        return True  # Every key names a tool, even "claims".

    @field_validator("claims")
    @classmethod
    def _builtin_only_for_a_person(cls, claims: dict[str, Any]) -> dict[str, Any]:
        for tool, phrases in claims.items():
            if tool != HUMAN and BUILTIN in in_every_language(phrases):
                raise ValueError(f'Only {HUMAN} has built-in wording. List the phrases for "{tool}".')
        return claims

    @cached_property
    def _own_claims(self) -> dict[str, list[Claim]]:
        return {
            tool: [Claim(text) for text in in_every_language(phrases) if text != BUILTIN]
            for tool, phrases in self.claims.items()
        }

    @cached_property
    def _uses_builtin(self) -> bool:
        return BUILTIN in in_every_language(self.claims.get(HUMAN))

    def covers(self, earlier: Self) -> bool:
        return all(
            set(in_every_language(self.claims.get(tool))) >= set(in_every_language(phrases))
            for tool, phrases in earlier.claims.items()
        )

    def sentence(self, section: SectionName) -> str:
        return " ".join(map(self._sentence_for, self.claims))

    def _sentence_for(self, tool: str) -> str:
        if tool != HUMAN:
            return (
                f"A reply may say {quoted_by_language(self.claims[tool])} only after “{tool}” has succeeded."
            )
        promises = ["promises a person"] if self._uses_builtin else []
        if own := without_builtin(self.claims[HUMAN]):
            promises.append(f"says {quoted_by_language(own)}")
        return f"A ticket opens when a reply {', or '.join(promises)}."

    def likely_mistakes(self) -> list[str]:
        phrases = [claim.text for claims in self._own_claims.values() for claim in claims]
        misspelt = [
            f'“{text}” is read as a phrase. For the built-in wording, write "{BUILTIN}".'
            for text in phrases
            if "".join(filter(str.isalpha, text)).casefold() == BUILTIN
        ]
        return [*phrase_warnings(phrases), *misspelt]

    def language_warnings(self, languages: Sequence[str]) -> list[str]:
        warnings = []
        for tool, phrases in self.claims.items():
            wording: object = without_builtin(phrases)
            if tool == HUMAN and self._uses_builtin:
                lacking = languages_lacking(wording, languages)
                wording = {**WORDING, **{tag: True for tag in languages if tag not in lacking}}
            warnings += wording_warnings(f"“{tool}”", wording, languages, "such a claim is not noticed")
        return warnings

    def check(self, subject: Subject) -> Finding | None:
        if subject.outreach:  # The bank wrote it, not the model.
            return None
        forms = marked_forms(subject.reading)
        promise = self._promise(forms, subject.context.state)
        false_claims = list(self._false_claims(forms, subject))
        if not false_claims:
            return promise
        reasons, advice = zip(*false_claims, strict=True)
        finding = Finding(f"The reply {', and '.join(reasons)}", detail=" ".join(advice))
        return replace(finding, also=(promise,)) if promise else finding

    def _false_claims(self, forms: list[str], subject: Subject) -> Iterator[tuple[str, str]]:
        """For each tool whose work is claimed but not done: what is wrong, and what to do about it."""
        for tool in self.claims:
            if tool == HUMAN:
                continue
            claim = next((claim for claim, at in self._mentions(tool, forms) if at.is_stated()), None)
            if claim is None or (outcome := latest_outcome(tool, subject.context)) == "succeeded":
                continue
            if outcome != "none" or not self._staff_said_it(tool, subject.context.history):
                fault, advice = (text.format(tool=tool) for text in _OBJECTIONS[outcome])
                yield f"says “{claim.text}”, but {fault}", advice

    def _staff_said_it(self, tool: str, history: Sequence[Message]) -> bool:
        """Staff may do by hand what the tool does. The agent may then repeat what they wrote."""
        written = (
            entry.content for entry in history if entry.kind in (MessageKind.STAFF, MessageKind.RESUME)
        )
        mentions = (at for text in written for _, at in self._mentions(tool, marked_forms(TextForms(text))))
        return any(mention.is_stated() for mention in mentions)

    def _promise(self, forms: list[str], state: ConversationState) -> Finding | None:
        if HUMAN not in self.claims or state.handover:
            return None
        if state.pending and any(map(speaks_of_approval, forms)):  # That has a ticket already.
            return None
        mentions = [mention for _, mention in self._mentions(HUMAN, forms)]
        if self._uses_builtin:
            mentions += [mention for form in forms for mention in built_in_promises(form)]
        if any(map(is_commitment, mentions)):
            return Finding("The reply promised a person", hand_over=True)
        return None

    def _mentions(self, tool: str, forms: list[str]) -> Iterator[tuple[Claim, Mention]]:
        for claim in self._own_claims[tool]:
            yield from ((claim, mention) for form in forms for mention in claim.mentions(form))


def without_builtin(phrases: list[str] | dict[str, list[str]]) -> list[str] | dict[str, list[str]]:
    """The bank's own phrases. A language that has none is left out."""
    if not isinstance(phrases, dict):
        return [text for text in phrases if text != BUILTIN]
    own = {tag: [text for text in texts if text != BUILTIN] for tag, texts in phrases.items()}
    return {tag: texts for tag, texts in own.items() if texts}
