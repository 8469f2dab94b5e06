"""The buttons that a procedure offers, and what a press on one does."""

import re
from typing import Any, NamedTuple

from agents_app.engine.choices import Choice
from agents_app.engine.confirmations.pending import call_digest
from agents_app.engine.orchestrator.journal import Journal
from agents_app.engine.orchestrator.procedure_commands import provide
from agents_app.engine.procedures.run import ProcedureRun
from agents_app.engine.procedures.schema import Value
from agents_app.engine.procedures.values import options_of
from agents_app.engine.prompting import to_json

#: A choice with more options than this is asked in words alone. WhatsApp shows no more.
MAX_BUTTONS = 10
#: How many options are then listed in a procedure's question.
_MAX_LISTED = 30
#: Stands for the text of a message that has only a `choice` which no recent reply offered.
_UNKNOWN_BUTTON = "(a button)"
#: A short message with one small number, such as "2" or "option 2 please".
_ONE_NUMBER = re.compile(r"\D{0,20}(\d{1,2})\D{0,20}")


class _Button(NamedTuple):
    choice: Choice
    #: What a press provides.
    values: dict[str, Any]


def _buttons(journal: Journal) -> list[_Button]:
    """For the first value that the step lacks, or to go on after a question that went unanswered."""
    run, step = journal.state.running_procedure, journal.procedure_step
    if run is None or step is None or run.version != journal.procedures[run.name].version:
        return []
    offers: list[tuple[str, dict[str, Any]]] = []
    if run.waits_for == "go_ahead" and run.call_id:
        offers = [(journal.notice("label_continue"), {})]
    elif run.waits_for == "values":
        name, value = next(each for each in (step.collect or {}).items() if each[0] not in run.values)
        options = options_of(value, run, journal.context.preferred_languages)
        offers = [(label, {name: answer}) for answer, label in options] if len(options) <= MAX_BUTTONS else []
    # The id changes with anything that changes the question, so that an old button does nothing.
    question = f"{run.id} {step.id} {run.values} {run.repeats} {run.call_id}"
    return [_Button(Choice(call_digest(question, values), label), values) for label, values in offers]


def procedure_choices(journal: Journal) -> list[Choice]:
    return [button.choice for button in _buttons(journal)]


def options_without_buttons(journal: Journal, run: ProcedureRun, value: Value) -> str:
    """A line for each option, if there are too many for buttons."""
    labels = [label for _, label in options_of(value, run, journal.context.preferred_languages)]
    if len(labels) <= MAX_BUTTONS:
        return ""
    listed = labels if len(labels) <= _MAX_LISTED else [*labels[:_MAX_LISTED], "…"]
    return "\n".join(f"- {label}" for label in listed)


async def press(journal: Journal) -> bool:
    """Give the procedure the value of the button that was pressed. False if it offers no such button."""
    run = journal.state.running_procedure
    for button in _buttons(journal):
        if run and button.choice.id == journal.choice:
            await provide(journal, run, button.values, by="button")
            return True
    return False


def explain_number(journal: Journal, text: str) -> None:
    """Tell the model which option a typed number may mean. It cannot see how a channel listed them.

    The model decides, since the number may instead be part of a label or answer another question.
    """
    match = _ONE_NUMBER.fullmatch(text)
    if match is None:
        return
    number, offered = int(match[1]), _buttons(journal)
    if len(offered) > 1 and 1 <= number <= len(offered):
        journal.tell_model(
            f"The customer was shown a list of options. If they mean number {number} in it, "
            f"the value to provide is {to_json(offered[number - 1].values)}."
        )


def pressed_label(journal: Journal) -> str:
    """The text of the button that this turn's message names."""
    for entry in reversed(journal.context.history):
        for choice in entry.data.get("choices", ()):
            if choice["id"] == journal.choice:
                return str(choice["label"])
    return _UNKNOWN_BUTTON
