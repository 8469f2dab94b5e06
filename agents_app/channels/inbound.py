"""`/channels/{channel}/{agent}`: verify, store, acknowledge. The turn runs afterwards."""

import asyncio
import hashlib
from dataclasses import replace
from urllib.parse import parse_qsl
from weakref import WeakValueDictionary

from django.conf import settings

from agents_app.channels import health, intake, routes
from agents_app.engine.channels import Channel, ChannelError, ChannelMessage, WhatsAppChannel
from agents_app.engine.channels.base import Call, Event, InboundClosed
from agents_app.engine.channels.channel import NoSuchChannel, NotAllowed
from agents_app.engine.inputs import InputError
from agents_app.engine.runtime import Runtime
from agents_app.engine.signing import TIMESTAMP_HEADER, SignatureError
from agents_app.releases import live
from agents_app.server.endpoint import Endpoint, HttpError, Request, Response, too_large
from agents_app.server.errors import Busy

_arrival_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


class Inbound(Endpoint):
    methods = ("GET", "POST")
    required_scope = None

    def __init__(self) -> None:
        super().__init__()
        self._usual_bytes = self.body_bytes
        self.body_bytes = max(self.body_bytes, WhatsAppChannel.body_bytes)

    async def handle(self, request: Request, /, **path: str) -> Response:
        # The lock keeps requests in order, even if one of them has to read the release again.
        async with _arrival_locks.setdefault(path["channel"], asyncio.Lock()):
            runtime = await live.aruntime()
            channel = await routes.find_channel(runtime, path["channel"])
        if channel is None:
            raise HttpError(404, "There is no channel of that name.")
        try:
            if request.scope["method"] == "GET":
                return _handshake(channel, request)
            return await self._receive(channel, path["agent"], request, runtime)
        except SignatureError as error:
            health.record_refusal(channel.name, str(error))
            raise HttpError(401, str(error), "bad_signature") from None
        except (InboundClosed, NotAllowed) as error:
            closed = isinstance(error, InboundClosed)
            health.record_refusal(
                channel.name, str(error) if closed else "The agent in the URL is not allowed."
            )
            raise HttpError(403, str(error)) from None
        except NoSuchChannel:
            raise HttpError(404, "There is no channel of that name.") from None
        except Busy as error:
            health.record_refusal(channel.name, str(error))
            raise
        except (ChannelError, InputError) as error:
            # An adapter's error may quote the payload, so only the caller is shown it.
            health.record_refusal(channel.name, "A signed request was not valid. Its answer said why.")
            if isinstance(error, InputError):
                raise
            raise HttpError(400, str(error), "invalid") from None

    async def _receive(self, channel: Channel, agent: str, request: Request, runtime: Runtime) -> Response:
        transport = channel.transport
        limit = max(self._usual_bytes, transport.body_bytes or 0)
        if len(request.body) > limit:
            raise too_large(limit)
        raw = transport.verify(Call(_url(request), request.headers, request.body))
        removal = await routes.find_removal_reason(runtime, channel.name, agent)
        events = await transport.events(raw)
        await intake.store_events(channel, agent, _with_ids(events, request), runtime, removal)
        status, content_type, body = transport.acknowledgement
        return Response(status, body, content_type)


def _handshake(channel: Channel, request: Request) -> Response:
    query = dict(parse_qsl(request.scope["query_string"].decode("latin-1")))
    if (challenge := channel.transport.handshake(query)) is None:
        raise HttpError(405, "Use POST.", headers={"Allow": "POST"})
    return Response(200, challenge.encode(), "text/plain; charset=utf-8")


def _url(request: Request) -> str:
    """The URL as the provider called it. Behind a proxy, only `ZOLVA_PUBLIC_URL` can give that."""
    scope = request.scope
    origin = settings.ZOLVA_PUBLIC_URL or f"{scope.get('scheme', 'http')}://{request.headers.get('host', '')}"
    query = scope["query_string"].decode("latin-1")
    return f"{origin}{scope['path']}{'?' if query else ''}{query}"


def _with_ids(events: list[Event], request: Request) -> list[Event]:
    """Give each message that has no id a hash of the signed request, so that a replay runs nothing."""
    signed = request.headers.get(TIMESTAMP_HEADER.lower(), "").encode() + b"." + request.body
    digest = hashlib.sha256(signed).hexdigest()
    return [
        replace(event, message_id=f"{digest}-{index}")
        if isinstance(event, ChannelMessage) and event.message_id is None
        else event
        for index, event in enumerate(events)
    ]
