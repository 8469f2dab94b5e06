"""Hints between replicas, through Redis. Whoever listens also looks by itself, so Redis may be away."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from channels.layers import get_channel_layer
from django.conf import settings

logger = logging.getLogger(__name__)

_REDIS_SECONDS = 2
#: Redis comes back from a restart with no groups.
_REJOIN_SECONDS = 30


async def send(group: str, about: str = "") -> None:
    if settings.REDIS_URL:
        with suppress(Exception):  # `listen` logs that Redis is away.
            message = {"type": "look", "about": about}
            await asyncio.wait_for(get_channel_layer().group_send(group, message), _REDIS_SECONDS)


async def listen(group: str, on_message: Callable[[str], object]) -> None:
    """Call `on_message` with each hint that any replica sends, for as long as the process runs."""
    layer, unreachable = get_channel_layer(), False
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
