"""Tries a few sample values on branches, to tell which of them can apply without running anything.

The samples are the values that the tests name, and one on each side of them. So every way in which the
tests can come out has a sample.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from agents_app.engine.procedures.flow import holds
from agents_app.engine.procedures.schema import Branch, Procedure, ProcedureStep, Value
from agents_app.engine.templates import MISSING

#: Stands for any text that no test names.
OTHER_TEXT = "\0"
#: A step whose tests name more values than this is not tried, and all its branches count as possible.
_MAX_VALUES_TRIED = 150


def named_values(branch: Branch) -> list[Any]:
    """The values that a branch compares its subject with."""
    named = [branch.equals, branch.above, branch.below, *(branch.one_of or ())]
    return [each for each in named if each is not None]


def samples_for(branches: Iterable[Branch], value: Value | None) -> list[Any]:
    """`branches` all test one subject. `value` is that subject, if it is collected."""
    if value and value.options:
        return [*(option.id for option in value.options), MISSING]
    if value and value.type == "yes_no":
        return [True, False, MISSING]
    named = [each for branch in branches for each in named_values(branch)]
    numbers = sorted({each for each in named if not isinstance(each, str | bool)}) or [0]
    between = [(low + high) / 2 for low, high in pairwise(numbers)]
    around = [_whole(each) for each in (*between, *numbers, numbers[-1] + 1, numbers[0] - 1)]
    if value and value.type == "number":
        return [*around, MISSING]
    texts = dict.fromkeys(each for each in named if isinstance(each, str))
    return [False, True, *texts, OTHER_TEXT, *around, MISSING]


def _whole(number: float) -> float:
    return int(number) if number == int(number) else number


def outcome(branch: Branch, sample: Any) -> bool | None:
    """Whether the branch applies to a sample. None if the test cannot be made, which stops a run."""
    try:
        return holds(branch, sample)
    except TypeError:
        return None


def impossible_exits(procedure: Procedure, step: ProcedureStep) -> set[int]:
    """The positions in `procedure.exits(step)` that no run can take, whatever its values and results."""
    exits = procedure.exits(step)
    if sum(len(named_values(branch)) for branch in exits) > _MAX_VALUES_TRIED:
        return set()
    return set(_impossible(procedure, exits))


def _impossible(procedure: Procedure, exits: Sequence[Branch]) -> Iterator[int]:
    #: For each subject, the samples that get past the branches so far.
    left: dict[str, list[Any]] = {}
    has_left = False
    for position, branch in enumerate(exits):
        if has_left:
            yield position
        elif subject := branch.subject:
            if subject not in left:
                tests = [each for each in exits if each.subject == subject]
                left[subject] = samples_for(tests, procedure.values.get(subject))
            outcomes = [(sample, outcome(branch, sample)) for sample in left[subject]]
            if not any(applies for _, applies in outcomes):
                yield position
            passes = (False, True) if branch.at_most else (False,)
            left[subject] = [sample for sample, applies in outcomes if applies in passes]
            has_left = not left[subject]
        else:
            has_left = not branch.at_most
