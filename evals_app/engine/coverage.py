"""Which branches of a release's procedures no test has taken."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from agents_app.engine.procedures import wording
from agents_app.engine.procedures.samples import impossible_exits
from agents_app.engine.procedures.schema import Procedure
from agents_app.engine.runtime import Runtime
from audit_app.engine.steps import Step, StepType

_DECLINED = "declined"
#: A procedure's file, a step's id, and a position among that step's exits or `declined`.
#: With the last two empty, it stands for the start of the procedure.
BranchKey = tuple[str, str, str]


@dataclass(frozen=True, slots=True)
class UnreachedBranch:
    step: str
    #: A position among the step's exits, from 0, or `declined`.
    branch: int | str
    go_to: str
    description: str


@dataclass(frozen=True, slots=True)
class ProcedureCoverage:
    name: str
    file: str
    started: bool
    branches: int
    reached: int
    unreached: list[UnreachedBranch]

    def lines(self) -> list[str]:
        """A line for the procedure, and one for each branch that no test takes."""
        if not self.started:
            return [f"Procedure {self.name}: no test starts it."]
        heading = f"Procedure {self.name}: the tests take {self.reached} of its {self.branches} branch(es)."
        listed = [f"  {each.description}" for each in self.unreached]
        return [f"{heading} None takes these:", *listed] if listed else [heading]


def branches_taken(steps: Iterable[Step], runtime: Runtime) -> Iterator[BranchKey]:
    for step in steps:
        if step.type != StepType.PROCEDURE:
            continue
        # Two agents may each have a procedure of the same name.
        for path in runtime.agents[step.agent].procedures:
            if runtime.procedures[path].name == step.labels["procedure"]:
                yield path, str(step.labels.get("after", "")), str(step.labels.get("branch", ""))


def coverage(runtime: Runtime, taken: Collection[BranchKey]) -> list[ProcedureCoverage]:
    found = []
    for path, procedure in sorted(runtime.procedures.items()):
        branches = list(_branches(procedure))
        unreached = [each for each in branches if (path, each.step, str(each.branch)) not in taken]
        reached = len(branches) - len(unreached)
        started = (path, "", "") in taken
        found.append(ProcedureCoverage(procedure.name, path, started, len(branches), reached, unreached))
    return found


def _branches(procedure: Procedure) -> Iterator[UnreachedBranch]:
    for step in procedure.steps:
        exits = zip(procedure.exits(step), wording.exit_phrases(procedure, step), strict=True)
        impossible = impossible_exits(procedure, step)
        for position, (branch, phrase) in enumerate(exits):
            if position not in impossible:
                yield UnreachedBranch(step.id, position, branch.go_to, f"After {step.id}: {phrase}.")
        if step.if_declined:
            words = f"At {step.id}: {wording.declined_phrase(step)}."
            yield UnreachedBranch(step.id, _DECLINED, step.if_declined, words)
