import asyncio
import time

import pytest
from django.db import OperationalError

from agents_app.conversations import inbox
from agents_app.conversations.models import Conversation, Turn
from agents_app.conversations.scheduler import scheduler
from agents_app.releases import live
from tests.support.bank import calls, ran, says
from tests.support.channel_apis import CUSTOMER, SECRETS, zolva_signed
from tests.support.server import db, say
from zolva import BLOCKED_MESSAGE, register_identifier

HELLO = {"session_id": "s1", "text": "hello"}
EVERY = pytest.mark.parametrize("channel", ["app", "wa", "sms"])


@pytest.mark.parametrize(
    ("channel", "status", "body", "to"),
    [
        ("app", 202, '{"status": "accepted"}', "s1"),
        ("wa", 200, "", CUSTOMER[1:]),
        ("sms", 200, "<Response/>", CUSTOMER),
    ],
)
async def test_a_message_is_stored_and_acknowledged_before_the_model_answers(
    world, channel, status, body, to
):
    gate = world.hold_model()
    answer = await world.write(channel, "hello ₹ & more")
    assert (answer.status_code, answer.text) == (status, body)
    assert (await world.transcript(f"{channel}:{to}"), world.provider(channel).sent) == (
        ["hello ₹ & more"],
        [],
    )
    gate.set()
    await world.settle()
    assert world.provider(channel).sent == [(to, "echo hello ₹ & more")]
    assert [step.labels["direction"] for step in await world.audited("channel")] == ["in", "out"]


@EVERY
async def test_a_message_that_cannot_be_stored_is_not_acknowledged(world, channel, monkeypatch):
    def broken(*args):
        raise OperationalError

    monkeypatch.setattr(inbox, "accept", broken)
    assert (await world.write(channel, "hello")).status_code == 503


@pytest.mark.parametrize(
    ("path", "request_", "status"),
    [
        ("app/support", lambda: zolva_signed(HELLO, "wrong"), 401),
        ("app/support", lambda: zolva_signed(HELLO, at=time.time() - 400), 401),
        ("app/support", lambda: {"json": HELLO}, 401),
        ("app/nobody", lambda: {"json": HELLO}, 401),
        ("wa/support", lambda: zolva_signed(HELLO), 401),
        ("sms/support", lambda: {"content": b"\xff"}, 401),
        ("ops-log/support", lambda: zolva_signed(HELLO), 403),
        ("web/support", lambda: zolva_signed(HELLO), 403),
        ("app/hardship", lambda: zolva_signed(HELLO), 403),
        ("app/nobody", lambda: zolva_signed(HELLO), 404),
        ("other/support", lambda: zolva_signed(HELLO), 404),
        ("app/support", lambda: zolva_signed(b"{"), 400),
        ("app/support", lambda: zolva_signed(b"[" * 100_000), 400),
        ("app/support", lambda: zolva_signed([HELLO]), 400),
        ("app/support", lambda: zolva_signed({**HELLO, "session_id": None}), 400),
        ("app/support", lambda: zolva_signed({**HELLO, "text": "x" * 16_001}), 400),
        ("app/support", lambda: zolva_signed({**HELLO, "text": "x" * 1_000_001}), 413),
    ],
)
async def test_a_bad_request_is_refused_and_nothing_is_stored(world, path, request_, status):
    answer = await world.client.post(f"/channels/{path}", **request_())
    assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json")
    assert await db(Turn.objects.count) == 0


@pytest.mark.parametrize(("channel", "status"), [("app", 429), ("wa", 429), ("sms", 200)])
async def test_a_full_queue_refuses_only_a_provider_that_will_ask_again(world, monkeypatch, channel, status):
    monkeypatch.setenv("ZOLVA_LIMIT_WAITING_MESSAGES", "1")
    await world.republish(timeout=6)
    gate = world.hold_model()
    answers = [await world.write(channel, text) for text in ("one", "two", "my card was stolen", "hello?")]
    gate.set()
    await world.settle()
    kept = [step.data["text"] for step in await world.audited("user_msg")][2:]
    assert [answer.status_code for answer in answers[2:]] == [status] * 2
    assert (kept, [ticket.reason for ticket in await world.tickets()], len(world.model.seen)) == (
        (["my card was stolen", "hello?"], ["over_limit"], 2) if channel == "sms" else ([], [], 2)
    )


async def test_a_server_that_is_stopping_keeps_a_text_that_twilio_would_not_send_again(world):
    scheduler().draining = True
    assert [(await world.write(channel, "hello")).status_code for channel in ("app", "sms")] == [503, 200]
    await world.settle()
    assert [ticket.reason for ticket in await world.tickets()] == ["over_limit"]


async def test_a_message_over_the_limit_goes_to_a_person_and_the_rest_of_its_batch_is_run(world, monkeypatch):
    monkeypatch.setenv("ZOLVA_LIMIT_MESSAGE_CHARS", "100")
    await world.republish(timeout=6)
    message = world.whatsapp.message
    assert (await world.wa(message("x" * 101), message("hi", sender="US.1349"))).status_code == 200
    await world.settle()
    assert sorted(world.whatsapp.texts) == [BLOCKED_MESSAGE, "echo hi"]
    assert (await world.transcript(f"wa:{CUSTOMER[1:]}"))[0] == "x" * 101


async def test_extras_are_kept_and_unstorable_characters_are_cleaned(world):
    assert (await world.hook("a\0b\ud800", locale="en\0")).status_code == 202
    await world.settle()
    [step] = await world.audited("user_msg")
    assert (step.data["text"], step.data["meta"]) == ("a\ufffdb\ufffd", {"locale": "en\ufffd"})


@pytest.mark.parametrize("same_secret", [False, True])
async def test_our_own_signed_body_is_refused_when_posted_back(world, monkeypatch, same_secret):
    if same_secret:
        monkeypatch.setenv("IN", SECRETS["OUT"])
        await world.republish(timeout=6)
    secret = SECRETS["OUT" if same_secret else "IN"]
    assert (
        await world.client.post("/channels/app/support", **zolva_signed(HELLO, secret))
    ).status_code == 202
    await world.settle()
    [ours] = world.gateway.requests
    headers = {name: value for name, value in ours.headers.items() if name.startswith("x-zolva")}
    back = await world.client.post("/channels/app/support", content=ours.body, headers=headers)
    assert back.status_code == 401


async def test_repeats_make_one_turn_and_one_reply(world):
    signed, wa, sms = zolva_signed(HELLO), world.whatsapp.message("hi"), world.twilio.message("hi")
    for _ in range(2):
        posts = [world.client.post("/channels/app/support", **signed), world.wa(wa, wa), world.sms(sms)]
        posts += [world.hook("numbered", "s2", message_id=1, attempt=time.time())]
        assert {answer.status_code for answer in await asyncio.gather(*posts)} == {200, 202}
    await world.hook("numbered", "s3", message_id=1)
    await world.settle()
    assert sorted(to for to, _ in world.gateway.sent) == ["s1", "s2", "s3"]
    assert (len(world.whatsapp.sent), len(world.twilio.sent), len(world.model.seen)) == (1, 1, 5)


async def test_a_rest_caller_cannot_write_into_a_channels_conversation(world):
    await world.hook(customer_ref="c1")
    assert (await say(world.client, "hi", "app:s1")).status_code == 409
    assert (await say(world.client, "hi", "sms:+14155550199")).status_code == 409
    assert (await say(world.client, "hi", "s1")).status_code == 200
    assert (await world.hook("again", customer_ref="c2")).status_code == 409


async def test_two_texts_and_an_image_at_once_are_one_conversation_in_order(world):
    waits = [0.2, 0, 0]

    async def slow_at_first(channel, sender):
        await asyncio.sleep(waits.pop(0))
        return "c1"

    register_identifier("slow", slow_at_first)
    await world.republish(wa="identify: slow")
    message = world.whatsapp.message
    sent = [message("pay 500"), message("no, 300"), message(type="image", image={"id": "m1"})]
    await asyncio.gather(*(world.wa(each) for each in sent))
    await world.settle()
    assert world.whatsapp.texts[:2] == ["echo pay 500", "echo no, 300"]
    assert "I can only read text" in world.whatsapp.texts[2]
    assert (await db(Conversation.objects.count), len(world.model.seen)) == (1, 2)


async def test_messages_keep_their_order_while_the_release_is_read_again(world, monkeypatch):
    fresh, refresh, stale, waits = live._if_fresh, live._load, [None] * 2, [0.3]

    def slow_at_first():
        time.sleep(waits.pop() if waits else 0)
        return refresh()

    # Two find the release out of date, and the third finds that something else has read it since.
    monkeypatch.setattr(live, "_if_fresh", lambda: stale.pop() if stale else fresh())
    monkeypatch.setattr(live, "_load", slow_at_first)
    await asyncio.gather(*(world.wa(world.whatsapp.message(text)) for text in "abc"))
    await world.settle()
    assert world.whatsapp.texts == ["echo a", "echo b", "echo c"]


async def test_a_slow_look_up_does_not_hold_up_the_senders_next_one(world):
    all_asked = asyncio.Barrier(3)

    async def waits_for_the_others(channel, sender):
        await all_asked.wait()
        return "c1"

    register_identifier("waits", waits_for_the_others)
    await world.republish(sms="identify: waits")
    await asyncio.gather(*(world.sms(text) for text in "abc"))
    await world.settle()
    assert (sorted(world.twilio.texts), await world.tickets()) == (["echo a", "echo b", "echo c"], [])


async def test_a_whatsapp_batch_is_put_in_order_and_may_be_large(world):
    message, now = world.whatsapp.message, int(time.time())
    batch = [
        message("second", at=now - 10),
        message("other", sender="US.1349", padding="x" * 2_000_000),
        message("first", at=now - 20),
    ]
    assert (await world.wa(*batch, {"type": "text"})).status_code == 200
    await world.settle()
    assert [text for to, text in world.whatsapp.sent if to == CUSTOMER[1:]] == ["echo first", "echo second"]
    assert ("US.1349", "echo other") in world.whatsapp.sent
    assert len(await world.audited("channel_skipped")) == 1


async def test_whatsapps_handshake_needs_the_verify_token(world):
    query = {"hub.mode": "subscribe", "hub.verify_token": SECRETS["WA_VERIFY"], "hub.challenge": "<b>115"}
    answer = await world.client.get("/channels/wa/support", params=query)
    assert (answer.text, answer.headers["content-type"]) == ("<b>115", "text/plain; charset=utf-8")
    wrong = await world.client.get("/channels/wa/support", params={**query, "hub.verify_token": "x"})
    assert (wrong.status_code, (await world.client.get("/channels/app/support")).status_code) == (401, 405)


async def test_twilios_signature_covers_the_public_url(world, settings):
    public = settings.ZOLVA_PUBLIC_URL

    async def status(signed_for, path="/channels/sms/support?a=1%202"):
        signed = world.twilio.signed(signed_for + path, world.twilio.message("hi", FromCity=""))
        return (await world.client.post(path, **signed)).status_code

    assert [await status(url) for url in (public, f"{public}:443", "http://localhost")] == [200, 200, 401]
    settings.ZOLVA_PUBLIC_URL = ""
    assert [await status(url) for url in (public, "http://localhost")] == [401, 200]


async def test_a_picture_message_is_acknowledged_and_its_caption_answered(world):
    await world.sms(world.twilio.message("", NumMedia="1", MediaContentType0="image/png"))
    await world.sms(world.twilio.message("my receipt", NumMedia="1"))
    await world.settle()
    assert "I can only read text" in world.twilio.texts[0]
    assert world.twilio.texts[1] == "echo [attachment, not shown] my receipt"


async def test_a_number_that_changes_hands_goes_to_a_person(world):
    owners = {CUSTOMER: "c1"}
    register_identifier("owners", lambda channel, sender: owners[sender])
    await world.republish(sms="identify: owners")
    world.model.script = [calls("get_dues"), says("4,200")]
    await world.sms("what do I owe?")
    await world.settle()
    owners[CUSTOMER] = "c2"
    assert (await world.sms("and now?")).status_code == 200
    assert (await world.sms(world.twilio.message("hi", "+14155550199"))).status_code == 200
    await world.settle()
    assert world.twilio.texts == ["4,200", BLOCKED_MESSAGE, BLOCKED_MESSAGE]
    assert sorted(ticket.reason for ticket in await world.tickets()) == ["hook_error", "identity_missing"]
    assert ran(world.folder) == ["get_dues c1"]


async def test_a_card_number_is_removed_from_text_and_extras_before_it_is_stored(world):
    files = {"zolva.yaml": "redaction: r.yaml", "r.yaml": "builtin: [card]\nnever_store: [card]"}
    await world.republish(files=files)
    await world.hook("card 4111 1111 1111 1111", quoted="4111 1111 1111 1111")
    await world.settle()
    assert "4111 1111" not in str(await db(lambda: Turn.objects.get().payload))
