import pytest
from django.utils import timezone

from agents_app.channels.models import ChatToken
from agents_app.channels.webchat import notifications, socket, tokens
from agents_app.conversations.models import Turn
from tests.agents_app.channels.chat import mint, opened
from tests.support.server import db
from zolva_site.models import ApiKey

SIGNED_OUT = 4410


def sign_out(world, customer_ref="c1"):
    return world.client.post("/api/v1/webchat/sign-out", json={"customer_ref": customer_ref})


async def test_the_bank_ends_every_chat_of_one_customer_and_a_new_sign_in_works_at_once(live):
    unused = (await mint(live)).json()["token"]
    async with (
        opened(live) as first,
        opened(live, session_id="phone") as second,
        opened(live, customer_ref="c2") as other,
    ):
        await first.say("hello")
        assert (await sign_out(live)).status_code == 204
        assert [await first.ending(), await second.ending()] == [SIGNED_OUT] * 2
        assert (await other.say("hello"))["type"] == "stored"
    async with opened(live) as new, opened(live, unused) as old:
        assert (await old.ending(), old.shown) == (SIGNED_OUT, [])
        assert (new.shown[0], (await new.say("again", "m2"))["type"]) == (("user", "hello"), "stored")


async def test_a_socket_that_heard_no_nudge_takes_no_message_after_the_sign_out(live, monkeypatch):
    monkeypatch.setattr(notifications, "_wake", lambda conversation_id: None)
    async with opened(live) as chat:
        await sign_out(live)
        await chat.send(type="message", id="m1", text="What do I owe?")
        assert (await chat.ending(), await db(Turn.objects.count)) == (SIGNED_OUT, 0)


async def test_a_socket_that_heard_no_nudge_closes_and_shows_nothing_more(live, monkeypatch):
    monkeypatch.setattr(notifications, "_wake", lambda conversation_id: None)
    monkeypatch.setattr(socket, "POLL_SECONDS", 0.05)
    gate = live.hold_model()
    async with opened(live) as chat:
        await chat.say("What do I owe?")
        await sign_out(live)
        gate.set()
        assert await chat.ending() == SIGNED_OUT
    assert "echo" not in str(chat.frames)


async def test_one_socket_can_sign_its_own_customer_out(live):
    async with opened(live) as this, opened(live) as that, opened(live, customer_ref="c2") as other:
        await this.send(type="sign_out")
        assert [await this.ending(), await that.ending()] == [SIGNED_OUT] * 2
        assert (await other.say("hello"))["type"] == "stored"


async def test_erasure_ends_the_customers_chats(live):
    async with opened(live) as chat:
        await chat.say("hello")
        await chat.until(lambda: len(chat.shown) == 2)
        assert (await live.client.post("/api/v1/customers/c1/erase")).is_success
        assert await chat.ending() == SIGNED_OUT


@pytest.mark.parametrize(("customer_ref", "status"), [("never chatted", 204), ("", 400), ("a\0", 400)])
async def test_signing_out_needs_only_a_valid_customer_ref(world, customer_ref, status):
    assert (await sign_out(world, customer_ref)).status_code == status


async def test_a_chat_ends_with_the_api_key_that_asked_for_its_token(live):
    async with opened(live) as chat:
        await db(lambda: ApiKey.objects.update(revoked_at=timezone.now()))
        await chat.send(type="message", id="m1", text="What do I owe?")
        assert (await chat.ending(), await db(Turn.objects.count)) == (socket.EXPIRED, 0)


async def test_the_record_of_a_token_is_deleted_once_it_can_have_no_socket(world):
    await mint(world)
    await world.settle(minutes=61)
    await mint(world, customer_ref="c2")
    await db(tokens.delete_expired)
    assert await db(lambda: [token.customer_ref for token in ChatToken.objects.all()]) == ["c2"]
