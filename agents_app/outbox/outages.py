"""A circuit breaker for each destination, shared by all replicas through the `Outage` table.

While a destination is failing, its deliveries stay as they are and one at a time is sent as a probe.
The first that is taken ends the outage.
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
        """For `database.write`, so that replicas wait for its outage's row in one order."""
        return f"outage:{self.kind}:{self.name}"


def current() -> dict[Destination, Outage]:
    return {Destination(each.kind, each.destination): each for each in Outage.objects.order_by("id")}


def begin(destination: Destination, outcome: Retry | Unknown) -> bool:
    """False if another replica was first."""
    facts = {
        "since": timezone.now(),
        "probe_at": _next_probe(outcome),
        "uncertain": isinstance(outcome, Unknown),
    }
    return Outage.objects.get_or_create(kind=destination.kind, destination=destination.name, defaults=facts)[
        1
    ]


def end(destination: Destination) -> bool:
    """False if it had ended already."""
    background.wake(attempts.JOB)
    return bool(Outage.objects.filter(destination.rows).delete()[0])


def candidates(destination: Destination) -> QuerySet[Delivery]:
    """The best probe first: the least tried and then the newest, so that bad recipients hold up nobody."""
    return attempts.due().filter(destination.rows).order_by("attempts", "-id")


def take_probe(destination: Destination) -> datetime | None:
    """The end of this caller's lease on the next probe. None if it is too early, or one is under way."""
    now = clock.now()
    lease = now + timedelta(seconds=sender_for(destination.kind).timeout) + inbox.LEASE
    taken = Outage.objects.filter(destination.rows, probe_at__lte=now).update(probe_at=lease)
    return lease if taken else None


def release_probe(destination: Destination, lease: datetime, outcome: Outcome | None) -> None:
    """With no outcome nothing was sent, as when the check withheld it, so the next may go at once."""
    ours = Outage.objects.filter(destination.rows, probe_at=lease)
    if outcome is None:
        ours.update(probe_at=clock.now())
        background.wake(attempts.JOB)
    else:
        ours.update(probe_at=_next_probe(outcome), uncertain=isinstance(outcome, Unknown))


def waiting(destination: Destination) -> QuerySet[Delivery]:
    """Deliveries that are held for a later time, as for a contact window, do not wait for the outage."""
    unsettled = Delivery.objects.filter(destination.rows, due_at__isnull=False)
    return unsettled.exclude(state=State.DEFERRED, due_at__gt=timezone.now())


def overdue(destination: Destination, outage: Outage) -> QuerySet[Delivery]:
    """Those that have waited as long as their sender keeps trying, whether or not any was a probe."""
    cutoff = timezone.now() - sender_for(destination.kind).give_up
    late = Q(failing_since__lte=cutoff)
    if outage.since <= cutoff:
        late |= Q(due_at__lte=cutoff)
    return attempts.due().filter(destination.rows, late).order_by("id")


def _next_probe(outcome: Outcome) -> datetime:
    asked = outcome.after if isinstance(outcome, Retry) else None
    return clock.now() + timedelta(seconds=min(max(asked or 0, PROBE_SECONDS), attempts.MAX_BACKOFF_SECONDS))
