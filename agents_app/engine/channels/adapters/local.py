"""Adapters that call no provider."""

import logging
from typing import Any

from agents_app.engine.channels.base import Call, InboundClosed, Outgoing, Transport
from agents_app.engine.choices import Choice

logger = logging.getLogger("zolva.channels")


class _Local(Transport):
    idempotent = True
    shows_choices = True

    def __init__(self, *, inbound_secret: str | None = None) -> None:
        self.inbound_secret = inbound_secret


class LogChannel(_Local):
    """Logs that a message would have been sent. The text and the address stay out of the log."""

    async def transmit(self, outgoing: Outgoing) -> str:
        logger.info("Message %s: %d characters", outgoing.message_id, len(outgoing.text))
        return ""


class FakeChannel(_Local):
    """For tests: `sent` holds a `(session_id, text)` for each message, and `choices` its buttons."""

    def __init__(self, *, inbound_secret: str | None = None) -> None:
        super().__init__(inbound_secret=inbound_secret)
        self.sent: list[tuple[str, str]] = []
        self.choices: list[list[Choice]] = []

    async def transmit(self, outgoing: Outgoing) -> str:
        self.sent.append((outgoing.address, outgoing.text))
        self.choices.append(list(outgoing.choices))
        return ""


class WebChatChannel(_Local):
    """The widget shows the stored conversation, so a message is sent as soon as it is stored."""

    def verify(self, call: Call) -> Any:
        raise InboundClosed("A web chat channel takes messages only through its socket.")

    async def transmit(self, outgoing: Outgoing) -> str:
        return outgoing.message_id
