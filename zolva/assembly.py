"""From a release's files to a runtime: `check` finds every problem, and `assemble` builds what passed."""

import logging
from dataclasses import replace

from agents_app.engine import plugins
from agents_app.engine.bridge import LLMAdapter, known_providers
from agents_app.engine.bus import Bus
from agents_app.engine.config import (
    ConfigError,
    ModelConfig,
    Problems,
    Workspace,
    WorkspaceConfig,
    is_config,
    load_workspace_config,
)
from agents_app.engine.config.env import resolve_name
from agents_app.engine.config.layout import not_listed
from agents_app.engine.file_kinds import BuildOptions, LoadedWorkspace, RuntimeBuilder, all_kinds
from agents_app.engine.file_kinds.agents import AGENTS
from agents_app.engine.file_kinds.settings import SETTINGS
from agents_app.engine.knowledge.file_kind import ARTICLES
from agents_app.engine.limits import Limits
from agents_app.engine.masking import NoRedaction, Redaction
from agents_app.engine.procedures.file_kind import PROCEDURES
from agents_app.engine.runtime import Runtime
from agents_app.engine.tools import ToolDefinitionError, ToolRegistry, default_registry
from guardrails_app.engine.file_kinds import REDACTION
from guardrails_app.engine.redaction.codes import Codes

logger = logging.getLogger("zolva")

_UNCLAIMED = "Zolva does not recognise this file, so nothing in it has any effect."


def check(
    workspace: Workspace,
    problems: Problems | None = None,
    *,
    registry: ToolRegistry | None = None,
    need_tools: bool = False,
    check_providers: bool = True,
) -> LoadedWorkspace:
    """Make every check that needs no secret. It never raises for bad config: read `.problems`.

    A given `registry` replaces the workspace's tools.
    """
    return _check(workspace, problems, registry, need_tools, check_providers)[0]


def _check(
    workspace: Workspace,
    problems: Problems | None,
    registry: ToolRegistry | None,
    need_tools: bool,
    check_providers: bool,
) -> tuple[LoadedWorkspace, list[plugins.Plugin]]:
    problems = Problems() if problems is None else problems
    config = load_workspace_config(workspace, problems)
    imported, all_imported = _import_plugins(config, problems, need_tools)
    tools_expected = registry is not None or need_tools
    if registry is None:
        registry = _merge_tools(imported, problems)
    loaded = LoadedWorkspace(
        config,
        problems,
        registry=registry,
        check_tools=all_imported and (tools_expected or len(registry) > 0),
        providers=known_providers() if check_providers and all_imported else None,
    )
    loaded.load_all()
    if not problems:  # A file with errors may be the one that names an unclaimed file.
        for path in loaded.unclaimed:
            if warning := not_listed(path):
                problems.warn(path, None, warning)
            elif is_config(path):
                problems.warn(path, None, _UNCLAIMED)
    return loaded, imported


def assemble(
    workspace: Workspace,
    problems: Problems | None = None,
    *,
    adapter: LLMAdapter | None = None,
    judge: LLMAdapter | None = None,
    judge_model: str = "",
    registry: ToolRegistry | None = None,
    bus: Bus | None = None,
    redaction: Redaction | None = None,
    backends: bool = True,
    channels: bool = True,
) -> Runtime:
    """Check, resolve secrets and build, or raise a `ConfigError` that lists every problem."""
    loaded, imported = _check(workspace, problems, registry, need_tools=True, check_providers=adapter is None)
    config, problems = loaded.config, loaded.problems
    problems.raise_if_any()
    builder = RuntimeBuilder(loaded, BuildOptions(adapter, judge, judge_model, backends, channels))
    for kind in all_kinds():
        builder.get(kind)
    problems.raise_if_any()

    bus = Bus() if bus is None else bus
    plugin_hooks = [hook for plugin in [plugins.everywhere, *imported] for hook in plugin.hooks]
    for attach in [*builder.hooks, *plugin_hooks]:
        attach(bus)
    for warning in problems.warnings:
        logger.warning("%s", warning)
    settings_judge = config.settings.judge and _with_resolved_name(config.settings.judge)
    runtime = Runtime(
        agents={
            name: agent.model_copy(update={"model": _with_resolved_name(agent.model)})
            for name, agent in config.agents.items()
        },
        adapters=builder.get(AGENTS),
        registry=builder.registry,
        settings=config.settings.model_copy(update={"judge": settings_judge}),
        bus=bus,
        redaction=redaction or builder.get(REDACTION) or NoRedaction(),
        limits=limits_from_env(),
        workspace=workspace,
        judge=builder.get(SETTINGS).judge,
        contact_gate=builder.contact_gate,
        built=builder.built,
        procedures=builder.get(PROCEDURES),
        knowledge=builder.get(ARTICLES),
    )
    return _with_codes(runtime)


def _with_codes(runtime: Runtime) -> Runtime:
    """Keep one-time codes from every model if any agent can check one, since a handoff shares the history."""
    used = runtime.tools_in_use
    if not any(tool.identifies for name, tool in runtime.registry.items() if name in used):
        return runtime
    codes = Codes(runtime.redaction)
    return replace(runtime, redaction=codes.masking, codes=codes)


def _with_resolved_name(model: ModelConfig) -> ModelConfig:
    """Only the name is resolved, so that the runtime holds no secret outside its adapters."""
    return model.model_copy(update={"name": resolve_name(model.name)})


def limits_from_env() -> Limits:
    try:
        return Limits.from_env()
    except ValueError as error:
        raise ConfigError(str(error)) from None


def _import_plugins(
    config: WorkspaceConfig, problems: Problems, needed: bool
) -> tuple[list[plugins.Plugin], bool]:
    root = config.workspace.root
    own = ["tools"] if root is not None and (root / "tools.py").is_file() else []
    names = list(dict.fromkeys([*own, *config.settings.plugins]))
    imported = []
    for name in names:
        try:
            imported.append(plugins.import_plugin(name, root))
        except ConfigError as error:
            absent = isinstance(cause := error.__cause__, ModuleNotFoundError) and (
                f"{name}.".startswith(f"{cause.name}.")
            )
            # An exported release holds no code at all. Starting on it still fails.
            if absent and not needed and root is not None and not any(root.rglob("*.py")):
                message = f"This folder holds no Python and {name} is not installed, so it went unchecked."
                problems.warn(error.problems[0].file, None, message)
            else:
                problems.extend(error.problems)
    return imported, config.all_plugins_named and len(imported) == len(names)


def _merge_tools(imported: list[plugins.Plugin], problems: Problems) -> ToolRegistry:
    merged = ToolRegistry(default_registry)
    for plugin in imported:
        for tool in plugin.tools.values():
            try:
                merged.add(tool)
            except ToolDefinitionError as error:
                problems.add(tool.source, None, str(error))
    return merged
