"""The agents that may take part in a test's conversation."""

from collections.abc import Mapping

from agents_app.engine.config import AgentConfig


def reachable(agents: Mapping[str, AgentConfig], agent: str) -> list[str]:
    """The agent, and every agent that a chain of handoffs from it can reach."""
    found = [agent]
    for name in found:
        found += [to for to in agents[name].handoffs if to in agents and to not in found]
    return found
