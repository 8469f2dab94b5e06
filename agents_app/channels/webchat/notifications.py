"""Tells open chats to read the database again. They also poll, so an outage of Redis only delays them."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from agents_app.server import background, pubsub

_GROUP = "webchat"

_open: dict[str, set[asyncio.Event]] = {}


@contextmanager
def listening(conversation_id: str) -> Iterator[asyncio.Event]:
    event = asyncio.Event()
    _open.setdefault(conversation_id, set()).add(event)
    try:
        yield event
    finally:
        _open[conversation_id].discard(event)
        if not _open[conversation_id]:
            del _open[conversation_id]


def notify(conversation_id: str) -> None:
    """Wake the conversation's open chats on every replica, once this transaction commits."""
    background.after_commit(partial(_broadcast, conversation_id))


async def _broadcast(conversation_id: str) -> None:
    _wake(conversation_id)
    await pubsub.send(_GROUP, conversation_id)


def _wake(conversation_id: str) -> None:
    for event in _open.get(conversation_id, ()):
        event.set()


async def subscribe() -> None:
    """Listen for other replicas' notifications, for as long as the process runs."""
    await pubsub.listen(_GROUP, _wake)
