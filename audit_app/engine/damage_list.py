"""The list of a log's damage. Neighbouring rows with the same fault share a line, and its size is bounded."""

from audit_app.engine.findings import Fault, FaultCode

MAX_LINES = 1000

#: For each code, the end of a message that begins "Rows 5 to 9".
_OF_SEVERAL_ROWS: dict[str, str] = {
    FaultCode.ROW_MISSING: "are missing",
    FaultCode.ROW_EDITED: "were edited: their headers are not those that were written",
    FaultCode.ROW_MOVED: "are out of place",
    FaultCode.LINK_BROKEN: "do not follow from each other: some were replaced",
    FaultCode.COLUMN_EDITED: "were edited: their columns no longer match their headers",
    FaultCode.PAYLOAD_MISSING: "have lost their content, and no erasure accounts for that",
    FaultCode.PAYLOAD_EDITED: "were edited: their content is not what was recorded",
    FaultCode.NAME_EDITED: "were edited: names that they refer to were changed or removed",
    FaultCode.CHANGED_AGAIN: "hold damage that was changed again after it was acknowledged",
}


class DamageList:
    """Collects faults, which must be added in the order of their rows."""

    def __init__(self) -> None:
        self._lines: list[Fault] = []
        self._latest_line: dict[str, int] = {}
        # How many faults did not fit in the list, and the rows that they span.
        self._unlisted = 0
        self._first_unlisted = 0
        self._last_unlisted = 0

    def add(self, fault: Fault) -> None:
        at = self._latest_line.get(fault.code)
        if at is not None and fault.row <= self._lines[at].end + 1:
            first, last = self._lines[at].row, max(self._lines[at].end, fault.end)
            if first < last:
                message = f"Rows {first} to {last} {_OF_SEVERAL_ROWS[fault.code]}."
                self._lines[at] = Fault(fault.code, first, message, last)
        elif len(self._lines) < MAX_LINES:
            self._latest_line[fault.code] = len(self._lines)
            self._lines.append(fault)
        else:
            self._unlisted += 1
            self._first_unlisted = min(self._first_unlisted or fault.row, fault.row)
            self._last_unlisted = max(self._last_unlisted, fault.end)

    def lines(self) -> list[Fault]:
        if not self._unlisted:
            return list(self._lines)
        first, last = self._first_unlisted, self._last_unlisted
        message = f"There are {self._unlisted:,} more fault(s) from row {first} to row {last}."
        return [*self._lines, Fault(FaultCode.MORE_DAMAGE, first, message, last)]
