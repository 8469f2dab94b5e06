import pytest

from agents_app.engine.bridge.types import Message
from agents_app.engine.context_window.agent_view import fitted, within_limits
from agents_app.engine.limits import Limits
from agents_app.engine.masking import NoRedaction

ANSWERED = [(1, "user", ""), (1, "assistant", "")]


@pytest.mark.parametrize(
    ("entries", "kept"),
    [
        ([(2, "user", "")], [2]),
        ([(2, "user", ""), (3, "user", ""), (4, "user", "")], [2, 3, 4]),
        ([(2, "user", ""), (2, "assistant", "notice"), (3, "user", "")], [3]),
        ([(2, "user", ""), (2, "assistant", "notice"), (3, "event", "decision")], [2, 3]),
        ([(2, "user", ""), (2, "assistant", "notice"), (3, "user", ""), (4, "event", "carry_on")], [2, 3, 4]),
    ],
    ids=["one message", "a burst", "after a notice", "an approval", "messages that staff left"],
)
@pytest.mark.parametrize(("history_chars", "budget"), [(1, None), (100_000, 1)])
def test_every_message_that_awaits_this_reply_stays_however_small_the_budget(
    entries, kept, history_chars, budget
):
    history = [
        Message(turn=turn, role=role, kind=kind, content=f"turn {turn}")
        for turn, role, kind in [*ANSWERED, *entries]
    ]
    view = fitted(within_limits(history, Limits(history_chars=history_chars)), NoRedaction(), "", [], budget)
    shown = " ".join(message.content for message in view.messages)
    assert [turn for turn in range(1, 5) if f"turn {turn}" in shown] == kept
