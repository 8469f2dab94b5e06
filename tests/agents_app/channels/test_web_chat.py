import pytest

from agents_app.channels.webchat import feed, socket, tokens
from agents_app.conversations import selectors
from agents_app.conversations.services import record_feedback
from agents_app.server import pubsub
from tests.agents_app.channels.chat import mint, opened
from tests.support.server import db, eventually
from zolva import BLOCKED_MESSAGE


async def test_it_shows_typing_then_the_reply_and_the_history_after_a_reconnect(live):
    gate = live.hold_model()
    async with opened(live) as chat:
        assert (await chat.say("hello"))["type"] == "stored"
        await chat.until(lambda: chat.frames[-1].get("typing"))
    async with opened(live) as chat:
        assert (chat.shown, chat.frames[0]["typing"]) == ([("user", "hello")], True)
        await chat.say("hello")  # as the widget does when it never saw `stored`
        gate.set()
        await chat.until(lambda: len(chat.shown) == 2)
        assert (chat.shown[1], chat.frames[-1]["typing"]) == (("assistant", "echo hello"), False)
    async with opened(live) as again, opened(live, customer_ref="c2") as other:
        assert (again.shown, other.shown, len(live.model.seen)) == (chat.shown, [], 1)


async def test_a_turn_that_ends_while_the_chat_is_read_is_not_shown_as_typing(live, monkeypatch):
    gate, token = live.hold_model(), (await mint(live)).json()["token"]
    grant = tokens.read(token)
    async with opened(live, token) as chat:
        await chat.say("hello")
        before = await db(lambda: selectors.find(grant.session_id))
        gate.set()
        await chat.until(lambda: len(chat.shown) == 2)
    monkeypatch.setattr(selectors, "find", lambda session_id: before)
    view = await db(lambda: feed.read(grant, 0))
    assert ([message["text"] for message in view.messages], view.typing) == (["hello", "echo hello"], False)


async def test_a_blocked_draft_is_never_shown_and_staff_replies_are(live):
    await live.republish("post:\n  - block_patterns: [echo]")
    async with opened(live) as chat:
        await chat.say("hello")
        await chat.until(lambda: len(chat.shown) == 2)
        assert chat.frames[-1]["with_human"]
        await live.staff("reply", text="I can help.")
        await chat.until(lambda: len(chat.shown) == 3)

        async def confirmed():
            return await live.states() == ["delivered"]

        await eventually(confirmed)
        await live.staff("resolve", resolution="for staff only")
        await chat.until(lambda: not chat.frames[-1]["with_human"])
    assert chat.shown == [("user", "hello"), ("assistant", BLOCKED_MESSAGE), ("staff", "I can help.")]
    assert "echo" not in str(chat.frames)


async def test_the_chat_works_while_redis_is_away(live, settings, monkeypatch):
    def away():
        raise ConnectionError

    settings.REDIS_URL = "redis://127.0.0.1"
    monkeypatch.setattr(pubsub, "get_channel_layer", away)
    async with opened(live) as chat:
        await chat.say("hello")
        await chat.until(lambda: len(chat.shown) == 2)
    assert chat.shown[1] == ("assistant", "echo hello")


async def test_outreach_appears_in_the_chat(live):
    async with opened(live) as chat:
        await live.reach("Your payment is due.", channel="web", session_id="c1")
        assert await chat.until(lambda: chat.shown) == [("assistant", "Your payment is due.")]


async def test_thumbs_are_recorded_on_the_turn(live):
    async with opened(live) as chat:
        await chat.say("hello")
        await chat.until(lambda: len(chat.shown) == 2)
        turn = chat.frames[-1]["messages"][-1]["turn_id"]
        good = await chat.answer_to(type="feedback", id="f1", turn_id=turn, signal="thumbs_down")
        bad = await chat.answer_to(type="feedback", id="f2", turn_id=99, signal="thumbs_up")
    assert (good["type"], bad["type"]) == ("stored", "refused")
    assert [(step.turn, step.labels["signal"]) for step in await live.audited("feedback")] == [
        (1, "thumbs_down")
    ]


async def test_the_history_shows_the_customers_last_thumb_and_no_flag_of_staffs(live):
    async with opened(live) as chat:
        for number in (1, 2):
            await chat.say("hello", f"m{number}")
        await chat.until(lambda: len(chat.shown) == 4)
        for signal in ("thumbs_up", "thumbs_down"):
            await chat.answer_to(type="feedback", id=signal, turn_id=1, signal=signal)
    await db(lambda: record_feedback(session_id="web:c1", turn_id=2, signal="flag", actor="user:support"))
    async with opened(live) as chat:
        assert [message["rating"] for message in chat.frames[0]["messages"]] == [
            None,
            "thumbs_down",
            None,
            None,
        ]


async def test_a_bad_message_is_refused_and_a_flood_is_slowed(live):
    async with opened(live) as chat:
        assert "16,000" in (await chat.say("x" * 16_001))["detail"]
        answers = [await chat.say(" ", f"m{number}") for number in range(21)]
        assert (answers[0]["retry"], answers[-1]["retry"]) == (False, True)
        await chat.send(type="dance")
        assert await chat.ending() == socket.BAD_FRAME


async def test_a_token_must_be_ours_and_fresh(live, monkeypatch):
    token = (await mint(live)).json()["token"]
    async with opened(live, token) as chat:
        assert chat.frames[0]["type"] == "history"
    async with opened(live, "e30" + token[3:]) as chat:
        assert await chat.ending() == socket.BAD_TOKEN
    monkeypatch.setattr(tokens, "SECONDS", -1)
    async with opened(live, token) as chat:
        assert await chat.ending() == socket.BAD_TOKEN


async def test_a_socket_does_not_outlive_the_customers_sign_in_for_long(live, monkeypatch):
    monkeypatch.setattr(socket, "LIFE_SECONDS", 0.05)
    async with opened(live) as chat:
        assert await chat.ending() == socket.EXPIRED


async def test_a_conversation_is_closed_to_another_customer(live):
    early = (await mint(live, session_id="shared", customer_ref="c2")).json()["token"]
    async with opened(live, session_id="shared") as chat:
        await chat.say("my secret")
    assert (await mint(live, session_id="shared", customer_ref="c2")).status_code == 409
    async with opened(live, early) as chat:
        assert (await chat.ending(), chat.shown) == (socket.FORBIDDEN, [])


async def test_origins_limit_the_sites_that_may_open_it(live):
    text = "channels:\n  web: { adapter: webchat, origins: ['https://bank.example'] }\n"
    text += "agents: { support: [web] }"
    await live.republish(files={"channels.yaml": text})
    async with opened(live) as ours, opened(live, origin="https://other.example") as theirs:
        assert (ours.frames[0]["type"], await theirs.ending()) == ("history", socket.FORBIDDEN)


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"channel": "sms"}, 400),
        ({"channel": "x"}, 404),
        ({"agent": "hardship"}, 403),
        ({"customer_ref": ""}, 400),
    ],
)
async def test_a_token_is_minted_only_for_what_the_release_allows(world, change, status):
    assert (await mint(world, **change)).status_code == status


@pytest.mark.parametrize("path", ["/api/v1/webchat/tokens", "/api/v1/webchat/sign-out", "/api/v1/outreach"])
async def test_the_routes_need_a_key(world, path):
    assert (await world.client.post(path, json={}, headers={"Authorization": ""})).status_code == 401


async def test_it_says_whether_someone_has_claimed_the_ticket(live):
    async with opened(live) as chat:
        await chat.say("I want to speak to a human")
        await chat.until(lambda: chat.frames[-1].get("with_human"))
        assert chat.frames[-1]["claimed"] is False
        await live.staff("reply", text="I can help.")
        await chat.until(lambda: chat.frames[-1]["claimed"])


async def test_a_message_of_the_banks_is_unread_until_a_client_says_that_it_was_read(live):
    async def state():
        active = (await mint(live)).json()["active"]
        async with opened(live) as chat:
            return active, chat.frames[0]["unread"]

    assert await state() == (False, False)
    async with opened(live) as chat:
        await chat.say("hello")
        await chat.until(lambda: len(chat.shown) == 2)
        await chat.send(type="read", position=10**30)
    assert await state() == (True, False)
    async with opened(live) as chat:
        await live.reach("Your payment is due.", channel="web", session_id="c1")
        await chat.until(lambda: len(chat.shown) == 3)
    await live.settle(days=2)
    assert await state() == (True, True)
    async with opened(live) as chat:
        await chat.send(type="read", position=chat.frames[0]["position"])
    assert await state() == (False, False)
