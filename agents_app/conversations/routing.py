"""The routes that take a customer's message, and their feedback on the reply."""

from functools import partial
from typing import Annotated, Literal

from django.urls import path
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from pydantic.config import JsonDict

from agents_app.conversations import services
from agents_app.conversations.agents import require_agent
from agents_app.conversations.inbox import IncomingRequest
from agents_app.conversations.models import conversation_id
from agents_app.conversations.scheduler import scheduler
from agents_app.engine import inputs
from agents_app.engine.channels.file_kind import CHANNELS
from agents_app.engine.choices import check_choice
from agents_app.engine.identity.levels import Assurance, check_assurance
from agents_app.engine.offload import offload
from agents_app.engine.orchestrator import TurnResult
from agents_app.engine.orchestrator.unit_of_work import as_data
from agents_app.engine.runtime import Runtime
from agents_app.releases import live
from agents_app.server import database
from agents_app.server.endpoint import Endpoint, Request, Response, json_response
from agents_app.server.errors import RequestConflict
from zolva_base.openapi import operation
from zolva_base.permissions import Scope

Identifier = Annotated[str, Field(min_length=1, max_length=inputs.ID_CHARS)]
GivenLanguage = Annotated[
    str | None,
    Field(
        description="The customer's language, as a BCP 47 tag. Without it, the language is detected.",
        examples=["es"],
    ),
]


_TEXT_OR_CHOICE: JsonDict = {
    "anyOf": [
        {"required": [name], "properties": {name: {"type": "string", "minLength": 1}}}
        for name in ("text", "choice")
    ]
}


class CustomerMessage(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra=_TEXT_OR_CHOICE)

    session_id: Identifier = Field(
        description="Your name for the conversation. The first message creates it."
    )
    text: str | None = Field(
        "", description="What the customer wrote. It may be left out only with `choice`."
    )
    choice: str | None = Field(
        None, description="The `id` of the button that the customer pressed, from the last reply's `choices`."
    )
    customer_ref: Identifier | None = Field(
        None, description="The customer, as your own systems verified them."
    )
    assurance: Assurance | None = Field(
        None, description="How well you verified `customer_ref`. By default, `basic`. `strong` lapses."
    )
    timezone: str | None = Field(
        None, description="The customer's IANA time zone.", examples=["Asia/Kolkata"]
    )
    language: GivenLanguage = None


def checked_message(
    runtime: Runtime, agent: str, message: CustomerMessage, *, channel: str = "", key: str | None = None
) -> IncomingRequest:
    """Refuse what is wrong and remove the `never_store` kinds, before anything is written."""
    payload = {"text": ""}
    if message.text or message.choice is None:
        payload["text"] = runtime.message_redaction.strip(inputs.check_text(message.text, runtime.limits))
    if choice := check_choice(message.choice):
        payload["choice"] = choice
    if message.timezone is not None:
        payload["timezone"] = inputs.check_timezone(message.timezone)
    if language := inputs.check_language(message.language):
        payload["language"] = language
    if message.customer_ref is not None:
        inputs.check_id("customer_ref", message.customer_ref)
    if check_assurance(message.assurance, message.customer_ref) == "strong":
        payload["assurance"] = "strong"
    session_id = inputs.check_id("session_id", message.session_id)
    return IncomingRequest(
        session_id,
        agent,
        payload,
        message.customer_ref,
        channel,
        key=key,
        redaction=runtime.message_redaction,
    )


class Messages(Endpoint):
    required_scope = Scope.CHAT

    async def handle(self, request: Request, /, **path: str) -> Response:
        message = request.parse(CustomerMessage)
        runtime = await live.aruntime()
        channel, colon, _ = message.session_id.partition(":")
        if colon and channel in runtime.get(CHANNELS):
            raise RequestConflict(f"A session_id that begins with `{channel}:` belongs to that channel.")
        if (key := request.headers.get("idempotency-key")) is not None:
            key = f"api:{inputs.check_id('Idempotency-Key', key)}"
        await require_agent(runtime, path["agent"], message.session_id)
        check = partial(checked_message, runtime, path["agent"], message, key=key)
        accepted = await scheduler().submit(await offload(check, size=len(message.text or "")))
        answer = as_data(await scheduler().result(accepted.turn))
        if runtime.knowledge:
            answer.setdefault("sources", [])
        return json_response(200, answer)


class CustomerFeedback(BaseModel):
    model_config = ConfigDict(extra="forbid")

    session_id: str = Field(min_length=1, max_length=300)
    turn_id: int | None = Field(None, strict=True, description="Counts from 1. By default, the last turn.")
    signal: Literal["thumbs_up", "thumbs_down"]
    note: str | None = Field(None, description="What the customer said about the reply.")


class FeedbackReceipt(BaseModel):
    session_id: str
    turn_id: int
    signal: str


class Feedback(Endpoint):
    required_scope = Scope.CHAT

    async def handle(self, request: Request, /, **path: str) -> Response:
        given = request.parse(CustomerFeedback)
        await live.aruntime()  # Load the release here, so that the writer thread never has to assemble one.
        record = partial(
            services.record_feedback,
            session_id=given.session_id,
            turn_id=given.turn_id,
            signal=given.signal,
            note=given.note or "",
            actor=f"key:{request.key.name}" if request.key else "system",
        )
        step = await database.write(record, order=conversation_id(given.session_id))
        receipt = FeedbackReceipt(session_id=step.session_id, turn_id=step.data["turn"], signal=given.signal)
        return json_response(200, receipt.model_dump())


http_routes = [
    path("api/v1/agents/<str:agent>/messages", Messages()),  # type: ignore[arg-type]
    path("api/v1/feedback", Feedback()),  # type: ignore[arg-type]
]

openapi_paths = {
    "/api/v1/feedback": {
        "post": operation(
            "send_feedback",
            "Record a customer's thumbs up or down on a reply",
            tag="Conversations",
            scope=Scope.CHAT,
            description="A thumbs down puts the turn in the failure queue, once however often it is sent.",
            request=CustomerFeedback,
            responses={200: FeedbackReceipt.model_json_schema()},
            errors=(404, 503),
        )
    },
    "/api/v1/agents/{agent}/messages": {
        "post": operation(
            "send_message",
            "Send a customer's message and get the reply",
            tag="Conversations",
            scope=Scope.CHAT,
            description=(
                "The message is stored before it is run, and its turn goes on if you hang up. "
                "Show `reply` to the customer unless it is empty."
            ),
            request=CustomerMessage,
            responses={200: TypeAdapter(TurnResult).json_schema()},
            errors=(404, 409, 503),
            headers={"Idempotency-Key": "A repeat with this key gets the first answer and runs nothing."},
        )
    },
}
