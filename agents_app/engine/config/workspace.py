"""A release's files, the same whether they came from a folder or from the database."""

import json
import os
import posixpath
from bisect import bisect_left
from collections.abc import Callable, Collection, Hashable, ItemsView, Iterator, KeysView, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from agents_app.engine.config.document import Document, parse_document
from agents_app.engine.config.folder import candidates, find_root, read_folder
from agents_app.engine.config.nodes import KeyPath, Tree, parse
from agents_app.engine.config.problems import Problems, did_you_mean, quoted
from agents_app.engine.config.text import (
    MAX_PATH_LENGTH,
    file_hash,
    is_markdown,
    normalise_text,
    path_problem,
    text_problem,
)

T = TypeVar("T")

#: A path that leads nowhere is compared with at most this many others, to suggest the one that was meant.
_MAX_SUGGESTIONS = 500
#: A larger file is parsed each time that it is asked for, since its tree takes many times its size.
_MAX_CHARS_KEPT_PARSED = 20_000


def release_name(manifest: Mapping[str, str]) -> str:
    """SHA-256 of the manifest (path to hash) as compact UTF-8 JSON with sorted keys. This never changes."""
    return file_hash(json.dumps(dict(manifest), sort_keys=True, separators=(",", ":"), ensure_ascii=False))


class Workspace(Mapping[str, str]):
    """An immutable map of path to text. Raises `ConfigError` for a path or text that no release may hold.

    `root` is the folder that holds its Python files, if there is one. `release` is for a stored release
    in which erasure has blanked a file, so that the release keeps its original hash.
    """

    def __init__(
        self, files: Mapping[str, str], root: Path | None = None, release: str | None = None
    ) -> None:
        self._root = root
        self._release = release
        self._derived: dict[Hashable, Any] = {}
        #: The hashes that are known without reading the texts.
        self._hashes: Mapping[str, str] = {}
        if isinstance(files, Workspace):
            self._files: dict[str, str] = files._files
            self._hashes, self._derived = files._hashes, files._derived
        else:
            self._files = {path: normalise_text(files[path]) for path in sorted(files)}
            self._check(self._files)

    @classmethod
    def already_checked(
        cls,
        files: Mapping[str, str],
        hashes: Mapping[str, str],
        root: Path | None = None,
        release: str | None = None,
    ) -> "Workspace":
        """Of texts that come from a workspace, and are not checked again. `hashes` may lack some of them."""
        workspace = cls({}, root, release)
        workspace._files = {path: files[path] for path in sorted(files)}
        workspace._hashes = hashes
        return workspace

    def _check(self, written: Collection[str]) -> None:
        """Check the files that were `written`, and that no two paths clash."""
        if not written:
            return
        problems = Problems()
        seen: dict[str, str] = {}
        for path, text in self._files.items():
            if path in written and (reason := path_problem(path)):
                problems.add(path if path.isprintable() else ascii(path), None, reason)
            elif path in self._folders:
                problems.add(path, None, "A file cannot have the name of a folder.")
            elif (same_name := seen.setdefault(path.casefold(), path)) != path:
                problems.add(path, None, f"This path differs from {same_name} only in letter case.")
            elif path in written and (problem := text_problem(path, text)):
                problems.extend([problem])
        problems.raise_if_any()

    @cached_property
    def _folders(self) -> set[str]:
        parents = {path[:MAX_PATH_LENGTH].rpartition("/")[0] + "/" for path in self._files if "/" in path}
        return {parent[:end] for parent in parents for end, char in enumerate(parent) if char == "/"}

    @cached_property
    def _markdown_paths(self) -> list[str]:
        return list(filter(is_markdown, self._files))

    @cached_property
    def _config_paths(self) -> list[str]:
        return sorted(self._files.keys() - self._markdown_paths)

    @classmethod
    def from_folder(cls, path: str | os.PathLike[str], problems: Problems | None = None) -> "Workspace":
        """Read a workspace, its `agents` folder, or a flat folder of agent files.

        A file that cannot be read raises `ConfigError`, unless `problems` is given to collect the error.
        """
        root = find_root(path)
        found = Problems() if problems is None else problems
        files = read_folder(root, found)
        if problems is None:
            found.raise_if_any()
        return cls(files, root)

    def __getitem__(self, path: str) -> str:
        return self._files[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)

    # Mapping's own versions of the next three are ten times slower, which shows with thousands of articles.

    def __contains__(self, path: object) -> bool:
        return path in self._files

    def keys(self) -> KeysView[str]:
        return self._files.keys()

    def items(self) -> ItemsView[str, str]:
        return self._files.items()

    def __repr__(self) -> str:
        return f"<Workspace {self.release[:12]}, {len(self)} files>"

    @property
    def root(self) -> Path | None:
        return self._root

    @cached_property
    def release(self) -> str:
        return self._release or release_name(self._manifest)

    @cached_property
    def _manifest(self) -> dict[str, str]:
        return {path: self._hashes.get(path) or file_hash(text) for path, text in self._files.items()}

    def manifest(self) -> dict[str, str]:
        return dict(self._manifest)

    def changed(self, changes: Mapping[str, str | None]) -> "Workspace":
        """Another workspace, with these files written or, for None, removed."""
        written = {path: normalise_text(text) for path, text in changes.items() if text is not None}
        files, hashes = dict(self._files), dict(self._hashes)
        for path in changes:
            files.pop(path, None)
            hashes.pop(path, None)
        workspace = Workspace.already_checked(files | written, hashes, self._root)
        workspace._check(written)
        return workspace

    def has_same_config(self, other: "Workspace") -> bool:
        """Whether the two differ in nothing but Markdown."""
        paths = self._config_paths
        return paths == other._config_paths and all(self[path] == other[path] for path in paths)

    def derived(self, key: Hashable, compute: Callable[[], T]) -> T:
        """What `compute` makes of the files alone, kept with them. Threads share it, so never change it."""
        if key not in self._derived:
            self._derived[key] = compute()
        return cast(T, self._derived[key])

    def resolve(self, from_file: str, ref: str, folder: bool = False) -> str | None:
        """The path that `ref` means when written in `from_file`: beside that file, then from the root."""
        for path in candidates(from_file, ref):
            if path in self._files or (folder and path in self._folders):
                return path
        return None

    def locate(self, document: Document, at: KeyPath, ref: str, folder: bool = False) -> str | None:
        """As `resolve`, reporting at the line of `at` when there is nothing there."""
        if path := self.resolve(document.file, ref, folder):
            return path
        if not candidates(document.file, ref):
            document.error(at, f"The path {quoted(ref)} must be relative and stay inside the workspace.")
            return None
        beside = posixpath.dirname(document.file) + "/"
        known = [
            *self.config_files(),
            *(sorted(self._folders) if folder else ()),
            *self.markdown_files(beside),
            *self.markdown_files(),
        ][:_MAX_SUGGESTIONS]
        hint = did_you_mean(ref, (path.removeprefix(beside) for path in known if path != document.file))
        kind = "config file, or folder that holds one," if folder else "config or Markdown file"
        document.error(at, f"There is no {kind} at {quoted(ref)}, beside this file or from the root.{hint}")
        return None

    def config_files(self, folder: str = "") -> list[str]:
        """Every config file in or below `folder`, which may also be one file."""
        return _inside(self._config_paths, folder)

    def markdown_files(self, folder: str = "") -> list[str]:
        """Every Markdown file in or below `folder`, which may also be one file."""
        return _inside(self._markdown_paths, folder)

    def variants(self, stem: str) -> list[str]:
        """The config files named `stem`, with any extension and in any letter case."""
        return [path for path in self.config_files() if posixpath.splitext(path)[0].lower() == stem.lower()]

    def find(self, stem: str) -> str | None:
        return next(iter(self.variants(stem)), None)

    def document(self, path: str, problems: Problems) -> Document | None:
        """Parse one of the files. None means that it failed, and has been reported."""
        return parse_document(path, self._files[path], problems, self._parse)

    def reuse_parsed_files(self, other: "Workspace") -> None:
        """Take over what `other` has parsed, for each config file whose text is the same in both."""
        for path in self._config_paths:
            if (tree := other._derived.get((Tree, path))) and other[path] == self[path]:
                self._derived[Tree, path] = tree

    def _parse(self, path: str, text: str) -> Tree:
        """A review page reads each agent and policy about ten times."""
        if len(text) > _MAX_CHARS_KEPT_PARSED:
            return parse(path, text)
        return self.derived((Tree, path), lambda: parse(path, text))


def _inside(sorted_paths: list[str], folder: str) -> list[str]:
    folder = posixpath.normpath(folder)
    if folder == ".":
        return list(sorted_paths)
    index = bisect_left(sorted_paths, folder)
    if sorted_paths[index : index + 1] == [folder]:
        return [folder]
    # "0" is the character after "/".
    return sorted_paths[bisect_left(sorted_paths, f"{folder}/") : bisect_left(sorted_paths, f"{folder}0")]
