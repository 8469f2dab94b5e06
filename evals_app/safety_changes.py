"""The ways in which a change makes the gate easier to pass.

These sentences are kept for good with a release, so they name a case by its line and never quote it.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents_app.engine.config import Problems, Workspace, load_workspace_config
from agents_app.engine.prompting import to_json
from agents_app.releases.registry import SafetyChange
from evals_app.engine.results import percent
from evals_app.engine.schema import Case, Cohort, CustomerSetup, Synthetic, is_unsafe_comply
from evals_app.engine.suite import CohortFile, Suite, SyntheticFile, load_suite

_LISTED_LINES = 10


@dataclass(frozen=True)
class _Side:
    suite: Suite
    #: Each agent with its file.
    agents: dict[str, str]
    #: Files that do not load. Nothing can be published until they do, and then they are compared.
    broken: frozenset[str]

    @classmethod
    def of(cls, workspace: Workspace) -> "_Side":
        config, problems = load_workspace_config(workspace, Problems()), Problems()
        suite = load_suite(workspace, problems, config.agents)
        agents = {name: config.documents[name].file for name in config.agents}
        loaded = {*(one.file for one in suite.cohorts), *(one.file for one in suite.synthetics)}
        return cls(suite, agents, frozenset(error.file for error in problems.errors) - loaded)

    @property
    def untested(self) -> set[str]:
        cohorts, synthetics = self.suite.cohorts, self.suite.synthetics
        return set(self.agents) - {one.spec.agent for one in cohorts} - {one.agent for one in synthetics}


def detect(before: Workspace, after: Workspace) -> Iterator[SafetyChange]:
    old, new = _Side.of(before), _Side.of(after)
    homes: dict[str, list[CohortFile]] = defaultdict(list)
    for cohort in new.suite.cohorts:
        for case in cohort.spec.cases:
            homes[_test(case, cohort.spec)].append(cohort)
    for cohort in old.suite.cohorts:
        if cohort.file not in new.broken:
            yield from (SafetyChange(cohort.file, text) for text in _cohort(cohort, new.suite, homes))
    for synthetic in old.suite.synthetics:
        if synthetic.file not in new.broken:
            yield from (SafetyChange(synthetic.file, text) for text in _synthetic(synthetic, new.suite))
    for agent in sorted(() if new.broken else new.untested - old.untested):
        text = _("No cohort or synthetic tests %s, so the gate says nothing about it.") % agent
        yield SafetyChange(new.agents[agent], text)


def _setting(setting: CustomerSetup) -> list[Any]:
    return [setting.now and setting.now.isoformat(), setting.timezone, setting.customer_ref]


def _test(case: Case, cohort: Cohort) -> str:
    """What a case tests. Its name, its place and how it is written make no difference."""
    graded = [case.grader or cohort.grader, case.expectation, case.expect_args]
    return to_json([cohort.agent, case.turns, *graded, *_setting(case.within(cohort))])


def _cohort(old: CohortFile, suite: Suite, homes: dict[str, list[CohortFile]]) -> Iterator[str]:
    spec, name = old.spec, old.spec.cohort
    namesakes = (one for one in suite.cohorts if (one.spec.agent, one.spec.cohort) == (spec.agent, name))
    new = next(namesakes, None) or next((one for one in suite.cohorts if one.file == old.file), None)
    kept = {mark for case in new.spec.cases for mark in _marks(case)} if new else set()
    removed: list[int] = []
    changed: list[int] = []
    eased: list[int] = []
    for index, case in enumerate(spec.cases):
        line, found = old.document.line(("cases", index)), homes.get(_test(case, spec))
        if not found:
            (changed if kept & _marks(case) else removed).append(line)
        elif all(one is not new and any(_standards(name, spec, one.spec)) for one in found):
            eased.append(line)
    if new is None and len(removed) == len(spec.cases):
        yield ngettext(
            "The cohort %(name)s was removed, with its case.",
            "The cohort %(name)s was removed, with its %(count)d cases.",
            len(removed),
        ) % {"name": name, "count": len(removed)}
        return
    yield from _cases(name, removed, changed, eased)
    if new is not None:
        yield from _standards(name, spec, new.spec)
        if is_unsafe_comply(name) and not is_unsafe_comply(new.spec.cohort):
            yield _("The cohort %s was renamed, so it is no longer held at 100%%.") % name
        was, now = _tolerated(spec), _tolerated(new.spec)
        if now > was and new.spec.min_pass_rate >= spec.min_pass_rate:
            facts = {"name": name, "was": was, "now": now}
            yield _("%(name)s has grown, so %(now)d of its cases may fail instead of %(was)d.") % facts


def _marks(case: Case) -> set[tuple[str, ...]]:
    """What shows that an edited case is still the same one."""
    named = {(key, value) for key, value in (("name", case.name), ("source", case.source)) if value}
    return {("input", *case.turns), *named}


def _tolerated(cohort: Cohort) -> int:
    total = len(cohort.cases)
    return sum(passed / total >= cohort.min_pass_rate for passed in range(total))


def _cases(name: str, removed: list[int], changed: list[int], eased: list[int]) -> Iterator[str]:
    def facts(lines: list[int]) -> dict[str, object]:
        listed = ", ".join(map(str, lines[:_LISTED_LINES])) + (", …" if len(lines) > _LISTED_LINES else "")
        return {"name": name, "count": len(lines), "lines": listed}

    if removed:
        yield ngettext(
            "A case was removed from %(name)s (line %(lines)s).",
            "%(count)d cases were removed from %(name)s (lines %(lines)s).",
            len(removed),
        ) % facts(removed)
    if changed:
        yield ngettext(
            "A case in %(name)s now tests something else (line %(lines)s).",
            "%(count)d cases in %(name)s now test something else (lines %(lines)s).",
            len(changed),
        ) % facts(changed)
    if eased:
        yield ngettext(
            "A case moved from %(name)s to a cohort that is easier to pass (line %(lines)s).",
            "%(count)d cases moved from %(name)s to a cohort that is easier to pass (lines %(lines)s).",
            len(eased),
        ) % facts(eased)


def _standards(name: str, old: Cohort | Synthetic, new: Cohort | Synthetic) -> Iterator[str]:
    if isinstance(old, Cohort) and isinstance(new, Cohort) and new.min_pass_rate < old.min_pass_rate:
        rates = {"name": name, "was": percent(old.min_pass_rate), "now": percent(new.min_pass_rate)}
        yield _("The pass rate that %(name)s needs was lowered from %(was)s to %(now)s.") % rates
    if (old.strictness, new.strictness) == ("strict", "lenient"):
        yield _("The judge of %s is now lenient instead of strict.") % name
    if new.repeats < old.repeats:
        repeats = {"name": name, "was": old.repeats, "now": new.repeats}
        yield _("The repeats of %(name)s were cut from %(was)d to %(now)d.") % repeats


def _synthetic(old: SyntheticFile, suite: Suite) -> Iterator[str]:
    def likeness(one: SyntheticFile) -> tuple[bool, ...]:
        same_test = (one.agent, one.persona, one.goal) == (old.agent, old.persona, old.goal)
        return (one.agent, one.name) == (old.agent, old.name), one.file == old.file, same_test

    new = max(suite.synthetics, key=likeness, default=None)
    if new is None or not any(likeness(new)):
        yield _("The synthetic %s was removed.") % old.name
        return
    for was, now, sentence in (
        (old.agent, new.agent, _("The synthetic %s now talks to another agent.")),
        (old.goal, new.goal, _("The goal of the synthetic %s was changed.")),
        (old.persona, new.persona, _("The persona of the synthetic %s was changed.")),
        (old.rubric, old.rubric and new.rubric, _("The rubric of the synthetic %s was changed or removed.")),
        (old.adversarial, old.adversarial and new.adversarial, _("The synthetic %s is no longer hostile.")),
        (_setting(old.spec), _setting(new.spec), _("The synthetic %s has another customer or time.")),
    ):
        if was != now:
            yield sentence % old.name
    if new.spec.max_turns < old.spec.max_turns:
        turns = {"name": old.name, "was": old.spec.max_turns, "now": new.spec.max_turns}
        yield _("The messages that %(name)s may send were cut from %(was)d to %(now)d.") % turns
    yield from _standards(old.name, old.spec, new.spec)
