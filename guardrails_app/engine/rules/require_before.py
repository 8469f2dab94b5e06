import math
from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    StrictBool,
    StrictStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from agents_app.engine.config import Number, Text
from agents_app.engine.file_kinds import listed
from agents_app.engine.procedures.values import YES_NO
from agents_app.engine.prompting import to_json
from agents_app.engine.tools.results import reports_failure
from guardrails_app.engine.argument_sources.values import same_argument
from guardrails_app.engine.field_paths import types_at
from guardrails_app.engine.fields import arguments_at, result_of, values_at
from guardrails_app.engine.past_calls import PastCall, is_waiting, past_calls
from guardrails_app.engine.rule import Finding, OneOrMany, Rule, SectionName, Subject, ToolName
from guardrails_app.engine.tool_fields import check_parameter, check_result_field, deployed_tool

_MINUTES_IN_A_YEAR = 365 * 24 * 60


def _a_parameter_of_both_tools(path: str, info: ValidationInfo) -> str:
    for key in ("tool", "after"):
        check_parameter(info.data.get(key, ""), path, info, holds="anything")
    return path


class RequireBefore(Rule):
    """A tool may run only after another tool has succeeded, such as a check of eligibility."""

    key = "require_before"
    title = "Require an earlier call"
    sections = ("tools",)
    violation = "A tool was called without the call that must come first"
    survives_handoff = True

    tool: ToolName = Field(title="Tool")
    after: ToolName = Field(title="Only after", description="The tool that must have succeeded first.")
    field: Text | None = Field(
        default=None,
        title="Field of its result",
        description="To test what the earlier tool returned. Dots reach inside it.",
    )
    equals: StrictBool | int | Number | StrictStr | None = Field(
        default=None,
        title="Which must be",
        description="A text, a number, true or false. With no field, the whole result must be this.",
        json_schema_extra={"format": "single-value"},
    )
    same: Annotated[list[Annotated[Text, AfterValidator(_a_parameter_of_both_tools)]], OneOrMany] = Field(
        default_factory=list,
        title="Parameters that must be the same",
        description="Both calls must have the same value for each, such as the id of a payment.",
    )
    within_minutes: int | None = Field(
        default=None,
        ge=1,
        le=_MINUTES_IN_A_YEAR,
        title="Within (minutes)",
        description="An older call does not count. If this is empty, a call of any age does.",
    )

    @field_validator("after")
    @classmethod
    def _another_tool(cls, after: str, info: ValidationInfo) -> str:
        if after == info.data.get("tool"):
            raise ValueError(f'"{after}" could never run if it had to come after itself.')
        return after

    @field_validator("field")
    @classmethod
    def _in_the_result(cls, field: str | None, info: ValidationInfo) -> str | None:
        if field:
            check_result_field(info.data.get("after", ""), field, info)
        return field

    @field_validator("equals")
    @classmethod
    def _a_value_that_it_can_have(cls, equals: Any, info: ValidationInfo) -> Any:
        tool = deployed_tool(info.data.get("after", ""), info)
        if equals is None or tool is None or "field" not in info.data:
            return equals
        field = info.data["field"] or ""
        check_result_field(tool.name, field, info)
        types = types_at(tool.result_schema(), field) - {"null"}
        what = f'The {field or "result"} of "{tool.name}"'
        if types == {"boolean"} and not isinstance(equals, bool):
            raise ValueError(f"{what} is true or false, so it is never {to_json(equals)}.")
        if types and isinstance(equals, bool) and "boolean" not in types:
            raise ValueError(f"{what} is never {to_json(equals)}. If you mean a text, put it in quotes.")
        return equals

    @model_validator(mode="after")
    def _has_a_value_for_its_field(self) -> Self:
        if self.field and self.equals is None:
            raise ValueError(f'The field "{self.field}" needs the value that it must have, as "equals".')
        return self

    def covers(self, earlier: Self) -> bool:
        """With other `same` parameters another call may be the latest, but only one that is more relevant."""
        same_test = self.field == earlier.field and same_argument(self.equals, earlier.equals)
        return (
            (self.tool, self.after) == (earlier.tool, earlier.after)
            and (earlier.equals is None or same_test)
            and set(self.same) >= set(earlier.same)
            and (self.within_minutes or math.inf) <= (earlier.within_minutes or math.inf)
        )

    def sentence(self, section: SectionName) -> str:
        returned = "" if self.equals is None else f" and returned {self._expected}"
        when = f", in the last {self.within_minutes} minute(s)" if self.within_minutes else ""
        return (
            f"Use “{self.tool}” only after “{self.after}” has succeeded{self._for_the_same}{returned}{when}."
        )

    @property
    def _for_the_same(self) -> str:
        return f" for the same {listed(self.same, 'and')}" if self.same else ""

    @property
    def _expected(self) -> str:
        value = f"“{self.equals}”" if isinstance(self.equals, str) else to_json(self.equals)
        return f"{value} as {self.field}" if self.field else value

    def check(self, subject: Subject) -> Finding | None:
        if subject.tool != self.tool:
            return None
        relevant = [call for call in past_calls(subject.context.history) if self._is_relevant(call, subject)]
        if not relevant or self._is_too_old(relevant[-1], subject):
            return Finding(
                f"{self.tool} needs an earlier call to {self.after}{self._for_the_same}, "
                "and there is no recent one",
                detail=f"Call {self.after} first.",
            )
        fault = self._fault_in(relevant[-1])
        if fault is None:
            return None
        return Finding(
            f"{self.tool} may not run, because the latest call to {self.after}{self._for_the_same} {fault}",
            detail="Tell the customer that this cannot be done now.",
        )

    def _is_relevant(self, call: PastCall, subject: Subject) -> bool:
        if call.tool != self.after or call.result.data.get("reused"):
            return False
        return all(_has_same_value(path, call.validated, subject) for path in self.same)

    def _is_too_old(self, call: PastCall, subject: Subject) -> bool:
        if self.within_minutes is None:
            return False
        earliest = subject.step.at - timedelta(minutes=self.within_minutes)
        return call.result.at is None or call.result.at < earliest

    def _fault_in(self, call: PastCall) -> str | None:
        if is_waiting(call.result):
            return "has not run"
        if call.result.is_error:
            return "did not succeed"
        result = result_of(call.result)
        if self.equals is None:
            return "did not succeed" if reports_failure(result) else None
        values = values_at(result, self.field or "")
        if not values or not all(map(self._is_expected, values)):
            return f"did not return {self._expected}"
        # The rule may ask for a value that elsewhere means failure, such as the status "declined".
        rest = (
            {key: each for key, each in result.items() if key != self.field}
            if isinstance(result, dict)
            else {}
        )
        return "did not succeed" if reports_failure(rest) else None

    def _is_expected(self, value: Any) -> bool:
        if isinstance(value, bool) and isinstance(self.equals, str):  # In a file, yes and no are texts.
            return YES_NO.get(self.equals.lower()) is value
        return same_argument(self.equals, value)


def _has_same_value(path: str, earlier: dict[str, Any], subject: Subject) -> bool:
    if path not in earlier and path in subject.args:
        # The history leaves out bound arguments, which are the same in every call of a conversation.
        bound = (subject.step.customer_ref or subject.context.state.customer_ref, subject.step.session_id)
        return subject.args[path] is None or str(subject.args[path]) in filter(None, bound)
    return same_argument(arguments_at(earlier, path), arguments_at(subject.args, path))
