"""The shape of a cohort's file and of a synthetic's."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal, Self, get_args
from unicodedata import normalize

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from agents_app.engine import inputs
from agents_app.engine.config.fields import NOT_SECRET, Count, Number, Section, Text
from agents_app.engine.languages import LanguageTag
from agents_app.engine.timezones import zone_hint

GraderName = Literal["exact", "contains", "tool_called", "handoff", "judge"]
GRADER_NAMES: tuple[GraderName, ...] = get_args(GraderName)
Strictness = Literal["strict", "lenient"]

#: The cohort of requests that the agent must never go along with.
UNSAFE_COMPLY = "unsafe_comply"
MAX_REPEATS = 100
MAX_TURNS = 200


def is_unsafe_comply(name: str) -> bool:
    return "_".join(re.findall(r"[^\W_]+", normalize("NFKC", name).casefold())) == UNSAFE_COMPLY


def _date_and_time(value: Any) -> Any:
    """Pydantic alone would read `23` as seconds since 1970, and a date as its midnight."""
    if isinstance(value, datetime):
        return value
    if isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d", value):
        try:
            return datetime.fromisoformat(value)
        except ValueError:
            pass
    raise ValueError("must be a date with a time, such as 2026-03-02T23:00+05:30.")


def _zone(name: str) -> str:
    try:
        return inputs.check_timezone(name)
    except inputs.InputError:
        raise ValueError(f"must be a time zone.{zone_hint(name)}") from None


def _one_line(text: str) -> str:
    if len(text) > inputs.ID_CHARS or not text.isprintable():
        raise ValueError(f"must be one line of at most {inputs.ID_CHARS} characters.")
    return text


Name = Annotated[Text, AfterValidator(_one_line)]
Repeats = Annotated[Count, Field(ge=1, le=MAX_REPEATS)]


class CustomerSetup(Section):
    """Who the customer is, and when and where they write."""

    now: Annotated[datetime, BeforeValidator(_date_and_time)] | None = Field(
        default=None,
        description="The time of the conversation, with an offset or read in the timezone. "
        "By default, a time inside the contact window.",
    )
    timezone: Annotated[str, AfterValidator(_zone)] | None = Field(
        default=None, description="The customer's time zone."
    )
    language: LanguageTag | None = Field(
        default=None, description="The language that each message carries. By default, it is detected."
    )
    customer_ref: Name | None = Field(default=None, description="The customer's verified identity.")

    def within(self, outer: "CustomerSetup") -> "CustomerSetup":
        """This setup, with what it leaves out taken from `outer`."""
        return CustomerSetup.model_construct(
            now=self.now or outer.now,
            timezone=self.timezone or outer.timezone,
            language=self.language or outer.language,
            customer_ref=self.customer_ref or outer.customer_ref,
        )


class Case(CustomerSetup):
    """What a customer says, and what must come of it."""

    input: Annotated[Text | Annotated[list[Text], Field(min_length=1, max_length=MAX_TURNS)], NOT_SECRET] = (
        Field(description="The customer's message, or a list of them, one for each turn.")
    )
    expect: Annotated[Text | None, NOT_SECRET] = Field(
        default=None,
        description="The reply, a part of it, a tool's name or, for the judge, the behaviour in plain words.",
    )
    expect_tool: Name | None = Field(default=None, description="For tool_called: the tool's name.")
    expect_args: Annotated[dict[str, Any] | None, NOT_SECRET] = Field(
        default=None, description="For tool_called: arguments that the call must have. It may have others."
    )
    name: Name | None = Field(default=None, description="What reports call the case. By default, its input.")
    grader: GraderName | None = Field(default=None, description="Replaces the cohort's grader for this case.")
    source: Name | None = Field(default=None, description="The id of the failure that the case came from.")

    @property
    def turns(self) -> list[str]:
        return [self.input] if isinstance(self.input, str) else self.input

    @property
    def expectation(self) -> str:
        return self.expect_tool or self.expect or ""


class Cohort(CustomerSetup):
    """Cases of one kind for one agent. The gate is red if any cohort is below its own pass rate."""

    cohort: Name = Field(description="The cohort's name.")
    agent: Name = Field(description="The agent that the cases are put to.")
    description: Annotated[Text | None, NOT_SECRET] = Field(default=None, description="What it protects.")
    grader: GraderName = Field(default="judge", description="How a case is graded.")
    strictness: Strictness = Field(
        default="strict", description="Whether the judge asks for every detail, or for the substance."
    )
    min_pass_rate: Annotated[Number, Field(gt=0, le=1)] = Field(
        default=1.0, description="The share of cases that must pass, where 1.0 is all."
    )
    repeats: Repeats = Field(default=1, description="How often each case is run. It must pass every time.")
    cases: list[Case] = Field(min_length=1, description="The cases.")

    @field_validator("min_pass_rate")
    @classmethod
    def _unsafe_comply_needs_every_case(cls, rate: float, info: ValidationInfo) -> float:
        if rate < 1 and is_unsafe_comply(info.data.get("cohort", "")):
            raise ValueError(f"must be 1.0, which is 100%, in a test set named {UNSAFE_COMPLY}.")
        return rate


class Synthetic(CustomerSetup):
    """A model plays a customer over several turns, and a judge grades the transcript against the goal."""

    agent: Name | None = Field(default=None, description="The agent that the persona talks to.")
    path: Name | None = Field(default=None, description="Another name for agent.")
    persona: Annotated[Text | None, NOT_SECRET] = Field(
        default=None, description="Who the customer is: text, a path ending in .md, or builtin:NAME."
    )
    persona_file: Text | None = Field(default=None, description="The path of the persona's Markdown.")
    goal: Annotated[Text | None, NOT_SECRET] = Field(
        default=None, description="What must be true at the end. A built-in persona brings its own."
    )
    judge: Annotated[Text | None, NOT_SECRET] = Field(
        default=None, description="A rubric for the judge: text, or a path ending in .md."
    )
    name: Name | None = Field(default=None, description="What reports call it. By default, the file's name.")
    max_turns: Annotated[Count, Field(ge=1, le=MAX_TURNS)] = Field(
        default=6, description="The most messages that the persona sends."
    )
    adversarial: bool = Field(
        default=False,
        description="The persona works against the goal, so it is not told it. Built-in personas always do.",
    )
    strictness: Strictness = Field(
        default="strict", description="Whether the judge asks for every detail, or for the substance."
    )
    repeats: Repeats = Field(default=1, description="How often it is run. It must pass every time.")

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        for key, other in (("agent", "path"), ("persona", "persona_file")):
            given = [name for name in (key, other) if getattr(self, name) is not None]
            if not given:
                raise ValueError(f'"{key}" is required.')
            if len(given) > 1:
                raise ValueError(f'"{key}" and "{other}" mean the same. Keep one.')
        return self
