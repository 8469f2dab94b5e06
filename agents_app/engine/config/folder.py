"""Choosing which files in a folder belong to a release, and reading them.

A workspace may sit in a repository full of other YAML, some of it secret. So a release takes only the files
that the `Layout` of a kind in use covers, and whatever those files point to.
"""

import os
import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from agents_app.engine.config.document import Document, parse_document
from agents_app.engine.config.layout import (
    SETTINGS_FILE,
    Layout,
    kinds_in_use,
    listed_by_no_agent,
    not_listed,
)
from agents_app.engine.config.problems import ConfigError, Problem, Problems
from agents_app.engine.config.text import is_config, is_markdown, path_problem, read_text

AGENTS_FOLDER = "agents"
MAX_FILES = 5000
#: Articles and their folders do not count towards `MAX_FILES`.
MAX_ARTICLES = 20_000
TOO_MANY_ARTICLES = f"The workspace has more than {MAX_ARTICLES:,} articles, which is the limit."
_IMPORTABLE = (".pdf", ".docx", ".html", ".htm", ".csv", ".txt", ".markdown")
_NOT_AN_ARTICLE = "Only .md files are articles. Convert this one with `zolva knowledge import`."
SKIPPED_FOLDERS = {"eval-results", "node_modules", "__pycache__", "site-packages"}


def load_document(path: str | os.PathLike[str], problems: Problems) -> Document | None:
    """Parse one stand-alone file. None means that it failed, and has been reported."""
    try:
        return parse_document(os.fspath(path), read_text(path), problems)
    except ConfigError as error:
        problems.extend(error.problems)
        return None


def candidates(from_file: str, ref: str) -> list[str]:
    """Where `ref` may point, in order: beside the file, then from the root. None is outside the root."""
    ref = ref.replace("\\", "/")
    if not ref or ref.startswith("/") or ":" in ref or not ref.isprintable():
        return []
    paths = (posixpath.normpath(posixpath.join(base, ref)) for base in (posixpath.dirname(from_file), ""))
    return [path for path in paths if path.partition("/")[0] != ".."]


def find_root(path: str | os.PathLike[str]) -> Path:
    folder = Path(os.path.abspath(path))
    if not folder.is_dir():
        reason = "This is a file." if folder.exists() else "There is no such folder."
        message = f"{reason} Give a workspace or its agents folder."
        raise ConfigError([Problem(os.fspath(path), None, message)])
    return (
        folder.parent if folder.name == AGENTS_FOLDER and not (folder / AGENTS_FOLDER).is_dir() else folder
    ).resolve()


def read_folder(root: Path, problems: Problems) -> dict[str, str]:
    """Path to text. A file that cannot be read is reported and given no text."""
    reader = _Reader(root, problems)
    names = reader.names_in("")
    settings_files = [name for name in names if Layout(root_file=SETTINGS_FILE).covers(name)]
    for name in settings_files:
        reader.take(name)
    settings = next(iter(reader.files.items()), None)
    document = parse_document(*settings, Problems()) if settings else None
    reader.layouts = [kind.layout for kind in kinds_in_use(document)]
    # With no agents folder, any config file in the root may define an agent.
    is_flat = not (root / AGENTS_FOLDER).is_dir()
    for name in names:
        if any(layout.covers(name) for layout in reader.layouts) or (is_flat and is_config(name)):
            reader.take(name)
        elif warning := not_listed(name):
            problems.warn(name, None, warning)
    while reader.unfollowed:
        reader.follow(reader.unfollowed.pop())
    for layout in reader.layouts:
        if layout.usual_place and layout.usual_place[0] in names:
            reader.warn_of_unlisted(*layout.usual_place, listed_by_no_agent(layout))
    return _read_articles(reader) | reader.files


def _read_articles(reader: "_Reader") -> dict[str, str]:
    articles = _ArticleReader(reader.root, reader.problems)
    for path in reader.article_paths:
        articles.take(path)
    return articles.files


class _Reader:
    def __init__(self, root: Path, problems: Problems) -> None:
        self.root = root
        self.problems = problems
        self.files: dict[str, str] = {}
        self.layouts: list[Layout] = []
        #: The config files that have been read, and not yet searched for paths.
        self.unfollowed: list[str] = []
        #: The articles, and the folders of articles, that the files name.
        self.article_paths: list[str] = []
        self._folders: set[str] = set()

    def names_in(self, folder: str) -> list[str]:
        try:
            names = os.listdir(self.root / folder)
        except OSError as error:
            self.problems.add(folder or str(self.root), None, f"The folder cannot be read: {error.strerror}.")
            return []
        if folder and "pyvenv.cfg" in names:
            return []
        return sorted(name for name in names if not name.startswith(".") and name not in SKIPPED_FOLDERS)

    def take(self, path: str, above: tuple[Path, ...] = ()) -> None:
        is_folder = os.path.isdir(self.root / path)
        if path in self.files or path in self._folders:
            return
        if not (is_folder or self._is_wanted(path)):
            return
        real = Path(os.path.realpath(self.root / path))
        if not real.is_relative_to(self.root):
            self.problems.add(path, None, "This link leads outside the workspace. Copy its target in.")
        elif not is_folder:
            self._read(path)
        elif real != self.root and real not in above:
            self._folders.add(path)
            self._check_size()
            for name in self.names_in(path):
                self.take(f"{path}/{name}", (*above, real))

    def _is_wanted(self, path: str) -> bool:
        return is_config(path) or is_markdown(path)

    def _check_size(self) -> None:
        if len(self.files) + len(self._folders) > MAX_FILES:
            message = f"The workspace has more than {MAX_FILES:,} files and folders, which is the limit."
            raise ConfigError([Problem(str(self.root), None, message)])

    def _read(self, path: str) -> None:
        if reason := path_problem(path):
            self.problems.add(ascii(path), None, reason)
            return
        try:
            self.files[path] = read_text(self.root / path)
        except ConfigError as error:
            self.files[path] = ""
            self.problems.unreadable(path, error.problems[0].line, error.problems[0].message)
        self._check_size()
        is_leaf = any(layout.covers(path) and not layout.names_other_files for layout in self.layouts)
        if is_config(path) and not is_leaf:
            self.unfollowed.append(path)

    def follow(self, file: str) -> None:
        if (document := parse_document(file, self.files[file], Problems())) is None:
            return
        for layout in self.layouts:
            for key in layout.path_keys:
                self._take_named(file, [document.data.get(key)], os.path.isfile)
            for key in layout.list_keys:
                self._take_named(file, document.data.get(key), os.path.isfile)
            for key in layout.folder_keys:
                self._take_named(file, [document.data.get(key)], os.path.exists)
            for key in layout.article_keys:
                self.article_paths += self._named(file, document.data.get(key), os.path.exists)

    def warn_of_unlisted(self, folder: str, key: str, warning: str) -> None:
        """The folder may be another program's, so whatever cannot be read in it is passed over."""
        other = _Reader(self.root, Problems())
        with suppress(ConfigError):
            other.take(folder)
        for path in filter(is_config, other.files.keys() - self.files.keys()):
            document = parse_document(path, other.files[path], Problems())
            if document and key in document.data:
                self.problems.warn(path, None, warning)

    def _take_named(self, file: str, refs: object, is_wanted: Callable[[Path], bool]) -> None:
        for path in self._named(file, refs, is_wanted):
            self.take(path)

    def _named(self, file: str, refs: object, is_wanted: Callable[[Path], bool]) -> Iterator[str]:
        """What each path in a list means. Whatever the schema will refuse is passed over."""
        for ref in refs if isinstance(refs, list) else ():
            for path in candidates(file, ref) if isinstance(ref, str) else ():
                is_hidden = any(part.startswith(".") for part in path.split("/"))
                if not is_hidden and is_wanted(self.root / path):
                    yield path
                    break


class _ArticleReader(_Reader):
    """Takes only Markdown, up to a limit of its own."""

    def _is_wanted(self, path: str) -> bool:
        if path.lower().endswith(_IMPORTABLE):
            self.problems.warn(path, None, _NOT_AN_ARTICLE)
        return is_markdown(path)

    def _check_size(self) -> None:
        if max(len(self.files), len(self._folders)) > MAX_ARTICLES:
            raise ConfigError([Problem(str(self.root), None, TOO_MANY_ARTICLES)])
