"""The messages, requests and replies that pass between the runtime and a model adapter."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, Protocol

from pydantic import BaseModel, Field

from audit_app.engine.steps import StoredEnum


class MessageKind(StoredEnum):
    """The known values of `Message.kind`. That field is a `str`, so a store may hold other values too."""

    #: The customer's or the model's own words, or the result of a call that the model made.
    ORDINARY = ""
    #: A customer's message that a rule blocked. No model is ever shown it.
    BLOCKED = "blocked"
    #: Fixed wording from the config, sent to the customer.
    NOTICE = "notice"
    #: A reply written by a member of staff.
    STAFF = "staff"
    #: A message that the bank sent first, and not in reply.
    OUTREACH = "outreach"
    #: A tool call that staff approved, or its result.
    APPROVED = "approved"
    #: A tool call that the customer confirmed, or its result.
    CONFIRMED = "confirmed"
    #: A tool call that a procedure made, or its result. It does not hold the bound arguments.
    PROCEDURE_CALL = "procedure_call"
    #: A message to the customer with a procedure's or a confirmation's words, and none of the model's own.
    SCRIPTED = "scripted"
    #: An event that tells the model what the platform did, such as how a confirmation ended.
    PLATFORM = "platform"
    #: An event that saves an embedded conversation's state.
    STATE = "state"
    #: An event: staff handed the conversation back to the agent.
    RESUME = "resume"
    #: An event: a tool call was approved or denied, or its approval expired.
    DECISION = "decision"
    #: An event that tells the agent to answer the messages that staff left unanswered.
    ANSWER_BACKLOG = "carry_on"
    #: An event that tells the model why its draft was refused. It is never stored.
    OBJECTION = "objection"


#: The entries that a model is shown as updates from the platform.
PLATFORM_KINDS = frozenset({MessageKind.PLATFORM, MessageKind.CONFIRMED, MessageKind.PROCEDURE_CALL})
#: The calls that the runtime made and no model did, and their results.
RUNTIME_CALLS = frozenset({MessageKind.APPROVED, MessageKind.CONFIRMED, MessageKind.PROCEDURE_CALL})


class ToolCall(BaseModel):
    """A model's request to call a tool."""

    id: str
    name: str
    args: dict[str, Any] = Field(default_factory=dict)
    #: Why the arguments could not be read. Such a call does not run; this text goes back to the model.
    error: str | None = None


class ToolSpec(BaseModel):
    """A tool as the model sees it. `parameters` is a JSON Schema of type object."""

    name: str
    description: str
    parameters: dict[str, Any]


class Message(BaseModel):
    """One entry of a conversation's history.

    Adapters get only the roles `user`, `assistant` and `tool`. An `event` entry records something that
    happened to the conversation. A session store must keep every field: `model_dump_json()` does.
    """

    role: Literal["user", "assistant", "tool", "event"]
    content: str = ""
    tool_calls: list[ToolCall] = Field(default_factory=list)
    tool_call_id: str | None = None
    #: On a tool result: the tool's name.
    name: str | None = None
    #: On a tool result: whether the call failed.
    is_error: bool = False
    #: Empty for the customer's and the model's own words. Otherwise, by role:
    #: user `blocked`; assistant `notice`, `scripted`, `staff`, `outreach`; assistant and tool `approved`,
    #: `confirmed`, `procedure_call`; event `state`, `resume`, `decision`, `carry_on`, `platform`.
    kind: str = ""
    agent: str = ""
    turn: int = 0
    at: datetime | None = None
    data: dict[str, Any] = Field(default_factory=dict)
    #: The reply's `LLMResponse.raw`, kept while the same agent goes on calling tools. It is never stored.
    raw: Any = Field(default=None, exclude=True, repr=False)


class Usage(BaseModel):
    """The tokens that one model call used, as the provider reported them."""

    input_tokens: int = 0
    output_tokens: int = 0


class LLMResponse(BaseModel):
    """A finished reply. One that was cut off, refused or unreadable is a `BridgeError` instead."""

    text: str = ""
    tool_calls: list[ToolCall] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)
    request_id: str | None = None
    #: The provider's own blocks (thinking, reasoning), which it wants back unchanged with tool results.
    raw: Any = Field(default=None, exclude=True, repr=False)


BridgeErrorKind = Literal["provider", "refused", "cut_off", "empty"]


class BridgeError(Exception):
    """A model call gave nothing usable. The message holds no secret, customer text or raw body."""

    def __init__(self, message: str, *, kind: BridgeErrorKind = "provider") -> None:
        super().__init__(message)
        #: `cut_off`, `refused`, `empty` or `provider`.
        self.kind = kind


class ContextOverflow(BridgeError):
    """The request does not fit the model's context window. The caller shortens it and tries again."""

    def __init__(self, message: str = "The request does not fit the model's context window.") -> None:
        super().__init__(message, kind="cut_off")


class LLMAdapter(Protocol):
    """The interface of a model provider: any object with this `complete` method."""

    async def complete(
        self, *, model: str, system: str, messages: Sequence[Message], tools: Sequence[ToolSpec]
    ) -> LLMResponse:
        """Send one request to the model and return its finished reply.

        `ContextOverflow` leads to a shorter request, and any other exception to a handover.
        """
