"""Compares what a run must pass on its way to each call, in two versions of a procedure.

The versions are compared once as they stand, and once for each sample of each value or result that the
earlier one tests. So a moved threshold or a new way round a check is found however it is written, and a
stricter test is not reported.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agents_app.engine.config.schema import Confirm
from agents_app.engine.file_kinds.sentences import listed, shown
from agents_app.engine.procedures.graph import Edge, edges_of, on_every_path
from agents_app.engine.procedures.samples import OTHER_TEXT, named_values, outcome, samples_for
from agents_app.engine.procedures.schema import Branch, Procedure, ProcedureStep
from agents_app.engine.procedures.wording import reference_phrase
from agents_app.engine.templates import MISSING

#: Past this many samples times branches, the samples are not tried.
_MAX_WORK = 600_000
_AGREEMENT: dict[Confirm, str] = {"customer": "the customer's confirmation", "human": "a person's approval"}


@dataclass
class Version:
    """A procedure as one agent has it."""

    procedure: Procedure
    #: What the agent's own `tools` ask for.
    confirms: Mapping[str, Confirm]
    #: The id that each renamed step had in the earlier version.
    earlier_ids: Mapping[str, str] = field(default_factory=dict)
    #: The name that each renamed value had.
    earlier_names: Mapping[str, str] = field(default_factory=dict)

    def earlier_id(self, step_id: str) -> str:
        return self.earlier_ids.get(step_id, step_id)

    def confirmers(self, step: ProcedureStep) -> list[Confirm]:
        return step.confirmers(self.confirms)

    def subject(self, reference: str) -> tuple[str, str]:
        """What a reference stands for, in a form that is the same in both versions: a tool and a path."""
        root, dot, rest = reference.partition(".")
        step = self.procedure.by_id.get(root)
        if step and step.call:
            return step.call, f"{self.earlier_id(root)}{dot}{rest}"
        return "", self.earlier_names.get(reference, reference)


class _Guard(NamedTuple):
    """Something that a run has passed."""

    #: Follows "without".
    words: str
    #: The step's id, to tell two calls of one tool apart.
    step: str = ""
    #: Set if it is a test of this `Version.subject`.
    subject: tuple[str, str] | None = None


class _Paths:
    """One version's edges, with the guards that a run passes on each."""

    def __init__(self, version: Version, bits: dict[_Guard, int]) -> None:
        self.version, self._bits = version, bits
        self.calls = [step for step in version.procedure.steps if step.call]
        self.tests: dict[tuple[str, str], list[Branch]] = {}
        self._edges_testing: dict[tuple[str, str], list[Edge]] = {}
        self.gains = [(edge, self._gained(edge)) for edge in edges_of(version.procedure)]
        self._own = {
            step.id: sum(self._bit(_Guard(_AGREEMENT[who])) for who in version.confirmers(step))
            for step in self.calls
        }

    def _bit(self, guard: _Guard) -> int:
        return self._bits.setdefault(guard, 1 << len(self._bits))

    def _gained(self, edge: Edge) -> int:
        version, step, guards = self.version, edge.step, []
        if step.call and not edge.is_declined:
            step_id = version.earlier_id(step.id)
            guards.append(_Guard(f"first calling {step.call}", step_id))
            guards += [
                _Guard(f"{_AGREEMENT[who]} of {step.call}", step_id) for who in version.confirmers(step)
            ]
        for subject in dict.fromkeys(version.subject(each.subject) for each in edge.branches if each.subject):
            guards.append(_Guard(f"checking {reference_phrase(subject[1])}", subject=subject))
            self._edges_testing.setdefault(subject, []).append(edge)
        if edge.branches and (reference := edge.branches[-1].subject):
            self.tests.setdefault(version.subject(reference), []).append(edge.branches[-1])
        return sum(map(self._bit, guards))

    def guards(self, subject: tuple[str, str] | None = None, sample: Any = None) -> dict[str, int]:
        """For each step that a run can reach while `subject` is `sample`: the guards that it must pass."""
        closed = set()
        if subject:
            outcomes = {id(branch): outcome(branch, sample) for branch in self.tests.get(subject, ())}
            closed = {edge for edge in self._edges_testing.get(subject, ()) if not _is_open(edge, outcomes)}
        found = on_every_path(self.version.procedure, (each for each in self.gains if each[0] not in closed))
        return {step_id: guards | self._own.get(step_id, 0) for step_id, guards in found.items()}


def _is_open(edge: Edge, outcomes: Mapping[int, bool | None]) -> bool:
    """`outcomes` has what some of the branches' tests give, by each branch's `id()`."""
    *above, taken = edge.branches
    return outcomes.get(id(taken), True) is True and all(
        outcomes.get(id(each), False) in ((False, True) if each.at_most else (False,)) for each in above
    )


class Comparison:
    def __init__(self, before: Version, after: Version) -> None:
        self._bits: dict[_Guard, int] = {}
        self.old, self.new = _Paths(before, self._bits), _Paths(after, self._bits)
        #: The tools that can now be called in some less safe way, by the words for that way.
        self._ways: dict[str, dict[str, None]] = {}
        #: The guards that are reported already, for each step.
        self._reported: dict[str, int] = {}
        self._handovers: dict[str, str] = {}

    def losses(self) -> Iterator[str]:
        """Sentences, without the procedure's name at their start."""
        samples = {subject: self._samples(subject) for subject in self.old.tests}
        branches = [
            edge.branches[-1] for each in (self.old, self.new) for edge, _ in each.gains if edge.branches
        ]
        size = sum(1 + len(named_values(branch)) for branch in branches)
        self._compare(self.old.guards(), self.new.guards(), "")
        if sum(map(len, samples.values())) * size > _MAX_WORK:
            yield "has too many branches for its checks to be compared. Read the changed lines with care."
            samples = {}
        for subject in self.old.tests:
            if subject not in self.new.tests:
                yield f"no longer checks {reference_phrase(subject[1])}."
                continue
            newly_reached: set[str] = set()
            for sample in samples.get(subject, ()):
                old, new = self.old.guards(subject, sample), self.new.guards(subject, sample)
                when = f"when {reference_phrase(subject[1])} is {_sample_phrase(sample)}"
                self._compare(old, new, when, newly_reached)
                self._compare_handovers(old, new, when)
        yield from (f"can now call {listed(tools, 'and')} {way}." for way, tools in self._ways.items())
        yield from (
            f"no longer hands over to a person at {at} {when}." for at, when in self._handovers.items()
        )

    def _samples(self, subject: tuple[str, str]) -> list[Any]:
        tool, name = subject
        after = self.new.version
        values = {
            after.earlier_names.get(each, each): value for each, value in after.procedure.values.items()
        }
        value = None if tool else values.get(name)
        return samples_for([*self.old.tests[subject], *self.new.tests.get(subject, ())], value)

    def _compare(
        self, old: Mapping[str, int], new: Mapping[str, int], when: str, newly_reached: set[str] | None = None
    ) -> None:
        """Each call is compared with its own earlier self, or else with the most like call of its tool."""
        earlier: dict[str | None, dict[str, int]] = {step.call: {} for step in self.old.calls}
        for step in self.old.calls:
            if step.id in old:
                earlier[step.call][step.id] = old[step.id]
        for step in self.new.calls:
            if step.id not in new or step.call not in earlier:
                continue
            rivals, tool = earlier[step.call], step.call or ""
            if (same := rivals.get(self.new.version.earlier_id(step.id))) is not None:
                self._note(step, same & ~new[step.id], when)
            elif rivals:
                self._note(
                    step, min((each & ~new[step.id] for each in rivals.values()), key=int.bit_count), when
                )
            elif newly_reached is not None and tool not in newly_reached:
                newly_reached.add(tool)
                self._ways.setdefault(when, {})[tool] = None

    def _note(self, step: ProcedureStep, lost: int, when: str) -> None:
        lost &= ~self._reported.get(step.id, 0)
        if not lost:
            return
        self._reported[step.id] = self._reported.get(step.id, 0) | lost
        guards = [guard for guard, bit in self._bits.items() if lost & bit]
        # A check that is skipped implies that its call may be too, which need not be said as well.
        tested = {
            guard.subject[1].partition(".")[0] for guard in guards if guard.subject and guard.subject[0]
        }
        words = [
            each.words for each in guards if not (each.step in tested and each.words.startswith("first"))
        ]
        way = f"without {listed(dict.fromkeys(words))} {when}".strip()
        self._ways.setdefault(way, {})[step.call or ""] = None

    def _compare_handovers(self, old: Mapping[str, int], new: Mapping[str, int], when: str) -> None:
        """Notes each handover that a run still comes near, and now passes by without meeting another."""
        before, after = self.old.version.procedure, self.new.version
        reached = {after.earlier_id(step_id): after.procedure.by_id[step_id] for step_id in new}
        if any(step.hand_over and step_id not in old for step_id, step in reached.items()):
            return
        kept = {after.earlier_id(step.id) for step in after.procedure.steps if step.hand_over}
        for edge, _ in self.old.gains:
            is_missed = edge.target in old and edge.target in kept and edge.target not in reached
            if is_missed and before.by_id[edge.target].hand_over and edge.step.id in reached:
                self._handovers.setdefault(edge.target, when)


def _sample_phrase(sample: Any) -> str:
    if sample is MISSING:
        return "empty"
    return "a text that no branch names" if sample == OTHER_TEXT else shown(sample)
