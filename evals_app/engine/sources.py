"""Reads what a runner is asked to run: a workspace, a folder or one file."""

import os
from collections.abc import Iterator
from pathlib import Path

from agents_app.engine.config import ConfigError, Problem, Problems, Workspace, parse_document, read_text
from agents_app.engine.config.folder import AGENTS_FOLDER, MAX_FILES, candidates
from agents_app.engine.config.text import is_config, is_markdown
from evals_app.engine.suite import COHORTS_FOLDER, SYNTHETICS_FOLDER

Source = str | os.PathLike[str] | Workspace | None
RESULTS_FOLDER = "eval-results"


def workspace_holding(path: Path) -> Path | None:
    """The nearest folder, from `path` upwards, that has an `agents` folder; else the parent of `evals`."""
    folders = [path, *path.parents]
    for folder in folders:
        if (folder / AGENTS_FOLDER).is_dir():
            return folder
        if (
            folder.name in (COHORTS_FOLDER, SYNTHETICS_FOLDER)
            and not (folder.parent.parent / AGENTS_FOLDER).is_dir()
        ):
            return folder.parent
    return None


def read_source(
    source: Source, own: Workspace | None, problems: Problems
) -> tuple[Workspace, list[str] | None]:
    """The files, and which of them to run. None leaves the choice to the workspace's conventions.

    A path is read afresh, so a case that was added after the app started is run too.
    """
    if source is None or isinstance(source, Workspace):
        if (workspace := own if source is None else source) is None:
            raise ConfigError("This app was not made from a workspace, so give the path of what to run.")
        return workspace, None
    home = own.root if own is not None else None
    path = Path(source)
    if not path.exists() and home and (home / path).exists():
        path = home / path
    if not path.exists():
        raise ConfigError([Problem(os.fspath(source), None, "There is no such file or folder.")])
    path = path.resolve()
    folder = path if path.is_dir() else path.parent
    root = home if home and path.is_relative_to(home) else workspace_holding(folder) or folder
    root_is_workspace = root == home or (root / AGENTS_FOLDER).is_dir()
    if path == root / AGENTS_FOLDER or (path == root and root_is_workspace):
        return Workspace.from_folder(root, problems), None
    chosen = [file.relative_to(root).as_posix() for file in _config_files(path)]
    files = {file: _read(root, file, problems) for file in chosen}
    for file in chosen:
        files |= {found: _read(root, found, problems) for found in _markdown_named(root, file, files[file])}
    return Workspace(files, root), chosen


def _config_files(path: Path) -> list[Path]:
    if not path.is_dir():
        if not is_config(path.name):
            raise ConfigError([Problem(str(path), None, "Give a .yaml, .yml or .json file, or a folder.")])
        return [path]
    found: list[Path] = []
    for folder, folders, names in os.walk(path, onerror=_raise_unreadable, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".") and name != RESULTS_FOLDER]
        found += [Path(folder, name) for name in names if is_config(name) and not name.startswith(".")]
        if len(found) > MAX_FILES:
            raise ConfigError([Problem(str(path), None, f"It holds over {MAX_FILES:,} files, the limit.")])
    return sorted(found)


def _raise_unreadable(error: OSError) -> None:
    """Skipping a folder would let the gate pass without its cohorts."""
    raise ConfigError([Problem(str(error.filename), None, f"The folder cannot be read: {error.strerror}.")])


def _read(root: Path, file: str, problems: Problems) -> str:
    if not Path(os.path.realpath(root / file)).is_relative_to(root):
        problems.unreadable(file, None, "This link leads outside the workspace. Copy its target in.")
        return ""
    try:
        return read_text(root / file)
    except ConfigError as error:
        problems.unreadable(file, error.problems[0].line, error.problems[0].message)
        return ""


def _markdown_named(root: Path, file: str, text: str) -> Iterator[str]:
    """The Markdown files that a synthetic names as its persona or its rubric."""
    document = parse_document(file, text, Problems()) if "persona" in text else None
    for key in ("persona", "persona_file", "judge"):
        ref = document.data.get(key) if document else None
        for path in candidates(file, ref.strip()) if isinstance(ref, str) else ():
            if is_markdown(path) and os.path.isfile(root / path):
                yield path
                break
