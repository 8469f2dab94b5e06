"""What a check finds, and the places in a procedure's file that checks point to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from agents_app.engine.config import Document, KeyPath
from agents_app.engine.config.document import leaves
from agents_app.engine.procedures.schema import Branch, OptionSource, Procedure, ProcedureStep
from agents_app.engine.templates import references_in


@dataclass(frozen=True, slots=True)
class Fault:
    at: KeyPath
    message: str
    is_warning: bool = False


def warning(at: KeyPath, message: str) -> Fault:
    return Fault(at, message, is_warning=True)


def report(document: Document, faults: Iterable[Fault]) -> bool:
    """Report each fault at its line, and return whether any was an error."""
    has_errors = False
    for fault in faults:
        (document.warn if fault.is_warning else document.error)(fault.at, fault.message)
        has_errors |= not fault.is_warning
    return has_errors


def placed_steps(procedure: Procedure) -> Iterator[tuple[KeyPath, ProcedureStep]]:
    return ((("steps", index), step) for index, step in enumerate(procedure.steps))


def placed_branches(procedure: Procedure) -> Iterator[tuple[KeyPath, Branch]]:
    for at, step in placed_steps(procedure):
        yield from (((*at, "next", index), branch) for index, branch in enumerate(step.branches))


@dataclass(frozen=True, slots=True)
class Use:
    """A place where a step uses a value or a result."""

    at: KeyPath
    step: ProcedureStep
    reference: str
    #: Set if the use is a branch's test, which is made once the step is done.
    branch: Branch | None = None
    #: Set if the use is as the list that options are made from.
    options: OptionSource | None = None


def templates_of(at: KeyPath, step: ProcedureStep) -> Iterator[tuple[KeyPath, str]]:
    """Each text of a step in which a name in braces stands for a value or a result."""
    written = {"ask": step.ask, "summary": step.summary, "say": step.say, "with": step.arguments}
    reason = {"hand_over": {"reason": step.hand_over.reason}} if step.hand_over else {}
    return ((place, text) for place, text in leaves({**written, **reason}, at) if isinstance(text, str))


def uses_in(procedure: Procedure) -> Iterator[Use]:
    for at, step in placed_steps(procedure):
        for place, template in templates_of(at, step):
            yield from (Use(place, step, reference) for reference in references_in(template))
        for name, value in (step.collect or {}).items():
            if options := value.options_from:
                yield Use(
                    (*at, "collect", name, "options_from", "from"), step, options.source, options=options
                )
        for index, branch in enumerate(step.branches):
            if branch.subject:
                yield Use((*at, "next", index, "if"), step, branch.subject, branch)
