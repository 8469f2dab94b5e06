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
    for name, config in _named(runtime).items():
        payload = {"ticket": ticket.model_dump(mode="json"), "backend": _fingerprint(config)}
        outbox.enqueue(conversation, kind=DELIVERY_KIND, destination=name, payload=payload, ref=ticket.id)


def closed(conversation: Conversation, ticket_id: str, resolution: str) -> None:
    """Each backend that was sent the ticket is told how it ended."""
    for first in Delivery.objects.filter(
        conversation=conversation, kind=DELIVERY_KIND, ref=ticket_id
    ).order_by("id"):
        if "ticket" not in first.payload:
            continue  # An earlier ending, of an approval that was then reopened.
        payload = {"resolution": resolution, "backend": first.payload["backend"], "after": first.pk}
        outbox.enqueue(
            conversation, kind=DELIVERY_KIND, destination=first.destination, payload=payload, ref=ticket_id
        )


def _named(runtime: Runtime) -> dict[str, BackendConfig]:
    named, seen = {}, Counter[str]()
    for config in runtime.settings.handover.backends:
        seen[config.type] += 1
        number = f" {seen[config.type]}" if seen[config.type] > 1 else ""
        named[f"Ticket {config.type[:150]}{number}"] = config
    return named


def _fingerprint(config: BackendConfig) -> str:
    """Secrets are still `${ENV:...}` references here."""
    return hashlib.sha256(
        json.dumps([config.type, config.url, config.options], default=str).encode()
    ).hexdigest()


def _backend(delivery: Delivery, runtime: Runtime) -> HandoverBackend | None:
    """A later release may have reordered the backends, or corrected one's address."""
    built = runtime.get(SETTINGS).backends
    configs = _named(runtime)
    same = [_fingerprint(config) == delivery.payload["backend"] for config in configs.values()]
    named = [name == delivery.destination for name in configs]
    for wanted in ([a and b for a, b in zip(same, named, strict=True)], same, named):
        if any(wanted):
            return built[wanted.index(True)]
    return None


def _check(delivery: Delivery, runtime: Runtime) -> Outcome | None:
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
