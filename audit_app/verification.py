"""Verifying and signing the server's log, and acknowledging a break. Call these outside any transaction."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from audit_app import damage
from audit_app.chain import server_log
from audit_app.engine.checkpoint_signer import BrokenLogError
from audit_app.engine.checkpoints import Checkpoint
from audit_app.engine.damage_scan import DamageChangedError
from audit_app.engine.findings import Fault, FaultCode, Verification
from audit_app.engine.log import AuditLog
from audit_app.engine.rows import AuditError
from audit_app.engine.sink_deadline import SinkTimeoutError
from audit_app.engine.steps import StepType
from audit_app.engine.verifier import Cursor
from audit_app.models import ChainState
from audit_app.services import record_action
from audit_app.status import chain_status, find_tail_cut, last_row, mark_broken, stored_state
from zolva_base.locks import LockTimeout, postgres_lock

_SIGNING_LOCK = int.from_bytes(b"zolvasig")
_SIGNING_WAIT_SECONDS = 60


class SignerBusyError(AuditError):
    def __init__(self) -> None:
        super().__init__("Another process has been signing the log for a long time. Try again.")


def verify_log() -> Verification:
    """Verify every row now.

    A break turns the status red. While it is red, this reports a fault even if the damage has been undone.
    """
    state, log = stored_state(), server_log()
    result = log.signer.verifier().run(Cursor(), parallel=True)
    try:
        fault = result.fault or known_loss(log, state)
    except SinkTimeoutError as error:
        fault = Fault(FaultCode.UNREADABLE, 1, str(error))
    if fault and fault.conclusive and not state.fault:
        mark_broken(fault, seen=state, now=timezone.now())
    if not fault and state.fault:
        earlier = Fault(**state.fault)
        fault = replace(earlier, message=f"An earlier break has not been acknowledged. {earlier.message}")
    if fault and fault.conclusive:
        state = stored_state()
        if state.fault:
            found = damage.list_damage(log, state, timezone.now())
            return replace(result, fault=fault, faults=found.faults, fingerprint=found.fingerprint)
    return replace(result, fault=fault)


def request_verification(*, actor: str) -> None:
    """Have the background loop verify every row again, from the first."""
    with transaction.atomic():
        ChainState.objects.update_or_create(
            pk=1, defaults={"sweep": Cursor().as_json(), "sweep_claimed_at": None, "surveyed_at": None}
        )
        record_action(StepType.VERIFICATION_REQUESTED, actor=actor)


def sign_checkpoint() -> Checkpoint:
    """Verify what is new and sign it. Raises `AuditError` rather than sign a broken log."""
    with signing_lock():
        return sign(server_log(), timezone.now())


def acknowledge_break(*, reason: str, actor: str, fingerprint: str | None = None) -> Checkpoint:
    """Put the damage that `fingerprint` identifies on record permanently, and open a new epoch.

    The default is the list that the Integrity screen shows. If the damage has changed since, this saves the
    new list and raises `DamageChangedError`.
    """
    shown = chain_status().fingerprint if fingerprint is None else fingerprint
    if not stored_state().fault:
        found = verify_log().fault
        if found and not found.conclusive:
            raise AuditError(found.message)
    with signing_lock():
        state, log = stored_state(), server_log()
        if not state.fault:
            raise AuditError("The log is intact, so there is no break to acknowledge.")
        seen = damage.faults_seen(log, state)
        try:
            checkpoint = log.signer.acknowledge(seen, shown, actor=actor, reason=reason)
        except DamageChangedError as error:
            damage.save_damage_list(error.scan, seen, state, timezone.now())
            raise
        now, rows = timezone.now(), checkpoint.size
        ChainState(
            epoch=checkpoint.epoch,
            public_key=log.public_key,
            checked_at=now,
            checked_rows=rows,
            signed_at=now,
            signed_rows=rows,
            swept_at=now,
            swept_rows=rows,
        ).save(force_update=True)
        return checkpoint


def sign(log: AuditLog, now: datetime, limit: int | None = None) -> Checkpoint:
    """Verify up to `limit` new rows, and sign what has been verified. The caller holds `signing_lock`."""
    state = ChainState.objects.get_or_create(pk=1)[0]
    if state.fault:
        raise BrokenLogError(Fault(**state.fault))
    fault = log.signer.verify_new_rows(limit).fault or known_loss(log, state)
    if fault:
        if fault.conclusive:
            mark_broken(fault, seen=state, now=now)
        raise BrokenLogError(fault)
    checkpoint = log.signer.sign_verified()
    ChainState.objects.filter(pk=1).update(
        epoch=checkpoint.epoch,
        public_key=log.public_key,
        signed_at=now,
        signed_rows=checkpoint.size,
        signing_trouble="",
    )
    return checkpoint


def known_loss(log: AuditLog, state: ChainState) -> Fault | None:
    """A fault if a row or checkpoint that `state` records is gone. Read `state` before the call."""
    if not sink_has_last_checkpoint(log, state):
        message = f"The checkpoint of {state.signed_rows} rows is missing from {log.signer.sink}."
        return Fault(FaultCode.CHECKPOINTS_MISSING, 1, message, max(state.signed_rows, 1))
    return find_tail_cut(state, last_row())


def sink_has_last_checkpoint(log: AuditLog, state: ChainState) -> bool:
    return state.signed_at is None or any(log.signer.sink.notes(state.epoch, after=state.signed_rows - 1))


@contextmanager
def signing_lock(wait_seconds: float = _SIGNING_WAIT_SECONDS) -> Iterator[None]:
    """Allow one signer at a time across processes, so that each checkpoint extends the one before.

    This is not the chain's lock, so a slow sink delays no turn. It is released if its process dies.
    """
    # This raises inside a transaction, because rolling back rows that were signed would break the log.
    with transaction.atomic(durable=True):
        pass
    if connection.vendor == "postgresql":
        try:
            with postgres_lock(_SIGNING_LOCK, wait_seconds=wait_seconds):
                yield
        except LockTimeout as error:
            raise SignerBusyError from error
        return
    path = Path(settings.ZOLVA_DATA_DIR) / "audit.lock"
    with closing(sqlite3.connect(path, timeout=wait_seconds)) as lock:
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise AuditError(f"{path} cannot be locked: {error}") from error
            raise SignerBusyError from error
        yield
