"""From a release's files to a runtime: `check` finds every problem, `assemble` builds what passed."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from agents_app.engine import plugins
from agents_app.engine.bridge import BridgeError, LLMAdapter, build_adapter, known_providers
from agents_app.engine.bus import Bus
from agents_app.engine.channels import build_channels, load_channels
from agents_app.engine.config import (
    ConfigError,
    Document,
    ModelConfig,
    Problems,
    Workspace,
    WorkspaceConfig,
    check_agents,
    load_workspace_config,
    resolve_env,
)
from agents_app.engine.config.env import resolve_name
from agents_app.engine.handover import HandoverBackend, backend_problem, build_backend
from agents_app.engine.limits import Limits
from agents_app.engine.masking import NoRedaction, Redaction
from agents_app.engine.runtime import Judge, Runtime
from agents_app.engine.tools import ToolDefinitionError, ToolRegistry, default_registry
from evals_app.engine.checks import check_evals
from guardrails_app.engine import AskForPerson, ContactLedger, Guardrails, OutreachGate, Policy, load_policy
from guardrails_app.engine.contact_counter import ContactCounter, any_cap_counts_replies, shared_ledger
from guardrails_app.engine.redaction import Redactor

logger = logging.getLogger("zolva")


@dataclass
class CheckedWorkspace:
    """A workspace after every check that needs no secret. Holds whatever parts were valid."""

    config: WorkspaceConfig
    problems: Problems
    registry: ToolRegistry
    #: False when there were no tools to import, so tool names went unchecked.
    tools_checked: bool
    plugins: list[plugins.Plugin]
    policies: dict[str, Policy] = field(default_factory=dict)
    redactor: Redactor | None = None
    parts: dict[str, Any] = field(default_factory=dict)


def check(
    workspace: Workspace,
    problems: Problems | None = None,
    *,
    registry: ToolRegistry | None = None,
    need_tools: bool = False,
    check_providers: bool = True,
) -> CheckedWorkspace:
    """Never raises for bad config: read `.problems`. A given `registry` replaces the workspace's tools."""
    problems = Problems() if problems is None else problems
    config = load_workspace_config(workspace, problems)
    imported, complete = _import_plugins(config, problems, need_tools)
    known = registry is not None or need_tools
    if registry is None:
        registry = _merge_tools(imported, problems)
    tools_checked = complete and (known or len(registry) > 0)
    tools = {name: tool.parameters for name, tool in registry.items()} if tools_checked else None
    providers = known_providers() if check_providers and complete else None
    check_agents(config, problems, tools=tools, providers=providers)
    checked = CheckedWorkspace(config, problems, registry, tools_checked, imported)

    loaded = {
        path: load_policy(workspace, path, problems, tools=tools, registry=registry, providers=providers)
        for path in sorted(config.policy_files)
    }
    for name, agent in config.agents.items():
        if policy := loaded.get(agent.guardrails or ""):
            checked.policies[name] = policy
    if config.settings.redaction:
        checked.redactor = Redactor.load(workspace, config.settings.redaction, problems)
    for index, backend in enumerate(config.settings.handover.backends):
        if (problem := backend_problem(backend.type)) and config.settings_document:
            config.settings_document.error(("handover", "backends", index, "type"), problem)
    check_evals(config, problems, tools)
    checked.parts["channels"] = load_channels(config, problems)
    return checked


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
    checked = check(workspace, problems, registry=registry, need_tools=True, check_providers=adapter is None)
    config, problems = checked.config, checked.problems
    problems.raise_if_any()
    models = _Models(problems)
    adapters = {
        name: adapter or models.adapter(agent.model, config.documents[name], "model")
        for name, agent in config.agents.items()
    }
    given = None if judge is None else Judge(judge, judge_model or _judge_name(config))
    shared = given or models.judge(config.settings.judge, config.settings_document, judge_model)
    judges = {name: given or _policy_judge(name, checked, models, shared) for name in checked.policies}
    handover = _backends(config, problems) if backends else []
    declared = checked.parts.pop("channels")
    if channels:
        checked.parts["channels"] = build_channels(declared, problems)
    problems.raise_if_any()

    bus = Bus() if bus is None else bus
    AskForPerson(config.settings.handover.phrases, config.settings.handover.extra_phrases).attach(bus)
    ledger = shared_ledger(checked.policies.values(), config.workspace.root)
    guardrails = _guardrails(checked, judges, bus, ledger)
    checked.parts["contacts"] = OutreachGate(guardrails, ledger)
    for plugin in [plugins.everywhere, *checked.plugins]:
        for attach in plugin.hooks:
            attach(bus)
    for warning in problems.warnings:
        logger.warning("%s", warning)
    return Runtime(
        agents={
            name: agent.model_copy(update={"model": _named(agent.model)})
            for name, agent in config.agents.items()
        },
        adapters={name: built for name, built in adapters.items() if built is not None},
        registry=checked.registry,
        settings=config.settings.model_copy(
            update={"judge": config.settings.judge and _named(config.settings.judge)}
        ),
        bus=bus,
        redaction=redaction or checked.redactor or NoRedaction(),
        limits=limits_from_env(),
        workspace=workspace,
        judge=shared,
        parts={**checked.parts, "guardrails": guardrails, "backends": handover},
    )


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
                problems.add(f"{tool.function.__module__}.py", None, str(error))
    return merged


class _Models:
    """Builds adapters, and reports a missing key or variable at the line that needs it."""

    def __init__(self, problems: Problems) -> None:
        self._problems = problems

    def adapter(self, model: ModelConfig, document: Document | None, key: str) -> LLMAdapter | None:
        try:
            return build_adapter(resolve_env(model, within=document))
        except ConfigError as error:
            self._problems.extend(error.problems)
        except BridgeError as error:
            line = document.line((key,)) if document else None
            self._problems.add(document.file if document else "", line, str(error))
        return None

    def judge(
        self, model: ModelConfig | None, document: Document | None, name: str = "", key: str = "judge"
    ) -> Judge | None:
        adapter = self.adapter(model, document, key) if model else None
        return Judge(adapter, name or resolve_name(model.name)) if adapter and model else None


def _named(model: ModelConfig) -> ModelConfig:
    """Only the name is resolved, so that the runtime holds no secret outside its adapters."""
    return model.model_copy(update={"name": resolve_name(model.name)})


def _judge_name(config: WorkspaceConfig) -> str:
    return resolve_name(config.settings.judge.name) if config.settings.judge else "judge"


def _policy_judge(
    agent: str, checked: CheckedWorkspace, models: _Models, shared: Judge | None
) -> Judge | None:
    policy, config = checked.policies[agent], checked.config
    if not policy.needs_judge:
        return None
    if policy.judge is not None:
        return models.judge(policy.judge, config.workspace.document(policy.path, Problems()))
    if config.settings.judge is not None:
        return shared
    # Built afresh from config: an injected adapter never doubles as the judge.
    checked.problems.warn(policy.path, None, f"No judge is set, so {agent}'s own model judges its replies.")
    return models.judge(config.agents[agent].model, config.documents[agent], key="model")


def _guardrails(
    checked: CheckedWorkspace, judges: Mapping[str, Judge | None], bus: Bus, ledger: ContactLedger
) -> dict[str, Guardrails]:
    attached, count = {}, any_cap_counts_replies(checked.policies.values())
    for name, policy in checked.policies.items():
        judge = judges[name]
        attached[name] = Guardrails(
            policy,
            agent=name,
            judge=judge.adapter if judge else None,
            judge_model=judge.model if judge else "",
            root=checked.config.workspace.root,
            ledger=ledger,
            always_count=count,
        )
        attached[name].attach(bus)
    if count and (others := checked.config.agents.keys() - attached.keys()):
        ContactCounter(others, ledger).attach(bus)
    return attached


def _backends(config: WorkspaceConfig, problems: Problems) -> list[HandoverBackend]:
    built, document = [], config.settings_document
    for index, backend in enumerate(config.settings.handover.backends):
        try:
            built.append(build_backend(resolve_env(backend, within=document)))
        except (ConfigError, TypeError) as error:
            line = document.line(("handover", "backends", index)) if document else None
            problems.add(document.file if document else "zolva.yaml", line, str(error))
    return built
