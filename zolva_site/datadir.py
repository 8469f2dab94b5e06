"""The folder that holds one node's database and generated keys."""

import os
import secrets
import tempfile
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured


def prepare(folder: Path) -> Path:
    folder = folder.expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"ZOLVA_DATA_DIR: cannot create {folder}: {error.strerror}") from error
    return folder


def secret_key(folder: Path) -> str:
    """The key kept in `folder`, generated on first use."""
    path = folder / "secret_key"
    try:
        if not path.exists():
            _create_once(path, secrets.token_urlsafe(64))
        return path.read_text(encoding="ascii").strip()
    except OSError as error:
        raise ImproperlyConfigured(f"ZOLVA_DATA_DIR: cannot use {path}: {error.strerror}") from error


def _create_once(path: Path, text: str) -> None:
    # Processes that start together each write a complete temporary file, and then link it into place.
    # A link never replaces an existing file, so one process wins and none reads a half-written key.
    with tempfile.NamedTemporaryFile("w", dir=path.parent, encoding="ascii") as temporary:
        temporary.write(text)
        temporary.flush()
        os.fsync(temporary.fileno())
        try:
            os.link(temporary.name, path)
        except FileExistsError:
            return
