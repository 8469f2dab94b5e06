"""A folder on disk that articles are imported into."""

import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from agents_app.engine.config import ConfigError, is_config, is_markdown, read_text
from agents_app.engine.config.folder import AGENTS_FOLDER
from agents_app.engine.config.layout import SETTINGS_FILE, Layout


def workspace_of(folder: Path) -> Path | None:
    """The root of the workspace that the folder is, or is in. The folder need not exist."""
    folder = folder.resolve()
    return next(filter(_is_workspace, (folder, *folder.parents)), None)


def _is_workspace(folder: Path) -> bool:
    has_settings = any(Layout(root_file=SETTINGS_FILE).covers(path.name) for path in folder.glob("zolva.*"))
    return has_settings or any(is_config(path.name) for path in (folder / AGENTS_FOLDER).glob("*"))


class ArticlesOnDisk(Mapping[str, str]):
    """The Markdown files in and below a folder, by their paths in it. Each is read when it is asked for."""

    def __init__(self, folder: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise ConfigError(f"{folder} is a file. Import into a folder, such as knowledge.")
        self._folder = folder
        found = (path.relative_to(folder) for path in folder.rglob("*") if is_markdown(path.name))
        self._paths = {path.as_posix() for path in found if not any(part[0] == "." for part in path.parts)}

    def __getitem__(self, path: str) -> str:
        if path not in self._paths:
            raise KeyError(path)
        return read_text(self._folder / path)

    def __contains__(self, path: object) -> bool:
        return path in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._paths))

    def __len__(self) -> int:
        return len(self._paths)


def write(folder: Path, changes: Mapping[str, str | None]) -> None:
    """Write each file or, for None, remove it. A file is replaced whole, or not at all."""
    for path in changes:
        if not (path.isascii() or sys.getfilesystemencoding() == "utf-8"):
            raise ConfigError(f"{path} cannot be named in this locale. Set PYTHONUTF8=1, and import again.")
        if not (folder / path).resolve().is_relative_to(folder.resolve()):
            raise ConfigError(f"{folder / path} is behind a link that leads out of the folder.")
    for path, text in changes.items():
        file = folder / path
        if text is None:
            file.unlink()
            continue
        file.parent.mkdir(parents=True, exist_ok=True)
        unfinished = file.with_name(f".importing-{os.getpid()}")
        unfinished.write_bytes(text.encode())
        unfinished.replace(file)
