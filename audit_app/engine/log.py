"""`AuditLog`: writing, verifying and reading a log in any store."""

import asyncio
import heapq
import logging
import os
import threading
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import Protocol, Self

from audit_app.engine import writing
from audit_app.engine.checkpoint_signer import BrokenLogError, CheckpointSigner
from audit_app.engine.checkpoints import Checkpoint, KeyFile, PublicKey, SigningKey
from audit_app.engine.damage_scan import with_all_damage
from audit_app.engine.erasure_reasons import without_names
from audit_app.engine.findings import Fault, Verification
from audit_app.engine.rows import (
    AuditError,
    Col,
    Header,
    Kind,
    Row,
    StoredRow,
    decode_row,
    encode_steps,
    header_of,
    name_ids,
    real_names,
)
from audit_app.engine.sinks import CheckpointSink, InMemorySink, RollingFolderSink
from audit_app.engine.sqlite import SqliteAuditStore
from audit_app.engine.steps import Step, StepType
from audit_app.engine.stores import AuditStore, InMemoryAuditStore, Where, head, stream
from audit_app.engine.verifier import Cursor, Verifier

logger = logging.getLogger(__name__)


class Recordable(Protocol):
    def add_recorder(self, recorder: Callable[[Sequence[Step]], Awaitable[None]], /) -> None: ...


class AuditLog:
    """A tamper-evident log of steps, in a SQLite file, in any `AuditStore`, or in memory.

    A file's checkpoints go in `<file>.checkpoints` and its signing key in `<file>.key`, unless `sink` and
    `key` say otherwise. Every append is signed, unless `auto_checkpoint` is off.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | AuditStore | None = None,
        *,
        sink: CheckpointSink | None = None,
        key: SigningKey | KeyFile | None = None,
        auto_checkpoint: bool = True,
    ) -> None:
        if store is None or store == ":memory:":
            store = InMemoryAuditStore()
        elif isinstance(store, str | os.PathLike):
            store = SqliteAuditStore(os.fspath(store))
        if not isinstance(store, AuditStore):
            raise TypeError(f"AuditLog takes a path or an AuditStore, not {type(store).__name__}")
        if isinstance(store, SqliteAuditStore):
            sink = sink or RollingFolderSink(f"{store.path}.checkpoints")
            key = key or KeyFile(store.path.with_name(f"{store.path.name}.key"))
        if sink and not key:
            raise AuditError(
                "A sink needs a key that lasts as long as its checkpoints do. Pass key= as well."
            )
        self.store = store
        self.signer = CheckpointSigner(
            store, sink or InMemorySink(), key or SigningKey.generate(), signed=bool(sink) and auto_checkpoint
        )
        self._auto_checkpoint = auto_checkpoint
        self._mutex = threading.RLock()
        self._verified = Cursor()
        self._signed_once = False
        self._broken: Fault | None = None
        #: The fingerprint of the damage that `verify` last found.
        self._last_fingerprint: str | None = None

    # Writing

    def attach(self, app: Recordable) -> Self:
        """Record everything `app` does. If the log cannot be written, the turn stops."""

        async def record(steps: Sequence[Step]) -> None:
            await asyncio.to_thread(self.append, steps)

        app.add_recorder(record)
        return self

    def append(self, steps: Iterable[Step]) -> list[Header]:
        """Append the steps in one transaction, and return their headers."""
        pending = encode_steps(list(steps))
        if not pending:
            return []
        if self._auto_checkpoint and not self._signed_once:
            # Sign the log while it is still empty. Rows with no checkpoint at all then prove a loss.
            self._sign()
            self._signed_once = True
        with self.store.lock():
            headers = writing.append_rows(self.store, pending)
        self._sign()
        return headers

    def erase(
        self,
        customer_ref: str | None = None,
        *,
        session_ids: Collection[str] = (),
        seqs: Collection[int] = (),
        actor: str,
        reason: str = "",
    ) -> writing.Erasure:
        """Erase the content and names of a customer, of conversations or of single rows.

        Headers stay, so the log still verifies. The erasure is itself recorded, with `actor` and `reason`.
        """
        if not actor:
            raise AuditError("An erasure needs an actor: who asked for it.")
        reason = without_names(self.store, reason, customer_ref, session_ids)
        step = Step(StepType.ERASURE, "", "", {"reason": reason}, actor=actor)
        with self.store.lock():
            erasure = writing.erase(self.store, customer_ref, session_ids, seqs, step)
        if erasure.recorded_in:
            self._sign()
        if isinstance(self.store, SqliteAuditStore):
            self.store.scrub()
        return erasure

    def acknowledge(
        self, *, actor: str, reason: str, fault: Fault | None = None, fingerprint: str | None = None
    ) -> Checkpoint:
        """Put a break on record and open a new epoch, so that the log can be signed again.

        `fault` is a fault that was seen earlier, and may have been undone since. Raises `AuditError` if the
        damage no longer matches `fingerprint`, which defaults to that of the latest `verify`.
        """
        with self._mutex:
            fault = fault or self._broken or self.verify().fault
            if fault is None:
                raise AuditError("The log is intact, so there is no break to acknowledge.")
            if not fault.conclusive:
                raise AuditError(fault.message)
            shown = self._last_fingerprint if fingerprint is None else fingerprint
            checkpoint = self.signer.acknowledge([fault], shown, actor=actor, reason=reason)
            self._broken, self._last_fingerprint = None, None
            return checkpoint

    def _sign(self) -> None:
        """Sign the log. The rows are already stored, so a failure is only logged: `verify` reports it."""
        if not self._auto_checkpoint or self._broken:
            return
        try:
            self.signer.checkpoint()
        except BrokenLogError as error:
            self._broken = error.fault if error.fault.conclusive else None
            logger.error("The audit log is not being signed: %s", error)
        except AuditError as error:
            logger.error("The audit log is not being signed: %s", error)

    # Proof

    def verify(
        self, *, incremental: bool = False, public_key: str | PublicKey | None = None, parallel: bool = False
    ) -> Verification:
        """Check every row or, with `incremental`, the rows added since this object last verified.

        The result is truthy if the log is intact. After a break, it lists all the damage. With `public_key`,
        the whole log is checked against that key and not the log's own. With `parallel`, a second Python
        process shares the work on a long log in a SQLite file.
        """
        if public_key is not None:
            key = PublicKey.parse(str(public_key))
            verifier = Verifier(self.store, self.signer.sink, key, signed=True)
            result = with_all_damage(verifier, verifier.run(Cursor(), parallel=parallel))
            self._last_fingerprint = result.fingerprint or self._last_fingerprint
            return result
        with self._mutex:
            cursor = self._verified if incremental and not self._broken else Cursor()
            verifier = self.signer.verifier()
            result = with_all_damage(verifier, verifier.run(cursor, parallel=parallel))
            self._verified = cursor if result else Cursor()
            if result.fault is None or result.fault.conclusive:
                self._broken, self._last_fingerprint = result.fault, result.fingerprint or None
            return result

    def checkpoint(self) -> Checkpoint:
        """Sign the log at its current size, and return the checkpoint. Raises `AuditError` on a break."""
        if self._broken:
            raise BrokenLogError(self._broken)
        return self.signer.checkpoint()

    def prove(self, seqs: Iterable[int], checkpoint: Checkpoint) -> dict[int, list[bytes]]:
        """For each row number, the Merkle proof that `checkpoint` includes that row."""
        return self.signer.prove(seqs, checkpoint)

    @property
    def public_key(self) -> str:
        """The key that an auditor verifies with. Empty until something has been signed."""
        return str(self.signer.public_key or "")

    # Reading

    @property
    def size(self) -> int:
        """The number of the last row."""
        return (head(self.store) or (0, ""))[0]

    def headers(
        self,
        *,
        after: int = 0,
        types: Collection[str] | None = None,
        session_id: str | None = None,
        customer_ref: str | None = None,
    ) -> Iterator[Header]:
        """Yield the headers of the matching rows, in order, beginning after row `after`.

        `customer_ref` matches every row of that customer's conversations too.
        """
        return map(header_of, self._stored(after, types, session_id, customer_ref))

    def rows(
        self,
        *,
        after: int = 0,
        types: Collection[str] | None = None,
        session_id: str | None = None,
        customer_ref: str | None = None,
    ) -> Iterator[Row]:
        """Yield the matching rows, with their content and real names. The filters are those of `headers`."""
        stored = self._stored(after, types, session_id, customer_ref)
        while page := list(islice(stored, 500)):
            yield from self.decode(page)

    def row(self, seq: int) -> Row | None:
        """The row with this number, or None."""
        return next((row for row in self.decode(self.store.read(seq - 1, 1)) if row.seq == seq), None)

    def decode(self, stored: Sequence[StoredRow], *, need_key: bool = True) -> list[Row]:
        """Turn rows as a store holds them into rows with their content and real names.

        If a row needs a data key that is not set, this raises. With `need_key` off, the row's `problem` says
        so instead.
        """
        names = self.names(id for row in stored for id in name_ids(row))
        return [decode_row(row, names, need_key=need_key) for row in stored]

    def names(self, ids: Iterable[str]) -> dict[str, str]:
        """The real name behind each random id that has not been erased."""
        return real_names(self.store.read_names("id", {id for id in ids if id and isinstance(id, str)}))

    def id_of(self, kind: Kind, name: str) -> str | None:
        """The random id under which the log stores this name, or None.

        `kind` is `"conversation"`, `"customer"` or `"actor"`.
        """
        return next(iter(writing.ids_of(self.store, kind, [name])), None)

    def sessions_of(self, customer_ref: str) -> list[str]:
        """The session ids of a customer's conversations, oldest first."""
        customer = self.id_of("customer", customer_ref)
        ids = writing.conversations_of(self.store, customer) if customer else []
        names = self.names(ids)
        return [names[id] for id in ids if id in names]

    def _stored(
        self, after: int, types: Collection[str] | None, session_id: str | None, customer_ref: str | None
    ) -> Iterator[StoredRow]:
        types = [types] if isinstance(types, str) else types
        sources: Sequence[Where | None] = [None] if types is None else [("type", type) for type in types]
        if customer_ref is not None:
            customer = self.id_of("customer", customer_ref)
            if customer is None:
                return iter(())
            theirs = writing.conversations_of(self.store, customer)
            sources = [("customer", customer), *(("conversation", id) for id in theirs)]
        if session_id is not None:
            conversation = self.id_of("conversation", session_id)
            if conversation is None or (customer_ref is not None and conversation not in theirs):
                return iter(())
            sources = [("conversation", conversation)]
        seq_of = itemgetter(Col.SEQ)
        streams = [stream(self.store, after, where) for where in sources]
        merged = heapq.merge(*streams, key=seq_of)
        distinct = (next(same) for _, same in groupby(merged, seq_of))
        return (row for row in distinct if types is None or row[Col.TYPE] in types)

    def close(self) -> None:
        """Close the SQLite file, if the log has one."""
        if isinstance(self.store, SqliteAuditStore):
            self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
