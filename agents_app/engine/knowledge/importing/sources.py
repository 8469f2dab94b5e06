"""The files in what a user gave: files, folders and zips. Limits are checked before any is converted."""

import io
import os
import posixpath
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agents_app.engine.config import ConfigError
from agents_app.engine.config.archive import MAX_UNPACKED_MB, ZIP_ERRORS
from agents_app.engine.config.folder import MAX_ARTICLES
from agents_app.engine.knowledge.importing.converted import Unreadable

MAX_FILE_MB = 20
_MB = 2**20
_TOO_LARGE = f"The file is larger than {MAX_FILE_MB} MB, which is the limit. Split it."
_LITTER = {"__macosx", "thumbs.db", "desktop.ini", "node_modules"}


@dataclass(frozen=True, slots=True)
class SourceFile:
    #: As the user knows it.
    name: str
    #: Its path inside the folder or zip that was given, or else its bare name.
    inner_path: str
    size: int
    #: Raises `Unreadable`.
    read: Callable[[], bytes]
    #: Whether it was found in a folder or a zip.
    in_collection: bool = False


def from_paths(paths: Iterable[Path], articles_folder: Path | None = None) -> list[SourceFile]:
    """Raises `ConfigError`. A folder that holds `articles_folder` is read without the articles there."""
    return _within_limits(file for path in paths for file in _at_path(path, articles_folder))


def from_uploads(uploads: Iterable[tuple[str, bytes]]) -> list[SourceFile]:
    """Raises `ConfigError`."""
    return _within_limits(file for name, content in uploads for file in _in_upload(name, content))


def _within_limits(files: Iterable[SourceFile]) -> list[SourceFile]:
    found, size = [], 0
    for file in files:
        found.append(file)
        size += file.size
        if len(found) > MAX_ARTICLES:
            raise ConfigError(f"There are more than {MAX_ARTICLES:,} files, which is the limit of an import.")
        if size > MAX_UNPACKED_MB * _MB:
            raise ConfigError(
                f"The files hold more than {MAX_UNPACKED_MB} MB when unpacked, which is the limit of an "
                "import. Import them in parts."
            )
    if not found:
        raise ConfigError("There are no files to import: the folder or zip is empty.")
    return found


def _at_path(path: Path, articles_folder: Path | None) -> Iterator[SourceFile]:
    if str(path).lower().startswith(("http:/", "https:/")):
        raise ConfigError("Nothing is fetched from a URL. Save the page as a file, and import that.")
    if not path.exists():
        raise ConfigError(f"{path}: There is no such file or folder.")
    if path.is_dir():
        yield from _in_folder(path, articles_folder and articles_folder.resolve())
    elif path.suffix.lower() != ".zip":
        yield _on_disk(path, path.name, in_collection=False)
    elif path.stat().st_size > MAX_UNPACKED_MB * _MB:
        raise ConfigError(f"{path}: The zip is larger than {MAX_UNPACKED_MB} MB, which is the limit.")
    else:
        yield from _in_zip(str(path), path.read_bytes())


def _in_upload(name: str, content: bytes) -> Iterator[SourceFile]:
    if name.lower().endswith(".zip"):
        yield from _in_zip(name, content)
    else:
        yield _file(name, name, len(content), lambda: content, in_collection=False)


def _in_folder(root: Path, articles_folder: Path | None) -> Iterator[SourceFile]:
    def fail(error: OSError) -> None:
        raise ConfigError(f"{error.filename}: The folder cannot be read: {error.strerror}.")

    # Documents that are converted where they lie are not a full list of that folder's articles.
    is_complete = not (articles_folder and root.resolve().is_relative_to(articles_folder))
    for folder, folders, names in os.walk(root, onerror=fail):
        folders[:] = sorted(name for name in folders if not _is_litter(name))
        holds_articles = articles_folder and Path(folder).resolve().is_relative_to(articles_folder)
        links = [name for name in folders if Path(folder, name).is_symlink()]
        for name in sorted([*names, *links]):
            path = Path(folder, name)
            if _is_litter(name) or (holds_articles and path.suffix.lower() == ".md"):
                continue
            if path.is_symlink():
                yield _refused(str(path), "A link is not followed. Import its target by name.")
            else:
                yield _on_disk(path, path.relative_to(root).as_posix(), is_complete)


def _on_disk(path: Path, inner_path: str, in_collection: bool) -> SourceFile:
    def read() -> bytes:
        try:
            return path.read_bytes()
        except OSError as error:
            raise Unreadable(f"The file cannot be read: {error.strerror}.") from None

    if not path.is_file():
        return _refused(str(path), "This is not an ordinary file.")
    return _file(str(path), inner_path, path.stat().st_size, read, in_collection)


def _in_zip(name: str, content: bytes) -> Iterator[SourceFile]:
    """Nothing is unpacked to disk, and an entry's name becomes a path only through `slug`."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except ZIP_ERRORS:
        yield _refused(name, "The zip is damaged, or is not a zip. Make it again.")
        return
    entries = [(entry, _entry_path(entry)) for entry in archive.infolist()]
    entries = [(entry, path) for entry, path in entries if path and not any(map(_is_litter, path))]
    # Zipping a folder puts everything under that folder's name.
    is_wrapped = len({path[0] for _, path in entries}) == 1 and all(len(path) > 1 for _, path in entries)
    for entry, path in sorted(entries, key=lambda pair: pair[1]):
        inner_path = "/".join(path[1:] if is_wrapped else path)
        read = partial(_unpack, archive, entry)
        yield _file(posixpath.join(name, *path), inner_path, entry.file_size, read, in_collection=True)


def _entry_path(entry: zipfile.ZipInfo) -> list[str]:
    """Empty for a folder."""
    name = entry.filename.replace("\\", "/")
    return [] if name.endswith("/") else [part for part in name.split("/") if part not in ("", ".", "..")]


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    if entry.flag_bits & 1:
        raise Unreadable("The zip has a password. Make it again without one.")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unreadable('The zip uses an unusual compression. Make it again with "deflate".')
    try:
        with archive.open(entry) as file:
            return file.read(entry.file_size + 1)
    except ZIP_ERRORS:
        raise Unreadable("This part of the zip is damaged. Make the zip again.") from None


def _is_litter(name: str) -> bool:
    """Hidden files, Word's lock files, and what a file manager leaves behind."""
    return name.startswith((".", "~$")) or name.lower() in _LITTER


def _file(
    name: str, inner_path: str, size: int, read: Callable[[], bytes], in_collection: bool
) -> SourceFile:
    if size > MAX_FILE_MB * _MB:
        return _refused(name, _TOO_LARGE)
    return SourceFile(name, inner_path, size, read, in_collection)


def _refused(name: str, cause: str) -> SourceFile:
    def read() -> bytes:
        raise Unreadable(cause)

    return SourceFile(name, posixpath.basename(name), 0, read)
