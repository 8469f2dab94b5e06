"""The unit of work: how the orchestrator hands what a turn produced to whoever stores it."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Protocol

from pydantic import WithJsonSchema

from agents_app.engine.bridge.types import Message
from agents_app.engine.state import ConversationState
from agents_app.engine.tickets import Ticket
from audit_app.engine.steps import Step, StoredEnum


class TurnStatus(StoredEnum):
    """How a turn ended."""

    ANSWERED = "answered"
    #: A rule stopped the message or the reply, and no person was called.
    BLOCKED = "blocked"
    #: This turn handed the conversation over to a person.
    ESCALATED = "escalated"
    AWAITING_APPROVAL = "awaiting_approval"
    #: A person already had the conversation, so the agent did not answer.
    WITH_HUMAN = "with_human"


Status = TurnStatus

# The OpenAPI document embeds `TurnResult`'s schema, which must therefore hold no `$ref`.
_STATUS_SCHEMA = WithJsonSchema({"type": "string", "enum": [status.value for status in TurnStatus]})


@dataclass(frozen=True, slots=True)
class TurnResult:
    """The outcome of one turn. It has the same fields as the REST API's answer to a message."""

    #: `answered`, `blocked`, `escalated`, `awaiting_approval` or `with_human`. Compare it by `==`.
    status: Annotated[TurnStatus, _STATUS_SCHEMA]
    #: Empty when nothing may be sent.
    reply: str
    agent: str
    session_id: str
    turn_id: int
    ticket_id: str | None = None


def as_data(result: TurnResult) -> dict[str, Any]:
    """As `dataclasses.asdict`, without its deep copies."""
    return {name: getattr(result, name) for name in result.__dataclass_fields__}


@dataclass(slots=True)
class Batch:
    """What a turn has produced since its last commit."""

    state: ConversationState
    steps: list[Step] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    tickets: list[Ticket] = field(default_factory=list)
    #: Set on a turn's last batch.
    result: TurnResult | None = None
    #: The agent is about to act or speak, which it may not once a person has taken over.
    acting: bool = True
    #: What follows was decided by `state.agent`, so it may not happen while that agent is paused.
    by_agent: bool = False


class TakenOver(Exception):
    """A person holds the conversation. Nothing of the batch was stored."""


class AgentPaused(Exception):
    """The agent is paused. Nothing of the batch was stored."""


class CommitError(Exception):
    """The turn could not be recorded, so no further tool runs and no reply leaves."""


class UnitOfWork(Protocol):
    async def commit(self, batch: Batch) -> None:
        """Store the batch durably, or raise `TakenOver`, `AgentPaused` or `CommitError`."""
