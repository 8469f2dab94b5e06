"""The interface of a rule: `Rule`, the `Subject` that it checks, and the `Finding` that it returns."""

import hashlib
import re
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    PrivateAttr,
    ValidationInfo,
)
from pydantic.fields import FieldInfo
from pydantic_core import CoreSchema, core_schema

from agents_app.engine.config import Section, Text, did_you_mean
from agents_app.engine.state import TurnContext
from audit_app.engine.steps import ResponseSource, Step
from guardrails_app.engine.text import Phrase, TextForms, scalars_in

SectionName = Literal["pre", "post", "tools", "tool_output"]
SECTIONS: tuple[SectionName, ...] = get_args(SectionName)
#: What follows when a rule is broken. `retry`, `ask_staff` and `ask_customer` are only for `action`.
Action = Literal["block_and_escalate", "block", "retry", "ask_staff", "ask_customer", "flag"]

#: What each section's rules look at, for use in a sentence.
LOOKS_AT: dict[str, str] = {
    "pre": "a customer's message",
    "post": "a reply",
    "tools": "a tool call",
    "tool_output": "a tool's result",
}


class Subject:
    """The step that a rule checks, with its conversation."""

    def __init__(self, section: SectionName, step: Step, context: TurnContext) -> None:
        #: The policy section that is being checked: `pre`, `post`, `tools` or `tool_output`.
        self.section = section
        #: The `Step` that is being checked.
        self.step = step
        #: The conversation so far: its `state` and its `history`.
        self.context = context

    @cached_property
    def text(self) -> str:
        """The message or reply. For a tool: every key and value of its arguments or result, one a line.

        For a confirmation that quotes values: those values, one a line.
        """
        data = self.step.data
        if self.section in ("pre", "post"):
            return str(data.get("quoted", data.get("text")) or "")
        found = self.args if self.section == "tools" else [data.get("result"), data.get("error")]
        return "\n".join(str(value) for _, value in scalars_in(found))

    @cached_property
    def reading(self) -> TextForms:
        """`text` with its formatting removed, for matching phrases as the built-in rules do."""
        return TextForms(self.text)

    @property
    def tool(self) -> str:
        """For a tool call or result: the tool's name."""
        return str(self.step.data.get("name", ""))

    @property
    def args(self) -> dict[str, Any]:
        """For a tool call: its arguments."""
        return dict(self.step.data.get("args") or {})

    @property
    def approved(self) -> bool:
        """Whether staff have already approved this tool call."""
        return self.step.data.get("approved") is True

    @property
    def confirmed(self) -> bool:
        """Whether the customer has already confirmed this tool call."""
        return self.step.data.get("confirmed") is True

    @property
    def outreach(self) -> bool:
        """Whether this is a message that the bank sends first, and not a reply."""
        return self.step.labels.get("source") == ResponseSource.OUTREACH


@dataclass(frozen=True, slots=True)
class Finding:
    """What a rule returns when it objects to a step.

    The rule's `action`, or else the policy's `on_violation`, then applies. `append`, `approval`, `verify`,
    `hand_over` and `quiet` change that.
    """

    #: Why the rule objects, for staff and, on a retry, for the model. The customer never sees it.
    reason: str
    _: KW_ONLY
    #: More about the finding, for staff.
    detail: str = ""
    #: Add this text to the reply, and allow the reply.
    append: str | None = None
    #: Hold the tool call until staff approve it.
    approval: bool = False
    #: Refuse the tool call, and tell the model to have the customer verify who they are.
    verify: bool = False
    #: Allow the reply, and hand the conversation over to a person.
    hand_over: bool = False
    #: Set this if only the timing is wrong. A block then always opens a ticket, and the customer is told only
    #: once.
    quiet: bool = False
    #: The same rule's other findings on this step. Each has its own effect.
    also: tuple["Finding", ...] = ()


_RULES: dict[str, type["Rule"]] = {}
#: Built-in rules added after version 0.1.0. A bank's own rule with the same key replaces one of these.
_REPLACEABLE = frozenset(
    {"block_phrases", "require_before", "require_done", "require_identity", "require_source"}
)


class Rule(Section):
    """One entry of a policy. Subclass it, in a plugin, to add a rule: its fields are its parameters."""

    #: The rule's name in a policy file, and its code in the audit log. Setting it registers the class.
    key: ClassVar[str] = ""
    #: The rule's name on screens. By default, it is made from `key`.
    title: ClassVar[str] = ""
    #: The policy sections in which the rule may be used.
    sections: ClassVar[tuple[SectionName, ...]] = ("post",)
    #: The field that is filled when the file gives a bare list or value instead of a mapping.
    shorthand: ClassVar[str | None] = None
    #: What went wrong when the rule fires, with no personal detail.
    violation: ClassVar[str] = ""
    #: Whether the rule stays in force after its agent hands the conversation to another agent.
    survives_handoff: ClassVar[bool] = False

    # Not a field, since it stands beside the rule in a file, and a bank's rule may have a field of that name.
    _entry_action: Action | None = PrivateAttr(default=None)

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        super().__pydantic_init_subclass__(**kwargs)
        if not cls.__dict__.get("key"):
            return
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", cls.key):
            raise TypeError(f'The key of {cls.__name__} must be in snake_case, not "{cls.key}"')
        if isinstance(cls.sections, str) or not cls.sections or set(cls.sections) - set(SECTIONS):
            raise TypeError(f"The sections of {cls.__name__} must be a tuple drawn from {SECTIONS}")
        if cls.shorthand is not None and cls.shorthand not in fields_by_key(cls):
            raise TypeError(f'The shorthand of {cls.__name__}, "{cls.shorthand}", is none of its fields')
        if cls.check is Rule.check:
            raise TypeError(f"{cls.__name__} must define check(subject)")
        taken = _RULES.get(cls.key)
        if taken and not _may_replace(cls, taken):
            raise TypeError(f'The rule key "{cls.key}" is taken by {taken.__module__}.{taken.__name__}')
        if not cls.__dict__.get("title"):
            cls.title = cls.key.replace("_", " ").capitalize()
        _RULES[cls.key] = cls

    @classmethod
    def is_shorthand(cls, written: Any) -> bool:
        """Whether what a file gives for the rule is the value of its `shorthand` field."""
        return cls.shorthand is not None and not isinstance(written, dict)

    def sentence(self, section: SectionName) -> str:
        """The rule, with its parameters, in words for a compliance officer."""
        return f"{self.title}."

    def check(self, subject: Subject) -> Finding | Awaitable[Finding | None] | None:
        """Return a `Finding` to object, or None to allow the step.

        It may be `async`. It must have no side effects, because previews call it too.
        """
        raise NotImplementedError

    def likely_mistakes(self) -> list[str]:
        """Warnings about parameters that are valid, but probably not what their writer meant."""
        return []

    def language_warnings(self, languages: Sequence[str]) -> list[str]:
        """Warnings about those of the workspace's `languages` for which the rule has no wording."""
        return []

    def covers(self, earlier: Self) -> bool:
        """Whether this rule stops everything that `earlier` stopped. If not, the approver is warned."""
        return self == earlier

    def codes(self) -> list[str]:
        """The codes under which this rule's findings are recorded."""
        return [self.key]


def fields_by_key(kind: type[Rule]) -> dict[str, FieldInfo]:
    """A rule's fields, each by its name and by the key that a file uses for it."""
    return {**kind.model_fields, **{each.alias: each for each in kind.model_fields.values() if each.alias}}


def action_of(rule: Rule) -> Action | None:
    """The `action` that stands beside the rule in its policy, if there is one."""
    return rule._entry_action


def with_action(rule: Rule, action: Action | None) -> Rule:
    copy = rule.model_copy()
    copy._entry_action = action
    return copy


def is_built_in(kind: type[Rule]) -> bool:
    return kind.__module__.startswith("guardrails_app.")


def rule_id(rule: Rule) -> str:
    """A hash of the rule's parameters, which tells apart rules of one kind. Moving a rule keeps its id."""
    return hashlib.sha256(rule.model_dump_json(fallback=str).encode()).hexdigest()[:16]


def _may_replace(new: type[Rule], taken: type[Rule]) -> bool:
    if is_built_in(taken):
        return taken.key in _REPLACEABLE
    return taken.__name__ == new.__name__  # The plugin was imported again.


def registered_rules() -> Mapping[str, type[Rule]]:
    return dict(_RULES)


def known_tools(info: ValidationInfo) -> Mapping[str, Iterable[str]] | None:
    """The tools and their parameters that a policy is being checked against, if they are known."""
    tools: Mapping[str, Iterable[str]] | None = (info.context or {}).get("tools")
    return tools


def _existing_tool(name: str, info: ValidationInfo) -> str:
    tools = known_tools(info)
    if tools is not None and name not in tools:
        raise ValueError(f'There is no tool named "{name}".{did_you_mean(name, tools)}')
    return name


def _has_words(text: str) -> str:
    return Phrase(text).text


class OneOrMany:
    """Annotates a list field so that a single string is accepted as a list of one, in its JSON Schema too."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(
            lambda value: [value] if isinstance(value, str) else value, handler(source)
        )

    @classmethod
    def __get_pydantic_json_schema__(cls, core: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        many = handler(core)
        # Where an item may also be a mapping, only the first choice, a string, can stand alone.
        return {"anyOf": [many, many["items"].get("oneOf", [many["items"]])[0]]}


#: A parameter that names a tool. Start-up fails if there is no such tool.
ToolName = Annotated[Text, AfterValidator(_existing_tool), Field(json_schema_extra={"format": "tool-name"})]
AppliesTo = Annotated[Literal["all", "outreach"], Field(json_schema_extra={"format": "applies-to"})]
PhraseText = Annotated[Text, AfterValidator(_has_words)]


def counted(number: float, noun: str) -> str:
    """A number with its noun: "1 day", "3 days"."""
    return f"{number:g} {noun}{'' if number == 1 else 's'}"
