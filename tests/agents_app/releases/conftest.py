import pytest

from agents_app.releases import hooks, live
from tests.support.changes import bank, use_checks
from tests.support.evals import echo
from tests.support.server import publish


@pytest.fixture
def first(db, tmp_path, settings):
    """Release 1 of a small bank whose agents repeat what they are told."""
    settings.ZOLVA_WORKSPACE = None
    yield publish(bank(), tmp_path / "bank", adapter=echo())
    live.forget()


@pytest.fixture
def gate(monkeypatch):
    """In place of the real checks, one whose `state` the test sets."""

    class Gate:
        state = "passed"

        def outcome(self, draft):
            return hooks.CheckOutcome(self.state, f"It is {self.state}.", {"run": 7})

    stub = Gate()
    use_checks(monkeypatch, gate=hooks.ReleaseCheck("Gate", stub.outcome))
    return stub
