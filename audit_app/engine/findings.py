"""What verification reports."""

from dataclasses import asdict, dataclass
from typing import Any

#: These say that the log could not be checked. Every other code says that it was changed.
INCONCLUSIVE = frozenset({"unreadable", "data_key"})
#: These name the damaged rows themselves. Other codes name a stretch in which damage lies.
ROW_FAULTS = frozenset(
    {"row_missing", "row_edited", "row_moved", "link_broken", "column_edited"}
    | {"payload_missing", "payload_edited", "name_edited"}
)


@dataclass(frozen=True, slots=True)
class Fault:
    """`row` is the first bad row. With `last`, the damage lies somewhere from `row` to `last`."""

    code: str
    row: int
    message: str
    last: int | None = None

    @property
    def conclusive(self) -> bool:
        return self.code not in INCONCLUSIVE

    @property
    def names_stored_row(self) -> bool:
        """Whether `row` is there to be looked at."""
        return self.row > 0 and self.code in {*ROW_FAULTS, "changed_again"} - {"row_missing"}

    @property
    def end(self) -> int:
        """The last row that it is about."""
        return self.last or self.row


class FaultError(Exception):
    def __init__(self, code: str, row: int, message: str, last: int | None = None) -> None:
        super().__init__(message)
        self.fault = Fault(code, row, message, last)


@dataclass(frozen=True, slots=True)
class Verification:
    """True when the log is intact."""

    #: The log is known to be good up to this row.
    rows: int
    fault: Fault | None = None
    #: How many rows this run found intact: fewer than `rows` when it was incremental.
    checked: int = 0
    #: The size of the latest checkpoint that the rows were held to. Later rows rest on the chain alone.
    signed_rows: int | None = None
    epoch: int = 1
    #: Ranges of rows that an admin acknowledged as damaged when this epoch was opened.
    damaged: tuple[tuple[int, int], ...] = ()
    #: After a break: all the damage that has not been acknowledged.
    faults: tuple[Fault, ...] = ()
    #: Names that list, for acknowledging it and nothing else.
    fingerprint: str = ""

    def __bool__(self) -> bool:
        return self.fault is None

    def summary(self) -> str:
        if self.fault:
            verdict = f"{'BROKEN' if self.fault.conclusive else 'NOT VERIFIED'}: {self.fault.message}"
            if self.faults in ((), (self.fault,)):
                return verdict
            return "\n- ".join([f"{verdict}\nAll the damage found:", *(each.message for each in self.faults)])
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
