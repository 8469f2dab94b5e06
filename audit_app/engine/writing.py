"""Appending rows to the chain, and erasing their content."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from audit_app.engine.rows import (
    NO_HASH,
    TOMBSTONE,
    AuditError,
    Col,
    Header,
    Kind,
    PendingRow,
    StoredRow,
    as_ranges,
    encode_steps,
    name_key,
    new_name,
    salts,
    tombstone_target,
)
from audit_app.engine.steps import Step, StepType
from audit_app.engine.stores import AuditStore, head, stream

#: A large erasure is recorded in several rows, so that no header grows without bound.
ROWS_PER_ERASURE = 5000


@dataclass(frozen=True, slots=True)
class Erasure:
    rows: int = 0
    conversations: int = 0
    #: The erasure rows that were appended. There are none if there was nothing to erase.
    recorded_in: tuple[int, ...] = ()


def append_rows(store: AuditStore, pending: Sequence[PendingRow]) -> list[Header]:
    """Append the rows. The caller holds the store's lock.

    Nothing is cached between calls, because a rollback would leave the cache out of date.
    """
    keys = {key for row in pending for key in row.keys} - {""}
    ids = {name: id for id, _, name in store.read_names("name", keys)}
    new_keys = keys - ids.keys()
    new_names = list(map(new_name, new_keys, salts(len(new_keys))))
    ids |= {name: id for id, _, name in new_names}
    ids[""] = ""
    seq, prev = head(store) or (0, NO_HASH)
    if not _looks_like_hash(prev):
        prev = NO_HASH  # The last row is damaged. That must not make the next one unreadable.
    rows, headers = [], []
    for number, pending_row in enumerate(pending, seq + 1):
        row, header = pending_row.chained(number, prev, ids)
        prev = row[Col.HASH]
        rows.append(row)
        headers.append(header)
    store.insert(rows, new_names)
    return headers


def _looks_like_hash(value: object) -> bool:
    return isinstance(value, str) and len(value) == len(NO_HASH) and value.isascii() and value.isalnum()


def ids_of(store: AuditStore, kind: Kind, names: Iterable[str]) -> list[str]:
    return [id for id, _, _ in store.read_names("name", {name_key(kind, name) for name in names})]


def conversations_of(store: AuditStore, customer: str) -> list[str]:
    """The ids of the conversations of the customer with this id, oldest first."""
    ids = (row[Col.CONVERSATION] for row in stream(store, where=("customer", customer)))
    return list(dict.fromkeys(filter(None, ids)))


def erase(
    store: AuditStore,
    customer_ref: str | None,
    session_ids: Collection[str],
    seqs: Collection[int],
    step: Step,
) -> Erasure:
    """Erase content and names, and record that in the log. The caller holds the store's lock.

    `step` says who asked for the erasure, and why.
    """
    if isinstance(session_ids, str):
        raise AuditError("session_ids takes a list of ids, not one id.")
    customers = set(ids_of(store, "customer", [customer_ref] if customer_ref else []))
    conversations = set(ids_of(store, "conversation", session_ids))
    to_erase: set[int] = set()
    affected_customers: set[str] = set()

    def mark(rows: Iterable[StoredRow]) -> None:
        for row in rows:
            if tombstone_target(row[Col.PAYLOAD]) is None:
                to_erase.add(row[Col.SEQ])
                affected_customers.add(row[Col.CUSTOMER])

    for customer in customers:
        conversations.update(conversations_of(store, customer))
        mark(stream(store, where=("customer", customer)))
    for conversation in conversations:
        mark(stream(store, where=("conversation", conversation)))
    for seq in seqs:
        mark(row for row in store.read(seq - 1, 1) if row[Col.SEQ] == seq)
    # If this was a customer's last conversation, erase the customer's name too.
    for customer in affected_customers - customers - {""}:
        rows = stream(store, where=("customer", customer))
        if all(row[Col.SEQ] in to_erase or tombstone_target(row[Col.PAYLOAD]) for row in rows):
            customers.add(customer)

    numbers = sorted(to_erase)
    ids = sorted(id for id, salt, _ in store.read_names("id", customers | conversations) if salt)
    recorded = []
    for start in range(0, max(len(numbers), len(ids)), ROWS_PER_ERASURE):
        part = slice(start, start + ROWS_PER_ERASURE)
        covered = {"rows": as_ranges(numbers[part]), "ids": ids[part]}
        labelled = replace(step, type=StepType.ERASURE, labels={"rows": len(numbers[part])})
        [header] = append_rows(store, encode_steps([labelled], {"erased": covered}))
        store.blank(numbers[part], ids[part], f"{TOMBSTONE}{header.seq}")
        recorded.append(header.seq)
    return Erasure(len(numbers), len(conversations.intersection(ids)), tuple(recorded))
