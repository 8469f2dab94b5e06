"""The procedures of a workspace, each with its file and its agents."""

from collections import Counter
from dataclasses import dataclass

from django.urls import reverse
from django.utils.http import urlencode

from agents_app.engine.config.schema import Confirm
from agents_app.engine.file_kinds import LoadedWorkspace
from agents_app.engine.procedures.file_kind import PROCEDURES
from agents_app.engine.procedures.schema import Procedure
from agents_app.releases.selectors import live_publication, workspace_of


@dataclass(frozen=True)
class ListedProcedure:
    procedure: Procedure
    path: str
    agents: list[str]
    #: True if another agent has a different procedure of the same name.
    shares_name: bool

    @property
    def url(self) -> str:
        url = reverse("procedures:detail", args=[self.procedure.name])
        return f"{url}?{urlencode({'file': self.path})}" if self.shares_name else url


def procedures_in(loaded: LoadedWorkspace) -> list[ListedProcedure]:
    """The valid procedures, in the order of their names."""
    procedures = loaded.get(PROCEDURES)
    names = Counter(procedure.name for procedure in procedures.values())
    listed = [
        ListedProcedure(procedure, path, agents_with(loaded, path), names[procedure.name] > 1)
        for path, procedure in procedures.items()
    ]
    return sorted(listed, key=lambda each: (each.procedure.name, each.path))


def live_procedures_named(name: str) -> list[ListedProcedure]:
    if (publication := live_publication()) is None:
        return []
    listed = procedures_in(LoadedWorkspace.without_code(workspace_of(publication.release)))
    return [each for each in listed if each.procedure.name == name]


def agents_with(loaded: LoadedWorkspace, path: str) -> list[str]:
    return sorted({agent for agent, listed in loaded.config.listed_by_agents("procedures") if listed == path})


def confirms_for(loaded: LoadedWorkspace, path: str) -> dict[str, Confirm]:
    """The confirmations that every agent with this procedure asks for, by the tool's name."""
    agents = [
        loaded.config.agents[name] for name in agents_with(loaded, path) if name in loaded.config.agents
    ]
    return {
        tool: who
        for tool, who in (agents[0].confirms if agents else {}).items()
        if all(agent.confirms.get(tool) == who for agent in agents)
    }
