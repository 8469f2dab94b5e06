"""What sends each kind of delivery, and the ways an attempt can end. Reasons are shown to staff."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from agents_app.engine.runtime import Runtime
from agents_app.outbox.models import Delivery


@dataclass(frozen=True)
class Sent:
    provider_id: str = ""


@dataclass(frozen=True)
class Retry:
    """The receiver certainly did not accept it, but may later. `after` is its `Retry-After`, in seconds."""

    reason: str
    after: float | None = None


@dataclass(frozen=True)
class Defer:
    """It may not be sent until `until`. The conversation's later messages do not wait for it."""

    until: datetime
    reason: str


@dataclass(frozen=True)
class Withheld:
    """The bank chose not to send it, as after an opt-out. Nobody need act."""

    reason: str


@dataclass(frozen=True)
class Failed:
    """The receiver will never take it."""

    reason: str


@dataclass(frozen=True)
class Unknown:
    """It may have arrived."""

    reason: str


Outcome = Sent | Retry | Defer | Withheld | Failed | Unknown


@dataclass(frozen=True)
class Sender:
    """How one kind of delivery is sent. Register it in `hooks.senders`."""

    #: Sends the delivery. It runs on the event loop, outside any transaction. Raising, or taking over
    #: `timeout` seconds, counts as `Unknown`.
    send: Callable[[Delivery, Runtime], Awaitable[Outcome]]
    #: Runs before each attempt, in the transaction that claims it, with the conversation locked. It returns
    #: None to allow the attempt, and may change nothing but the database.
    check: Callable[[Delivery, Runtime], Outcome | None] | None = None
    #: The receiver drops a repeated `message_id`, so an unknown outcome may be tried again.
    idempotent: bool | Callable[[Delivery], bool] = False
    #: Runs in the transaction that stores an outcome, a provider's status, or a person's decision.
    changed: Callable[[Delivery], None] | None = None
    #: A customer is waiting for it, so its failure opens a ticket.
    to_customer: bool = True
    timeout: float = 30
    give_up: timedelta = timedelta(minutes=15)

    def may_repeat(self, delivery: Delivery) -> bool:
        return self.idempotent(delivery) if callable(self.idempotent) else self.idempotent
