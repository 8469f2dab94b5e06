"""The articles that a workspace's agents list."""

from collections.abc import Iterable, Iterator

from agents_app.engine.config import Problem, Problems, WorkspaceConfig, is_markdown
from agents_app.engine.config.folder import MAX_ARTICLES, TOO_MANY_ARTICLES
from agents_app.engine.config.loader import KNOWLEDGE_FOLDER
from agents_app.engine.file_kinds.base import Claim
from agents_app.engine.knowledge.articles import Article, read_article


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
    return sorted({path for entry in _entries(config) for path in config.workspace.markdown_files(entry)})


def _entries(config: WorkspaceConfig) -> frozenset[str]:
    """The folders and single articles that any agent lists."""
    return frozenset(path for paths in config.knowledge_folders().values() for path in paths)


def article_claims(config: WorkspaceConfig) -> Iterator[Claim]:
    for agent, paths in config.knowledge_folders().items():
        for path in paths:
            if path not in config.workspace:
                yield Claim(path, agent, is_folder=True)
            elif is_markdown(path):
                yield Claim(path, agent)
    # A draft keeps the articles of an agent that it removes, until another agent is given them.
    yield from (Claim(path, is_read=False) for path in unlisted_paths(config))


def unlisted_paths(config: WorkspaceConfig) -> list[str]:
    """The Markdown files in the usual folder that no agent lists. Only a draft has any that nothing reads."""
    workspace = config.workspace
    listed = _entries(config)
    # Any Markdown among an agent's tests is part of the release too.
    listed |= {path for _agent, path in config.named_by_agents("evals", folder=True)}

    def find() -> list[str]:
        in_usual_folder = set(workspace.markdown_files(KNOWLEDGE_FOLDER))
        return sorted(in_usual_folder.difference(*map(workspace.markdown_files, listed)))

    return workspace.derived((unlisted_paths, listed), find)


def stranded_articles(before: WorkspaceConfig, unclaimed: Iterable[str]) -> list[Problem]:
    """An error for each folder whose articles a change leaves as files that nothing reads.

    Outside the usual folder, only the files from before the change show that they were articles.
    """
    listed = _entries(before)
    paths = [path for path in unclaimed if is_markdown(path) and is_inside(path, listed)]
    message = (
        "No agent would use the articles in {}. Undo the edit that took them from their agent. "
        "Then give them to another agent, or untick them in that agent's form."
    )
    first_of_folder = {path.rpartition("/")[0] or path: path for path in reversed(paths)}
    return [Problem(path, None, message.format(folder)) for folder, path in first_of_folder.items()]


def load_articles(config: WorkspaceConfig, problems: Problems) -> Articles:
    """One page may ask many times, so a workspace's articles are read once and kept with it."""
    articles = Articles(config)
    key = (Article, *sorted(articles.folders.values()))
    valid, errors = config.workspace.derived(key, lambda: _read_all(config))
    articles.update(valid)
    problems.extend(errors)
    return articles


def _read_all(config: WorkspaceConfig) -> tuple[dict[str, Article], list[Problem]]:
    paths, problems = article_paths(config), Problems()
    if len(paths) > MAX_ARTICLES:
        return {}, [Problem("", None, TOO_MANY_ARTICLES)]
    found = (read_article(path, config.workspace[path], problems) for path in paths)
    valid = {article.path: article for article in found if article}
    return valid, problems.errors
