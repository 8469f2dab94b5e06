"""`AgentApp`: the embedded runtime, made from a workspace."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Self

from agents_app.engine.bridge import LLMAdapter
from agents_app.engine.bus import Bus
from agents_app.engine.config import Problems, Workspace
from agents_app.engine.embedded import EmbeddedApp
from agents_app.engine.file_kinds.settings import SETTINGS
from agents_app.engine.handover import EveryBackend, HandoverBackend
from agents_app.engine.identity.attempts import AttemptStore
from agents_app.engine.masking import Redaction
from agents_app.engine.sessions import SessionStore
from agents_app.engine.tools import ToolRegistry
from audit_app.engine.steps import utc_now
from guardrails_app.engine.redaction import Redactor
from guardrails_app.engine.redaction.custom import adapted
from zolva.assembly import assemble


class AgentApp(EmbeddedApp):
    """Runs a workspace's agents inside your own service, without Django.

    Make one with `from_config`, keep it for the life of the process, and use it from one event loop.
    """

    @classmethod
    def from_config(
        cls,
        path: str | Path,
        *,
        adapter: LLMAdapter | None = None,
        judge: LLMAdapter | None = None,
        judge_model: str = "",
        handover: HandoverBackend | None = None,
        sessions: SessionStore | None = None,
        registry: ToolRegistry | None = None,
        bus: Bus | None = None,
        redaction: Redaction | str | Path | None = None,
        clock: Callable[[], datetime] = utc_now,
        attempts: AttemptStore | None = None,
    ) -> Self:
        """Load a workspace or its `agents/` folder. Each keyword replaces what the files would give."""
        if isinstance(redaction, str | Path):
            redaction = Redactor.from_file(redaction)
        problems = Problems()
        runtime = assemble(
            Workspace.from_folder(path, problems),
            problems,
            adapter=adapter,
            judge=judge,
            judge_model=judge_model,
            registry=registry,
            bus=bus,
            redaction=adapted(redaction) if redaction else None,
            backends=handover is None,
            channels=False,  # `ChannelHub` builds them, so an eval needs none of their secrets.
        )
        if handover is None and (backends := runtime.get(SETTINGS).backends):
            handover = backends[0] if len(backends) == 1 else EveryBackend(backends)
        return cls(runtime, sessions=sessions, handover=handover, clock=clock, attempts=attempts)
