"""On the server, all damage is listed, acknowledged as listed, and marked wherever rows are read."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from audit_app import jobs
from audit_app.chain import server_log
from audit_app.compliance.facts import Facts
from audit_app.compliance.report import compile_report
from audit_app.engine.evidence import verify
from audit_app.engine.rows import leaf_hash
from audit_app.engine.steps import Step
from audit_app.privacy.encryption import encrypt_all
from audit_app.services import record
from audit_app.status import chain_status
from tests.support.audit import Tamper, history, turn
from tests.support.cli import zolva
from zolva import scorecard

INTEGRITY = "/audit/integrity/"


@pytest.fixture
def tamper(site):
    record(*history())
    jobs.start()
    return Tamper(server_log().store)


def tick(seconds):
    jobs.tick(timezone.now() + timedelta(seconds=seconds))


def acknowledge():
    return zolva("audit", "acknowledge", "--reason", "A bad disk")


def listed():
    return [(fault.code, fault.row) for fault in chain_status().faults]


def test_the_screen_the_api_and_the_command_list_all_damage_and_what_is_done_while_red(
    tamper, client_as, api_client
):
    tamper.replace(2, "header", "get_dues", "pay_dues")
    tamper.delete(5)
    tick(40)
    assert listed() == [("row_edited", 2), ("row_missing", 5)]
    tamper.set(8, "body", "other")
    tick(80)
    status = api_client("read").get("/api/v1/audit/status").json()
    assert (status["fault"]["row"], [fault["row"] for fault in status["faults"]]) == (2, [2, 5, 8])
    for told in (client_as("auditor").get(INTEGRITY).text, zolva("audit", "verify").stdout):
        assert all(words in told for words in ("Row 2 was edited", "Row 5 is missing", "Row 8 was edited"))


def test_the_button_lists_the_damage_again_while_red(tamper, client_as):
    tamper.delete(5)
    tick(40)
    tamper.set(8, "body", "other")
    page = client_as("admin").post("/audit/verify/", follow=True).text
    assert "Row 8 was edited" in page
    assert "Checking every row" not in page


def test_rows_that_are_cut_while_red_are_listed_although_none_was_signed(tamper):
    tamper.delete(5)
    tick(40)
    record(*turn("c3"))
    tick(80)
    tamper.delete(13, 14)
    tick(120)
    record(*turn("c4"))
    tick(160)
    assert listed() == [("row_missing", 5), ("tail_cut", 13)]


@pytest.mark.parametrize("signed", [False, True])
def test_a_cut_is_listed_as_a_cut_when_another_fault_is_found_first(tamper, signed):
    record(*turn("c3"))
    tick(61 if signed else 4)
    tamper.set(3, "body", "other")
    tamper.delete(13)
    tick(65 if signed else 8)
    assert listed() == [("payload_edited", 3), ("tail_cut", 13)]


def test_a_page_from_before_more_damage_acknowledges_nothing_and_keeps_the_reason(tamper, client_as):
    admin = client_as("admin")
    tamper.delete(5)
    tick(40)
    old = admin.get(INTEGRITY).context["chain"].fingerprint
    tamper.set(8, "body", "other")
    tick(80)
    refused = admin.post(INTEGRITY, {"reason": "A bad disk", "fingerprint": old})
    assert (refused.status_code, chain_status().state) == (422, "red")
    assert all(words in refused.text for words in ("Nothing was acknowledged", "Row 8 was", "A bad disk"))
    new = refused.context["chain"].fingerprint
    assert f'value="{new}"' in refused.text
    admin.post(INTEGRITY, {"reason": "A bad disk", "fingerprint": new})
    assert (chain_status().state, server_log().verify().damaged) == ("green", ((5, 5), (8, 8)))


def test_the_command_stops_once_at_damage_that_verify_did_not_print(tamper):
    tamper.delete(5)
    zolva("audit", "verify")
    tamper.set(8, "body", "other")
    tick(40)
    refused = acknowledge()
    assert (refused.exit_code, "Row 8 was edited" in refused.stderr) == (1, True)
    assert (acknowledge().exit_code, chain_status().state) == (0, "green")


def test_the_badge_turns_red_when_an_acknowledged_row_is_changed_but_not_when_it_is_encrypted(
    tamper, data_key
):
    tamper.set(3, "body", "other")
    acknowledge()
    data_key("k")
    encrypt_all(actor="system")
    tick(40)
    assert chain_status().state == "green"
    tamper.set(3, "body", "yet another")
    tick(80)
    assert listed() == [("changed_again", 3)]


@pytest.mark.parametrize("acknowledged", [False, True])
def test_activity_marks_a_missing_row_and_a_damaged_one(tamper, client_as, acknowledged):
    auditor = client_as("auditor")
    tamper.replace(2, "header", "get_dues", "pay_dues")
    tamper.delete(5)
    acknowledge() if acknowledged else tick(40)
    for query in ("show=all", "q=c2"):
        assert "Row 5 is missing or damaged" in auditor.get(f"/audit/?{query}").text
    assert "Rows 2, 5 are missing or damaged" in auditor.get("/audit/?q=nobody").text
    assert auditor.get("/audit/?show=all").text.count(">Damaged<") == 1
    assert "Row 5 is missing" in auditor.get("/audit/rows/5/").text
    assert "is missing" not in auditor.get("/audit/rows/500/").text


def test_a_cut_stays_marked_after_its_numbers_are_used_again_and_after_a_later_break(tamper, client_as):
    tamper.delete(9, 10)
    tick(4)
    record(*turn("c3"))
    acknowledge()
    tamper.delete(2)
    acknowledge()
    page = client_as("auditor").get("/audit/?show=all").text
    assert ("cut off after row 8" in page, ">Rewritten<" in page) == (True, False)


def test_a_pack_marks_the_gap_in_its_conversation_and_a_cut(tamper, tmp_path):
    tamper.delete(5)
    tamper.delete(10)
    acknowledge()
    zolva("audit", "evidence", "--customer", "c2", tmp_path / "pack.zip")
    files = verify.read(tmp_path / "pack.zip")
    report = files["report.html"].decode()
    assert report.index("Row 4<") < report.index("Row 5 is missing or damaged") < report.index("Row 6<")
    assert "cut off after row 9" in report
    assert "cut off: [[10, 10]]" in verify.verify(files)


@pytest.fixture
def rated(tamper):
    """Row 11 is a thumbs up, under a checkpoint of its own."""
    record(Step("feedback", "s-c2", "support", turn=1, labels={"signal": "thumbs_up"}))
    zolva("audit", "checkpoint")


def figures(*options):
    return json.loads(zolva("scorecard", "--json", *options).stdout)


@pytest.mark.parametrize("hashed_again", [False, True])
def test_the_scorecard_leaves_a_forged_rating_out_and_says_so(
    rated, tamper, client_as, api_client, hashed_again
):
    tamper.replace(11, "header", "thumbs_up", "thumbs_down")
    if hashed_again:
        tamper.set(11, "hash", leaf_hash(tamper.get(11, "header")).hex())
    auditor = client_as("auditor")
    zolva("audit", "verify")
    assert figures()["figures"]["thumbs_down"]["count"] == 1
    assert "audit log is broken" in auditor.get("/scorecard/").text
    acknowledge()
    api = api_client("read").get("/api/v1/scorecard").json()
    for card in (api, figures(), figures("--rebuild"), scorecard(server_log()).as_json()):
        assert (card["figures"]["thumbs_down"]["count"], card["rows_left_out"]) == (0, 1)
        assert card["conversations"] == 3
    assert "1 damaged or missing" in zolva("scorecard").stdout
    for path in ("/", "/scorecard/"):
        assert "1 damaged or missing audit row" in auditor.get(path).text
    assert auditor.get("/scorecard/export.csv").text.splitlines()[1].endswith(",1")


def test_the_compliance_report_leaves_damaged_rows_out_and_says_so(tamper, client_as):
    tamper.set(2, "type", "agent_paused")
    tamper.replace(6, "header", '"labels":{}', '"labels":{"source":"model"}')
    acknowledge()
    report = compile_report().as_json()
    controls = {control["id"]: control for control in report["controls"]}
    assert (controls["agents_stoppable"]["status"], report["rows_left_out"]) == ("missing", 2)
    assert Facts(timezone.now(), 90, None, True, "", 1, 2).replies == []
    assert "2 damaged or missing" in controls["log_intact"]["detail"]
    assert "2 damaged or missing" in client_as("auditor").get("/audit/compliance/").text
