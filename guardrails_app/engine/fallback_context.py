"""Memory for steps that come with no `TurnContext`, as when a bank emits them on a bus of its own."""

import json
from collections import OrderedDict

from agents_app.engine.bridge.types import Message
from agents_app.engine.state import TurnContext
from audit_app.engine.steps import Step

MAX_SESSIONS = 10_000
MAX_HISTORY = 100


class FallbackContexts:
    """Call limits, grounding and contact caps need a past. This keeps one for the latest conversations."""

    def __init__(self) -> None:
        self._contexts: OrderedDict[str, TurnContext] = OrderedDict()

    def context(self, step: Step) -> TurnContext:
        return self._contexts.get(step.session_id) or TurnContext()

    def remember(self, step: Step, context: TurnContext) -> None:
        """Note a step that was allowed."""
        self._contexts[step.session_id] = context
        self._contexts.move_to_end(step.session_id)
        if len(self._contexts) > MAX_SESSIONS:
            self._contexts.popitem(last=False)
        state, history = context.state, context.history
        name, text = str(step.data.get("name", "")), str(step.data.get("text") or "")
        if step.type == "user_msg":
            history.append(Message(role="user", content=text))
        elif step.type == "tool_call":
            state.calls[name] = state.calls.get(name, 0) + 1
        elif step.type == "tool_result":
            content = json.dumps(step.data.get("result"), default=str)
            history.append(Message(role="tool", name=name, content=content, is_error="error" in step.data))
        elif step.type == "response":
            kind = "outreach" if step.labels.get("source") == "outreach" else ""
            history.append(Message(role="assistant", content=text, kind=kind))
            state.last_reply_at = step.at
        del history[:-MAX_HISTORY]
