"""Fails any test in which the product waits for a lock while it holds the audit chain's.

Every writer takes that lock last. One that does not can deadlock with a turn on PostgreSQL, and only under
load, so this watches the order itself, on SQLite too. The cure is `agents_app.server.database.atomic`.
"""

import re
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

TESTS = str(Path(__file__).parents[1])
ROOT = str(Path(__file__).parents[2])
_WAITS = re.compile(r"^\s*(UPDATE|DELETE)\b|\bON CONFLICT\b|\bFOR UPDATE\b|pg_advisory_xact_lock")
_PASSING_THROUGH = re.compile(r"site-packages|/sqlite_write_lock\.py$")


class _Transaction(threading.local):
    #: Open `atomic` blocks, from the outermost that the product opened.
    depth = 0
    holds_chain = False
    #: Inside the log's own writes, whose rows only the holder of the chain's lock ever touches.
    chaining = False


def _caller(frame):
    while not (file := frame.f_code.co_filename).startswith(ROOT) or _PASSING_THROUGH.search(file):
        if (frame := frame.f_back) is None:
            return ""
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


@pytest.fixture(scope="session")
def _late_locks():
    from django.db import transaction
    from django.db.backends.utils import CursorWrapper
    from django.db.models import QuerySet

    from agents_app.conversations import inbox
    from audit_app import registry, services
    from audit_app.stores import OrmAuditStore

    now, late = _Transaction(), []
    enter, leave = transaction.Atomic.__enter__, transaction.Atomic.__exit__
    lock, project = OrmAuditStore.lock, services._project

    def entering(self):
        enter(self)
        if now.depth or not (self._from_testcase or _caller(sys._getframe(1)).startswith(TESTS)):
            now.depth += 1

    def leaving(self, *error):
        now.depth = max(0, now.depth - 1)
        now.holds_chain &= now.depth > 0
        return leave(self, *error)

    @contextmanager
    def chaining(on=True):
        before, now.chaining = now.chaining, on
        try:
            yield
        finally:
            now.chaining = before

    @contextmanager
    def locking(self):
        with chaining(), lock(self):
            now.holds_chain = now.depth > 0
            yield

    def projecting(projections, items):
        with chaining(projections is registry.header_projections):
            project(projections, items)

    def watched(real, waits=lambda *args: True):
        def call(*args, **options):
            if now.holds_chain and not now.chaining and waits(*args):
                late.append(_caller(sys._getframe(1)))
            return real(*args, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transaction.Atomic, "__enter__", entering)
        patch.setattr(transaction.Atomic, "__exit__", leaving)
        patch.setattr(OrmAuditStore, "lock", locking)
        patch.setattr(services, "_project", projecting)
        patch.setattr(inbox, "lock", watched(inbox.lock))
        patch.setattr(QuerySet, "select_for_update", watched(QuerySet.select_for_update))
        statement = watched(CursorWrapper._execute, lambda _cursor, sql, *_rest: _WAITS.search(str(sql)))
        patch.setattr(CursorWrapper, "_execute", statement)
        yield late


@pytest.fixture(autouse=True)
def late_locks(_late_locks):
    """Where a lock was taken too late in this test."""
    yield _late_locks
    found, _late_locks[:] = sorted(set(_late_locks)), []
    assert not found, f"A lock was taken after the audit chain's, which must come last: {found}"
