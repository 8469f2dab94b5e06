"""Finds all the damage in a broken log, where verification stops at the first, and what acknowledges it."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any

from audit_app.engine.damage_digests import take_digests
from audit_app.engine.damage_list import MORE_DAMAGE, DamageList
from audit_app.engine.findings import Fault, FaultError, Verification
from audit_app.engine.inspection import BATCH, has_intact_header
from audit_app.engine.merkle import Frontier, Node
from audit_app.engine.ranges import Ranges
from audit_app.engine.rows import BREAK_DETECTED, AuditError
from audit_app.engine.verifier import AcknowledgedDamage, Cursor, Epoch, Verifier, readable_epochs

#: An acknowledgement records this many ranges exactly. The last one then grows to take in the rest.
MAX_RANGES = 20_000

#: After these faults, a row's leaf may differ from the one that was signed.
_LEAF_FAULTS = frozenset({"row_missing", "row_edited", "row_moved", "link_broken", "changed_again"})
_FINGERPRINT = re.compile(r"([0-9]{1,18})-[0-9a-f]{24}")
_PREV = re.compile(r'\{"v":1,"seq":[0-9]+,"prev":"([0-9a-f]{64})"')
_HASH = re.compile(r"[0-9a-f]{64}")


@dataclass(frozen=True, slots=True)
class DamageScan:
    #: What is wrong and has not been acknowledged. If the survey could not finish, the last says why.
    faults: tuple[Fault, ...]
    #: Names this damage exactly, and stays valid as rows are added. Empty if the survey could not finish.
    fingerprint: str = ""
    #: At the end of the log.
    cursor: Cursor = field(default_factory=Cursor)
    #: The members that the row which opens the next epoch takes from this survey.
    record: dict[str, Any] = field(default_factory=dict)


class DamageChangedError(AuditError):
    def __init__(self, found: DamageScan) -> None:
        super().__init__(
            "Nothing was acknowledged, because the damage is not the same as was shown. "
            "Read the new list, then acknowledge again."
        )
        self.survey = found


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
    """Walk the whole log. `earlier` is the break, then any cuts seen since. They stay listed if undone.

    If the damage is still what the fingerprint `shown` names, the survey has that same fingerprint.
    """
    scanner = _Scanner(verifier, shown, keep)
    try:
        scanner.run()
        return scanner.finish(earlier)
    except FaultError as error:
        stopped = error.fault
    except AuditError as error:
        stopped = Fault("unreadable", scanner.cursor.size + 1, str(error))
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
        self._shown_size = int(match[1]) if (match := _FINGERPRINT.fullmatch(shown)) else None
        self._shown_root: bytes | None = None

        #: The tree with each damaged row's leaf put back, so that a rewrite cannot hide behind damage.
        self._repaired_tree = Frontier()
        #: The first row since the last matching checkpoint whose true leaf is not known for certain.
        self._uncertain: int | None = None
        #: Sizes of the last checkpoint that matched, of the first that did not, and of the last of all.
        self._matched, self._signed = 0, 0
        self._mismatched: int | None = None

    def run(self) -> None:
        signed_epochs = self._verifier.sink.epochs() if self._verifier.sink else []
        self._checkpoints_hash.update(json.dumps(signed_epochs).encode())
        self._epoch = self._latest_signed_epoch(signed_epochs)
        self._acknowledged = AcknowledgedDamage(self._store, self._epoch)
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
        return [Epoch(), *(epoch for epoch in readable_epochs(self._store) if epoch.number in signed)][-1]

    def _signed_roots(self) -> Iterator[tuple[int, bytes]]:
        number, untrusted = self._epoch.number, 0
        for size, note in self._verifier.sink.notes(number) if self._verifier.sink else ():
            self._checkpoints_hash.update(json.dumps([size, note]).encode())
            try:
                yield size, self._verifier.open(number, size, note).root
            except FaultError as error:
                untrusted += 1
                if untrusted == 1 and error.fault not in self._checkpoint_faults:
                    self._checkpoint_faults.append(error.fault)
        if untrusted > 1 and (first := self._checkpoint_faults[-1]).code == "checkpoint_invalid":
            message = f"{first.message} Nor can {untrusted - 1:,} later checkpoint(s)."
            self._checkpoint_faults[-1] = replace(first, message=message)

    def _advance(self, size: int | None) -> bool:
        """Read on to that many rows, or to the end. False if the log ends sooner."""
        while True:
            at = self.cursor.size
            if at == self._shown_size:
                self._shown_root = self.cursor.frontier.root()
            if size is not None and at >= size:
                return True
            stop = min(stop for stop in (at + BATCH, size, self._shown_size) if stop and stop > at)
            leaves, faults = self._verifier.read_batch(self.cursor, stop - at)
            new = [unexcused for fault in faults for unexcused in self._record(fault)]
            if not leaves:
                return False
            if self._mismatched is None:
                self._repaired_tree.extend(self._signed_leaves(at + 1, leaves, new))
            nodes = self.cursor.frontier.extend(leaves)
            if self._keep and nodes:
                self._keep(nodes)

    def _record(self, fault: Fault) -> list[Fault]:
        """Record a row's fault. Returns what of it no acknowledgement excuses."""
        ranges = self._damaged
        if ranges and (fault.row <= ranges[-1][1] + 1 or len(ranges) == MAX_RANGES):
            ranges[-1] = [min(ranges[-1][0], fault.row), max(ranges[-1][1], fault.end)]
        else:
            ranges.append([fault.row, fault.end])
        new = list(self._acknowledged.unexcused(fault))
        for each in new:
            self.unacknowledged.add(each)
        for each in dict.fromkeys([fault, *new]):
            self._all_damage.add(each)
        if fault.code == "link_broken" and new:
            self._mark_uncertain(fault.row)
        return new

    def _mark_uncertain(self, seq: int) -> None:
        self._uncertain = seq if self._uncertain is None else min(self._uncertain, seq)

    def _signed_leaves(self, first: int, leaves: list[bytes], faults: list[Fault]) -> list[bytes]:
        """The leaves as they were written, as far as that is known. Each row holds the one before it."""
        faults = [fault for fault in faults if fault.code in _LEAF_FAULTS]
        if not faults:
            return leaves
        rows = {row[0]: row for row in self._store.read(first - 1, len(leaves) + 1)}
        repaired = list(leaves)
        for fault in faults:
            if fault.code == "changed_again":  # What was signed is the row as it was acknowledged.
                self._mark_uncertain(fault.row)
                continue
            for seq in range(max(fault.row, first), min(fault.end + 1, first + len(leaves))):
                following = rows.get(seq + 1)
                link = _PREV.match(str(following[6])) if following else None
                if link:
                    repaired[seq - first] = bytes.fromhex(link[1])
                elif seq in rows and _HASH.fullmatch(str(rows[seq][7])):
                    repaired[seq - first] = bytes.fromhex(rows[seq][7])
                if not (following and has_intact_header(following)):
                    self._mark_uncertain(seq)
        return repaired

    def finish(self, earlier: Sequence[Fault]) -> DamageScan:
        size = self.cursor.size
        # An acknowledgement that no checkpoint confirms may have been edited, so it hides nothing.
        confirmed = self._matched >= self._epoch.seq or not self._verifier.sink
        found = (self.unacknowledged if confirmed else self._all_damage).lines()
        found += [fault for fault in self._checkpoint_faults if fault not in found]
        found += self._against_checkpoints(earlier)
        found += _not_listed(earlier, found)
        faults = tuple(sorted(found, key=lambda fault: (fault.code == "unproven", fault.row)))

        def ranges(code: str) -> list[tuple[int, int]]:
            """Less those that match a checkpoint again, because the true rows were put back."""
            listed = [(fault.row, fault.end) for fault in faults if fault.code == code]
            return [(first, last) for first, last in listed if last > self._matched]

        rewritten = [(first, min(last, size)) for first, last in ranges("rewritten")]
        record: dict[str, Any] = {
            "damaged": self._damaged,
            "rewritten": Ranges.merged([*self._epoch.rewritten.pairs, *rewritten]).pairs,
            "cut": sorted({*self._epoch.cut, *ranges("tail_cut")}),
        }
        seals = take_digests(self._store, Ranges.merged((first, last) for first, last in self._damaged), size)
        record["seals"] = seals.as_json()
        later_cuts = [(fault.row, fault.end) for fault in earlier[1:]]
        state = json.dumps(
            [self._damaged, seals.blocks, self._checkpoints_hash.hexdigest(), later_cuts]
        ).encode()

        def fingerprint(rows: int | None, root: bytes) -> str:
            return f"{rows}-{sha256(root + state).hexdigest()[:24]}"

        if self._shown_root and fingerprint(self._shown_size, self._shown_root) == self._shown:
            return DamageScan(faults, self._shown, self.cursor, record)
        return DamageScan(faults, fingerprint(size, self.cursor.frontier.root()), self.cursor, record)

    def _against_checkpoints(self, earlier: Sequence[Fault]) -> Iterator[Fault]:
        size, signed, first = self.cursor.size, self._signed, self._matched + 1
        # After a cut, new rows take the numbers of those that were signed. That is the cut, not a rewrite.
        cuts = [(fault.row, fault.end) for fault in earlier if fault.code == "tail_cut"]
        # Nothing is signed after a break, so if its row has a number that was, the log had been cut.
        cuts += [(row[0], signed) for row in self._store.read(self._matched, 1, ("type", BREAK_DETECTED))]
        if cuts := [cut for cut in cuts if first <= cut[0] <= min(self._mismatched or signed, size + 1)]:
            yield _cut(min(start for start, _ in cuts), max(signed, *(end for _, end in cuts)))
            return
        if self._mismatched is not None:
            rows = f"Rows {first} to {signed}"
            if self._uncertain is not None and self._uncertain <= self._mismatched:
                why = "because of the damage among them. A rewrite there would not show"
                yield Fault("unproven", first, f"{rows} cannot be held to their checkpoints, {why}.", signed)
            else:
                message = f"{rows} are not those that were signed: they were rewritten."
                yield Fault("rewritten", first, message, signed)
        if size < signed:
            yield _cut(size + 1, signed)


def _cut(first: int, last: int) -> Fault:
    return Fault(
        "tail_cut", first, f"The log was cut off: row {first} onwards, to row {last}, is gone.", last
    )


def _not_listed(earlier: Sequence[Fault], found: Sequence[Fault]) -> list[Fault]:
    def repeats(line: Fault, fault: Fault) -> bool:
        if fault.code == "rewritten":  # It names a whole stretch for what may be one changed row.
            return line.code != MORE_DAMAGE and line.row <= fault.end and fault.row <= line.end
        if fault.code == "tail_cut":
            return line.code in ("tail_cut", "row_missing") and line.row <= fault.row <= line.end
        return line.code == fault.code and line.row <= fault.row <= line.end

    return [fault for fault in earlier if not any(repeats(line, fault) for line in found)]
