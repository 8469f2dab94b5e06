"""Follows every path through a procedure: each step is reached, has what it uses, and leads to an end."""

from collections.abc import Iterator, Sequence

from agents_app.engine.config import KeyPath, quoted
from agents_app.engine.procedures.graph import Edge, edges_of, on_every_path, step_bit, steps_before
from agents_app.engine.procedures.samples import impossible_exits
from agents_app.engine.procedures.schema import END, MAX_RUN_STEPS, Procedure, ProcedureStep, root_of
from agents_app.engine.procedures.validation.faults import Fault, Use, placed_steps, uses_in, warning


def faults(procedure: Procedure) -> Iterator[Fault]:
    edges = edges_of(procedure)
    reached = on_every_path(procedure, ((edge, 0) for edge in edges))
    yield from _unreachable_steps(procedure, edges, set(reached))
    edges = [edge for edge in edges if edge.step.id in reached]
    yield from _impossible_branches(procedure)
    yield from list(_endless_loops(procedure, edges)) or _too_long(procedure, edges)
    yield from _early_uses(procedure, edges)
    yield from _likely_slips(procedure, edges)


def _place(procedure: Procedure, edge: Edge) -> KeyPath:
    at = ("steps", procedure.positions[edge.step.id])
    return (*at, "if_declined") if edge.is_declined else (*at, "next", len(edge.branches) - 1)


def _unreachable_steps(procedure: Procedure, edges: Sequence[Edge], reached: set[str]) -> Iterator[Fault]:
    """A step that follows from an unreachable one above it is not reported as well."""
    positions = procedure.positions
    follows = {edge.target for edge in edges if positions.get(edge.target, -1) > positions[edge.step.id]}
    for at, step in placed_steps(procedure):
        if step.id not in reached and step.id not in follows:
            yield Fault(
                at, f'No run can reach the step {quoted(step.id)}. Lead to it with "next", or remove it.'
            )


def _impossible_branches(procedure: Procedure) -> Iterator[Fault]:
    for at, step in placed_steps(procedure):
        is_closed = False
        impossible = impossible_exits(procedure, step) if step.branches else set()
        for index, branch in enumerate(step.branches):
            place = (*at, "next", index)
            if is_closed:
                yield Fault(
                    place, 'No run can take this branch, since one above it has no "if". Put that last.'
                )
            elif branch.above is not None and branch.below is not None and branch.above >= branch.below:
                yield Fault(
                    place, "No number passes this test. For either side of a range, write two branches."
                )
            elif index in impossible and branch.subject:  # A last "otherwise" does no harm.
                yield Fault(
                    place,
                    "No run can take this branch, since those above it come first. Move or remove it.",
                )
            is_closed |= not branch.subject and not branch.at_most


def _closes_a_loop(procedure: Procedure, edge: Edge, before: dict[str, int]) -> bool:
    return edge.target != END and bool(before[edge.step.id] & step_bit(procedure, edge.target))


def _endless_loops(procedure: Procedure, edges: Sequence[Edge]) -> Iterator[Fault]:
    unlimited = [edge for edge in edges if not edge.at_most]
    before = steps_before(procedure, unlimited)
    for edge in unlimited:
        # Every loop has an edge that leads up the file, and that is the one to report.
        if procedure.leads_back(edge.step, edge.target) and _closes_a_loop(procedure, edge, before):
            limited = f"{{ go_to: {edge.target}, at_most: 2 }}"
            advice = (
                f'Lead to a step that says something and has "next: [{limited}, {{ go_to: {END} }}]".'
                if edge.is_declined
                else f'Limit the branch, as in "{limited}", and add one below it for when that is used up.'
            )
            yield Fault(
                _place(procedure, edge),
                f"Going back to {quoted(edge.target)} could repeat for ever. {advice}",
            )


def _too_long(procedure: Procedure, edges: Sequence[Edge]) -> Iterator[Fault]:
    """Each time that a run takes a limited branch in a loop, it can do each step of that loop once more."""
    before = steps_before(procedure, edges)
    total = len(procedure.steps)
    for edge in edges:
        if edge.at_most and _closes_a_loop(procedure, edge, before):
            # Two steps are in one loop if each leads to the other, so that the same steps lead to both.
            here = before[edge.step.id]
            in_loop = sum(
                steps == here and bool(here & step_bit(procedure, id)) for id, steps in before.items()
            )
            total += edge.at_most * in_loop
            if total > MAX_RUN_STEPS:
                yield Fault(
                    (*_place(procedure, edge), "at_most"),
                    f'With its loops, a run could take over {MAX_RUN_STEPS:,} steps. Lower "at_most".',
                )
                return


def _source_of(procedure: Procedure, reference: str) -> ProcedureStep | None:
    """The step that collects a value or makes a result."""
    root = root_of(reference)
    step = procedure.by_id.get(procedure.collected_by.get(root, root))
    return step if step and (step.call or root in procedure.values) else None


def _gained(procedure: Procedure, edge: Edge) -> int:
    """The steps whose values or result a run is sure to have, because it took this edge."""
    if edge.is_declined:
        return 0
    *passed_over, taken = edge.branches
    not_empty = [each for each in passed_over if each.is_empty and not each.at_most]
    not_empty += [taken] if taken.subject and not taken.is_empty else []
    sources = (_source_of(procedure, each.subject or "") for each in not_empty)
    return sum({step_bit(procedure, step.id) for step in (edge.step, *sources) if step})


def _early_uses(procedure: Procedure, edges: Sequence[Edge]) -> Iterator[Fault]:
    surely = on_every_path(procedure, ((edge, _gained(procedure, edge)) for edge in edges))
    passed = on_every_path(procedure, ((edge, step_bit(procedure, edge.step.id)) for edge in edges))
    before = steps_before(procedure, edges)
    for use in uses_in(procedure):
        source = _source_of(procedure, use.reference)
        if source is None or use.step.id not in surely or (use.branch and source is use.step):
            continue
        bit = step_bit(procedure, source.id)
        if surely[use.step.id] & bit:
            continue
        # Going back to a step forgets what that step and the later ones had found.
        comes_later = bool(passed.get(source.id, 0) & step_bit(procedure, use.step.id)) or source is use.step
        if comes_later or not before[use.step.id] & bit:
            done = "made its call" if source.call else "collected it"
            yield Fault(
                use.at, f"{quoted(use.reference)} is used before the step {quoted(source.id)} has {done}."
            )
        elif not _is_tested_for_empty(use):
            how = "after a no to the call of" if passed[use.step.id] & bit else "without passing"
            yield Fault(
                use.at,
                f"{quoted(use.reference)} may have no value here, since a run can reach "
                f"{quoted(use.step.id)} {how} {quoted(source.id)}. "
                'Change the branches, or test it with "is_empty" first.',
            )


def _is_tested_for_empty(use: Use) -> bool:
    """Whether the use is a test with `is_empty`, or comes after a branch that takes every run without it."""
    if use.branch is None:
        return False
    above = use.step.branches[: int(use.at[-2])]
    root = root_of(use.reference)
    return use.branch.is_empty is not None or any(
        each.is_empty and not each.at_most and root_of(each.subject or "") == root for each in above
    )


def _likely_slips(procedure: Procedure, edges: Sequence[Edge]) -> Iterator[Fault]:
    """Places where a run goes on to the step below, and the author has probably not thought of it."""
    jumped_to = {each.go_to for step in procedure.steps for each in step.branches if each.subject}
    jumped_to |= {step.if_declined or END for step in procedure.steps}
    for edge in edges:
        step, below = edge.step, procedure.by_id.get(edge.target)
        if below is None or len(edge.branches) <= len(step.branches):
            continue
        at = ("steps", procedure.positions[step.id])
        if step.say and not step.next and below.id in jumped_to and below.kind in ("say", "hand_over"):
            yield warning(
                at,
                f"After {quoted(step.id)}, a run goes on to {quoted(below.id)}, as a branch also does. "
                f'Add "next: {END}", or "next: {below.id}" if you mean that.',
            )
        subjects = [each.subject for each in step.branches]
        for index, branch in enumerate(step.branches):
            if (
                branch.at_most
                and branch.subject
                and subjects.count(branch.subject) == 1
                and not below.hand_over
            ):
                yield warning(
                    (*at, "next", index),
                    f"Once this branch is used up, a run goes on to {quoted(below.id)} whatever "
                    f"{quoted(branch.subject)} is. Add a branch below it that says where to go then.",
                )
