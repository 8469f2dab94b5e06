"""Checks that each id, value and reference in a procedure names exactly one thing."""

from collections.abc import Iterator

from agents_app.engine.config import Document, did_you_mean, quoted
from agents_app.engine.config.document import leaves
from agents_app.engine.procedures.schema import END, Procedure, root_of
from agents_app.engine.procedures.validation.faults import Fault, Use, placed_steps, uses_in

#: Reading one of these as "none" would drop a safeguard or a branch because its value was left out.
_STEP_ADVICE = {
    "confirm": 'Write "customer" or "human"',
    "summary": "Give the words",
    "if_declined": "Give a step's id",
    "next": f'Give a step\'s id, "{END}" or some branches',
}
_BRANCH_ADVICE = {
    "if": "Name the value or result to test",
    "above": "Give a number",
    "below": "Give a number",
    "at_most": "Give a number",
}


def keys_without_a_value(document: Document) -> Iterator[Fault]:
    for at, value in leaves(document.data.get("steps"), ("steps",)):
        is_in_branch = len(at) == 5 and at[2] == "next"
        advice = _STEP_ADVICE if len(at) == 3 else _BRANCH_ADVICE if is_in_branch else {}
        if value is None and at[-1] in advice:
            yield Fault(at, f'"{at[-1]}" has no value. {advice[str(at[-1])]}, or remove the key.')


def step_faults(procedure: Procedure) -> Iterator[Fault]:
    """Faults in the ids of steps, the names of values, and the steps that branches lead to."""
    ids: set[str] = set()
    collected_by: dict[str, str] = {}
    for at, step in placed_steps(procedure):
        if step.id == END:
            yield Fault(
                (*at, "id"), f'"{END}" stands for the end of the procedure, so no step can have that id.'
            )
        elif step.id in ids:
            yield Fault((*at, "id"), f"An earlier step also has the id {quoted(step.id)}.")
        ids.add(step.id)
        for name in step.collect or ():
            if name in collected_by:
                yield Fault(
                    (*at, "collect", name),
                    f"The step {quoted(collected_by[name])} also collects {quoted(name)}. "
                    "Give one of them another name, or go back to that step to ask again.",
                )
            elif name in procedure.by_id and procedure.by_id[name].call:
                yield Fault(
                    (*at, "collect", name),
                    f"{quoted(name)} is also the id of a call, and so names its result. Rename one of them.",
                )
            collected_by.setdefault(name, step.id)
        targets = {(*at, "next", index, "go_to"): each.go_to for index, each in enumerate(step.branches)}
        for place, target in {**targets, (*at, "if_declined"): step.if_declined or END}.items():
            if target != END and target not in procedure.by_id:
                hint = did_you_mean(target, [*procedure.by_id, END]) or f' To finish, write "{END}".'
                yield Fault(place, f"There is no step with the id {quoted(target)}.{hint}")


def reference_faults(procedure: Procedure) -> Iterator[Fault]:
    for use in uses_in(procedure):
        if message := _reference_fault(procedure, use):
            yield Fault(use.at, message)


def _reference_fault(procedure: Procedure, use: Use) -> str | None:
    root, _, field = use.reference.partition(".")
    step = procedure.by_id.get(root)
    if step and step.call:
        return None
    if root in procedure.values:
        if field:
            return f"{quoted(root)} is a plain value, so it has no field {quoted(field)}."
        if use.options:
            return f'{quoted(root)} is one value. "from" must name a list in the result of a call.'
        return None
    if step:
        hint = did_you_mean(root_of(field), step.collect or ())
        return (
            f"The step {quoted(root)} makes no call, so it has no result. A value goes by its own name.{hint}"
        )
    calls = {each.call: each.id for each in procedure.steps if each.call}
    if root in calls:
        return f"A result goes by its step's id, and not by its tool's name. Write {quoted(calls[root])}."
    hint = did_you_mean(root, [*procedure.values, *calls.values()])
    return f"No step collects {quoted(root)}, and no call has that id.{hint}"
