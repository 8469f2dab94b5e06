"""Keeps passages' vectors in files, so that each passage is embedded once by each model.

A file never changes, and is named by its content. So processes can share the folder without locks, and any
file can be deleted at any time.
"""

import hashlib
import logging
import os
import re
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from agents_app.engine.knowledge.embeddings.embedder import Vectors

logger = logging.getLogger(__name__)

#: A file that no index has been built from for this long is deleted.
KEEP_SECONDS = 30 * 24 * 3600
_KEY_BYTES = 16
_NUMBER = np.dtype("<f4")
#: A file holds its keys, and then its vectors. While it is being written, its name has a further ending.
_NAME = re.compile(r"(?P<model>[0-9a-f]{16})-(?P<dimensions>[1-9][0-9]*)-[0-9a-f]{32}\.vectors")


def key_of(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()[:_KEY_BYTES]


def cache_folder() -> Path:
    """The same for a server, a command and an embedded app that have the same environment."""
    if folder := os.environ.get("ZOLVA_CACHE_DIR"):
        parts = [folder]
    elif folder := os.environ.get("ZOLVA_DATA_DIR"):
        parts = [folder, "cache"]
    else:
        parts = [os.environ.get("XDG_CACHE_HOME") or "~/.cache", "zolva"]
    return Path(os.path.expanduser(os.path.join(*parts, "embeddings"))).absolute()


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class Block:
    """One file's content. The indexes of two releases share the blocks that both need."""

    name: str
    keys: list[bytes]
    #: A row for each key.
    vectors: Vectors


_in_memory: WeakValueDictionary[str, Block] = WeakValueDictionary()


class VectorCache:
    """One model's blocks. A file or folder that cannot be used only costs the time to embed again."""

    def __init__(self, folder: Path, identity: str) -> None:
        self._folder = folder
        self._model = hashlib.sha256(identity.encode()).hexdigest()[:16]
        self._has_warned = False

    def names(self, dimensions: int | None) -> list[str]:
        """The blocks with vectors of this size. None stands for the size that was used last."""
        loaded = [block.name for ref in _in_memory.valuerefs() if (block := ref())]
        ours = [name for name in {*loaded, *self._files()} if self._is_ours(name)]
        if ours and dimensions is None:
            dimensions = _dimensions(max(ours, key=self._last_used))
        return sorted(name for name in ours if _dimensions(name) == dimensions)

    def keys(self, name: str) -> list[bytes]:
        """A block's keys, without its vectors."""
        if block := _in_memory.get(name):
            return block.keys
        try:
            with (self._folder / name).open("rb") as file:
                return _split(file.read(_rows(name, os.fstat(file.fileno()).st_size) * _KEY_BYTES))
        except OSError:
            return []

    def load(self, name: str) -> Block | None:
        """None if the file has gone, or is damaged."""
        path = self._folder / name
        with suppress(OSError):
            os.utime(path)
        if block := _in_memory.get(name):
            return block
        with suppress(OSError):
            content = path.read_bytes()
            if self._name(content, _dimensions(name)) == name:
                return self._remember(name, content)
            path.unlink()
        return None

    def save(self, keys: Sequence[bytes], vectors: Vectors) -> Block:
        content = b"".join(keys) + vectors.astype(_NUMBER).tobytes()
        name = self._name(content, vectors.shape[1])
        unfinished = self._folder / f"{name}.{uuid.uuid4().hex}"
        try:
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(exist_ok=True)
            unfinished.write_bytes(content)
            unfinished.replace(self._folder / name)
        except OSError as error:
            with suppress(OSError):
                unfinished.unlink()
            if not self._has_warned:
                self._has_warned = True
                logger.warning(
                    "Embeddings cannot be kept in %s: %s. Set ZOLVA_CACHE_DIR.", self._folder, error.strerror
                )
        return self._remember(name, content)

    def prune(self) -> None:
        """Delete the old files of every model."""
        for name in filter(_NAME.match, self._files()):
            if self._last_used(name) < time.time() - KEEP_SECONDS:
                with suppress(OSError):
                    (self._folder / name).unlink()

    def _remember(self, name: str, content: bytes) -> Block:
        rows = _rows(name, len(content))
        vectors = np.frombuffer(content, _NUMBER, offset=rows * _KEY_BYTES).reshape(rows, -1)
        block = Block(name, _split(content[: rows * _KEY_BYTES]), vectors)
        return _in_memory.setdefault(name, block)

    def _name(self, content: bytes, dimensions: int) -> str:
        return f"{self._model}-{dimensions}-{hashlib.sha256(content).hexdigest()[:32]}.vectors"

    def _is_ours(self, name: str) -> bool:
        return name.startswith(self._model) and _NAME.fullmatch(name) is not None

    def _files(self) -> list[str]:
        try:
            return os.listdir(self._folder)
        except OSError:
            return []

    def _last_used(self, name: str) -> float:
        try:
            return (self._folder / name).stat().st_mtime
        except OSError:
            return 0


def _dimensions(name: str) -> int:
    return int(name.split("-")[1])


def _rows(name: str, size: int) -> int:
    return size // (_KEY_BYTES + _dimensions(name) * _NUMBER.itemsize)


def _split(keys: bytes) -> list[bytes]:
    return [keys[start : start + _KEY_BYTES] for start in range(0, len(keys), _KEY_BYTES)]
