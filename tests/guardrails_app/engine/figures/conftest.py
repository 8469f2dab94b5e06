import pytest

from agents_app.engine.state import ConversationState, TurnContext
from tests.support.policies import guarded, reply

FIGURES = ["amounts", "dates", "percentages", "phones", "links", "references"]
SOURCES = ["tools", "instructions", "staff"]


@pytest.fixture
def passes():
    """Whether a reply passes `require_grounded` after some history. Today is Monday 20 July 2026."""

    async def check(text, *history, instructions="", languages=(), state=None, **rule):
        bus = guarded({"post": [{"require_grounded": {"figures": FIGURES, "sources": SOURCES, **rule}}]})
        context = TurnContext(
            ConversationState(**state or {}),
            list(history),
            languages=languages,
            instructions={"collections": instructions},
        )
        results = await bus.emit(reply(text, context=context))
        assert not results.errored, results.step.checks
        return results.allow

    return check
