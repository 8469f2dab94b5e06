"""Which agents a message may be addressed to."""

from functools import partial

from agents_app.conversations import selectors
from agents_app.engine.runtime import Runtime
from agents_app.engine.state import ConversationState
from agents_app.server import database


def was_with_agent(session_id: str, agent: str) -> bool:
    """Whether this conversation exists and has been with `agent`."""
    if (conversation := selectors.find(session_id)) is None:
        return False
    held_by = ConversationState.model_validate_json(conversation.state).held_by
    return agent == conversation.agent or agent in held_by


async def require_agent(runtime: Runtime, agent: str, session_id: str) -> None:
    """Raise `UnknownAgent`, unless the agent is live or this conversation had it before it was removed.

    A message to a removed agent is stored, and its turn ends in a handover.
    """
    if agent not in runtime.agents and not await database.read(partial(was_with_agent, session_id, agent)):
        runtime.agent(agent)
