"""Takes one-time codes out of a customer's message, and gives them to an identifying tool."""

from functools import partial
from typing import Any

from agents_app.engine.identity import codes
from agents_app.engine.offload import offload
from agents_app.engine.orchestrator.journal import Journal
from agents_app.engine.templates import only_reference
from agents_app.engine.tools import Tool, ToolContractError

_NOT_KEPT = "A one-time code is kept only for the message that brings it. Ask the customer to type it again."


async def take_codes(journal: Journal, text: str, question: str) -> str:
    """Hide the message's codes from every model, and return the text to store."""
    finder = journal.runtime.codes
    if finder is None:
        return text
    is_possible = journal.assurance != "strong"
    find = partial(
        finder.find, text, question, is_asked=_procedure_asks_for_code(journal), is_possible=is_possible
    )
    spans = await offload(find, size=len(text) + len(question))
    markers: dict[str, str] = {}
    parts, position = [], 0
    for start, end in spans:
        stored = text[start:end]
        if not finder.may_store:
            code = codes.plain(stored)
            stored = markers.setdefault(code, codes.marker(journal.state.turns, len(markers) + 1))
            journal.held_codes[stored] = code
        finder.hide(journal.context.masker, stored)
        parts += [text[position:start], stored]
        position = end
    return "".join([*parts, text[position:]])


def _procedure_asks_for_code(journal: Journal) -> bool:
    """Whether the current step collects a value that is passed to an identifying tool as its code."""
    run, step = journal.state.running_procedure, journal.procedure_step
    if run is None or step is None:
        return False
    missing = {name for name in step.collect or () if name not in run.values}
    registry = journal.runtime.registry
    return any(
        (name := only_reference(written)) in missing
        and (codes.is_code_name(parameter) or codes.is_code_name(str(name)))
        for each in journal.procedures[run.name].steps
        if each.call and registry[each.call].identifies
        for parameter, written in each.arguments.items()
    )


def arguments_to_run(journal: Journal, tool: Tool, args: dict[str, Any]) -> dict[str, Any]:
    """An identifying tool's validated arguments, with the codes themselves. They must not be stored."""
    filled = codes.with_codes(args, journal.held_codes, journal.state.placeholders)
    if codes.has_marker(filled):
        raise ToolContractError(_NOT_KEPT)
    try:
        return tool.validate(filled)
    except ToolContractError as error:
        raise ToolContractError(codes.without_codes(str(error), journal.held_codes)) from None


def arguments_to_store(journal: Journal, tool: Tool, args: dict[str, Any]) -> dict[str, Any]:
    """An identifying tool's validated arguments, in which a marker stays a marker."""
    validated = arguments_to_run(journal, tool, args)
    return validated | {name: value for name, value in args.items() if codes.has_marker(value)}
