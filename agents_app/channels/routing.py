"""The routes of channels, outreach and web chat."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated

from django.urls import path
from pydantic import BaseModel, ConfigDict, Field

from agents_app.channels import outreach
from agents_app.channels.inbound import Inbound
from agents_app.channels.webchat import socket, tokens
from agents_app.conversations.routing import GivenLanguage
from agents_app.engine import inputs
from agents_app.engine.channels import ChannelError
from agents_app.engine.channels.channel import NoSuchChannel, NotAllowed
from agents_app.engine.identity.levels import Assurance
from agents_app.releases import live
from agents_app.server import database
from agents_app.server.endpoint import Endpoint, HttpError, Request, Response
from zolva_base.openapi import operation
from zolva_base.permissions import Scope


@contextmanager
def _as_problems() -> Iterator[None]:
    try:
        yield
    except NoSuchChannel as error:
        raise HttpError(404, str(error)) from None
    except NotAllowed as error:
        raise HttpError(403, str(error)) from None
    except ChannelError as error:
        raise HttpError(400, str(error), "invalid") from None


class StartOutreach(Endpoint):
    required_scope = Scope.CHAT

    async def handle(self, request: Request, /, **path: str) -> Response:
        asked = request.parse(outreach.OutreachRequest)
        if (key := request.headers.get("idempotency-key")) is not None:
            inputs.check_id("Idempotency-Key", key)
        with _as_problems():
            actor = f"key:{request.key.name}" if request.key else "system"
            answer = await outreach.submit(asked, actor=actor, key=key)
        return Response(202, answer.model_dump_json(exclude_none=True).encode())


class MintToken(Endpoint):
    required_scope = Scope.CHAT

    async def handle(self, request: Request, /, **path: str) -> Response:
        asked = request.parse(tokens.WebChatTokenRequest)
        key_id = request.key.id if request.key else None
        with _as_problems():
            runtime = await live.aruntime()
            grant = await database.read(partial(tokens.grant_for, asked, runtime, key_id))
        minted = await database.write(partial(tokens.issue, grant, runtime.settings.languages))
        return Response(200, minted.model_dump_json().encode())


class SignOut(Endpoint):
    required_scope = Scope.CHAT

    async def handle(self, request: Request, /, **path: str) -> Response:
        customer_ref = inputs.check_id("customer_ref", request.parse(tokens.WebChatSignOut).customer_ref)
        await database.write(partial(tokens.sign_out, customer_ref), order=f"sign-out:{customer_ref}")
        return Response(204)


class WebhookMessage(BaseModel):
    """What a `webhook` channel takes. Other fields are kept as `meta`."""

    model_config = ConfigDict(extra="allow")

    session_id: Annotated[str, Field(min_length=1)] | int = Field(
        description="The gateway's name or number for the conversation."
    )
    text: str = Field("", description="What the customer wrote. It may be left out only with `choice`.")
    choice: str | None = Field(
        None, description="The `id` of the button that the customer pressed, from a reply's `choices`."
    )
    customer_ref: str | None = None
    assurance: Assurance | None = Field(
        None, description="How well you verified `customer_ref`. By default, `basic`."
    )
    message_id: str | int | None = Field(None, description="A second message with this id is not run.")
    timezone: str | None = None
    language: GivenLanguage = None


http_routes = [
    path("channels/<str:channel>/<str:agent>", Inbound()),  # type: ignore[arg-type]
    path("api/v1/outreach", StartOutreach()),  # type: ignore[arg-type]
    path("api/v1/webchat/tokens", MintToken()),  # type: ignore[arg-type]
    path("api/v1/webchat/sign-out", SignOut()),  # type: ignore[arg-type]
]
websocket_routes = [path("ws/chat/v1", socket.chat)]  # type: ignore[arg-type]

openapi_paths = {
    "/channels/{channel}/{agent}": {
        "get": operation(
            "confirm_channel",
            "Answer WhatsApp's check of this address",
            tag="Channels",
            scope=None,
            description="Echoes `hub.challenge` as text if `hub.verify_token` is right. Other channels: 405.",
            responses={200: None},
            errors=(400, 401, 403, 404, 405, 503),
        ),
        "post": operation(
            "receive_channel_message",
            "Pass on a customer's message from a channel",
            tag="Channels",
            scope=None,
            description=(
                "Answers once the message is stored. The reply is posted to the channel's `url`. "
                "WhatsApp and Twilio call this route too, with their own bodies and signatures."
            ),
            request=WebhookMessage,
            responses={202: {"type": "object", "properties": {"status": {"type": "string"}}}},
            errors=(401, 403, 404, 409, 429, 503),
            headers={
                "X-Zolva-Timestamp": "Unix seconds, within 300 s of the server's clock.",
                "X-Zolva-Signature": "Hex HMAC-SHA256 of the timestamp, a dot and the body.",
            },
        ),
    },
    "/api/v1/outreach": {
        "post": operation(
            "start_outreach",
            "Contact a customer, if the contact rules allow it",
            tag="Channels",
            scope=Scope.CHAT,
            description="Windows, caps and opt-outs are checked again at the moment of each attempt to send.",
            request=outreach.OutreachRequest,
            responses={202: outreach.OutreachAnswer},
            errors=(404, 409, 503),
            headers={"Idempotency-Key": "A repeat with this key gets the first answer and sends nothing."},
        )
    },
    "/api/v1/webchat/tokens": {
        "post": operation(
            "create_webchat_token",
            "Let a signed-in customer open the web chat",
            tag="Channels",
            scope=Scope.CHAT,
            description="Call it from your backend, and give the answer to the widget.",
            request=tokens.WebChatTokenRequest,
            responses={200: tokens.WebChatToken},
            errors=(404, 409, 503),
        )
    },
    "/api/v1/webchat/sign-out": {
        "post": operation(
            "sign_out_of_webchat",
            "End a customer's web chats",
            tag="Channels",
            scope=Scope.CHAT,
            description="Their sockets close and their tokens stop working. A token minted afterwards works.",
            request=tokens.WebChatSignOut,
            responses={204: None},
            errors=(503,),
        )
    },
}
