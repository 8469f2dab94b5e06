"""The shape of a procedure's file."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictStr, model_validator

from agents_app.engine.config.document import leaves
from agents_app.engine.config.fields import NOT_SECRET, Count, Number, Section, Text, matching
from agents_app.engine.config.schema import Confirm, ToolName
from agents_app.engine.languages import ByLanguage
from agents_app.engine.languages.translations import versions
from agents_app.engine.templates import REFERENCE, references_in

#: In place of a step's id: the procedure is complete.
END = "end"
MAX_STEPS = 100
MAX_BRANCHES = 50
MAX_OPTIONS = 200
MAX_REPEATS = 20
#: The most steps that one run may be able to take, counting each time round a loop.
MAX_RUN_STEPS = 1000

StepKind = Literal["collect", "call", "say", "hand_over"]
ValueType = Literal["text", "number", "date", "yes_no", "choice"]
#: The JSON type of each type of value. A `choice` has that of its options' ids.
JSON_TYPES = {"text": "string", "date": "string", "number": "number", "yes_no": "boolean"}
#: For each kind of step: the keys that may stand beside `id` and the kind's own key.
STEP_KEYS: dict[StepKind, tuple[str, ...]] = {
    "collect": ("instructions", "tools", "ask", "next"),
    "call": ("with", "confirm", "summary", "if_declined", "next"),
    "say": ("next",),
    "hand_over": (),
}
TESTS = ("equals", "above", "below", "one_of", "is_empty")


def _has_valid_braces(template: str) -> str:
    references_in(template)
    return template


def _has_valid_templates(arguments: dict[str, Any]) -> dict[str, Any]:
    list(references_in_data(arguments))
    return arguments


def references_in_data(data: Any) -> Iterator[str]:
    """The names in braces in every text of some JSON data."""
    for _, value in leaves(data):
        if isinstance(value, str):
            yield from references_in(value)


_NAME_RULE = "must be 1 to 64 letters, digits, - or _, and begin with a letter."
Name = Annotated[str, matching(r"[A-Za-z][A-Za-z0-9_-]{0,63}", _NAME_RULE)]
Reference = Annotated[
    str, matching(REFERENCE.pattern, "must name a value or a step's result, as in check.eligible.")
]
Words = ByLanguage[Annotated[Text, AfterValidator(_has_valid_braces)]]
Scalar = StrictBool | int | Number | StrictStr


class Option(Section):
    """One answer to a `choice`."""

    id: Text = Field(description="The value, as branches and tools get it.")
    label: ByLanguage[Text] | None = Field(default=None, description="Its button's text. Default: the id.")


class OptionSource(Section):
    """Makes an option of each item of a list that an earlier call returned."""

    source: Reference = Field(alias="from", description="The list, as in recent.payments.")
    id: Reference = Field(description="The item's field that is the value.")
    label: Words = Field(description="The button's text, with the item's fields in braces.")


def _bare_ids_as_options(written: Any) -> Any:
    if not isinstance(written, list):
        return written
    return [each if isinstance(each, dict | Option) else {"id": each} for each in written]


class Value(Section):
    """Something that the model must get from the customer."""

    type: ValueType = Field(default="text", description="What kind of value it is.")
    about: Text | None = Field(default=None, description="What the value means, for the model.")
    options: Annotated[
        list[Option],
        Field(max_length=MAX_OPTIONS),
        BeforeValidator(_bare_ids_as_options, json_schema_input_type=list[str | float | bool | Option]),
    ] = Field(
        default_factory=list, description="For a choice: the answers. Each is an id, or an id and a label."
    )
    options_from: OptionSource | None = Field(
        default=None, description="For a choice: take the answers from an earlier call's result."
    )

    @model_validator(mode="after")
    def _options_suit_the_type(self) -> Self:
        sources = bool(self.options) + bool(self.options_from)
        if self.type == "choice" and sources != 1:
            raise ValueError('is a choice, so it needs either "options" or "options_from".')
        if self.type != "choice" and sources:
            raise ValueError('has options, so its type must be "choice".')
        ids = [option.id.casefold() for option in self.options]
        if len(set(ids)) < len(ids):
            raise ValueError("has the same option twice.")
        return self


class Branch(Section):
    """Where to go next. Without `if`, it always applies."""

    subject: Reference | None = Field(default=None, alias="if", description="The value or result to test.")
    equals: Scalar | None = Field(default=None, description="It is exactly this.")
    above: Number | None = Field(default=None, description="It is a number greater than this.")
    below: Number | None = Field(default=None, description="It is a number less than this.")
    one_of: Annotated[list[Scalar], Field(min_length=1, max_length=MAX_OPTIONS)] | None = Field(
        default=None, description="It is one of these."
    )
    is_empty: StrictBool | None = Field(
        default=None, description="With true: it is missing, null, or an empty text or list."
    )
    go_to: Name = Field(description=f"A step's id, or {END}.")
    at_most: Annotated[Count, Field(gt=0, le=MAX_REPEATS)] | None = Field(
        default=None, description="How often a run may take this branch. Every loop needs one."
    )

    @property
    def tests(self) -> list[str]:
        """The names of the tests that are set. All of them must hold."""
        return [name for name in TESTS if getattr(self, name) is not None]

    @model_validator(mode="after")
    def _has_a_subject_and_a_test_or_neither(self) -> Self:
        if self.subject and not self.tests and "equals" in self.model_fields_set:
            raise ValueError('has no value for "equals". To test for null, write "is_empty: true".')
        if self.subject and not self.tests:
            raise ValueError(f'has "if", so it needs one of: {", ".join(TESTS)}.')
        if self.tests and not self.subject:
            raise ValueError(f'has "{self.tests[0]}", so it needs "if" to say what is tested.')
        if len(self.tests) > 1 and self.tests != ["above", "below"]:
            raise ValueError(f'has both "{self.tests[0]}" and "{self.tests[-1]}". Keep one.')
        return self


class HandOver(Section):
    """Pass the conversation to a person."""

    reason: Annotated[Text, AfterValidator(_has_valid_braces)] = Field(description="What staff are told.")


class ProcedureStep(Section):
    """One step. It has exactly one of `collect`, `call`, `say` and `hand_over`."""

    id: Name = Field(description="Names the step in branches, results, tests and the audit log.")
    collect: Annotated[dict[Name, Value], Field(min_length=1), NOT_SECRET] | None = Field(
        default=None, description="The values that the model must get from the customer, by name."
    )
    instructions: Text | None = Field(default=None, description="Tells the model how to get the values.")
    tools: list[ToolName] = Field(
        default_factory=list, description="Tools that the model may call at this step, beside its own."
    )
    ask: Words | None = Field(default=None, description="The exact question, in place of the model's words.")
    call: ToolName | None = Field(default=None, description="The tool that the runtime calls.")
    arguments: Annotated[dict[str, Any], AfterValidator(_has_valid_templates), NOT_SECRET] = Field(
        default_factory=dict, alias="with", description="Its arguments. A name in braces stands for a value."
    )
    confirm: Confirm | None = Field(default=None, description="Who must agree before the call runs.")
    summary: Words | None = Field(
        default=None, description="The words that they agree to, in place of the tool's own summary."
    )
    if_declined: Name | None = Field(
        default=None, description="The step to go to if they say no. By default, the procedure ends."
    )
    say: Words | None = Field(default=None, description="The exact words that the customer is sent.")
    hand_over: HandOver | None = Field(default=None, description="Pass the conversation to a person.")
    next: Name | Annotated[list[Branch], Field(max_length=MAX_BRANCHES)] | None = Field(
        default=None,
        description=f"A step's id, {END}, or branches of which the first that applies is taken. "
        "By default, the step below.",
    )

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        kinds = [kind for kind in STEP_KEYS if getattr(self, kind) is not None]
        if len(kinds) != 1:
            raise ValueError(f"must have exactly one of: {', '.join(STEP_KEYS)}.")
        for name, field in type(self).model_fields.items():
            key = field.alias or name
            if key not in ("id", self.kind, *STEP_KEYS[self.kind]) and getattr(self, name):
                raise ValueError(f'cannot have "{key}", since it is a "{self.kind}" step.')
        return self

    @property
    def kind(self) -> StepKind:
        return next(kind for kind in STEP_KEYS if getattr(self, kind) is not None)

    @property
    def branches(self) -> list[Branch]:
        """`next`, with a bare id as a branch that always applies."""
        return [Branch(go_to=self.next)] if isinstance(self.next, str) else self.next or []

    def confirmers(self, agent_confirms: Mapping[str, Confirm]) -> list[Confirm]:
        """Who must agree to the call, by this step or the agent's `tools`, in the order they are asked."""
        asked = (self.confirm, agent_confirms.get(self.call or ""))
        in_order: list[Confirm] = ["customer", "human"]
        return [who for who in in_order if who in asked]

    @property
    def references(self) -> list[str]:
        """Every value and result that the step uses, its branches included."""
        texts = [text for words in (self.ask, self.summary, self.say) for text in versions(words or "")]
        found = list(references_in_data([texts, self.arguments, self.hand_over and self.hand_over.reason]))
        found += [each.options_from.source for each in (self.collect or {}).values() if each.options_from]
        return [*found, *(branch.subject for branch in self.branches if branch.subject)]


class Procedure(Section):
    """A job that an agent does in fixed steps."""

    name: ToolName = Field(description="Names the procedure to the model, in tests and in the audit log.")
    when: Text = Field(description="Tells the model when to start it.")
    steps: Annotated[list[ProcedureStep], Field(min_length=1, max_length=MAX_STEPS)] = Field(
        description="The steps. A run begins at the first."
    )

    @cached_property
    def by_id(self) -> dict[str, ProcedureStep]:
        return {step.id: step for step in self.steps}

    @cached_property
    def positions(self) -> dict[str, int]:
        return {step.id: position for position, step in enumerate(self.steps)}

    @cached_property
    def collected_by(self) -> dict[str, str]:
        """The id of the step that collects each value."""
        return {name: step.id for step in self.steps for name in step.collect or ()}

    @cached_property
    def values(self) -> dict[str, Value]:
        """Every value that some step collects."""
        return {name: value for step in self.steps for name, value in (step.collect or {}).items()}

    @property
    def tool_names(self) -> list[str]:
        """The tools that its steps call or offer to the model."""
        return list(dict.fromkeys(name for step in self.steps for name in (step.call, *step.tools) if name))

    @cached_property
    def version(self) -> str:
        """Changes whenever the procedure does."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]

    def step_below(self, step: ProcedureStep) -> str:
        """Where a run goes from `step` if no branch applies."""
        position = self.positions[step.id] + 1
        return self.steps[position].id if position < len(self.steps) else END

    def leads_back(self, step: ProcedureStep, target: str) -> bool:
        """Whether `target` is this step or one above it."""
        return target != END and self.positions[target] <= self.positions[step.id]

    def exits(self, step: ProcedureStep) -> list[Branch]:
        """The step's branches, and then the way down unless one of them always applies."""
        if step.hand_over:
            return []
        always_leaves = any(not branch.subject and not branch.at_most for branch in step.branches)
        return step.branches if always_leaves else [*step.branches, Branch(go_to=self.step_below(step))]

    def uses_of(self, step_id: str) -> set[str]:
        """The references that any step makes to this step's result."""
        return {each for step in self.steps for each in step.references if root_of(each) == step_id}


def root_of(reference: str) -> str:
    """The value's name or the step's id with which a reference begins."""
    return reference.partition(".")[0]
