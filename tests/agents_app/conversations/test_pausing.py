"""Pausing or removing an agent in the middle of a conversation, on a replica that was told nothing."""

import asyncio
from functools import partial

import pytest
from django.urls import reverse

from agents_app.releases import live
from agents_app.releases.models import AgentPause
from tests.support.accounts import audited, signed_in
from tests.support.bank import bank_files, calls, ran, says, tool_call
from tests.support.desk import Model, act, seen, settled, ticket, tickets
from tests.support.server import db, eventually, publish, running, say
from zolva.bridge import LLMResponse

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "paused_agents", frozenset)  # The pause is made on another replica.
    publish(bank_files(), tmp_path, adapter=(adapter := Model()))
    return adapter


@pytest.fixture
def key(api_key):
    return api_key("chat", "desk")


def pause(agent="support"):
    return db(partial(AgentPause.objects.create, agent=agent, actor="user:amy"))


async def paused_while_thinking(client, model, agent="support"):
    model.gate.clear()
    answer = asyncio.create_task(say(client, "hello"))
    await model.asked()
    await pause(agent)
    model.gate.set()
    return (await answer).json()


async def reasons(client):
    return [each["reason"] for each in await tickets(client, status="open")]


@pytest.mark.parametrize(
    "thought",
    [
        calls("pay", amount=50),
        calls("refund", amount=50),
        calls("handoff", to="hardship", reason="They lost their job"),
        says("Your rate is 0%."),
    ],
    ids=["a payment", "a request for approval", "a handoff", "a reply"],
)
async def test_what_an_agent_was_thinking_when_it_was_paused_is_not_done(model, key, tmp_path, thought):
    model.script = [thought]
    async with running(key) as client:
        answer = await paused_while_thinking(client, model)
        assert (answer["status"], answer["agent"]) == ("escalated", "support")
        assert await reasons(client) == ["agent_paused"]
        assert (await ticket(client, answer["ticket_id"]))["blocked_text"] == (thought.text or None)
        assert "0%" not in str(await seen(client))
    assert ran(tmp_path) == []
    assert [row.labels["source"] for row in await db(partial(audited, "response"))] == ["notice"]


async def test_pausing_another_agent_stops_nothing(model, key, tmp_path):
    model.script = [calls("pay", amount=50), says("Paid.")]
    async with running(key) as client:
        assert (await paused_while_thinking(client, model, "hardship"))["reply"] == "Paid."
    assert ran(tmp_path) == ["pay c1 50"]


async def test_an_agent_that_is_paused_does_not_answer_after_a_handoff(model, key):
    model.script = [calls("handoff", to="hardship", reason="They lost their job"), says("Your rate is 0%.")]
    async with running(key) as client:
        answer = await paused_while_thinking(client, model, "hardship")
        assert (answer["status"], answer["agent"]) == ("escalated", "hardship")
        assert await reasons(client) == ["agent_paused"]


async def test_a_pause_between_two_calls_of_one_reply_stops_the_second(model, key, tmp_path):
    model.script = [LLMResponse(tool_calls=[tool_call("pay", amount=1), tool_call("pay", amount=2)])]
    (hold := tmp_path / "hold").touch()
    async with running(key) as client:
        answer = asyncio.create_task(say(client, "pay both"))
        await eventually(lambda: asyncio.to_thread(ran, tmp_path))
        await pause()
        hold.unlink()
        await answer
        assert await reasons(client) == ["agent_paused"]
    assert ran(tmp_path) == ["pay c1 1"]
    assert [row.labels["outcome"] for row in await db(partial(audited, "tool_result"))] == ["ok", "not_run"]


async def test_a_pause_while_the_judge_reads_a_reply_stops_the_reply(model, key, tmp_path):
    class PausingJudge:
        async def complete(self, *, model, system, messages, tools=()):
            if "support agent" in system:
                return says("Your rate is 0%.")
            await pause()
            return says("PASS")

    files = bank_files(policy="post:\n  - never: [threats]\n")
    await db(partial(publish, files, tmp_path, adapter=PausingJudge()))
    async with running(key) as client:
        assert "0%" not in (await say(client, "hello")).json()["reply"]
        assert await reasons(client) == ["agent_paused"]


async def test_a_call_approved_during_a_pause_keeps_its_approval_and_later_runs_once(model, key, tmp_path):
    model.script = [calls("refund", amount=50)]
    async with running(key) as client:
        approval = (await say(client, "refund me")).json()["ticket_id"]
        await pause()
        for _ in range(2):
            assert (await act(client, approval, "approve")).status_code == 200
            await settled()
            assert ran(tmp_path) == []
            assert sorted(await reasons(client)) == ["agent_paused", "approval_needed"]
        page = await db(lambda: signed_in("admin").get(reverse("desk:ticket", args=[approval])))
        assert "the call did not start" in page.text and "support is paused" in page.text

        await db(AgentPause.objects.all().delete)
        assert (await act(client, approval, "approve")).status_code == 200
        await settled()
        assert (await act(client, approval, "approve")).status_code == 409
    assert ran(tmp_path) == ["refund c1 50"]


def without_support():
    return {name: text for name, text in bank_files().items() if "support" not in name}


async def test_a_message_to_an_agent_that_was_removed_is_stored_and_opens_a_ticket(model, key, tmp_path):
    async with running(key) as client:
        await say(client, "hello")
        await db(partial(publish, without_support(), tmp_path / "next"))
        answer = (await say(client, "still there?")).json()
        assert (answer["status"], answer["agent"]) == ("escalated", "support")
        assert ("user", "still there?") in await seen(client)
        assert "no agent named support" in (await ticket(client, answer["ticket_id"]))["trigger"]

        await say(client, "anyone?")
        await act(client, answer["ticket_id"], "resolve", resolution="Nothing to do")
        await settled()
        assert await reasons(client) == ["agent_paused"], "no other agent may answer in its place"
        assert (await say(client, "hello", "new")).status_code == 404
        assert (await say(client, "hello", agent="suport")).status_code == 404
    assert len(model.seen) == 1


async def test_an_approved_call_of_an_agent_that_was_removed_does_not_run(model, key, tmp_path):
    model.script = [calls("refund", amount=50)]
    async with running(key) as client:
        approval = (await say(client, "refund me")).json()["ticket_id"]
        await db(partial(publish, without_support(), tmp_path / "next"))
        await act(client, approval, "approve")
        await settled()
        assert sorted(await reasons(client)) == ["agent_paused", "approval_needed"]
    assert ran(tmp_path / "next") == []
