"""The procedures that a workspace's agents list."""

from agents_app.engine.config import WorkspaceConfig
from agents_app.engine.procedures.schema import Procedure


class Procedures(dict[str, Procedure]):
    """The valid procedures, by path."""

    def __init__(self, config: WorkspaceConfig) -> None:
        super().__init__()
        self.config = config
        #: The agents that list each path, even if its file has errors.
        self.agents: dict[str, list[str]] = {}
        for agent, path in dict.fromkeys(config.listed_by_agents("procedures")):
            self.agents.setdefault(path, []).append(agent)

    def of(self, agent: str) -> dict[str, Procedure]:
        """One agent's valid procedures, by path."""
        return {path: procedure for path, procedure in self.items() if agent in self.agents[path]}
