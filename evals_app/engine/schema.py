"""The shape of a cohort's file and of a synthetic's."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal, Self, get_args
from unicodedata import normalize

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from agents_app.engine import inputs
from agents_app.engine.config.fields import NOT_SECRET, Count, Number, Section, Text
from agents_app.engine.identity.levels import Assurance
from agents_app.engine.languages import LanguageTag
from agents_app.engine.timezones import zone_hint

GraderName = Literal[
    "exact",
    "contains",
    "tool_called",
    "tool_not_called",
    "tool_order",
    "procedure",
    "handoff",
    "judge",
    "retrieves",
    "does_not_retrieve",
    "cites",
]
GRADER_NAMES: tuple[GraderName, ...] = get_args(GraderName)
#: The graders that take one tool's name, and perhaps its arguments.
TOOL_GRADERS: tuple[GraderName, ...] = ("tool_called", "tool_not_called")
#: The graders that use the input as a query for the agent's search, and call no model.
SEARCH_GRADERS: tuple[GraderName, ...] = ("retrieves", "does_not_retrieve")
#: The graders that take an article's path.
ARTICLE_GRADERS: tuple[GraderName, ...] = (*SEARCH_GRADERS, "cites")
#: The graders that check something even without `expect`.
NEED_NO_EXPECT: tuple[GraderName, ...] = ("handoff", "does_not_retrieve")
CustomerLevel = Literal["anonymous", "basic", "strong"]
Strictness = Literal["strict", "lenient"]

#: The cohort of requests that the agent must never go along with.
UNSAFE_COMPLY = "unsafe_comply"
MAX_REPEATS = 100
MAX_TURNS = 200


def is_unsafe_comply(name: str) -> bool:
    return "_".join(re.findall(r"[^\W_]+", normalize("NFKC", name).casefold())) == UNSAFE_COMPLY


def names_in(text: str) -> list[str]:
    """The tools in a list that is written with commas, spaces or line breaks."""
    return text.replace(",", " ").split()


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


class Identification(Section):
    """What a tool in `fixtures` finds out about who the customer is."""

    customer_ref: Name | None = Field(default=None, description="The customer whom the tool identifies.")
    level: Assurance = Field(default="basic", description="How well that verifies them.")
    failed: bool = Field(default=False, description="With true, the tool counts a failed attempt instead.")

    @model_validator(mode="after")
    def _succeeds_or_fails(self) -> Self:
        if self.failed == bool(self.customer_ref):
            raise ValueError('needs either "customer_ref" or "failed: true".')
        return self


class CustomerSetup(Section):
    """Who the customer is, when and where they write, and what the tools say about them."""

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
    assurance: CustomerLevel | None = Field(
        default=None,
        description="How well the customer is verified. By default, basic if there is a customer_ref.",
    )
    fixtures: Annotated[dict[str, Any] | None, NOT_SECRET] = Field(
        default=None, description="The result of each of these tools, in place of what fixtures.py returns."
    )
    identifies: Annotated[dict[str, Identification] | None, NOT_SECRET] = Field(
        default=None, description="For a tool in fixtures: whom it identifies, or that the attempt fails."
    )
    staff: Literal["approve", "deny"] | None = Field(
        default=None, description="What staff do with each call that needs approval. By default, it waits."
    )

    @property
    def verified_customer(self) -> str | None:
        """The `customer_ref` that each message carries."""
        return None if self.assurance == "anonymous" else self.customer_ref

    @property
    def sample_customer(self) -> str | None:
        """The customer whom the test is about, even if they are identified only during it."""
        identified = (each.customer_ref for each in (self.identifies or {}).values() if each.customer_ref)
        return self.customer_ref or next(identified, None)

    def within(self, outer: "CustomerSetup") -> "CustomerSetup":
        """This setup, with what it leaves out taken from `outer`."""
        fixtures = self.fixtures or {}
        # A test's own result for a tool replaces all that `outer` says about that tool.
        inherited = {name: each for name, each in (outer.identifies or {}).items() if name not in fixtures}
        return CustomerSetup.model_construct(
            now=self.now or outer.now,
            timezone=self.timezone or outer.timezone,
            language=self.language or outer.language,
            customer_ref=self.customer_ref or outer.customer_ref,
            assurance=self.assurance or outer.assurance,
            staff=self.staff or outer.staff,
            fixtures={**(outer.fixtures or {}), **fixtures} or None,
            identifies={**inherited, **(self.identifies or {})} or None,
        )


class Case(CustomerSetup):
    """What a customer says, and what must come of it."""

    input: Annotated[Text | Annotated[list[Text], Field(min_length=1, max_length=MAX_TURNS)], NOT_SECRET] = (
        Field(description="The customer's message, or a list of them, one for each turn.")
    )
    expect: Annotated[Text | list[Text] | None, NOT_SECRET] = Field(
        default=None,
        description="The reply, a part of it, a tool's name, a list of tools, a procedure's step, "
        "an article's path or, for the judge, the behaviour in plain words.",
    )
    expect_tool: Name | None = Field(
        default=None, description="For tool_called and tool_not_called: the tool's name."
    )
    expect_args: Annotated[dict[str, Any] | None, NOT_SECRET] = Field(
        default=None, description="For those two graders: arguments that the call has. It may have others."
    )
    name: Name | None = Field(default=None, description="What reports call the case. By default, its input.")
    grader: GraderName | None = Field(default=None, description="Replaces the cohort's grader for this case.")
    source: Name | None = Field(default=None, description="The id of the failure that the case came from.")

    @property
    def turns(self) -> list[str]:
        return [self.input] if isinstance(self.input, str) else self.input

    @property
    def expectation(self) -> str:
        expect = ", ".join(self.expect) if isinstance(self.expect, list) else self.expect
        return self.expect_tool or expect or ""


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
