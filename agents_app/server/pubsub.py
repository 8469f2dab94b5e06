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
            hint = {"type": "look", "about": about}
            await asyncio.wait_for(get_channel_layer().group_send(group, hint), _REDIS_SECONDS)


async def listen(group: str, heard: Callable[[str], object]) -> None:
    """Call `heard` with each hint that any replica sends, for as long as the process runs."""
    layer, lost = get_channel_layer(), False
    name = await layer.new_channel()
    while True:
        try:
            await asyncio.wait_for(layer.group_add(group, name), _REDIS_SECONDS)
            lost = False
            with suppress(TimeoutError):
                async with asyncio.timeout(_REJOIN_SECONDS):
                    while hint := await layer.receive(name):
                        heard(hint["about"])
        except Exception as error:
            if not lost:
                logger.warning("Redis is away (%s), so the %s polls.", type(error).__name__, group)
            lost = True
            await asyncio.sleep(_REDIS_SECONDS)
