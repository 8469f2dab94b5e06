"""A circuit breaker for each destination, shared by all replicas through the `Outage` table.

While a destination is failing, its deliveries wait, and one at a time is sent as a probe. The first probe
that succeeds ends the outage.
"""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from agents_app.conversations import inbox
from agents_app.outbox import attempts
from agents_app.outbox.hooks import sender_for
from agents_app.outbox.models import Delivery, Outage, State
from agents_app.outbox.senders import Outcome, Retry, Unknown
from agents_app.server import background, clock

#: An outage begins once attempts for this many conversations have failed, with no success in between.
FAILING_CONVERSATIONS = 5
#: The pause between probes. `Retry-After` lengthens it, up to `attempts.MAX_BACKOFF_SECONDS`.
PROBE_SECONDS = 1


class Destination(NamedTuple):
    kind: str
    name: str

    @property
    def rows(self) -> Q:
        """Selects its deliveries, or its outage."""
        return Q(kind=self.kind, destination=self.name)

    @property
    def order(self) -> str:
        """The `order` for `database.write` when a job changes this destination's outage."""
        return f"outage:{self.kind}:{self.name}"


def current() -> dict[Destination, Outage]:
    return {Destination(each.kind, each.destination): each for each in Outage.objects.order_by("id")}


def begin(destination: Destination, outcome: Retry | Unknown) -> bool:
    """Record an outage. Returns False if another replica had already done so."""
    facts = {
        "since": timezone.now(),
        "probe_at": _next_probe(outcome),
        "uncertain": isinstance(outcome, Unknown),
    }
    _outage, created = Outage.objects.get_or_create(
        kind=destination.kind, destination=destination.name, defaults=facts
    )
    return created


def end(destination: Destination) -> bool:
    """End an outage. Returns False if it had already ended."""
    background.wake(attempts.JOB)
    return bool(Outage.objects.filter(destination.rows).delete()[0])


def candidates(destination: Destination) -> QuerySet[Delivery]:
    """The deliveries to use as probes: least tried first, then newest, so bad recipients hold up nobody."""
    return attempts.due().filter(destination.rows).order_by("attempts", "-id")


def take_probe(destination: Destination) -> datetime | None:
    """Take the lease on the next probe, and return its end. None if it is too early or one is under way."""
    now = clock.now()
    lease = now + timedelta(seconds=sender_for(destination.kind).timeout) + inbox.LEASE
    taken = Outage.objects.filter(destination.rows, probe_at__lte=now).update(probe_at=lease)
    return lease if taken else None


def release_probe(destination: Destination, lease: datetime, outcome: Outcome | None) -> None:
    """Schedule the next probe. If `outcome` is None, nothing was sent, so the next may go at once."""
    ours = Outage.objects.filter(destination.rows, probe_at=lease)
    if outcome is None:
        ours.update(probe_at=clock.now())
        background.wake(attempts.JOB)
    else:
        ours.update(probe_at=_next_probe(outcome), uncertain=isinstance(outcome, Unknown))


def waiting(destination: Destination) -> QuerySet[Delivery]:
    """The deliveries that the outage holds up. Those deferred to a later time are not among them."""
    unsettled = Delivery.objects.filter(destination.rows, due_at__isnull=False)
    return unsettled.exclude(state=State.DEFERRED, due_at__gt=timezone.now())


def overdue(destination: Destination, outage: Outage) -> QuerySet[Delivery]:
    """The deliveries that have waited for their sender's `give_up` period, even if they were never tried."""
    cutoff = timezone.now() - sender_for(destination.kind).give_up
    late = Q(failing_since__lte=cutoff)
    if outage.since <= cutoff:
        late |= Q(due_at__lte=cutoff)
    return attempts.due().filter(destination.rows, late).order_by("id")


def _next_probe(outcome: Outcome) -> datetime:
    retry_after = outcome.after if isinstance(outcome, Retry) else None
    seconds = max(retry_after or 0, PROBE_SECONDS)
    return clock.now() + timedelta(seconds=min(seconds, attempts.MAX_BACKOFF_SECONDS))
