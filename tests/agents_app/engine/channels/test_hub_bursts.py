"""An embedded app's hub gives one reply to a burst, as the server does."""

import asyncio

import pytest

from tests.agents_app.engine.channels.test_hub import Desk, configured
from tests.support.bank import bank_files, says, write_files
from tests.support.channel_apis import Echo
from zolva import BLOCKED_MESSAGE, AgentApp, ChannelError

POLICY = "on_violation: { action: block }\npre:\n  - block_patterns: [forbidden]"
#: So long that a test would time out unless something ended the pause.
LONG = 30


@pytest.fixture
def model():
    return Echo()


@pytest.fixture
def app(tmp_path, model):
    return AgentApp.from_config(
        write_files(tmp_path, bank_files(policy=POLICY)), adapter=model, handover=Desk()
    )


@pytest.fixture
def hub_with(app, tmp_path):
    return lambda seconds: configured(app, tmp_path, f"{{ adapter: fake, burst_seconds: {seconds} }}")


def dispatch(hub, text, **more):
    payload = {"session_id": "s1", "text": text, "message_id": text, **more}
    return asyncio.create_task(hub.dispatch("app", "support", payload))


async def replies_to(hub, *texts):
    async with asyncio.timeout(10):
        return await asyncio.gather(*(dispatch(hub, text) for text in texts))


def sent(hub):
    return [text for _address, text in hub.adapter("app").sent]


async def test_the_call_with_the_last_message_returns_the_one_reply_and_a_repeat_adds_nothing(
    hub_with, model
):
    hub = hub_with(0.3)
    assert await replies_to(hub, "hi", "my card", "my card", "is lost") == ["", "", "", "echo is lost"]
    assert await replies_to(hub, "is lost") == ["echo is lost"]
    assert [[message.content for message in seen] for seen in model.seen] == [["hi", "my card", "is lost"]]
    assert sent(hub) == ["echo is lost"]


async def test_a_stop_ends_the_pause_and_each_call_returns_its_own_reply(hub_with):
    hub = hub_with(LONG)
    _first, reply, confirmation = await replies_to(hub, "hi", "my card", "STOP")
    assert (reply, "no more reminders" in confirmation) == ("echo my card", True)
    assert sent(hub) == [reply, confirmation]


async def test_a_request_for_a_person_is_handed_over_at_once_with_the_messages_before_it(hub_with, app):
    assert await replies_to(hub_with(LONG), "my card", "I want to talk to a person") == ["", BLOCKED_MESSAGE]
    [ticket] = app.handover.tickets
    assert ticket.transcript[0].content == "my card"


async def test_the_messages_before_a_blocked_one_are_answered_without_it(hub_with, model):
    hub = hub_with(LONG)
    model.script = [says("Which card?")]
    assert await replies_to(hub, "my card", "forbidden") == ["", "Which card?"]
    assert (len(sent(hub)), "forbidden" in str(model.seen)) == (2, False)


async def test_a_message_that_is_refused_as_another_customers_leaves_the_burst_its_reply(hub_with):
    hub = hub_with(LONG)
    first, second = dispatch(hub, "hi", customer_ref="c1"), dispatch(hub, "me too", customer_ref="c2")
    with pytest.raises(ChannelError, match="another customer"):
        await second
    assert await first == "echo hi"


async def test_a_request_that_is_cancelled_during_the_pause_is_still_answered(hub_with, app):
    hub = hub_with(LONG)
    received = asyncio.Event()
    app.bus.on(lambda step: received.set(), steps={"user_msg"})
    request = dispatch(hub, "my card")
    await received.wait()
    request.cancel()
    await replies_to(hub, "STOP")
    assert sent(hub)[0] == "echo my card"


async def test_a_turn_that_runs_during_the_pause_answers_the_burst_and_no_second_reply_follows(hub_with, app):
    hub = hub_with(LONG)
    received = asyncio.Event()
    app.bus.on(lambda step: received.set(), steps={"user_msg"})
    request = dispatch(hub, "my card")
    await received.wait()
    assert await app.run("support", "app:s1", "is lost") == "echo is lost"
    await replies_to(hub, "STOP")
    assert (await request, len(sent(hub))) == ("", 1)
