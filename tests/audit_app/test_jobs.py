"""The server keeps its log verified and signed, and says so on the badge, the Audit screen and the API."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from audit_app import jobs
from audit_app.chain import server_log
from audit_app.engine.sinks import InMemorySink
from audit_app.models import ChainState
from audit_app.services import record
from audit_app.status import chain_status
from tests.support.accounts import audited
from tests.support.audit import Tamper, history, turn
from tests.support.cli import zolva

pytestmark = pytest.mark.usefixtures("site")


class Vault(InMemorySink):
    """A bank's own sink."""

    down = False

    def put(self, epoch, size, note):
        if Vault.down:
            raise ConnectionError("https://user:secret@vault.example")
        super().put(epoch, size, note)


def later(seconds):
    return timezone.now() + timedelta(seconds=seconds)


def signed_sizes():
    return [size for size, _ in server_log().signer.sink.notes(1)]


@pytest.fixture
def started(site):
    record(*history())
    jobs.start()
    assert chain_status().state == "green"


def test_a_log_that_is_empty_unchecked_or_long_unchecked_is_never_green():
    jobs.start()
    assert chain_status().state == "amber"
    record(*history())
    assert chain_status().state == "amber"
    jobs.tick()
    assert (chain_status().state, chain_status(later(180)).state) == ("green", "amber")


def test_a_checkpoint_is_signed_each_minute_that_the_log_grew_at_shutdown_and_on_command(started):
    record(*turn("c3"))
    jobs.tick(later(30))
    assert (signed_sizes(), chain_status().checked_rows) == ([10], 13)
    jobs.tick(later(61))
    jobs.tick(later(200))
    assert signed_sizes() == [10, 13]
    record(*turn("c4"))
    jobs.shutdown()
    record(*turn("c5"))
    assert zolva("audit", "checkpoint").stdout.split("\n")[1] == "19"
    assert signed_sizes() == [10, 13, 16, 19]


def test_an_old_row_that_was_edited_is_found_by_the_next_full_verification_in_slices(started, monkeypatch):
    monkeypatch.setattr(jobs, "SWEEP_ROWS_PER_TICK", 4)
    Tamper(server_log().store).replace(6, "body", "4,200", "1")
    jobs.tick(later(40))
    assert (chain_status().state, chain_status().verifying_row) == ("green", 4)
    jobs.tick(later(43))
    assert (chain_status().state, chain_status().fault.row) == ("red", 6)


def test_red_outlasts_a_restart_and_the_undoing_of_the_edit_and_nothing_is_signed(started, api_client):
    tamper = Tamper(server_log().store)
    tamper.replace(6, "body", "4,200", "9,999")
    assert zolva("audit", "verify").exit_code == 1
    tamper.replace(6, "body", "9,999", "4,200")
    jobs.shutdown()
    jobs.start(later(100))
    status = api_client("read").get("/api/v1/audit/status").json()
    assert (status["state"], status["intact"], status["fault"]["row"]) == ("red", False, 6)
    assert "has not been acknowledged" in zolva("audit", "verify").stdout
    assert (signed_sizes(), len(audited("break_detected"))) == ([10], 1)


def test_emptying_the_database_is_red_even_with_its_status_gone(started):
    Tamper(server_log().store).delete(1, 10)
    assert chain_status().state == "red"
    ChainState.objects.all().delete()
    jobs.start()
    assert chain_status().fault.code == "tail_cut"


def test_rows_cut_before_any_checkpoint_covered_them_are_missed(started):
    record(*turn("c3"))
    jobs.tick()
    Tamper(server_log().store).delete(13)
    jobs.tick()
    assert chain_status().state == "red"


def test_losing_the_checkpoints_is_red(started, site):
    shutil.rmtree(site / "checkpoints")
    jobs.tick()
    assert chain_status().fault.code == "checkpoints_missing"


def test_a_sink_that_is_down_is_amber_shows_no_secret_and_recovers(settings, monkeypatch):
    monkeypatch.setattr("audit_app.chain.import_string", lambda path: Vault)
    settings.ZOLVA_CHECKPOINT_SINK = "bank.vault:Vault"
    jobs.start()
    record(*history())
    monkeypatch.setattr(Vault, "down", True)
    jobs.tick(later(61))
    assert chain_status().detail == "The log is not being signed. It failed with ConnectionError."
    monkeypatch.setattr(Vault, "down", False)
    jobs.tick(later(65))
    assert (chain_status().state, signed_sizes()) == ("green", [0, 10])


def test_a_replica_with_a_key_of_its_own_never_signs(started, settings, tmp_path):
    settings.ZOLVA_DATA_DIR = tmp_path
    if connection.vendor == "postgresql":
        with pytest.raises(ImproperlyConfigured, match="Give every replica that key"):
            jobs.start()
    else:
        jobs.start()
        assert chain_status().state == "red"
    assert signed_sizes() == []


def test_the_server_will_not_start_without_the_data_key_that_is_in_use(data_key):
    data_key("a")
    record(*history())
    jobs.start()
    data_key()
    with pytest.raises(ImproperlyConfigured, match="ZOLVA_DATA_KEY is not set"):
        jobs.start()


def test_rows_roll_back_with_the_transaction_that_recorded_them(started):
    with transaction.atomic():
        record(*turn("c3"))
        transaction.set_rollback(True)
    assert record(*turn("c4"))[0].seq == 11
    assert zolva("audit", "verify").exit_code == 0


def test_the_screen_explains_a_break_and_only_an_admin_acknowledges_it(started, client_as):
    Tamper(server_log().store).delete(9, 10)
    auditor, admin = client_as("auditor"), client_as("admin")
    jobs.tick()
    page = auditor.get("/audit/integrity/").text
    assert "Audit log broken at row 9" in page and "Restoring an older backup" in page
    assert client_as("compliance").post("/audit/integrity/", {"reason": "x"}).status_code == 403
    assert admin.post("/audit/integrity/", {"reason": " "}).status_code == 422
    page = admin.post("/audit/integrity/", {"reason": "Restored <b>Monday</b>"}, follow=True).text
    assert "Restored &lt;b&gt;Monday" in page and "Epoch 1 had signed 10 rows" in page
    assert (chain_status().state, chain_status().epoch) == ("green", 2)


def test_the_activity_list_filters_quotes_no_customer_and_makes_as_many_queries_when_long(started, client_as):
    auditor = client_as("auditor")

    def listed(query):
        return [row.seq for row, _ in auditor.get(f"/audit/?{query}").context["rows"]]

    assert (listed(""), listed("q=c2"), listed("type=response")) == ([7], [6, 5, 4], [10, 6, 3])
    assert listed("show=all&until=2020-01-01") == listed("actor=user:nobody") == []
    assert listed("since=2020-01-01") == listed("since=2020-01-01&until=2999-01-01") == [7]
    with CaptureQueriesContext(connection) as short:
        assert "hello from" not in auditor.get("/audit/?show=all").text
    record(*(step for number in range(40) for step in turn(f"c{number}")))
    with CaptureQueriesContext(connection) as long:
        auditor.get("/audit/?show=all")
    assert len(long) <= len(short)


def test_reading_a_row_is_recorded_and_its_text_stays_text(started, client_as):
    record(*turn("c3", text="<script>\0\ud800"))
    page = client_as("auditor").get("/audit/rows/11/").text
    assert "&lt;script&gt;\ufffd\ufffd" in page
    assert [(s.actor, s.customer_ref) for s in audited("audit_row_viewed")] == [("user:auditor", "c3")]


def test_a_row_links_to_its_release_and_its_turn(started, client_as):
    record(replace(turn("c3")[0], release="a" * 64, labels={"channel": "", "blocked": True}))
    page = client_as("auditor").get("/audit/rows/11/").text
    assert f'href="/changes/releases/named/{"a" * 64}/"' in page
    assert '/#turn-1"' in page
    assert ("<dd>Yes</dd>" in page, "<dt>Channel" in page) == (True, False)


def test_a_row_whose_damage_was_acknowledged_is_not_shown_as_vouched_for(started, client_as):
    Tamper(server_log().store).replace(5, "header", "get_dues", "pay_dues")
    assert zolva("audit", "acknowledge", "--reason", "A bad disk").exit_code == 0
    auditor = client_as("auditor")
    for seq, damaged in ((5, True), (2, False)):
        page = auditor.get(f"/audit/rows/{seq}/").text
        assert ("on record as damaged" in page, "Under a signed checkpoint" in page) == (damaged, not damaged)


def test_a_command_starts_without_the_libraries_that_only_requests_need(tmp_path):
    """They would take a sixth of the memory that verification is allowed."""
    script = (
        "import sys, zolva.cli; zolva.cli.setup_django(False); "
        "import audit_app.verification; print(*sys.modules)"
    )
    environment = {**os.environ, "ZOLVA_DATA_DIR": str(tmp_path), "DATABASE_URL": ""}
    started = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True)
    assert not {b"rest_framework.fields", b"drf_spectacular.openapi"} & set(started.stdout.split())


def test_the_activity_search_ignores_letter_case_and_names_a_reversed_period(started, client_as):
    auditor = client_as("auditor")
    assert [row.seq for row, _ in auditor.get("/audit/?q=C2").context["rows"]] == [6, 5, 4]
    assert "Swap the two dates" in auditor.get("/audit/?since=2026-02-01&until=2026-01-01").text
