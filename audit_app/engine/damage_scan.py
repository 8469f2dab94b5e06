"""Lists all the damage in a broken log, and builds the record that acknowledges it.

Verification, by contrast, stops at the first fault.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any

from audit_app.engine.damage_digests import take_digests
from audit_app.engine.damage_list import DamageList
from audit_app.engine.findings import Fault, FaultCode, FaultError, Verification
from audit_app.engine.inspection import BATCH, has_intact_header
from audit_app.engine.merkle import Frontier, Node
from audit_app.engine.ranges import Ranges
from audit_app.engine.rows import AuditError, Col
from audit_app.engine.steps import StepType
from audit_app.engine.verifier import AcknowledgedFaults, Cursor, Epoch, Verifier, readable_epochs

#: An acknowledgement records at most this many ranges. The last range is extended to cover any more.
MAX_RANGES = 20_000

#: After these faults, a row's leaf may differ from the one that was signed.
_LEAF_FAULTS = frozenset(
    {
        FaultCode.ROW_MISSING,
        FaultCode.ROW_EDITED,
        FaultCode.ROW_MOVED,
        FaultCode.LINK_BROKEN,
        FaultCode.CHANGED_AGAIN,
    }
)
_FINGERPRINT = re.compile(r"([0-9]{1,18})-[0-9a-f]{24}")
_PREV = re.compile(r'\{"v":1,"seq":[0-9]+,"prev":"([0-9a-f]{64})"')
_HASH = re.compile(r"[0-9a-f]{64}")


@dataclass(frozen=True, slots=True)
class DamageScan:
    #: The damage that has not been acknowledged. If the scan could not finish, the last fault says why.
    faults: tuple[Fault, ...]
    #: Identifies exactly this damage, and stays valid as rows are added. Empty if the scan could not finish.
    fingerprint: str = ""
    #: A cursor at the end of the log.
    cursor: Cursor = field(default_factory=Cursor)
    #: What an acknowledgement puts in the header of the row that opens the next epoch.
    record: dict[str, Any] = field(default_factory=dict)


class DamageChangedError(AuditError):
    def __init__(self, found: DamageScan) -> None:
        super().__init__(
            "Nothing was acknowledged, because the damage is not the same as was shown. "
            "Read the new list, then acknowledge again."
        )
        self.scan = found


def with_all_damage(verifier: Verifier, result: Verification) -> Verification:
    """Add the list of all damage to a verification that found a break."""
    if result.fault is None or not result.fault.conclusive:
        return result
    found = scan_damage(verifier, earlier=[result.fault])
    return replace(result, faults=found.faults, fingerprint=found.fingerprint)


def scan_damage(
    verifier: Verifier,
    *,
    earlier: Sequence[Fault] = (),
    shown: str = "",
    keep: Callable[[Sequence[Node]], None] | None = None,
) -> DamageScan:
    """Read the whole log, and list its damage.

    `earlier` is the fault that broke the log, then any cuts seen since. They stay listed even if undone.
    If the damage still matches the fingerprint `shown`, the result has that same fingerprint.
    """
    scanner = _Scanner(verifier, shown, keep)
    try:
        scanner.run()
        return scanner.finish(earlier)
    except FaultError as error:
        stopped = error.fault
    except AuditError as error:
        stopped = Fault(FaultCode.UNREADABLE, scanner.cursor.size + 1, str(error))
    found = scanner.unacknowledged.lines()
    return DamageScan((*_not_listed(earlier, found), *found, stopped))


class _Scanner:
    def __init__(self, verifier: Verifier, shown: str, keep: Callable[[Sequence[Node]], None] | None) -> None:
        self.cursor = Cursor()
        self.unacknowledged = DamageList()
        self._verifier, self._store, self._keep = verifier, verifier.store, keep
        self._epoch = Epoch()
        self._all_damage = DamageList()
        self._damaged: list[list[int]] = []
        self._checkpoint_faults: list[Fault] = []
        self._checkpoints_hash = sha256()

        self._shown = shown
        # A fingerprint begins with the size that the log then had, and covers the root at that size.
        match = _FINGERPRINT.fullmatch(shown)
        self._shown_size = int(match[1]) if match else None
        self._shown_root: bytes | None = None

        #: The tree with each damaged row's original leaf restored, so that damage cannot hide a rewrite.
        self._repaired_tree = Frontier()
        #: The first row since the last matching checkpoint whose true leaf is not known for certain.
        self._uncertain: int | None = None
        #: The size of the last checkpoint that matched.
        self._matched = 0
        #: The size of the latest checkpoint.
        self._signed = 0
        #: The size of the first checkpoint that did not match.
        self._mismatched: int | None = None

    def run(self) -> None:
        signed_epochs = self._verifier.sink.epochs() if self._verifier.sink else []
        self._checkpoints_hash.update(json.dumps(signed_epochs).encode())
        self._epoch = self._latest_signed_epoch(signed_epochs)
        self._acknowledged = AcknowledgedFaults(self._store, self._epoch)
        if self._epoch.damaged:
            self._uncertain = self._epoch.damaged.pairs[0][0]
        if self._epoch.number < max(signed_epochs, default=1):
            self._uncertain = 1  # These checkpoints are of a closed epoch, which is known to be broken.
        for size, root in self._signed_roots():
            self._signed = size
            if self._advance(size) and self._mismatched is None:
                if root == self._repaired_tree.root():
                    self._matched, self._uncertain = size, None
                else:
                    self._mismatched = size
        self._advance(None)
        if self._verifier.sink and self._verifier.signed and self.cursor.size and not signed_epochs:
            self._checkpoint_faults.append(self._verifier.checkpoints_missing(self.cursor.size))

    def _latest_signed_epoch(self, signed: list[int]) -> Epoch:
        try:
            return self._verifier.epoch()
        except FaultError as error:
            self._checkpoint_faults.append(error.fault)
        candidates = [epoch for epoch in readable_epochs(self._store) if epoch.number in signed]
        return candidates[-1] if candidates else Epoch()

    def _signed_roots(self) -> Iterator[tuple[int, bytes]]:
        """Yield the size and root of each valid checkpoint. The invalid ones are reported as one fault."""
        if not self._verifier.sink:
            return
        number, untrusted = self._epoch.number, 0
        for size, note in self._verifier.sink.notes(number):
            self._checkpoints_hash.update(json.dumps([size, note]).encode())
            try:
                yield size, self._verifier.open(number, size, note).root
            except FaultError as error:
                untrusted += 1
                if untrusted == 1 and error.fault not in self._checkpoint_faults:
                    self._checkpoint_faults.append(error.fault)
        if untrusted > 1 and self._checkpoint_faults[-1].code == FaultCode.CHECKPOINT_INVALID:
            first = self._checkpoint_faults[-1]
            message = f"{first.message} Nor can {untrusted - 1:,} later checkpoint(s)."
            self._checkpoint_faults[-1] = replace(first, message=message)

    def _advance(self, size: int | None) -> bool:
        """Read up to row `size`, or to the end if it is None. Returns False if the log ends first."""
        while True:
            at = self.cursor.size
            if at == self._shown_size:
                self._shown_root = self.cursor.frontier.root()
            if size is not None and at >= size:
                return True
            limits = (at + BATCH, size, self._shown_size)
            stop = min(limit for limit in limits if limit and limit > at)
            leaves, faults = self._verifier.read_batch(self.cursor, stop - at)
            new = [part for fault in faults for part in self._record(fault)]
            if not leaves:
                return False
            if self._mismatched is None:
                self._repaired_tree.extend(self._signed_leaves(at + 1, leaves, new))
            nodes = self.cursor.frontier.extend(leaves)
            if self._keep and nodes:
                self._keep(nodes)

    def _record(self, fault: Fault) -> list[Fault]:
        """Record a row's fault, and return the parts of it that have not been acknowledged."""
        ranges = self._damaged
        if ranges and (fault.row <= ranges[-1][1] + 1 or len(ranges) == MAX_RANGES):
            ranges[-1] = [min(ranges[-1][0], fault.row), max(ranges[-1][1], fault.end)]
        else:
            ranges.append([fault.row, fault.end])
        new = list(self._acknowledged.unacknowledged(fault))
        for each in new:
            self.unacknowledged.add(each)
        for each in dict.fromkeys([fault, *new]):
            self._all_damage.add(each)
        if fault.code == FaultCode.LINK_BROKEN and new:
            self._mark_uncertain(fault.row)
        return new

    def _mark_uncertain(self, seq: int) -> None:
        self._uncertain = seq if self._uncertain is None else min(self._uncertain, seq)

    def _signed_leaves(self, first: int, leaves: list[bytes], faults: list[Fault]) -> list[bytes]:
        """The leaves as they were first written, as far as that is known.

        A damaged row's original leaf is taken from the next row's header, which holds the same hash.
        """
        faults = [fault for fault in faults if fault.code in _LEAF_FAULTS]
        if not faults:
            return leaves
        rows = {row[Col.SEQ]: row for row in self._store.read(first - 1, len(leaves) + 1)}
        repaired = list(leaves)
        for fault in faults:
            if fault.code == FaultCode.CHANGED_AGAIN:  # What was signed is the row as it was acknowledged.
                self._mark_uncertain(fault.row)
                continue
            for seq in range(max(fault.row, first), min(fault.end + 1, first + len(leaves))):
                following = rows.get(seq + 1)
                link = _PREV.match(str(following[Col.HEADER])) if following else None
                if link:
                    repaired[seq - first] = bytes.fromhex(link[1])
                elif seq in rows and _HASH.fullmatch(str(rows[seq][Col.HASH])):
                    repaired[seq - first] = bytes.fromhex(rows[seq][Col.HASH])
                if not (following and has_intact_header(following)):
                    self._mark_uncertain(seq)
        return repaired

    def finish(self, earlier: Sequence[Fault]) -> DamageScan:
        size = self.cursor.size
        # An acknowledgement that no checkpoint confirms may have been edited, so its damage is listed too.
        confirmed = self._matched >= self._epoch.seq or not self._verifier.sink
        found = (self.unacknowledged if confirmed else self._all_damage).lines()
        found += [fault for fault in self._checkpoint_faults if fault not in found]
        found += self._against_checkpoints(earlier)
        found += _not_listed(earlier, found)
        faults = tuple(sorted(found, key=lambda fault: (fault.code == FaultCode.UNPROVEN, fault.row)))

        def ranges(code: str) -> list[tuple[int, int]]:
            """The ranges with this code, except those that were restored and match a checkpoint again."""
            listed = [(fault.row, fault.end) for fault in faults if fault.code == code]
            return [(first, last) for first, last in listed if last > self._matched]

        rewritten = [(first, min(last, size)) for first, last in ranges(FaultCode.REWRITTEN)]
        record: dict[str, Any] = {
            "damaged": self._damaged,
            "rewritten": Ranges.merged([*self._epoch.rewritten.pairs, *rewritten]).pairs,
            "cut": sorted({*self._epoch.cut, *ranges(FaultCode.TAIL_CUT)}),
        }
        damaged = Ranges.merged((first, last) for first, last in self._damaged)
        digests = take_digests(self._store, damaged, size)
        record["seals"] = digests.as_json()
        later_cuts = [(fault.row, fault.end) for fault in earlier[1:]]
        state = json.dumps(
            [self._damaged, digests.blocks, self._checkpoints_hash.hexdigest(), later_cuts]
        ).encode()

        def fingerprint(rows: int | None, root: bytes) -> str:
            return f"{rows}-{sha256(root + state).hexdigest()[:24]}"

        if self._shown_root and fingerprint(self._shown_size, self._shown_root) == self._shown:
            return DamageScan(faults, self._shown, self.cursor, record)
        return DamageScan(faults, fingerprint(size, self.cursor.frontier.root()), self.cursor, record)

    def _against_checkpoints(self, earlier: Sequence[Fault]) -> Iterator[Fault]:
        size, signed, first = self.cursor.size, self._signed, self._matched + 1
        # After a cut, new rows take the numbers of those that were signed. That is the cut, not a rewrite.
        cuts = [(fault.row, fault.end) for fault in earlier if fault.code == FaultCode.TAIL_CUT]
        # Nothing is signed after a break. So if a `break_detected` row has a signed number, the log was cut.
        break_rows = self._store.read(self._matched, 1, ("type", StepType.BREAK_DETECTED))
        cuts += [(row[Col.SEQ], signed) for row in break_rows]
        latest_start = min(self._mismatched or signed, size + 1)
        cuts = [(start, end) for start, end in cuts if first <= start <= latest_start]
        if cuts:
            yield _cut(min(start for start, _ in cuts), max(signed, *(end for _, end in cuts)))
            return
        if self._mismatched is not None:
            rows = f"Rows {first} to {signed}"
            if self._uncertain is not None and self._uncertain <= self._mismatched:
                message = (
                    f"{rows} cannot be held to their checkpoints, because of the damage among them. "
                    "A rewrite there would not show."
                )
                yield Fault(FaultCode.UNPROVEN, first, message, signed)
            else:
                message = f"{rows} are not those that were signed: they were rewritten."
                yield Fault(FaultCode.REWRITTEN, first, message, signed)
        if size < signed:
            yield _cut(size + 1, signed)


def _cut(first: int, last: int) -> Fault:
    message = f"The log was cut off: row {first} onwards, to row {last}, is gone."
    return Fault(FaultCode.TAIL_CUT, first, message, last)


def _not_listed(earlier: Sequence[Fault], found: Sequence[Fault]) -> list[Fault]:
    """The earlier faults that no line in `found` already covers."""

    def repeats(line: Fault, fault: Fault) -> bool:
        if fault.code == FaultCode.REWRITTEN:  # Its whole range may stand for one changed row.
            return line.code != FaultCode.MORE_DAMAGE and line.row <= fault.end and fault.row <= line.end
        starts_inside = line.row <= fault.row <= line.end
        if fault.code == FaultCode.TAIL_CUT:
            return starts_inside and line.code in (FaultCode.TAIL_CUT, FaultCode.ROW_MISSING)
        return starts_inside and line.code == fault.code

    return [fault for fault in earlier if not any(repeats(line, fault) for line in found)]
