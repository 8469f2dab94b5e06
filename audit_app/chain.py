"""Builds the server's `AuditLog`, with the store, key and sink that the settings name."""

import os
from functools import cache
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

from audit_app.engine.checkpoints import KeyFile, SigningKey
from audit_app.engine.log import AuditLog
from audit_app.engine.rows import AuditError
from audit_app.engine.sink_deadline import SinkWithDeadline
from audit_app.engine.sinks import CheckpointSink, FolderSink
from audit_app.stores import OrmAuditStore

KEY = "ZOLVA_AUDIT_KEY"
KEY_FILE = "ZOLVA_AUDIT_KEY_FILE"
FOLDER = "ZOLVA_CHECKPOINT_DIR"
SINK = "ZOLVA_CHECKPOINT_SINK"
#: How long the sink may take over one call.
SINK_SECONDS = 10.0


def setting(name: str) -> str:
    """A Django setting of that name or, failing that, the environment variable."""
    return str(getattr(settings, name, "") or os.environ.get(name, ""))


def server_log() -> AuditLog:
    """The server's log, for reading and proving. Write through `audit_app.services`, so projections run."""
    return AuditLog(OrmAuditStore(), sink=_sink(), key=_key(), auto_checkpoint=False)


def _key() -> SigningKey | KeyFile:
    try:
        if setting(KEY):
            return SigningKey.parse(setting(KEY))
        if not setting(KEY_FILE):
            return KeyFile(Path(settings.ZOLVA_DATA_DIR) / "audit.key")
        if key := KeyFile(Path(setting(KEY_FILE))).load():
            return key
        raise AuditError(f"There is no file {setting(KEY_FILE)}. Make it with `zolva audit key --new FILE`.")
    except AuditError as error:
        raise ImproperlyConfigured(f"{KEY if setting(KEY) else KEY_FILE}: {error}") from None


def _sink() -> CheckpointSink:
    if setting(SINK):
        return _custom_sink(setting(SINK))
    return _folder_sink(Path(setting(FOLDER) or Path(settings.ZOLVA_DATA_DIR) / "checkpoints").absolute())


@cache  # Callers share one wrapper for each folder, because it tracks the calls that hang.
def _folder_sink(folder: Path) -> CheckpointSink:
    return SinkWithDeadline(FolderSink(folder), SINK_SECONDS)


@cache
def _custom_sink(path: str) -> CheckpointSink:
    try:
        sink = import_string(path.replace(":", "."))()
    except ImportError as error:
        raise ImproperlyConfigured(f"{SINK} names {path}, which cannot be imported: {error}") from error
    if not isinstance(sink, CheckpointSink):
        raise ImproperlyConfigured(f"{SINK} names {path}, which lacks one of put, epochs and notes.")
    return SinkWithDeadline(sink, SINK_SECONDS)
