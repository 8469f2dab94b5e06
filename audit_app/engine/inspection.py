"""Checks a batch of rows against their hashes, columns, payloads, names and each other."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256

from audit_app.engine.findings import Fault, FaultError
from audit_app.engine.ranges import Ranges
from audit_app.engine.rows import (
    ERASURE,
    SALT_LENGTH,
    StoredName,
    StoredRow,
    header_of,
    header_start,
    leaf_hash,
    name_id,
    tombstone_target,
)
from audit_app.engine.stores import AuditStore
from zolva_base.encryption import ENCRYPTED, DamagedValueError, DataKeyError, decrypt

#: Rows read and inspected at a time.
BATCH = 512


def has_intact_header(row: StoredRow) -> bool:
    """Whether its header matches its own hash and its columns. Its content may still be damaged."""
    header = str(row[6])
    opening = f'{{"v":1,"seq":{row[0]},"prev":"'
    link, _, commitment = header[len(opening) : len(opening) + 141].partition('","payload":"')
    return leaf_hash(header).hex() == row[7] and header.startswith(
        header_start(row[0], link, commitment, *row[1:6])
    )


class Inspector:
    def __init__(self, store: AuditStore) -> None:
        self._store = store
        self._erasure = lru_cache(maxsize=128)(self._read_erasure)

    def inspect(self, rows: Sequence[StoredRow], prev: str | None) -> tuple[list[bytes], list[Fault]]:
        """The leaves and faults of consecutive rows. `prev` is None after a gap, where nothing is known."""
        leaves, faults = [], []
        for row in rows:
            seq, at, type, conversation, customer, actor, header, stored_hash, payload = row
            # An intact row costs two hashes and one comparison. Only the others are looked at closely.
            try:
                leaf = sha256(b"\0" + header.encode()).digest()
                content = decrypt(payload) if payload and payload.startswith(ENCRYPTED) else payload or ""
                commitment = sha256(content.encode()).hexdigest()
                start = header_start(seq, prev or "", commitment, at, type, conversation, customer, actor)
                intact = header.startswith(start) and leaf.hex() == stored_hash
            except (AttributeError, TypeError, DamagedValueError, DataKeyError):
                leaf, intact = leaf_hash(str(header)), False
            if not intact and (fault := self._diagnose(row, leaf, prev)):
                faults.append(fault)
            leaves.append(leaf)
            prev = stored_hash
        return leaves, sorted(faults + self._check_names(rows), key=lambda fault: fault.row)

    def erasure_of_row(self, row: StoredRow) -> int:
        """The row that records the erasure of this one's content, or 0 if there is none."""
        erasure = tombstone_target(row[8]) or 0
        return erasure if erasure > row[0] and row[0] in self._erasure(erasure)[0] else 0

    def erasure_of_name(self, stored: StoredName) -> int:
        """The row that records the erasure of this name, or 0 if there is none."""
        id, salt, name = stored
        if salt != "" or not isinstance(name, str) or not name.endswith(f":{id}"):
            return 0
        erasure = tombstone_target(name.removesuffix(f":{id}"))
        return erasure if erasure and id in self._erasure(erasure)[1] else 0

    def _diagnose(self, row: StoredRow, leaf: bytes, prev: str | None) -> Fault | None:
        seq, header, payload = row[0], row[6], row[8]

        def fault(code: str, what: str) -> Fault:
            return Fault(code, seq, f"Row {seq} {what}.")

        if not isinstance(header, str) or leaf.hex() != row[7]:
            return fault("row_edited", "was edited: its header does not match its hash")
        if not header.startswith('{"v":1,'):
            return fault("row_edited", "is not in format 1: it was replaced, or a later Zolva wrote it")
        opening = f'{{"v":1,"seq":{seq},"prev":"'
        if not header.startswith(opening):
            return fault("row_moved", "is out of place: its header bears another number")
        link, _, commitment = header[len(opening) : len(opening) + 141].partition('","payload":"')
        if prev is not None and link != prev:
            message = f"Row {seq} does not follow from row {seq - 1}: one of them was replaced."
            return Fault("link_broken", max(seq - 1, 1), message, seq)
        if not header.startswith(header_start(seq, link, commitment, *row[1:6])):
            return fault("column_edited", "was edited: a column no longer matches its header")
        if erasure := tombstone_target(payload):
            if self.erasure_of_row(row):
                return None
            return fault(
                "payload_missing", f"has lost its content, and row {erasure} records no such erasure"
            )
        if payload is None:
            return fault("payload_missing", "has lost its content, and no erasure accounts for that")
        try:
            content = decrypt(payload) if str(payload).startswith(ENCRYPTED) else str(payload)
            if sha256(content.encode()).hexdigest() == commitment:
                return None
        except DataKeyError as error:
            raise FaultError("data_key", seq, f"Row {seq} cannot be checked. {error}") from error
        except DamagedValueError:
            pass
        return fault("payload_edited", "was edited: its content is not what was recorded")

    def _check_names(self, rows: Sequence[StoredRow]) -> list[Fault]:
        ids = {row[3] for row in rows} | {row[4] for row in rows} | {row[5] for row in rows}
        ids.discard("")
        # Any other id is a damaged column, which has been reported as that.
        asked = [id for id in ids if isinstance(id, str) and id.isalnum()]
        for id, salt, name in self._store.read_names("id", asked):
            intact = name_id(salt, name) == id and len(salt) == SALT_LENGTH
            if intact or self.erasure_of_name((id, salt, name)):
                ids.discard(id)
        if not ids:
            return []
        message = "Row {} was edited: a name that it refers to was changed or removed."
        return [Fault("name_edited", row[0], message.format(row[0])) for row in rows if ids & set(row[3:6])]

    def _read_erasure(self, seq: int) -> tuple[Ranges, frozenset[str]]:
        """What row `seq` says it erased. That row's own turn to be checked comes later in the log."""
        for row in self._store.read(seq - 1, 1):
            header = header_of(row)
            if row[0] == seq and header.type == ERASURE:
                try:
                    return Ranges(header.extra["erased"]["rows"]), frozenset(header.extra["erased"]["ids"])
                except (KeyError, TypeError, ValueError):
                    break
        return Ranges(), frozenset()
