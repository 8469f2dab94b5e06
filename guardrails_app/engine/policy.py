"""A policy: the rules of one file, by section."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from agents_app.engine.config import (
    NOT_SECRET,
    ConfigError,
    Document,
    KeyPath,
    ModelConfig,
    Problems,
    Section,
    Workspace,
    did_you_mean,
    load_document,
    parse_document,
)
from agents_app.engine.file_kinds import listed
from agents_app.engine.tools import Tool
from guardrails_app.engine.actions import (
    ASKING_ACTIONS,
    RETRIED_SECTIONS,
    Consequence,
    accepted_actions,
    action_warnings,
    consequence_of,
    is_absolute,
)
from guardrails_app.engine.rule import (
    SECTIONS,
    Action,
    Rule,
    SectionName,
    fields_by_key,
    is_built_in,
    registered_rules,
    with_action,
)
from guardrails_app.engine.rules import BlockContactFrequency, BlockOutsideWindow, JudgedRule
from guardrails_app.engine.rules.block_outside_window import next_opening

Tools = Mapping[str, Collection[str]]


class OnViolation(Section):
    action: Literal["block_and_escalate", "block", "flag"] = Field(
        default="block_and_escalate",
        title="When a rule is broken",
        description=(
            "For a rule with no action of its own, and for one whose retries are used up. "
            "Whatever this says, a “never” rule blocks and hands over."
        ),
    )
    log: bool = Field(
        default=True,
        title="Write to the application log",
        description="The rule's code only. The audit log records every violation either way.",
    )


_ACTION_DESCRIPTION = "What follows when this rule is broken. By default, the action in on_violation."
_Entries = Annotated[list[Any], NOT_SECRET]


class _File(Section):
    pre: _Entries = Field(default_factory=list, description="Checked on each message from a customer.")
    post: _Entries = Field(default_factory=list, description="Checked on each reply before it is sent.")
    tools: _Entries = Field(default_factory=list, description="Checked on each tool call before it runs.")
    tool_output: _Entries = Field(default_factory=list, description="Checked on each tool's result.")
    on_violation: OnViolation = Field(default_factory=OnViolation)
    judge: ModelConfig | None = Field(default=None, description="By default, the judge in zolva.yaml.")


@dataclass(frozen=True)
class Policy:
    sections: Mapping[SectionName, tuple[Rule, ...]] = field(default_factory=dict)
    on_violation: OnViolation = field(default_factory=OnViolation)
    judge: ModelConfig | None = None
    path: str = ""

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Policy":
        problems = Problems()
        try:
            text = json.dumps(dict(data), indent=1)
        except (TypeError, ValueError) as error:
            raise ConfigError(f"A policy is a mapping of JSON data: {error}") from None
        return _read_or_raise(parse_document("policy.json", text, problems), problems)

    @classmethod
    def from_file(cls, path: str | Path) -> "Policy":
        problems = Problems()
        return _read_or_raise(load_document(Path(path), problems), problems)

    def rules(self, section: SectionName) -> tuple[Rule, ...]:
        return self.sections.get(section, ())

    def entries(self) -> Iterator[tuple[SectionName, Rule]]:
        return ((section, rule) for section in SECTIONS for rule in self.rules(section))

    def consequence(self, rule: Rule) -> Consequence:
        """What follows when this rule of the policy is broken."""
        return consequence_of(rule, self.on_violation.action)

    def only_flags(self, rule: Rule) -> bool:
        """Whether a step that breaks the rule can still go ahead."""
        return self.consequence(rule).last == "flag"

    @cached_property
    def needs_judge(self) -> bool:
        return any(isinstance(rule, JudgedRule) for _, rule in self.entries())

    @cached_property
    def caps(self) -> list[BlockContactFrequency]:
        return [rule for _, rule in self.entries() if isinstance(rule, BlockContactFrequency)]

    def windows(self, *, outreach: bool = True) -> list[BlockOutsideWindow]:
        """The contact windows of every section. Without `outreach`, only those that also limit replies.

        Outreach follows no customer message, so the windows under `pre` apply to it too.
        """
        found = (rule for _, rule in self.entries() if isinstance(rule, BlockOutsideWindow))
        return [rule for rule in found if outreach or rule.applies_to == "all"]

    def next_contact_time(
        self, at: datetime, timezone: str | None = None, *, outreach: bool = True
    ) -> datetime | None:
        """The first moment from `at` on when every window is open.

        None if there is no such moment, or if a window needs a time zone that is not known.
        """
        return next_opening(self.windows(outreach=outreach), at, timezone)


def load_policy(
    workspace: Workspace,
    path: str,
    problems: Problems,
    *,
    tools: Tools | None = None,
    registry: Mapping[str, Tool] | None = None,
    providers: Collection[str] | None = None,
    languages: Sequence[str] = (),
) -> Policy | None:
    """Load a policy from a workspace. Return None if it has errors, which are added to `problems`.

    Names are checked against `tools` and `providers`, if those are given. With `registry`, a rule's field
    paths are also checked against its tool's schemas. A rule that lacks one of `languages` gets a warning.
    """
    before = len(problems)
    document = workspace.document(path, problems)
    if document is None:
        return None
    policy = _read(document, {"tools": tools, "registry": registry, "in_workspace": True}, languages)
    if not document.data:
        document.warn((), "This policy is empty, so no rule checks its agents.")
    provider = document.get(("judge", "provider"))
    if providers is not None and isinstance(provider, str) and provider not in providers:
        hint = did_you_mean(provider, providers) or f" Choose from {', '.join(sorted(providers))}."
        document.error(("judge", "provider"), f'There is no provider named "{provider}".{hint}')
        return None
    return policy if len(problems) == before else None


def _read_or_raise(document: Document | None, problems: Problems) -> Policy:
    policy = None if document is None else _read(document, {})
    if policy is None or len(problems):
        raise ConfigError(problems.errors)
    return policy


def _read(document: Document, context: dict[str, Any], languages: Sequence[str] = ()) -> Policy | None:
    file = document.validate(_File)
    sections: dict[SectionName, tuple[Rule, ...]] = {}
    all_valid = True
    ledgers = set()
    for section in SECTIONS:
        entries = document.get((section,))
        rules = []
        for index in range(len(entries) if isinstance(entries, list) else 0):
            rule = read_rule(document, section, index, context)
            if isinstance(rule, BlockContactFrequency) and rule.ledger:
                ledgers.add(rule.ledger)
                if len(ledgers) > 1:
                    document.error((section, index), "All the contact caps of a policy must use one ledger.")
                    rule = None
            if rule is None:
                all_valid = False
                continue
            rules.append(rule)
            for warning in warnings_about(rule, languages):
                document.warn((section, index), warning)
        sections[section] = tuple(rules)
    return Policy(sections, file.on_violation, file.judge, document.file) if file and all_valid else None


def warnings_about(rule: Rule, languages: Sequence[str]) -> list[str]:
    """What is valid in a rule, but probably not what its writer meant."""
    return [*rule.likely_mistakes(), *action_warnings(rule), *rule.language_warnings(languages)]


def read_rule(document: Document, section: SectionName, index: int, context: dict[str, Any]) -> Rule | None:
    """Read one entry of a section. Return None if it has errors, which are reported on `document`."""
    at: KeyPath = (section, index)
    entry = document.get(at)
    if not (isinstance(entry, dict) and len(entry) == 2 and "action" in entry):
        return _read_parameters(document, section, at, entry, context)
    parameters = {key: value for key, value in entry.items() if key != "action"}
    rule = _read_parameters(document, section, at, parameters, context)
    action: Action | None = document.validate(Action, (*at, "action"))
    if rule is None or action is None:
        return None
    if is_absolute(type(rule)):
        document.error((*at, "action"), f"{rule.key} takes no action: it always blocks and hands over.")
        return None
    if action == "retry" and section not in RETRIED_SECTIONS:
        document.error((*at, "action"), "Only a reply or a tool call can be retried, under post or tools.")
        return None
    if action in ASKING_ACTIONS and section != "tools":
        document.error((*at, "action"), f"Only a tool call can wait for an answer. Use {action} under tools.")
        return None
    return with_action(rule, action)


def _read_parameters(
    document: Document, section: SectionName, at: KeyPath, entry: Any, context: dict[str, Any]
) -> Rule | None:
    if not isinstance(entry, dict) or len(entry) != 1:
        indent = " Indent its parameters, or start each rule with a dash." if isinstance(entry, dict) else ""
        document.error(at, f'Each entry is one rule with its parameters, as in "- never: [threats]".{indent}')
        return None
    [(key, parameters)] = entry.items()
    at = (*at, key)
    known = registered_rules()
    kind = known.get(key)
    if kind is None:
        here = [name for name, each in known.items() if section in each.sections]
        hint = did_you_mean(key, known) or f" The rules for {section} are {listed(here, 'and')}."
        document.error(at, f'There is no rule named "{key}".{hint}')
        return None
    if section not in kind.sections:
        document.error(at, f"{key} has no effect under {section}. Move it to {listed(kind.sections)}.")
        return None
    is_misplaced = isinstance(parameters, dict) and "action" in parameters and section == "tools"
    if is_misplaced and is_built_in(kind):
        document.error(
            (*at, "action"), f'Put "action" beside {key}, on the next line, with the same indentation.'
        )
        return None
    if parameters is None and not any(each.is_required() for each in kind.model_fields.values()):
        return kind()
    if not kind.is_shorthand(parameters):
        return document.validate(kind, at, context)
    # The shorthand value is validated by itself first, so that each error is reported at its own line.
    value = document.validate(_shorthand_type(kind), at, context)
    if value is None:
        return None
    try:
        return kind.model_validate({kind.shorthand: value}, context=context)
    except ValueError:
        # Validate again through the document, which reports the error with its line.
        wrapped = Annotated[kind, BeforeValidator(lambda _: {kind.shorthand: value})]  # type: ignore[valid-type]
        rule: Rule | None = document.validate(wrapped, at, context)
        return rule


@cache
def _shorthand_type(kind: type[Rule]) -> Any:
    return fields_by_key(kind)[kind.shorthand or ""].rebuild_annotation()


def policy_json_schema() -> dict[str, Any]:
    """The JSON Schema of a policy file, with every rule that is registered now."""
    rules = registered_rules()
    types: dict[str, Any] = {"": _File, **rules}
    # A key with a trailing space stands for that rule's shorthand form.
    types |= {f"{key} ": _shorthand_type(kind) for key, kind in rules.items() if kind.shorthand}
    found, shared = TypeAdapter.json_schemas(
        [(name, "validation", TypeAdapter(each)) for name, each in types.items()]
    )
    definitions = shared["$defs"]
    schema: dict[str, Any] = definitions.pop("_File")
    for section in SECTIONS:
        entries = []
        for key, kind in rules.items():
            if section in kind.sections:
                forms = [found[name, "validation"] for name in (key, f"{key} ") if name in types]
                properties: dict[str, Any] = {key: {"anyOf": forms}}
                if actions := accepted_actions(kind, section):
                    properties["action"] = {"enum": actions, "description": _ACTION_DESCRIPTION}
                entry = {"title": kind.title, "type": "object", "properties": properties}
                entries.append({**entry, "required": [key], "additionalProperties": False})
        schema["properties"][section].update(type=["array", "null"], items={"anyOf": entries})
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema, "title": "Policy", "$defs": definitions}
