"""The ways in which a change to procedures is less safe.

Review reads the files and none of the bank's code, so it takes every call for one that may change something.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from agents_app.engine.config import AgentConfig
from agents_app.engine.config.document import leaves
from agents_app.engine.file_kinds.base import Sentence
from agents_app.engine.file_kinds.sentences import listed, missing_from, shown
from agents_app.engine.languages import versions
from agents_app.engine.procedures.guards import Comparison, Version
from agents_app.engine.procedures.listed import Procedures
from agents_app.engine.procedures.schema import END, Procedure, ProcedureStep, Value, references_in_data
from agents_app.engine.procedures.wording import times_phrase, type_phrase
from agents_app.engine.templates import fill


def safety_changes(before: Procedures, after: Procedures) -> Iterator[Sentence]:
    compared: list[tuple[Version | None, Version]] = []
    for name, agent in after.config.agents.items():
        earlier, had = before.config.agents.get(name), before.of(name)
        yield from _tools_opened(before, after, agent)
        for path, procedure in after.of(name).items():
            # A procedure is the same one if it has kept either its name or its file.
            same = next((each for each in had.values() if each.name == procedure.name), had.get(path))
            old = Version(same, earlier.confirms) if same and earlier else None
            names = _earlier_names(same, procedure) if same else {}
            new = Version(
                procedure, agent.confirms, _earlier_ids(same, procedure, names) if same else {}, names
            )
            if old != new and (old, new) not in compared:
                compared.append((old, new))
                yield from (
                    Sentence(path, f"The procedure {procedure.name} {text}") for text in _losses(old, new)
                )


def _tools_opened(before: Procedures, after: Procedures, agent: AgentConfig) -> Iterator[Sentence]:
    """What the model may newly call. The agent's own kind names any tool that is simply new."""
    name, earlier = agent.name, before.config.agents.get(agent.name)
    old_steps = [step for procedure in before.of(name).values() for step in procedure.steps]
    own = set(earlier.tool_names if earlier else ())
    offered = {tool for step in old_steps for tool in step.tools}
    reserved = {step.call for step in old_steps} - own - offered
    unconfirmed = set(earlier.confirms if earlier else ()) - set(agent.tool_names)
    skips = "Until now only a procedure could, so the model can skip the steps before that call."
    for tool in filter(reserved.__contains__, agent.tool_names):
        yield Sentence(
            after.config.documents[name].file, f"The model of {name} may now call {tool} itself. {skips}"
        )
    for path, procedure in after.of(name).items():
        for step in procedure.steps:
            for tool in filter(unconfirmed.__contains__, step.tools):
                yield Sentence(path, f"The model of {name} may now call {tool} unconfirmed, at {step.id}.")
            for tool in missing_from({*own, *agent.tool_names}, step.tools):
                if not any(tool in each.tools and _is_same_question(each, step) for each in old_steps):
                    text = (
                        f"The model of {name} may now call {tool} at the step {step.id} of {procedure.name}."
                    )
                    yield Sentence(path, f"{text} {skips}" if tool in reserved else text)


def _is_same_question(before: ProcedureStep, after: ProcedureStep) -> bool:
    return before.id == after.id or list(before.collect or ()) == list(after.collect or ())


def _earlier_names(before: Procedure, after: Procedure) -> dict[str, str]:
    """Pairs each new value with a vanished one that was asked for in the same place and in the same way."""
    pairs: dict[str, str] = {}
    for old, new in zip(before.steps, after.steps, strict=False):
        old = before.by_id.get(new.id, old)
        if (old.ask, old.instructions) != (new.ask, new.instructions):
            continue
        for (was, value), (now, same) in zip(
            (old.collect or {}).items(), (new.collect or {}).items(), strict=False
        ):
            is_renamed = was not in after.values and now not in before.values
            if is_renamed and value == same and was not in pairs.values():
                pairs[now] = was
    return pairs


def _earlier_ids(before: Procedure, after: Procedure, earlier_names: Mapping[str, str]) -> dict[str, str]:
    """Pairs each new id with a vanished one whose step did the same, so that a renaming is no loss."""

    def work(step: ProcedureStep) -> object:
        return (
            step.kind,
            step.call,
            [earlier_names.get(name, name) for name in step.collect or ()],
            step.hand_over,
        )

    gone = [step for step in before.steps if step.id not in after.by_id]
    pairs = {}
    for step in (each for each in after.steps if each.id not in before.by_id):
        if twin := next((each for each in gone if work(each) == work(step)), None):
            pairs[step.id] = twin.id
            gone.remove(twin)
    return pairs


def _losses(old: Version | None, new: Version) -> Iterator[str]:
    earlier = old.procedure.by_id if old else {}
    called = {step.call for step in earlier.values()}
    for step in new.procedure.steps:
        same = earlier.get(new.earlier_id(step.id))
        if step.call and not new.confirmers(step) and not (same and same.call == step.call):
            again = " once more" if step.call in called else ""
            yield f"calls {step.call}{again} at the step {step.id}, and nobody confirms that."
        elif step.call and step.call not in called and old:
            yield f"gains a call of {step.call}, at the step {step.id}."
    if old is None:
        return
    yield from Comparison(old, new).losses()
    later = {new.earlier_id(step.id): step for step in new.procedure.steps}
    for step in old.procedure.steps:
        now = later.get(step.id)
        if step.hand_over and not (now and now.hand_over):
            yield f"no longer hands over to a person at {step.id}."
        if now and step.call and step.call == now.call:
            yield from _call_losses(step, now, old, new)
        if now:
            yield from _raised_limits(step, now, new)
    for name, value in old.procedure.values.items():
        if (now_value := new.procedure.values.get(name)) and _accepts_more(value, now_value, old, new):
            yield f"now accepts {type_phrase(now_value)} as {name}. It accepted {type_phrase(value)}."


def _call_losses(before: ProcedureStep, after: ProcedureStep, old: Version, new: Version) -> Iterator[str]:
    names = {**before.arguments, **after.arguments}
    if changed := [
        shown(name)
        for name in names
        if _meaning(before.arguments.get(name), old) != _meaning(after.arguments.get(name), new)
    ]:
        yield f"gives {after.call} something else as {listed(changed, 'and')}, at the step {after.id}."
    if before.summary and not after.summary:
        yield f"no longer has its own words for confirming {after.call}, at the step {after.id}."
    elif before.summary and after.summary:
        still_shown = {new.subject(each) for each in references_in_data(versions(after.summary))}
        was_shown = dict.fromkeys(references_in_data(versions(before.summary)))
        if hidden := [each for each in was_shown if old.subject(each) not in still_shown]:
            yield f"leaves {listed(hidden, 'and')} out of the words for confirming {after.call}."


def _meaning(written: Any, version: Version) -> Mapping[Any, Any]:
    """An argument, in a form that stays the same when a step is renamed."""
    return {
        at: fill(each, lambda name: f"\0{version.subject(name)}") if isinstance(each, str) else repr(each)
        for at, each in leaves(written)
    }


def _raised_limits(before: ProcedureStep, after: ProcedureStep, new: Version) -> Iterator[str]:
    for target in dict.fromkeys(branch.go_to for branch in after.branches):
        was = [each.at_most for each in before.branches if each.go_to == new.earlier_id(target)]
        now = [each.at_most for each in after.branches if each.go_to == target]
        old_limit, new_limit = sum(filter(None, was)), sum(filter(None, now))
        way = f"may now go from {after.id} to {'the end' if target == END else target}"
        if was and all(was) and not all(now):
            yield f"{way} without a limit. It was at most {times_phrase(old_limit)}."
        elif was and all(was) and new_limit > old_limit:
            yield f"{way} {times_phrase(new_limit)}. It was at most {times_phrase(old_limit)}."
        elif not was and new_limit and new.procedure.leads_back(after, target):
            yield f"may now go back from {after.id} to {target}, at most {times_phrase(new_limit)}."


def _accepts_more(before: Value, after: Value, old: Version, new: Version) -> bool:
    if before.options_from and after.options_from:
        was, now = before.options_from, after.options_from
        return (old.subject(was.source), was.id) != (new.subject(now.source), now.id)
    if before.options and after.options:
        return not {each.id for each in after.options} <= {each.id for each in before.options}
    return before.type != "text" and (before.type != after.type or before.type == "choice")
