"""Checks the article that a case expects."""

import posixpath
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from agents_app.engine.config import AgentConfig, did_you_mean, is_markdown, quoted
from agents_app.engine.knowledge.listed import is_inside
from evals_app.engine.handoffs import reachable
from evals_app.engine.schema import GraderName


@dataclass(frozen=True, slots=True)
class KnownArticles:
    #: The paths of the articles. Those of other files may be among them.
    paths: Collection[str]
    #: What each agent lists under `knowledge`.
    folders: Mapping[str, tuple[str, ...]]
    #: The agents whose files have no errors.
    agents: Mapping[str, AgentConfig]

    def mistake_in(self, expect: str, agent: str, grader: GraderName) -> str:
        """An error message if the case could never pass, or never fail. Empty otherwise."""
        if agent not in self.agents:
            return ""
        readers = reachable(self.agents, agent) if grader == "cites" else [agent]
        if not (own := self._folders_of(readers)):
            return f'{agent} lists no articles under "knowledge", so this test has nothing to check.'
        # A case may check that one agent does not find the articles of another.
        folders = self._folders_of(self.folders) if grader == "does_not_retrieve" else own
        if not expect or (expect in self.paths and is_markdown(expect) and is_inside(expect, folders)):
            return ""
        articles = [path for path in self.paths if is_markdown(path) and is_inside(path, folders)]
        namesakes = [path for path in articles if _stem(path) == _stem(expect)]
        hint = f' Did you mean "{namesakes[0]}"?' if namesakes else did_you_mean(expect, articles)
        where = f" It lists {', '.join(dict.fromkeys(own))}."
        return f"{quoted(expect)} is not one of the articles of {agent}.{hint or where}"

    def _folders_of(self, agents: Collection[str]) -> list[str]:
        return [folder for agent in agents for folder in self.folders.get(agent, ())]


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path.replace("\\", "/")))[0].casefold()
