"""What follows when a rule is broken: the rule's own `action`, or else the policy's `on_violation`."""

from typing import NamedTuple, get_args

from guardrails_app.engine.rule import Action, Rule, SectionName, Subject, action_of
from guardrails_app.engine.rules import (
    BlockContactFrequency,
    BlockOutsideWindow,
    JudgedRule,
    RequireApproval,
    RequireDisclaimer,
    RequireIdentity,
)

#: The sections whose steps the model writes, and so can write again.
RETRIED_SECTIONS: tuple[SectionName, ...] = ("post", "tools")
#: These hold a tool call until somebody agrees to it.
ASKING_ACTIONS: tuple[Action, ...] = ("ask_customer", "ask_staff")
_MILDEST_FIRST: tuple[Action, ...] = ("flag", "retry", *ASKING_ACTIONS, "block", "block_and_escalate")
#: These look at when a message is sent, and not at its words.
TIMING_RULES = (BlockContactFrequency, BlockOutsideWindow)


class Consequence(NamedTuple):
    """What a broken rule leads to. The two actions differ only for a rule that is retried."""

    first: Action
    #: What happens when the model cannot try again. It is never `retry`.
    last: Action

    def is_as_strict_as(self, other: "Consequence") -> bool:
        rank = _MILDEST_FIRST.index
        if other.last in ASKING_ACTIONS:  # A retry lets nothing through, so only what follows it counts.
            return rank(self.last) >= rank(other.last)
        return rank(self.first) >= rank(other.first) and rank(self.last) >= rank(other.last)


def consequence_of(rule: Rule, on_violation: Action) -> Consequence:
    if is_absolute(type(rule)):
        return Consequence("block_and_escalate", "block_and_escalate")
    action = action_of(rule) or on_violation
    if action != "retry":
        return Consequence(action, action)
    return Consequence(on_violation if isinstance(rule, TIMING_RULES) else "retry", on_violation)


def is_lifted(action: Action, subject: Subject) -> bool:
    """Whether the action asks somebody who has already agreed to this very call."""
    return (action == "ask_staff" and subject.approved) or (action == "ask_customer" and subject.confirmed)


def is_absolute(kind: type[Rule]) -> bool:
    return issubclass(kind, JudgedRule) and kind.absolute


def is_never_broken(rule: Rule) -> bool:
    """Whether the rule only holds or amends a step, so that no action ever applies to it."""
    appends = isinstance(rule, RequireDisclaimer) and rule.on_missing == "append"
    return appends or isinstance(rule, RequireApproval | RequireIdentity)


def accepted_actions(kind: type[Rule], section: SectionName) -> list[Action]:
    """The actions that may stand beside a rule of this kind in a file."""
    if is_absolute(kind) or kind.key == "action":
        return []
    unfit = [
        *(() if section in RETRIED_SECTIONS else ("retry",)),
        *(() if section == "tools" else ASKING_ACTIONS),
    ]
    return [action for action in get_args(Action) if action not in unfit]


def useful_actions(kind: type[Rule], section: SectionName) -> list[Action]:
    """The accepted actions that can have an effect."""
    if issubclass(kind, RequireApproval | RequireIdentity):
        return []
    is_about_timing = issubclass(kind, TIMING_RULES)
    return [each for each in accepted_actions(kind, section) if not (each == "retry" and is_about_timing)]


def action_warnings(rule: Rule) -> list[str]:
    """A warning if the rule's own action has no effect."""
    action = action_of(rule)
    if action is None:
        return []
    if isinstance(rule, RequireApproval):
        return ["This action has no effect: the call always waits for a person's approval."]
    if isinstance(rule, RequireIdentity):
        return ["This action has no effect: the call never runs until the customer is verified."]
    if is_never_broken(rule):
        return ["This action has no effect: a missing disclaimer is added, which is no violation."]
    if action == "retry" and isinstance(rule, TIMING_RULES):
        return ["A retry has no effect here: writing again cannot change the time of a contact."]
    return []
