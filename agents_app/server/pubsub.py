"""Redis pub/sub between replicas. Listeners also poll, so an outage of Redis only delays updates."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from channels.layers import get_channel_layer
from django.conf import settings

logger = logging.getLogger(__name__)

_REDIS_SECONDS = 2
#: How often a listener joins its group again, because Redis forgets its groups when it restarts.
_REJOIN_SECONDS = 30


async def send(group: str, about: str = "") -> None:
    """Publish `about` to the group's listeners on every replica. Without Redis, do nothing."""
    if settings.REDIS_URL:
        with suppress(Exception):  # `listen` logs the outage.
            message = {"type": "look", "about": about}
            await asyncio.wait_for(get_channel_layer().group_send(group, message), _REDIS_SECONDS)


async def listen(group: str, on_message: Callable[[str], object]) -> None:
    """Call `on_message` with each message that any replica sends, for as long as the process runs."""
    layer = get_channel_layer()
    unreachable = False
    name = await layer.new_channel()
    while True:
        try:
            await asyncio.wait_for(layer.group_add(group, name), _REDIS_SECONDS)
            unreachable = False
            with suppress(TimeoutError):
                async with asyncio.timeout(_REJOIN_SECONDS):
                    while message := await layer.receive(name):
                        on_message(message["about"])
        except Exception as error:
            if not unreachable:
                logger.warning("Redis is away (%s), so the %s polls.", type(error).__name__, group)
            unreachable = True
            await asyncio.sleep(_REDIS_SECONDS)
