"""Cohorts and data sets on disk."""

import codecs
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from agents_app.engine.config import Problems, Workspace, read_text
from agents_app.engine.config.folder import AGENTS_FOLDER
from evals_app.engine.sources import workspace_holding
from feedback_app.engine.failures import FeedbackError

_SQLITE = b"SQLite format 3\0"
_EXAMPLES = (b'{"messages"', b'{"prompt"')


def workspace_around(cohort: Path) -> tuple[Workspace, str]:
    """The workspace that holds a cohort file, or just that file, and the file's path within it."""
    if cohort.is_dir():
        raise FeedbackError(f"{cohort} is a folder. Name a cohort file in it, such as regressions.yaml.")
    root = workspace_holding(cohort.parent)
    if root is not None and (root / AGENTS_FOLDER).is_dir():
        workspace, file = Workspace.from_folder(root, Problems()), cohort.relative_to(root).as_posix()
    else:
        workspace, file = Workspace({}), cohort.name
    # The file is read again, so that an unreadable one is an error and is not mistaken for a new one.
    return workspace.changed({file: read_text(cohort)}) if cohort.exists() else workspace, file


def rewrite_cohort(path: Path, text: str) -> None:
    """Write a cohort. It keeps the file's BOM and line ends, so that a diff shows only the case."""
    before = path.read_bytes() if path.exists() else b""
    text = text.replace("\n", "\r\n") if b"\r\n" in before else text
    _write_atomically(path, ["\ufeff" if before.startswith(codecs.BOM_UTF8) else "", text], mode=0o644)


def write_dataset(path: Path, lines: Iterable[str]) -> int:
    """Write a data set, and count its lines.

    An existing file must be a data set, or a command that left out OUT would overwrite the queue.
    """
    if path.is_file() and os.access(path, os.R_OK):
        with path.open("rb") as file:
            start = file.read(len(_SQLITE))
        if start == _SQLITE:
            raise FeedbackError(f"{path} is a database. Name another file to write the data set to.")
        if start and path.suffix.lower() != ".jsonl" and not start.startswith(_EXAMPLES):
            raise FeedbackError(f"{path} exists and is not a data set. Name another file to write to.")
    return _write_atomically(path, lines, mode=0o600)


def _write_atomically(path: Path, parts: Iterable[str], *, mode: int) -> int:
    """Replace a file in one step, and count the parts. `mode` is for a new file."""
    path, count = path.resolve(), 0
    if path.exists() and not path.is_file():
        raise FeedbackError(f"{path} cannot be written: it is not a file.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
            draft = Path(folder, path.name)
            with draft.open("w", encoding="utf-8", newline="") as file:
                for part in parts:
                    file.write(part)
                    count += 1
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, draft)
            else:
                draft.chmod(mode)
            draft.replace(path)
    except OSError as error:
        raise FeedbackError(f"{path} cannot be written: {error.strerror}.") from error
    return count
