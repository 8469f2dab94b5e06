"""The database's clock. Leases use it, so that a replica whose own clock is wrong takes no one's work."""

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
        [theirs] = cursor.fetchone()
        after = timezone.now()
    # The database read its clock between `before` and `after`. Use the smallest offset that fits both, so
    # that a slow answer is not mistaken for a wrong clock.
    offset = min(max(timedelta(), theirs - after), theirs - before)
    already_warned = abs(_offset) > WARN_AT
    if abs(offset) > WARN_AT and not already_warned:
        logger.error(
            "This machine's clock is %.0f s from the database's. Contact windows, signatures and the "
            "times in the audit log follow this machine's.",
            abs(offset.total_seconds()),
        )
    _offset = offset
