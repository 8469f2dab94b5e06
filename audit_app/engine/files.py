"""Writes a file atomically and durably, and never overwrites one."""

import os
import tempfile
from pathlib import Path

from audit_app.engine.rows import AuditError


def write_once(path: Path, content: bytes, *, mode: int) -> bytes:
    """Create `path` unless it exists, and return the content that the file then has."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".") as draft:
            draft.write(content)
            draft.flush()
            os.chmod(draft.name, mode)
            os.fsync(draft.fileno())
            try:
                os.link(draft.name, path)  # unlike a rename, this fails if the name is taken
            except FileExistsError:
                return path.read_bytes()
        if os.name == "posix":
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
    except OSError as error:
        raise AuditError(f"{path} cannot be written: {error.strerror}") from error
    return content
