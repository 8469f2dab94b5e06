"""Where rows may be absent from a list of rows, such as a conversation's, because the log was damaged."""

from collections.abc import Sequence
from dataclasses import dataclass

from audit_app.engine.inspection import BATCH, has_intact_header
from audit_app.engine.ranges import Ranges
from audit_app.engine.rows import Col, as_ranges
from audit_app.engine.stores import AuditStore
from audit_app.engine.verifier import Epoch

#: A bound above every row number.
END = 2**62


@dataclass(frozen=True, slots=True)
class Gap:
    #: The number of the listed row that follows the gap. None if the gap comes after all of them.
    before: int | None
    message: str


def gaps_among(
    store: AuditStore,
    epoch: Epoch,
    listed: Sequence[int],
    first: int,
    last: int,
    conversation: str | None = None,
) -> list[Gap]:
    """The gaps from row `first` to row `last`, among the ascending row numbers `listed`.

    `conversation` is the id of a conversation whose own damaged rows were left out of the list.
    """
    gaps = []
    for previous, following in zip([first - 1, *listed], [*listed, None], strict=True):
        low = max(previous + 1, first)
        high = min(following - 1, last) if following else last
        damaged = Ranges(epoch.damaged.within(low, high))
        if absent := _possibly_absent(store, damaged, conversation):
            which = "Row {} is" if absent.count == 1 else "Rows {} are"
            gaps.append(Gap(following, f"{which.format(absent.in_words())} missing or damaged."))
        # Later rows reuse the numbers of those that were cut, so a cut lies just before its first number.
        for start, end in epoch.cut:
            if low <= start <= min(following or last, last):
                message = (
                    f"The log was cut off after row {start - 1}, and {end - start + 1:,} row(s) were lost."
                )
                gaps.append(Gap(following, message))
    return gaps


def _possibly_absent(store: AuditStore, damaged: Ranges, conversation: str | None) -> Ranges:
    """The damaged rows that may belong in the list.

    If there are few enough to read, those whose intact header shows that they belong elsewhere are dropped.
    """
    if damaged.count > BATCH:
        return damaged
    absent: list[int] = []
    for first, last in damaged.pairs:
        rows = store.read(first - 1, last - first + 1)
        elsewhere = {
            row[Col.SEQ] for row in rows if has_intact_header(row) and row[Col.CONVERSATION] != conversation
        }
        absent += [seq for seq in range(first, last + 1) if seq not in elsewhere]
    return Ranges(as_ranges(absent))
