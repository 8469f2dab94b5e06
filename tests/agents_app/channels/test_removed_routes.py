"""A release, such as a rollback, takes away an agent or a channel that customers are using."""

import pytest

from agents_app.conversations.models import Turn
from tests.agents_app.channels.chat import mint, opened
from tests.support import channel_apis as apis
from tests.support.bank import bank_files
from tests.support.server import db, publish
from zolva import BLOCKED_MESSAGE

EVERY = ["app", "wa", "sms"]
ADDRESSES = {"app": "s1", "wa": apis.CUSTOMER[1:], "sms": apis.CUSTOMER}


async def remove(world, what):
    """Publish a release without the agent `support`, without its place on the channels, or without them."""
    text = apis.channels_yaml(world.gateway, world.whatsapp, world.twilio)
    text = text.replace("  support: [", "  other: [") if what != "channel" else "channels: {}"
    files = bank_files(files={"channels.yaml": text})
    files["agents/other.yaml"] = files["agents/support.yaml"].replace("name: support", "name: other")
    if what == "agent":
        files = {path: text for path, text in files.items() if path != "agents/support.yaml"}
        files["agents/hardship.yaml"] = files["agents/hardship.yaml"].replace("[support", "[other")
        (world.folder / "agents/support.yaml").unlink()
    await db(lambda: publish(files, world.folder, adapter=world.model))


@pytest.mark.parametrize("what", ["agent", "route", "channel"])
async def test_a_message_on_any_channel_is_stored_and_goes_to_a_person(world, what):
    for channel in ("app", "wa"):  # The sender of the SMS is new.
        await world.write(channel, "hello")
    await world.settle()
    await remove(world, what)
    for channel in EVERY:
        assert (await world.write(channel, "are you there?")).is_success
    await world.settle()
    tickets = await world.tickets()
    assert ([ticket.reason for ticket in tickets], len(world.model.seen)) == (["agent_paused"] * 3, 2)
    assert all("The live release" in ticket.trigger for ticket in tickets)
    for channel in EVERY:
        assert "are you there?" in await world.transcript(f"{channel}:{ADDRESSES[channel]}")
        assert (BLOCKED_MESSAGE in world.provider(channel).texts) == (what != "channel")


@pytest.mark.parametrize("what", ["agent", "channel"])
async def test_receipts_and_opt_outs_still_count(world, what):
    await world.write("wa", "hello")
    await world.settle()
    await remove(world, what)
    await world.wa(statuses=[{"id": world.whatsapp.ids[0], "status": "read"}])
    assert await world.states() == ["read"]
    await world.write("wa", "STOP")
    assert len(await world.audited("opt_out")) == 1


async def test_a_removed_channel_still_checks_signatures_and_closes_after_a_week(world):
    await remove(world, "channel")
    forged = apis.zolva_signed({"session_id": "s1", "text": "hello"}, "wrong")
    assert (await world.client.post("/channels/app/support", **forged)).status_code == 401
    await world.settle(days=7, minutes=1)
    assert ((await world.hook()).status_code, await db(Turn.objects.count)) == (404, 0)


async def test_a_removed_channel_whose_secret_is_gone_is_closed(world, monkeypatch):
    await remove(world, "channel")
    monkeypatch.delenv("IN")
    assert [(await world.write(channel, "hello")).status_code for channel in ("app", "wa")] == [404, 200]


@pytest.mark.parametrize("what", ["agent", "route", "channel"])
async def test_a_web_chat_goes_on_with_a_person(live, what):
    async with opened(live) as chat:
        await chat.say("hello")
        await chat.until(lambda: len(chat.shown) == 2)
        await remove(live, what)
        assert (await chat.say("are you there?", "m2"))["type"] == "stored"
        await chat.until(lambda: len(chat.shown) == 4)
    assert chat.shown[3] == ("assistant", BLOCKED_MESSAGE)
    async with opened(live) as reloaded:
        assert (await live.staff("reply", text="I am here.")).status_code == 200
        await reloaded.until(lambda: ("staff", "I am here.") in reloaded.shown)
    await live.settle()
    assert [ticket.reason for ticket in await live.tickets()] == ["agent_paused"]
    assert set(await live.states()) <= {"sent", "delivered"}
    assert (await mint(live, customer_ref="someone new")).status_code in (403, 404)
