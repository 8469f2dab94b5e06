"""Follows the log and keeps the tables counted. No turn waits for it, and every replica may do it."""

import threading
from collections.abc import Callable
from hashlib import sha256

from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from audit_app.engine.rows import header_of
from audit_app.engine.scorecard.aggregate import COUNTED, VERSION, Aggregator
from audit_app.engine.scorecard.tally import Tally, to_micros
from audit_app.engine.verifier import acknowledged_damage
from audit_app.models import AuditRow
from audit_app.scorecard import tables
from audit_app.scorecard.models import Cell, Progress, StoredRelease, StoredTally
from audit_app.stores import OrmAuditStore

ROWS_PER_STEP = 5000
SETTLED_PER_STEP = 1000
#: The most new rows that an API call or an export counts before it answers.
ROWS_PER_REQUEST = 20_000

#: Threads of one process would only do the same work twice.
_counting = threading.Lock()


def tick() -> None:
    """The background job: count the new rows, and settle the conversations whose window has closed."""
    count_batch()
    settle_batch()


def catch_up() -> None:
    """Count every row that there is now."""
    last = _last_row()
    while count_batch() and _progress().row < last:
        pass
    while settle_batch():
        pass


def rebuild() -> None:
    """Forget what was counted, and count the whole log again."""
    while not _clear(_progress()):
        pass
    catch_up()


def catch_up_if_close(most: int) -> int:
    """Count the new rows if there are at most that many. Returns how many stay uncounted."""
    last = _last_row()
    while (behind := last - _progress().row) <= most:
        if not count_batch():
            return 0
    return behind


def count_batch() -> bool:
    """Count one batch of rows. Returns whether there may be more."""
    with _counting:
        progress = _progress()
        again = min(progress.row, 1)
        rows = OrmAuditStore().read(progress.row - again, ROWS_PER_STEP + again)
        same_log = not again or (rows and (rows[0][0], str(rows[0][7])) == (progress.row, progress.hash))
        left_out = acknowledged_damage(OrmAuditStore()).left_out()
        digest = sha256(repr(left_out.pairs).encode()).hexdigest() if left_out else ""
        if not same_log or (again and (progress.version, progress.left_out) != (VERSION, digest)):
            _clear(progress)
            return True
        if not (rows := rows[again:]):
            return False
        counted = (row for row in rows if row[2] in COUNTED or row[2] == "release_published")
        headers = [header_of(row) for row in counted if row[0] not in left_out]
        stored: dict[int, tables.Stored] = {}
        sessions = {header.conversation for header in headers} | {""}
        aggregator = Aggregator(_load(StoredTally.objects.filter(session__in=sessions), stored))
        for header in headers:
            aggregator.add(header)
        if aggregator.unlinked:
            earliest = min(aggregator.unlinked.values())
            aggregator.link(
                _load(StoredTally.objects.filter(who__in=aggregator.unlinked, next_at__gte=earliest), stored)
            )
        changes = tables.Changes(aggregator.tallies(), stored, to_micros(timezone.now()))

        def save() -> None:
            changes.save()
            StoredRelease.objects.bulk_create(
                StoredRelease(**release._asdict()) for release in aggregator.releases
            )

        last = rows[-1]
        saved = _commit(progress, save, row=last[0], hash=str(last[7]), version=VERSION, left_out=digest)
        return not saved or len(rows) == ROWS_PER_STEP


def settle_batch() -> bool:
    """Move one batch out of pending, which readers otherwise do for themselves. True if there may be more."""
    with _counting:
        progress, now = _progress(), to_micros(timezone.now())
        if progress.version != VERSION:
            return False
        stored: dict[int, tables.Stored] = {}
        due = _load(StoredTally.objects.filter(pending=1, closes__lte=now)[:SETTLED_PER_STEP], stored)
        if not due:
            return False
        return not _commit(progress, tables.Changes(due, stored, now).save) or len(due) == SETTLED_PER_STEP


def _load(rows: QuerySet[StoredTally], stored: dict[int, tables.Stored]) -> list[Tally]:
    found = tables.fetch(rows, "id", "marks", "state")
    stored.update({id: (marks, state) for id, marks, state in found})
    return [tables.decode(state) for _, _, state in found]


def _commit(seen: Progress, write: Callable[[], object], **reached: object) -> bool:
    """Write, unless another replica has since `seen` was read: what was worked out from it is then stale."""
    with transaction.atomic():
        if not Progress.objects.filter(pk=1, revision=seen.revision).update(
            revision=seen.revision + 1, **reached
        ):
            return False
        write()
    return True


def _clear(seen: Progress) -> bool:
    def empty() -> None:
        for model in (StoredTally, Cell, StoredRelease):
            model._default_manager.all().delete()

    return _commit(seen, empty, row=0, hash="", version=VERSION)


def _progress() -> Progress:
    return Progress.objects.get_or_create(pk=1)[0]


def _last_row() -> int:
    return AuditRow.objects.aggregate(last=Max("seq"))["last"] or 0
