import pytest

from agents_app.releases import hooks, live
from tests.support.changes import bank, use_checks
from tests.support.evals import echo
from tests.support.knowledge import knowledge_files
from tests.support.server import publish


@pytest.fixture
def go_live(db, tmp_path, settings, monkeypatch):
    """Publishes the bank of `knowledge_files`, or for None a bank with no articles."""
    passed = hooks.ReleaseCheck("Gate", lambda _draft: hooks.CheckOutcome("passed", "It passed."))
    use_checks(monkeypatch, gate=passed)
    settings.ZOLVA_WORKSPACE = None

    def go(files=(), **lists):
        chosen = bank() if files is None else knowledge_files(files, **lists)
        return publish(chosen, tmp_path / "bank", adapter=echo())

    yield go
    live.forget()
