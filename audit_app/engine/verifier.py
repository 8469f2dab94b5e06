"""Verifies the log against its checkpoints. It reads in batches, so memory does not grow with the log."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any, Self

from audit_app.engine.checkpoints import BadNoteError, Checkpoint, PublicKey
from audit_app.engine.damage_digests import DamageDigestChecker, DamageDigests
from audit_app.engine.findings import Fault, FaultCode, FaultError, Verification
from audit_app.engine.inspection import BATCH, Inspector
from audit_app.engine.lookahead import Lookahead, start_lookahead
from audit_app.engine.merkle import Frontier, Node
from audit_app.engine.ranges import Ranges
from audit_app.engine.rows import NO_HASH, AuditError, Col, StoredRow, header_of
from audit_app.engine.sinks import CheckpointSink
from audit_app.engine.steps import StepType
from audit_app.engine.stores import START, AuditStore, stream

#: The leaf that stands for a missing row, so that every other row keeps its place in the tree.
MISSING_LEAF = bytes(32)
#: Verification cannot continue past a run of more missing rows than this.
MAX_GAP = 50_000_000


@dataclass
class Cursor:
    """How far a verification has got."""

    epoch: int = 1
    frontier: Frontier = field(default_factory=Frontier)
    #: The hash of the last row read. None when that row is missing.
    last: str | None = NO_HASH
    #: The size of the latest checkpoint that matched, or -1 if none has. It is stored as `anchor`.
    signed_size: int = -1

    @property
    def size(self) -> int:
        return self.frontier.size

    def restart(self, epoch: int) -> None:
        """Go back to before the first row."""
        self.epoch = epoch
        self.frontier = Frontier()
        self.last = NO_HASH
        self.signed_size = -1

    def as_json(self) -> dict[str, Any]:
        peaks = [[level, digest.hex()] for level, digest in self.frontier.peaks.items()]
        return {
            "epoch": self.epoch,
            "size": self.size,
            "peaks": peaks,
            "last": self.last,
            "anchor": self.signed_size,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        peaks = {level: bytes.fromhex(digest) for level, digest in data["peaks"]}
        return cls(data["epoch"], Frontier(data["size"], peaks), data["last"], data["anchor"])


@dataclass(frozen=True)
class Epoch:
    """The log since a break was last acknowledged, with the damage on record. A new log is in epoch 1."""

    number: int = 1
    #: The row that opened it.
    seq: int = 0
    #: Rows that were missing, or failed their own checks.
    damaged: Ranges = field(default_factory=Ranges)
    #: Rows that passed their own checks, but were not those that had been signed.
    rewritten: Ranges = field(default_factory=Ranges)
    #: The first and last row of each tail that was cut off. Later rows have the same numbers.
    cut: tuple[tuple[int, int], ...] = ()
    #: The digests of the damaged rows, if the acknowledgement recorded any.
    digests: DamageDigests | None = None

    def left_out(self) -> Ranges:
        """The rows that no figure may count."""
        return Ranges.merged([*self.damaged.pairs, *self.rewritten.pairs])

    @property
    def rows_left_out(self) -> int:
        return self.left_out().count + sum(last - first + 1 for first, last in self.cut)


def latest_epoch(store: AuditStore) -> Epoch:
    for row in store.read(0, 1, ("type", StepType.EPOCH_OPENED), newest_first=True):
        return epoch_of(row)
    return Epoch()


def acknowledged_damage(store: AuditStore) -> Epoch:
    """The latest epoch whose row can be read. Readers use this, so that damage cannot stop them."""
    try:
        return latest_epoch(store)
    except FaultError:  # Verification reports this.
        readable = list(readable_epochs(store))
        return readable[-1] if readable else Epoch()


def readable_epochs(store: AuditStore) -> Iterator[Epoch]:
    for row in stream(store, where=("type", StepType.EPOCH_OPENED)):
        with suppress(FaultError):
            yield epoch_of(row)


def epoch_of(row: StoredRow) -> Epoch:
    try:
        opened = dict(header_of(row).extra["epoch"])
        # The member `cut` is optional. Without it, a cut is known only if it was the acknowledged fault.
        fault = opened.get("fault", {"code": ""})
        cut = [(fault["row"], fault["last"])] if fault["code"] == FaultCode.TAIL_CUT else []
        return Epoch(
            number=max(int(opened["number"]), 2),
            seq=row[Col.SEQ],
            damaged=Ranges(opened["damaged"]),
            rewritten=Ranges(opened.get("rewritten", ())),
            cut=tuple((int(first), int(last)) for first, last in opened.get("cut", cut)),
            digests=DamageDigests.from_json(opened["seals"]) if "seals" in opened else None,
        )
    except (KeyError, TypeError, ValueError, OverflowError):
        message = f"Row {row[Col.SEQ]} was edited: it is marked as opening an epoch, but does not."
        raise FaultError(FaultCode.ROW_EDITED, row[Col.SEQ], message) from None


class AcknowledgedFaults:
    """Filters out the faults that an epoch acknowledged, as long as their rows have not changed since."""

    def __init__(self, store: AuditStore, epoch: Epoch) -> None:
        self._damaged = epoch.damaged
        self._digest_checker = (
            DamageDigestChecker(store, epoch.damaged, epoch.digests) if epoch.digests else None
        )

    def unacknowledged(self, fault: Fault) -> Iterator[Fault]:
        if not self._damaged.covers(fault.row, fault.end):
            yield fault
        elif self._digest_checker:
            yield from self._digest_checker.changes(fault)


class Verifier:
    """Verifies a store's rows.

    With no `sink`, only the hash chain is checked. With `signed`, a log that has rows must have a checkpoint.
    """

    def __init__(
        self, store: AuditStore, sink: CheckpointSink | None, key: PublicKey | None, *, signed: bool = False
    ) -> None:
        self.store, self.sink, self.key, self.signed = store, sink, key, signed
        self._inspector = Inspector(store)

    def run(
        self,
        cursor: Cursor,
        *,
        limit: int | None = None,
        keep: Callable[[Sequence[Node]], None] | None = None,
        parallel: bool = False,
    ) -> Verification:
        """Verify from `cursor` to the end of the log, or for `limit` rows, and move the cursor there.

        After a fault, the cursor must not be used again. With `parallel`, a run from the first row may share
        the work with a second process.
        """
        start = seen = cursor.size
        epoch, fault = Epoch(), None
        stack = ExitStack()
        try:
            epoch = self.epoch()
            last_row_changed = cursor.epoch == epoch.number and not self._still_there(cursor)
            if last_row_changed or cursor.epoch != epoch.number:
                cursor.restart(epoch.number)
                start = 0
            end = None if limit is None or last_row_changed else start + limit
            ahead = stack.enter_context(start_lookahead(self.store)) if parallel and not start else None
            acknowledged = AcknowledgedFaults(self.store, epoch)
            for found in self.walk(cursor, self._checkpoints(cursor), end, keep, ahead):
                if new := next(acknowledged.unacknowledged(found), None):
                    raise FaultError(new.code, new.row, new.message, new.last)
            if last_row_changed:
                # The fresh run found no fault, so the change must lie after the last checkpoint.
                first = max(cursor.signed_size, 0) + 1
                message = (
                    f"Rows {first} to {seen} were checked earlier, and have since been cut or rewritten."
                )
                raise FaultError(FaultCode.REWRITTEN, min(first, seen), message, seen)
            if self.sink and self.signed and cursor.size and not self.sink.epochs():
                fault = self.checkpoints_missing(cursor.size)
        except FaultError as error:
            fault = error.fault
        except AuditError as error:
            fault = Fault(FaultCode.UNREADABLE, cursor.size + 1, str(error))
        finally:
            stack.close()
        rows = max(fault.row - 1, 0) if fault else cursor.size
        return Verification(
            rows=rows,
            fault=fault,
            checked=max(rows - start, 0),
            signed_rows=cursor.signed_size if cursor.signed_size >= 0 else None,
            epoch=epoch.number,
            damaged=epoch.damaged.pairs,
        )

    def checkpoints_missing(self, rows: int) -> Fault:
        message = f"The log has rows, but its checkpoints are missing from {self.sink}."
        return Fault(FaultCode.CHECKPOINTS_MISSING, 1, message, rows)

    def epoch(self) -> Epoch:
        """The current epoch. It must be signed, or anyone could acknowledge an edit by adding a row."""
        signed = self.sink.epochs() if self.sink else []
        epoch = latest_epoch(self.store)
        if self.sink is None or (epoch.number == 1 and signed in ([], [1])):
            return epoch
        number = max(signed, default=0)
        size, note = next(self.sink.notes(number), (0, ""))
        if number > epoch.number:
            message = f"The checkpoints are in epoch {number}, but row {size}, which opened it, is gone."
            raise FaultError(FaultCode.EPOCH_MISSING, size, message)
        if number < epoch.number or self.open(number, size, note).size != epoch.seq:
            message = f"Row {epoch.seq} opens epoch {epoch.number}, but no checkpoint vouches for that."
            raise FaultError(FaultCode.EPOCH_UNSIGNED, epoch.seq, message)
        return epoch

    def open(self, epoch: int, size: int, note: str) -> Checkpoint:
        """Parse the checkpoint stored for this epoch and size. Raises `FaultError` unless it is valid."""
        if self.key is None:
            raise FaultError(
                FaultCode.KEY_MISSING, 1, "There are checkpoints, but the key that signed them is missing."
            )
        try:
            checkpoint = self.key.checkpoint(note, epoch)
            if checkpoint.size != size:
                raise BadNoteError(f"it is a checkpoint of {checkpoint.size} rows")
        except BadNoteError as error:
            message = f"The checkpoint of {size} rows cannot be trusted: {error}."
            raise FaultError(FaultCode.CHECKPOINT_INVALID, 1, message, max(size, 1)) from error
        return checkpoint

    def walk(
        self,
        cursor: Cursor,
        checkpoints: Iterator[Checkpoint],
        end: int | None = None,
        keep: Callable[[Sequence[Node]], None] | None = None,
        ahead: Lookahead | None = None,
    ) -> Iterator[Fault]:
        """Advance `cursor`, and yield the faults of the rows that it passes.

        A checkpoint that does not match raises `FaultError`, because no acknowledgement can excuse that.
        """
        # Each checkpoint is fetched before the rows that it covers, so a growing log never looks cut.
        due = next(checkpoints, None)
        while True:
            if due and due.size == cursor.size:
                if due.root != cursor.frontier.root():
                    first = max(cursor.signed_size, 0) + 1
                    message = (
                        f"Rows {first} to {due.size} are not those that were signed: they were rewritten."
                    )
                    raise FaultError(FaultCode.REWRITTEN, first, message, due.size)
                cursor.signed_size = due.size
                due = next(checkpoints, None)
                continue
            stops = [cursor.size + BATCH, due.size if due else None, end]
            room = min(stop for stop in stops if stop is not None) - cursor.size
            if room <= 0:
                return
            if ahead and (leaves := ahead.leaves(cursor.size, cursor.last, room)):
                cursor.last = leaves[-1].hex()
            else:
                leaves, faults = self.read_batch(cursor, room)
                yield from faults
            if not leaves and due:
                message = (
                    f"The log ends at row {cursor.size}, but {due.size} rows were signed: "
                    f"row {cursor.size + 1} and those after it are gone."
                )
                raise FaultError(FaultCode.TAIL_CUT, cursor.size + 1, message, due.size)
            if not leaves:
                return
            nodes = cursor.frontier.extend(leaves)
            if keep and nodes:
                keep(nodes)

    def read_batch(self, cursor: Cursor, room: int) -> tuple[list[bytes], list[Fault]]:
        """The leaves and faults of up to `room` rows after `cursor`. The caller adds the leaves to it."""
        first, faults = cursor.size + 1, []
        lowest = self.store.read(START, 1) if first == 1 else []
        if lowest and lowest[0][Col.SEQ] < 1:
            message = f"There is a row numbered {lowest[0][Col.SEQ]}, before the start of the log."
            faults.append(Fault(FaultCode.ROW_MOVED, 0, message))
        rows = self.store.read(cursor.size, room)
        if not rows:
            return [], faults
        if rows[0][Col.SEQ] > first:
            last = rows[0][Col.SEQ] - 1
            which = f"Row {first} is" if first == last else f"Rows {first} to {last} are"
            if last - first >= MAX_GAP:
                message = f"{which} missing, too many to carry on past. Restore a backup first."
                raise FaultError(FaultCode.ROW_MISSING, first, message, last)
            cursor.last = None
            faults.append(Fault(FaultCode.ROW_MISSING, first, f"{which} missing.", last))
            return [MISSING_LEAF] * min(last - first + 1, room), faults
        if rows[-1][Col.SEQ] != cursor.size + len(rows):
            rows = [row for seq, row in enumerate(rows, first) if row[Col.SEQ] == seq]  # up to the gap
        leaves, found = self._inspector.inspect(rows, cursor.last)
        cursor.last = rows[-1][Col.HASH]
        return leaves, faults + found

    def _checkpoints(self, cursor: Cursor) -> Iterator[Checkpoint]:
        if self.sink:
            after = max(cursor.signed_size, cursor.size - 1)
            for size, note in self.sink.notes(cursor.epoch, after=after):
                yield self.open(cursor.epoch, size, note)

    def _still_there(self, cursor: Cursor) -> bool:
        """Whether the row that `cursor` stopped at is unchanged. If not, the log must be verified afresh."""
        if cursor.size == 0 or cursor.last is None:
            return True
        rows = self.store.read(cursor.size - 1, 1)
        return bool(rows) and (rows[0][Col.SEQ], rows[0][Col.HASH]) == (cursor.size, cursor.last)
