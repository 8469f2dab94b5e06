"""Where a run goes next: along a branch, back after a correction, or on under a changed procedure."""

from collections.abc import Collection, Iterable
from decimal import Decimal, InvalidOperation
from itertools import pairwise
from typing import Any

from agents_app.engine.confirmations.pending import call_digest
from agents_app.engine.procedures.run import ProcedureRun
from agents_app.engine.procedures.schema import (
    Branch,
    Procedure,
    ProcedureStep,
    references_in_data,
    root_of,
)
from agents_app.engine.procedures.values import YES_NO, ProcedureError, filled_arguments, parsed
from agents_app.engine.templates import MISSING


def take_branch(procedure: Procedure, run: ProcedureRun) -> tuple[int, str]:
    """The first of the current step's `exits` that applies: its position, and where it leads."""
    step = procedure.by_id[run.step]
    for position, branch in enumerate(procedure.exits(step)):
        if _applies(branch, run) and not _is_used_up(step, position, branch, run):
            if branch.at_most:
                key = _branch_key(step, position)
                run.repeats[key] = run.repeats.get(key, 0) + 1
            return position, branch.go_to
    raise ProcedureError("No branch applies")


def _branch_key(step: ProcedureStep, position: int) -> str:
    return f"{step.id}.{position}"


def _is_used_up(step: ProcedureStep, position: int, branch: Branch, run: ProcedureRun) -> bool:
    return branch.at_most is not None and run.repeats.get(_branch_key(step, position), 0) >= branch.at_most


def _applies(branch: Branch, run: ProcedureRun) -> bool:
    """A test that cannot be made raises, since passing over its branch could skip a check."""
    if branch.subject is None:
        return True
    try:
        return holds(branch, run.look_up(branch.subject))
    except TypeError as error:
        raise ProcedureError(f"{branch.subject} cannot be tested, since it is not {error}") from None


def holds(branch: Branch, value: Any) -> bool:
    """Whether a value passes a branch's test. Raises `TypeError`, which says what the value should be."""
    if branch.is_empty is not None:
        return branch.is_empty == (value is MISSING or value in (None, "", [], {}))
    if branch.equals is not None:
        return _equals(value, branch.equals)
    if branch.one_of:
        return any(_equals(value, each) for each in branch.one_of)
    is_above = branch.above is None or _number(value) > _number(branch.above)
    is_below = branch.below is None or _number(value) < _number(branch.below)
    return is_above and is_below


def _equals(value: Any, expected: Any) -> bool:
    if isinstance(value, bool) and isinstance(expected, str):
        expected = YES_NO.get(expected.lower(), expected)  # In a file, an unquoted yes or no is a text.
    if isinstance(expected, bool):
        if not isinstance(value, bool):
            raise TypeError("true or false, but a text" if isinstance(value, str) else "true or false")
        return value == expected
    if isinstance(expected, str):
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise TypeError("a text")
        return str(value) == expected
    return _number(value) == _number(expected)


def _number(value: Any) -> Decimal:
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        raise TypeError("a number") from None
    if not number.is_finite():
        raise TypeError("a number")
    return number


def enter(procedure: Procedure, run: ProcedureRun, step_id: str) -> None:
    """Move to a step. If it closes a loop, the steps of that loop are done again from nothing."""
    if step_id in run.path:
        start = run.path.index(step_id)
        for each in run.path[start:]:
            run.calls.pop(each, None)
        _forget_values(procedure, run, run.path[start:])
        del run.path[start:]
    run.path.append(step_id)
    run.waits_for = None


def _forget_values(procedure: Procedure, run: ProcedureRun, step_ids: Iterable[str]) -> None:
    for step_id in step_ids:
        for name in procedure.by_id[step_id].collect or ():
            run.values.pop(name, None)


def step_that_collected(procedure: Procedure, run: ProcedureRun, names: Collection[str]) -> str:
    """The earliest step on the run's path that collects one of these values."""
    return next(each for each in run.path if set(names) & set(procedure.by_id[each].collect or ()))


def step_that_acted_on(procedure: Procedure, run: ProcedureRun, names: Collection[str]) -> str | None:
    """A step that has changed something with one of these values, or with a result that came from one."""
    affected = set(names)
    for step in (procedure.by_id[each] for each in run.path):
        if step.id in run.calls and affected & set(map(root_of, references_in_data(step.arguments))):
            if run.calls[step.id].acted:
                return step.id
            affected.add(step.id)
    return None


def go_back(procedure: Procedure, run: ProcedureRun, step_id: str) -> None:
    """After a correction: forget what the later steps found, but not what they did or did it with."""
    later = run.path[run.path.index(step_id) + 1 :]
    acted_on = {name: run.values[name] for name in run.values if step_that_acted_on(procedure, run, [name])}
    _forget_values(procedure, run, later)
    run.values.update(acted_on)
    run.calls = {each: call for each, call in run.calls.items() if call.acted or each not in later}
    run.path = [each for each in run.path if each not in later]
    run.waits_for = None


def can_be_corrected(procedure: Procedure, run: ProcedureRun) -> bool:
    """Whether the current step's arguments use a collected value, and lack no part of a result."""
    used = list(references_in_data(procedure.by_id[run.step].arguments))
    return any(each in procedure.values for each in used) and None not in map(run.look_up, used)


def step_digest(step: ProcedureStep, run: ProcedureRun) -> str:
    return call_digest(step.call or "", filled_arguments(step.arguments, run))


def still_fits(procedure: Procedure, run: ProcedureRun) -> bool:
    """Whether this version of the procedure would have led to the same step, with the same calls."""
    if run.path[0] != procedure.steps[0].id or not all(each in procedure.by_id for each in run.path):
        return False
    steps = [procedure.by_id[each] for each in run.path]
    try:
        return (
            _values_fit(steps, run)
            and all(_is_done(procedure, step, run) for step in steps[:-1])
            and all(_leads_to(procedure, step, after.id, run) for step, after in pairwise(steps))
            and (run.waits_for == "values") == (steps[-1].kind == "collect")
            and (run.waits_for in (None, "values") or steps[-1].kind == "call")
            and (not run.approval_digest or run.approval_digest == step_digest(steps[-1], run))
        )
    except (ProcedureError, ValueError):
        return False


def _values_fit(steps: Iterable[ProcedureStep], run: ProcedureRun) -> bool:
    collected = {name: value for step in steps for name, value in (step.collect or {}).items()}
    return all(
        name in collected and parsed(collected[name], given, run) == given
        for name, given in run.values.items()
    )


def _is_done(procedure: Procedure, step: ProcedureStep, run: ProcedureRun) -> bool:
    call = run.calls.get(step.id)
    if step.call is None:
        return call is None and all(name in run.values for name in step.collect or ())
    if call is None:
        return step.if_declined is not None
    return call.digest == step_digest(step, run) and procedure.uses_of(step.id) <= call.fields.keys()


def _leads_to(procedure: Procedure, step: ProcedureStep, target: str, run: ProcedureRun) -> bool:
    if step.call and step.id not in run.calls:
        return step.if_declined == target
    for position, branch in enumerate(procedure.exits(step)):
        if _applies(branch, run) and (branch.go_to == target or not _is_used_up(step, position, branch, run)):
            return branch.go_to == target
    return False
