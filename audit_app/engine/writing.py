"""Adding rows to the chain, and erasing what they say."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from audit_app.engine.rows import (
    ERASURE,
    NO_HASH,
    TOMBSTONE,
    AuditError,
    Header,
    Kind,
    PendingRow,
    StoredRow,
    as_ranges,
    drafts_of,
    name_key,
    new_name,
    salts,
    tombstone_target,
)
from audit_app.engine.steps import Step
from audit_app.engine.stores import AuditStore, head, stream

#: A large erasure is recorded in several rows, so that no header grows without bound.
ROWS_PER_ERASURE = 5000


@dataclass(frozen=True, slots=True)
class Erasure:
    rows: int = 0
    conversations: int = 0
    #: The erasure rows that were appended. There are none if there was nothing to erase.
    recorded_in: tuple[int, ...] = ()


def chain(store: AuditStore, drafts: Sequence[PendingRow]) -> list[Header]:
    """Append, under the caller's lock. It keeps no cache that a rollback could leave stale."""
    keys = {key for draft in drafts for key in draft.keys} - {""}
    ids = {name: id for id, _, name in store.read_names("name", keys)}
    names = list(map(new_name, keys - ids.keys(), salts(len(keys) - len(ids))))
    ids |= {name: id for id, _, name in names} | {"": ""}
    seq, prev = head(store) or (0, NO_HASH)
    if not (isinstance(prev, str) and len(prev) == len(NO_HASH) and prev.isascii() and prev.isalnum()):
        prev = NO_HASH  # the last row is damaged, which must not make the next one unreadable
    rows, headers = [], []
    for number, draft in enumerate(drafts, seq + 1):
        row, header = draft.chained(number, prev, ids)
        prev = row[7]
        rows.append(row)
        headers.append(header)
    store.insert(rows, names)
    return headers


def ids_of(store: AuditStore, kind: Kind, names: Iterable[str]) -> list[str]:
    return [id for id, _, _ in store.read_names("name", {name_key(kind, name) for name in names})]


def conversations_of(store: AuditStore, customer: str) -> list[str]:
    return list(dict.fromkeys(row[3] for row in stream(store, where=("customer", customer)) if row[3]))


def erase(
    store: AuditStore,
    customer_ref: str | None,
    session_ids: Collection[str],
    seqs: Collection[int],
    step: Step,
) -> Erasure:
    """Erase, under the caller's lock. `step` says who and why."""
    if isinstance(session_ids, str):
        raise AuditError("session_ids takes a list of ids, not one id.")
    customers = set(ids_of(store, "customer", [customer_ref] if customer_ref else []))
    conversations = set(ids_of(store, "conversation", session_ids))
    to_erase: set[int] = set()
    affected_customers: set[str] = set()

    def mark(rows: Iterable[StoredRow]) -> None:
        for row in rows:
            if tombstone_target(row[8]) is None:
                to_erase.add(row[0])
                affected_customers.add(row[4])

    for customer in customers:
        conversations.update(conversations_of(store, customer))
        mark(stream(store, where=("customer", customer)))
    for conversation in conversations:
        mark(stream(store, where=("conversation", conversation)))
    for seq in seqs:
        mark(row for row in store.read(seq - 1, 1) if row[0] == seq)
    # Someone whose last conversation this was should not be left behind as a name.
    for customer in affected_customers - customers - {""}:
        rows = stream(store, where=("customer", customer))
        if all(row[0] in to_erase or tombstone_target(row[8]) for row in rows):
            customers.add(customer)

    numbers = sorted(to_erase)
    ids = sorted(id for id, salt, _ in store.read_names("id", customers | conversations) if salt)
    recorded = []
    for start in range(0, max(len(numbers), len(ids)), ROWS_PER_ERASURE):
        part = slice(start, start + ROWS_PER_ERASURE)
        covered = {"rows": as_ranges(numbers[part]), "ids": ids[part]}
        labelled = replace(step, type=ERASURE, labels={"rows": len(numbers[part])})
        [header] = chain(store, drafts_of([labelled], {"erased": covered}))
        store.blank(numbers[part], ids[part], f"{TOMBSTONE}{header.seq}")
        recorded.append(header.seq)
    return Erasure(len(numbers), len(conversations.intersection(ids)), tuple(recorded))
