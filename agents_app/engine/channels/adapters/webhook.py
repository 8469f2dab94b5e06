"""The bank's own gateway: signed JSON in both directions."""

import json
from dataclasses import asdict

from agents_app.engine.channels.adapters.provider_call import post, refusal
from agents_app.engine.channels.base import OWN_PREFIX, Outgoing, Transport
from agents_app.engine.config import ConfigError
from agents_app.engine.signing import signed_headers


class WebhookChannel(Transport):
    """A channel that exchanges signed JSON messages with your own gateway."""

    idempotent = True
    shows_choices = True

    def __init__(
        self, url: str, *, secret: str, inbound_secret: str | None = None, timeout: float = 10
    ) -> None:
        if not secret:
            raise ConfigError("A webhook channel needs a secret with which to sign what it sends.")
        self._url = url
        self._secret = secret
        self.inbound_secret = inbound_secret
        self._timeout = timeout

    async def transmit(self, outgoing: Outgoing) -> str:
        message_id = OWN_PREFIX + outgoing.message_id
        payload = {"session_id": outgoing.address, "text": outgoing.text, "message_id": message_id}
        buttons = {"choices": [choice.as_data() for choice in outgoing.choices]} if outgoing.choices else {}
        sources = {"sources": [asdict(source) for source in outgoing.sources]} if outgoing.sources else {}
        body = json.dumps({**payload, **buttons, **sources}).encode()
        answer = await post("The gateway", self._url, body, signed_headers(self._secret, body), self._timeout)
        if not answer.is_success:
            raise refusal("The gateway", answer)
        return ""
