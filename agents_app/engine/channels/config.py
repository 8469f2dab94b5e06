"""From `channels.yaml` to channels: `load_channels` checks, and `build_channels` resolves the secrets."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from agents_app.engine.channels import registry
from agents_app.engine.channels.channel import Channel, Channels
from agents_app.engine.channels.schema import NAME, ChannelSettings, CustomSettings, WebhookSettings
from agents_app.engine.config import (
    NOT_SECRET,
    ConfigError,
    Document,
    Problems,
    Section,
    WorkspaceConfig,
    did_you_mean,
    quoted,
    resolve_env,
)

#: An agent whose name has one of these is assumed to collect debts.
_DEBT_COLLECTION_WORDS = ("collect", "recover", "debt", "arrears", "dunning")


class _Outline(Section):
    """The file without each channel's settings, whose shape depends on its adapter."""

    channels: Annotated[dict[str, dict[str, Any]], NOT_SECRET] = Field(default_factory=dict)
    agents: Annotated[dict[str, list[str]], NOT_SECRET] = Field(default_factory=dict)


@dataclass(frozen=True)
class DeclaredChannels:
    channels: dict[str, ChannelSettings] = field(default_factory=dict)
    agents: dict[str, list[str]] = field(default_factory=dict)
    document: Document | None = None


def load_channels(config: WorkspaceConfig, problems: Problems) -> DeclaredChannels:
    """A workspace's channels, if it has any. Reports to `problems` and needs no secret."""
    file = config.workspace.find("channels")
    document = config.workspace.document(file, problems) if file else None
    return DeclaredChannels() if document is None else read_channels(document, config.known_agents)


def read_channels(document: Document, agents: Collection[str] | None) -> DeclaredChannels:
    """With `agents` None, their names are not known and are not checked."""
    outline = document.validate(_Outline)
    declared = _mapping(document.get(("channels",)))
    found = {
        name: _read_channel(document, name) for name, entry in declared.items() if isinstance(entry, dict)
    }
    channels = {name: settings for name, settings in found.items() if settings}
    used = set()
    for agent, names in _mapping(document.get(("agents",))).items():
        if agents is not None and agent not in agents:
            hint = did_you_mean(agent, agents)
            document.error(("agents", agent), f"There is no agent named {quoted(agent)}.{hint}")
        if not isinstance(names, list):
            continue
        for index, name in enumerate(map(str, names)):
            at = ("agents", agent, index)
            used.add(name)
            if name not in declared:
                document.error(at, f"There is no channel named {quoted(name)}.{did_you_mean(name, declared)}")
            elif name in channels and channels[name].adapter == "whatsapp" and _collects_debts(agent):
                document.warn(at, f"Meta's policy prohibits debt collection on WhatsApp. Check {agent}.")
    if outline is None:
        return DeclaredChannels(channels, {}, document)
    for name in channels.keys() - used:
        document.warn(("channels", name), f'No agent lists the channel {quoted(name)} under "agents".')
    return DeclaredChannels(channels, outline.agents, document)


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _collects_debts(agent: str) -> bool:
    return any(word in agent.lower() for word in _DEBT_COLLECTION_WORDS)


def _read_channel(document: Document, name: str) -> ChannelSettings | None:
    at, known = ("channels", name), registry.adapter_names()
    if not NAME.fullmatch(name):
        document.error(at, f"The name {quoted(name)} must be 1 to 64 letters, digits, dots, - or _.")
    adapter = document.get((*at, "adapter"))
    if adapter not in known:
        hint = did_you_mean(str(adapter or ""), known) or f" The adapters are {', '.join(known)}."
        if adapter:
            problem = f"There is no adapter named {quoted(str(adapter))}."
        else:
            problem = f'{quoted(name)} needs an "adapter".'
        document.error((*at, "adapter"), problem + hint)
        return None
    if (settings := document.validate(registry.settings_of(adapter), at)) is None:
        return None
    if settings.identify and settings.identify not in registry.identifiers:
        hint = (
            did_you_mean(settings.identify, registry.identifiers) or " Call register_identifier in a plugin."
        )
        document.error((*at, "identify"), f"There is no identifier named {quoted(settings.identify)}.{hint}")
    for index, earlier in enumerate(settings.formerly):
        if earlier in _mapping(document.get(("channels",))):
            document.error((*at, "formerly", index), f"{quoted(earlier)} is still the name of a channel.")
    if isinstance(settings, CustomSettings) and (options_problem := registry.options_problem(settings)):
        document.error((*at, "options"), options_problem)
    if isinstance(settings, WebhookSettings) and settings.secret == settings.inbound_secret:
        document.warn((*at, "inbound_secret"), "Use a different secret for each direction.")
    return settings


def build_channels(config: DeclaredChannels, problems: Problems) -> Channels:
    built, document = {}, config.document
    for name, written in config.channels.items():
        try:
            settings = resolve_env(written, within=document)
            transport = registry.build_transport(settings)
        except ConfigError as error:
            problems.extend(error.problems)
        except Exception as error:
            # A plugin's own message could repeat a secret that it was given.
            message = f"The adapter of {quoted(name)} could not be made: {type(error).__name__}."
            problems.add(
                document.file if document else "",
                document.line(("channels", name)) if document else None,
                message,
            )
        else:
            agents = tuple(agent for agent, names in config.agents.items() if name in names)
            built[name] = Channel(
                name, transport, agents, settings, registry.identifiers.get(settings.identify or "")
            )
    return Channels(built)
