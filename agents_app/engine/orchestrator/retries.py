"""A rule with `action: retry` has the model write a reply or a call again, before a person is called."""

from agents_app.engine.bridge.types import Message, MessageKind
from agents_app.engine.bus import HookResults

#: How often in one turn the model may try again. After that, the policy's `on_violation` applies.
RETRIES_IN_A_TURN = 2

_REPLY_OBJECTION = (
    "Your last reply was not sent. The customer has not seen it.\n{reasons}\n"
    "Write it again without that fault, calling a tool first if you need one. Do not mention this note."
)
_CALL_OBJECTION = "This call was not run, because it broke a rule of the bank's.\n{reasons}"


class RetryNeeded(Exception):
    """A rule refused a reply or a call, and the model may try again."""

    def __init__(self, results: HookResults) -> None:
        objections = [check for check in results.step.checks if check.outcome == "retry"]
        self._reasons = "\n".join(f"- {each.reason}. {each.detail}".strip() for each in objections)

    @property
    def about_reply(self) -> str:
        """What the model is told about a refused reply."""
        return _REPLY_OBJECTION.format(reasons=self._reasons)

    @property
    def about_call(self) -> str:
        """What the model is given as the result of a refused call."""
        return _CALL_OBJECTION.format(reasons=self._reasons)


class RetriedDrafts:
    """One turn's refused replies, with the objection to each.

    They are not history: only the model sees them, and only in this turn.
    """

    def __init__(self) -> None:
        self._by_position: dict[int, list[Message]] = {}

    def add(self, history: list[Message], draft: str, objection: str) -> None:
        turn = history[-1].turn
        self._by_position.setdefault(len(history), []).extend(
            (
                Message(role="assistant", content=draft, turn=turn),
                Message(role="event", kind=MessageKind.OBJECTION, content=objection, turn=turn),
            )
        )

    def merged_into(self, history: list[Message]) -> list[Message]:
        """The history, with each draft and its objection at the place where it was written."""
        merged = list(history)
        for position in sorted(self._by_position, reverse=True):
            merged[position:position] = self._by_position[position]
        return merged
