"""The tool calls in a conversation's history, each with its result."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.orchestrator.results import AWAITING_CUSTOMER_RESULT, AWAITING_RESULT, NOT_RUN_RESULT
from guardrails_app.engine.argument_sources.values import same_argument


class PastCall(NamedTuple):
    #: Where its result stands in the history.
    position: int
    result: Message
    #: The arguments that the tool's schema made of the call. They may lack the bound ones.
    validated: dict[str, Any]
    #: The arguments as the model or a procedure wrote them, without the bound ones. None if that is no
    #: longer in the history, as when a call was approved many turns later.
    written: dict[str, Any] | None
    #: Whether a procedure wrote them.
    by_procedure: bool

    @property
    def tool(self) -> str:
        return self.result.name or ""

    @property
    def given(self) -> dict[str, Any]:
        """Every argument that may have come from the model."""
        return self.validated if self.written is None else self.written

    @property
    def may_have_run(self) -> bool:
        return not is_waiting(self.result) and self.result.content != NOT_RUN_RESULT


def is_waiting(result: Message) -> bool:
    """Whether this only stands in for the result of a call that waits for staff or for the customer."""
    return result.content in (AWAITING_RESULT, AWAITING_CUSTOMER_RESULT)


def past_calls(history: Sequence[Message]) -> Iterator[PastCall]:
    """In the order in which they ended. A call that waited is there twice: as asked, and as run."""
    requested = {(entry.turn, call.id): call for entry in history for call in entry.tool_calls}
    waiting: list[PastCall] = []
    for position, result in enumerate(history):
        if result.role != "tool":
            continue
        request = requested.get((result.turn, result.tool_call_id or ""))
        args = request.args if request else {}
        validated = {**args, **result.data.get("validated", {})}
        call = PastCall(position, result, validated, args, result.kind == MessageKind.PROCEDURE_CALL)
        if result.kind in (MessageKind.APPROVED, MessageKind.CONFIRMED):
            asked = next((each for each in reversed(waiting) if _is_request_for(each, call)), None)
            call = call._replace(
                written=asked.written if asked else None, by_procedure=bool(asked and asked.by_procedure)
            )
        if is_waiting(result):
            waiting.append(call)
        yield call


def _is_request_for(asked: PastCall, run: PastCall) -> bool:
    if asked.tool != run.tool:
        return False
    if run.result.kind == MessageKind.CONFIRMED:  # Only one question is open at a time.
        return asked.result.content == AWAITING_CUSTOMER_RESULT
    return all(same_argument(value, run.validated.get(name)) for name, value in asked.validated.items())
