"""Takes one-time codes out of a customer's message, and gives them to an identifying tool."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from agents_app.engine.identity import codes
from agents_app.engine.offload import offload
from agents_app.engine.orchestrator.journal import Journal
from agents_app.engine.prompting import last_from_bank
from agents_app.engine.templates import only_reference
from agents_app.engine.tools import Tool, ToolContractError

_NOT_KEPT = "That one-time code is no longer kept. Ask the customer to type it again."
_NOT_FOR_THIS_TOOL = (
    "The value of {name} was taken for a one-time code, which this tool cannot have. If it is something "
    "else, ask the customer to type it again with what it is, such as its currency."
)
#: A request for a code stays open for this many more of the customer's messages.
_OPEN_FOR = 2
#: How many codes are kept for a later turn.
_MOST_KEPT = 5


async def take_codes(journal: Journal, text: str) -> str:
    """Hide the message's codes from every model, and return the text to store."""
    finder = journal.runtime.codes
    if finder is None:
        return text
    context = _context(journal)
    size = sum(map(len, (text, context.question, *context.earlier)))
    markers: dict[str, str] = {}
    parts, position = [], 0
    for found in await offload(partial(finder.find, text, context), size=size):
        stored = text[found.start : found.end]
        if not (finder.may_store and found.is_guess) or found.is_joined(text):
            stored = markers.setdefault(
                codes.plain(stored), codes.marker(journal.state.turns, len(markers) + 1)
            )
        finder.hide(journal.context.masker, stored)
        parts += [text[position : found.start], stored]
        position = found.end
    journal.held_codes |= {marker: code for code, marker in markers.items()}
    if markers:
        kept = list(journal.held_codes.items())[-_MOST_KEPT:] if finder.may_store else []
        journal.state.unchecked_codes = dict(kept)
    return "".join([*parts, text[position:]])


def _context(journal: Journal) -> codes.CodeContext:
    history, failures = journal.context.history, journal.state.failed_attempts
    answers = [index for index, entry in enumerate(history) if entry.role == "user"][-_OPEN_FOR:]
    last_message_at = history[answers[-1]].at if answers else None
    since_then = history[answers[-1] :] if answers else []
    tools = (journal.runtime.registry.get(entry.name or "") for entry in since_then)
    awaited = _awaited_values(journal)
    is_collected = any(_is_passed_as_code(journal, name) for name in awaited)
    return codes.CodeContext(
        question=last_from_bank(history),
        earlier=[last_from_bank(history[:index]) for index in answers],
        is_needed=journal.assurance != "strong",
        is_collected=is_collected,
        awaits_other_value=bool(awaited) and not is_collected,
        was_just_checked=any(tool and tool.identifies for tool in tools),
        has_just_failed=bool(failures and last_message_at and failures[-1] >= last_message_at),
    )


def _awaited_values(journal: Journal) -> list[str]:
    run, step = journal.state.running_procedure, journal.procedure_step
    return [name for name in step.collect or () if name not in run.values] if run and step else []


def _is_passed_as_code(journal: Journal, value: str) -> bool:
    """Whether the running procedure passes this value of its own to an identifying tool, as the code."""
    run, registry = journal.state.running_procedure, journal.runtime.registry
    return run is not None and any(
        only_reference(written) == value and (codes.is_code_name(parameter) or codes.is_code_name(value))
        for step in journal.procedures[run.name].steps
        if step.call and registry[step.call].identifies
        for parameter, written in step.arguments.items()
    )


def refuse_markers(args: Mapping[str, Any]) -> None:
    """A tool that does not identify must not run with a marker in place of an amount or an id."""
    if name := next((name for name, value in args.items() if codes.is_marker(value)), None):
        raise ToolContractError(_NOT_FOR_THIS_TOOL.format(name=name))


def forget_once_used(journal: Journal, args: Mapping[str, Any]) -> None:
    """An identifying tool is about to get these arguments. Later turns need the codes no more."""
    if codes.has_marker(args):
        journal.state.unchecked_codes = {}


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
