"""The unit of work: how the orchestrator passes what a turn produced to the code that stores it."""

from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Protocol

from pydantic import WithJsonSchema

from agents_app.engine.bridge.types import Message
from agents_app.engine.choices import Choice, choices_from
from agents_app.engine.knowledge.results import Source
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
    #: The reply asks the customer to confirm a call.
    AWAITING_CONFIRMATION = "awaiting_confirmation"
    #: A person already had the conversation, so the agent did not answer.
    WITH_HUMAN = "with_human"


# The OpenAPI document embeds `TurnResult`'s schema, which must therefore hold no `$ref`.
_STATUS_SCHEMA = WithJsonSchema(
    {"title": "Status", "type": "string", "enum": [status.value for status in TurnStatus]}
)
_CHOICES_SCHEMA = WithJsonSchema(
    {
        "title": "Choices",
        "description": "Buttons to show with the reply. Left out if there are none.",
        "type": "array",
        "items": {
            "type": "object",
            "properties": {"id": {"type": "string"}, "label": {"type": "string"}},
            "required": ["id", "label"],
        },
    }
)
_SOURCES_SCHEMA = WithJsonSchema(
    {
        "title": "Sources",
        "description": "The articles that the reply cites. Left out in a workspace that has no articles.",
        "type": "array",
        "items": {
            "type": "object",
            "properties": {
                "article": {"type": "string"},
                "title": {"type": "string"},
                "url": {"type": ["string", "null"]},
            },
            "required": ["article", "title", "url"],
        },
    }
)


@dataclass(frozen=True, slots=True)
class TurnResult:
    """The outcome of one turn. It has the same fields as the REST API's answer to a message."""

    #: `answered`, `blocked`, `escalated`, `awaiting_approval`, `awaiting_confirmation` or `with_human`.
    status: Annotated[str, _STATUS_SCHEMA]
    #: Empty when nothing may be sent.
    reply: str
    #: The agent that has the conversation at the end of the turn.
    agent: str
    session_id: str
    #: The turn's number in the conversation, from 1.
    turn_id: int
    #: The ticket of the handover or approval, if there is one.
    ticket_id: str | None = None
    #: The buttons to show with the reply. For a confirmation, the accepting one is first.
    choices: Annotated[list[Choice], _CHOICES_SCHEMA] = field(default_factory=list, hash=False)
    #: The articles that the reply cites, in the order in which it first does.
    sources: Annotated[list[Source], _SOURCES_SCHEMA] = field(default_factory=list, hash=False)

    def __post_init__(self) -> None:
        # Callers get a plain string, since YAML and other serialisers refuse an enum member.
        object.__setattr__(self, "status", str(self.status))


def as_data(result: TurnResult) -> dict[str, Any]:
    """The result as it is stored and as the REST API answers. An empty list is left out."""
    return {name: value for name, value in asdict(result).items() if value != []}


def from_data(data: dict[str, Any]) -> TurnResult:
    choices = list(choices_from(data.get("choices", ())))
    sources = [Source(**each) for each in data.get("sources", ())]
    return TurnResult(**{**data, "choices": choices, "sources": sources})


@dataclass(slots=True)
class Batch:
    """What a turn has produced since its last commit."""

    state: ConversationState
    steps: list[Step] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    tickets: list[Ticket] = field(default_factory=list)
    #: Set on a turn's last batch.
    result: TurnResult | None = None
    #: The agent is about to run a tool or reply. The commit raises `TakenOver` if staff have taken over.
    acting: bool = True
    #: `state.agent` chose what happens next. The commit raises `AgentPaused` if that agent is paused.
    by_agent: bool = False


class TakenOver(Exception):
    """A person has the conversation. Nothing in the batch was stored."""


class AgentPaused(Exception):
    """The agent is paused. Nothing in the batch was stored."""


class CommitError(Exception):
    """The turn could not be recorded, so no further tool runs and no reply is sent."""


class UnitOfWork(Protocol):
    async def commit(self, batch: Batch) -> None:
        """Store the batch durably, or raise `TakenOver`, `AgentPaused` or `CommitError`.

        It raises `WrongCustomer` if a queued message has named another customer than the state now does.
        """
