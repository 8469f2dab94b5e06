"""The signed route by which another system hands a conversation back, and the desk's socket."""

import os
from functools import partial

from django.urls import path
from pydantic import BaseModel, Field, StrictBool, StrictInt

from agents_app.conversations.agents import require_agent
from agents_app.conversations.models import conversation_id
from agents_app.conversations.routing import Identifier
from agents_app.desk import services
from agents_app.desk.consumer import DeskSocket
from agents_app.engine.signing import (
    SIGNATURE_HEADER,
    TIMESTAMP_HEADER,
    SignatureError,
    verify_zolva_signature,
)
from agents_app.releases import live
from agents_app.server import database
from agents_app.server.endpoint import Endpoint, HttpError, Request, Response, json_response
from zolva_base.openapi import operation

SECRET = "ZOLVA_RESUME_SECRET"  # nosec B105


class Resumption(BaseModel):
    session_id: Identifier
    resolution: str = Field(min_length=1, description="The outcome. The agent reads it.")
    needed: StrictBool | None = Field(None, description="Whether the handover was needed.")
    handled_turn_id: StrictInt | None = Field(
        None, ge=1, description="Messages up to this turn need no reply."
    )
    ticket_id: str | None = Field(
        None, pattern="^[0-9a-f]{32}$", description="Close this ticket only, and never a later one."
    )


class Resumed(BaseModel):
    session_id: str
    ticket_id: str | None = Field(description="The ticket that this closed. Null if none was open.")


class _WebhookEvent(BaseModel):
    event: object = None


class Resume(Endpoint):
    required_scope = None

    async def handle(self, request: Request, /, **path: str) -> Response:
        if not (secret := os.environ.get(SECRET)):
            raise HttpError(403, f"This route is off until {SECRET} is set.")
        signature = request.headers.get(SIGNATURE_HEADER.lower(), "")
        try:
            verify_zolva_signature(
                request.body, signature, request.headers.get(TIMESTAMP_HEADER.lower()), secret
            )
        except SignatureError as error:
            raise HttpError(401, str(error), "bad_signature") from None
        if request.parse(_WebhookEvent).event in ("ticket.opened", "ticket.resolved"):
            raise HttpError(401, "This is a body that Zolva itself signed and sent.", "bad_signature")
        body = request.parse(Resumption)
        await require_agent(await live.aruntime(), path["agent"], body.session_id)
        job = partial(services.resume, **body.model_dump(), signature=signature, actor="system")
        closed = await database.write(job, order=conversation_id(body.session_id))
        return json_response(200, Resumed(session_id=body.session_id, ticket_id=closed).model_dump())


http_routes = [path("sessions/<str:agent>/resume", Resume())]  # type: ignore[arg-type]
websocket_routes = [path("ws/desk/", DeskSocket.as_asgi())]

openapi_paths = {
    "/sessions/{agent}/resume": {
        "post": operation(
            "resume_session",
            "Hand a conversation back to its agent",
            tag="Desk",
            scope=None,
            description=f"Signed with `{SECRET}`. It resolves the open handover, whoever has claimed it.",
            request=Resumption,
            responses={200: Resumed},
            errors=(401, 403, 404, 409),
            headers={
                TIMESTAMP_HEADER: "Unix seconds.",
                SIGNATURE_HEADER: "Hex HMAC-SHA256 of the timestamp, a dot and the body.",
            },
        )
    }
}
