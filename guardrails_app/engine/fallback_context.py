"""Supplies a `TurnContext` for steps that have none, as when a bank emits steps on its own bus."""

import json
from collections import OrderedDict
from uuid import uuid4

from agents_app.engine.bridge.types import Message, MessageKind, ToolCall
from agents_app.engine.state import TurnContext
from audit_app.engine.steps import ResponseSource, Step, StepType

MAX_SESSIONS = 10_000
MAX_HISTORY = 200


class FallbackContexts:
    """Keeps the history of recent conversations, which call limits, grounding and contact caps need."""

    def __init__(self) -> None:
        self._contexts: OrderedDict[str, TurnContext] = OrderedDict()

    def context(self, step: Step) -> TurnContext:
        return self._contexts.get(step.session_id) or TurnContext()

    def remember(self, step: Step, context: TurnContext) -> None:
        """Add a step that was allowed to its conversation's history."""
        self._contexts[step.session_id] = context
        self._contexts.move_to_end(step.session_id)
        if len(self._contexts) > MAX_SESSIONS:
            self._contexts.popitem(last=False)
        state, history = context.state, context.history
        name, text = str(step.data.get("name", "")), str(step.data.get("text") or "")
        if step.type == StepType.USER_MSG:
            history.append(Message(role="user", content=text))
        elif step.type == StepType.TOOL_CALL:
            state.calls[name] = state.calls.get(name, 0) + 1
            call = ToolCall(id=uuid4().hex, name=name, args=step.data.get("args") or {})
            history.append(Message(role="assistant", tool_calls=[call]))
        elif step.type == StepType.TOOL_RESULT:
            content = json.dumps(step.data.get("result"), default=str)
            result = Message(role="tool", name=name, content=content, is_error="error" in step.data)
            result.tool_call_id = _unanswered_call(history, name)
            history.append(result)
        elif step.type == StepType.RESPONSE:
            is_outreach = step.labels.get("source") == ResponseSource.OUTREACH
            kind = MessageKind.OUTREACH if is_outreach else MessageKind.ORDINARY
            history.append(Message(role="assistant", content=text, kind=kind))
            state.last_reply_at = step.at
        del history[:-MAX_HISTORY]


def _unanswered_call(history: list[Message], tool: str) -> str | None:
    """The id of the latest call to the tool that has no result."""
    answered = {entry.tool_call_id for entry in history}
    calls = (call for entry in reversed(history) for call in entry.tool_calls)
    return next((call.id for call in calls if call.name == tool and call.id not in answered), None)
