"""Writes a file that appears whole or not at all, even if the process is killed."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_PREFIX, _SUFFIX = ".zolva-backup-", ".partial"
_OWNER_ONLY = 0o600


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """The file has no name until it is complete, so the system frees it when its writer dies.

    macOS and network shares cannot do that. There it has a hidden name, and the next call removes it.
    """
    _remove_abandoned(path.parent)
    draft = path.with_name(f"{_PREFIX}{secrets.token_hex(8)}{_SUFFIX}")
    unnamed = _open_unnamed(path.parent)
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT, _OWNER_ONLY) if unnamed is None else unnamed
    try:
        with open(descriptor, "wb") as file:
            with suppress(OSError):  # On a share without locks, no draft can be taken for abandoned either.
                fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            file.flush()
            os.fsync(descriptor)
            if unnamed is not None:
                # Any `src_dir_fd` makes Python call linkat(), which can follow this link to the file.
                os.link(f"/proc/self/fd/{descriptor}", draft, src_dir_fd=descriptor)
            draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)


def _open_unnamed(folder: Path) -> int | None:
    if not hasattr(os, "O_TMPFILE") or not os.path.isdir("/proc/self/fd"):
        return None
    try:
        return os.open(folder, os.O_WRONLY | os.O_TMPFILE, _OWNER_ONLY)
    except OSError:
        return None


def _remove_abandoned(folder: Path) -> None:
    """A draft is locked for as long as its writer lives."""
    for draft in folder.glob(f"{_PREFIX}*{_SUFFIX}"):
        with suppress(OSError), draft.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.unlink()
