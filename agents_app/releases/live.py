"""The live release's runtime. Each process assembles it once, and again when another release is published.

Get it with `runtime()`, or with `await aruntime()` on the event loop.
"""

import logging
import threading
import time
from dataclasses import dataclass, replace

from django.conf import settings
from django.utils.module_loading import import_string

from agents_app.engine.bridge import deadline
from agents_app.engine.config import ConfigError, Workspace
from agents_app.engine.file_kinds import LoadedWorkspace
from agents_app.engine.orchestrator import CommitError
from agents_app.engine.runtime import Runtime
from agents_app.releases.models import AgentPause, Publication
from agents_app.releases.selectors import live_publication, workspace_of
from agents_app.server import database
from agents_app.server.errors import ServiceUnavailable
from zolva_base import fast_sql

logger = logging.getLogger(__name__)

#: How long a process uses its copy of the live release before it checks the database again.
FRESH_SECONDS = 2
#: How often a release that could not be assembled is tried again.
RETRY_SECONDS = 30
#: When this process switches to a new release, it waits no longer than this for embeddings.
#: The publisher has usually cached them all. If not, search is by keywords until they are made.
EMBEDDING_SECONDS = 1


class NoRelease(ServiceUnavailable):
    """The database holds no published release."""

    def __init__(self) -> None:
        super().__init__("No release is live yet. Start the server with `zolva serve DIR`.")


class ReleaseUnavailable(CommitError):
    """This process could not assemble the live release. The message is safe to show."""

    def __init__(self, number: int) -> None:
        super().__init__(f"This server cannot run release {number}, which is live. Its log says why.")


@dataclass(frozen=True)
class _AssemblyFailure:
    """A live release that this process could not assemble, for example because a secret is missing."""

    number: int
    at: float


@dataclass(frozen=True)
class _Loaded:
    """What this process last read from the database."""

    runtime: Runtime
    number: int
    paused_agents: frozenset[str] = frozenset()
    #: While this is set, `runtime` belongs to an earlier release. The console uses it, but no agent runs.
    failure: _AssemblyFailure | None = None
    checked_at: float = 0


#: Held to change `_loaded`, and never during an assembly, which can take seconds with many new articles.
_lock = threading.Lock()
_loaded: _Loaded | None = None
_assembly_lock = threading.Lock()
_assembly_began = 0.0


def runtime(*, newest: bool = False) -> Runtime:
    """The live release's runtime. Raises `NoRelease` if there is none.

    By default, this queries only if the process last checked more than `FRESH_SECONDS` ago.
    With `newest`, it always queries. The console and long jobs pass it, so that they see at once what
    another replica has published. Only they wait for an assembly that takes over `FRESH_SECONDS`.
    """
    if not newest and (loaded := _if_fresh()):
        return loaded.runtime
    return _load(must_wait=newest).runtime


async def aruntime() -> Runtime:
    """`runtime()` for the event loop. It uses a database thread only if it has to query."""
    loaded = _if_fresh() or await database.read(_load)
    return loaded.runtime


def refresh(*, must_wait: bool = True) -> None:
    """Read the live release and the paused agents now. A server does so every second, so turns need not."""
    _load(must_wait=must_wait)


def expire() -> None:
    """Make the next `runtime()` query. Other processes notice a change within `FRESH_SECONDS`."""
    global _loaded
    with _lock:
        if _loaded is not None:
            _loaded = replace(_loaded, checked_at=-FRESH_SECONDS)


def forget() -> None:
    """Drop the assembled runtime, as if the process had just started."""
    global _loaded
    _loaded = None


def assemble(workspace: Workspace) -> Runtime:
    """Validate any workspace against the tools deployed now and build its runtime, or raise `ConfigError`."""
    built: Runtime = import_string(settings.ZOLVA_ASSEMBLY)(workspace)
    return built


def check(workspace: Workspace) -> LoadedWorkspace:
    """Run every check that needs no secret, against the tools deployed now. This imports the plugins."""
    checked: LoadedWorkspace = import_string(settings.ZOLVA_CHECK)(workspace, need_tools=True)
    return checked


def is_paused(agent: str) -> bool:
    """Ask the database whether the agent is paused. Call it in the transaction that acts for the agent."""
    return bool(fast_sql.select_values(AgentPause, ("agent",), "agent = %s", [agent]))


# The functions from here to `require_current` report on what is already loaded, and never query.


def paused_agents() -> frozenset[str]:
    """The agents that were paused at the last check, which may be `FRESH_SECONDS` ago."""
    return _loaded.paused_agents if _loaded else frozenset()


def loaded_number() -> int:
    """The number of the release that this process runs, or 0 if it has loaded none."""
    return _loaded.number if _loaded else 0


def loaded_runtime() -> Runtime | None:
    """For monitoring only: it may belong to an earlier release."""
    return _loaded.runtime if _loaded else None


def has_no_articles() -> bool:
    """Whether the release that this process runs is known to have no articles."""
    loaded = _loaded
    return loaded is not None and loaded.runtime.knowledge is None


def uses_stand_in_model() -> bool:
    """Whether the live release is known to use the demo's stand-in for a model."""
    loaded = _if_fresh()
    adapters = loaded.runtime.adapters.values() if loaded else ()
    return any(getattr(adapter, "stand_in", False) for adapter in adapters)


def is_behind() -> bool:
    """Whether this process is still on an earlier release, because it could not assemble the live one."""
    return assembly_error() is not None


def assembly_error() -> ReleaseUnavailable | None:
    """The error to report while this process is behind, or None."""
    failure = _loaded.failure if _loaded else None
    return ReleaseUnavailable(failure.number) if failure else None


def require_current() -> None:
    """Raise `ReleaseUnavailable` if this process is behind. It is also a readiness check."""
    if error := assembly_error():
        raise error


def _if_fresh() -> _Loaded | None:
    loaded = _loaded
    if loaded is not None and time.monotonic() - loaded.checked_at < FRESH_SECONDS:
        return loaded
    return None


def _load(*, must_wait: bool = False) -> _Loaded:
    """Unless it `must_wait`, this returns the earlier release while another thread is slow to assemble."""
    global _assembly_began
    tried = 0
    while True:
        with _lock:
            publication = _live_publication()
            if _loaded and (publication.number == tried or not _needs_assembly(publication)):
                return _renew(_loaded, publication)
            if loaded := _if_fresh():
                _renew(loaded, publication)  # So that no turn waits during the first seconds of the assembly.
            if not _assembly_lock.locked():
                _assembly_began = time.monotonic()
            patience = max(_assembly_began + FRESH_SECONDS - time.monotonic(), 0)
        if _assembly_lock.acquire(timeout=-1 if must_wait or _loaded is None else patience):
            try:
                _switch()
            finally:
                _assembly_lock.release()
        tried = publication.number


def _live_publication() -> Publication:
    if (publication := live_publication()) is None:
        raise NoRelease
    return publication


def _needs_assembly(publication: Publication) -> bool:
    if (loaded := _loaded) is None:
        return True
    failure = loaded.failure
    if failure and failure.number == publication.number and time.monotonic() - failure.at < RETRY_SECONDS:
        return False
    return publication.release_id != loaded.runtime.release


def _renew(loaded: _Loaded, publication: Publication) -> _Loaded:
    """Note that the database was checked just now. Call it with `_lock`."""
    global _loaded
    if publication.release_id == loaded.runtime.release:
        loaded = replace(loaded, number=publication.number, failure=None)
    _loaded = replace(loaded, paused_agents=_read_paused_agents(), checked_at=time.monotonic())
    return _loaded


def _read_paused_agents() -> frozenset[str]:
    return frozenset(AgentPause.objects.values_list("agent", flat=True))


def _switch() -> None:
    """Assemble the live release, unless another thread just has. Call it with `_assembly_lock`."""
    global _loaded
    publication, earlier = _live_publication(), _loaded
    if not _needs_assembly(publication):
        return
    if earlier is None:
        loaded = _Loaded(assemble(workspace_of(publication.release)), publication.number)
    else:
        loaded = _assemble_or_keep(publication, earlier)
    with _lock:
        _loaded = replace(loaded, paused_agents=_read_paused_agents(), checked_at=-FRESH_SECONDS)


def _assemble_or_keep(publication: Publication, earlier: _Loaded) -> _Loaded:
    """Assemble a newly published release. If that fails, keep the earlier one and record the failure."""
    workspace = workspace_of(publication.release)
    try:
        with deadline(EMBEDDING_SECONDS):
            return _Loaded(assemble(workspace), publication.number)
    except Exception as error:
        if earlier.failure is None or earlier.failure.number != publication.number:
            # Only a ConfigError's message is logged. Any other exception's may hold a secret.
            cause = str(error) if isinstance(error, ConfigError) else type(error).__name__
            logger.critical("Release %s cannot run in this process:\n%s", publication.number, cause)
        return replace(earlier, failure=_AssemblyFailure(publication.number, time.monotonic()))
