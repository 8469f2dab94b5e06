from collections.abc import Iterator
from datetime import UTC
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from agents_app.engine.bridge.types import MessageKind
from agents_app.engine.config import Text
from agents_app.engine.file_kinds import listed, quoted_list
from guardrails_app.engine.fields import result_of
from guardrails_app.engine.figures import SourceFigures, stated_figures
from guardrails_app.engine.rule import Finding, OneOrMany, Rule, SectionName, Subject
from guardrails_app.engine.rules.block_outside_window import zone_named

_Kind = Literal["amounts", "dates"]
_WRITTEN_BY_THE_BANK = (MessageKind.STAFF, MessageKind.OUTREACH, MessageKind.NOTICE, MessageKind.RESUME)


class RequireGrounded(Rule):
    """Amounts and dates in a reply must come from a tool, from staff or from the customer."""

    key = "require_grounded"
    title = "Require grounded figures"
    shorthand = "figures"
    violation = "The reply stated an amount or date that no tool had returned"

    figures: Annotated[list[_Kind], Field(min_length=1), OneOrMany] = Field(title="Figures to check")
    allow: list[Text] = Field(
        default_factory=list,
        title="Always allowed",
        description="Figures that need no tool, such as a published fee.",
    )

    def covers(self, earlier: Self) -> bool:
        return set(self.figures) >= set(earlier.figures) and set(self.allow) <= set(earlier.allow)

    def sentence(self, section: SectionName) -> str:
        but = f", except {quoted_list(self.allow, 'and')}" if self.allow else ""
        kinds = listed(self.figures, "and").capitalize()
        return f"{kinds} in a reply must come from a tool, from staff or from the customer{but}."

    def check(self, subject: Subject) -> Finding | None:
        if subject.outreach:  # The bank wrote it, not the model.
            return None
        stated = [each for each in stated_figures(subject.reading.rendered) if each.kind in self.figures]
        if not stated:
            return None
        evidence = SourceFigures(zone_named(subject.context.state.timezone) or UTC)
        for count, source in enumerate(self._sources(subject), start=1):
            evidence.add(source)
            # The newest result usually supports every figure, so try to stop early. Trying only after 1, 2,
            # 4, 8... sources keeps the worst case linear.
            if count.bit_count() == 1 and all(map(evidence.supports, stated)):
                return None
        missing = list(dict.fromkeys(each.text for each in stated if not evidence.supports(each)))
        if not missing:
            return None
        return Finding(f"The reply states {quoted_list(missing[:10], 'and')}, which no tool result supports")

    def _sources(self, subject: Subject) -> Iterator[Any]:
        if self.allow:
            yield self.allow
        for message in reversed(subject.context.history):
            if message.role == "tool":
                yield result_of(message)
            elif message.role == "user" or message.kind in _WRITTEN_BY_THE_BANK:
                yield message.content
