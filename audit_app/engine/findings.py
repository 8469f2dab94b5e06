"""What verification reports."""

from dataclasses import asdict, dataclass
from typing import Any

from audit_app.engine.steps import StoredEnum


class FaultCode(StoredEnum):
    """The kinds of fault that verification reports."""

    # A row failed its own checks
    ROW_MISSING = "row_missing"
    ROW_EDITED = "row_edited"
    ROW_MOVED = "row_moved"
    LINK_BROKEN = "link_broken"
    COLUMN_EDITED = "column_edited"
    PAYLOAD_MISSING = "payload_missing"
    PAYLOAD_EDITED = "payload_edited"
    NAME_EDITED = "name_edited"
    #: A damaged row was changed after its damage had been acknowledged.
    CHANGED_AGAIN = "changed_again"

    # The rows do not match their checkpoints
    REWRITTEN = "rewritten"
    TAIL_CUT = "tail_cut"
    #: The rows cannot be compared with their checkpoints, because of other damage among them.
    UNPROVEN = "unproven"

    # A checkpoint, an epoch or the key is missing or cannot be trusted
    CHECKPOINTS_MISSING = "checkpoints_missing"
    CHECKPOINT_INVALID = "checkpoint_invalid"
    KEY_MISSING = "key_missing"
    EPOCH_MISSING = "epoch_missing"
    EPOCH_UNSIGNED = "epoch_unsigned"

    # The log could not be checked
    UNREADABLE = "unreadable"
    DATA_KEY = "data_key"

    #: The last line of a full list of damage, which counts the faults that did not fit.
    MORE_DAMAGE = "more_damage"


#: These codes say that the log could not be checked. Every other code says that it was changed.
INCONCLUSIVE: frozenset[str] = frozenset({FaultCode.UNREADABLE, FaultCode.DATA_KEY})
#: Faults with these codes name the damaged rows exactly. Other faults name a range that contains damage.
ROW_FAULTS: frozenset[str] = frozenset(
    {
        FaultCode.ROW_MISSING,
        FaultCode.ROW_EDITED,
        FaultCode.ROW_MOVED,
        FaultCode.LINK_BROKEN,
        FaultCode.COLUMN_EDITED,
        FaultCode.PAYLOAD_MISSING,
        FaultCode.PAYLOAD_EDITED,
        FaultCode.NAME_EDITED,
    }
)


@dataclass(frozen=True, slots=True)
class Fault:
    """`row` is the first bad row. With `last`, the damage lies somewhere from `row` to `last`."""

    #: The value of a `FaultCode`.
    code: str
    row: int
    message: str
    last: int | None = None

    @property
    def conclusive(self) -> bool:
        """Whether this shows that the log was changed, and not only that it could not be checked."""
        return self.code not in INCONCLUSIVE

    @property
    def names_stored_row(self) -> bool:
        """Whether `row` is a damaged row that still exists, so that a screen can link to it."""
        if self.row <= 0 or self.code == FaultCode.ROW_MISSING:
            return False
        return self.code in ROW_FAULTS or self.code == FaultCode.CHANGED_AGAIN

    @property
    def end(self) -> int:
        """The last row that the fault covers."""
        return self.last or self.row


class FaultError(Exception):
    def __init__(self, code: str, row: int, message: str, last: int | None = None) -> None:
        super().__init__(message)
        self.fault = Fault(code, row, message, last)


@dataclass(frozen=True, slots=True)
class Verification:
    """The result of verifying a log. It is truthy when the log is intact."""

    #: The log is known to be good up to this row.
    rows: int
    fault: Fault | None = None
    #: How many rows this run found intact: fewer than `rows` when it was incremental.
    checked: int = 0
    #: The size of the latest checkpoint that the rows matched. Only the hash chain protects later rows.
    signed_rows: int | None = None
    epoch: int = 1
    #: Ranges of rows that an admin acknowledged as damaged when this epoch was opened.
    damaged: tuple[tuple[int, int], ...] = ()
    #: After a break: all the damage that has not been acknowledged.
    faults: tuple[Fault, ...] = ()
    #: Identifies the list in `faults`. Pass it to `acknowledge`, so that no other damage is accepted.
    fingerprint: str = ""

    def __bool__(self) -> bool:
        return self.fault is None

    def summary(self) -> str:
        if self.fault:
            heading = "BROKEN" if self.fault.conclusive else "NOT VERIFIED"
            lines = [f"{heading}: {self.fault.message}"]
            if self.faults and self.faults != (self.fault,):
                lines.append("All the damage found:")
                lines += [f"- {fault.message}" for fault in self.faults]
            return "\n".join(lines)
        text = f"OK: {self.rows:,} row(s) intact"
        if self.signed_rows is None:
            text += ". No checkpoint was checked, so a cut tail or a full rewrite would not show."
        else:
            text += f", {self.signed_rows:,} under a signed checkpoint."
        if self.epoch > 1:
            count = sum(last - first + 1 for first, last in self.damaged)
            text += f" This is epoch {self.epoch}, opened after an acknowledged break"
            text += f"; {count:,} earlier row(s) are on record as damaged." if count else "."
        return text

    def as_json(self) -> dict[str, Any]:
        return {"intact": bool(self), **asdict(self), "summary": self.summary()}
