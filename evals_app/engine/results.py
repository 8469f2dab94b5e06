"""The results of an attempt, a case and a cohort."""

import math
from dataclasses import dataclass, field
from typing import Literal

from evals_app.engine.transcript import TranscriptEntry

Status = Literal["passed", "failed", "error"]
Kind = Literal["cohort", "synthetic"]


def percent(rate: float) -> str:
    """The rate as a percentage. It is rounded down, so that only a perfect score reads 100%."""
    return f"{math.floor(rate * 1000 + 1e-6) / 10:g}%"


@dataclass(frozen=True, slots=True)
class Attempt:
    """One run of one case."""

    status: Status
    reason: str = ""
    reply: str = ""
    judge_output: str = ""
    transcript: list[TranscriptEntry] = field(default_factory=list)


@dataclass(slots=True)
class CaseResult:
    """The result of a case. It passes only if every one of its attempts does."""

    #: Identifies the case from run to run, even if it moves within its file.
    key: str
    name: str
    grader: str
    expect: str
    input: list[str] = field(default_factory=list)
    source: str = ""
    line: int | None = None
    customer_ref: str = ""
    attempts: list[Attempt] = field(default_factory=list)

    @property
    def deciding(self) -> Attempt:
        """The attempt that explains the status. A failure says more about the agent than an error does."""
        order = ("failed", "error", "passed")
        return min(self.attempts, key=lambda attempt: order.index(attempt.status), default=_NOT_RUN)

    @property
    def status(self) -> Status:
        return self.deciding.status

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def reason(self) -> str:
        if self.passed or len(self.attempts) < 2:
            return self.deciding.reason
        passes = sum(attempt.status == "passed" for attempt in self.attempts)
        return f"Passed {passes} of {len(self.attempts)} repeats. {self.deciding.reason}"

    @property
    def reply(self) -> str:
        return self.deciding.reply

    @property
    def judge_output(self) -> str:
        return self.deciding.judge_output

    @property
    def transcript(self) -> list[TranscriptEntry]:
        return self.deciding.transcript


_NOT_RUN = Attempt("error", "The test was not run.")


@dataclass(slots=True)
class CohortResult:
    """A cohort, or a synthetic, which counts as a cohort of one case."""

    name: str
    agent: str
    file: str
    kind: Kind = "cohort"
    min_pass_rate: float = 1.0
    cases: list[CaseResult] = field(default_factory=list)

    @property
    def total(self) -> int:
        return len(self.cases)

    @property
    def passed(self) -> int:
        return sum(case.passed for case in self.cases)

    @property
    def errors(self) -> int:
        return sum(case.status == "error" for case in self.cases)

    @property
    def failed(self) -> int:
        return self.total - self.passed - self.errors

    @property
    def pass_rate(self) -> float:
        return self.passed / self.total if self.cases else 0.0

    @property
    def gate_passed(self) -> bool:
        return self.passed > 0 and self.pass_rate >= self.min_pass_rate
