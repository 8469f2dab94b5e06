"""The background jobs that verify and sign the log. Any number of replicas may run them at once.

Each tick verifies the new rows. It also advances the sweep: a verification of the whole log, in slices.
"""

import logging
from datetime import datetime, timedelta
from functools import lru_cache

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.utils import timezone

from audit_app import chain, damage, verification
from audit_app.engine.checkpoint_signer import BrokenLogError
from audit_app.engine.findings import Fault, FaultCode
from audit_app.engine.log import AuditLog
from audit_app.engine.rows import AuditError
from audit_app.engine.sink_deadline import SinkTimeoutError
from audit_app.engine.verifier import Cursor
from audit_app.models import ChainState
from audit_app.status import last_row, mark_broken, stored_state
from zolva_base.encryption import DataKeyError, encryption_enabled

logger = logging.getLogger(__name__)

#: The most rows that one tick verifies: new rows, and rows of the sweep.
NEW_ROWS_PER_TICK = 20_000
SWEEP_ROWS_PER_TICK = 10_000
CHECKPOINT_EVERY = timedelta(minutes=1)
#: The least time between two slices of the sweep, however many replicas there are.
SWEEP_PACE = timedelta(seconds=2)
#: If another process keeps the log from being signed for this long, the badge shows it.
_SIGNING_OVERDUE = timedelta(minutes=5)
#: How often `checked_at` is saved while no rows are being added.
_QUIET_CHECK_EVERY = timedelta(seconds=15)


@lru_cache(maxsize=1)
def _cached_log(data_dir: object) -> AuditLog:
    return chain.server_log()


def _log() -> AuditLog:
    """This process's log object. It remembers how far it has verified in memory, where nobody can edit it."""
    return _cached_log(settings.ZOLVA_DATA_DIR)


def start(now: datetime | None = None) -> None:
    """Check the key and sink, sign the log, and begin a sweep.

    A broken log does not stop the server from starting. Its status is red.
    """
    now = now or timezone.now()
    _cached_log.cache_clear()
    try:
        encryption_enabled()
        # Fail now if the data key is missing. Otherwise new text would be stored unencrypted, beside old
        # text that cannot be read.
        _log().decode(_log().store.read(0, 100, newest_first=True))
        with verification.signing_lock():
            state = ChainState.objects.get_or_create(pk=1)[0]
            if connection.vendor == "postgresql":
                _require_shared_key_and_sink(state)
            verification.sign(_log(), now, NEW_ROWS_PER_TICK)
    except BrokenLogError as error:
        logger.error("The audit log is not being signed: %s", error)
    except SinkTimeoutError as error:
        ChainState.objects.filter(pk=1).update(signing_trouble=_log_error(error))
    except (AuditError, DataKeyError) as error:
        raise ImproperlyConfigured(str(error)) from error
    ChainState.objects.filter(pk=1, broken_at=None, sweep__isnull=True).update(sweep=Cursor().as_json())
    short_tick(now)


def tick(now: datetime | None = None) -> None:
    """Verify and sign the log. Once it is broken, list its damage from time to time, reading every row."""
    now = now or timezone.now()
    _check_and_sign(now)
    _list_damage_if_due(now)


def short_tick(now: datetime | None = None) -> None:
    """As `tick`, for when a person is waiting. It leaves a large log's damage for the next `tick` to list."""
    now = now or timezone.now()
    _check_and_sign(now)
    if last_row() <= SWEEP_ROWS_PER_TICK:
        _list_damage_if_due(now)


def _check_and_sign(now: datetime) -> None:
    """Verify the new rows, sign them once a minute, and verify one slice of the sweep."""
    state = ChainState.objects.get_or_create(pk=1)[0]
    if state.fault:
        return
    rows = _verify_new_rows(state, now)
    if rows is None:
        return
    due = state.signed_at is None or (rows > state.signed_rows and now - state.signed_at >= CHECKPOINT_EVERY)
    if due or state.signing_trouble:
        _sign(state, now, wait_seconds=0)
    sweep(now)


def _list_damage_if_due(now: datetime) -> None:
    state = stored_state()
    if not state.fault or (state.surveyed_at and now - state.surveyed_at < sweep_interval(last_row())):
        return
    # The conditional update succeeds for only one replica.
    if ChainState.objects.filter(pk=1, surveyed_at=state.surveyed_at).update(surveyed_at=now):
        try:
            damage.list_damage(_log(), state, now)
        except Exception as error:  # a bank's own sink may raise anything
            _log_error(error)


def shutdown() -> None:
    """Sign the last rows. Call it once no turn is running."""
    if not stored_state().fault:
        _sign(stored_state(), timezone.now(), wait_seconds=chain.SINK_SECONDS)
    _cached_log.cache_clear()


def sweep_interval(rows: int) -> timedelta:
    """The pause between sweeps: half a minute for a small log, and 33 minutes at a million rows."""
    return timedelta(seconds=min(max(30, rows / 500), 24 * 3600))


def sweep(now: datetime) -> None:
    """Verify one slice of the sweep, if a sweep is running or due and no replica has just done a slice."""
    state = stored_state()
    resting = state.swept_at and now - state.swept_at < sweep_interval(state.swept_rows)
    recent = state.sweep_claimed_at and abs(now - state.sweep_claimed_at) < SWEEP_PACE
    if state.fault or recent or (resting and not state.sweep):
        return
    current = ChainState.objects.filter(pk=1, broken_at=None, epoch=state.epoch)
    if not current.filter(sweep_claimed_at=state.sweep_claimed_at).update(sweep_claimed_at=now):
        return
    cursor = Cursor.from_json(state.sweep) if state.sweep else Cursor()
    result = _log().signer.verifier().run(cursor, limit=SWEEP_ROWS_PER_TICK)
    ours = current.filter(sweep_claimed_at=now)
    if result.fault and result.fault.conclusive:
        mark_broken(result.fault, seen=state, now=now)
    elif result.fault:
        ours.update(sweep_trouble=result.fault.message, sweep=state.sweep or Cursor().as_json())
    elif result.checked < SWEEP_ROWS_PER_TICK:
        ours.update(sweep=None, sweep_trouble="", swept_at=now, swept_rows=result.rows)
    else:
        ours.update(sweep=cursor.as_json(), sweep_trouble="")


def _verify_new_rows(state: ChainState, now: datetime) -> int | None:
    """Returns the number of the last verified row, or None if the log is broken or cannot be checked."""
    current = ChainState.objects.filter(pk=1, broken_at=None, epoch=state.epoch)
    rows = 0
    try:
        result = _log().signer.verify_new_rows(NEW_ROWS_PER_TICK)
        rows, fault = result.rows, result.fault or verification.known_loss(_log(), state)
    except Exception as error:  # a bank's own sink may raise anything
        fault = Fault(FaultCode.UNREADABLE, 1, _log_error(error))
    if fault and fault.conclusive:
        mark_broken(fault, seen=state, now=now)
    elif fault:
        current.exclude(trouble=fault.message).update(trouble=fault.message)
    elif result.checked < NEW_ROWS_PER_TICK:
        fresh = state.checked_at and abs(now - state.checked_at) < _QUIET_CHECK_EVERY
        if not fresh or state.trouble or rows != state.checked_rows:
            current.update(checked_at=now, checked_rows=rows, trouble="")
    return None if fault else rows


def _sign(state: ChainState, now: datetime, *, wait_seconds: float) -> None:
    try:
        with verification.signing_lock(wait_seconds):
            verification.sign(_log(), now, NEW_ROWS_PER_TICK)
    except BrokenLogError:
        return  # the status says so already, or will at the next tick
    except verification.SignerBusyError as error:
        if state.signed_at and now - state.signed_at >= _SIGNING_OVERDUE and not state.signing_trouble:
            # The other signer clears this as it finishes, unless it has finished already.
            ChainState.objects.filter(pk=1, signed_at=state.signed_at).update(signing_trouble=str(error))
    except Exception as error:
        ChainState.objects.filter(pk=1).update(signing_trouble=_log_error(error))


def _log_error(error: Exception) -> str:
    """Log the error, and return a message that is safe to show.

    Another library's message may hold an address with a secret in it, so only that error's type is kept.
    """
    message = str(error) if isinstance(error, AuditError) else f"It failed with {type(error).__name__}."
    logger.error("The audit log could not be checked or signed. %s", message)
    return message


def _require_shared_key_and_sink(state: ChainState) -> None:
    """Replicas with different keys or sinks would each report the others' checkpoints as a break."""
    if not state.public_key:
        if not (chain.setting(chain.KEY) or chain.setting(chain.KEY_FILE)):
            logger.warning(
                "The audit signing key is kept in %s. Keep that folder, and give the key to every replica.",
                settings.ZOLVA_DATA_DIR,
            )
        return
    lost = "If it is lost for good, run `zolva audit acknowledge --reason TEXT`, which opens a new epoch."
    if _log().public_key != state.public_key:
        raise ImproperlyConfigured(
            f"This database's audit log is signed with the key {state.public_key}, which this replica lacks. "
            f"Give every replica that key, in {chain.KEY} or {chain.KEY_FILE}. {lost}"
        )
    if not verification.sink_has_last_checkpoint(_log(), state):
        raise ImproperlyConfigured(
            f"This database's latest audit checkpoint is not in {_log().signer.sink}. "
            f"Give every replica the same sink, in {chain.FOLDER} or {chain.SINK}. {lost}"
        )
