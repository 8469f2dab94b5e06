"""On the server, a reply that promises a person is sent with its ticket, or neither is."""

from functools import partial

import pytest

from agents_app.conversations.models import conversation_id
from agents_app.desk import services as desk
from agents_app.engine.limits import Limits
from agents_app.releases.services import pause_agent
from tests.support.bank import calls, says
from tests.support.server import db, eventually, say
from zolva import BLOCKED_MESSAGE

POLICY = "post: [require_done: { pay: payment is made, human-escalation: builtin }]"
PROMISE = "I am passing you to a colleague."


@pytest.fixture
def bank(bank):
    bank.publish(POLICY)
    return bank


async def test_a_promise_is_delivered_once_and_staff_then_have_the_conversation(world):
    world.model.script.append(says(PROMISE))
    await world.write("app", "Close my account")
    await world.settle()
    [ticket] = await world.tickets()
    assert (world.gateway.texts, ticket.reason) == ([PROMISE], "agent_request")
    await world.write("app", "Are you there?")
    await world.settle()
    assert len(world.model.seen) == 1
    assert (await world.staff("resolve", resolution="Closed it.")).is_success
    await world.settle()
    assert (world.gateway.texts.count(PROMISE), len(await world.tickets())) == (1, 1)


async def test_rest_returns_the_promise_with_its_ticket(world):
    world.model.script.append(says(PROMISE))
    answer = (await say(world.client, "Close my account")).json()
    [ticket] = await world.tickets()
    assert (answer["status"], answer["reply"], answer["ticket_id"]) == ("escalated", PROMISE, ticket.id)


@pytest.mark.parametrize(
    ("interrupt", "sent", "reason"),
    [
        (partial(desk.take_over, conversation_id=conversation_id("app:s1")), [], "staff_takeover"),
        (partial(pause_agent, agent="support", reason="Checking"), [BLOCKED_MESSAGE], "agent_paused"),
    ],
)
async def test_a_takeover_or_a_pause_stops_the_promise_and_leaves_one_ticket(world, interrupt, sent, reason):
    async def model_was_asked():
        return world.model.seen

    world.model.script.append(says(PROMISE))
    gate = world.hold_model()
    await world.write("app", "Close my account")
    await eventually(model_was_asked)
    await db(partial(interrupt, actor="user:sam"))
    gate.set()
    await world.settle()
    assert world.gateway.texts == sent
    assert [ticket.reason for ticket in await world.tickets()] == [reason]
    assert PROMISE not in await world.transcript("app:s1")


async def test_a_success_still_counts_when_it_is_older_than_the_loaded_history(world):
    turns = Limits().history_turns + 3
    world.model.script += [
        calls("pay", amount=5),
        *map(says, ["Done."] * (turns - 1)),
        says("The payment is made."),
    ]
    for _ in range(turns):
        answer = (await say(world.client, "And?")).json()
    assert not any(message.role == "tool" for message in world.model.seen[-1])
    assert answer["reply"] == "The payment is made."
