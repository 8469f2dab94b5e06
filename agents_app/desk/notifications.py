"""Tells open desks that something has changed.

A desk is sent a version stamp that is polled from the database, never the change itself. A commit in this
process, or a Redis message about one elsewhere, only makes the next poll come sooner. So a lost notification
only delays an update.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from django.conf import settings

from agents_app.desk import selectors
from agents_app.server import background, database, pubsub

POLL_JOB = "desk poll"
PUBLISH_JOB = "desk publish"
POLL_SECONDS = 2
_GROUP = "desk"
#: The least time between polls, so that a burst of changes causes one refresh.
_DEBOUNCE_SECONDS = 0.2

Listener = Callable[[dict[str, str]], Awaitable[None]]

#: This process's open desks, each with the id of the ticket that it shows.
listeners: dict[Listener, str] = {}


def notify() -> None:
    """Update open desks on every replica once this transaction commits."""
    background.wake(POLL_JOB)
    if settings.REDIS_URL:
        background.wake(PUBLISH_JOB)


async def poll() -> None:
    if watching := dict(listeners):
        queue = await database.read(selectors.queue_stamp)
        tickets = await database.read(partial(selectors.ticket_stamps, set(watching.values())))
        sending = (send({"queue": queue, "ticket": tickets.get(pk, "")}) for send, pk in watching.items())
        await asyncio.gather(*sending, return_exceptions=True)
        await asyncio.sleep(_DEBOUNCE_SECONDS)


async def publish() -> None:
    await pubsub.send(_GROUP)
    await asyncio.sleep(_DEBOUNCE_SECONDS)


async def subscribe() -> None:
    await pubsub.listen(_GROUP, lambda _about: background.wake_now(POLL_JOB))
