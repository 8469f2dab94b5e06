import re
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Self

from pydantic import Field, ValidationInfo, field_validator

from agents_app.engine.bridge.types import Message
from agents_app.engine.config import NOT_SECRET, Text
from agents_app.engine.file_kinds import listed
from agents_app.engine.languages import ByLanguage, base_language, in_every_language
from guardrails_app.engine.fields import result_of, values_at
from guardrails_app.engine.past_calls import is_waiting
from guardrails_app.engine.pattern_warnings import phrase_warnings
from guardrails_app.engine.rule import Finding, Rule, SectionName, Subject, ToolName
from guardrails_app.engine.text import Phrase
from guardrails_app.engine.tool_fields import check_result_field
from guardrails_app.engine.wording import Phrases, quoted_by_language, wording_warnings

_EXPLAINS = re.compile(
    r"(?:declined|rejected|refused|denied|failed|bounced|go through|(?:was|got) (?:blocked|stopped|returned))"
    r"(?:(?: \w+){0,6} (?:because|due to|owing to|as a result of)| (?:as|since) (?:we|your|the|it|there)) "
    r"|the reason (?:is|was|for (?:the decline|this|that)) "
)
#: The same in other languages, written by a model. Each applies only if the rule has phrases in its language.
_EXPLAINS_IN = {
    "es": r"(?:rechaz|deneg|declin)\w+(?: \w+){0,6} (?:porque|debido a|ya que|a causa de) |el "
    r"motivo (?:es|fue) ",
    "pt": r"(?:recus|negad|rejeit)\w+(?: \w+){0,6} (?:porque|devido a|devido ao|por causa) |o "
    r"motivo (?:e|foi) ",
    "fr": r"(?:refus|rejet)\w+(?: \w+){0,6} (?:parce que|car|en raison|a cause) |(?:la raison|le motif) est ",
    "de": r"(?:abgelehnt|fehlgeschlagen)(?: \w+){0,6} (?:weil|da|wegen|aufgrund) |der grund (?:ist|war) "
    r"|(?:wegen|aufgrund)(?: \w+){1,6} (?:abgelehnt|fehlgeschlagen)",
    "hi": r"(?:अस्वीकार|अस्वीकृत|विफल|असफल)(?: \S+){0,6} क्योंकि |(?:के कारण|की वजह से)(?: \S+){0,6} "
    r"(?:अस्वीकार|अस्वीकृत|विफल|असफल)",
}


def _normalised_code(code: object) -> str:
    """Drop case, spaces and leading zeros, so that "05" and 5 are the same code."""
    text = str(code).strip().casefold()
    if text.isdecimal():
        return text.lstrip("0") or "0"
    return text


class MatchReason(Rule):
    """A reason given to the customer must be the one that belongs to the code a tool returned."""

    key = "match_reason"
    title = "Match the recorded reason"
    violation = "The reply gave a reason that differs from the bank's record"

    tool: ToolName = Field(title="Tool", description="The one that looks up the code.")
    field: Text = Field(title="Field", description="Where its result holds the code. Dots reach inside it.")
    reasons: Annotated[dict[str, ByLanguage[Phrases]], NOT_SECRET] = Field(
        min_length=1,
        title="Reasons",
        description="For each code, the phrases that state its reason, as in “51: insufficient funds”.",
    )

    @field_validator("field")
    @classmethod
    def _in_the_result(cls, field: str, info: ValidationInfo) -> str:
        check_result_field(info.data.get("tool", ""), field, info)
        return field

    @cached_property
    def _phrases(self) -> list[tuple[str, Phrase]]:
        return [
            (_normalised_code(code), Phrase(text))
            for code, texts in self.reasons.items()
            for text in in_every_language(texts)
        ]

    @cached_property
    def _explains(self) -> list[re.Pattern[str]]:
        """Patterns for a reply that gives some reason, in the languages that the rule has phrases in."""
        tags = {
            base_language(tag) for texts in self.reasons.values() if isinstance(texts, dict) for tag in texts
        }
        return [_EXPLAINS, *(re.compile(pattern) for tag, pattern in _EXPLAINS_IN.items() if tag in tags)]

    def covers(self, earlier: Self) -> bool:
        was, now = ({(code, phrase.text) for code, phrase in rule._phrases} for rule in (earlier, self))
        # Listing an existing phrase under a second code allows it for that code, which is less strict.
        shared = {text for _, text in now - was} & {text for _, text in was}
        return (self.tool, self.field) == (earlier.tool, earlier.field) and now >= was and not shared

    def sentence(self, section: SectionName) -> str:
        pairs = "; ".join(f"{code} means {quoted_by_language(texts)}" for code, texts in self.reasons.items())
        return f"A reason given to the customer must match the {self.field} from “{self.tool}”: {pairs}."

    def likely_mistakes(self) -> list[str]:
        return phrase_warnings(phrase.text for _, phrase in self._phrases)

    def language_warnings(self, languages: Sequence[str]) -> list[str]:
        return [
            warning
            for code, texts in self.reasons.items()
            for warning in wording_warnings(f"the reason {code}", texts, languages, "it is not recognised")
        ]

    def check(self, subject: Subject) -> Finding | None:
        recorded, is_this_turn = self._recorded(subject.context.history)
        codes = set(map(_normalised_code, recorded))
        for words in subject.reading.word_forms:
            stated = [(code, phrase, span) for code, phrase in self._phrases for span in phrase.spans(words)]
            if stated and all(code in codes for code, _, _ in stated):
                continue
            # A wrong reason is ignored inside a right one, as "expired" is inside "expired PIN". For each
            # offset that a right reason covers, this holds where that reason ends.
            right_reason_end: dict[int, int] = {}
            for code, _, (start, end) in stated:
                if code in codes:
                    for at in range(start, end):
                        right_reason_end[at] = max(end, right_reason_end.get(at, 0))
            for _, phrase, (start, end) in stated:
                if right_reason_end.get(start, 0) < end:
                    return self._finding(f"gives the reason “{phrase.text}”", recorded)
            if (
                is_this_turn
                and recorded
                and not stated
                and any(each.search(words) for each in self._explains)
            ):
                return self._finding("gives a reason that the policy does not list", recorded)
        return None

    def _recorded(self, history: list[Message]) -> tuple[list[str], bool]:
        """The codes from the last turn that used the tool, and whether that turn is this one."""
        results: list[Message] = []
        is_this_turn = True
        for message in reversed(history):
            if message.role == "user":
                if results:
                    break
                is_this_turn = False
            elif message.role == "tool" and message.name == self.tool and not is_waiting(message):
                results.append(message)
        found = (code for message in results for code in values_at(result_of(message), self.field))
        return list(dict.fromkeys(str(code) for code in found if code is not None)), is_this_turn

    def _finding(self, what: str, recorded: list[str]) -> Finding:
        record = f"{self.field} {listed(recorded[:10], 'and')}" if recorded else f"no {self.field}"
        return Finding(f"The reply {what}, but {self.tool} returned {record}")
