"""Counts the contacts that each of two sets of caps would have allowed. It uses disk, to bound memory."""

import sqlite3
from collections.abc import Sequence
from datetime import datetime

from guardrails_app.engine.contacts import Cap


class ContactTally:
    def __init__(self) -> None:
        # An empty name gives a temporary file that SQLite itself removes.
        self._db = sqlite3.connect("")
        self._db.execute("PRAGMA journal_mode=OFF")
        self._db.execute("CREATE TABLE contact (side INTEGER, customer TEXT, at REAL, outreach INTEGER)")
        self._db.execute("CREATE INDEX by_customer ON contact (side, customer, at)")

    def exceeded(self, side: int, customer: str, at: datetime, caps: Sequence[Cap]) -> Cap | None:
        count = "SELECT count(*) FROM contact WHERE side = ? AND customer = ? AND at > ? AND outreach >= ?"
        for cap in caps:
            since = (at - cap.window).timestamp()
            if self._db.execute(count, (side, customer, since, cap.outreach_only)).fetchone()[0] >= cap.limit:
                return cap
        return None

    def add(self, side: int, customer: str, at: datetime, *, outreach: bool) -> None:
        self._db.execute(
            "INSERT INTO contact VALUES (?, ?, ?, ?)", (side, customer, at.timestamp(), outreach)
        )

    def close(self) -> None:
        self._db.close()
