"""A second process that inspects the later half of a SQLite log while the verifier walks the first.

It only saves time. It hands over the leaves of rows that it found intact and stops at any other, and the
verifier reads for itself whatever it was not handed. So a verdict is the same with or without it.
"""

import os
import subprocess  # nosec B404
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass

from audit_app.engine.inspection import BATCH, Inspector
from audit_app.engine.sql import SqlStore
from audit_app.engine.sqlite import SqliteAuditStore
from audit_app.engine.stores import AuditStore, head

#: A shorter log is verified before a second process has started.
MIN_ROWS = 40_000
_LEAF_BYTES = 32


@dataclass(frozen=True)
class Lookahead:
    process: subprocess.Popen[bytes]
    #: The descriptor of a nameless file of leaves, and the row of the first.
    descriptor: int
    first: int

    def leaves(self, after: int, prev: str | None, limit: int) -> list[bytes]:
        """Of up to `limit` intact rows that follow row `after`, if its hash is `prev`. Never waits."""
        if after < self.first:
            return []
        ready = os.pread(self.descriptor, (limit + 1) * _LEAF_BYTES, (after - self.first) * _LEAF_BYTES)
        if ready[:_LEAF_BYTES].hex() != prev:
            return []
        return [ready[end - _LEAF_BYTES : end] for end in range(2 * _LEAF_BYTES, len(ready) + 1, _LEAF_BYTES)]


@contextmanager
def start_lookahead(store: AuditStore) -> Iterator[Lookahead | None]:
    """None if the log is short or in no file, or if no process can be started."""
    file = store.file() if isinstance(store, SqlStore) and os.name == "posix" else None
    last = head(store) if file else None
    with ExitStack() as stack:
        ahead = None
        if file and last and last[0] >= MIN_ROWS:
            with suppress(OSError):
                out = stack.enter_context(tempfile.TemporaryFile())
                first = last[0] // 2
                command = [sys.executable, "-P", "-m", __name__, file, str(first)]
                process = subprocess.Popen(command, stdout=out, stderr=subprocess.DEVNULL)  # nosec B603
                stack.enter_context(process)
                stack.callback(process.kill)
                ahead = Lookahead(process, out.fileno(), first)
        yield ahead


def _intact_leaves(store: AuditStore, first: int) -> Iterator[bytes]:
    inspector, after, prev = Inspector(store), first - 1, None
    while (rows := store.read(after, BATCH)) and rows[-1][0] == after + len(rows):
        leaves, faults = inspector.inspect(rows, prev)
        if faults:
            return
        yield b"".join(leaves)
        after, prev = rows[-1][0], rows[-1][7]


if __name__ == "__main__":
    with closing(SqliteAuditStore(sys.argv[1], create=False)) as opened:
        sys.stdout.buffer.writelines(_intact_leaves(opened, int(sys.argv[2])))
