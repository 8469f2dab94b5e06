"""A conversation as the rules saw it at each step, rebuilt from its audit rows."""

import json
from dataclasses import replace

from agents_app.engine.bridge.types import Message
from agents_app.engine.state import ConversationState, PendingApproval, TurnContext
from audit_app.engine.steps import Step
from guardrails_app.engine.guardrails import SECTION_OF, is_checked
from guardrails_app.engine.rule import Subject

#: The steps that rules check, and those that change what rules know.
STEP_TYPES = (*SECTION_OF, "resume", "approval_request", "approval_decision")
_RAN = ("ok", "failed", "unknown")


class PastConversation:
    """Give it each step in order: `subject` first, if the step is to be checked, then `advance`."""

    def __init__(self, timezone: str | None, history_turns: int) -> None:
        self.context = TurnContext(ConversationState(timezone=timezone), rehearsal=True)
        self._history_turns = history_turns

    def subject(self, step: Step) -> Subject | None:
        """The step as it was before any rule had acted on it."""
        if not is_checked(step) or (step.type == "tool_result" and "result" not in step.data):
            return None
        if step.labels.get("scheduled") and step.labels.get("blocked") and self._was_queued(step):
            return None  # Refused when its time came. It was looked at when it was queued.
        self._set_agent(step)
        context = self.context
        if step.type == "user_msg":
            history = [*context.history, self._message(step, "user")]
            context = TurnContext(context.state, history, context.masker, context.channel, rehearsal=True)
        elif step.type == "response" and _was_changed(step):
            text = str(step.data.get("text", ""))
            draft = text.partition("\n\n")[2] if step.labels.get("ai_disclosure") else text
            labels = {**step.labels, "scheduled": False}
            step = replace(step, data={**step.data, "text": step.data.get("draft", draft)}, labels=labels)
        return Subject(SECTION_OF[step.type], step, context)

    def advance(self, step: Step) -> None:
        """Take in what really happened, whatever other rules would have done."""
        self._set_agent(step)
        state, history, blocked = self.context.state, self.context.history, step.labels.get("blocked")
        name = str(step.data.get("name", ""))
        if step.type == "user_msg":
            history.append(self._message(step, "user", "blocked" if blocked else ""))
            while history[0].turn < history[-1].turn - self._history_turns:
                del history[0]
        elif step.type == "response" and not blocked:
            source = str(step.labels.get("source", "model"))
            history.append(self._message(step, "assistant", "" if source == "model" else source))
            if source in ("model", "outreach"):
                state.last_reply_at = step.at
        elif step.type == "tool_result":
            failed = bool(blocked) or "result" not in step.data
            content = json.dumps({"error": "There was no result."} if failed else step.data["result"])
            history.append(
                Message(role="tool", name=name, content=content, is_error=failed, turn=step.turn or 0)
            )
            if step.labels.get("outcome") in _RAN:
                state.calls[name] = state.calls.get(name, 0) + 1
        elif step.type == "resume":
            resolution = str(step.data.get("resolution") or "")
            history.append(Message(role="event", kind="resume", content=resolution, turn=step.turn or 0))
        elif step.type == "approval_request":
            waiting = PendingApproval(id="", agent=step.agent, tool=name, args={}, requested_at=step.at)
            state.pending.append(waiting)
        elif step.type == "approval_decision":
            decided = [each for each in state.pending if each.tool == step.labels.get("tool")][:1]
            state.pending = [each for each in state.pending if each not in decided]

    def _was_queued(self, step: Step) -> bool:
        same = ("outreach", step.turn, step.data.get("text"))
        return any((each.kind, each.turn, each.content) == same for each in self.context.history)

    def _set_agent(self, step: Step) -> None:
        state = self.context.state
        if step.agent != state.agent:
            state.agent = step.agent
            state.held_by += [] if step.agent in state.held_by else [step.agent]
            self.context.channel = str(step.labels.get("channel", ""))

    @staticmethod
    def _message(step: Step, role: str, kind: str = "") -> Message:
        fields = {
            "role": role,
            "kind": kind,
            "content": str(step.data.get("text", "")),
            "turn": step.turn or 0,
        }
        return Message.model_validate(fields)


def _was_changed(step: Step) -> bool:
    """Text was added after the rules ran, or the windows and caps were left to the moment of sending."""
    return "draft" in step.data or "ai_disclosure" in step.labels or "scheduled" in step.labels
