"""The record of when each customer was contacted, which frequency caps are counted from."""

import asyncio
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Contact:
    customer_ref: str
    #: Unique for the customer: a delivery's id, or a conversation and turn.
    id: str
    at: datetime
    outreach: bool = False
    session_id: str = ""
    agent: str = ""
    channel: str = ""


@dataclass(frozen=True, slots=True)
class Cap:
    limit: int
    window: timedelta
    outreach_only: bool = False

    def counts(self, contact: Contact) -> bool:
        """Whether this cap counts contacts of that kind, whenever they were made."""
        return contact.outreach or not self.outreach_only


def counting_start(contact: Contact, caps: Sequence[Cap]) -> datetime:
    """No contact at or before this time counts against `contact`."""
    return contact.at - max((cap.window for cap in caps), default=timedelta())


def first_exceeded_cap(contact: Contact, caps: Sequence[Cap], history: Iterable[Contact]) -> Cap | None:
    """The first cap that `contact` would break. A retry does not count against itself."""
    others = [other for other in history if other.id != contact.id]
    for cap in caps:
        since = contact.at - cap.window
        used = sum(other.at > since and cap.counts(other) for other in others)
        if used >= cap.limit:
            return cap
    return None


class ContactLedger(Protocol):
    async def claim(self, contact: Contact, caps: Sequence[Cap]) -> Cap | None:
        """Record `contact`, or return the cap that forbids it, as one atomic step.

        Claiming an id again checks the caps again and moves that contact to the new time.
        """

    async def contacts(self, customer_ref: str, since: datetime) -> list[Contact]:
        """Return the customer's contacts after `since`, oldest first."""

    async def release(self, customer_ref: str, contact_id: str) -> None:
        """Remove a claimed contact that was certainly never made."""


class TransactionLedger(Protocol):
    """`ContactLedger` for a caller that is inside a transaction of the ledger's own database."""

    def claim_now(self, contact: Contact, caps: Sequence[Cap]) -> Cap | None: ...
    def contacts_now(self, customer_ref: str, since: datetime) -> list[Contact]: ...
    def release_now(self, customer_ref: str, contact_id: str) -> None: ...


class MemoryLedger:
    """Keeps contacts in this process's memory, so they are lost when it ends."""

    def __init__(self) -> None:
        self._by_customer: dict[str, dict[str, Contact]] = {}
        self._lock = threading.Lock()

    async def claim(self, contact: Contact, caps: Sequence[Cap]) -> Cap | None:
        with self._lock:
            history = self._by_customer.setdefault(contact.customer_ref, {})
            cap = first_exceeded_cap(contact, caps, history.values())
            if cap is None:
                history[contact.id] = contact
            return cap

    async def contacts(self, customer_ref: str, since: datetime) -> list[Contact]:
        with self._lock:
            history = [each for each in self._by_customer.get(customer_ref, {}).values() if each.at > since]
        return sorted(history, key=lambda each: each.at)

    async def release(self, customer_ref: str, contact_id: str) -> None:
        with self._lock:
            self._by_customer.get(customer_ref, {}).pop(contact_id, None)


_TABLE = """
CREATE TABLE IF NOT EXISTS zolva_contacts (
    customer_ref TEXT NOT NULL, id TEXT NOT NULL, at REAL NOT NULL, outreach INTEGER NOT NULL,
    session_id TEXT NOT NULL, agent TEXT NOT NULL, channel TEXT NOT NULL, PRIMARY KEY (customer_ref, id)
)"""


class SqliteLedger:
    """Keeps contacts in a SQLite file that processes can share. The file is created on first use."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    async def claim(self, contact: Contact, caps: Sequence[Cap]) -> Cap | None:
        def claim() -> Cap | None:
            with self._locked() as db:
                cap = first_exceeded_cap(
                    contact, caps, self._read(db, contact.customer_ref, counting_start(contact, caps))
                )
                if cap is None:
                    when = (contact.customer_ref, contact.id, contact.at.timestamp())
                    how = (contact.outreach, contact.session_id, contact.agent, contact.channel)
                    db.execute("INSERT OR REPLACE INTO zolva_contacts VALUES (?,?,?,?,?,?,?)", when + how)
                return cap

        return await asyncio.to_thread(claim)

    async def contacts(self, customer_ref: str, since: datetime) -> list[Contact]:
        def read() -> list[Contact]:
            if not self.path.exists():
                return []
            with self._locked() as db:
                return self._read(db, customer_ref, since)

        return await asyncio.to_thread(read)

    async def release(self, customer_ref: str, contact_id: str) -> None:
        def delete() -> None:
            with self._locked() as db:
                db.execute(
                    "DELETE FROM zolva_contacts WHERE customer_ref = ? AND id = ?", (customer_ref, contact_id)
                )

        await asyncio.to_thread(delete)

    @contextmanager
    def _locked(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as db:
            db.execute("BEGIN IMMEDIATE")
            db.execute(_TABLE)
            yield db
            db.execute("COMMIT")

    @staticmethod
    def _read(db: sqlite3.Connection, customer_ref: str, since: datetime) -> list[Contact]:
        rows = db.execute(
            "SELECT id, at, outreach, session_id, agent, channel FROM zolva_contacts"
            " WHERE customer_ref = ? AND at > ? ORDER BY at",
            (customer_ref, since.timestamp()),
        )
        return [
            Contact(customer_ref, contact_id, datetime.fromtimestamp(at, UTC), bool(outreach), *how)
            for contact_id, at, outreach, *how in rows
        ]
