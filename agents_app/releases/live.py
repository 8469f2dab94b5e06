"""The live release, assembled once per process and swapped when another is published."""

import logging
import threading
import time
from dataclasses import dataclass, replace
from typing import Protocol

from django.conf import settings
from django.utils.module_loading import import_string

from agents_app.engine.config import ConfigError, Problems, Workspace, WorkspaceConfig
from agents_app.engine.runtime import Runtime
from agents_app.engine.tools import ToolRegistry
from agents_app.releases.models import AgentPause
from agents_app.releases.selectors import live_publication, workspace_of
from zolva_base import rows

logger = logging.getLogger(__name__)

FRESH_SECONDS = 2


class NoRelease(Exception):
    def __init__(self) -> None:
        super().__init__("No release is live yet. Start the server with `zolva serve DIR`.")


@dataclass(frozen=True)
class Live:
    runtime: Runtime
    number: int
    paused: frozenset[str] = frozenset()
    #: A newer release that this process could not assemble, as when it lacks a secret.
    stuck_on: str = ""
    checked: float = 0


_lock = threading.Lock()
_live: Live | None = None


def assemble(workspace: Workspace) -> Runtime:
    """Validate against the tools deployed now and build, or raise `ConfigError`."""
    built: Runtime = import_string(settings.ZOLVA_ASSEMBLY)(workspace)
    return built


class Checked(Protocol):
    config: WorkspaceConfig
    problems: Problems
    registry: ToolRegistry


def check(workspace: Workspace) -> Checked:
    """Every check that needs no secret, against the tools deployed now. It imports the plugins named."""
    checked: Checked = import_string(settings.ZOLVA_CHECK)(workspace, need_tools=True)
    return checked


def runtime() -> Runtime:
    return refresh().runtime


def fresh() -> Live | None:
    """What was last read, if that was a moment ago. Makes no query, so the event loop may call it."""
    return _live if _live and time.monotonic() - _live.checked < FRESH_SECONDS else None


def paused() -> frozenset[str]:
    return _live.paused if _live else frozenset()


def is_paused(agent: str) -> bool:
    """Asks the database, where `paused` may be `FRESH_SECONDS` old. Call it in the transaction that acts."""
    return bool(rows.select_values(AgentPause, ("agent",), "agent = %s", [agent]))


def refresh() -> Live:
    global _live
    with _lock:
        if (publication := live_publication()) is None:
            raise NoRelease
        live, wanted = _live, publication.release_id
        if live is None or wanted not in (live.runtime.release, live.stuck_on):
            try:
                live = Live(assemble(workspace_of(publication.release)), publication.number)
            except ConfigError as error:
                if live is None:
                    raise
                logger.critical("Release %s cannot run in this process:\n%s", publication.number, error)
                live = replace(live, stuck_on=wanted)
        elif wanted == live.runtime.release:
            live = replace(live, number=publication.number, stuck_on="")
        agents = frozenset(AgentPause.objects.values_list("agent", flat=True))
        _live = replace(live, paused=agents, checked=time.monotonic())
        return _live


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
    return bool(_live and _live.stuck_on)
