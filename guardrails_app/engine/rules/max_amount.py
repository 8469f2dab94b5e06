from decimal import Decimal
from typing import Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from agents_app.engine.config import Number, Text
from guardrails_app.engine.fields import amount_of, values_at
from guardrails_app.engine.rule import Finding, Rule, SectionName, Subject, ToolName
from guardrails_app.engine.tool_fields import check_parameter


class MaxAmount(Rule):
    """Bounds on an amount that is passed to a tool."""

    key = "max_amount"
    title = "Limit an amount"
    sections = ("tools",)
    violation = "An amount in a tool call was outside its limits"

    tool: ToolName = Field(title="Tool")
    field: Text = Field(title="Parameter", description="The one that holds the amount. Dots reach inside it.")
    max: Number = Field(title="Largest amount", description="This amount itself is allowed.")
    min: Number = Field(default=0, title="Smallest amount")

    @field_validator("field")
    @classmethod
    def _a_parameter_of_the_tool(cls, field: str, info: ValidationInfo) -> str:
        check_parameter(info.data.get("tool", ""), field, info, holds="amount")
        return field

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min:,.15g}) is above max ({self.max:,.15g})")
        return self

    @property
    def _range(self) -> str:
        return f"between {self.min:,.15g} and {self.max:,.15g}"

    def covers(self, earlier: Self) -> bool:
        same = (self.tool, self.field) == (earlier.tool, earlier.field)
        return same and earlier.min <= self.min and self.max <= earlier.max

    def sentence(self, section: SectionName) -> str:
        return f"The {self.field} given to “{self.tool}” must be {self._range}."

    def check(self, subject: Subject) -> Finding | None:
        if subject.tool != self.tool:
            return None
        amounts = values_at(subject.args, self.field)
        if amounts and all(map(self._allows, amounts)):
            return None
        given = ", ".join(map(str, amounts))[:200] or "missing"
        return Finding(f"The {self.field} for {self.tool} must be a number {self._range}, but was {given}")

    def _allows(self, value: Any) -> bool:
        amount = amount_of(value)
        return amount is not None and Decimal(str(self.min)) <= amount <= Decimal(str(self.max))
