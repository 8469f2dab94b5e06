"""The folders that articles are kept in, and the edits to what agents list under `knowledge`."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence

from agents_app.engine.config import Document, Workspace, WorkspaceConfig, editing, is_markdown
from agents_app.engine.config.loader import KNOWLEDGE_FOLDER
from agents_app.engine.knowledge.listed import is_inside

_KEY = "knowledge"


def folder_sizes(paths: Iterable[str]) -> dict[str, int]:
    """How many of the articles are in or below each folder, in the order of the folders' names."""
    sizes: Counter[str] = Counter()
    for folder, count in Counter(path.rpartition("/")[0] for path in paths).items():
        while folder:
            sizes[folder] += count
            folder = posixpath.dirname(folder)
    return dict(sorted(sizes.items(), key=lambda pair: pair[0].casefold().split("/")))


def articles_in(workspace: Workspace, folders: Iterable[str]) -> list[str]:
    """`folders` may hold single articles too."""
    return sorted({path for folder in folders for path in workspace.markdown_files(folder)})


def folders_to_offer(config: WorkspaceConfig) -> dict[str, int]:
    """The folders that hold only articles, with their sizes. A folder above a listed one may hold more."""
    tops = {KNOWLEDGE_FOLDER}.union(*config.knowledge_folders().values())
    sizes = folder_sizes(articles_in(config.workspace, tops))
    return {folder: size for folder, size in sizes.items() if is_inside(folder, tops)}


def listed_in(workspace: Workspace, agent_file: Document) -> dict[str, str]:
    """Each entry as the agent's file writes it, by its path from the root."""
    refs = agent_file.data.get(_KEY)
    return {
        workspace.resolve(agent_file.file, str(ref), folder=True) or str(ref): str(ref)
        for ref in (refs if isinstance(refs, list) else ())
    }


def as_entry(path: str) -> str:
    return path if is_markdown(path) else f"{path}/"


def with_entries(agent_file: Document, entries: Sequence[str]) -> str:
    """The text of the agent's file, with exactly these entries."""
    if entries:
        return editing.set_value(agent_file.text, (_KEY,), list(entries), agent_file.file)
    return editing.delete(agent_file.text, (_KEY,), agent_file.file)


def listing(config: WorkspaceConfig, folder: str, agents: Iterable[str]) -> dict[str, str]:
    """The agents' files that must change for these agents to have the folder."""
    edits = {}
    for agent_file in (config.documents[name] for name in agents):
        listed = listed_in(config.workspace, agent_file)
        if not is_inside(folder, listed):
            edits[agent_file.file] = with_entries(agent_file, [*listed.values(), as_entry(folder)])
    return edits
