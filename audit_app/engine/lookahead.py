"""A second process that checks the later half of a SQLite log while the verifier checks the first half.

It only saves time. It writes the leaves of intact rows to a file, and stops at the first faulty row. The
verifier reads for itself every row whose leaf is not in that file, so the result is the same either way.

It takes about a third off the first process's work, which shortens a verification if a second core is free.
`python -m benchmarks.million` measures both ways.
"""

import os
import subprocess  # nosec B404
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass

from audit_app.engine.inspection import BATCH, Inspector
from audit_app.engine.rows import Col
from audit_app.engine.sql import SqlStore
from audit_app.engine.sqlite import SqliteAuditStore
from audit_app.engine.stores import AuditStore, head

#: A shorter log would be verified before the second process had started.
MIN_ROWS = 40_000
_LEAF_BYTES = 32


@dataclass(frozen=True)
class Lookahead:
    process: subprocess.Popen[bytes]
    #: The descriptor of the temporary file to which the process writes leaves.
    descriptor: int
    #: The number of the row whose leaf is first in that file.
    first: int

    def leaves(self, after: int, prev: str | None, limit: int) -> list[bytes]:
        """The leaves that are ready of up to `limit` rows after row `after`. This never waits.

        It returns none unless the second process also found that the hash of row `after` is `prev`.
        """
        if after < self.first:
            return []
        ready = os.pread(self.descriptor, (limit + 1) * _LEAF_BYTES, (after - self.first) * _LEAF_BYTES)
        if ready[:_LEAF_BYTES].hex() != prev:
            return []
        return [ready[end - _LEAF_BYTES : end] for end in range(2 * _LEAF_BYTES, len(ready) + 1, _LEAF_BYTES)]


@contextmanager
def start_lookahead(store: AuditStore) -> Iterator[Lookahead | None]:
    """Run the second process during the block. Yields None if the log is short or not in a SQLite file.

    It also yields None if no process can be started.
    """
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
    inspector = Inspector(store)
    after, prev = first - 1, None
    while rows := store.read(after, BATCH):
        last = rows[-1]
        if last[Col.SEQ] != after + len(rows):
            return  # Some rows are missing.
        leaves, faults = inspector.inspect(rows, prev)
        if faults:
            return
        yield b"".join(leaves)
        after, prev = last[Col.SEQ], last[Col.HASH]


if __name__ == "__main__":
    with closing(SqliteAuditStore(sys.argv[1], create=False)) as opened:
        sys.stdout.buffer.writelines(_intact_leaves(opened, int(sys.argv[2])))
