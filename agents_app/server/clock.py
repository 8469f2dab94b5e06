"""The time by which leases run: the database's, so a replica whose clock is wrong takes no live work."""

import logging
from datetime import datetime, timedelta

from django.db import connection
from django.utils import timezone

logger = logging.getLogger(__name__)

WARN_AT = timedelta(seconds=2)
_offset = timedelta()


def now() -> datetime:
    return timezone.now() + _offset


def compare() -> None:
    """Measure how far this machine's clock is from the database's."""
    global _offset
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        before = timezone.now()
        cursor.execute("SELECT clock_timestamp()")
        [theirs], after = cursor.fetchone(), timezone.now()
    # The least correction that fits, so that a slow answer is not taken for a wrong clock.
    offset = min(max(timedelta(), theirs - after), theirs - before)
    if abs(offset) > WARN_AT >= abs(_offset):
        logger.error(
            "This machine's clock is %.0f s from the database's. Contact windows, signatures and the "
            "times in the audit log follow this machine's.",
            abs(offset.total_seconds()),
        )
    _offset = offset
