"""The live release, assembled once per process and swapped when another is published."""

import logging
import threading
import time
from dataclasses import dataclass, replace

from django.conf import settings
from django.utils.module_loading import import_string

from agents_app.engine.config import ConfigError, Workspace
from agents_app.engine.file_kinds import LoadedWorkspace
from agents_app.engine.orchestrator import CommitError
from agents_app.engine.runtime import Runtime
from agents_app.releases.models import AgentPause, Publication
from agents_app.releases.selectors import live_publication, workspace_of
from zolva_base import fast_sql

logger = logging.getLogger(__name__)

FRESH_SECONDS = 2
#: How often a release that could not be assembled is tried again.
RETRY_SECONDS = 30


class NoRelease(Exception):
    def __init__(self) -> None:
        super().__init__("No release is live yet. Start the server with `zolva serve DIR`.")


class ReleaseUnavailable(CommitError):
    """This process could not assemble the live release. The message is safe to show."""

    def __init__(self, number: int) -> None:
        super().__init__(f"This server cannot run release {number}, which is live. Its log says why.")


@dataclass(frozen=True)
class AssemblyFailure:
    """A live release that this process could not assemble, as when it lacks a secret."""

    number: int
    at: float


@dataclass(frozen=True)
class LiveRelease:
    runtime: Runtime
    number: int
    paused: frozenset[str] = frozenset()
    #: While this is set, `runtime` is of an earlier release. It serves the console, and no agent.
    failure: AssemblyFailure | None = None
    checked: float = 0


_lock = threading.Lock()
_live: LiveRelease | None = None


def assemble(workspace: Workspace) -> Runtime:
    """Validate against the tools deployed now and build, or raise `ConfigError`."""
    built: Runtime = import_string(settings.ZOLVA_ASSEMBLY)(workspace)
    return built


def check(workspace: Workspace) -> LoadedWorkspace:
    """Every check that needs no secret, against the tools deployed now. It imports the plugins named."""
    checked: LoadedWorkspace = import_string(settings.ZOLVA_CHECK)(workspace, need_tools=True)
    return checked


def runtime() -> Runtime:
    return refresh().runtime


def fresh() -> LiveRelease | None:
    """What was last read, if that was a moment ago. Makes no query, so the event loop may call it."""
    return _live if _live and time.monotonic() - _live.checked < FRESH_SECONDS else None


def paused() -> frozenset[str]:
    return _live.paused if _live else frozenset()


def is_paused(agent: str) -> bool:
    """Asks the database, where `paused` may be `FRESH_SECONDS` old. Call it in the transaction that acts."""
    return bool(fast_sql.select_values(AgentPause, ("agent",), "agent = %s", [agent]))


def refresh() -> LiveRelease:
    global _live
    with _lock:
        if (publication := live_publication()) is None:
            raise NoRelease
        live = _live
        if live is None:
            live = LiveRelease(assemble(workspace_of(publication.release)), publication.number)
        elif publication.release_id == live.runtime.release:
            live = replace(live, number=publication.number, failure=None)
        else:
            live = _move_to(publication, live)
        agents = frozenset(AgentPause.objects.values_list("agent", flat=True))
        _live = replace(live, paused=agents, checked=time.monotonic())
        return _live


def _move_to(publication: Publication, live: LiveRelease) -> LiveRelease:
    earlier = live.failure if live.failure and live.failure.number == publication.number else None
    if earlier and time.monotonic() - earlier.at < RETRY_SECONDS:
        return live
    workspace = workspace_of(publication.release)
    try:
        return LiveRelease(assemble(workspace), publication.number)
    except Exception as error:
        if earlier is None:
            # Any other exception's message may hold a secret.
            cause = str(error) if isinstance(error, ConfigError) else type(error).__name__
            logger.critical("Release %s cannot run in this process:\n%s", publication.number, cause)
        return replace(live, failure=AssemblyFailure(publication.number, time.monotonic()))


def expire() -> None:
    """Make the next turn look again. Other processes do within `FRESH_SECONDS`."""
    global _live
    with _lock:
        _live = _live and replace(_live, checked=-FRESH_SECONDS)


def forget() -> None:
    global _live
    _live = None


def stuck() -> bool:
    """Whether this process is still on an earlier release, because it could not assemble the live one."""
    return outdated() is not None


def outdated() -> ReleaseUnavailable | None:
    failure = _live.failure if _live else None
    return ReleaseUnavailable(failure.number) if failure else None


def require_current() -> None:
    """A readiness check. It makes no query."""
    if error := outdated():
        raise error
