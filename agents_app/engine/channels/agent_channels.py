"""How customers reach each agent: on a channel, by a handoff, or only through the REST API."""

from collections.abc import Collection
from typing import Any, Literal

from agents_app.engine.config import Problems, Workspace, WorkspaceConfig, editing

#: `api`: the workspace has no channels. `none`: it has channels, but none of them leads to this agent.
Reach = Literal["channel", "handoff", "api", "none"]


def declared_channels(workspace: Workspace) -> dict[str, str]:
    """Each channel's adapter, by the channel's name."""
    declared = _section(workspace, "channels").items()
    return {name: str(entry.get("adapter") or "") for name, entry in declared if isinstance(entry, dict)}


def channels_of(workspace: Workspace, agent: str) -> list[str]:
    names = _section(workspace, "agents").get(agent)
    return [str(name) for name in names] if isinstance(names, list) else []


def with_channels(workspace: Workspace, agent: str, names: Collection[str]) -> dict[str, str]:
    """The file to write so that the agent has just these channels, or nothing if it has them already."""
    path = workspace.find("channels")
    if path is None or set(names) == set(channels_of(workspace, agent)):
        return {}
    return {path: editing.set_value(workspace[path], ("agents", agent), list(names), path)}


def without_agent(workspace: Workspace, agent: str) -> dict[str, str]:
    """The file to write so that no channel names the agent, or nothing if none does."""
    path = workspace.find("channels")
    if path is None or agent not in _section(workspace, "agents"):
        return {}
    return {path: editing.delete(workspace[path], ("agents", agent), path)}


def reach_by_agent(config: WorkspaceConfig) -> dict[str, Reach]:
    """How customers reach each agent, by the agent's name."""
    declared, listed = declared_channels(config.workspace), _section(config.workspace, "agents")
    if not declared:
        return dict.fromkeys(config.agents, "api")
    found: dict[str, Reach] = {name: "channel" if listed.get(name) else "none" for name in config.agents}
    pending = [name for name in found if found[name] == "channel"]
    while pending:
        for target in config.agents[pending.pop()].handoffs:
            if found.get(target) == "none":
                found[target] = "handoff"
                pending.append(target)
    return found


def _section(workspace: Workspace, key: str) -> dict[str, Any]:
    """Read as plain data, since a draft's file may not fit its schema."""
    path = workspace.find("channels")
    document = workspace.document(path, Problems()) if path else None
    section = document.data.get(key) if document else None
    return section if isinstance(section, dict) else {}
