"""Checkpoint sinks, which keep checkpoints outside the database and never overwrite one."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol, runtime_checkable

from audit_app.engine.files import write_once
from audit_app.engine.rows import AuditError

_ROWS_PER_FOLDER = 100_000


@runtime_checkable
class CheckpointSink(Protocol):
    """Storage for checkpoints, each a text in the signed note format. Implement it over write-once storage.

    Checkpoints are signed, so a sink cannot forge one. It is trusted only not to lose them.
    """

    def put(self, epoch: int, size: int, note: str) -> None:
        """Store a checkpoint durably.

        Storing the same text again is allowed. A different text for that epoch and size must raise.
        """

    def epochs(self) -> list[int]:
        """Every epoch that has a checkpoint, in ascending order."""

    def notes(self, epoch: int, *, after: int = -1, newest_first: bool = False) -> Iterator[tuple[int, str]]:
        """Yield `(size, note)` for each size above `after`, in order. Callers often read only the first."""


def _conflict(epoch: int, size: int) -> AuditError:
    return AuditError(f"A different checkpoint of {size} rows in epoch {epoch} is already kept.")


class InMemorySink:
    """Keeps each epoch's first and latest checkpoint, which is enough to verify a log within one process."""

    def __init__(self) -> None:
        self._notes: dict[int, dict[int, str]] = {}

    def put(self, epoch: int, size: int, note: str) -> None:
        notes = dict(self._notes.get(epoch, {}))
        if notes.setdefault(size, note) != note:
            raise _conflict(epoch, size)
        self._notes[epoch] = {kept: notes[kept] for kept in (min(notes), max(notes))}

    def epochs(self) -> list[int]:
        return sorted(self._notes)

    def notes(self, epoch: int, *, after: int = -1, newest_first: bool = False) -> Iterator[tuple[int, str]]:
        notes = sorted(self._notes.get(epoch, {}).items(), reverse=newest_first)
        return (entry for entry in notes if entry[0] > after)


class FolderSink:
    """Read-only files named `<epoch>/<size // 100,000>/<size>.note`, each number padded with zeros."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).absolute()

    def __str__(self) -> str:
        return str(self.path)

    def put(self, epoch: int, size: int, note: str) -> None:
        if write_once(self._file(epoch, size), note.encode(), mode=0o444) != note.encode():
            raise _conflict(epoch, size)

    def epochs(self) -> list[int]:
        return [epoch for epoch in self._numbers(self.path, 4) if next(self.notes(epoch), None)]

    def notes(self, epoch: int, *, after: int = -1, newest_first: bool = False) -> Iterator[tuple[int, str]]:
        step = -1 if newest_first else 1
        for shard in self._numbers(self.path / f"{epoch:04}", 7)[::step]:
            if shard < after // _ROWS_PER_FOLDER:
                continue
            folder = self._file(epoch, shard * _ROWS_PER_FOLDER).parent
            for size in self._numbers(folder, 12, ".note")[::step]:
                if size <= after:
                    continue
                try:
                    yield size, self._file(epoch, size).read_text(encoding="utf-8", errors="replace")
                except FileNotFoundError:
                    continue  # a RollingFolderSink has just put a later one in its place
                except OSError as error:
                    raise AuditError(f"{error.filename} cannot be read: {error.strerror}") from error

    def _file(self, epoch: int, size: int) -> Path:
        return self.path / f"{epoch:04}/{size // _ROWS_PER_FOLDER:07}/{size:012}.note"

    @staticmethod
    def _numbers(folder: Path, digits: int, suffix: str = "") -> list[int]:
        try:
            names = os.listdir(folder)
        except FileNotFoundError:
            return []
        except OSError as error:
            raise AuditError(f"{folder} cannot be read: {error.strerror}") from error
        return sorted(
            int(name[:digits]) for name in names if name[digits:] == suffix and name[:digits].isdecimal()
        )


class RollingFolderSink(FolderSink):
    """A folder sink for an embedded log, which has no background loop and so signs after every append.

    One checkpoint a minute is permanent. Each of the others is removed once the next has been written.
    """

    def __init__(self, path: str | Path, *, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__(path)
        self._clock = clock
        #: The epoch of the latest permanent checkpoint, and when it was written.
        self._last_permanent: tuple[int, float] | None = None
        self._temporary: Path | None = None

    def put(self, epoch: int, size: int, note: str) -> None:
        super().put(epoch, size, note)
        file, now = self._file(epoch, size), self._clock()
        permanent_epoch, permanent_at = self._last_permanent or (None, now)
        same_epoch = permanent_epoch == epoch
        if same_epoch and self._temporary and self._temporary != file:
            self._temporary.unlink(missing_ok=True)
        if same_epoch and now - permanent_at < 60:
            self._temporary = file
        else:
            self._last_permanent = (epoch, now)
            self._temporary = None
