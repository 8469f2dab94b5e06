"""`/ws/chat/v1`: a customer's chat. The token comes in the first frame, so that no proxy logs it."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial
from json import dumps
from typing import Annotated, Any, Literal

from django.utils import timezone
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from agents_app.channels import intake
from agents_app.channels.configured import DELIVERY_KIND
from agents_app.channels.questions import Written
from agents_app.channels.webchat import feed, notifications, tokens, unread
from agents_app.conversations import selectors
from agents_app.conversations.models import conversation_id
from agents_app.conversations.services import record_feedback
from agents_app.engine.channels import Channel, ChannelError, ChannelMessage
from agents_app.engine.inputs import InputError, UnknownAgent, WrongCustomer
from agents_app.engine.runtime import Runtime
from agents_app.outbox import services as outbox
from agents_app.outbox.models import State
from agents_app.releases import live
from agents_app.server import database, refusals
from agents_app.server.endpoint import Receive, Send
from agents_app.server.errors import Busy
from zolva_base import bearer
from zolva_base.ratelimit import RateLimiter

logger = logging.getLogger(__name__)

AUTH_SECONDS = 10
#: How long a socket lasts. The widget then asks the bank for a new token, which a customer who has signed out
#: does not get.
LIFE_SECONDS = 900
#: A socket also polls, because a notification can be lost, as when a worker without Redis ran the turn.
POLL_SECONDS = 5

# The codes with which the socket closes.
BAD_FRAME = 4400
BAD_TOKEN = 4401
FORBIDDEN = 4403
EXPIRED = 4408
SIGNED_OUT = 4410
FAILED = 4500

_frames = RateLimiter(1, 20)


class _Auth(BaseModel):
    type: Literal["auth"]
    token: str = Field(max_length=8192)


class _Message(BaseModel):
    type: Literal["message"]
    id: str = Field(min_length=1, max_length=64)
    text: str = ""
    choice: str | None = None
    language: str | None = None
    #: The latest `position` that the client had when the customer wrote the message.
    position: int | None = Field(None, strict=True, ge=0)


class _Feedback(BaseModel):
    type: Literal["feedback"]
    id: str = Field(min_length=1, max_length=64)
    turn_id: int = Field(strict=True)
    signal: Literal["thumbs_up", "thumbs_down"]


class _Read(BaseModel):
    type: Literal["read"]
    position: int = Field(strict=True, ge=0)


class _SignOut(BaseModel):
    type: Literal["sign_out"]


_Frame = _Auth | _Message | _Feedback | _Read | _SignOut
_FRAME: TypeAdapter[_Frame] = TypeAdapter(Annotated[_Frame, Field(discriminator="type")])


class _Close(Exception):
    """Ends the socket. If `code` is None, the other side has already closed it."""

    def __init__(self, code: int | None = None, detail: str = "") -> None:
        self.code = code
        self.detail = detail


async def chat(scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
    await receive()
    await send({"type": "websocket.accept"})
    socket = _Socket(receive, send)
    try:
        await socket.serve(dict(scope["headers"]).get(b"origin", b"").decode("latin-1"))
    except _Close as close:
        ending = close
    except (ChannelError, UnknownAgent, WrongCustomer) as error:
        ending = _Close(FORBIDDEN, str(error))
    except Exception as error:
        logger.error("A web chat was closed by %s", type(error).__name__)
        ending = _Close(FAILED, "The server failed. Connect again.")
    if ending.code is not None:
        await socket.send_frame(type="error", detail=ending.detail)
        await send({"type": "websocket.close", "code": ending.code})


def _require_valid_grant(grant: tokens.Grant) -> None:
    """Check the sign-in and API key in the database.

    This is done at each poll and frame, so that a sign-out on any replica ends the chat.
    """
    if not tokens.is_signed_in(grant):
        raise _Close(SIGNED_OUT, "The customer has signed out.")
    if grant.key_id is not None and not bearer.is_live(grant.key_id):
        raise _Close(EXPIRED, "The API key that asked for this token no longer works.")


def _route(grant: tokens.Grant, runtime: Runtime) -> tuple[Channel, str]:
    _require_valid_grant(grant)
    if grant.customer_ref is None and (conversation := selectors.find(grant.session_id)):
        grant.require_access(conversation)  # A message that names no customer is refused nowhere else.
    return grant.route_in(runtime)


def _view(grant: tokens.Grant, after: int) -> feed.View:
    view = feed.read(grant, after)
    _require_valid_grant(grant)  # Checked after reading, so that nothing stored after a sign-out is shown.
    return view


class _Socket:
    def __init__(self, receive: Receive, send: Send) -> None:
        self._receive = receive
        self._send = send
        self._last_entry = self._last_read = 0
        self._own: set[str] = set()
        self._state: dict[str, bool | str] | None = None

    async def send_frame(self, **frame: Any) -> None:
        await self._send({"type": "websocket.send", "text": dumps(frame)})

    async def serve(self, origin: str) -> None:
        grant = await self._authenticate(origin)
        with notifications.listening(conversation_id(grant.session_id)) as changed:
            await self._run(grant, changed)

    async def _run(self, grant: tokens.Grant, changed: asyncio.Event) -> None:
        received = asyncio.create_task(self._next_frame())
        notified = asyncio.create_task(changed.wait())
        loop = asyncio.get_running_loop()
        deadline = loop.time() + LIFE_SECONDS
        try:
            while (left := deadline - loop.time()) > 0:
                await self._send_updates(grant)
                await asyncio.wait(
                    [received, notified], timeout=min(left, POLL_SECONDS), return_when=asyncio.FIRST_COMPLETED
                )
                if received.done():
                    await self._handle(grant, received.result())
                    received = asyncio.create_task(self._next_frame())
                if notified.done():
                    changed.clear()
                    notified = asyncio.create_task(changed.wait())
            raise _Close(EXPIRED, "Connect again with a new token.")
        finally:
            received.cancel()
            notified.cancel()
            await asyncio.gather(received, notified, return_exceptions=True)

    async def _next_frame(self) -> _Frame:
        event = await self._receive()
        if event["type"] != "websocket.receive":
            raise _Close
        try:
            return _FRAME.validate_json(event.get("text") or "")
        except ValidationError:
            raise _Close(
                BAD_FRAME, "A frame must be JSON: auth, message, feedback, read or sign_out."
            ) from None

    async def _authenticate(self, origin: str) -> tokens.Grant:
        frame = None
        with suppress(TimeoutError):
            frame = await asyncio.wait_for(self._next_frame(), AUTH_SECONDS)
        grant = tokens.read(frame.token) if isinstance(frame, _Auth) else None
        if grant is None:
            raise _Close(BAD_TOKEN, "The first frame must hold a token that has not expired.")
        channel, _removal = await database.read(partial(_route, grant, await live.aruntime()))
        allowed = getattr(channel.settings, "origins", None)
        if allowed and origin not in allowed:
            raise _Close(FORBIDDEN, "This site is not among the channel's origins.")
        return grant

    async def _send_updates(self, grant: tokens.Grant) -> None:
        view = await database.read(partial(_view, grant, self._last_entry))
        unsent = [message for message in view.messages if message["id"] not in self._own]
        self._own.update(message["id"] for message in unsent if message["role"] == "user")
        if self._state is None and any(message["turn_id"] for message in unsent):
            ratings = await database.read(partial(feed.ratings, grant))
            unsent = [{**message, "rating": ratings.get(message["turn_id"])} for message in unsent]
        state: dict[str, bool | str] = {
            "typing": view.typing,
            "with_human": view.with_human,
            "claimed": view.claimed,
        }
        if view.language:
            state["language"] = view.language
        frame = {"messages": unsent, "position": view.last_entry, **state}
        if self._state is None:
            await self.send_frame(
                type="history", unread=await database.read(partial(feed.has_unread, grant)), **frame
            )
        elif unsent or state != self._state:
            await self.send_frame(type="update", **frame)
        self._last_entry = view.last_entry
        self._state = state
        for message_id in view.unconfirmed:
            report = partial(
                outbox.report,
                kind=DELIVERY_KIND,
                destination=grant.channel,
                provider_id=message_id,
                status=State.DELIVERED,
            )
            await database.write(report, order=conversation_id(grant.session_id))

    async def _handle(self, grant: tokens.Grant, frame: _Frame) -> None:
        if isinstance(frame, _Auth):
            raise _Close(BAD_FRAME, "Only the first frame may hold a token.")
        runtime = await live.aruntime()
        channel, removal = await database.read(partial(_route, grant, runtime))
        if isinstance(frame, _SignOut):
            order = f"sign-out:{grant.customer_ref or grant.session_id}"
            await database.write(partial(tokens.sign_out_holder, grant), order=order)
        elif isinstance(frame, _Read):
            await self._mark_read(grant, min(frame.position, self._last_entry))
        else:
            await self._store(grant, frame, channel, removal, runtime)

    async def _mark_read(self, grant: tokens.Grant, position: int) -> None:
        if position > self._last_read:
            self._last_read = position
            pk = conversation_id(grant.session_id)
            await database.write(partial(unread.mark_read, pk, position), order=pk)

    async def _store(
        self,
        grant: tokens.Grant,
        frame: _Message | _Feedback,
        channel: Channel,
        removal: str,
        runtime: Runtime,
    ) -> None:
        try:
            if _frames.wait(grant.session_id):
                raise Busy("Too many messages at once. Wait a moment.")
            if isinstance(frame, _Feedback):
                job = partial(
                    record_feedback,
                    session_id=grant.session_id,
                    turn_id=frame.turn_id,
                    signal=frame.signal,
                    actor="system",
                )
                await database.write(job, order=conversation_id(grant.session_id))
                await self.send_frame(type="stored", id=frame.id)
                return
            message = ChannelMessage(
                grant.address,
                frame.text,
                message_id=frame.id,
                customer_ref=grant.customer_ref,
                assurance=grant.assurance,
                verified_at=datetime.fromisoformat(grant.verified_at) if grant.verified_at else None,
                timezone=grant.timezone,
                language=frame.language or grant.language,
                choice=frame.choice,
            )
            checked = channel.check(message, runtime)
            shown = self._last_entry if frame.position is None else min(frame.position, self._last_entry)
            written = Written(timezone.now(), position=shown)
            accepted = await intake.submit(channel, grant.agent, checked, runtime, removal, written)
        except (InputError, Busy) as error:
            if isinstance(frame, _Message):
                refusals.count("webchat", "too_many_requests" if isinstance(error, Busy) else "invalid")
            await self.send_frame(
                type="refused", id=frame.id, detail=str(error), retry=isinstance(error, Busy)
            )
        else:
            await self.send_frame(type="stored", id=frame.id, message_id=accepted.turn.id)
