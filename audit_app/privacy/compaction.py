"""Rewriting the database's files, since deleting a row leaves copies of it in them.

Even SQLite's `secure_delete` misses the copies left behind when a page was split or rebalanced.
Writers wait while a file is rewritten, so a large database is compacted only when someone asks.
"""

import time

from django.apps import apps
from django.conf import settings
from django.db import DatabaseError, connection, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from audit_app import registry
from audit_app.engine.rows import AuditError
from audit_app.engine.steps import StepType
from audit_app.models import AuditRow, PrivacyState
from audit_app.status import last_row

#: These step types record a change after which old text may remain in the files.
TYPES_NEEDING_COMPACTION = (StepType.ERASURE, StepType.SUBJECT_ERASED, StepType.DATA_ENCRYPTED)
READERS_WAIT_SECONDS = 15
_OWN_MODELS = ("audit_app.AuditPayload", "audit_app.AuditName", "audit_app.LegalHold")

# A rewrite keeps every deleted row that some open transaction might still see.
_OLDER_READERS = """
    SELECT pg_snapshot_xmin(pg_current_snapshot()) <= %(xid)s::xid8 OR EXISTS (
        SELECT FROM pg_stat_activity
        WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
            AND age(backend_xmin) >= age(%(xid)s::xid8::xid))
"""
_PRIMARY_KEY_INDEX = """
    SELECT indexrelid::regclass::text FROM pg_index WHERE indrelid = %s::regclass AND indisprimary
"""


def privacy_state() -> PrivacyState:
    return PrivacyState.objects.filter(pk=1).first() or PrivacyState()


def pending() -> bool:
    """Whether the files need compacting. It reads the log, so it is right even after a crash."""
    return AuditRow.objects.filter(
        type__in=TYPES_NEEDING_COMPACTION, seq__gt=privacy_state().compacted_row
    ).exists()


def compact_if_small() -> str:
    """Compact the files if they need it and are small. Returns why traces may remain, or "" if none do."""
    if not pending():
        return ""
    if connection.in_atomic_block:
        return _("The files are compacted within an hour of this transaction's end.")
    try:
        megabytes = size() / 1e6
        if megabytes <= settings.ZOLVA_COMPACT_MB:
            compact()
            return ""
        if connection.vendor == "sqlite":
            _empty_write_ahead_log()
    except (AuditError, DatabaseError) as error:
        return str(error)
    return _(
        "Traces may remain in the database's files, which at %(size)d MB are not compacted unasked "
        "(ZOLVA_COMPACT_MB). In a quiet moment, compact them from the Privacy screen or with "
        "`zolva audit compact`."
    ) % {"size": megabytes}


def compact() -> None:
    """Rewrite the files, whatever their size. Call this outside any transaction."""
    covered = last_row()
    PrivacyState.objects.get_or_create(pk=1)
    state = PrivacyState.objects.filter(pk=1)
    try:
        if connection.vendor == "sqlite":
            _run("VACUUM")
            _empty_write_ahead_log()
        else:
            _rewrite_tables()
    except (AuditError, DatabaseError) as error:
        trouble = _("The database's files could not be compacted, so traces may remain: %s") % error
        state.update(compaction_trouble=trouble)
        raise AuditError(trouble) from error
    state.update(compacted_row=covered, compacted_at=timezone.now(), compaction_trouble="")


def size() -> int:
    """The bytes that compacting rewrites."""
    if connection.vendor == "sqlite":
        return _run("PRAGMA page_count") * _run("PRAGMA page_size")
    return sum(_run("SELECT pg_total_relation_size(%s)", [table]) for table in _tables())


def _tables() -> list[str]:
    labels = {*_OWN_MODELS, *(label for store in registry.personal_data_stores() for label in store.models)}
    return sorted(connection.ops.quote_name(apps.get_model(label)._meta.db_table) for label in labels)


def _empty_write_ahead_log() -> None:
    deadline = time.monotonic() + READERS_WAIT_SECONDS
    while _run("PRAGMA wal_checkpoint(TRUNCATE)"):  # it gives up at once if another checkpoint is running
        if time.monotonic() > deadline:
            raise AuditError(_("a long read holds on to the write-ahead log."))
        time.sleep(0.05)


def _rewrite_tables() -> None:
    xid = _run("SELECT pg_current_xact_id()::text::bigint")
    deadline = time.monotonic() + READERS_WAIT_SECONDS
    while _run(_OLDER_READERS, {"xid": str(xid)}):
        if time.monotonic() > deadline:
            raise AuditError(_("a transaction from before the erasure is still open."))
        time.sleep(0.05)
    for table in _tables():
        # CLUSTER rewrites a table as VACUUM FULL does. Unlike VACUUM it can run in a transaction, so the
        # time-out does not stay on a pooled connection. It raises if the user does not own the table.
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET LOCAL lock_timeout = '5s'")
            cursor.execute(_PRIMARY_KEY_INDEX, [table])
            [(index,)] = cursor.fetchall()
            cursor.execute(f"CLUSTER {table} USING {index}")
            cursor.execute(f"ANALYZE {table}")


def _run(sql: str, parameters: list[str] | dict[str, str] | None = None) -> int:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return int(cursor.fetchall()[0][0]) if cursor.description else 0
