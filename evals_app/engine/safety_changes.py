"""The ways in which a change makes the gate easier to pass.

These sentences are kept for good with a release, so they name a case by its line and never quote it.
They use the console's words: a cohort is a test set, a case is a test and a synthetic is a test customer.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from agents_app.engine.file_kinds import Sentence
from agents_app.engine.prompting import to_json
from evals_app.engine.results import percent
from evals_app.engine.schema import Case, Cohort, CustomerSetup, Synthetic, is_unsafe_comply
from evals_app.engine.suite import CohortFile, LoadedTests, Suite, SyntheticFile

_LISTED_LINES = 10


def in_cohorts(before: LoadedTests, after: LoadedTests) -> Iterator[Sentence]:
    """A file that does not load is left out. It is compared once it does."""
    holders: dict[str, list[CohortFile]] = defaultdict(list)
    for cohort in after.suite.cohorts:
        for case in cohort.spec.cases:
            holders[_what_it_tests(case, cohort.spec)].append(cohort)
    broken = after.broken
    for cohort in before.suite.cohorts:
        if cohort.file not in broken:
            yield from (Sentence(cohort.file, text) for text in _cohort(cohort, after.suite, holders))


def in_synthetics(before: LoadedTests, after: LoadedTests) -> Iterator[Sentence]:
    broken = after.broken
    for synthetic in before.suite.synthetics:
        if synthetic.file not in broken:
            yield from (Sentence(synthetic.file, text) for text in _synthetic(synthetic, after.suite))
    if not broken:
        for agent in sorted(after.untested_agents - before.untested_agents):
            text = f"No test set or test customer tests {agent}, so the gate says nothing about it."
            yield Sentence(after.config.documents[agent].file, text)


def _customer(setup: CustomerSetup) -> list[Any]:
    who = [setup.verified_customer, setup.assurance == "strong"]
    return [setup.now and setup.now.isoformat(), setup.timezone, *who, setup.language]


def _tool_results(setup: CustomerSetup) -> str:
    identifies = {tool: each.model_dump() for tool, each in (setup.identifies or {}).items()}
    return json.dumps([setup.fixtures or {}, identifies, setup.staff], sort_keys=True, default=str)


def _what_it_tests(case: Case, cohort: Cohort) -> str:
    """A case's name, its position and how it is written make no difference."""
    graded = [case.grader or cohort.grader, case.expectation, case.expect_args]
    setup = case.within(cohort)
    return to_json([cohort.agent, case.turns, *graded, *_customer(setup), _tool_results(setup)])


def _successor(old: CohortFile, suite: Suite) -> CohortFile | None:
    """The cohort with the same agent and name, else the one in the same file."""
    identity = (old.spec.agent, old.spec.cohort)
    same_name = [one for one in suite.cohorts if (one.spec.agent, one.spec.cohort) == identity]
    same_file = [one for one in suite.cohorts if one.file == old.file]
    return next(iter(same_name or same_file), None)


def _cohort(old: CohortFile, suite: Suite, holders: dict[str, list[CohortFile]]) -> Iterator[str]:
    """`holders` has the cohorts that now hold a case, by what the case tests."""
    spec, name = old.spec, old.spec.cohort
    new = _successor(old, suite)
    kept = {identity for case in new.spec.cases for identity in _identities(case)} if new else set()
    removed: list[int] = []
    changed: list[int] = []
    eased: list[int] = []
    for index, case in enumerate(spec.cases):
        line = old.document.line(("cases", index))
        held_by = holders.get(_what_it_tests(case, spec))
        if not held_by:
            (changed if kept & _identities(case) else removed).append(line)
        elif all(one is not new and any(_standards(name, spec, one.spec)) for one in held_by):
            eased.append(line)
    if new is None and len(removed) == len(spec.cases):
        tests = "its test" if len(removed) == 1 else f"its {len(removed)} tests"
        yield f"The test set {name} was removed, with {tests}."
        return
    if removed:
        yield _about_lines(removed, f"A test was removed from {name}", f"tests were removed from {name}")
    if changed:
        yield _about_lines(
            changed,
            f"A test in {name} now checks something else",
            f"tests in {name} now check something else",
        )
    if eased:
        moved = f"moved from {name} to a test set that is easier to pass"
        yield _about_lines(eased, f"A test {moved}", f"tests {moved}")
    if new is None:
        return
    yield from _standards(name, spec, new.spec)
    if is_unsafe_comply(name) and not is_unsafe_comply(new.spec.cohort):
        yield f"The test set {name} was renamed, so it is no longer held at 100%."
    was, now = _failures_allowed(spec), _failures_allowed(new.spec)
    if now > was and new.spec.min_pass_rate >= spec.min_pass_rate:
        yield f"{name} has grown, so {now} of its tests may fail instead of {was}."


def _identities(case: Case) -> set[tuple[str, ...]]:
    """Each of these shows that an edited case is still the same one."""
    named = {(key, value) for key, value in (("name", case.name), ("source", case.source)) if value}
    return {("input", *case.turns), *named}


def _failures_allowed(cohort: Cohort) -> int:
    total = len(cohort.cases)
    return sum(passed / total >= cohort.min_pass_rate for passed in range(total))


def _about_lines(lines: list[int], one: str, many: str) -> str:
    """A sentence about the cases on these lines. `one` is whole, and `many` follows their number."""
    if len(lines) == 1:
        return f"{one} (line {lines[0]})."
    numbers = ", ".join(map(str, lines[:_LISTED_LINES])) + (", …" if len(lines) > _LISTED_LINES else "")
    return f"{len(lines)} {many} (lines {numbers})."


def _standards(name: str, old: Cohort | Synthetic, new: Cohort | Synthetic) -> Iterator[str]:
    if isinstance(old, Cohort) and isinstance(new, Cohort) and new.min_pass_rate < old.min_pass_rate:
        was, now = percent(old.min_pass_rate), percent(new.min_pass_rate)
        yield f"The pass rate that {name} needs was lowered from {was} to {now}."
    if old.strictness == "strict" and new.strictness == "lenient":
        yield f"The judge of {name} is now lenient instead of strict."
    if new.repeats < old.repeats:
        yield f"The repeats of {name} were cut from {old.repeats} to {new.repeats}."


def _synthetic(old: SyntheticFile, suite: Suite) -> Iterator[str]:
    def likeness(one: SyntheticFile) -> tuple[bool, ...]:
        same_name = (one.agent, one.name) == (old.agent, old.name)
        same_test = (one.agent, one.persona, one.goal) == (old.agent, old.persona, old.goal)
        return same_name, one.file == old.file, same_test

    name = old.name
    new = max(suite.synthetics, key=likeness, default=None)
    if new is None or not any(likeness(new)):
        yield f"The test customer {name} was removed."
        return
    if old.agent != new.agent:
        yield f"The test customer {name} now talks to another agent."
    if old.goal != new.goal:
        yield f"The goal of the test customer {name} was changed."
    if old.persona != new.persona:
        yield f"The persona of the test customer {name} was changed."
    if old.rubric and old.rubric != new.rubric:
        yield f"The marking guide of the test customer {name} was changed or removed."
    if old.adversarial and not new.adversarial:
        yield f"The test customer {name} is no longer hostile."
    if _customer(old.spec) != _customer(new.spec):
        yield f"The test customer {name} has another identity or time."
    if _tool_results(old.spec) != _tool_results(new.spec):
        yield f"The tools or staff now answer the test customer {name} differently."
    if new.spec.max_turns < old.spec.max_turns:
        yield f"The messages that {name} may send were cut from {old.spec.max_turns} to {new.spec.max_turns}."
    yield from _standards(name, old.spec, new.spec)
