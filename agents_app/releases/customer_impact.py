"""What going from one release to another does to the customers of an agent."""

from dataclasses import dataclass

from agents_app.engine.channels import agent_channels
from agents_app.engine.config import Problems, Workspace, load_workspace_config
from agents_app.releases.hooks import conversation_counters


@dataclass(frozen=True)
class CustomerImpact:
    #: Each agent that is removed, with the number of its open conversations.
    removed: list[tuple[str, int]]
    #: The agents that no channel would reach, if they are new or one does at present.
    unreachable: list[str]


def between(before: Workspace, after: Workspace) -> CustomerImpact:
    old, new = load_workspace_config(before, Problems()), load_workspace_config(after, Problems())
    removed = (
        [name for name in old.agent_names if name not in new.agent_names] if new.all_agents_named else []
    )
    was, now = agent_channels.reach_by_agent(old), agent_channels.reach_by_agent(new)
    unreachable = [name for name in now if now[name] == "none" and was.get(name) != "none"]
    return CustomerImpact([(name, open_conversations(name)) for name in removed], unreachable)


def open_conversations(agent: str) -> int:
    return sum(count(agent) for count in conversation_counters)
