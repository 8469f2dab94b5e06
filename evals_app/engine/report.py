"""A run's results, and the gate."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from evals_app.engine.coverage import ProcedureCoverage
from evals_app.engine.results import CaseResult, CohortResult, percent

FORMAT = 1


@dataclass(slots=True)
class EvalReport:
    """The results of an eval run. It is also a sequence of its cases' results, in their files' order."""

    #: The cohorts' results, in the order of their files. `cohorts` has them worst first.
    results: list[CohortResult] = field(default_factory=list)
    #: The hash of the workspace that the agents came from.
    release: str = ""
    #: Under `agents`, `judges` and `personas`: the model used, by agent.
    models: dict[str, dict[str, str]] = field(default_factory=dict)
    #: Whether the real tools ran, and not fixtures.
    live_tools: bool = False
    #: Reasons to doubt the results, such as a judge that is the same model as the agent.
    warnings: list[str] = field(default_factory=list)
    #: For each procedure, the branches that no test took. They do not affect the gate.
    procedures: list[ProcedureCoverage] = field(default_factory=list)

    @property
    def cohorts(self) -> list[CohortResult]:
        """The cohorts' results, worst first."""
        return sorted(self.results, key=lambda cohort: (cohort.gate_passed, cohort.pass_rate))

    @property
    def worst(self) -> CohortResult | None:
        """The worst cohort's result, or None if nothing ran."""
        return next(iter(self.cohorts), None)

    @property
    def cases(self) -> list[CaseResult]:
        """Every case's result."""
        return [case for cohort in self.results for case in cohort.cases]

    @property
    def gate_passed(self) -> bool:
        """Whether at least one cohort ran, and every cohort met its own pass rate."""
        return bool(self.results) and all(cohort.gate_passed for cohort in self.results)

    def __iter__(self) -> Iterator[CaseResult]:
        return iter(self.cases)

    def __len__(self) -> int:
        return sum(cohort.total for cohort in self.results)

    def __getitem__(self, index: int) -> CaseResult:
        return self.cases[index]

    def verdict(self) -> str:
        """One line that says whether the gate passed."""
        if (worst := self.worst) is None:
            return "GATE: FAIL. Nothing was run."
        tally = f"{sum(cohort.passed for cohort in self.results)} of {len(self)} case(s) passed"
        if errors := sum(cohort.errors for cohort in self.results):
            tally += f", {errors} ended in an error"
        if self.gate_passed:
            return f"GATE: PASS. {tally}."
        rates = f"{percent(worst.pass_rate)} and needs {percent(worst.min_pass_rate)}"
        return f"GATE: FAIL. {tally}. The worst {worst.kind}, {worst.name}, is at {rates}."

    def summary(self) -> str:
        """A line for each cohort, failed case, unreached branch and warning, then the verdict."""
        lines = []
        for cohort in self.cohorts:
            mark = "PASS" if cohort.gate_passed else "FAIL"
            rates = f"{percent(cohort.pass_rate)}, needs {percent(cohort.min_pass_rate)}"
            lines.append(f"{mark} {cohort.name} [{cohort.agent}]: {cohort.passed}/{cohort.total} ({rates})")
            lines += [f"  {c.status}: {c.name}: {c.reason}" for c in cohort.cases if not c.passed]
        lines += [line for procedure in self.procedures for line in procedure.lines()]
        return "\n".join([*lines, *(f"Warning: {text}" for text in self.warnings), self.verdict()])

    def to_dict(self) -> dict[str, Any]:
        """The report as JSON data. It has no time or random id, so two runs differ only where results do."""
        return {
            "format": FORMAT,
            "gate_passed": self.gate_passed,
            "release": self.release,
            "models": self.models,
            "live_tools": self.live_tools,
            "warnings": self.warnings,
            "cohorts": [_cohort(cohort) for cohort in self.results],
            "procedures": [asdict(procedure) for procedure in self.procedures],
        }

    def to_json(self) -> str:
        """`to_dict()` as indented JSON."""
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False) + "\n"


def _cohort(cohort: CohortResult) -> dict[str, Any]:
    keys = ("name", "agent", "kind", "file", "gate_passed", "min_pass_rate", "pass_rate")
    figures = {key: getattr(cohort, key) for key in (*keys, "total", "passed", "failed", "errors")}
    return {**figures, "cases": [_case(case) for case in cohort.cases]}


def _case(case: CaseResult) -> dict[str, Any]:
    keys = (
        "key",
        "name",
        "source",
        "grader",
        "input",
        "expect",
        "status",
        "passed",
        "reason",
        "judge_output",
    )
    return {**{key: getattr(case, key) for key in keys}, "attempts": attempts_data(case)}


def attempts_data(case: CaseResult) -> list[dict[str, Any]]:
    """A case's attempts as JSON data, without the fields that are empty."""

    def filled(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {key: value for key, value in pairs if value or (key == "data" and value is not None)}

    return [asdict(attempt, dict_factory=filled) for attempt in case.attempts]
