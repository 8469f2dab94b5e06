"""Where checkpoints are kept: outside the database, and written once."""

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
    """Implement this over WORM storage. Notes are signed, so a sink is trusted only not to lose them."""

    def put(self, epoch: int, size: int, note: str) -> None:
        """Keep the note durably. The same note again is fine; another for that epoch and size must raise."""

    def epochs(self) -> list[int]:
        """Every epoch that has a note, ascending."""

    def notes(self, epoch: int, *, after: int = -1, newest_first: bool = False) -> Iterator[tuple[int, str]]:
        """`(size, note)` for each size above `after`, in order. Callers often want only the first."""


def _conflict(epoch: int, size: int) -> AuditError:
    return AuditError(f"A different checkpoint of {size} rows in epoch {epoch} is already kept.")


class InMemorySink:
    """Keeps each epoch's first and latest note: enough to hold a log to for the life of one process."""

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
    """For an embedded log, which signs after every append because it has no background loop.

    One note a minute is kept for good. Those between are each removed once the next is safely written.
    """

    def __init__(self, path: str | Path, *, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__(path)
        self._clock = clock
        self._last_permanent: tuple[int, float] | None = None
        self._temporary: Path | None = None

    def put(self, epoch: int, size: int, note: str) -> None:
        super().put(epoch, size, note)
        file, now = self._file(epoch, size), self._clock()
        if (
            self._last_permanent
            and self._last_permanent[0] == epoch
            and self._temporary
            and self._temporary != file
        ):
            self._temporary.unlink(missing_ok=True)
        if (
            self._last_permanent is None
            or self._last_permanent[0] != epoch
            or now - self._last_permanent[1] >= 60
        ):
            self._last_permanent, self._temporary = (epoch, now), None
        else:
            self._temporary = file
