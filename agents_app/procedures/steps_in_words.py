"""A procedure's steps in plain words, for `procedures/steps.html`."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.utils.translation import gettext as _

from agents_app.engine.languages import language_name
from agents_app.engine.procedures import wording
from agents_app.engine.procedures.schema import ProcedureStep
from agents_app.procedures.diagram import KIND_ICONS, Diagram

#: A label, and the lines beside it.
Fact = tuple[str, list[str]]


@dataclass(frozen=True)
class StepInWords:
    id: str
    kind: str
    icon: str
    facts: list[Fact]
    note: str


def steps_in_words(diagram: Diagram) -> list[StepInWords]:
    return [
        StepInWords(
            step.id,
            _(wording.KIND_LABELS[step.kind]),
            KIND_ICONS[step.kind],
            [(label, lines) for label, lines in _facts(diagram, step) if any(lines)],
            diagram.notes.get(step.id, ""),
        )
        for step in diagram.procedure.steps
    ]


def _facts(diagram: Diagram, step: ProcedureStep) -> Iterator[Fact]:
    values = (step.collect or {}).items()
    yield _("Asks for"), [wording.value_phrase(name, value, diagram.languages) for name, value in values]
    yield _("Exact question"), _by_language(step.ask)
    yield _("Instructions"), [step.instructions or ""]
    yield _("May also call"), [", ".join(step.tools)]
    yield _("Calls"), [step.call or ""]
    yield _("With"), [f"{name}: {wording.argument_phrase(each)}" for name, each in step.arguments.items()]
    yield _("First"), [wording.sentence(wording.CONFIRM_PHRASES[who]) for who in diagram.confirm_of(step)]
    yield _("They agree to"), _by_language(step.summary)
    yield _("Says"), _by_language(step.say)
    yield _("Staff are told"), [step.hand_over.reason if step.hand_over else ""]
    yield _("Then"), diagram.ways_on(step)


def _by_language(words: str | dict[str, str] | None) -> list[str]:
    if isinstance(words, dict):
        return [f"{language_name(tag)}: “{text.strip()}”" for tag, text in words.items()]
    return [f"“{words.strip()}”"] if words else []
