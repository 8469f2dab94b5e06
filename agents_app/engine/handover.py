"""Handover backends: how a ticket reaches a system that people watch."""

import asyncio
import json
import logging
import os
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from pydantic import BaseModel

from agents_app.engine import http
from agents_app.engine.config import BackendConfig, ConfigError, did_you_mean
from agents_app.engine.signing import signed_headers
from agents_app.engine.tickets import Ticket

logger = logging.getLogger("zolva.handover")


class HandoverRef(BaseModel):
    """A ticket's id in the ticketing system that accepted it."""

    id: str
    backend: str = ""


class HandoverError(Exception):
    """A backend did not accept the ticket. The message is safe to log."""

    def __init__(self, message: str, *, permanent: bool = False) -> None:
        super().__init__(message)
        #: Trying again cannot help, so the server shows the failure at once.
        self.permanent = permanent


class HandoverBackend(Protocol):
    """The interface for sending tickets to your own ticketing system."""

    async def escalate(self, ticket: Ticket) -> HandoverRef:
        """Open `ticket` in your system and return its reference there.

        It may be called twice for one ticket, so use `ticket.id` as the idempotency key.
        """

    async def resume(self, ref: HandoverRef, resolution: str) -> None:
        """Tell your system that the ticket was resolved."""


class LogBackend:
    """Logs that a ticket exists. The transcript stays out of the log."""

    async def escalate(self, ticket: Ticket) -> HandoverRef:
        logger.warning("Ticket %s: %s needs a person (%s)", ticket.id, ticket.agent, ticket.reason)
        return HandoverRef(id=ticket.id, backend="log")

    async def resume(self, ref: HandoverRef, resolution: str) -> None:
        logger.info("Ticket %s was resolved", ref.id)


class WebhookBackend:
    """Posts each ticket, signed, as JSON. An `id` in the JSON response becomes the ticket's reference."""

    def __init__(
        self, url: str, *, secret: str | None = None, timeout: float = 10, waits: Sequence[float] = (0.5, 2)
    ) -> None:
        secret = secret or os.environ.get("ZOLVA_HANDOVER_SECRET")
        if not secret:
            raise ConfigError("A handover webhook needs a secret: pass one, or set ZOLVA_HANDOVER_SECRET.")
        self._url = url
        self._secret = secret
        self._timeout = timeout
        self._waits = waits

    async def escalate(self, ticket: Ticket) -> HandoverRef:
        answer = await self._post({"event": "ticket.opened", **ticket.model_dump(mode="json")})
        try:
            return HandoverRef(id=str(json.loads(answer)["id"]), backend="webhook")
        except (ValueError, LookupError, TypeError):
            return HandoverRef(id=ticket.id, backend="webhook")

    async def resume(self, ref: HandoverRef, resolution: str) -> None:
        await self._post({"event": "ticket.resolved", "id": ref.id, "resolution": resolution})

    async def _post(self, payload: dict[str, Any]) -> bytes:
        body = json.dumps(payload).encode()
        waits = iter(self._waits)
        while True:
            try:
                headers = signed_headers(self._secret, body)
                answer = await http.post(self._url, content=body, headers=headers, timeout=self._timeout)
            except http.RequestFailed as error:
                failure, is_temporary = str(error), True
            else:
                if answer.is_success:
                    return answer.content
                failure = f"it answered {answer.status_code}"
                is_temporary = answer.status_code in (408, 429) or answer.status_code >= 500
            wait = next(waits, None)
            if not is_temporary or wait is None:
                raise HandoverError(f"The handover webhook failed: {failure}", permanent=not is_temporary)
            await asyncio.sleep(wait)


class EveryBackend:
    """Sends each ticket to several backends. Each is tried even if another fails."""

    def __init__(self, backends: Sequence[HandoverBackend]) -> None:
        self._backends = backends

    async def escalate(self, ticket: Ticket) -> HandoverRef:
        refs = await asyncio.gather(
            *(each.escalate(ticket) for each in self._backends), return_exceptions=True
        )
        encoded = json.dumps([ref.model_dump() for ref in _results_or_raise(refs)])
        return HandoverRef(id=encoded, backend="every")

    async def resume(self, ref: HandoverRef, resolution: str) -> None:
        refs = [HandoverRef(**own) for own in json.loads(ref.id)] if ref.backend == "every" else [ref]
        calls = (each.resume(own, resolution) for each, own in zip(self._backends, refs, strict=False))
        _results_or_raise(await asyncio.gather(*calls, return_exceptions=True))


def _results_or_raise(outcomes: Sequence[Any]) -> Sequence[Any]:
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
    return outcomes


BackendFactory = Callable[[BackendConfig], HandoverBackend]

_factories: dict[str, BackendFactory] = {
    "log": lambda config: LogBackend(),
    "webhook": lambda config: WebhookBackend(config.url or "", secret=config.secret, **config.options),
}


def register_backend(name: str, factory: BackendFactory) -> None:
    """Make `type: <name>` usable under `handover.backends` in zolva.yaml.

    `factory` is called with that entry and returns a `HandoverBackend`.
    """
    _factories[name] = factory


def backend_problem(name: str) -> str | None:
    if name in _factories:
        return None
    return f'Unknown handover backend "{name}".{did_you_mean(name, _factories)}'


def build_backend(config: BackendConfig) -> HandoverBackend:
    """`config` has its `${ENV:...}` references resolved."""
    return _factories[config.type](config)
