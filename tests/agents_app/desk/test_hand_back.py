"""Whatever was left to a person, and has no reply when they resolve, is answered once."""

import asyncio

import pytest

from agents_app.conversations.scheduler import scheduler
from agents_app.releases import live
from tests.support.bank import bank_files, calls, ran, says
from tests.support.desk import Model, act, handed_over, seen, settled, ticket, tickets
from tests.support.server import db, publish, running, say

pytestmark = pytest.mark.django_db(transaction=True)

ANSWER = ("assistant", "The agent's answer")


async def resolved(client, model, ticket_id, **body):
    """How often the agent spoke after the hand-back."""
    model.script = [says(ANSWER[1])] * 3
    assert (await act(client, ticket_id, "resolve", resolution="fee waived", **body)).status_code == 200
    await settled()
    return (await seen(client)).count(ANSWER)


async def take_over(client):
    return (await client.post("/api/v1/tickets/take-over", json={"session_id": "s1"})).json()["id"]


@pytest.mark.parametrize(
    ("story", "body", "answers"),
    [
        ("", {}, 0),
        ("customer staff", {}, 0),
        ("staff customer", {}, 1),
        ("customer customer", {}, 1),
        ("customer", {"handled_turn_id": 2}, 0),
        ("customer customer", {"handled_turn_id": 2}, 1),
    ],
)
async def test_the_agent_answers_what_nobody_replied_to_or_handled(model, key, story, body, answers):
    async with running(key) as client:
        opened = await handed_over(client, model)
        for who in story.split():
            await (
                act(client, opened, "reply", text="Bye") if who == "staff" else say(client, "And my card?")
            )
        assert await resolved(client, model, opened, **body) == answers
        assert await tickets(client, status="open") == []
    assert not answers or ("And my card?" in model.last_read and "fee waived" in model.last_read)


async def test_a_message_that_was_still_queued_when_staff_replied_is_answered(model, key):
    async with running(key) as client:
        opened = await handed_over(client, model)
        arrived, replied = asyncio.Event(), asyncio.Event()

        async def hold(step):
            arrived.set()
            await replied.wait()

        (await live.aruntime()).bus.on(hold, steps=["user_msg"])
        queued = asyncio.create_task(say(client, "And my card?"))
        await arrived.wait()
        await act(client, opened, "reply", text="Bye")
        replied.set()
        await queued
        assert await resolved(client, model, opened) == 1


async def test_nobody_can_have_handled_a_message_that_has_not_come(model, key):
    async with running(key) as client:
        opened = await handed_over(client, model)
        assert (await act(client, opened, "resolve", resolution="x", handled_turn_id=2)).status_code == 400
        assert (await ticket(client, opened))["status"] == "open"


async def test_a_message_whose_draft_was_dropped_is_answered(model, key):
    model.gate.clear()
    async with running(key) as client:
        turn = asyncio.create_task(say(client, "hello"))
        await model.asked()
        taken = await take_over(client)
        model.gate.set()
        await turn
        assert await resolved(client, model, taken) == 1


async def test_the_customer_hears_of_an_approval_given_during_a_takeover(model, key, tmp_path):
    model.script = [calls("refund", amount=50)]
    async with running(key) as client:
        approval = (await say(client, "refund 50")).json()["ticket_id"]
        taken = await take_over(client)
        await act(client, approval, "approve")
        await settled()
        assert await resolved(client, model, taken) == 1
    assert "refunded" in model.last_read and ran(tmp_path) == ["refund c1 50"]


async def test_a_message_that_is_already_queued_gets_the_only_answer(model, key):
    from agents_app.conversations import inbox
    from agents_app.conversations.models import conversation_id
    from agents_app.server import database

    def queue():
        inbox.enqueue(inbox.lock(conversation_id("s1")), "message", {"text": "two"})

    async with running(key, jobs=False) as client:
        opened = await handed_over(client, model)
        await say(client, "one")
        await database.write(queue)
        await act(client, opened, "resolve", resolution="done")
        await scheduler().sweep()
        await scheduler().idle()
        await settled()
        assert (await seen(client))[-2:] == [("user", "two"), ("assistant", "echo two")]
    assert len(model.seen) == 2


async def test_a_second_takeover_before_the_answer_inherits_what_waits(model, key):
    async with running(key, jobs=False) as client:
        opened = await handed_over(client, model)
        await say(client, "And my card?")
        await act(client, opened, "resolve", resolution="done")
        taken = await take_over(client)
    async with running(key) as client:
        await settled()
        assert len(model.seen) == 1
        assert await resolved(client, model, taken) == 1


async def test_a_waiting_message_that_a_rule_stopped_goes_back_to_a_person_once(key, tmp_path):
    model, policy = Model(), 'pre:\n  - block_patterns: ["lawyer"]\n'
    await db(lambda: publish(bank_files(policy=policy), tmp_path, adapter=model))
    async with running(key) as client:
        opened = await handed_over(client, model)
        await say(client, "I will call my lawyer")
        await say(client, "hello?")
        assert await resolved(client, model, opened) == 0
        [again] = await tickets(client, status="open")
        assert await resolved(client, model, again["id"]) == 0
        assert await tickets(client, status="open") == []
    assert len(model.seen) == 1
