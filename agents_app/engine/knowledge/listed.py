"""The articles that a workspace's agents list."""

from collections.abc import Iterable

from agents_app.engine.config import WorkspaceConfig, is_markdown
from agents_app.engine.knowledge.articles import Article


class Articles(dict[str, Article]):
    """The valid articles, by path."""

    def __init__(self, config: WorkspaceConfig) -> None:
        super().__init__()
        self.config = config
        #: What each agent lists under `knowledge`: folders or single articles, as paths from the root.
        self.folders = config.knowledge_folders()

    def agents_of(self, path: str) -> list[str]:
        """The agents that list the article or one of its folders."""
        return [agent for agent, folders in self.folders.items() if is_inside(path, folders)]


def is_inside(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(f"{folder}/") for folder in folders)


def article_paths(config: WorkspaceConfig) -> list[str]:
    """Every listed article, valid or not."""
    listed = {folder for folders in config.knowledge_folders().values() for folder in folders}
    prefixes = tuple(f"{folder}/" for folder in listed)
    paths = config.workspace if listed else ()
    return [path for path in paths if (path.startswith(prefixes) or path in listed) and is_markdown(path)]
