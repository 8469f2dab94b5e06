"""This process's share of the sending. No thread or transaction is held while a receiver answers."""

import asyncio
import contextvars
import logging
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

from agents_app.conversations import database
from agents_app.conversations.runner import live_runtime
from agents_app.engine import threads
from agents_app.engine.runtime import Runtime
from agents_app.outbox import attempts
from agents_app.outbox.models import Delivery
from agents_app.outbox.senders import Outcome, Unknown, sender_of

logger = logging.getLogger(__name__)

#: Attempts under way to one destination, so that a slow one holds up no other.
AT_ONCE = 100
DRAIN_SECONDS = 10


class _Due(NamedTuple):
    pk: int
    conversation_id: str
    kind: str
    destination: str


class Dispatcher:
    def __init__(self) -> None:
        self._tasks: dict[_Due, asyncio.Task[None]] = {}
        self._claimed: dict[int, Delivery] = {}

    async def start_due(self) -> None:
        full = [lane for lane, count in self._load().items() if count >= AT_ONCE]
        found = await database.read(partial(_find, full))
        load = self._load()
        for due in found:
            if due not in self._tasks and load[due.kind, due.destination] < AT_ONCE:
                load[due.kind, due.destination] += 1
                self._tasks[due] = asyncio.create_task(self._attempt(due), context=contextvars.Context())

    async def flush(self) -> None:
        await self.start_due()
        while self._tasks:
            await asyncio.wait(self._tasks.values())
            await self.start_due()

    async def heartbeat(self) -> None:
        if claimed := list(self._claimed.values()):
            await database.write(partial(attempts.renew, claimed))

    async def drain(self) -> None:
        """Send what the last turns left. An attempt that is cut short is found by its lease."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.flush(), DRAIN_SECONDS)
        for task in (left := list(self._tasks.values())):
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)

    def _load(self) -> Counter[tuple[str, str]]:
        return Counter((due.kind, due.destination) for due in self._tasks)

    async def _attempt(self, due: _Due) -> None:
        try:
            runtime, order = await live_runtime(), due.conversation_id
            if delivery := await database.write(partial(attempts.claim, due.pk, order, runtime), order=order):
                self._claimed[due.pk] = delivery
                database.patient.set(True)
                outcome = await _send(delivery, runtime)
                await database.write(partial(attempts.settle, delivery, outcome), order=order)
        except Exception as error:
            logger.error("Delivery %s was left to a later attempt: %s", due.pk, type(error).__name__)
            await asyncio.sleep(1)  # It is still due, and must not be picked up again at once.
        finally:
            self._claimed.pop(due.pk, None)
            del self._tasks[due]


def _find(full: list[tuple[str, str]]) -> list[_Due]:
    found = attempts.due()
    for kind, destination in full:
        found = found.exclude(kind=kind, destination=destination)
    return [_Due(*row) for row in found.order_by("due_at").values_list(*_Due._fields)[: 5 * AT_ONCE]]


async def _send(delivery: Delivery, runtime: Runtime) -> Outcome:
    sender = sender_of(delivery)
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


async def flush() -> None:
    """Send everything that is due, and return when that is done."""
    await dispatcher().flush()


async def heartbeat() -> None:
    await dispatcher().heartbeat()


async def drain() -> None:
    await dispatcher().drain()
