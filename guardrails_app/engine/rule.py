"""`Rule`, what a rule is shown, and what it answers."""

import hashlib
import re
from collections.abc import Awaitable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, Field, GetCoreSchemaHandler, GetJsonSchemaHandler, ValidationInfo
from pydantic_core import CoreSchema, core_schema

from agents_app.engine.config import Section, Text, did_you_mean
from agents_app.engine.state import TurnContext
from agents_app.engine.tools import Tool
from audit_app.engine.steps import Step
from guardrails_app.engine.text import Phrase, TextForms, scalars_in

SectionName = Literal["pre", "post", "tools", "tool_output"]
SECTIONS: tuple[SectionName, ...] = get_args(SectionName)

#: What each section's rules look at, for use in a sentence.
LOOKS_AT: dict[str, str] = {
    "pre": "a customer's message",
    "post": "a reply",
    "tools": "a tool call",
    "tool_output": "a tool's result",
}


class Subject:
    """The step that a rule is asked about."""

    def __init__(self, section: SectionName, step: Step, context: TurnContext) -> None:
        self.section = section
        self.step = step
        self.context = context

    @cached_property
    def text(self) -> str:
        """The message or reply; for a tool, every key and value of its arguments or result, one a line."""
        data = self.step.data
        if self.section in ("pre", "post"):
            return str(data.get("text") or "")
        found = self.args if self.section == "tools" else [data.get("result"), data.get("error")]
        return "\n".join(str(value) for _, value in scalars_in(found))

    @cached_property
    def reading(self) -> TextForms:
        return TextForms(self.text)

    @property
    def tool(self) -> str:
        return str(self.step.data.get("name", ""))

    @property
    def args(self) -> dict[str, Any]:
        return dict(self.step.data.get("args") or {})

    @property
    def approved(self) -> bool:
        """Staff have already approved this tool call."""
        return self.step.data.get("approved") is True

    @property
    def outreach(self) -> bool:
        """The bank started this contact."""
        return self.step.labels.get("source") == "outreach"


@dataclass(frozen=True, slots=True)
class Finding:
    """A rule's objection. The policy's `on_violation` follows, unless a field below says otherwise."""

    #: For staff. The customer never sees it.
    reason: str
    _: KW_ONLY
    detail: str = ""
    #: Add this to the reply and let it through.
    append: str | None = None
    #: Hold the tool call for staff.
    approval: bool = False
    #: The timing is at fault, not the message: always open a ticket, and tell the customer only once.
    quiet: bool = False


_RULES: dict[str, type["Rule"]] = {}
#: Built-in rules that came after version 0.1.0. A bank may already have its own by that name, which wins.
_REPLACEABLE = frozenset({"block_phrases"})


class Rule(Section):
    """One entry of a policy. Subclass it, in a plugin, to add a rule: its fields are its parameters."""

    #: The rule's name in a policy file, and its code in the audit log. Setting it registers the class.
    key: ClassVar[str] = ""
    title: ClassVar[str] = ""
    sections: ClassVar[tuple[SectionName, ...]] = ("post",)
    #: The field that is filled when the file gives a bare list or value instead of a mapping.
    shorthand: ClassVar[str | None] = None
    #: What went wrong when the rule fires, with no personal detail.
    violation: ClassVar[str] = ""
    #: Stay in force after the agent hands the conversation to another.
    survives_handoff: ClassVar[bool] = False

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        super().__pydantic_init_subclass__(**kwargs)
        if not cls.__dict__.get("key"):
            return
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", cls.key):
            raise TypeError(f'The key of {cls.__name__} must be in snake_case, not "{cls.key}"')
        if isinstance(cls.sections, str) or not cls.sections or set(cls.sections) - set(SECTIONS):
            raise TypeError(f"The sections of {cls.__name__} must be a tuple drawn from {SECTIONS}")
        if cls.shorthand is not None and cls.shorthand not in cls.model_fields:
            raise TypeError(f'The shorthand of {cls.__name__}, "{cls.shorthand}", is none of its fields')
        if cls.check is Rule.check:
            raise TypeError(f"{cls.__name__} must define check(subject)")
        taken = _RULES.get(cls.key)
        if taken and not _may_replace(cls, taken):
            raise TypeError(f'The rule key "{cls.key}" is taken by {taken.__module__}.{taken.__name__}')
        if not cls.__dict__.get("title"):
            cls.title = cls.key.replace("_", " ").capitalize()
        _RULES[cls.key] = cls

    def sentence(self, section: SectionName) -> str:
        """The rule, with its parameters, in words for a compliance officer."""
        return f"{self.title}."

    def check(self, subject: Subject) -> Finding | Awaitable[Finding | None] | None:
        """Return a `Finding` to object. It may be `async`. It changes nothing: previews call it too."""
        raise NotImplementedError

    def likely_mistakes(self) -> list[str]:
        """Warnings about parameters that are valid, but probably not what their writer meant."""
        return []

    def covers(self, earlier: Self) -> bool:
        """Whether this stops all that `earlier` did. If not, the reviewer of the change is warned."""
        return self == earlier

    def codes(self) -> list[str]:
        """The codes under which this rule's findings are recorded."""
        return [self.key]


def is_built_in(kind: type[Rule]) -> bool:
    return kind.__module__.startswith("guardrails_app.")


def rule_id(rule: Rule) -> str:
    """Tells apart rules of one kind. It follows the parameters, so moving a rule in its file keeps its id."""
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


def named_tool(info: ValidationInfo) -> Tool | None:
    """The deployed tool that the rule's `tool` names, if the policy is being checked against the tools."""
    tool: Tool | None = ((info.context or {}).get("registry") or {}).get(info.data.get("tool", ""))
    return tool


def _existing_tool(name: str, info: ValidationInfo) -> str:
    tools = known_tools(info)
    if tools is not None and name not in tools:
        raise ValueError(f'There is no tool named "{name}".{did_you_mean(name, tools)}')
    return name


def _has_words(text: str) -> str:
    return Phrase(text).text


class OneOrMany:
    """On a list: one text may stand for a list of one, in a file and in its JSON Schema."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(
            lambda value: [value] if isinstance(value, str) else value, handler(source)
        )

    @classmethod
    def __get_pydantic_json_schema__(cls, core: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        many = handler(core)
        return {"anyOf": [many, many["items"]]}


#: A parameter that names a tool. Start-up fails if there is no such tool.
ToolName = Annotated[Text, AfterValidator(_existing_tool), Field(json_schema_extra={"format": "tool-name"})]
AppliesTo = Annotated[Literal["all", "outreach"], Field(json_schema_extra={"format": "applies-to"})]
PhraseText = Annotated[Text, AfterValidator(_has_words)]


def counted(number: float, noun: str) -> str:
    return f"{number:g} {noun}{'' if number == 1 else 's'}"
