import pytest

from agents_app.releases import live, registry
from tests.support.changes import bank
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
            return registry.CheckOutcome(self.state, f"It is {self.state}.", {"run": 7})

    stub = Gate()
    monkeypatch.setattr(
        registry, "checks", {registry.GATE: registry.ReleaseCheck(registry.GATE, "Gate", stub.outcome)}
    )
    return stub
