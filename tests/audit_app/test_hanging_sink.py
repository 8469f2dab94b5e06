"""A checkpoint sink that never answers shows on the badge, and holds nothing else up."""

import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from audit_app import chain, jobs, verification
from audit_app.engine.sinks import InMemorySink
from audit_app.privacy.erasure import erase
from audit_app.services import record
from audit_app.status import chain_status
from tests.support.audit import history, turn
from tests.support.cli import zolva
from tests.support.server import until


class Vault(InMemorySink):
    """A bank's own sink. The method that `hanging` names waits until `released` is set."""

    def __init__(self):
        super().__init__()
        self.hanging, self.released, self.hung_calls = "", threading.Event(), 0

    def _call(self, name):
        if name == self.hanging:
            self.hung_calls += 1
            assert self.released.wait(20), "something waited for the sink"

    def put(self, epoch, size, note):
        self._call("put")
        super().put(epoch, size, note)

    def epochs(self):
        self._call("epochs")
        return super().epochs()

    def notes(self, epoch, **options):
        self._call("notes")
        yield from super().notes(epoch, **options)


@pytest.fixture
def vault(site, settings, monkeypatch, request):
    vault = Vault()
    monkeypatch.setattr(chain, "import_string", lambda path: lambda: vault)
    monkeypatch.setattr(chain, "SINK_SECONDS", 2)
    settings.ZOLVA_CHECKPOINT_SINK = f"bank.vault:{request.node.name}"
    record(*history())
    jobs.start()
    record(*turn("c3"))
    yield vault
    vault.released.set()


def tick(seconds):
    jobs.tick(timezone.now() + timedelta(seconds=seconds))


@pytest.mark.parametrize("method", ["put", "epochs", "notes"])
def test_a_sink_that_hangs_is_amber_is_asked_once_holds_no_lock_and_recovers(vault, client_as, method):
    vault.hanging = method
    for seconds in (61, 64, 67):
        tick(seconds)
    assert (chain_status().state, vault.hung_calls) == ("amber", 1)
    assert "checkpoint sink has not answered" in client_as("auditor").get("/audit/badge/").text
    assert client_as("auditor").get("/audit/integrity/").status_code == 200
    with verification.signing_lock():
        assert erase(customer_ref="c2", actor="user:ana").row
    assert zolva("audit", "verify").stdout.startswith("OK" if method == "put" else "NOT VERIFIED")
    jobs.shutdown()
    jobs.start()
    assert chain_status().state == "amber"
    vault.released.set()
    until(lambda: tick(200) or chain_status().state == "green")
    assert chain_status().signed_rows == chain_status().rows


def test_new_rows_are_still_checked_while_another_process_is_signing(vault):
    with verification.signing_lock():
        tick(61)
        assert (chain_status().state, chain_status().checked_rows) == ("green", 13)
        tick(600)
    assert "has been signing" in chain_status().detail
