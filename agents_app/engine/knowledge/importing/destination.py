"""The folder of a workspace that articles are imported into, and the agents that may use it."""

from collections.abc import Sequence

from agents_app.engine.config import (
    ConfigError,
    Problems,
    Workspace,
    did_you_mean,
    load_workspace_config,
    path_problem,
    quoted,
)
from agents_app.engine.config.folder import AGENTS_FOLDER, SKIPPED_FOLDERS, candidates
from agents_app.engine.knowledge import folders
from agents_app.engine.knowledge.listed import is_inside


class Destination:
    def __init__(self, workspace: Workspace, folder: str, agents: Sequence[str] = ()) -> None:
        """`agents` are to gain the folder, which need not exist yet. Raises `ConfigError`."""
        #: From the workspace's root.
        self.folder = _checked(folder, workspace)
        config = load_workspace_config(workspace, Problems())
        for agent in agents:
            if agent not in config.documents:
                raise ConfigError(
                    f"There is no agent {quoted(agent)}.{did_you_mean(agent, config.documents)}"
                )
        listing_it = {
            agent
            for agent, file in config.documents.items()
            for path in folders.listed_in(workspace, file)
            if is_inside(self.folder, candidates("", path))  # An entry that names nothing yet is as typed.
        }
        #: Those that list it already, too.
        self.agents = sorted({*listing_it, *agents})
        #: The new text of each agent's file that must change.
        self.agent_files = folders.listing(config, self.folder, sorted({*agents} - listing_it))


def _checked(typed: str, workspace: Workspace) -> str:
    folder = typed.strip().replace("\\", "/").removeprefix("./").rstrip("/")
    if path_problem(f"{folder}/article.md") or SKIPPED_FOLDERS.intersection(folder.split("/")):
        raise ConfigError(f"{quoted(typed)} is not a folder inside the workspace, such as knowledge/cards.")
    if folder.lower() == AGENTS_FOLDER or workspace.config_files(folder):
        raise ConfigError(f"{quoted(typed)} holds settings. Give articles a folder of their own.")
    # On some systems "Knowledge" and "knowledge" are one folder.
    prefix = f"{folder.lower()}/"
    return next((path[: len(folder)] for path in workspace if path.lower().startswith(prefix)), folder)
