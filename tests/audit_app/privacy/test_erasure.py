"""Erasure by each door, legal holds, retention and encryption."""

import asyncio
import json
from dataclasses import replace
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from agents_app.conversations.models import Conversation
from audit_app import registry, tasks
from audit_app.chain import server_log
from audit_app.models import EvidencePack, LegalHold
from audit_app.privacy import compaction, erasure, holds, retention
from audit_app.services import record
from audit_app.tasks import request_pack
from tests.support.accounts import audited
from tests.support.audit import Tamper, chat, database_bytes, run_tasks, served, turn
from tests.support.cli import zolva
from tests.support.desk import asks_for_person
from tests.support.server import db, say

ERASE = "/audit/privacy/erase/?kind=customer&name=c1"


@pytest.fixture
def model(live_bank):
    model = live_bank(files={"zolva.yaml": "retention: { conversations_days: 30 }\n"})
    chat(model.key, ("c1", "a", "first secret"), ("c1", "b", "second secret"), ("c2", "c", "third secret"))
    return model


def left():
    """The conversations that remain, which the transcripts and the log must agree on."""
    kept = set(Conversation.objects.values_list("session_id", flat=True))
    assert kept == {row.step.session_id for row in server_log().rows(types="user_msg") if not row.erased}
    return "".join(sorted(kept))


@pytest.fixture
def days_pass(monkeypatch):
    real = timezone.now
    return lambda days: monkeypatch.setattr(timezone, "now", lambda: real() + timedelta(days=days))


def test_the_api_erases_a_customer_says_what_it_cannot_reach_and_may_be_repeated(model, api_client):
    client = api_client("privacy", name="dpo")
    first = client.post("/api/v1/customers/c1/erase", {"reason": "Request 12 from c1"}).json()
    again = client.post("/api/v1/customers/c1/erase").json()
    assert (first["found"], first["erased"]["conversations"], left()) == (True, 2, "c")
    assert "Backups" in first["out_of_reach"][0]
    assert (again["found"], again["audit_row"], set(again["erased"].values())) == (False, None, {0})
    [step] = audited("subject_erased")
    assert (step.actor, step.customer_ref, step.data["reason"]) == (
        "key:dpo",
        None,
        "Request 12 from [erased]",
    )


def test_a_reference_may_hold_slashes_and_bad_ones_are_refused(model, api_client):
    chat(model.key, ("in/42 é", "d", "hello"))
    client = api_client("privacy")
    assert client.post("/api/v1/customers/in%2F42%20%C3%A9/erase").json()["found"]
    assert client.post("/api/v1/customers/c%001/erase").status_code == 400
    assert client.post(f"/api/v1/customers/{'c' * 400}/erase").status_code == 400
    assert client.post("/api/v1/customers/c1/erase", {"reason": ["x"]}).status_code == 400
    assert left() == "abc"


def test_the_command_erases_one_conversation_and_the_pack_that_held_it(model):
    request_pack(customer_ref="c1", actor="user:ana")
    request_pack(customer_ref="c2", actor="user:ana")
    assert zolva("audit", "erase").exit_code == 2
    assert zolva("audit", "erase", "--customer", "c1", "--conversation", "a").exit_code == 2
    assert "nothing was erased" in zolva("audit", "erase", "--customer", "C1").stdout
    assert json.loads(zolva("audit", "erase", "--conversation", "a", "--json").stdout)["found"]
    assert (left(), [pack.customer_ref for pack in EvidencePack.objects.all()]) == ("bc", ["c2"])


def test_the_console_erases_only_once_the_reference_is_typed_again(files, model, client_as):
    officer, asked = client_as("compliance"), {"reason": "Request 12", "confirm": "c1"}
    assert officer.get(ERASE).context["subject"].session_ids == ("a", "b")
    assert client_as("auditor").post(ERASE, asked).status_code == 403
    mistyped = officer.post(ERASE, {**asked, "confirm": "c2"})
    assert (mistyped.status_code, "Request 12" in mistyped.text, left()) == (422, True, "abc")
    receipt = officer.post(ERASE, asked, follow=True)
    assert ("Transcripts", 2) in receipt.context["erased"]
    assert ("have been compacted" in receipt.text, left()) == (True, "c")


def test_if_one_app_fails_nothing_is_erased(model, monkeypatch):
    broken = registry.PersonalDataStore("broken", "Broken", erase=lambda subject: 1 // 0)
    monkeypatch.setattr(
        registry, "_personal_data_stores", {"broken": broken, **registry._personal_data_stores}
    )
    with pytest.raises(ZeroDivisionError):
        erasure.erase(customer_ref="c1", actor="user:ana")
    assert (left(), audited("erasure", "subject_erased")) == ("abc", [])


def test_a_turn_under_way_stores_nothing_once_its_customer_is_erased(files, model):
    async def scenario(client):
        model.gate, asked = asyncio.Event(), len(model.seen)
        answer = asyncio.create_task(say(client, "late secret", "a"))
        await model.asked(asked + 1)
        await db(lambda: erasure.erase(customer_ref="c1", actor="user:ana"))
        model.gate.set()
        return await answer

    assert "late secret" not in served(model.key, scenario).text
    assert (left(), b"late secret" in database_bytes()) == ("c", False)


def test_erasing_and_compacting_beside_live_traffic_costs_no_other_customer_a_turn(files, model):
    async def scenario(client):
        async def talk(number):
            return [await say(client, "hi", f"s{number}", customer_ref=f"k{number}") for _ in range(6)]

        erasures = [client.post(f"/api/v1/customers/{ref}/erase") for ref in ("c1", "c2", "c1")]
        return await asyncio.gather(asyncio.gather(*erasures), *map(talk, range(8)))

    receipts, *talks = served(model.key, scenario)
    assert sorted(receipt.json()["found"] for receipt in receipts) == [False, True, True]
    assert [receipt.json()["files_detail"] for receipt in receipts] == [""] * 3
    assert {answer.json()["status"] for answers in talks for answer in answers} == {"answered"}
    assert (b" secret" in database_bytes(), zolva("audit", "verify").exit_code) == (False, 0)


@pytest.mark.parametrize("on", [("--customer", "c1"), ("--conversation", "b")])
def test_a_hold_blocks_every_door_until_the_last_one_is_released(model, api_client, client_as, on):
    for matter in ("Case 1", "Case 2"):
        assert zolva("audit", "hold", *on, "--reason", matter).exit_code == 0
    first, second = (hold["id"] for hold in json.loads(zolva("audit", "holds", "--json").stdout))
    assert zolva("audit", "release-hold", first).exit_code == 0
    client, officer = api_client("privacy"), client_as("compliance")
    refused = client.post("/api/v1/customers/c1/erase")
    assert (refused.status_code, refused.json()["holds"]) == (409, [second])
    assert "legal hold" in zolva("audit", "erase", "--conversation", "b").stderr
    assert "Case 2" in officer.post(ERASE, {"reason": "x", "confirm": "c1"}).text
    assert (client.post("/api/v1/customers/c2/erase").status_code, left()) == (200, "ab")
    officer.post(f"/audit/privacy/holds/{second}/release/")
    assert zolva("audit", "release-hold", second).exit_code == 1
    assert (client.post("/api/v1/customers/c1/erase").status_code, left()) == (200, "")
    assert len(audited("hold_placed", "hold_released")) == 4


def test_a_hold_needs_a_reason_and_warns_of_a_name_that_nothing_has(model, client_as):
    officer, new = client_as("compliance"), "/audit/privacy/holds/new/"
    assert officer.post(new, {"kind": "customer", "name": "c1", "reason": " "}).status_code == 422
    assert not LegalHold.objects.exists()
    for name, warned in (("c1", False), ("c11", True)):
        page = officer.post(new, {"kind": "customer", "name": name, "reason": "Case 1"}, follow=True)
        assert ("Check its spelling" in page.text) == warned


def test_retention_erases_what_is_old_but_not_what_is_held_or_waits_for_a_person(
    files, model, days_pass, monkeypatch
):
    monkeypatch.setattr(retention, "BATCH", 2)
    model.script.append(asks_for_person())
    chat(model.key, ("c3", "d", "help"), ("c4", "e", "hello"))
    hold = holds.place(customer_ref="c2", reason="Case 1", actor="user:ana")
    days_pass(29)
    assert retention.apply(actor="system") == retention.RetentionResult(30)
    record(*(replace(step, at=timezone.now()) for step in turn("c1", "b")))
    record(
        replace(turn("c1", "a")[0], type="transcript_viewed", at=timezone.now()), about=Conversation.objects
    )
    days_pass(31)
    assert "Would erase 2 conversation(s)" in zolva("audit", "retention", "--dry-run").stdout
    assert left() == "abcde"
    assert retention.apply(actor="system") == retention.RetentionResult(30, erased=2, held=1, in_use=1)
    assert left() == "bcd"
    holds.release(hold_id=hold.pk, actor="user:ana")
    assert zolva("audit", "retention").exit_code == 0
    assert (left(), server_log().id_of("customer", "c2")) == ("bd", None)
    assert [text for text in (b"first secret", b"third secret") if text in database_bytes()] == []
    assert zolva("audit", "verify").exit_code == 0


def test_retention_does_not_erase_the_damage_in_a_broken_log(model, days_pass):
    Tamper(server_log().store).replace(next(server_log().headers(session_id="a")).seq, "body", "first", "x")
    assert zolva("audit", "verify").exit_code == 1
    days_pass(31)
    tasks.tidy.call()
    assert ("acknowledged" in zolva("audit", "retention").stderr, left()) == (True, "abc")


def test_with_no_period_nothing_is_ever_erased(live_bank, days_pass):
    chat(live_bank().key, ("c1", "a", "hello"))
    days_pass(40_000)
    assert ("sets no retention" in zolva("audit", "retention").stdout, left()) == (True, "a")


def test_however_many_replicas_ask_the_server_tidies_once_an_hour(files, model, days_pass):
    request_pack(customer_ref="c1", actor="user:ana")
    for days, remaining in ((8, "abc"), (31, "")):
        run_tasks()
        days_pass(days)
        tasks.schedule()
        tasks.schedule()
        assert DBTaskResult.objects.ready().count() == 1
        run_tasks()
        assert (left(), EvidencePack.objects.count(), compaction.pending()) == (remaining, 0, False)


def test_a_large_database_is_compacted_only_when_asked_and_says_so_until_then(
    files, model, settings, client_as
):
    settings.ZOLVA_COMPACT_MB = 0
    result = zolva("audit", "erase", "--customer", "c1")
    assert (result.exit_code, "zolva audit compact" in result.stderr, left()) == (0, True, "c")
    officer = client_as("compliance")
    assert "Traces of erased text" in officer.get("/audit/privacy/").text
    officer.post("/audit/privacy/compact/")
    run_tasks()
    assert "Traces of erased text" not in officer.get("/audit/privacy/").text
    assert b"first secret" not in database_bytes()


def test_a_compaction_that_fails_is_reported_and_made_up_for(files, model, monkeypatch):
    def disk_full(*arguments):
        raise OperationalError("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(compaction, "_empty_write_ahead_log", disk_full)
        patch.setattr(compaction, "_rewrite_tables", disk_full)
        told = erasure.erase(customer_ref="c1", actor="user:ana").as_json()
    assert (told["files_compacted"], "the disk is full" in told["files_detail"], left()) == (False, True, "c")
    tasks.tidy.call()
    assert (compaction.pending(), b"first secret" in database_bytes()) == (False, False)


def test_old_text_is_brought_under_a_new_key_and_the_old_key_can_then_go(files, model, data_key, api_client):
    erasure.erase(session_id="b", actor="user:ana")
    assert "Set ZOLVA_DATA_KEY first" in zolva("audit", "encrypt").stderr
    assert b"first secret" in database_bytes()
    for keys in (["a"], ["b", "a"]):
        data_key(*keys)
        assert zolva("audit", "encrypt").exit_code == 0
        assert b"first secret" not in database_bytes()
    data_key("b")
    assert zolva("audit", "encrypt").stdout == "Encrypted 0 value(s).\n"
    assert api_client("chat").get("/api/v1/sessions/a").json()["messages"][0]["text"] == "first secret"
    assert zolva("audit", "verify").exit_code == 0
    data_key("a")
    assert "does not hold that key" in zolva("audit", "encrypt").stderr
