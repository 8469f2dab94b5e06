"""Loads config files, and returns either validated settings or every problem found."""

from agents_app.engine.config.code_checks import check_agents
from agents_app.engine.config.document import Document, parse_document
from agents_app.engine.config.env import resolve_env
from agents_app.engine.config.fields import (
    NOT_SECRET,
    Count,
    EnvSection,
    Number,
    Section,
    Text,
    Url,
    has_reference,
)
from agents_app.engine.config.folder import load_document
from agents_app.engine.config.loader import WorkspaceConfig, load_agents, load_workspace_config
from agents_app.engine.config.nodes import KeyPath
from agents_app.engine.config.problems import ConfigError, Problem, Problems, did_you_mean, quoted
from agents_app.engine.config.schema import (
    BLOCKED_MESSAGE,
    HANDOFF_TOOL,
    HUMAN,
    AgentConfig,
    BackendConfig,
    Deadlines,
    HandoverSettings,
    ModelConfig,
    RetentionSettings,
    ScorecardSettings,
    ToolEntry,
    Wording,
    WorkspaceSettings,
)
from agents_app.engine.config.text import (
    file_hash,
    is_config,
    is_markdown,
    normalise_text,
    path_problem,
    read_text,
)
from agents_app.engine.config.workspace import Workspace, release_name

__all__ = [
    "BLOCKED_MESSAGE",
    "HANDOFF_TOOL",
    "HUMAN",
    "NOT_SECRET",
    "AgentConfig",
    "BackendConfig",
    "ConfigError",
    "Count",
    "Deadlines",
    "Document",
    "EnvSection",
    "HandoverSettings",
    "KeyPath",
    "ModelConfig",
    "Number",
    "Problem",
    "Problems",
    "RetentionSettings",
    "ScorecardSettings",
    "Section",
    "Text",
    "ToolEntry",
    "Url",
    "Wording",
    "Workspace",
    "WorkspaceConfig",
    "WorkspaceSettings",
    "check_agents",
    "did_you_mean",
    "file_hash",
    "has_reference",
    "is_config",
    "is_markdown",
    "load_agents",
    "load_document",
    "load_workspace_config",
    "normalise_text",
    "parse_document",
    "path_problem",
    "quoted",
    "read_text",
    "release_name",
    "resolve_env",
]
