"""Signs checkpoints and makes inclusion proofs. It signs only rows that it has verified itself."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any

from audit_app.engine import writing
from audit_app.engine.checkpoints import Checkpoint, KeyFile, PublicKey, SigningKey
from audit_app.engine.damage_scan import DamageChangedError, scan_damage
from audit_app.engine.findings import Fault, FaultCode, FaultError, Verification
from audit_app.engine.merkle import InMemoryNodes, NodeCache, Tree, is_included
from audit_app.engine.rows import NO_HASH, AuditError, Col, encode_steps, leaf_hash
from audit_app.engine.sinks import CheckpointSink
from audit_app.engine.steps import Step, StepType
from audit_app.engine.stores import AuditStore
from audit_app.engine.verifier import MISSING_LEAF, Cursor, Verifier, latest_epoch


class BrokenLogError(AuditError):
    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.message)
        self.fault = fault


class CheckpointSigner:
    """Set `signed` if the log was signed from its start. Rows with no checkpoint at all are then a break."""

    def __init__(
        self, store: AuditStore, sink: CheckpointSink, key: SigningKey | KeyFile, *, signed: bool = False
    ) -> None:
        self.store, self.sink, self.signed = store, sink, signed
        self._key = key
        self._nodes: NodeCache = store if isinstance(store, NodeCache) else InMemoryNodes()
        self._cursor: Cursor | None = None
        self._mutex = threading.RLock()

    @property
    def public_key(self) -> PublicKey | None:
        if isinstance(self._key, KeyFile):
            self._key = self._key.load() or self._key
        return self._key.public if isinstance(self._key, SigningKey) else None

    def signing_key(self) -> SigningKey:
        if isinstance(self._key, KeyFile):
            self._key = self._key.load() or self._key.create()
        return self._key

    def verifier(self) -> Verifier:
        return Verifier(self.store, self.sink, self.public_key, signed=self.signed)

    def latest(self) -> Checkpoint | None:
        """The newest checkpoint of the newest epoch."""
        for epoch in self.sink.epochs()[-1:]:
            for size, note in self.sink.notes(epoch, newest_first=True):
                try:
                    return self.verifier().open(epoch, size, note)
                except FaultError as error:
                    raise BrokenLogError(error.fault) from error
        return None

    def verify_new_rows(self, limit: int | None = None) -> Verification:
        """Verify the rows added since the last call or, at first, since the latest checkpoint."""
        with self._mutex:
            cursor, self._cursor = self._cursor, None
            try:
                latest = self.latest()
                # Another process may have signed meanwhile. Our next checkpoint must extend that one.
                if latest and (
                    cursor is None or (cursor.epoch, cursor.signed_size) < (latest.epoch, latest.size)
                ):
                    cursor = self._resume(latest)
                    if cursor is None:
                        limit = None  # The whole log must be verified again, from the first row.
            except BrokenLogError as error:
                return Verification(0, error.fault)
            except AuditError as error:
                return Verification(0, Fault(FaultCode.UNREADABLE, 1, str(error)))
            cursor = cursor or Cursor()
            result = self.verifier().run(cursor, limit=limit, keep=self._nodes.keep_nodes)
            if result:
                self._cursor = cursor
            return result

    def checkpoint(self) -> Checkpoint:
        """Verify the new rows and sign them.

        Call this outside any transaction: rolling back rows that were signed would break the log.
        """
        with self._mutex:
            if fault := self.verify_new_rows().fault:
                raise BrokenLogError(fault)
            return self.sign_verified()

    def sign_verified(self) -> Checkpoint:
        """Sign the rows that have been verified so far."""
        with self._mutex:
            if (cursor := self._cursor) is None:
                raise AuditError("Nothing can be signed until the log has been verified.")
            checkpoint = self.signing_key().sign(cursor.epoch, cursor.size, cursor.frontier.root())
            if cursor.signed_size != cursor.size:
                self.sink.put(checkpoint.epoch, checkpoint.size, checkpoint.note)
                cursor.signed_size = cursor.size
            return checkpoint

    def prove(self, seqs: Iterable[int], checkpoint: Checkpoint) -> dict[int, list[bytes]]:
        """An inclusion proof for each row, checked against the checkpoint before it is returned."""
        wanted = sorted(set(seqs))
        if wanted and (wanted[0] < 1 or wanted[-1] > checkpoint.size):
            raise AuditError(
                f"This checkpoint covers rows 1 to {checkpoint.size} only. Sign a new one first."
            )
        # If the node cache is damaged, the proofs fail their check and are built again without it.
        for cache in (self._nodes, InMemoryNodes()):
            tree = Tree(checkpoint.size, self._leaves, cache)
            proofs = {seq: tree.inclusion_proof(seq - 1) for seq in wanted}
            if all(
                is_included(self._leaves(seq - 1, 1)[0], seq - 1, checkpoint.size, proof, checkpoint.root)
                for seq, proof in proofs.items()
            ):
                return proofs
        raise AuditError("The rows no longer match the checkpoint, so nothing can be proved. Verify the log.")

    def acknowledge(self, seen: Sequence[Fault], shown: str | None, *, actor: str, reason: str) -> Checkpoint:
        """Record the damage and sign a new epoch.

        `seen` are the faults found so far, beginning with the one that broke the log. `shown` is the
        fingerprint of the damage that the person saw. Raises `DamageChangedError` if it no longer matches.
        """
        if not actor or not reason.strip():
            raise AuditError("Acknowledging a break needs an actor and a reason.")
        opened, cursor = self._next_epoch(seen, shown)
        step = Step(StepType.EPOCH_OPENED, "", "", {"reason": reason, "fault": seen[0].message}, actor=actor)
        with self.store.lock():
            [header] = writing.append_rows(self.store, encode_steps([step], {"epoch": opened}))
        return self._sign_epoch(cursor, header.seq)

    def _next_epoch(self, earlier: Sequence[Fault], shown: str | None) -> tuple[dict[str, Any], Cursor]:
        """The `epoch` member for the header that opens the next epoch, and a cursor at the end of the log."""
        found = scan_damage(self.verifier(), earlier=earlier, shown=shown or "", keep=self._nodes.keep_nodes)
        if not found.fingerprint:
            raise AuditError(found.faults[-1].message)
        if shown is not None and shown != found.fingerprint:
            raise DamageChangedError(found)
        fault, cursor = earlier[0], found.cursor
        try:
            in_log = latest_epoch(self.store).number
        except FaultError:
            in_log = 1
        previous = max(self.sink.epochs(), default=1)
        signed, _ = next(self.sink.notes(previous, newest_first=True), (0, ""))
        cursor.epoch = max(in_log, previous) + 1
        opened = {
            "number": cursor.epoch,
            "damaged": found.record["damaged"],
            "fault": {"code": fault.code, "row": fault.row, "last": fault.end},
            "previous": {"epoch": previous, "size": signed},
            **found.record,
        }
        return opened, cursor

    def _sign_epoch(self, cursor: Cursor, seq: int) -> Checkpoint:
        """Sign the first checkpoint of the new epoch, which row `seq` opened."""
        with self._mutex:
            try:
                fault = next(self.verifier().walk(cursor, iter(()), seq, self._nodes.keep_nodes), None)
            except FaultError as error:
                fault = error.fault
            if fault:
                raise BrokenLogError(fault)
            self._cursor = cursor
            return self.sign_verified()

    def _resume(self, checkpoint: Checkpoint) -> Cursor | None:
        """A cursor at the checkpoint, or None if the cached nodes and last rows do not give its root."""
        if checkpoint.size == 0:
            return Cursor(checkpoint.epoch, last=NO_HASH, signed_size=0)
        rows = self.store.read(checkpoint.size - 1, 1)
        if not rows or rows[0][Col.SEQ] != checkpoint.size:
            return None
        frontier = Tree(checkpoint.size, self._leaves, self._nodes).frontier()
        if frontier.root() != checkpoint.root:
            return None
        return Cursor(checkpoint.epoch, frontier, rows[0][Col.HASH], checkpoint.size)

    def _leaves(self, start: int, count: int) -> list[bytes]:
        found = {row[Col.SEQ]: leaf_hash(str(row[Col.HEADER])) for row in self.store.read(start, count)}
        return [found.get(seq, MISSING_LEAF) for seq in range(start + 1, start + count + 1)]
