"""Sends tickets to the handover backends in `zolva.yaml`, through the outbox."""

import hashlib
import json
from collections import Counter
from datetime import timedelta

from agents_app.conversations.models import Conversation
from agents_app.engine.config import BackendConfig
from agents_app.engine.file_kinds.settings import SETTINGS
from agents_app.engine.handover import HandoverBackend, HandoverError, HandoverRef
from agents_app.engine.runtime import Runtime
from agents_app.engine.tickets import Ticket
from agents_app.outbox import services as outbox
from agents_app.outbox.models import Delivery, State
from agents_app.outbox.senders import Failed, Outcome, Retry, Sender, Sent, Withheld

DELIVERY_KIND = "ticket"


def opened(conversation: Conversation, ticket: Ticket, runtime: Runtime) -> None:
    """Queue a new ticket for each handover backend."""
    for name, config in _named(runtime).items():
        payload = {"ticket": ticket.model_dump(mode="json"), "backend": _fingerprint(config)}
        outbox.enqueue(conversation, kind=DELIVERY_KIND, destination=name, payload=payload, ref=ticket.id)


def closed(conversation: Conversation, ticket_id: str, resolution: str) -> None:
    """Queue the resolution for each backend that was sent the ticket."""
    for first in Delivery.objects.filter(
        conversation=conversation, kind=DELIVERY_KIND, ref=ticket_id
    ).order_by("id"):
        if "ticket" not in first.payload:
            continue  # This is the resolution of an approval that was later reopened.
        payload = {"resolution": resolution, "backend": first.payload["backend"], "after": first.pk}
        outbox.enqueue(
            conversation, kind=DELIVERY_KIND, destination=first.destination, payload=payload, ref=ticket_id
        )


def _named(runtime: Runtime) -> dict[str, BackendConfig]:
    """The backends, by the name that their deliveries have as `destination`."""
    named = {}
    seen = Counter[str]()
    for config in runtime.settings.handover.backends:
        seen[config.type] += 1
        number = f" {seen[config.type]}" if seen[config.type] > 1 else ""
        named[f"Ticket {config.type[:150]}{number}"] = config
    return named


def _fingerprint(config: BackendConfig) -> str:
    """A hash of a backend's config. It covers no secret, since those are still `${ENV:...}` references."""
    return hashlib.sha256(
        json.dumps([config.type, config.url, config.options], default=str).encode()
    ).hexdigest()


def _backend(delivery: Delivery, runtime: Runtime) -> HandoverBackend | None:
    """Find a delivery's backend, although a later release may have reordered or edited the backends.

    The best match has the same config and name. The next has the same config, and the last the same name.
    """
    built = runtime.get(SETTINGS).backends
    configs = _named(runtime)
    same = [_fingerprint(config) == delivery.payload["backend"] for config in configs.values()]
    named = [name == delivery.destination for name in configs]
    both = [is_same and is_named for is_same, is_named in zip(same, named, strict=True)]
    for wanted in (both, same, named):
        if any(wanted):
            return built[wanted.index(True)]
    return None


def _check(delivery: Delivery, runtime: Runtime) -> Outcome | None:
    """A resolution can be sent only if its ticket was.

    This also adds the backend's reference to the payload.
    """
    if "after" not in delivery.payload:
        return None
    first = Delivery.objects.get(pk=delivery.payload["after"])
    if first.state == State.DISMISSED:
        return Withheld("Sending the ticket itself was given up")
    if first.state != State.SENT:
        return Failed("The ticket itself was never delivered there")
    backend, _, name = first.provider_id.partition("\n")
    delivery.payload["ref"] = {"id": name, "backend": backend}
    return None


async def _send(delivery: Delivery, runtime: Runtime) -> Outcome:
    payload = delivery.payload
    if (backend := _backend(delivery, runtime)) is None:
        return Failed("This backend is no longer in zolva.yaml")
    try:
        if "ticket" not in payload:
            await backend.resume(HandoverRef(**payload["ref"]), payload["resolution"])
            return Sent()
        ref = await backend.escalate(Ticket.model_validate(payload["ticket"]))
    except HandoverError as error:
        return Failed(str(error)) if error.permanent else Retry(str(error))
    return Sent(f"{ref.backend}\n{ref.id}")


#: The ticket is on the desk whatever happens here, so there is time to keep trying.
SENDER = Sender(_send, _check, idempotent=True, to_customer=False, timeout=60, give_up=timedelta(hours=24))
