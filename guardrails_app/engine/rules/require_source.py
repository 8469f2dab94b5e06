import json
from datetime import UTC
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from agents_app.engine.bridge.types import MessageKind
from agents_app.engine.config import Text, did_you_mean
from agents_app.engine.config.document import leaves
from agents_app.engine.file_kinds import listed
from agents_app.engine.tools import Tool
from agents_app.engine.tools.calculate import CalculateTool
from guardrails_app.engine.argument_sources.returned import Returned
from guardrails_app.engine.argument_sources.typed import TypedText
from guardrails_app.engine.argument_sources.values import same_argument
from guardrails_app.engine.authors import is_customers_own
from guardrails_app.engine.field_paths import defaults_at
from guardrails_app.engine.fields import arguments_at
from guardrails_app.engine.figures import Reader
from guardrails_app.engine.rule import Finding, OneOrMany, Rule, SectionName, Subject, ToolName, known_tools
from guardrails_app.engine.rules.block_outside_window import zone_named
from guardrails_app.engine.tool_fields import check_parameter, check_result_field, deployed_tool

CUSTOMER = "customer"
#: A call with more different values than this in the field breaks the rule, without a search for each.
MAX_VALUES = 200
_MAX_SHOWN = 100


def _customer_or_result_field(source: str, info: ValidationInfo) -> str:
    if source == CUSTOMER:
        return source
    tool, _, path = source.partition(".")
    tools = known_tools(info)
    if tools is not None and tool not in tools:
        if tool == CUSTOMER:
            raise ValueError(f'What the customer types has no fields. Write "{CUSTOMER}" alone.')
        hint = did_you_mean(tool, [*tools, CUSTOMER]) or f' Write "{CUSTOMER}", or a tool, a dot and a field.'
        raise ValueError(f'There is no tool named "{tool}".{hint}')
    if isinstance(deployed_tool(tool, info), CalculateTool):
        raise ValueError(f'"{tool}" cannot be a source, since the model can make it return any number.')
    if source.endswith("."):
        raise ValueError(f'"{source}" needs the name of a field after its last dot.')
    check_result_field(tool, path, info)
    return source


class RequireSource(Rule):
    """An argument must be something that the customer typed, or that a tool returned in a given field."""

    key = "require_source"
    title = "Require a source for an argument"
    sections = ("tools",)
    violation = "An argument of a tool call had no trusted source"
    survives_handoff = True

    tool: ToolName = Field(title="Tool")
    field: Text = Field(title="Parameter", description="The one to check. Dots reach inside it.")
    sources: Annotated[
        list[Annotated[Text, AfterValidator(_customer_or_result_field)]], Field(min_length=1), OneOrMany
    ] = Field(
        alias="from",
        title="Sources",
        description=f"{CUSTOMER}, or a tool and a field of its result, as in list_payees.iban.",
    )

    #: What the tool fills in when the model leaves the argument out.
    _defaults: list[Any] = PrivateAttr(default_factory=list)

    @field_validator("field")
    @classmethod
    def _a_parameter_of_the_tool(cls, field: str, info: ValidationInfo) -> str:
        check_parameter(info.data.get("tool", ""), field, info)
        return field

    @model_validator(mode="after")
    def _with_the_tools_defaults(self, info: ValidationInfo) -> Self:
        self.learn_defaults(deployed_tool(self.tool, info))
        return self

    def learn_defaults(self, tool: Tool | None) -> None:
        if tool:
            self._defaults = _scalars(defaults_at(tool.argument_schema(), self.field))

    def covers(self, earlier: Self) -> bool:
        same = (self.tool, self.field) == (earlier.tool, earlier.field)
        return same and set(self.sources) <= set(earlier.sources)

    def sentence(self, section: SectionName) -> str:
        return f"The {self.field} given to “{self.tool}” must be {self._sources_in_words}."

    @property
    def _sources_in_words(self) -> str:
        return listed(map(_in_words, self.sources))

    def check(self, subject: Subject) -> Finding | None:
        if subject.tool != self.tool:
            return None
        given = {repr(value): value for value in _scalars(arguments_at(subject.args, self.field))}.values()
        values = [each for each in given if not any(same_argument(each, own) for own in self._defaults)]
        if len(values) > MAX_VALUES:
            return Finding(f"The {self.field} for {self.tool} has more than {MAX_VALUES} values to check")
        missing = self._without_source(values, subject)
        if not missing:
            return None
        shown = listed(map(_shown, missing[:3]), "and")
        return Finding(
            f"The {self.field} for {self.tool} must be {self._sources_in_words}, but was {shown}",
            detail="Use such a value, whole and unchanged. Never take one from another text in a result.",
        )

    def _without_source(self, values: list[Any], subject: Subject) -> list[Any]:
        context = subject.context
        if values and (fields := [each for each in self.sources if each != CUSTOMER]):
            returned = Returned(context, fields)
            values = [value for value in values if not returned.holds(value)]
        if values and CUSTOMER in self.sources:
            reader = Reader(
                context.languages, context.state.language, zone_named(context.state.timezone) or UTC
            )
            typed = [
                TypedText(entry.content, reader, reader.day_of(entry.at or subject.step.at))
                for entry in reversed(context.history)
                if is_customers_own(entry, context) and entry.kind != MessageKind.BLOCKED
            ]
            values = [value for value in values if not any(text.holds(value) for text in typed)]
        return values


def _scalars(data: list[Any]) -> list[Any]:
    """Every value inside the data. An empty text, like null, holds nothing that needs a source."""
    return [value for _, value in leaves(data) if value not in (None, "")]


def _in_words(source: str) -> str:
    if source == CUSTOMER:
        return "something that the customer typed"
    tool, _, path = source.partition(".")
    return f"the {path} in a result of “{tool}”" if path else f"a result of “{tool}”"


def _shown(value: Any) -> str:
    """Staff must be able to see a look-alike letter or an invisible character, so those are escaped."""
    text = str(value)[:_MAX_SHOWN]
    has_latin = any(char.isascii() and char.isalpha() for char in text)
    escaped = (
        char if char.isprintable() and not (has_latin and char > "\u024f") else json.dumps(char)[1:-1]
        for char in text
    )
    return f"“{''.join(escaped)}”"
