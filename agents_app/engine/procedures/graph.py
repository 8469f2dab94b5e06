"""A procedure as a graph of steps, and what holds on every path, or on some path, to each of them."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import and_, or_

from agents_app.engine.procedures.samples import impossible_exits
from agents_app.engine.procedures.schema import END, Branch, Procedure, ProcedureStep


@dataclass(frozen=True, slots=True, eq=False)
class Edge:
    """One way out of a step."""

    step: ProcedureStep
    #: A step's id, or `END`.
    target: str
    #: The step's exits, up to and including this one. It is empty for `if_declined`.
    branches: tuple[Branch, ...]

    @property
    def is_declined(self) -> bool:
        return not self.branches

    @property
    def at_most(self) -> int | None:
        return self.branches[-1].at_most if self.branches else None


#: An edge, and the facts that a run gains by taking it. A set of facts is an integer, with a bit for each.
Gains = Iterable[tuple[Edge, int]]


def usable_exits(procedure: Procedure, step: ProcedureStep) -> list[Branch]:
    """Every branch that is written, and the way down unless the branches leave no value for it."""
    way_down = len(step.branches)
    if step.branches and way_down in impossible_exits(procedure, step):
        return step.branches
    return procedure.exits(step)


def edges_of(procedure: Procedure) -> list[Edge]:
    """An edge for each of every step's `usable_exits`, and for each `if_declined`."""
    edges = []
    for step in procedure.steps:
        exits = usable_exits(procedure, step)
        edges += [Edge(step, each.go_to, tuple(exits[: index + 1])) for index, each in enumerate(exits)]
        if step.if_declined:
            edges.append(Edge(step, step.if_declined, ()))
    return edges


def on_every_path(procedure: Procedure, gains: Gains) -> dict[str, int]:
    """For each step that a run can reach: the facts that it has gained by then, however it came."""
    return _spread(procedure, gains, and_, [procedure.steps[0].id])


def on_some_path(procedure: Procedure, gains: Gains) -> dict[str, int]:
    """For each step: the facts gained on any path that leads to it, from any step."""
    return _spread(procedure, gains, or_, procedure.by_id)


def _spread(
    procedure: Procedure, gains: Gains, join: Callable[[int, int], int], starts: Iterable[str]
) -> dict[str, int]:
    """Steps are taken in the file's order, so without a branch that leads up each is visited once."""
    leaving = defaultdict(list)
    for edge, gained in gains:
        if edge.target != END:
            leaving[edge.step.id].append((edge.target, gained))
    facts = dict.fromkeys(starts, 0)
    waiting = sorted(procedure.positions[each] for each in facts)
    queued = set(waiting)
    while waiting:
        position = heapq.heappop(waiting)
        queued.remove(position)
        source = procedure.steps[position].id
        for target, gained in leaving[source]:
            arriving = facts[source] | gained
            joined = join(facts.get(target, arriving), arriving)
            if joined != facts.get(target):
                facts[target] = joined
                if (later := procedure.positions[target]) not in queued:
                    queued.add(later)
                    heapq.heappush(waiting, later)
    return facts


def step_bit(procedure: Procedure, step_id: str) -> int:
    """The fact that a run has passed a step."""
    return 1 << procedure.positions[step_id]


def steps_before(procedure: Procedure, edges: Iterable[Edge]) -> dict[str, int]:
    """For each step: the `step_bit`s of those from which these edges lead to it."""
    return on_some_path(procedure, ((edge, step_bit(procedure, edge.step.id)) for edge in edges))
