"""Messages that arrive within a channel's `burst_seconds` get one reply, and none is left without one."""

import asyncio
from functools import partial
from types import SimpleNamespace

import pytest
from django.utils import timezone

from agents_app.conversations import inbox
from agents_app.conversations.models import Conversation, conversation_id
from agents_app.conversations.scheduler import TurnScheduler, scheduler
from agents_app.desk import selectors as desk_selectors
from agents_app.desk import services as desk
from agents_app.releases import live as live_release
from agents_app.server import database
from audit_app.engine import steps
from feedback_app.models import FailureRecord
from tests.agents_app.channels.chat import opened
from tests.support import channel_apis as apis
from tests.support.bank import bank_files, calls, says
from tests.support.server import db, publish, say
from zolva import BLOCKED_MESSAGE

PAUSE = 10
BURST = ["hi", "my card", "is lost"]
BLOCKING = "on_violation: { action: block }\npre:\n  - block_patterns: [forbidden]"


def configure(world, policy=None, pause=PAUSE, settings=None, **agents):
    text = apis.channels_yaml(world.gateway, world.whatsapp, world.twilio)
    for adapter in ("webhook", "whatsapp", "twilio"):
        text = text.replace(f"adapter: {adapter}", f"adapter: {adapter}\n    burst_seconds: {pause}")
    text = text.replace("adapter: webchat", f"adapter: webchat, burst_seconds: {pause}")
    files = {"channels.yaml": text.replace("hardship: [sms]", "hardship: [app]")}
    if settings:
        files["zolva.yaml"] = settings
    publish(bank_files(policy=policy, files=files, **agents), world.folder, adapter=world.model)


@pytest.fixture
def bank(bank, monkeypatch):
    monkeypatch.setattr(steps, "datetime", SimpleNamespace(now=lambda zone: timezone.now()))
    configure(bank)
    return bank


async def write(world, *texts, channel="app", gap=0.3):
    for text in texts:
        assert (await world.write(channel, text)).is_success
        await world.settle()
        await world.settle(seconds=gap)


def read_by_model(world):
    """For each model call, the customer's messages that it was shown."""
    return [
        [each.content for each in seen if each.role == "user" and not each.content.startswith("<")]
        for seen in world.model.seen
    ]


async def take_over(world):
    await db(partial(desk.take_over, conversation_id=conversation_id("app:s1"), actor="user:sam"))


async def hand_back(world):
    ticket = (await world.tickets())[-1]
    await db(partial(desk.resolve, ticket_id=ticket.id, resolution="Over to you.", actor="user:sam"))
    await world.settle()


async def unanswered(world):
    ticket = (await world.tickets())[-1]
    return (await db(partial(desk_selectors.unanswered, ticket))).turns


@pytest.mark.parametrize("channel", ["app", "wa", "sms"])
async def test_three_quick_messages_get_one_reply_from_a_model_that_saw_all_three(world, channel):
    await write(world, *BURST, channel=channel)
    assert (world.provider(channel).texts, world.model.seen) == ([], [])
    await world.settle(seconds=PAUSE)
    assert (world.provider(channel).texts, read_by_model(world)) == (["echo is lost"], [BURST])
    await write(world, "thanks", channel=channel, gap=PAUSE)
    assert (world.provider(channel).texts[1:], await world.tickets()) == (["echo thanks"], [])


async def test_messages_that_arrive_together_get_one_reply(world):
    await world.wa(*map(world.whatsapp.message, BURST))
    await world.settle()
    await world.settle(seconds=PAUSE)
    assert (world.whatsapp.texts, read_by_model(world)) == (["echo is lost"], [BURST])


async def test_each_message_starts_the_pause_again(world):
    await write(world, *BURST, gap=PAUSE * 0.6)
    assert world.gateway.texts == []
    await world.settle(seconds=PAUSE * 0.5)
    assert world.gateway.texts == ["echo is lost"]


async def test_without_the_setting_and_through_the_rest_api_each_message_is_answered_at_once(world):
    assert [(await say(world.client, text)).json()["reply"] for text in BURST] == [f"echo {t}" for t in BURST]
    await db(partial(configure, world, pause=0))
    await write(world, *BURST)
    assert world.gateway.texts == [f"echo {text}" for text in BURST]


async def test_each_message_is_deduplicated_checked_and_audited_before_the_pause_ends(world):
    await db(partial(configure, world, BLOCKING))
    for number in (0, 1, 0, 2, 2):
        assert (await world.hook(BURST[number], message_id=f"m{number}")).status_code == 202
        await world.settle()
    received = await world.audited("user_msg")
    assert [(step.turn, step.data["text"]) for step in received] == list(enumerate(BURST, 1))
    assert all("guardrails:support" in [check.hook for check in step.checks] for step in received)
    await world.settle(seconds=PAUSE)
    [reply] = await world.audited("response")
    assert (reply.turn, reply.labels["burst"]) == (3, 3)
    assert await world.transcript("app:s1") == [*BURST, "echo is lost"]


async def test_a_hook_can_tell_which_messages_a_call_or_a_reply_answers(world):
    answered = []
    (await live_release.aruntime()).bus.on(
        lambda step: answered.append(list(step.context.burst)), steps={"response"}
    )
    await write(world, "yes", "no, wait")
    await world.settle(seconds=PAUSE)
    await write(world, "yes", gap=PAUSE)
    assert answered == [[1, 2], [3]]
    assert [step.labels.get("burst") for step in await world.audited("response")] == [2, None]


async def test_a_stop_ends_the_pause_and_its_confirmation_is_the_last_thing_sent(world):
    await write(world, "hi", "my card", "STOP")
    assert len(await world.audited("opt_out")) == 1
    assert world.gateway.texts[0] == "echo my card"
    await world.settle(seconds=PAUSE)
    [confirmation] = world.gateway.texts[1:]
    assert "no more reminders" in confirmation


async def test_an_attachment_ends_the_pause_and_both_it_and_the_burst_are_answered(world):
    await write(world, "hi", "my card", channel="wa")
    photo = world.whatsapp.message("") | {"type": "image", "image": {"id": "1"}}
    await world.wa(photo)
    await world.settle()
    reply, notice = world.whatsapp.texts
    assert (reply, "only read text" in notice) == ("echo my card", True)


async def test_the_messages_before_a_blocked_one_are_answered_without_it(world):
    await db(partial(configure, world, BLOCKING))
    world.model.script = [says("Which card?")]
    await write(world, "hi", "my card", "forbidden")
    await world.settle(seconds=PAUSE)
    assert (world.gateway.texts[1:], read_by_model(world)) == (["Which card?"], [["hi", "my card"]])
    assert await world.tickets() == []


async def test_a_blocked_reply_to_a_burst_is_not_written_again(world):
    await db(partial(configure, world, BLOCKING.replace("pre:", "post:")))
    world.model.script = [says("forbidden")]
    await write(world, *BURST)
    await world.settle(seconds=PAUSE)
    assert (len(world.gateway.texts), len(world.model.seen)) == (1, 1)


@pytest.mark.parametrize(
    ("last", "reason"), [("I want to talk to a person", "customer_request"), ("forbidden", "guardrail")]
)
async def test_a_handover_is_not_delayed_and_leaves_the_earlier_messages_to_be_answered(world, last, reason):
    await db(partial(configure, world, "pre:\n  - block_patterns: [forbidden]"))
    await write(world, "hi", "my card", last)
    [ticket] = await world.tickets()
    assert (ticket.reason, world.gateway.texts, await unanswered(world)) == (
        reason,
        [BLOCKED_MESSAGE],
        [1, 2],
    )
    await world.settle(seconds=PAUSE)
    assert world.model.seen == []
    await hand_back(world)
    assert (len(world.gateway.texts), read_by_model(world)[0][:2]) == (2, ["hi", "my card"])


async def test_a_staff_reply_answers_the_messages_before_a_request_for_a_person(world):
    await write(world, "my card", "I want to talk to a person")
    await world.staff("reply", text="I have ordered a new card.")
    assert await unanswered(world) == []


async def test_a_message_for_another_agent_begins_its_own_burst(world):
    await write(world, "hi", "my card")
    payload = apis.zolva_signed({"session_id": "s1", "text": "I cannot pay"})
    assert (await world.client.post("/channels/app/hardship", **payload)).status_code == 202
    await world.settle()
    await world.settle(seconds=PAUSE)
    replies = [(step.agent, step.data["text"]) for step in await world.audited("response")]
    assert replies == [("support", "echo my card"), ("hardship", "echo I cannot pay")]


async def test_outreach_ends_the_pause_and_follows_the_reply(world):
    await write(world, "hi", "my card", channel="sms")
    assert (await world.reach("Your payment is due.")).is_success
    await world.settle()
    assert world.twilio.texts == ["echo my card", "Your payment is due."]


async def test_a_decision_by_staff_ends_the_pause_and_both_are_answered(world):
    await db(partial(configure, world, "tools:\n  - require_approval: [refund]"))
    world.model.script = [calls("refund", amount=5), says("Soon."), says("Refunded.")]
    await world.hook("refund me", customer_ref="c1")
    await world.settle()
    await world.settle(seconds=PAUSE)
    await write(world, "hello", "any news?")
    assert (await world.staff("approve")).status_code == 200
    await world.settle()
    assert world.gateway.texts[1:] == ["Soon.", "Refunded."]


async def test_a_slow_steady_stream_is_answered_a_minute_after_it_began(world):
    world.stop_clock()
    await write(world, *(f"part {number}" for number in range(7)), gap=9)
    assert world.gateway.texts == ["echo part 6"]


async def test_a_fast_stream_is_answered_every_ten_messages_and_never_fills_the_queue(world):
    texts = [f"part {number}" for number in range(25)]
    await write(world, *texts, gap=0)
    await world.settle(seconds=PAUSE)
    assert world.gateway.texts == ["echo part 9", "echo part 19", "echo part 24"]
    assert (read_by_model(world)[-1], await world.tickets()) == (texts, [])


async def test_a_burst_holds_no_more_text_than_one_message_may(world):
    await write(world, "a " * 5000, "b " * 5000)
    await world.settle(seconds=PAUSE)
    assert [len(seen) for seen in read_by_model(world)] == [1, 2]


async def test_after_a_takeover_the_agent_is_silent_and_answers_the_burst_at_the_hand_back(world):
    await write(world, *BURST)
    await take_over(world)
    await world.settle(seconds=PAUSE)
    assert (world.gateway.texts, world.model.seen, await unanswered(world)) == ([], [], [1, 2, 3])
    await hand_back(world)
    assert (len(world.gateway.texts), read_by_model(world)) == (1, [BURST])


async def test_a_takeover_that_ends_within_the_pause_leaves_one_reply(world):
    await write(world, *BURST)
    await take_over(world)
    await hand_back(world)
    await world.settle(seconds=PAUSE)
    assert (len(world.gateway.texts), read_by_model(world)) == (1, [BURST])


async def test_an_agent_that_is_paused_during_the_wait_hands_the_burst_over(world, client_as):
    await write(world, *BURST)
    await db(lambda: client_as("compliance").post("/agents/support/", {"do": "pause", "reason": "Wrong"}))
    await db(live_release.refresh)
    await world.settle(seconds=PAUSE)
    [ticket] = await world.tickets()
    assert (ticket.reason, world.gateway.texts, world.model.seen) == ("agent_paused", [BLOCKED_MESSAGE], [])


async def test_waiting_holds_no_task_or_lease_so_another_server_answers_after_a_stop(world):
    await write(world, *BURST)
    assert (scheduler().leases, (await db(Conversation.objects.get)).lease_owner) == ({}, "")
    await asyncio.wait_for(scheduler().drain(600), 5)
    world.pass_time(minutes=5)
    successor = TurnScheduler()
    await successor.sweep()
    await successor.idle()
    await world.settle()
    assert (world.gateway.texts, await world.tickets()) == (["echo is lost"], [])


async def test_a_burst_that_waited_in_a_restored_backup_goes_to_a_person_with_each_message_once(world):
    await write(world, *BURST)
    await database.write(inbox.mark_waiting_as_restored)
    await world.settle(seconds=PAUSE)
    assert [ticket.reason for ticket in await world.tickets()] == ["interrupted"]
    assert await world.transcript("app:s1") == [*BURST, BLOCKED_MESSAGE]


async def test_the_server_ends_the_pause_by_itself_and_the_wait_is_not_part_of_the_time_limit(
    live, monkeypatch
):
    monkeypatch.setenv("ZOLVA_LIMIT_TURN_SECONDS", "1")
    await db(partial(configure, live, pause=1.2))
    async with opened(live) as chat:
        await chat.say("hi")
        await chat.until(lambda: len(chat.shown) == 2)
    assert chat.shown == [("user", "hi"), ("assistant", "echo hi")]


async def test_messages_that_arrive_while_the_model_answers_get_the_next_reply_together(world):
    await write(world, "hi")
    gate = world.hold_model()
    world.pass_time(seconds=PAUSE)
    await scheduler().sweep()
    for text in ("my card", "is lost"):
        await world.write("app", text)
    world.pass_time(seconds=PAUSE)
    gate.set()
    await world.settle()
    assert (world.gateway.texts, read_by_model(world)) == (["echo hi", "echo is lost"], [["hi"], BURST])


async def test_web_chat_shows_each_message_once_and_is_typing_until_the_reply(live):
    async with opened(live) as chat:
        for text in BURST:
            await chat.say(text, id=text)
            await chat.until(lambda text=text: ("user", text) in chat.shown)
        await live.settle()
        async with opened(live) as reloaded:
            assert (reloaded.shown, reloaded.frames[0]["typing"]) == ([("user", t) for t in BURST], True)
        await live.settle(seconds=PAUSE)
        await chat.until(lambda: len(chat.shown) == 4)
    assert chat.shown == [*(("user", text) for text in BURST), ("assistant", "echo is lost")]
    *waiting, last = [frame["typing"] for frame in chat.frames if frame.get("messages")]
    assert (all(waiting), last) == (True, False)


async def test_each_message_counts_once_towards_a_loop(world):
    away = "I am driving and will read your message when I arrive."
    await write(world, *[away] * 5, gap=PAUSE)
    assert (len(world.gateway.texts), await world.tickets()) == (5, [])
    await write(world, away)
    assert [ticket.reason for ticket in await world.tickets()] == ["message_loop"]


async def test_a_burst_is_one_contact_one_answered_conversation_and_no_failure(world, api_client):
    cap = "post:\n  - block_contact_frequency: { max_contacts: 1, window_hours: 24 }"
    await db(partial(configure, world, cap))
    for text in BURST:
        await world.hook(text, customer_ref="c1")
        await world.settle()
    await world.settle(seconds=PAUSE)
    assert (world.gateway.texts, await db(FailureRecord.objects.count)) == (["echo is lost"], 0)
    card = await db(lambda: api_client("read").get("/api/v1/scorecard").json())
    assert (card["conversations"], card["figures"]["unanswered"]["count"]) == (1, 0)


async def test_the_timeline_says_why_a_message_has_no_reply_of_its_own(world, client_as):
    await write(world, *BURST)
    await world.settle(seconds=PAUSE)
    page = await db(lambda: client_as("compliance").get(f"/conversations/{conversation_id('app:s1')}/").text)
    assert page.count("The customer wrote again at once, so this message got no separate reply") == 2
    assert "last 3 messages." in page
