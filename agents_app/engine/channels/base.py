"""The interfaces of a channel adapter, and the messages that pass through one."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal, Protocol
from uuid import uuid4

from agents_app.engine.channels.options_in_words import with_options
from agents_app.engine.channels.splitting import split
from agents_app.engine.choices import Choice, is_choice_id
from agents_app.engine.identity.levels import LEVELS, Assurance
from agents_app.engine.inputs import InputError, check_language
from agents_app.engine.knowledge.results import Source
from agents_app.engine.signing import (
    SIGNATURE_HEADER,
    TIMESTAMP_HEADER,
    SignatureError,
    verify_zolva_signature,
)

#: The prefix of each `message_id` that Zolva signs, so that its own message cannot be replayed as inbound.
OWN_PREFIX = "zolva-"

Failure = Literal["failed", "retry", "unknown", "opted_out"]


class ChannelError(Exception):
    """A payload was refused, or a message was not delivered. Staff see the text: put no secret in it.

    When `send` raises it, `kind` says what happened to the message:

    - `failed`: it was not sent, and a retry would not help.
    - `retry`: it was certainly not sent, and a retry may work.
    - `unknown`: it may or may not have been sent.
    - `opted_out`: the provider says that the customer has opted out.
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
    #: A language tag, such as `es`. Without it, the language is detected.
    language: str | None = None
    #: The kind of attachment, such as `image`, if there is one. `text` is then its caption, or empty.
    attachment: str = ""
    #: The provider took this message for an opt-out, and has confirmed it.
    opted_out: bool = False
    #: When the customer wrote it, with its zone, if the provider may deliver it late or out of order.
    sent_at: datetime | None = None
    #: It replaces an earlier message, and has a `message_id` of its own.
    edited: bool = False
    #: The id of the button that the customer pressed. `text` may then be empty.
    choice: str | None = None
    #: How well the bank has verified `customer_ref`. By default, `basic`.
    assurance: Assurance | None = None
    #: When the bank did so, with its zone, if that was before this message. `strong` lapses from then.
    verified_at: datetime | None = None
    #: The provider's id of the message that this one quotes. A yes to another message confirms nothing.
    replies_to: str | None = None

    @classmethod
    def from_payload(cls, raw: object) -> "ChannelMessage":
        """From a webhook request's fields. Those that it does not know become `meta`."""
        if not isinstance(raw, Mapping):
            raise ChannelError("The payload must be an object with session_id and text.")
        meta = dict(raw)
        session_id = _id_as_text(meta.pop("session_id", None))
        message_id = _id_as_text(meta.pop("message_id", None))
        customer_ref = meta.pop("customer_ref", None)
        timezone = meta.pop("timezone", None)
        language = _tag_or_none(meta.get("language"))  # It stays in `meta` too, where hooks may read it.
        # With no customer or with any other value, it is the gateway's own field, and stays in `meta`.
        is_assurance = customer_ref is not None and meta.get("assurance") in LEVELS
        assurance = meta.pop("assurance") if is_assurance else None
        text = meta.pop("text", None)
        choice = None
        # Beside a text, a `choice` that is not one of ours is the gateway's own field, and stays in `meta`.
        if is_choice_id(meta.get("choice")) or (meta.get("choice") and not text):
            choice, text = meta.pop("choice"), text or ""
        return cls(
            session_id,
            text,
            meta,
            message_id=message_id,
            customer_ref=customer_ref,
            timezone=timezone,
            language=language,
            assurance=assurance,
            choice=choice,
        )


def _tag_or_none(value: object) -> str | None:
    """A gateway may have its own `language` field, such as "English". That must not lose it a message."""
    try:
        return check_language(value)
    except InputError:
        return None


def _id_as_text(value: Any) -> Any:
    """Many gateways number their chats and messages."""
    return str(value) if type(value) is int else value


@dataclass(frozen=True)
class DeliveryReceipt:
    """A provider's report on a message that we sent."""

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
class Part:
    """As much of a reply as fits in one message. Only the last part has the choices."""

    text: str
    choices: tuple[Choice, ...] = ()


@dataclass(frozen=True)
class Outgoing:
    """One message to send. Its text already fits the transport's `max_chars`."""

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
    #: The buttons to show under the text. Only a transport that `shows_choices` is given any.
    choices: tuple[Choice, ...] = ()
    #: With `choices`: the conversation's language and then the default one, for any words of the transport's.
    languages: tuple[str, ...] = ()
    #: The articles that a reply cites, with its last part. A transport that sends only text leaves them out.
    sources: tuple[Source, ...] = ()


@dataclass(frozen=True)
class Call:
    """An HTTP request to a channel's inbound route. Header names are in lower case."""

    url: str
    headers: Mapping[str, str]
    body: bytes = b""

    def json(self) -> Any:
        try:
            return json.loads(self.body, parse_constant=_reject_constant)
        except (ValueError, RecursionError):
            raise ChannelError("The body is not valid JSON.") from None


def _reject_constant(word: str) -> None:
    raise ValueError(word)


class ChannelAdapter(Protocol):
    """The interface of a custom channel: an object that can `receive` and `send` messages.

    If it also has `send_choices(session_id, text, choices)`, that is called for a message with buttons.
    """

    async def receive(self, raw: Any) -> Any:
        """Parse a payload into a `ChannelMessage`, a mapping of its fields, or a list of those.

        Raise `ChannelError` to refuse the payload.
        """

    async def send(self, session_id: str, text: str) -> object:
        """Deliver `text`. `session_id` is the channel's own, without the channel's name."""


class Transport:
    """The full adapter interface that the server uses. The defaults suit a signed JSON webhook."""

    #: The longest text in one message. A longer reply is split.
    max_chars: int | None = None
    #: It sends `Outgoing.choices` as buttons. Otherwise the options are written into the text.
    shows_choices = False
    #: The receiver drops a repeated `message_id`, so a send with an unknown outcome can be retried.
    idempotent = False
    #: How long after the customer's last message the provider takes free text.
    reply_window: timedelta | None = None
    #: The provider posts every message to one URL, so the URL cannot say which agent is meant.
    single_route = False
    #: The provider does not repeat a request that was refused.
    asks_once = False
    #: The provider honours `Outgoing.valid_for`.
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
        signature = call.headers.get(SIGNATURE_HEADER.lower())
        timestamp = call.headers.get(TIMESTAMP_HEADER.lower())
        verify_zolva_signature(call.body, signature, timestamp, self.inbound_secret)
        raw = call.json()
        if isinstance(raw, dict) and _was_sent_by_zolva(raw):
            raise SignatureError("This is a body that Zolva signed and sent, not a customer's message.")
        return raw

    def handshake(self, query: Mapping[str, str]) -> str | None:
        """The answer to a GET that proves the route is ours, or None if the provider makes none."""
        return None

    def address(self, session_id: str) -> str:
        """The canonical form of an address, or `ChannelError` if the provider could not reach it."""
        return session_id

    def too_late_for(self, text: str) -> str:
        """Why `text` cannot be sent once the `reply_window` has closed, if it cannot."""
        return ""

    def split_reply(self, text: str, choices: Sequence[Choice] = ()) -> list[Part]:
        """The messages in which a reply is sent."""
        if not self.shows_choices:
            text, choices = with_options(text, choices), ()
        texts = split(text, self.max_chars)
        return [*map(Part, texts[:-1]), Part(texts[-1], tuple(choices))] if texts else []

    async def receive(self, raw: Any) -> Any:
        return ChannelMessage.from_payload(raw)

    async def events(self, raw: Any) -> list[Event]:
        """Whatever `receive` returns for a payload, as a list of events."""
        received = await self.receive(raw)
        if received is None:
            return []
        items: Sequence[Any] = received if isinstance(received, list | tuple) else [received]
        return [item if isinstance(item, Event) else ChannelMessage.from_payload(item) for item in items]

    async def transmit(self, outgoing: Outgoing) -> str:
        """Make one attempt. Return the provider's id for the message, or raise `ChannelError`."""
        raise NotImplementedError

    async def send(self, session_id: str, text: str) -> None:
        for part in split(text, self.max_chars):
            await self.transmit(Outgoing(session_id, part))


def _was_sent_by_zolva(body: dict[str, Any]) -> bool:
    is_reply = str(body.get("message_id")).startswith(OWN_PREFIX)
    is_ticket_event = "text" not in body and str(body.get("event")).startswith("ticket.")
    return is_reply or is_ticket_event


class AdapterTransport(Transport):
    """Wraps a `ChannelAdapter` as a `Transport`. The adapter may also have a `max_chars` attribute."""

    def __init__(self, adapter: ChannelAdapter, inbound_secret: str | None = None) -> None:
        for method in ("receive", "send"):
            if not callable(getattr(adapter, method, None)):
                raise TypeError(f"The channel adapter {type(adapter).__name__} has no `{method}` method.")
        self.adapter, self.inbound_secret = adapter, inbound_secret
        self.max_chars = getattr(adapter, "max_chars", None)
        self._send_choices = getattr(adapter, "send_choices", None)
        self.shows_choices = callable(self._send_choices)

    async def receive(self, raw: Any) -> Any:
        return await self.adapter.receive(raw)

    async def transmit(self, outgoing: Outgoing) -> str:
        try:
            if outgoing.choices and self._send_choices:
                answer = await self._send_choices(outgoing.address, outgoing.text, list(outgoing.choices))
            else:
                answer = await self.adapter.send(outgoing.address, outgoing.text)
        except ChannelError:
            raise
        except Exception as error:
            raise ChannelError(f"The adapter raised {type(error).__name__}", kind="unknown") from error
        return answer if isinstance(answer, str) else ""
