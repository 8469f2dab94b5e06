"""What an adapter is, and what passes through one."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal, Protocol
from uuid import uuid4

from agents_app.engine.channels.splitting import split
from agents_app.engine.signing import (
    SIGNATURE_HEADER,
    TIMESTAMP_HEADER,
    SignatureError,
    verify_zolva_signature,
)

#: Begins the `message_id` of each body that we sign, so that one of them cannot come back as a customer's.
OWN_PREFIX = "zolva-"

Failure = Literal["failed", "retry", "unknown", "opted_out"]


class ChannelError(Exception):
    """A payload was refused, or a message was not delivered. The text is shown to staff: no secrets.

    From `send`, `kind` says what became of the message: it `failed` for good, it certainly did not leave and
    is worth a `retry`, its fate is `unknown`, or the provider says that the customer has `opted_out`.
    """

    def __init__(self, message: str, *, kind: Failure = "failed", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind, self.retry_after = kind, retry_after


class InboundClosed(ChannelError):
    """The channel takes no messages over HTTP."""


@dataclass(frozen=True)
class ChannelMessage:
    """What a customer sent. `session_id` is the channel's own name for them, such as a phone number."""

    session_id: str
    text: str
    meta: Mapping[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    #: The channel's id for the message. A second message with the same id is not run.
    message_id: str | None = None
    customer_ref: str | None = None
    timezone: str | None = None
    #: What came that is not text, such as `image`. `text` is then its caption, and may be empty.
    attachment: str = ""
    #: The provider took this message for an opt-out, and has confirmed it.
    opted_out: bool = False
    #: When the customer wrote it, with its zone, if the provider may deliver it late or out of order.
    sent_at: datetime | None = None
    #: It replaces an earlier message, and has a `message_id` of its own.
    edited: bool = False

    @classmethod
    def from_payload(cls, raw: object) -> "ChannelMessage":
        """From `{session_id, text, customer_ref?, message_id?, timezone?}`. Other fields become `meta`."""
        if not isinstance(raw, Mapping):
            raise ChannelError("The payload must be an object with session_id and text.")
        meta = dict(raw)
        session_id, message_id = (_id(meta.pop(name, None)) for name in ("session_id", "message_id"))
        known = {name: meta.pop(name, None) for name in ("customer_ref", "timezone")}
        return cls(session_id, meta.pop("text", None), meta, message_id=message_id, **known)


def _id(value: Any) -> Any:
    """Many gateways number their chats and messages."""
    return str(value) if type(value) is int else value


@dataclass(frozen=True)
class DeliveryReceipt:
    """A provider's news of a message that we sent."""

    provider_id: str
    status: Literal["sent", "delivered", "read", "failed"]
    detail: str = ""
    #: `Outgoing.message_id`, if the provider gave it back.
    message_id: str = ""
    address: str = ""
    #: The cause is that the customer opted out with the provider.
    opted_out: bool = False


@dataclass(frozen=True)
class Skipped:
    """Part of a provider's batch that is not for us, or cannot be read. `reason` holds nothing personal."""

    reason: str


Event = ChannelMessage | DeliveryReceipt | Skipped


@dataclass(frozen=True)
class Outgoing:
    address: str
    text: str
    #: The same on every attempt.
    message_id: str = field(default_factory=lambda: uuid4().hex)
    #: Our inbound route, for a provider that is told with each message where to report on it.
    callback_url: str = ""
    #: The provider must drop the message rather than deliver it later than this.
    valid_for: timedelta | None = None
    #: The provider's `reply_window` has closed, or never opened.
    outside_window: bool = False


@dataclass(frozen=True)
class Call:
    """An HTTP request to a channel's inbound route. Header names are in lower case."""

    url: str
    headers: Mapping[str, str]
    body: bytes = b""

    def json(self) -> Any:
        try:
            return json.loads(self.body, parse_constant=_not_json)
        except (ValueError, RecursionError):
            raise ChannelError("The body is not valid JSON.") from None


def _not_json(word: str) -> None:
    raise ValueError(word)


class ChannelAdapter(Protocol):
    """All that a bank's own adapter needs."""

    async def receive(self, raw: Any) -> Any:
        """A `ChannelMessage`, a mapping of its fields, or a list of those. Raise `ChannelError` to refuse."""

    async def send(self, session_id: str, text: str) -> object:
        """Deliver `text`. `session_id` is the channel's own, without the channel's name."""


class Transport:
    """An adapter with all that the server asks of one. The defaults are those of a signed JSON webhook."""

    #: The longest text in one message. A longer reply is split.
    max_chars: int | None = None
    #: The receiver drops a repeated `message_id`, so a send whose fate is unknown can be made again.
    idempotent = False
    #: How long after the customer's last message the provider takes free text.
    reply_window: timedelta | None = None
    #: The provider posts every message to one URL, so the URL cannot say which agent is meant.
    single_route = False
    #: The provider does not repeat a request that was refused.
    asks_once = False
    #: The provider heeds `Outgoing.valid_for`.
    expires = False
    #: Words that the provider answers by itself, in upper case.
    own_keywords: frozenset[str] = frozenset()
    #: The largest request body, if not the general limit.
    body_bytes: int | None = None
    #: The status, content type and body with which a request is acknowledged.
    acknowledgement = (202, "application/json", b'{"status": "accepted"}')
    inbound_secret: str | None = None

    def verify(self, call: Call) -> Any:
        """The payload for `receive`, or `SignatureError` if the request is not the provider's."""
        if not self.inbound_secret:
            raise InboundClosed("This channel has no inbound_secret, so it takes no messages.")
        signature, timestamp = (call.headers.get(h.lower()) for h in (SIGNATURE_HEADER, TIMESTAMP_HEADER))
        verify_zolva_signature(call.body, signature, timestamp, self.inbound_secret)
        raw = call.json()
        if isinstance(raw, dict) and (
            str(raw.get("message_id")).startswith(OWN_PREFIX)
            or ("text" not in raw and str(raw.get("event")).startswith("ticket."))
        ):
            raise SignatureError("This is a body that Zolva signed and sent, not a customer's message.")
        return raw

    def handshake(self, query: Mapping[str, str]) -> str | None:
        """The answer to a GET that proves the route is ours, or None if the provider makes none."""
        return None

    def address(self, session_id: str) -> str:
        """The one spelling of an address, or `ChannelError` if the provider could not reach it."""
        return session_id

    def too_late_for(self, text: str) -> str:
        """Why `text` cannot be sent once the `reply_window` has closed, if it cannot."""
        return ""

    async def receive(self, raw: Any) -> Any:
        return ChannelMessage.from_payload(raw)

    async def events(self, raw: Any) -> list[Event]:
        found = await self.receive(raw)
        items: Sequence[Any] = [] if found is None else found if isinstance(found, list | tuple) else [found]
        return [item if isinstance(item, Event) else ChannelMessage.from_payload(item) for item in items]

    async def transmit(self, outgoing: Outgoing) -> str:
        """Make one attempt. Return the provider's id for the message, or raise `ChannelError`."""
        raise NotImplementedError

    async def send(self, session_id: str, text: str) -> None:
        for part in split(text, self.max_chars):
            await self.transmit(Outgoing(session_id, part))


class AdapterTransport(Transport):
    """A two-method adapter as a `Transport`. It may also have a `max_chars`."""

    def __init__(self, adapter: ChannelAdapter, inbound_secret: str | None = None) -> None:
        for method in ("receive", "send"):
            if not callable(getattr(adapter, method, None)):
                raise TypeError(f"The channel adapter {type(adapter).__name__} has no `{method}` method.")
        self.adapter, self.inbound_secret = adapter, inbound_secret
        self.max_chars = getattr(adapter, "max_chars", None)

    async def receive(self, raw: Any) -> Any:
        return await self.adapter.receive(raw)

    async def transmit(self, outgoing: Outgoing) -> str:
        try:
            answer = await self.adapter.send(outgoing.address, outgoing.text)
        except ChannelError:
            raise
        except Exception as error:
            raise ChannelError(f"The adapter raised {type(error).__name__}", kind="unknown") from error
        return answer if isinstance(answer, str) else ""
