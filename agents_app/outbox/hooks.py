"""The extension points through which the desk and channels join the outbox."""

from collections.abc import Callable

from agents_app.conversations.models import Conversation
from agents_app.engine.runtime import Runtime
from agents_app.outbox.models import Delivery
from agents_app.outbox.senders import Outcome, Retry, Sender
from agents_app.server.registry import Registry

#: By `Delivery.kind`.
senders: Registry[Sender] = Registry()

#: By the name of the app that registers them. Each runs when a delivery of any kind changes state, in that
#: transaction and with the conversation locked.
delivery_hooks: Registry[Callable[[Conversation, Delivery], None]] = Registry()


def sender_for(kind: str) -> Sender:
    """The sender of this kind of delivery. If this server has none, one that asks for a retry."""
    return senders.entries.get(kind) or Sender(_retry_unknown_kind)


async def _retry_unknown_kind(delivery: Delivery, runtime: Runtime) -> Outcome:
    return Retry(f"This server cannot send a delivery of the kind {delivery.kind}")
