"""The guard that every test runs under must itself notice a late lock."""

import pytest
from django.db import transaction

from agents_app.conversations import inbox
from agents_app.server import database
from audit_app.engine.steps import Step
from audit_app.models import PrivacyState
from tests.support import lock_order


@pytest.mark.parametrize(("atomic", "late"), [(transaction.atomic, 2), (database.atomic, 0)])
def test_a_lock_after_a_step_is_late_unless_steps_wait_for_the_end(db, late_locks, monkeypatch, atomic, late):
    monkeypatch.setattr(lock_order, "TESTS", "none")  # So that this transaction counts as the product's.
    with atomic():
        database.audit([Step("sign_in", "", "", actor="system")])
        PrivacyState.objects.update(compacted_row=0)
        inbox.lock("none")
    inbox.lock("none")
    found, late_locks[:] = set(late_locks), []
    # On PostgreSQL the statement inside `inbox.lock` is reported as well.
    assert len({place for place in found if place.startswith(__file__)}) == late
    assert bool(found) == bool(late)
