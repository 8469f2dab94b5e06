"""How a conversation's tool calls ended."""

from typing import Literal

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.orchestrator.results import AWAITING_CUSTOMER_RESULT, AWAITING_RESULT
from agents_app.engine.prompting import to_json
from agents_app.engine.state import TurnContext
from agents_app.engine.tools.results import reports_failure
from guardrails_app.engine.authors import is_procedure_command
from guardrails_app.engine.fields import result_of
from guardrails_app.engine.past_calls import past_calls
from guardrails_app.engine.rule import Subject

#: `failed` also covers a call that was refused or denied, whose result was withheld, or that was cut short.
CallOutcome = Literal["succeeded", "failed", "awaiting approval", "not confirmed", "none"]
#: How much of a call's arguments a judge is shown.
_MAX_ARGUMENT_CHARACTERS = 500


def _outcome_of(result: Message) -> CallOutcome:
    if result.content == AWAITING_RESULT:
        return "awaiting approval"
    if result.content == AWAITING_CUSTOMER_RESULT:
        return "not confirmed"
    return "failed" if result.is_error or reports_failure(result_of(result)) else "succeeded"


def latest_outcome(tool: str, context: TurnContext) -> CallOutcome:
    """How the conversation's latest call to the tool ended."""
    state = context.state
    if any(waiting.tool == tool for waiting in state.pending):
        return "awaiting approval"
    latest = next(
        (each for each in reversed(context.history) if each.role == "tool" and each.name == tool), None
    )
    if latest and latest.content == AWAITING_CUSTOMER_RESULT:
        return "not confirmed"
    if tool in state.succeeded:
        return "succeeded" if state.succeeded[tool] else "failed"
    # A state that an earlier release stored, or that no turn made, has no record of outcomes.
    if latest:
        return "succeeded" if _outcome_of(latest) == "succeeded" else "failed"
    return "none"


def entries_of_turn(subject: Subject) -> list[Message]:
    """The history of the turn that the step belongs to."""
    history = subject.context.history
    if subject.step.turn is not None:
        return [entry for entry in history if entry.turn == subject.step.turn]
    asked_at = max((index for index, entry in enumerate(history) if entry.role == "user"), default=0)
    return history[asked_at:]


def render_calls(subject: Subject) -> str:
    """For a judge: each call of the turn with its outcome, then each other tool's latest. Fence it."""
    context, turn = subject.context, entries_of_turn(subject)
    # Starting a procedure or giving it values does nothing at the bank, so a judge must not count it.
    calls = [call for call in past_calls(context.history) if not is_procedure_command(call.tool, context)]
    in_turn = set(map(id, turn))
    calls_now = [call for call in calls if id(call.result) in in_turn]
    for call in calls_now:  # A result may show that a value among the arguments is personal.
        context.masker.learn_result(call.result.content)
    lines = []
    for call in calls_now:
        line = to_json(call.tool)
        # `validated` may hold the bound arguments, which no model may see.
        if call.written and call.result.kind != MessageKind.APPROVED:
            line += f" with {to_json(context.masker.mask_data(call.written))[:_MAX_ARGUMENT_CHARACTERS]}"
        lines.append(f"- {line}: {_outcome_of(call.result)}")
    used = [
        *context.state.succeeded,
        *(waiting.tool for waiting in context.state.pending),
        *(call.tool for call in calls if call.tool),
    ]
    used_now = {call.tool for call in calls_now}
    earlier = [
        f"- {to_json(tool)}: {latest_outcome(tool, context)}"
        for tool in dict.fromkeys(used)
        if tool not in used_now and not is_procedure_command(tool, context)
    ]
    return "\n".join(
        [
            "Calls in this turn:",
            *(lines or ["none"]),
            "Latest call of each other tool:",
            *(earlier or ["none"]),
        ]
    )
