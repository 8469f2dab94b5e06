"""What goes into an evidence pack."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from typing import Any

from audit_app.engine.checkpoints import Checkpoint
from audit_app.engine.log import AuditLog
from audit_app.engine.rows import AuditError, Col, Row, StoredRow
from audit_app.engine.stores import Where, stream
from audit_app.engine.verifier import latest_epoch

MAX_ROWS = 50_000


class NoEvidenceError(AuditError):
    def __init__(self) -> None:
        super().__init__(
            "The audit log holds nothing under that name. It must be given in full, "
            "and one that was erased can no longer be found."
        )


@dataclass(frozen=True, slots=True)
class ReleaseEvidence:
    #: The hash of every file in the release, by path.
    manifest: Mapping[str, str]
    #: The text of agents' files, policies and the articles that the rows name. Cohorts may quote others.
    files: Mapping[str, str]
    #: Each time that it went live: `number`, `how`, `at`, `published_by` and what else is known.
    publications: Sequence[Mapping[str, Any]]
    #: The audit rows that record its approval and publication. Only their headers are enclosed.
    rows: Collection[int] = ()


@dataclass(frozen=True, slots=True)
class Contents:
    customer_ref: str | None
    session_ids: Sequence[str]
    actor: str
    at: datetime
    checkpoint: Checkpoint
    rows: Sequence[Row]
    releases: Mapping[str, ReleaseEvidence] = field(default_factory=dict)
    #: Records kept outside the log, by the name of the `PersonalDataStore` that supplied them.
    records: Mapping[str, Any] = field(default_factory=dict)


def rows_about(
    log: AuditLog, customer_ref: str | None, session_ids: Collection[str], checkpoint: Checkpoint
) -> list[Row]:
    """The signed rows of these conversations and this customer, except any that names another customer.

    Rows that were acknowledged as damaged are left out. The checkpoint covers them, but they prove nothing.
    """
    acknowledged = latest_epoch(log.store).damaged
    customer = None if customer_ref is None else log.id_of("customer", customer_ref)
    conversations = filter(None, (log.id_of("conversation", session) for session in session_ids))
    sources: list[Where] = [("conversation", id) for id in conversations]
    if customer:
        sources.append(("customer", customer))
    found: dict[int, StoredRow] = {}
    for row in chain.from_iterable(stream(log.store, 0, where) for where in sources):
        seq = row[Col.SEQ]
        provable = seq <= checkpoint.size and seq not in acknowledged
        names_someone_else = customer_ref is not None and row[Col.CUSTOMER] not in ("", customer)
        if provable and not names_someone_else:
            found[seq] = row
        if len(found) > MAX_ROWS:
            raise AuditError(f"A pack holds at most {MAX_ROWS:,} rows. Make one for each conversation.")
    if not found:
        raise NoEvidenceError
    rows = log.decode([found[seq] for seq in sorted(found)])
    for decoded in rows:
        if decoded.problem:
            raise AuditError(f"Row {decoded.seq} cannot be used as evidence. {decoded.problem}")
    return rows
