"""Reading a release's files from a zip, as they would be read from the folder that it unpacks to."""

import tempfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from agents_app.engine.config.folder import MAX_ARTICLES, MAX_FILES
from agents_app.engine.config.layout import kinds_in_use
from agents_app.engine.config.problems import ConfigError, Problem, quoted
from agents_app.engine.config.text import MAX_FILE_BYTES, is_config, is_markdown, path_problem
from agents_app.engine.config.workspace import Workspace

MAX_UNPACKED_MB = 200
#: RuntimeError is for a password, or for a kind of compression that Python lacks.
ZIP_ERRORS = (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error)


def read_zip(path: Path) -> Workspace:
    """The workspace has no `root`, since Python files in a zip are not unpacked. Raises `ConfigError`."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with zipfile.ZipFile(path) as archive:
                _unpack(archive, Path(scratch))
        except ZIP_ERRORS as error:
            reason = (error.strerror if isinstance(error, OSError) else None) or str(error).rstrip(".")
            raise ConfigError([Problem(str(path), None, f"The zip cannot be unpacked: {reason}.")]) from None
        return Workspace(Workspace.from_folder(_top_folder(Path(scratch))))


def _unpack(archive: zipfile.ZipFile, folder: Path) -> None:
    entries = [entry for entry in archive.infolist() if _is_wanted(entry.filename.replace("\\", "/"))]
    unpacked_bytes = sum(entry.file_size for entry in entries)
    most_files = MAX_FILES + MAX_ARTICLES
    if len(entries) > most_files or unpacked_bytes > MAX_UNPACKED_MB * 2**20:
        raise ValueError(f"it holds over {most_files:,} files or {MAX_UNPACKED_MB} MB, which is the limit")
    seen = set()
    for entry in entries:
        name = entry.filename.replace("\\", "/").removeprefix("./")
        if reason := path_problem(name):
            raise ValueError(f"it holds {quoted(name)}. {reason}")
        if name.casefold() in seen:
            raise ValueError(f"it holds {quoted(name)} twice")
        seen.add(name.casefold())
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with archive.open(entry) as file:
            # One byte over the limit is enough for the folder's reader to report it.
            (folder / name).write_bytes(file.read(MAX_FILE_BYTES + 1))


def _is_wanted(name: str) -> bool:
    is_hidden = any(part.startswith(".") and part != ".." for part in PurePosixPath(name).parts)
    return (is_config(name) or is_markdown(name)) and not is_hidden


def _top_folder(unpacked: Path) -> Path:
    """Zipping a folder puts everything under that folder's name."""
    inside = list(unpacked.iterdir())
    own_folders = {folder for kind in kinds_in_use(None) for folder in kind.layout.folders}
    is_wrapped = len(inside) == 1 and inside[0].is_dir() and inside[0].name not in own_folders
    return inside[0] if is_wrapped else unpacked
