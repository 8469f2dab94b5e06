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
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that has no name until it is complete, so that the system frees it if the writer dies.

    macOS and network shares do not support unnamed files. There the file has a hidden temporary name, and the
    next call removes any that was abandoned.
    """
    _remove_abandoned(path.parent)
    temporary = path.with_name(f"{_PREFIX}{secrets.token_hex(8)}{_SUFFIX}")
    unnamed = _open_unnamed(path.parent)
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT, _OWNER_ONLY) if unnamed is None else unnamed
    try:
        with open(descriptor, "wb") as file:
            # The lock marks the file as in use. Where locks fail, `_remove_abandoned` removes nothing either.
            with suppress(OSError):
                fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            file.flush()
            os.fsync(descriptor)
            if unnamed is not None:
                # Any `src_dir_fd` makes Python call linkat(), which can follow this link to the file.
                os.link(f"/proc/self/fd/{descriptor}", temporary, src_dir_fd=descriptor)
            temporary.rename(path)
    finally:
        temporary.unlink(missing_ok=True)


def _open_unnamed(folder: Path) -> int | None:
    if not hasattr(os, "O_TMPFILE") or not os.path.isdir("/proc/self/fd"):
        return None
    try:
        return os.open(folder, os.O_WRONLY | os.O_TMPFILE, _OWNER_ONLY)
    except OSError:
        return None


def _remove_abandoned(folder: Path) -> None:
    """Remove each temporary file that is not locked. A writer holds its lock for as long as it lives."""
    for temporary in folder.glob(f"{_PREFIX}*{_SUFFIX}"):
        with suppress(OSError), temporary.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            temporary.unlink()
