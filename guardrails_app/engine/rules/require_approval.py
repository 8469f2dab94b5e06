from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Discriminator, Field, Tag, ValidationInfo, field_validator

from agents_app.engine.config import Number, Section, Text
from agents_app.engine.file_kinds import quoted_list
from guardrails_app.engine.fields import amount_of, values_at
from guardrails_app.engine.rule import Finding, OneOrMany, Rule, SectionName, Subject, ToolName
from guardrails_app.engine.tool_fields import check_parameter


class Threshold(Section):
    """A tool whose calls need approval only above an amount."""

    tool: ToolName = Field(title="Tool")
    field: Text = Field(title="Parameter", description="The one that holds the amount. Dots reach inside it.")
    above: Number = Field(title="Above", description="This amount itself needs no approval.")

    @field_validator("field")
    @classmethod
    def _a_parameter_of_the_tool(cls, field: str, info: ValidationInfo) -> str:
        check_parameter(info.data.get("tool", ""), field, info, holds="amount")
        return field

    @property
    def condition(self) -> str:
        return f"its {self.field} is above {self.above:,.15g}"

    def covers(self, earlier: Self) -> bool:
        return (self.tool, self.field) == (earlier.tool, earlier.field) and self.above <= earlier.above

    def reason_to_hold(self, args: dict[str, Any]) -> str | None:
        for amount in map(amount_of, values_at(args, self.field) or [None]):
            if amount is None:
                return f"its {self.field} is missing or is no number"
            if amount > Decimal(str(self.above)):
                return self.condition
            if amount.copy_negate() > Decimal(str(self.above)):  # It may move as much the other way.
                return f"its {self.field} is below {-self.above:z,.15g}"
        return None


def _kind_of_entry(entry: Any) -> str:
    return "threshold" if isinstance(entry, dict | Threshold) else "name"


_Entry = Annotated[
    Annotated[ToolName, Tag("name")] | Annotated[Threshold, Tag("threshold")], Discriminator(_kind_of_entry)
]


class RequireApproval(Rule):
    """Tools that run only once a member of staff has approved the call, always or above an amount."""

    key = "require_approval"
    title = "Require approval"
    sections = ("tools",)
    shorthand = "tools"
    violation = "The tool call needed a person's approval"
    survives_handoff = True

    model_config = ConfigDict(serialize_by_alias=True)

    entries: Annotated[list[_Entry], Field(min_length=1), OneOrMany] = Field(
        alias="tools", title="Tools", description="Each call to one of these waits for a person."
    )

    @classmethod
    def is_shorthand(cls, written: Any) -> bool:
        """A threshold with no list around it is reported as that, and not as three unknown keys."""
        return not isinstance(written, dict) or "above" in written or "field" in written

    @property
    def tools(self) -> list[str]:
        """The tools whose every call needs approval."""
        return [entry for entry in self.entries if isinstance(entry, str)]

    @property
    def thresholds(self) -> list[Threshold]:
        return [entry for entry in self.entries if isinstance(entry, Threshold)]

    def covers(self, earlier: Self) -> bool:
        return set(self.tools) >= set(earlier.tools) and all(map(self.covers_threshold, earlier.thresholds))

    def covers_threshold(self, earlier: Threshold) -> bool:
        return earlier.tool in self.tools or any(each.covers(earlier) for each in self.thresholds)

    def sentence(self, section: SectionName) -> str:
        return " ".join(self._sentences())

    def _sentences(self) -> Iterator[str]:
        if self.tools:
            yield f"A person must approve each use of {quoted_list(self.tools)}."
        for each in self.thresholds:
            yield f"A person must approve a use of “{each.tool}” if {each.condition}."

    def likely_mistakes(self) -> list[str]:
        return [
            f"Every call to “{each.tool}” needs approval, so the amount given for it has no effect."
            for each in self.thresholds
            if each.tool in self.tools
        ]

    def check(self, subject: Subject) -> Finding | None:
        if subject.approved:
            return None
        if subject.tool in self.tools:
            return Finding(f"{subject.tool} needs a person's approval", approval=True)
        for each in self.thresholds:
            if each.tool == subject.tool and (reason := each.reason_to_hold(subject.args)):
                return Finding(f"{subject.tool} needs a person's approval, because {reason}", approval=True)
        return None
