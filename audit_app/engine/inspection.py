"""Checks a batch of rows against their hashes, columns, payloads, names and each other."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256

from audit_app.engine.findings import Fault, FaultCode, FaultError
from audit_app.engine.ranges import Ranges
from audit_app.engine.rows import (
    SALT_LENGTH,
    Col,
    StoredName,
    StoredRow,
    header_of,
    header_start,
    leaf_hash,
    name_id,
    name_ids,
    tombstone_target,
)
from audit_app.engine.steps import StepType
from audit_app.engine.stores import AuditStore
from zolva_base.encryption import ENCRYPTED, DamagedValueError, DataKeyError, decrypt

#: Rows read and inspected at a time.
BATCH = 512

_BETWEEN_HASHES = '","payload":"'
_BOTH_HASHES_LENGTH = 64 + len(_BETWEEN_HASHES) + 64


def has_intact_header(row: StoredRow) -> bool:
    """Whether the row's header matches its hash and its columns. Its content may still be damaged."""
    header = str(row[Col.HEADER])
    link, commitment = _hashes_in(header, row[Col.SEQ])
    return leaf_hash(header).hex() == row[Col.HASH] and header.startswith(
        _expected_start(row, link, commitment)
    )


def _opening(seq: int) -> str:
    return f'{{"v":1,"seq":{seq},"prev":"'


def _hashes_in(header: str, seq: int) -> tuple[str, str]:
    """The previous row's hash and the payload's hash, read from their fixed positions in the header."""
    start = len(_opening(seq))
    link, _, commitment = header[start : start + _BOTH_HASHES_LENGTH].partition(_BETWEEN_HASHES)
    return link, commitment


def _expected_start(row: StoredRow, link: str, commitment: str) -> str:
    return header_start(row[Col.SEQ], link, commitment, row[Col.AT], row[Col.TYPE], *name_ids(row))


class Inspector:
    def __init__(self, store: AuditStore) -> None:
        self._store = store
        self._erasure = lru_cache(maxsize=128)(self._read_erasure)

    def inspect(self, rows: Sequence[StoredRow], prev: str | None) -> tuple[list[bytes], list[Fault]]:
        """The Merkle leaves and the faults of consecutive rows.

        `prev` is the hash of the row before the first, or None if that row is missing.
        """
        leaves, faults = [], []
        for row in rows:
            seq, at, type, conversation, customer, actor, header, stored_hash, payload = row
            # The fast path: an intact row costs two hashes. Only the other rows go to `_diagnose`.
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
        """The number of the row that records the erasure of this row's content, or 0 if there is none."""
        erasure = tombstone_target(row[Col.PAYLOAD]) or 0
        if erasure <= row[Col.SEQ]:
            return 0
        erased_rows, _ = self._erasure(erasure)
        return erasure if row[Col.SEQ] in erased_rows else 0

    def erasure_of_name(self, stored: StoredName) -> int:
        """The number of the row that records the erasure of this name, or 0 if there is none."""
        id, salt, name = stored
        if salt != "" or not isinstance(name, str) or not name.endswith(f":{id}"):
            return 0
        erasure = tombstone_target(name.removesuffix(f":{id}"))
        if not erasure:
            return 0
        _, erased_ids = self._erasure(erasure)
        return erasure if id in erased_ids else 0

    def _diagnose(self, row: StoredRow, leaf: bytes, prev: str | None) -> Fault | None:
        seq, header, payload = row[Col.SEQ], row[Col.HEADER], row[Col.PAYLOAD]

        def fault(code: str, what: str) -> Fault:
            return Fault(code, seq, f"Row {seq} {what}.")

        if not isinstance(header, str) or leaf.hex() != row[Col.HASH]:
            return fault(FaultCode.ROW_EDITED, "was edited: its header does not match its hash")
        if not header.startswith('{"v":1,'):
            return fault(
                FaultCode.ROW_EDITED, "is not in format 1: it was replaced, or a later Zolva wrote it"
            )
        if not header.startswith(_opening(seq)):
            return fault(FaultCode.ROW_MOVED, "is out of place: its header bears another number")
        link, commitment = _hashes_in(header, seq)
        if prev is not None and link != prev:
            message = f"Row {seq} does not follow from row {seq - 1}: one of them was replaced."
            return Fault(FaultCode.LINK_BROKEN, max(seq - 1, 1), message, seq)
        if not header.startswith(_expected_start(row, link, commitment)):
            return fault(FaultCode.COLUMN_EDITED, "was edited: a column no longer matches its header")
        if erasure := tombstone_target(payload):
            if self.erasure_of_row(row):
                return None
            return fault(
                FaultCode.PAYLOAD_MISSING, f"has lost its content, and row {erasure} records no such erasure"
            )
        if payload is None:
            return fault(FaultCode.PAYLOAD_MISSING, "has lost its content, and no erasure accounts for that")
        try:
            content = decrypt(payload) if str(payload).startswith(ENCRYPTED) else str(payload)
            if sha256(content.encode()).hexdigest() == commitment:
                return None
        except DataKeyError as error:
            raise FaultError(FaultCode.DATA_KEY, seq, f"Row {seq} cannot be checked. {error}") from error
        except DamagedValueError:
            pass
        return fault(FaultCode.PAYLOAD_EDITED, "was edited: its content is not what was recorded")

    def _check_names(self, rows: Sequence[StoredRow]) -> list[Fault]:
        """A fault for each row that refers to a name that is neither intact nor properly erased."""
        ids = {row[Col.CONVERSATION] for row in rows}
        ids |= {row[Col.CUSTOMER] for row in rows}
        ids |= {row[Col.ACTOR] for row in rows}
        ids.discard("")
        # An id that is not alphanumeric text is a damaged column, which `_diagnose` has reported.
        asked = [id for id in ids if isinstance(id, str) and id.isalnum()]
        for id, salt, name in self._store.read_names("id", asked):
            intact = name_id(salt, name) == id and len(salt) == SALT_LENGTH
            if intact or self.erasure_of_name((id, salt, name)):
                ids.discard(id)
        if not ids:
            return []
        message = "Row {} was edited: a name that it refers to was changed or removed."
        affected = [row[Col.SEQ] for row in rows if ids.intersection(name_ids(row))]
        return [Fault(FaultCode.NAME_EDITED, seq, message.format(seq)) for seq in affected]

    def _read_erasure(self, seq: int) -> tuple[Ranges, frozenset[str]]:
        """The rows and name ids that row `seq` says it erased. That row is itself verified later."""
        for row in self._store.read(seq - 1, 1):
            header = header_of(row)
            if row[Col.SEQ] == seq and header.type == StepType.ERASURE:
                try:
                    return Ranges(header.extra["erased"]["rows"]), frozenset(header.extra["erased"]["ids"])
                except (KeyError, TypeError, ValueError):
                    break
        return Ranges(), frozenset()
