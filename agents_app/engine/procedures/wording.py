"""The parts of a procedure in plain words, for someone who does not read its file.

Each function returns a phrase with no capital and no full stop. `sentence` adds both.
The results are plain text, and hold only the file's own words.
"""

from collections.abc import Sequence
from typing import Any

from agents_app.engine.config.schema import Confirm
from agents_app.engine.file_kinds.sentences import listed, shown
from agents_app.engine.languages import in_language
from agents_app.engine.procedures.schema import (
    END,
    Branch,
    Option,
    Procedure,
    ProcedureStep,
    StepKind,
    Value,
    ValueType,
)
from agents_app.engine.templates import only_reference

KIND_LABELS: dict[StepKind, str] = {
    "collect": "Ask the customer",
    "call": "Call a tool",
    "say": "Say fixed words",
    "hand_over": "Hand over to a person",
}
TYPE_LABELS: dict[ValueType, str] = {
    "text": "text",
    "number": "a number",
    "date": "a date",
    "yes_no": "yes or no",
    "choice": "a choice",
}
CONFIRM_PHRASES: dict[Confirm, str] = {
    "customer": "the customer confirms",
    "human": "a member of staff approves",
}


def sentence(phrase: str) -> str:
    """The phrase with a capital, and with a full stop unless it ends in a quoted sentence."""
    stop = "" if phrase.endswith((".”", "?”", "!”")) else "."
    return f"{phrase[:1].upper()}{phrase[1:]}{stop}"


def step_phrase(step: ProcedureStep, languages: Sequence[str] = ()) -> str:
    """What a step does, as in "call file_dispute once the customer confirms". It leaves out the branches."""
    if step.collect:
        return f"ask the customer for {listed(step.collect, 'and')}"
    if step.call:
        return f"call {step.call}" + (f" once {CONFIRM_PHRASES[step.confirm]}" if step.confirm else "")
    if step.hand_over:
        return f"hand over to a person, with the reason {shown(step.hand_over.reason)}"
    return f"say {shown(in_language(step.say or '', languages))}"


def value_phrase(name: str, value: Value, languages: Sequence[str] = ()) -> str:
    """As in "amount (a number): What the customer paid"."""
    about = f": {value.about.rstrip('.')}" if value.about else ""
    return f"{name} ({type_phrase(value, languages)}){about}"


def type_phrase(value: Value, languages: Sequence[str] = ()) -> str:
    """What an answer may be, as in "a date" or "one of “lost” or “stolen”"."""
    if value.options_from:
        return f"one of the items in {reference_phrase(value.options_from.source)}"
    if value.options:
        return f"one of {listed(_option_phrase(option, languages) for option in value.options)}"
    return TYPE_LABELS[value.type]


def _option_phrase(option: Option, languages: Sequence[str]) -> str:
    return shown(in_language(option.label or option.id, languages))


def reference_phrase(reference: str) -> str:
    """As in "amount", or "“eligible” from the step check"."""
    step_id, _, field = reference.partition(".")
    return f"{shown(field)} from the step {step_id}" if field else reference


def argument_phrase(written: Any) -> str:
    """One argument of a call: where its value comes from, or the fixed value."""
    reference = only_reference(written)
    return f"the value of {reference_phrase(reference)}" if reference else shown(written)


def condition_phrase(branch: Branch) -> str:
    """What a branch tests, as in "amount is above 500". It is empty if the branch always applies."""
    return f"{reference_phrase(branch.subject)} {check_phrase(branch)}" if branch.subject else ""


def check_phrase(branch: Branch) -> str:
    """A condition without its subject, as in "is above 500"."""
    if branch.is_empty is not None:
        return "is empty" if branch.is_empty else "is not empty"
    if branch.equals is not None:
        return f"is {shown(branch.equals)}"
    if branch.one_of:
        return f"is {listed(map(shown, branch.one_of))}"
    bounds = [f"{name} {shown(getattr(branch, name))}" for name in branch.tests]
    return f"is {' and '.join(bounds)}" if bounds else ""


def target_phrase(target: str) -> str:
    """As in "go to too_late" or "end the procedure"."""
    return "end the procedure" if target == END else f"go to {target}"


def times_phrase(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def branch_phrase(branch: Branch, *, is_first: bool = True) -> str:
    """As in "if amount is above 500, go to review". After other branches, one with no test is "otherwise"."""
    limit = f", at most {times_phrase(branch.at_most)}" if branch.at_most else ""
    opening = f"if {condition_phrase(branch)}, " if branch.subject else "" if is_first else "otherwise "
    return f"{opening}{target_phrase(branch.go_to)}{limit}"


def exit_phrases(procedure: Procedure, step: ProcedureStep) -> list[str]:
    """A phrase for each of `procedure.exits(step)`, in the same order."""
    return [branch_phrase(each, is_first=not index) for index, each in enumerate(procedure.exits(step))]


def declined_phrase(step: ProcedureStep) -> str:
    """What happens after a no to the step's call, as in "if the customer declines, end the procedure"."""
    who = {"customer": "the customer declines", "human": "staff decline", None: "the call is declined"}
    return f"if {who[step.confirm]}, {target_phrase(step.if_declined or END)}"
