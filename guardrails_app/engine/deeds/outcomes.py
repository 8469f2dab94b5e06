"""How a conversation's tool calls ended."""

from typing import Literal

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.orchestrator.results import AWAITING_RESULT
from agents_app.engine.prompting import to_json
from agents_app.engine.state import TurnContext
from agents_app.engine.tools.results import reports_failure
from guardrails_app.engine.fields import result_of
from guardrails_app.engine.rule import Subject

#: `failed` also covers a call that was refused or denied, whose result was withheld, or that was cut short.
CallOutcome = Literal["succeeded", "failed", "awaiting approval", "none"]
#: How much of a call's arguments a judge is shown.
_MAX_ARGUMENT_CHARACTERS = 500


def _outcome_of(result: Message) -> CallOutcome:
    if result.content == AWAITING_RESULT:
        return "awaiting approval"
    return "failed" if result.is_error or reports_failure(result_of(result)) else "succeeded"


def latest_outcome(tool: str, context: TurnContext) -> CallOutcome:
    """How the conversation's latest call to the tool ended."""
    state = context.state
    if any(waiting.tool == tool for waiting in state.pending):
        return "awaiting approval"
    if tool in state.succeeded:
        return "succeeded" if state.succeeded[tool] else "failed"
    # A state that an earlier release stored, or that no turn made, has no record of outcomes.
    for entry in reversed(context.history):
        if entry.role == "tool" and entry.name == tool:
            return "succeeded" if _outcome_of(entry) == "succeeded" else "failed"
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
    # An approved call holds the bound arguments, which no model may see.
    requests = (entry for entry in turn if entry.kind != MessageKind.APPROVED)
    arguments = {call.id: call.args for entry in requests for call in entry.tool_calls}
    results = [entry for entry in turn if entry.role == "tool"]
    for result in results:  # A result may show that a value among the arguments is personal.
        context.masker.learn_result(result.content)
    lines = []
    for result in results:
        call = to_json(result.name)
        if args := arguments.get(result.tool_call_id or ""):
            call += f" with {to_json(context.masker.mask_data(args))[:_MAX_ARGUMENT_CHARACTERS]}"
        lines.append(f"- {call}: {_outcome_of(result)}")
    used = [
        *context.state.succeeded,
        *(waiting.tool for waiting in context.state.pending),
        *(entry.name for entry in context.history if entry.role == "tool" and entry.name),
    ]
    used_now = {result.name for result in results}
    earlier = [
        f"- {to_json(tool)}: {latest_outcome(tool, context)}"
        for tool in dict.fromkeys(used)
        if tool not in used_now
    ]
    return "\n".join(
        [
            "Calls in this turn:",
            *(lines or ["none"]),
            "Latest call of each other tool:",
            *(earlier or ["none"]),
        ]
    )
