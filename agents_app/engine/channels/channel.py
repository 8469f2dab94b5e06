"""A configured channel, and how a message from it becomes a turn. The hub and the server share this."""

import asyncio
import json
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal

from agents_app.engine import inputs, threads
from agents_app.engine.channels import keywords
from agents_app.engine.channels.base import ChannelError, ChannelMessage, Transport
from agents_app.engine.channels.registry import Identifier
from agents_app.engine.channels.schema import ChannelSettings
from agents_app.engine.choices import check_choice
from agents_app.engine.config import did_you_mean, quoted
from agents_app.engine.identity.levels import Assurance, check_assurance
from agents_app.engine.languages.notices import Notice, completed
from agents_app.engine.orchestrator import CannedReply
from agents_app.engine.runtime import Runtime
from agents_app.engine.tickets import HandoverReason

logger = logging.getLogger("zolva.channels")

#: Providers wait only a few seconds for their acknowledgement.
IDENTIFY_SECONDS = 2.5
META_BYTES = 16_384

Consent = Literal["opt_out", "opt_in"]


class NoSuchChannel(ChannelError):
    """No channel has that name."""


class NotAllowed(ChannelError):
    """The agent is not on the channel's list."""


@dataclass(frozen=True)
class CheckedMessage:
    """A checked message, with the `never_store` kinds removed."""

    address: str
    session_id: str
    text: str
    meta: dict[str, Any]
    message_id: str | None = None
    customer_ref: str | None = None
    timezone: str | None = None
    #: Set when no model is to answer.
    canned: CannedReply | None = None
    #: An `opt_in` means something only if the sender had opted out.
    consent: Consent | None = None
    sent_at: datetime | None = None
    language: str | None = None
    #: The id of the button that was pressed.
    choice: str | None = None
    #: It is an opt-out only if no confirmation is open. Otherwise, use `as_answer`.
    may_decline: bool = False
    #: None unless the message itself named the customer. Looking up a sender's address verifies nobody.
    assurance: Assurance | None = None
    verified_at: datetime | None = None
    replies_to: str | None = None

    @property
    def may_wait(self) -> bool:
        """Whether it may be one of a burst. A press is a whole answer, so nothing more is waited for."""
        return self.canned is None and self.choice is None

    def as_answer(self) -> "CheckedMessage":
        """The same "cancel", as a no to the open confirmation and not as an opt-out."""
        return replace(self, canned=None, consent=None, may_decline=False)

    def with_handover(self, reason: HandoverReason, trigger: str) -> "CheckedMessage":
        """The same message, set to be handed over. No agent can answer it, and refusing would lose it."""
        if self.canned and self.canned.regardless:
            return self
        return replace(self, canned=CannedReply(reason=reason, trigger=trigger))

    def with_identity_conflict(self) -> "CheckedMessage":
        """The same message, set to be handed over because the sender's number now has a new owner."""
        trigger = "The sender is now identified as another customer than the one this conversation is with"
        return self._unidentified(CannedReply(reason=HandoverReason.IDENTITY_MISSING, trigger=trigger))

    def _unidentified(self, handover: CannedReply) -> "CheckedMessage":
        """Drop the identity and hand over. An opt-out needs no identity, so it still takes effect."""
        if self.consent == "opt_out":
            return replace(self, customer_ref=None, may_decline=False)
        return replace(self, customer_ref=None, canned=handover, consent=None)


@dataclass(frozen=True)
class Channel:
    """One entry of `channels.yaml`, with its transport."""

    name: str
    transport: Transport
    #: The agents that can be addressed on it. A handoff may lead to any other.
    agents: tuple[str, ...]
    settings: ChannelSettings
    identifier: Identifier | None = None

    @property
    def is_web_chat(self) -> bool:
        return self.settings.adapter == "webchat"

    @property
    def names(self) -> tuple[str, ...]:
        """Its name, and those that it had before."""
        return (self.name, *self.settings.formerly)

    def session_id(self, address: str) -> str:
        return inputs.check_id("session_id, with the channel's name before it,", f"{self.name}:{address}")

    def check_address(self, session_id: object) -> str:
        return self.transport.address(inputs.check_id("session_id", session_id))

    def check(self, message: ChannelMessage, runtime: Runtime) -> CheckedMessage:
        """Validate a message, and see if it needs a model. Raises `ChannelError` or `InputError`."""
        address = self.check_address(message.session_id)
        text, canned = message.text, None
        if message.attachment:
            canned = None if text.strip() else CannedReply(self._notice("attachment"))
            text = f"[{message.attachment}, not shown] {text}".rstrip()
        if message.edited:  # The agent must not take a corrected request for a second one.
            text = f"[edited message] {text}"
        limits = runtime.limits
        if self.transport.single_route and len(text) > limits.message_chars:
            # A refusal would never reach the customer, and the rest of the batch would be lost too.
            trigger = f"The message is longer than the limit of {limits.message_chars:,} characters"
            canned = CannedReply(reason=HandoverReason.OVER_LIMIT, trigger=trigger)
            limits = replace(limits, message_chars=len(text))
        if text != "" or message.choice is None:
            text = runtime.message_redaction.strip(inputs.check_text(text, limits))
        typed = message.text if message.choice is None else ""  # A button's label is never a keyword.
        consent: Consent | None = None
        may_decline = False
        if message.opted_out:
            consent, canned = "opt_out", CannedReply(regardless=True)
        elif keywords.opts_out(typed, self.settings.opt_out_words, runtime.settings.languages):
            consent, canned = "opt_out", self.confirmation(message.text, "opted_out")
            # A provider that has its own keywords blocks the number, whatever the customer meant.
            is_only_text = text == typed and not self.transport.own_keywords
            may_decline = is_only_text and keywords.may_decline(typed, self.settings.opt_out_words)
        elif keywords.opts_in(typed):
            consent = "opt_in"
        return CheckedMessage(
            address,
            self.session_id(address),
            text,
            runtime.redaction.strip_data(_checked_meta(message.meta)),
            None if message.message_id is None else inputs.check_id("message_id", message.message_id),
            None if message.customer_ref is None else inputs.check_id("customer_ref", message.customer_ref),
            None if message.timezone is None else inputs.check_timezone(message.timezone),
            canned,
            consent,
            message.sent_at and message.sent_at.astimezone(UTC),
            inputs.check_language(message.language),
            assurance=check_assurance(message.assurance, message.customer_ref),
            verified_at=message.verified_at and message.verified_at.astimezone(UTC),
            choice=check_choice(message.choice),
            replies_to=message.replies_to,
            may_decline=may_decline,
        )

    def confirmation(self, said: str, notice: Literal["opted_out", "opted_in"]) -> CannedReply:
        """The reply that confirms an opt-out or opt-in. It is empty if the provider sends its own."""
        provider_confirms = said.strip().upper() in self.transport.own_keywords
        return CannedReply("" if provider_confirms else self._notice(notice), regardless=True)

    def _notice(self, name: str) -> Notice:
        """One of the channel's `messages`. The turn chooses the language, which is not yet known here."""
        return completed(name, getattr(self.settings.messages, name))

    async def identify(self, message: CheckedMessage) -> CheckedMessage:
        """Ask the bank who the sender is. If it cannot say, the message is kept and goes to a person."""
        if self.identifier is None or message.customer_ref is not None:
            return message
        try:
            async with asyncio.timeout(IDENTIFY_SECONDS):
                look_up = partial(self.identifier, self.name, message.address)
                ref = await threads.pool("identifier", self.name).call(look_up)
            return message if ref is None else replace(message, customer_ref=inputs.check_id("ref", ref))
        except Exception as error:
            trigger = f"The sender could not be looked up: {type(error).__name__}"
            logger.error("Channel %s: %s", self.name, trigger)
            return message._unidentified(CannedReply(reason=HandoverReason.HOOK_ERROR, trigger=trigger))


def _checked_meta(meta: Mapping[str, Any]) -> dict[str, Any]:
    try:
        encoded = json.dumps(dict(meta), allow_nan=False)
        if len(encoded) > META_BYTES:
            raise ChannelError(f"The other fields are over the limit of {META_BYTES:,} bytes.")
        data = json.loads(encoded)
        if _depth(data) > 32:
            raise ChannelError("The other fields are nested deeper than the limit of 32.")
    except (TypeError, ValueError, RecursionError):
        raise ChannelError("The other fields must be JSON data.") from None
    return dict(inputs.storable_data(data))


def _depth(data: Any) -> int:
    if not isinstance(data, dict | list):
        return 0
    members = data.values() if isinstance(data, dict) else data
    return 1 + max(map(_depth, members), default=0)


class Channels(Mapping[str, Channel]):
    def __init__(self, channels: Mapping[str, Channel] | None = None) -> None:
        self._channels = dict(channels or {})

    def __getitem__(self, name: str) -> Channel:
        return self._channels[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._channels)

    def __len__(self) -> int:
        return len(self._channels)

    def named(self, name: str) -> Channel:
        if name not in self:
            raise NoSuchChannel(f"There is no channel named {quoted(name)}.{did_you_mean(name, self)}")
        return self[name]

    def for_agent(self, name: str, agent: str) -> Channel:
        """The named channel, if `agent` may be addressed on it. Raises `NoSuchChannel` or `NotAllowed`."""
        channel = self.named(name)
        if agent not in channel.agents:
            raise NotAllowed(f"The agent {quoted(agent)} is not allowed on the channel {quoted(name)}.")
        return channel
