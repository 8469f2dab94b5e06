"""Digests of damaged rows as they were when acknowledged, so that a later change to them is a new break.

A checkpoint covers only headers, and a damaged row's header no longer protects the rest of the row.
The audit format stores these digests under the name `seals`.
"""

import json
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import chain, islice
from math import ceil
from operator import attrgetter
from typing import Any, NamedTuple, Self

from audit_app.engine.findings import Fault, FaultCode, FaultError
from audit_app.engine.inspection import BATCH, Inspector
from audit_app.engine.ranges import Ranges
from audit_app.engine.rows import Col, StoredName, StoredRow, name_ids
from audit_app.engine.stores import AuditStore
from zolva_base.encryption import DamagedValueError, DataKeyError, decrypt

#: Up to this many damaged rows get a digest each. Above that, rows share digests to keep the header small.
MAX_DIGESTS = 500


class DamageDigest(NamedTuple):
    """The digests of one block: the damaged rows from `first` to `last`.

    Contents and names have digests of their own, because a later erasure may change them.
    """

    first: int
    last: int
    columns: str
    contents: str
    names: str


@dataclass(frozen=True, slots=True)
class DamageDigests:
    #: The number of rows in the log when the digests were taken.
    size: int
    blocks: tuple[DamageDigest, ...]

    def as_json(self) -> dict[str, Any]:
        return {"size": self.size, "blocks": self.blocks}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        blocks = (DamageDigest(int(first), int(last), *digests) for first, last, *digests in data["blocks"])
        return cls(int(data["size"]), tuple(blocks))


def take_digests(store: AuditStore, damaged: Ranges, size: int) -> DamageDigests:
    def numbers() -> Iterator[int]:
        return (row[Col.SEQ] for row in _stored_rows(store, damaged, 1, size))

    rows_per_block = ceil(sum(1 for _ in numbers()) / MAX_DIGESTS)
    remaining, blocks = numbers(), []
    for first in remaining:
        last = max(islice(remaining, max(rows_per_block - 1, 0)), default=first)
        blocks.append(_Block(store, damaged, first, last).digest())
    return DamageDigests(size, tuple(blocks))


class DamageDigestChecker:
    """Compares damaged rows with their digests, each at most once. Make one for each pass over the log."""

    def __init__(self, store: AuditStore, damaged: Ranges, digests: DamageDigests) -> None:
        self._store, self._damaged, self._digests = store, damaged, digests
        self._inspector = Inspector(store)
        self._checked: set[DamageDigest] = set()

    def changes(self, acknowledged: Fault) -> Iterator[Fault]:
        """Yield a fault for each block of an acknowledged fault's rows that has changed since."""
        blocks = self._digests.blocks
        start = bisect_left(blocks, acknowledged.row, key=attrgetter("last"))
        stop = bisect_left(blocks, acknowledged.end + 1, key=attrgetter("first"))
        if start == stop and acknowledged.code != FaultCode.ROW_MISSING and acknowledged.row > 0:
            # The row has no digest, so it was missing when acknowledged. Now it exists.
            yield _changed(acknowledged.row, acknowledged.end)
        for recorded in blocks[start:stop]:
            if recorded not in self._checked:
                self._checked.add(recorded)
                if not self._matches(recorded):
                    yield _changed(recorded.first, recorded.last)

    def _matches(self, recorded: DamageDigest) -> bool:
        """Whether the block is unchanged, apart from erasures made after the digests were taken."""
        block = _Block(self._store, self._damaged, recorded.first, recorded.last)
        now, size = block.digest(), self._digests.size
        if now.columns != recorded.columns:
            return False
        name_erasures = (self._inspector.erasure_of_name(name) for name in block.names())
        if now.names != recorded.names and not any(erasure > size for erasure in name_erasures):
            return False
        row_erasures = (self._inspector.erasure_of_row(row) for row in block.rows())
        if now.contents == recorded.contents or any(erasure > size for erasure in row_erasures):
            return True
        if block.key_error:
            message = f"Row {recorded.first} cannot be checked. {block.key_error}"
            raise FaultError(FaultCode.DATA_KEY, recorded.first, message)
        return False


class _Block:
    def __init__(self, store: AuditStore, damaged: Ranges, first: int, last: int) -> None:
        self._store, self._damaged, self._first, self._last = store, damaged, first, last
        #: Set by `digest` if a row is encrypted with a data key that this process does not have.
        self.key_error: DataKeyError | None = None

    def rows(self) -> Iterator[StoredRow]:
        return _stored_rows(self._store, self._damaged, self._first, self._last)

    def names(self) -> Iterator[StoredName]:
        """For each row, the entries of its conversation, customer and actor, where they exist."""
        rows = self.rows()
        while page := list(islice(rows, BATCH)):
            ids = [id for row in page for id in name_ids(row) if isinstance(id, str) and id.isalnum()]
            found = {name[0]: name for name in self._store.read_names("id", set(ids))}
            yield from (found[id] for id in ids if id in found)

    def digest(self) -> DamageDigest:
        return DamageDigest(
            self._first,
            self._last,
            columns=_digest(row[: Col.PAYLOAD] for row in self.rows()),
            contents=_digest([self._plain(row[Col.PAYLOAD])] for row in self.rows()),
            names=_digest(self.names()),
        )

    def _plain(self, body: str | None) -> str | None:
        """The body, decrypted if possible, so that encrypting the log later does not change the digest."""
        try:
            return decrypt(body) if isinstance(body, str) else body
        except DataKeyError as error:
            self.key_error = error
        except DamagedValueError:
            pass
        return body


def _stored_rows(store: AuditStore, damaged: Ranges, first: int, last: int) -> Iterator[StoredRow]:
    def pages(after: int, end: int) -> Iterator[list[StoredRow]]:
        while after < end and (page := store.read(after, min(BATCH, end - after))):
            yield [row for row in page if row[Col.SEQ] <= end]
            after = page[-1][Col.SEQ]

    for low, high in damaged.within(first, last):
        yield from chain.from_iterable(pages(low - 1, high))


def _digest(lines: Iterator[Sequence[object]]) -> str:
    digest = sha256()
    for line in lines:
        # On SQLite, damage can leave bytes in a column of text.
        digest.update(json.dumps(line, separators=(",", ":"), default=list).encode() + b"\n")
    return digest.hexdigest()[:32]


def _changed(first: int, last: int) -> Fault:
    which = f"Row {first}" if first == last else f"A row from {first} to {last}"
    message = f"{which} was changed again after its damage was acknowledged."
    return Fault(FaultCode.CHANGED_AGAIN, first, message, None if first == last else last)
