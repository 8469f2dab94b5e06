"""A conversation as the rules saw it at each step, rebuilt from its audit rows."""

import json
from dataclasses import replace

from agents_app.engine.bridge.types import Message, MessageKind, ToolCall
from agents_app.engine.knowledge.retrieved import ARTICLES_KEY
from agents_app.engine.orchestrator.results import AWAITING_CUSTOMER_RESULT, AWAITING_RESULT, NOT_RUN_RESULT
from agents_app.engine.orchestrator.retries import RETRIES_IN_A_TURN
from agents_app.engine.state import ConversationState, PendingApproval, TurnContext
from agents_app.engine.tools.results import reports_failure
from audit_app.engine.steps import AGENT_SOURCES, ResponseSource, Step, StepType
from guardrails_app.engine.guardrails import SECTION_OF, is_checked
from guardrails_app.engine.rule import Subject

#: The steps that rules check, and those that change what rules know.
STEP_TYPES = (
    *SECTION_OF,
    StepType.RESUME,
    StepType.APPROVAL_REQUEST,
    StepType.APPROVAL_DECISION,
    StepType.CONFIRMATION_REQUEST,
)
#: The outcomes of a tool call that mean that the tool ran.
_RAN = ("ok", "failed", "unknown")


class PastConversation:
    """For each step in order, call `subject` if the step is to be checked, and then call `advance`."""

    def __init__(self, timezone: str | None, history_turns: int) -> None:
        self.context = TurnContext(ConversationState(timezone=timezone), rehearsal=True)
        self._history_turns = history_turns
        #: The latest turn that had a retry, and how many it had.
        self._retries: tuple[int | None, int] = (None, 0)
        #: The latest call, until it has a result.
        self._open_call: Message | None = None
        #: The reply or call whose later attempts the changed rules would not have asked for.
        self._settled: tuple[object, ...] = ()

    def subject(self, step: Step) -> Subject | None:
        """The step as it was before any rule had acted on it."""
        if step.type == StepType.RESPONSE and step.data.get("said"):
            step = _without_said(step)
        if not is_checked(step) or (step.type == StepType.TOOL_RESULT and "result" not in step.data):
            return None
        if step.labels.get("scheduled") and step.labels.get("blocked") and self._was_queued(step):
            return None  # Refused at sending time. It was already compared when it was queued.
        self._set_agent(step)
        context = self.context
        context.retries_left = self._retries_left(step)
        if step.type == StepType.USER_MSG:
            self._set_language(step)
            context = replace(context, history=[*context.history, self._message(step, "user")])
        elif step.type == StepType.RESPONSE and _was_changed(step):
            text = str(step.data.get("text", ""))
            draft = text.partition("\n\n")[2] if step.labels.get("ai_disclosure") else text
            labels = {**step.labels, "scheduled": False}
            step = replace(step, data={**step.data, "text": step.data.get("draft", draft)}, labels=labels)
        return Subject(SECTION_OF[step.type], step, context)

    def said_before(self, step: Step) -> list[Subject]:
        """A procedure's words that went out at the start of this reply, if they held a provided value."""
        labels = {"source": ResponseSource.PROCEDURE}
        context = replace(self.context, retries_left=0)
        return [
            Subject("post", replace(step, data={"text": text}, labels=labels), context)
            for text in step.data.get("said_with_values", ())
        ]

    def settle(self, step: Step) -> None:
        """Note that the changed rules would not have retried this step, although the live ones did."""
        self._settled = _attempt_key(step)

    def is_needless_attempt(self, step: Step) -> bool:
        """Whether the model wrote this step only because of a retry that `settle` has ruled out."""
        return self._settled == _attempt_key(step)

    def advance(self, step: Step) -> None:
        """Add the step to the conversation as it really happened, whatever other rules would have done."""
        self._set_agent(step)
        state, history, blocked = self.context.state, self.context.history, step.labels.get("blocked")
        name = str(step.data.get("name", ""))
        if step.labels.get("retried"):
            self._retries = step.turn, self._retries_in(step.turn) + 1
        if step.type == StepType.USER_MSG:
            self._set_language(step)
            history.append(
                self._message(step, "user", MessageKind.BLOCKED if blocked else MessageKind.ORDINARY)
            )
            while history[0].turn < history[-1].turn - self._history_turns:
                del history[0]
        elif step.type == StepType.RESPONSE and not blocked:
            history.append(self._message(step, "assistant", _kind_of_reply(step)))
            if step.labels.get("source", ResponseSource.MODEL) in (*AGENT_SOURCES, ResponseSource.OUTREACH):
                state.last_reply_at = step.at
        elif step.type == StepType.TOOL_CALL:
            self._add_call(step)
        elif step.type == StepType.TOOL_RESULT:
            failed = bool(blocked) or "result" not in step.data
            content = json.dumps({"error": "There was no result."} if failed else step.data["result"])
            was_skipped = step.labels.get("outcome") == "not_run"
            self._add_result(step, NOT_RUN_RESULT if was_skipped else content, is_error=failed)
            if ARTICLES_KEY in step.data and not failed:
                history[-1].data[ARTICLES_KEY] = step.data[ARTICLES_KEY]
            state.succeeded[name] = not failed and not reports_failure(step.data["result"])
            if step.labels.get("outcome") in _RAN:
                state.calls[name] = state.calls.get(name, 0) + 1
        elif step.type == StepType.RESUME:
            resolution = str(step.data.get("resolution") or "")
            history.append(
                Message(
                    role="event", kind=MessageKind.RESUME, content=resolution, turn=step.turn or 0, at=step.at
                )
            )
        elif step.type == StepType.APPROVAL_REQUEST:
            waiting = PendingApproval(id="", agent=step.agent, tool=name, args={}, requested_at=step.at)
            state.pending.append(waiting)
            state.succeeded[name] = False
            self._add_result(step, AWAITING_RESULT)
        elif step.type == StepType.CONFIRMATION_REQUEST:
            state.succeeded[name] = False
            self._add_result(step, AWAITING_CUSTOMER_RESULT)
        elif step.type == StepType.APPROVAL_DECISION:
            decided = [each for each in state.pending if each.tool == step.labels.get("tool")][:1]
            state.pending = [each for each in state.pending if each not in decided]

    def _retries_in(self, turn: int | None) -> int:
        latest_turn, count = self._retries
        return count if turn == latest_turn else 0

    def _retries_left(self, step: Step) -> int:
        is_reply = (
            step.type == StepType.RESPONSE and step.labels.get("source", "model") == ResponseSource.MODEL
        )
        is_call = step.type == StepType.TOOL_CALL and not step.data.get("approved")
        return RETRIES_IN_A_TURN - self._retries_in(step.turn) if is_reply or is_call else 0

    def _add_call(self, step: Step) -> Message:
        """The log has the bound arguments too. They are left out, since no model may see them."""
        bound = {step.customer_ref, step.session_id}
        args = {
            name: value
            for name, value in (step.data.get("args") or {}).items()
            if not (isinstance(value, str | int) and str(value) in bound)
        }
        call = ToolCall(id=str(step.data.get("call_id", "")), name=str(step.data.get("name", "")), args=args)
        request = self._message(step, "assistant", _kind_of_call(step), tool_calls=[call])
        self.context.history.append(request)
        if step.type == StepType.TOOL_CALL:
            self._open_call = request
        return request

    def _add_result(self, step: Step, content: str, *, is_error: bool = False) -> None:
        """A call that was invalid, skipped or answered from an earlier result has no row of its own."""
        request = self._open_call
        if request and (request.turn, request.tool_calls[0].name) == (step.turn or 0, step.data.get("name")):
            self._open_call = None
        else:
            request = self._add_call(step)
        [call] = request.tool_calls
        answers = {"name": call.name, "tool_call_id": call.id, "content": content, "is_error": is_error}
        self.context.history.append(self._message(step, "tool", request.kind, **answers))

    def _set_language(self, step: Step) -> None:
        if language := step.data.get("language"):
            self.context.state.language = str(language)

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
    def _message(step: Step, role: str, kind: str = "", **more: object) -> Message:
        fields = {
            "role": role,
            "kind": kind,
            "content": str(step.data.get("text", "")),
            "agent": step.agent,
            "turn": step.turn or 0,
            "at": step.at,
            "data": {"choice": step.data["choice"]} if "choice" in step.data else {},
        }
        return Message.model_validate(fields | more)


def _kind_of_call(step: Step) -> MessageKind:
    if step.data.get("approved"):
        return MessageKind.APPROVED
    if step.data.get("confirmed"):
        return MessageKind.CONFIRMED
    return MessageKind.PROCEDURE_CALL if "procedure_step" in step.data else MessageKind.ORDINARY


def _kind_of_reply(step: Step) -> str:
    source = str(step.labels.get("source", ResponseSource.MODEL))
    if source == ResponseSource.MODEL:
        return MessageKind.ORDINARY
    return MessageKind.SCRIPTED if source in AGENT_SOURCES or step.data.get("said") else source


def _without_said(step: Step) -> Step:
    """The reply without the procedure's words before it, which the rules had checked by themselves."""
    text = str(step.data.get("text", "")).partition("\n\n".join([*step.data["said"], ""]))[2]
    labels = {name: value for name, value in step.labels.items() if name != "ai_disclosure"}
    if labels.get("source") == ResponseSource.NOTICE:  # No rule checks the notice, but the hours apply.
        labels |= {"source": ResponseSource.PROCEDURE, "approved_words": True}
    return replace(step, data={**step.data, "text": text}, labels=labels)


def _attempt_key(step: Step) -> tuple[object, ...]:
    """The same for every attempt at one reply, or at a call to one tool."""
    return step.turn, step.type, step.data.get("name"), step.labels.get("source")


def _was_changed(step: Step) -> bool:
    """Whether text was added after the rules ran, or the windows and caps were left until sending."""
    return "draft" in step.data or "ai_disclosure" in step.labels or "scheduled" in step.labels
