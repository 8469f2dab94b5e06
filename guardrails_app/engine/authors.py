"""Tells the customer's and the bank's own words from words that the model may have chosen."""

from collections.abc import Iterator
from typing import Any

from agents_app.engine.bridge.types import Message
from agents_app.engine.languages import versions
from agents_app.engine.procedures.model_tools import PROCEDURE_TOOLS
from agents_app.engine.procedures.schema import Procedure, references_in_data
from agents_app.engine.state import TurnContext
from agents_app.engine.templates import fill
from guardrails_app.engine.past_calls import PastCall


def _procedures(context: TurnContext) -> Iterator[Procedure]:
    """Those of every agent that has had the conversation."""
    for agent in context.state.held_by:
        yield from context.procedures.get(agent, {}).values()


def _option_labels(procedure: Procedure) -> Iterator[str]:
    for value in procedure.values.values():
        for option in value.options:
            yield from versions(option.label or option.id)


def is_customers_own(message: Message, context: TurnContext) -> bool:
    """Whether the customer typed the message, or pressed a button whose whole label the bank wrote."""
    if message.role != "user":
        return False
    if "choice" not in message.data:
        return True
    return any(message.content in _option_labels(procedure) for procedure in _procedures(context))


def is_procedure_command(tool: str | None, context: TurnContext) -> bool:
    """Where no agent has a procedure, a bank's own tool may have one of these names."""
    return tool in PROCEDURE_TOOLS and any(_procedures(context))


def models_arguments(call: PastCall, context: TurnContext) -> dict[str, Any]:
    """A call's arguments, without those whose value a procedure's file spells out."""
    if not call.by_procedure:
        return call.given
    steps = (step for procedure in _procedures(context) for step in procedure.steps if step.call == call.tool)
    fixed = [
        pair for step in steps for pair in step.arguments.items() if not any(references_in_data(pair[1]))
    ]
    return {name: value for name, value in call.given.items() if (name, value) not in fixed}


def approved_words(procedure: Procedure) -> Iterator[str]:
    """What a procedure says to customers, with a gap where each value goes."""
    for step in procedure.steps:
        for words in (step.ask, step.summary, step.say):
            yield from (fill(text, lambda _: " ; ") for text in versions(words or ""))
    yield from _option_labels(procedure)


def procedure_instructions(procedure: Procedure) -> Iterator[str]:
    """What a procedure tells the model."""
    yield procedure.when
    yield from (step.instructions for step in procedure.steps if step.instructions)
    yield from (value.about for value in procedure.values.values() if value.about)
