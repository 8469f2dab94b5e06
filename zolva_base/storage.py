"""Detects that the database cannot be written, such as when its disk is full, and logs the cause once."""

import logging
import secrets
import shutil
import sqlite3
import threading
from pathlib import Path

from django.db import Error, connection, transaction

logger = logging.getLogger(__name__)

DISK_FULL = "Its disk is full."
_IO_ERROR = "Its disk gives I/O errors, so it may be full, over a quota or failing."
_READ_ONLY = "It is read-only. It may be a standby, or have been locked because its disk is full."
_SQLITE_CAUSES = {
    sqlite3.SQLITE_FULL: DISK_FULL,
    sqlite3.SQLITE_IOERR: _IO_ERROR,
    sqlite3.SQLITE_READONLY: _READ_ONLY,
}
_POSTGRES_CAUSES = {"53100": DISK_FULL, "58030": _IO_ERROR, "25006": _READ_ONLY}
_SQLITE_PRIMARY_CODE_MASK = 0xFF
#: The size of the trial write that proves recovery. A small one may fit in a full disk's half-used pages.
ROOM_BYTES = 1024 * 1024

_lock = threading.Lock()
_cause = ""


class StorageFault(Exception):
    """The database cannot be written. The message is the cause."""


def record_fault(error: BaseException | None) -> bool:
    """Record `error` and return True if it is a storage fault. The caller then need not log it."""
    while error is not None:
        cause = _cause_of(error.__cause__) if isinstance(error, Error) else None
        if cause:
            _set_cause(cause)
            return True
        error = error.__cause__
    return False


def require_writable() -> None:
    """A readiness check. After a failed write, it passes only once a trial write has worked."""
    if _sqlite_disk_is_full():
        _set_cause(DISK_FULL)
    elif _cause:
        try:
            _trial_write()
        except Error as error:
            if not record_fault(error):
                raise
        else:
            _set_cause("")
    if _cause:
        raise StorageFault(_cause)


class RepeatFilter(logging.Filter):
    """Drops the lines that would only repeat that the database cannot be written."""

    def filter(self, record: logging.LogRecord) -> bool:
        if record.exc_info and record_fault(record.exc_info[1]):
            return False
        is_503 = getattr(record, "status_code", None) == 503
        return not (_cause and is_503)


def _cause_of(driver_error: BaseException | None) -> str | None:
    if isinstance(driver_error, sqlite3.Error):
        return _SQLITE_CAUSES.get(getattr(driver_error, "sqlite_errorcode", 0) & _SQLITE_PRIMARY_CODE_MASK)
    return _POSTGRES_CAUSES.get(getattr(driver_error, "sqlstate", ""))


def _set_cause(cause: str) -> None:
    """Keep the first cause until recovery, because a full disk goes on to give errors of other kinds."""
    global _cause
    with _lock:
        if bool(cause) == bool(_cause):
            return
        _cause = cause
    if cause:
        logger.critical("The database cannot be written. %s", cause)
    else:
        logger.warning("The database can be written again.")


def _sqlite_disk_is_full() -> bool:
    if connection.vendor != "sqlite":
        return False
    return shutil.disk_usage(Path(connection.settings_dict["NAME"]).parent).free < ROOM_BYTES


def _trial_write() -> None:
    """Fill a table and drop it, in one transaction, so that nothing else ever sees it."""
    table = f"zolva_trial_{secrets.token_hex(8)}"
    # Unlogged, because PostgreSQL stops altogether if it cannot extend its write-ahead log.
    kind = "UNLOGGED TABLE" if connection.vendor == "postgresql" else "TABLE"
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(f"CREATE {kind} {table} (filler text)")
        cursor.execute(f"INSERT INTO {table} VALUES (%s)", [secrets.token_hex(ROOM_BYTES // 2)])  # nosec B608
        cursor.execute(f"DROP TABLE {table}")
