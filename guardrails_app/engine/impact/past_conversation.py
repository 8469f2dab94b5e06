"""A conversation as the rules saw it at each step, rebuilt from its audit rows."""

import json
from dataclasses import replace

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.state import ConversationState, PendingApproval, TurnContext
from audit_app.engine.steps import ResponseSource, Step, StepType
from guardrails_app.engine.guardrails import SECTION_OF, is_checked
from guardrails_app.engine.rule import Subject

#: The steps that rules check, and those that change what rules know.
STEP_TYPES = (*SECTION_OF, StepType.RESUME, StepType.APPROVAL_REQUEST, StepType.APPROVAL_DECISION)
#: The outcomes of a tool call that mean that the tool ran.
_RAN = ("ok", "failed", "unknown")


class PastConversation:
    """For each step in order, call `subject` if the step is to be checked, and then call `advance`."""

    def __init__(self, timezone: str | None, history_turns: int) -> None:
        self.context = TurnContext(ConversationState(timezone=timezone), rehearsal=True)
        self._history_turns = history_turns

    def subject(self, step: Step) -> Subject | None:
        """The step as it was before any rule had acted on it."""
        if not is_checked(step) or (step.type == StepType.TOOL_RESULT and "result" not in step.data):
            return None
        if step.labels.get("scheduled") and step.labels.get("blocked") and self._was_queued(step):
            return None  # Refused at sending time. It was already compared when it was queued.
        self._set_agent(step)
        context = self.context
        if step.type == StepType.USER_MSG:
            history = [*context.history, self._message(step, "user")]
            context = TurnContext(context.state, history, context.masker, context.channel, rehearsal=True)
        elif step.type == StepType.RESPONSE and _was_changed(step):
            text = str(step.data.get("text", ""))
            draft = text.partition("\n\n")[2] if step.labels.get("ai_disclosure") else text
            labels = {**step.labels, "scheduled": False}
            step = replace(step, data={**step.data, "text": step.data.get("draft", draft)}, labels=labels)
        return Subject(SECTION_OF[step.type], step, context)

    def advance(self, step: Step) -> None:
        """Add the step to the conversation as it really happened, whatever other rules would have done."""
        self._set_agent(step)
        state, history, blocked = self.context.state, self.context.history, step.labels.get("blocked")
        name = str(step.data.get("name", ""))
        if step.type == StepType.USER_MSG:
            history.append(
                self._message(step, "user", MessageKind.BLOCKED if blocked else MessageKind.ORDINARY)
            )
            while history[0].turn < history[-1].turn - self._history_turns:
                del history[0]
        elif step.type == StepType.RESPONSE and not blocked:
            source = str(step.labels.get("source", ResponseSource.MODEL))
            kind = MessageKind.ORDINARY if source == ResponseSource.MODEL else source
            history.append(self._message(step, "assistant", kind))
            if source in (ResponseSource.MODEL, ResponseSource.OUTREACH):
                state.last_reply_at = step.at
        elif step.type == StepType.TOOL_RESULT:
            failed = bool(blocked) or "result" not in step.data
            content = json.dumps({"error": "There was no result."} if failed else step.data["result"])
            history.append(
                Message(role="tool", name=name, content=content, is_error=failed, turn=step.turn or 0)
            )
            if step.labels.get("outcome") in _RAN:
                state.calls[name] = state.calls.get(name, 0) + 1
        elif step.type == StepType.RESUME:
            resolution = str(step.data.get("resolution") or "")
            history.append(
                Message(role="event", kind=MessageKind.RESUME, content=resolution, turn=step.turn or 0)
            )
        elif step.type == StepType.APPROVAL_REQUEST:
            waiting = PendingApproval(id="", agent=step.agent, tool=name, args={}, requested_at=step.at)
            state.pending.append(waiting)
        elif step.type == StepType.APPROVAL_DECISION:
            decided = [each for each in state.pending if each.tool == step.labels.get("tool")][:1]
            state.pending = [each for each in state.pending if each not in decided]

    def _was_queued(self, step: Step) -> bool:
        same = (MessageKind.OUTREACH, step.turn, step.data.get("text"))
        return any((each.kind, each.turn, each.content) == same for each in self.context.history)

    def _set_agent(self, step: Step) -> None:
        state = self.context.state
        if step.agent != state.agent:
            state.agent = step.agent
            if step.agent not in state.held_by:
                state.held_by.append(step.agent)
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
    """Whether text was added after the rules ran, or the windows and caps were left until sending."""
    return "draft" in step.data or "ai_disclosure" in step.labels or "scheduled" in step.labels
