"""A rule with `action: retry` has the model write a reply or a call again, before a person is called."""

from typing import Any, NamedTuple

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.bus import HookResults
from agents_app.engine.prompting import to_json
from audit_app.engine.steps import Check

#: How often in one turn the model may try again. After that, the policy's `on_violation` applies.
RETRIES_IN_A_TURN = 2

_REPLY_OBJECTION = (
    "Your last reply was not sent. The customer has not seen it.\n{reasons}\n"
    "Write it again without that fault, calling a tool first if you need one. "
    "Do not repeat a call that has succeeded, and do not mention this note."
)
_CALL_OBJECTION = "This call was not run, because it broke a rule of the bank's.\n{reasons}"


class RetryNeeded(Exception):
    """A rule refused a reply or a call, and the model may try again."""

    def __init__(self, results: HookResults) -> None:
        objections = [check for check in results.step.checks if check.outcome == "retry"]
        self._reasons = "\n".join(map(_list_item, objections))

    @property
    def about_reply(self) -> str:
        """What the model is told about a refused reply."""
        return _REPLY_OBJECTION.format(reasons=self._reasons)

    @property
    def about_call(self) -> str:
        """What the model is given as the result of a refused call."""
        return _CALL_OBJECTION.format(reasons=self._reasons)


def _list_item(objection: Check) -> str:
    reason = objection.reason.rstrip(".") or "One of the bank's checks refused it"
    return f"- {reason}. {objection.detail}".strip()


class SucceededCall(NamedTuple):
    tool: str
    args: dict[str, Any]
    call_id: str
    #: The result, as JSON.
    result: str


class RetriedDrafts:
    """One turn's refused replies and calls, with the objection to each.

    The objections and the refused replies are not history: only the model sees them, and only in this turn.
    """

    def __init__(self) -> None:
        #: How many replies and calls have been sent back to the model.
        self.count = 0
        self._by_position: dict[int, list[Message]] = {}
        self._call_objections: dict[str | None, str] = {}
        self._succeeded: list[SucceededCall] = []
        self._reusable = 0

    def add(self, history: list[Message], draft: str, objection: str) -> None:
        self.count += 1
        turn = history[-1].turn
        self._by_position.setdefault(len(history), []).extend(
            (
                Message(role="assistant", content=draft, turn=turn),
                Message(role="event", kind=MessageKind.OBJECTION, content=objection, turn=turn),
            )
        )

    def add_call(self, tool_call_id: str, objection: str) -> None:
        self.count += 1
        self._call_objections[tool_call_id] = objection

    def merged_into(self, history: list[Message]) -> list[Message]:
        """The history, with each draft and each objection at the place where it was written."""
        if not self.count:
            return history
        merged = [self._with_objection(entry) for entry in history]
        for position in sorted(self._by_position, reverse=True):
            merged[position:position] = self._by_position[position]
        return merged

    def _with_objection(self, entry: Message) -> Message:
        objection = self._call_objections.get(entry.tool_call_id)
        if objection is None:
            return entry
        return entry.model_copy(update={"content": to_json({"error": objection})})

    def remember(self, call: SucceededCall) -> None:
        self._succeeded.append(call)

    def reuse_results(self) -> None:
        """Answer a repeat of any call so far with its result, even if there is no objection."""
        self._reusable = len(self._succeeded)

    def already_succeeded(self, tool: str, args: dict[str, Any]) -> SucceededCall | None:
        """After an objection: the latest call of this turn that succeeded with the same arguments."""
        reusable = self._succeeded if self.count else self._succeeded[: self._reusable]
        return next((call for call in reversed(reusable) if (call.tool, call.args) == (tool, args)), None)
