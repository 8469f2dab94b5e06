from typing import Annotated, Self

from pydantic import Field

from agents_app.engine.config import Text
from agents_app.engine.file_kinds import listed, quoted_list
from agents_app.engine.knowledge.retrieved import has_knowledge_result
from guardrails_app.engine.figures import Kind
from guardrails_app.engine.grounding import CITE_THE_ARTICLE, DEFAULT_SOURCES, Grounding, SourceName
from guardrails_app.engine.rule import Finding, OneOrMany, Rule, SectionName, Subject, ToolName

FIGURE_WORDS: dict[Kind, str] = {
    "amounts": "amounts",
    "dates": "dates",
    "percentages": "percentages",
    "phones": "phone numbers",
    "links": "links (with payment addresses)",
    "references": "references",
}
SOURCE_WORDS: dict[SourceName, str] = {
    "tools": "a tool",
    "knowledge": "an article",
    "instructions": "the instructions",
    "staff": "staff",
    "customer": "the customer",
}
#: How a finding's reason ends if its rule names no sources.
WITHOUT_SOURCES = "which no tool result supports"

_Kind = Annotated[Kind, Field(json_schema_extra={"format": "figure-kind"})]
_Source = Annotated[SourceName, Field(json_schema_extra={"format": "figure-source"})]


class RequireGrounded(Rule):
    """Figures in a reply, such as amounts, dates and links, must come from a source that the bank trusts."""

    key = "require_grounded"
    title = "Require grounded figures"
    shorthand = "figures"
    violation = "The reply stated a figure that had no source"

    figures: Annotated[list[_Kind], Field(min_length=1), OneOrMany] = Field(title="Figures to check")
    allow: list[Text] = Field(
        default_factory=list,
        title="Always allowed",
        description="Figures that need no source, such as a published fee.",
    )
    # A field that is left out of the dump does not change the `rule_id` of a rule that does not set it.
    sources: Annotated[list[_Source], Field(min_length=1), OneOrMany] | None = Field(
        default=None,
        title="Sources",
        description="With none chosen: tools, staff and the customer, and the checks are milder. "
        "If the customer is a source, they can make the agent repeat any figure.",
        exclude_if=lambda sources: sources is None,
    )
    trusted_tools: Annotated[list[ToolName], OneOrMany] = Field(
        default_factory=list,
        title="Tools that check their arguments",
        description="What a result repeats from the call is a source only if its tool is listed here.",
        exclude_if=lambda tools: not tools,
    )

    def covers(self, earlier: Self) -> bool:
        return (
            set(self.figures) >= set(earlier.figures)
            and set(self.allow) <= set(earlier.allow)
            and (self.sources is not None or earlier.sources is None)
            and set(self.sources or DEFAULT_SOURCES) <= set(earlier.sources or DEFAULT_SOURCES)
            and set(self.trusted_tools) <= set(earlier.trusted_tools)
        )

    def sentence(self, section: SectionName) -> str:
        kinds = listed((FIGURE_WORDS[kind] for kind in self.figures), "and").capitalize()
        but = f", except {quoted_list(self.allow, 'and')}" if self.allow else ""
        sentence = f"{kinds} in a reply must come from {self._sources_in_words}{but}."
        if self.trusted_tools:
            sentence += f" What {quoted_list(self.trusted_tools)} repeats from a call counts too."
        return sentence

    @property
    def _sources_in_words(self) -> str:
        if self.sources is None:
            return "a tool, from staff or from the customer"
        return listed(words for source, words in SOURCE_WORDS.items() if source in self.sources)

    def check(self, subject: Subject) -> Finding | None:
        if subject.outreach:  # The bank wrote it, not the model.
            return None
        grounding = Grounding(
            subject, sources=self.sources, allowed=self.allow, trusted_tools=self.trusted_tools
        )
        stated = [each for each in grounding.stated() if any(kind in self.figures for kind in each.kinds)]
        if not (missing := grounding.missing(stated)):
            return None
        advice = f"A figure must come from {self._sources_in_words}, with its currency unchanged."
        if has_knowledge_result(subject.context.history):
            advice += f" {CITE_THE_ARTICLE}"
        if operands := list(dict.fromkeys(grounding.operands_without_source))[-10:]:
            advice += f" A calculation does not count, since {quoted_list(operands, 'and')} had no source."
        else:
            advice += " One that is worked out must come from the tool “calculate”, if the agent has it."
        ending = WITHOUT_SOURCES if self.sources is None else "which no source supports"
        return Finding(f"The reply states {quoted_list(missing[:10], 'and')}, {ending}", detail=advice)
