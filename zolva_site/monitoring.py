"""Connects the monitoring of the database and the event loop. `SiteConfig.ready()` calls `install`."""

from contextlib import suppress

from django.db.backends.signals import connection_created

from agents_app.server import background
from zolva_base import slots, storage
from zolva_site import metrics, postgres


def install() -> None:
    connection_created.connect(postgres.install)
    connection_created.connect(slots.stop_expired_requests)
    background.every(5, "storage", _watch_storage)
    background.every(1, "loop lag", metrics.watch_loop)


def _watch_storage() -> None:
    """Nothing calls /readyz on a worker, so this job is what logs a full disk and its recovery there."""
    with suppress(storage.StorageFault):
        storage.require_writable()
