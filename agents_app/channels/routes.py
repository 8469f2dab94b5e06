"""Which channel and agent a message can be addressed to.

A release, such as a rollback, can remove a route that customers are using. For `GRACE` afterwards, a message
on that route is still stored, and goes to a person.
"""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial

from django.utils import timezone

from agents_app.channels.configured import channels_of
from agents_app.engine.channels import Channel, ChannelError, DeclaredChannels, build_channels
from agents_app.engine.channels.config import read_channels
from agents_app.engine.config import Problems
from agents_app.engine.inputs import UnknownAgent
from agents_app.engine.runtime import Runtime
from agents_app.releases import live
from agents_app.releases.models import Publication, Release
from agents_app.releases.selectors import workspace_of
from agents_app.server import database

#: As long as WhatsApp keeps trying to deliver a message.
GRACE = timedelta(days=7)


@dataclass
class _EarlierRoutes:
    """The channels and routes of recent earlier releases, each with the end of its `GRACE` period."""

    runtime: Runtime
    number: int
    #: Only the channels that the live release lacks. A channel is None if it cannot be built, for example
    #: because its secret is gone.
    channels: dict[str, tuple[Channel | None, datetime]] = field(default_factory=dict)
    routes: dict[tuple[str, str], datetime] = field(default_factory=dict)


_cached: _EarlierRoutes | None = None


def channel_named(runtime: Runtime, name: str) -> Channel | None:
    """The live channel or, with a query, one that was removed within `GRACE`."""
    if (channel := channels_of(runtime).get(name)) is not None:
        return channel
    channel, until = _earlier().channels.get(name, (None, None))
    return channel if until and timezone.now() < until else None


async def find_channel(runtime: Runtime, name: str) -> Channel | None:
    """`channel_named`, for the event loop."""
    return channels_of(runtime).get(name) or await database.read(partial(channel_named, runtime, name))


def require_live(runtime: Runtime, channel: str, agent: str) -> None:
    runtime.agent(agent)
    channels_of(runtime).for_agent(channel, agent)


def removal_reason(runtime: Runtime, channel: str, agent: str) -> str:
    """What was removed, in words for staff, or "" for a live route. Raises for any other route."""
    try:
        require_live(runtime, channel, agent)
    except (UnknownAgent, ChannelError):
        until = _earlier().routes.get((channel, agent))
        if until is None or until <= timezone.now():
            raise
    else:
        return ""
    if channel not in channels_of(runtime):
        return f"The live release has no channel named {channel}"
    if agent not in runtime.agents:
        return f"The live release has no agent named {agent}"
    return f"The live release does not allow {agent} on the channel {channel}"


async def find_removal_reason(runtime: Runtime, channel: str, agent: str) -> str:
    """`removal_reason`, for the event loop. A live route needs no query."""
    if (found := channels_of(runtime).get(channel)) and agent in found.agents:
        return ""
    return await database.read(partial(removal_reason, runtime, channel, agent))


def _earlier() -> _EarlierRoutes:
    """The earlier routes.

    They are read once for each publication, so requests to unknown routes are cheap.
    """
    global _cached
    runtime = live.runtime()
    number = live.loaded_number()
    cached = _cached
    if cached is None or cached.runtime is not runtime or cached.number != number:
        cached = _cached = _read_earlier(runtime, number)
    return cached


def _read_earlier(runtime: Runtime, live_number: int) -> _EarlierRoutes:
    earlier = _EarlierRoutes(runtime, live_number)
    recent = Publication.objects.filter(number__lte=live_number, at__gt=timezone.now() - GRACE)
    ended = {number - 1: at for number, at in recent.values_list("number", "at")}
    seen = set()
    # Newest first, so that a channel has its latest settings and a route its latest end.
    for publication in Publication.objects.filter(number__in=ended).select_related("release").order_by("-pk"):
        entries = publication.release.entries
        version = tuple(entries[path] for path in sorted(entries) if path.lower().startswith("channels."))
        if version not in seen:
            seen.add(version)
            _add(earlier, _config_of(publication.release), ended[publication.number] + GRACE)
    return earlier


def _config_of(release: Release) -> DeclaredChannels:
    workspace = workspace_of(release)
    path = workspace.find("channels")
    document = workspace.document(path, Problems()) if path else None
    return read_channels(document, None) if document else DeclaredChannels()


def _add(earlier: _EarlierRoutes, config: DeclaredChannels, until: datetime) -> None:
    for agent, names in config.agents.items():
        for name in names:
            earlier.routes.setdefault((name, agent), until)
    known = {*channels_of(earlier.runtime), *earlier.channels}
    removed = {name: settings for name, settings in config.channels.items() if name not in known}
    built = build_channels(replace(config, channels=removed), Problems())
    earlier.channels |= {name: (built.get(name), until) for name in removed}
