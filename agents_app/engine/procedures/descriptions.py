"""A change to procedures in sentences, with nothing left out."""

from collections.abc import Iterator

from agents_app.engine.file_kinds.base import Sentence
from agents_app.engine.file_kinds.sentences import listed, missing_from, shown
from agents_app.engine.languages import language_name
from agents_app.engine.procedures import wording
from agents_app.engine.procedures.listed import Procedures
from agents_app.engine.procedures.schema import Procedure, ProcedureStep, Value

#: A part of a step: what it is called, and what it is.
Detail = tuple[str, str]


def describe(before: Procedures, after: Procedures) -> Iterator[Sentence]:
    for path in missing_from(after.agents, before):
        agents = listed(before.agents[path], "and")
        yield Sentence(path, f"The procedure {before[path].name} is removed from {agents}.")
    for path, procedure in after.items():
        agents = listed(after.agents[path], "and")
        if path not in before.agents:
            texts = [f"New procedure for {agents}: {procedure.name}.", *_whole(procedure)]
        elif path in before and (texts := list(_changes(before[path], procedure))):
            texts.append(f"This procedure is used by {agents}.")
        else:
            continue
        yield from (Sentence(path, text) for text in texts)


def _whole(procedure: Procedure) -> Iterator[str]:
    yield wording.sentence(f"it starts when: {shown(procedure.when)}")
    for number, step in enumerate(procedure.steps, start=1):
        yield f"Step {number}, {step.id}: {_whole_step(procedure, step)}"


def _whole_step(procedure: Procedure, step: ProcedureStep) -> str:
    phrases = [_action(step), *(f"{label}: {text}" for label, text in _details(procedure, step))]
    return " ".join(map(wording.sentence, phrases))


def _changes(before: Procedure, after: Procedure) -> Iterator[str]:
    if before.name != after.name:
        yield f"It is now named {after.name}. It was {before.name}."
    if before.when != after.when:
        yield _changed("when it starts", shown(before.when), shown(after.when))
    if before.steps[0].id != after.steps[0].id:
        yield f"It now begins with the step {after.steps[0].id}. It began with {before.steps[0].id}."
    for step in before.steps:
        if step.id not in after.by_id:
            yield wording.sentence(f"the step {step.id} is removed. It was to {wording.step_phrase(step)}")
    for step in after.steps:
        earlier = before.by_id.get(step.id)
        if earlier is None:
            yield f"New step, {step.id}: {_whole_step(after, step)}"
        elif earlier.kind != step.kind:
            was = wording.sentence(f"it was to {wording.step_phrase(earlier)}")
            yield f"The step {step.id} is replaced. {was} Now: {_whole_step(after, step)}"
        else:
            old, new = ({"the tool": each.call or ""} for each in (earlier, step))
            old |= _details(before, earlier)
            new |= _details(after, step)
            for label in {**new, **old}:
                if old.get(label) != new.get(label):
                    yield _changed(f"step {step.id}, {label}", old.get(label), new.get(label))
    kept = [step_id for step_id in after.by_id if step_id in before.by_id]
    if kept != [step_id for step_id in before.by_id if step_id in after.by_id]:
        yield f"The steps are now in this order: {', '.join(after.by_id)}."


def _changed(label: str, old: str | None, new: str | None) -> str:
    if old is None:
        return wording.sentence(f"{label}: set to {new}")
    now = "removed" if new is None else f"now {new}"
    return f"{wording.sentence(f'{label}: {now}')} {wording.sentence(f'it was: {old}')}"


def _action(step: ProcedureStep) -> str:
    return f"call {step.call}" if step.call else wording.KIND_LABELS[step.kind]


def _details(procedure: Procedure, step: ProcedureStep) -> Iterator[Detail]:
    for name, value in (step.collect or {}).items():
        yield from _value_details(name, value)
    if step.instructions:
        yield "the model's instructions", shown(step.instructions)
    if step.tools:
        yield "tools that the model may call", listed(step.tools, "and")
    yield from _by_language("the question", step.ask)
    for name, written in step.arguments.items():
        yield f"the input {shown(name)}", wording.argument_phrase(written)
    if step.confirm:
        yield "confirmation", wording.CONFIRM_PHRASES[step.confirm]
    yield from _by_language("the words to confirm", step.summary)
    if step.if_declined:
        yield "after a no", wording.target_phrase(step.if_declined)
    yield from _by_language("the words", step.say)
    if step.hand_over:
        yield "the reason for staff", shown(step.hand_over.reason)
    else:
        yield "what follows", "; ".join(wording.exit_phrases(procedure, step))


def _value_details(name: str, value: Value) -> Iterator[Detail]:
    ids = [option.id for option in value.options]
    yield f"the value {name}", f"one of {listed(map(shown, ids))}" if ids else wording.type_phrase(value)
    if value.about:
        yield f"the meaning of {name}", shown(value.about)
    for option in value.options:
        yield from _by_language(f"the button for {shown(option.id)} as {name}", option.label)
    if source := value.options_from:
        yield f"the item's field that becomes {name}", shown(source.id)
        yield from _by_language(f"each button for {name}", source.label)


def _by_language(label: str, words: str | dict[str, str] | None) -> Iterator[Detail]:
    if isinstance(words, str):
        yield label, shown(words)
    elif words:
        yield from ((f"{label} in {language_name(tag)}", shown(text)) for tag, text in words.items())
