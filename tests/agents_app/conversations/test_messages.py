import asyncio
import json
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from agents_app.conversations.hooks import TurnHooks, turn_hooks
from agents_app.conversations.models import Conversation, Entry, Turn
from agents_app.conversations.scheduler import TurnScheduler, scheduler
from agents_app.releases import services as releases
from agents_app.server import database
from audit_app.chain import server_log
from tests.support.bank import bank_files, calls, ran, says
from tests.support.desk import Model
from tests.support.server import db, eventually, publish, running, say
from zolva import BLOCKED_MESSAGE
from zolva.bridge.fake import FakeAdapter

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def model(tmp_path):
    publish(bank_files(), tmp_path, adapter=(adapter := Model()))
    return adapter


@pytest.fixture
def key(api_key):
    return api_key("chat")


def steps():
    return [row.step for row in server_log().rows(session_id="s1")]


async def test_a_message_is_answered_through_a_tool_and_every_step_is_audited(model, key, tmp_path):
    model.script = [calls("get_dues"), says("You owe 4,200.")]
    async with running(key) as client:
        answer = await say(client, "what do I owe?")
        session = (await client.get("/api/v1/sessions/s1")).json()
    assert answer.json() == {
        "status": "answered",
        "reply": "You owe 4,200.",
        "agent": "support",
        "session_id": "s1",
        "turn_id": 1,
        "ticket_id": None,
    }
    assert ran(tmp_path) == ["get_dues c1"]
    assert (session["state"], session["agent"]) == ("active", "support")
    assert [(m["role"], m["text"]) for m in session["messages"]] == [
        ("user", "what do I owe?"),
        ("assistant", "You owe 4,200."),
    ]
    recorded = await db(steps)
    assert " ".join(step.type for step in recorded) == (
        "user_msg model_call model_result tool_call tool_result model_call model_result response"
    )
    assert len({step.release for step in recorded}) == 1 and len(recorded[0].release) == 64
    assert await db(lambda: bool(server_log().verify()))


async def test_a_repeated_idempotency_key_gets_the_first_answer_and_runs_nothing(model, key):
    async with running(key) as client:
        together = await asyncio.gather(*(say(client, "hi", key="k1") for _ in range(5)))
        later = await say(client, "hi", key="k1")
        other_body = await say(client, "bye", key="k1")
        other_session = await say(client, "hi", "s2", key="k1")
    assert [answer.json() for answer in together] == [later.json()] * 5
    assert later.json()["reply"] == "echo hi" and len(model.seen) == 1
    assert (other_body.status_code, other_session.status_code) == (409, 409)


async def test_another_customers_session_is_refused(model, key):
    async with running(key) as client:
        await say(client, "hi")
        same, other = await say(client, "again"), await say(client, "again", customer_ref="c2")
    assert (same.status_code, other.status_code) == (200, 409)
    assert other.headers["content-type"] == "application/problem+json"
    assert await db(Turn.objects.count) == 2


async def test_messages_on_one_conversation_run_one_after_the_other_in_order(model, key):
    model.gate.clear()
    async with running(key) as client:
        pending = []
        for number in range(3):
            pending.append(asyncio.create_task(say(client, f"m{number}")))
            await eventually(lambda n=number: db(lambda: Turn.objects.count() > n))
        waiting = (await client.get("/api/v1/sessions/s1")).json()["messages"]
        assert [message["text"] for message in waiting] == ["m0", "m1", "m2"]
        assert len(model.seen) == 1
        model.gate.set()
        answers = [answer.json() for answer in await asyncio.gather(*pending)]
    assert [(a["turn_id"], a["reply"]) for a in answers] == [(1, "echo m0"), (2, "echo m1"), (3, "echo m2")]
    assert [m.content for m in model.seen[-1]] == ["m0", "echo m0", "m1", "echo m1", "m2"]


async def test_a_turn_goes_on_when_its_client_hangs_up(model, key):
    model.gate.clear()
    async with running(key) as client:
        request = asyncio.create_task(say(client, "hi"))
        await model.asked()
        request.cancel()
        model.gate.set()
        await scheduler().idle()
        session = (await client.get("/api/v1/sessions/s1")).json()
    assert session["messages"][-1]["text"] == "echo hi"


@pytest.mark.parametrize(
    ("body", "names"),
    [
        ({"session_id": None, "text": "hi"}, "session_id"),
        ({"session_id": "", "text": "hi"}, "session_id"),
        ({"session_id": " ", "text": "hi"}, "session_id"),
        ({"session_id": "a\x00b", "text": "hi"}, "session_id"),
        ({"session_id": "s", "text": " \n"}, "text"),
        ({"session_id": "s", "text": "x" * 16_001}, "ZOLVA_LIMIT_MESSAGE_CHARS"),
        ({"session_id": "s", "text": "hi", "customer": "c1"}, "customer"),
        ({"session_id": "s", "text": "hi", "timezone": "Asia/Kolkatta"}, "timezone"),
        ({"session_id": "s", "text": "\ud800"}, "JSON"),
        ([], "body"),
    ],
)
async def test_a_bad_body_is_refused_with_its_cause_and_nothing_is_stored(model, key, body, names):
    async with running(key) as client:
        answer = await client.post("/api/v1/agents/support/messages", content=json.dumps(body))
    assert answer.status_code == 400 and names in answer.json()["detail"]
    assert await db(Conversation.objects.count) == 0


async def test_nul_in_a_message_is_cleaned_and_the_chain_verifies(model, key):
    async with running(key) as client:
        assert (await say(client, "a\x00b")).json()["reply"] == "echo a\ufffdb"
    assert await db(lambda: bool(server_log().verify()))


async def test_the_route_checks_key_scope_agent_method_size_and_nesting(model, key, api_key):
    reader, url = await db(lambda: api_key("read", name="reader")), "/api/v1/agents/support/messages"
    async with running(key) as client:
        for token, status in [(key, 200), ("wrong", 401), (reader, 403)]:
            headers = {"Authorization": f"Bearer {token}"}
            answer = await client.post(url, json={"session_id": "s", "text": "hi"}, headers=headers)
            assert answer.status_code == status
        misspelt = await say(client, "hi", agent="suport")
        assert misspelt.status_code == 404 and "'support'" in misspelt.json()["detail"]
        assert (await client.get(url)).status_code == 405
        assert (await client.post(url, content=b" " * 1_000_001)).status_code == 413
        assert (await client.post(url, content=b"[" * 100_000)).status_code == 400
        assert (await client.post(url, data={"text": "hi"})).status_code == 415
        assert (await client.get("/api/v1/sessions/nobody")).status_code == 404


@pytest.mark.parametrize(("limit", "second"), [("WAITING_MESSAGES", "s1"), ("TURNS_IN_FLIGHT", "s2")])
async def test_past_a_limit_on_waiting_work_the_answer_is_429(key, tmp_path, monkeypatch, limit, second):
    monkeypatch.setenv(f"ZOLVA_LIMIT_{limit}", "1" if limit == "WAITING_MESSAGES" else "2")
    model = Model()
    await db(lambda: publish(bank_files(), tmp_path, adapter=model))
    model.gate.clear()
    async with running(key, jobs=False) as client:
        pending = [asyncio.create_task(say(client, "one"))]
        await model.asked()
        pending.append(asyncio.create_task(say(client, "two", second)))
        await eventually(lambda: db(lambda: Turn.objects.count() == 2))
        refused = await say(client, "three")
        model.gate.set()
        assert [answer.status_code for answer in await asyncio.gather(*pending)] == [200, 200]
    assert refused.status_code == 429 and refused.headers["retry-after"] and limit in refused.json()["detail"]


async def test_when_the_audit_log_cannot_be_written_no_tool_runs_and_the_caller_gets_503(
    model, key, tmp_path, monkeypatch
):
    def broken(*steps):
        raise OperationalError("disk full")

    monkeypatch.setattr(database, "record", broken)
    model.script = [calls("pay", amount=5)]
    async with running(key) as client:
        with_tool, without = await say(client, "pay"), await say(client, "hi", "s2")
    assert (with_tool.status_code, without.status_code) == (503, 503)
    assert ran(tmp_path) == [] and await db(Entry.objects.count) == 0


async def test_one_bad_write_in_a_group_fails_alone(model, key, monkeypatch):
    def poison(conversation, batch):
        if conversation.session_id == "s3":
            raise RuntimeError

    monkeypatch.setitem(turn_hooks.entries, "test", TurnHooks(on_commit=poison))
    model.gate.clear()
    async with running(key) as client:
        pending = asyncio.gather(*(say(client, "hi", f"s{number}") for number in range(8)))
        await model.asked(8)
        model.gate.set()
        assert [answer.status_code for answer in await pending] == [200, 200, 200, 503, 200, 200, 200, 200]
    assert await db(Entry.objects.count) == 14
    assert await db(lambda: bool(server_log().verify()))


async def test_a_turn_whose_lease_ran_out_is_handed_over_and_its_old_holder_can_do_nothing(
    model, key, tmp_path
):
    model.gate.clear()
    model.script = [calls("pay", amount=5)]
    async with running(key, jobs=False) as client:
        stalled = asyncio.create_task(say(client, "pay", key="k"))
        await model.asked()
        await db(lambda: Conversation.objects.update(lease_until=timezone.now() - timedelta(seconds=1)))
        await (other := TurnScheduler()).sweep()
        await other.idle()
        model.gate.set()
        assert (await stalled).status_code == 503
        again = (await say(client, "pay", key="k")).json()
    assert (again["status"], again["reply"], ran(tmp_path)) == ("escalated", BLOCKED_MESSAGE, [])
    recorded = await db(steps)
    assert [step.data["text"] for step in recorded if step.type == "user_msg"] == ["pay"]
    assert [step.labels["reason"] for step in recorded if step.type == "handover"] == ["interrupted"]


async def test_a_heartbeat_keeps_a_long_turns_lease(model, key):
    model.gate.clear()
    async with running(key, jobs=False) as client:
        slow = asyncio.create_task(say(client, "hi"))
        await model.asked()
        await db(lambda: Conversation.objects.update(lease_until=timezone.now() - timedelta(seconds=1)))
        await scheduler().heartbeat()
        await TurnScheduler().sweep()
        model.gate.set()
        assert (await slow).json()["status"] == "answered"


async def test_a_message_that_races_a_hand_back_is_still_answered(model, key):
    model.gate.clear()
    model.script = [says("a draft"), says("hello")]
    async with running(key) as client:
        slow = asyncio.create_task(say(client, "hi"))
        await model.asked()
        await db(lambda: Conversation.objects.update(takeovers=1))
        model.gate.set()
        assert (await slow).json()["status"] == "with_human"
        await scheduler().idle()
        session = (await client.get("/api/v1/sessions/s1")).json()
    assert [message["text"] for message in session["messages"]] == ["hi", "hello"]
    assert [step.type for step in await db(steps)].count("draft_dropped") == 1


async def test_a_turn_in_flight_finishes_on_its_own_release(model, key, tmp_path):
    model.gate.clear()
    async with running(key) as client:
        slow = asyncio.create_task(say(client, "one"))
        await model.asked()
        changed = bank_files(files={"agents/support.md": "Be brief.\n"})
        newer = await db(lambda: publish(changed, tmp_path, adapter=FakeAdapter([says("brief")])))
        model.gate.set()
        assert (await slow).json()["reply"] == "echo one"
        assert (await say(client, "two")).json()["reply"] == "brief"
    assert {(step.turn, step.release == newer.release_id) for step in await db(steps)} == {
        (1, False),
        (2, True),
    }


async def test_a_paused_agent_sends_its_traffic_to_a_person(model, key):
    async with running(key) as client:
        await db(lambda: releases.pause_agent(agent="support", reason="review", actor="user:amy"))
        paused = await say(client, "hi")
        await db(lambda: releases.unpause_agent(agent="support", actor="user:amy"))
        resumed = await say(client, "hi", "s2")
    assert (paused.json()["status"], resumed.json()["status"], len(model.seen)) == (
        "escalated",
        "answered",
        1,
    )
