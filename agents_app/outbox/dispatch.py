"""Sends due deliveries from this process. No thread or transaction is held while a receiver answers."""

import asyncio
import contextvars
import logging
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

from django.db.models import QuerySet

from agents_app.engine import threads
from agents_app.engine.runtime import Runtime
from agents_app.outbox import attempts, outages
from agents_app.outbox.hooks import sender_for
from agents_app.outbox.models import Delivery
from agents_app.outbox.outages import Destination
from agents_app.outbox.senders import Outcome, Retry, Sent, Unknown
from agents_app.releases import live
from agents_app.server import clock, database

logger = logging.getLogger(__name__)

#: The most attempts under way to one destination, so that a slow destination holds up no other.
AT_ONCE = 100
DRAIN_SECONDS = 10
#: The most deliveries that one run of `expire` fails for each destination. Each may open a ticket, so the
#: work is spread out.
EXPIRED_AT_ONCE = 20


class _Due(NamedTuple):
    pk: int
    conversation_id: str
    destination: Destination


class _Work(NamedTuple):
    failing: set[Destination]
    due: list[_Due]
    #: At most one for each failing destination.
    probes: list[_Due]


class Dispatcher:
    def __init__(self) -> None:
        self._tasks: dict[_Due, asyncio.Task[None]] = {}
        self._claimed: dict[int, Delivery] = {}
        #: The destinations with an outage, as far as this process knows.
        self._failing: set[Destination] = set()
        #: For each other destination, the conversations whose attempts have failed since its last success.
        self._failed: defaultdict[Destination, set[str]] = defaultdict(set)

    async def start_due(self) -> None:
        full = [
            destination for destination, count in self._attempts_by_destination().items() if count >= AT_ONCE
        ]
        found = await database.read(partial(_find, full))
        self._failing = found.failing
        running = self._attempts_by_destination()
        for due in found.due:
            if due not in self._tasks and running[due.destination] < AT_ONCE:
                running[due.destination] += 1
                self._start(due, self._attempt)
        for due in found.probes:
            if not running[due.destination]:
                self._start(due, self._probe)

    async def flush(self) -> None:
        await self.start_due()
        while self._tasks:
            await asyncio.wait(self._tasks.values())
            await self.start_due()

    async def heartbeat(self) -> None:
        if claimed := list(self._claimed.values()):
            await database.write(partial(attempts.renew, claimed))

    async def drain(self) -> None:
        """At a stop, send what the last turns queued.

        If an attempt is cancelled, another replica takes it over when its lease expires.
        """
        with suppress(TimeoutError):
            await asyncio.wait_for(self.flush(), DRAIN_SECONDS)
        left = list(self._tasks.values())
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)

    def _attempts_by_destination(self) -> Counter[Destination]:
        return Counter(due.destination for due in self._tasks)

    def _start(self, due: _Due, work: Callable[[_Due], Awaitable[object]]) -> None:
        async def run() -> None:
            try:
                await work(due)
            except Exception as error:
                logger.error("Delivery %s was left to a later attempt: %s", due.pk, type(error).__name__)
                await asyncio.sleep(1)  # It is still due, and must not be picked up again at once.
            finally:
                self._claimed.pop(due.pk, None)
                del self._tasks[due]

        self._tasks[due] = asyncio.create_task(run(), context=contextvars.Context())

    async def _attempt(self, due: _Due, *, is_probe: bool = False) -> Outcome | None:
        """Claim a delivery, send it and store the outcome. Returns None if nothing was sent."""
        runtime = await live.aruntime()
        order = due.conversation_id
        delivery = await database.write(partial(attempts.claim, due.pk, order, runtime), order=order)
        if delivery is None:
            return None
        self._claimed[due.pk] = delivery
        database.wait_for_restart.set(True)
        outcome = await _send(delivery, runtime)
        await database.write(partial(attempts.record_outcome, delivery, outcome), order=order)
        if isinstance(outcome, Sent):
            await self._record_success(due.destination, is_probe)
        elif isinstance(outcome, Retry | Unknown) and not is_probe:
            await self._record_failure(due, outcome)
        return outcome

    async def _probe(self, due: _Due) -> None:
        destination = due.destination
        outcome = None
        if lease := await database.write(partial(outages.take_probe, destination), order=destination.order):
            try:
                outcome = await self._attempt(due, is_probe=True)
            finally:
                release = partial(outages.release_probe, destination, lease, outcome)
                await database.write(release, order=destination.order)

    async def _record_success(self, destination: Destination, is_probe: bool) -> None:
        self._failed.pop(destination, None)
        if is_probe or destination in self._failing:
            self._failing.discard(destination)
            if await database.write(partial(outages.end, destination), order=destination.order):
                logger.info("The destination %s takes messages again.", destination.name)

    async def _record_failure(self, due: _Due, outcome: Retry | Unknown) -> None:
        if (destination := due.destination) in self._failing:
            return
        self._failed[destination].add(due.conversation_id)
        if len(self._failed[destination]) >= outages.FAILING_CONVERSATIONS:
            del self._failed[destination]
            self._failing.add(destination)
            if await database.write(partial(outages.begin, destination, outcome), order=destination.order):
                logger.warning(
                    "The destination %s is failing, and gets one message at a time.", destination.name
                )


def _listed(deliveries: QuerySet[Delivery], limit: int) -> list[_Due]:
    rows = deliveries.values_list("pk", "conversation_id", "kind", "destination")[:limit]
    return [_Due(pk, conversation_id, Destination(kind, name)) for pk, conversation_id, kind, name in rows]


def _find(full: list[Destination]) -> _Work:
    failing = outages.current()
    due = attempts.due()
    probes = []
    for destination in (*full, *failing):
        due = due.exclude(destination.rows)
    for destination, outage in failing.items():
        if outage.probe_at <= clock.now():
            probes += _listed(outages.candidates(destination), 1)
    return _Work(set(failing), _listed(due.order_by("due_at", "id"), 5 * AT_ONCE), probes)


async def _send(delivery: Delivery, runtime: Runtime) -> Outcome:
    sender = sender_for(delivery.kind)
    try:
        async with asyncio.timeout(sender.timeout):
            with threads.pool("delivery", delivery.destination).as_default():
                return await sender.send(delivery, runtime)
    except TimeoutError:
        return Unknown(f"No answer came within {sender.timeout:g} s")
    except Exception as error:  # Its message may hold a secret.
        logger.error("Sending %s raised %s", delivery.message_id, type(error).__name__)
        return Unknown(f"Sending it raised {type(error).__name__}")


_dispatchers: WeakKeyDictionary[asyncio.AbstractEventLoop, Dispatcher] = WeakKeyDictionary()


def dispatcher() -> Dispatcher:
    return _dispatchers.setdefault(asyncio.get_running_loop(), Dispatcher())


async def tick() -> None:
    await dispatcher().start_due()


async def expire() -> None:
    """Give up on the deliveries that have waited too long for a failing destination."""
    for destination, outage in (await database.read(outages.current)).items():
        if not await database.read(outages.waiting(destination).exists):
            await database.write(partial(outages.end, destination), order=destination.order)
        overdue = outages.overdue(destination, outage)
        for due in await database.read(partial(_listed, overdue, EXPIRED_AT_ONCE)):
            reason = "Its destination kept failing"
            runtime = await live.aruntime()
            job = partial(
                attempts.give_up, due.pk, due.conversation_id, runtime, reason, uncertain=outage.uncertain
            )
            await database.write(job, order=due.conversation_id)


async def flush() -> None:
    """Send everything that is due, and return when that is done."""
    await dispatcher().flush()


async def heartbeat() -> None:
    await dispatcher().heartbeat()


async def drain() -> None:
    await dispatcher().drain()
