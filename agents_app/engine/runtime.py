"""Everything that a turn runs on: one release's agents with their models, tools and hooks."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, Any

from agents_app.engine.bridge.types import LLMAdapter
from agents_app.engine.bus import Bus
from agents_app.engine.config.problems import ConfigError
from agents_app.engine.config.schema import AgentConfig
from agents_app.engine.identity.codes import CodeFinder
from agents_app.engine.inputs import UnknownAgent
from agents_app.engine.limits import Limits
from agents_app.engine.masking import NoRedaction, Redaction
from agents_app.engine.procedures.schema import Procedure
from agents_app.engine.tools import ToolRegistry

if TYPE_CHECKING:
    from agents_app.engine.config import Workspace, WorkspaceSettings
    from agents_app.engine.contact import ContactGate
    from agents_app.engine.file_kinds.base import AnyKind, Built, FileKind
    from agents_app.engine.knowledge.knowledge_base import KnowledgeBase


@dataclass(frozen=True)
class Judge:
    adapter: LLMAdapter
    model: str
    #: What the model's `context_tokens` leaves for a request, if it is set.
    request_tokens: int | None = None


@dataclass(frozen=True)
class Runtime:
    """One release, assembled and ready to run turns."""

    agents: Mapping[str, AgentConfig]
    adapters: Mapping[str, LLMAdapter]
    registry: ToolRegistry
    settings: "WorkspaceSettings"
    bus: Bus = field(default_factory=Bus)
    redaction: Redaction = field(default_factory=NoRedaction)
    limits: Limits = field(default_factory=Limits)
    #: `None` when the agents were built in code.
    workspace: "Workspace | None" = None
    #: The judge given as an argument, else the workspace's.
    judge: Judge | None = None
    #: The contact rules that outreach must pass. None if the agents were built in code.
    contact_gate: "ContactGate | None" = None
    #: What each kind of file built from the release. Read it with `get`.
    built: "Mapping[AnyKind, Any]" = field(default_factory=dict)
    #: The release's procedures, by path.
    procedures: Mapping[str, Procedure] = field(default_factory=dict)
    #: None unless some agent has a tool that identifies a customer.
    codes: CodeFinder | None = None
    #: None unless some agent has articles.
    knowledge: "KnowledgeBase | None" = None

    def __post_init__(self) -> None:
        for name, agent in self.agents.items():
            if lacking := [path for path in agent.procedures if path not in self.procedures]:
                raise ConfigError(
                    f"{name} lists the procedure {lacking[0]}, which has not been read. "
                    "Build an app that has procedures with AgentApp.from_config."
                )
            if agent.knowledge and self.knowledge is None:
                raise ConfigError(
                    f"{name} lists the articles in {agent.knowledge[0]}, which have not been read. "
                    "Build an app that has knowledge with AgentApp.from_config."
                )

    @property
    def message_redaction(self) -> Redaction:
        """The redaction for a customer's message before its turn. It leaves one-time codes in."""
        return self.codes.redaction if self.codes else self.redaction

    def procedures_of(self, agent: str) -> Mapping[str, Procedure]:
        """The procedures that an agent lists, by name."""
        return self.procedures_by_agent.get(agent, {})

    @cached_property
    def procedures_by_agent(self) -> Mapping[str, Mapping[str, Procedure]]:
        return {
            name: {self.procedures[path].name: self.procedures[path] for path in agent.procedures}
            for name, agent in self.agents.items()
            if agent.procedures
        }

    @property
    def tools_in_use(self) -> set[str]:
        """The names of the tools that some agent or procedure uses."""
        by_agents = {name for agent in self.agents.values() for name in agent.tool_names}
        return by_agents.union(*(procedure.tool_names for procedure in self.procedures.values()))

    def get(self, kind: "FileKind[Any, Built]") -> "Built":
        """What a kind of file built from this release, as in `runtime.get(POLICIES)`."""
        built: Built = self.built[kind]
        return built

    @cached_property
    def release(self) -> str:
        return self.workspace.release if self.workspace is not None else ""

    @cached_property
    def instructions(self) -> dict[str, str]:
        return {name: agent.instructions for name, agent in self.agents.items()}

    @cached_property
    def instructions_hashes(self) -> dict[str, str]:
        return {name: hashlib.sha256(a.instructions.encode()).hexdigest() for name, a in self.agents.items()}

    def agent(self, name: str) -> AgentConfig:
        """The agent with this name. Raises `UnknownAgent`."""
        if name not in self.agents:
            close = get_close_matches(str(name)[:100], self.agents, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"The agents are: {', '.join(self.agents)}."
            raise UnknownAgent(f"There is no agent named {str(name)[:100]!r}. {hint}")
        return self.agents[name]
