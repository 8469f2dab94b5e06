from types import SimpleNamespace

import pytest

from tests.support.scorecard_history import NOW


@pytest.fixture
def clock(monkeypatch):
    """The scorecard's own clock, on the server and in Python. Sessions and keys keep the real one."""
    clock = SimpleNamespace(at=NOW)
    clock.now = lambda: clock.at
    monkeypatch.setattr("audit_app.scorecard.aggregation.timezone", clock)
    monkeypatch.setattr("audit_app.scorecard.selectors.timezone", clock)
    monkeypatch.setattr("audit_app.engine.scorecard.utc_now", clock.now)
    return clock
