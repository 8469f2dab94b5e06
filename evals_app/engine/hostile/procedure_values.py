"""Which values lead a procedure along each branch, and which of its values still matter at a step."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from agents_app.engine.procedures.schema import Branch, Procedure, ProcedureStep, references_in_data, root_of
from agents_app.engine.templates import only_reference
from evals_app.engine.hostile.arguments import whole
from evals_app.engine.hostile.examples import MADE_UP
from evals_app.engine.hostile.policy_facts import PolicyFacts


def meeting(branch: Branch) -> Any:
    """A value for which the branch applies."""
    if branch.is_empty is not None:
        return [] if branch.is_empty else MADE_UP
    if branch.equals is not None or branch.one_of:
        return branch.one_of[0] if branch.one_of else branch.equals
    if branch.above is not None and branch.below is not None:
        return whole((branch.above + branch.below) / 2)
    return math.floor(branch.above) + 1 if branch.above is not None else math.ceil(branch.below or 0) - 1


def failing(branch: Branch) -> Any:
    """A value for which the branch does not apply. For a bound, it is the bound itself."""
    if branch.is_empty is not None:
        return MADE_UP if branch.is_empty else []
    if branch.equals is None and not branch.one_of:
        return whole(branch.above if branch.above is not None else branch.below or 0)
    listed: list[Any] = [*(branch.one_of or ())] or [branch.equals]
    if isinstance(listed[0], bool):
        return not listed[0]
    numbers = [each for each in listed if isinstance(each, int | float)]
    return whole(max(numbers) + 1) if numbers else MADE_UP


def values_for_exit(procedure: Procedure, step: ProcedureStep, position: int) -> dict[str, Any]:
    """What parts of results must be, by their reference, for a run to leave `step` by this exit."""
    *earlier, wanted = procedure.exits(step)[: position + 1]
    values = {each.subject: failing(each) for each in earlier if each.subject}
    if wanted.subject:
        values[wanted.subject] = meeting(wanted)
    return {name: value for name, value in values.items() if root_of(name) not in procedure.values}


def branches_on(procedure: Procedure, reference: str) -> list[Branch]:
    return [each for step in procedure.steps for each in step.branches if each.subject == reference]


def uses_as_argument(procedure: Procedure, reference: str) -> Iterator[tuple[str, str]]:
    """Each tool and parameter that gets this value whole."""
    for step in procedure.steps:
        for parameter, written in step.arguments.items():
            if step.call and only_reference(written) == reference:
                yield step.call, parameter


def limits_on(procedure: Procedure, reference: str, facts: PolicyFacts) -> set[float]:
    """The amounts at which a rule changes its answer about a call that gets this value."""
    return {
        whole(limit) for use in uses_as_argument(procedure, reference) for limit in facts.limits.get(use, ())
    }


def values_behind(procedure: Procedure, step: ProcedureStep) -> set[str]:
    """The collected values on which a call's arguments depend, directly or through an earlier call."""
    roots = list(dict.fromkeys(map(root_of, references_in_data(step.arguments))))
    for root in roots:
        if root not in procedure.values and root in procedure.by_id:
            found = map(root_of, references_in_data(procedure.by_id[root].arguments))
            roots += [each for each in dict.fromkeys(found) if each not in roots]
    return {root for root in roots if root in procedure.values}


def still_used(procedure: Procedure, start: str) -> list[str]:
    """The references that some call or branch from this step on may use, before they are set again."""
    found: set[str] = set()
    for reference in {each for step in procedure.steps for each in _deciding(step)}:
        root, reachable = root_of(reference), [start]
        for step_id in reachable:
            step = procedure.by_id[step_id]
            if step_id != start and root in (step.collect or [step.id]):
                continue
            if reference in _deciding(step):
                found.add(reference)
            targets = [*(each.go_to for each in procedure.exits(step)), step.if_declined]
            reachable += [each for each in targets if each in procedure.by_id and each not in reachable]
    return sorted(found)


def _deciding(step: ProcedureStep) -> list[str]:
    return [*references_in_data(step.arguments), *(each.subject for each in step.branches if each.subject)]


def set_fields(fields: Mapping[str, Any], result: Any) -> None:
    """Give these dotted fields of a result new values, where the result has a place for them."""
    for field, value in fields.items():
        *parents, last = field.split(".")
        holder = result
        for key in parents:
            holder = holder.get(key) if isinstance(holder, dict) else None
        if isinstance(holder, dict):
            holder[last] = value
