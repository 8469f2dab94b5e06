"""Counts new audit rows into the scorecard's tables. No turn waits for this, and any replica may run it."""

import threading
from collections.abc import Callable
from hashlib import sha256

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from audit_app.engine.rows import Col, header_of
from audit_app.engine.scorecard.aggregate import COUNTED, VERSION, Aggregator
from audit_app.engine.scorecard.tally import Tally, to_micros
from audit_app.engine.steps import StepType
from audit_app.engine.verifier import acknowledged_damage
from audit_app.scorecard import tables
from audit_app.scorecard.models import Cell, Progress, StoredRelease, StoredTally
from audit_app.status import last_row
from audit_app.stores import OrmAuditStore

ROWS_PER_STEP = 5000
SETTLED_PER_STEP = 1000
#: The most new rows that an API call or an export counts before it answers.
ROWS_PER_REQUEST = 20_000

_TYPES_READ = COUNTED | {StepType.RELEASE_PUBLISHED}

#: Two threads of one process would only do the same work twice, so they take turns.
_counting = threading.Lock()


def tick() -> None:
    """The background job: count the new rows, and settle the conversations whose window has closed."""
    count_batch()
    settle_batch()


def catch_up() -> None:
    """Count every row that there is now."""
    last = last_row()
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
    """Count the new rows, unless there are more than `most`. Returns how many rows remain uncounted."""
    last = last_row()
    while (behind := last - _progress().row) <= most:
        if not count_batch():
            return 0
    return behind


def count_batch() -> bool:
    """Count one batch of rows. Returns whether there may be more."""
    with _counting:
        progress = _progress()
        # The last counted row is read again, to check that this is still the log that was counted.
        overlap = 1 if progress.row else 0
        rows = OrmAuditStore().read(progress.row - overlap, ROWS_PER_STEP + overlap)
        left_out = acknowledged_damage(OrmAuditStore()).left_out()
        digest = sha256(repr(left_out.pairs).encode()).hexdigest() if left_out else ""
        if overlap:
            same_log = rows and (rows[0][Col.SEQ], str(rows[0][Col.HASH])) == (progress.row, progress.hash)
            same_rules = progress.version == VERSION and progress.left_out == digest
            if not (same_log and same_rules):
                _clear(progress)
                return True
        rows = rows[overlap:]
        if not rows:
            return False
        counted = (row for row in rows if row[Col.TYPE] in _TYPES_READ)
        headers = [header_of(row) for row in counted if row[Col.SEQ] not in left_out]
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
        saved = _commit(
            progress, save, row=last[Col.SEQ], hash=str(last[Col.HASH]), version=VERSION, left_out=digest
        )
        return not saved or len(rows) == ROWS_PER_STEP


def settle_batch() -> bool:
    """Clear the pending mark of one batch of conversations whose re-contact window has closed.

    Until this has run, each reader makes the same correction itself. Returns whether there may be more.
    """
    with _counting:
        progress, now = _progress(), to_micros(timezone.now())
        if progress.version != VERSION:
            return False
        stored: dict[int, tables.Stored] = {}
        due = _load(StoredTally.objects.filter(pending=1, closes__lte=now)[:SETTLED_PER_STEP], stored)
        if not due:
            return False
        saved = _commit(progress, tables.Changes(due, stored, now).save)
        return not saved or len(due) == SETTLED_PER_STEP


def _load(rows: QuerySet[StoredTally], stored: dict[int, tables.Stored]) -> list[Tally]:
    """Decode these tallies, and add their stored form to `stored`, so that changes can be found later."""
    found = tables.fetch(rows, "id", "marks", "state")
    stored.update({id: (marks, state) for id, marks, state in found})
    return [tables.decode(state) for _, _, state in found]


def _commit(seen: Progress, write: Callable[[], object], **reached: object) -> bool:
    """Call `write` and save the progress, in one transaction.

    Returns False and writes nothing if another replica has written since `seen` was read.
    """
    with transaction.atomic():
        unchanged = Progress.objects.filter(pk=1, revision=seen.revision)
        if not unchanged.update(revision=seen.revision + 1, **reached):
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
