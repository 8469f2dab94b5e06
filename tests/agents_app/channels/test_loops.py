"""A program that answers each of our messages must not keep the agent talking."""

import itertools
from types import SimpleNamespace

import pytest
from django.utils import timezone

from agents_app.conversations.scheduler import scheduler
from audit_app.engine import steps
from tests.support.channel_apis import CUSTOMER
from zolva import BLOCKED_MESSAGE

AWAY = "I am driving and will read your message when I arrive."


@pytest.fixture(autouse=True)
def turns_follow_the_worlds_clock(monkeypatch):
    monkeypatch.setattr(steps, "datetime", SimpleNamespace(now=lambda zone: timezone.now()))


async def answer_every_reply(world, channel, texts, *, seconds=0):
    """Write once, and then again after each reply, as an auto-responder does. Gives how many were written."""
    provider = world.provider(channel)
    for written, text in enumerate(itertools.islice(texts, 60), 1):
        replies = len(provider.sent)
        assert (await world.write(channel, text)).is_success
        await world.settle(seconds=seconds)
        if len(provider.sent) == replies:
            return written
    pytest.fail("The loop was never stopped")


@pytest.mark.parametrize(("channel", "address"), [("app", "s1"), ("wa", CUSTOMER[1:]), ("sms", CUSTOMER)])
async def test_an_auto_responder_is_handed_over_once_and_its_messages_are_kept(world, channel, address):
    written = await answer_every_reply(world, channel, itertools.repeat(AWAY))
    [ticket] = await world.tickets()
    assert world.provider(channel).texts == [f"echo {AWAY}"] * 5 + [BLOCKED_MESSAGE]
    assert (ticket.reason, "6 times in a row" in ticket.trigger) == ("message_loop", True)
    assert (await world.transcript(f"{channel}:{address}")).count(AWAY) == written == 7


async def test_a_slow_auto_responder_that_numbers_its_messages_is_stopped(world):
    texts = (f"Thank you. Your request has the number {number}." for number in itertools.count(998))
    assert await answer_every_reply(world, "app", texts, seconds=600) == 7


async def test_a_program_that_never_repeats_itself_is_stopped_by_its_pace(world, monkeypatch):
    monkeypatch.setenv("ZOLVA_LIMIT_MESSAGE_BURST", "4")
    await world.republish(timeout=6)
    await answer_every_reply(world, "app", (f"note {number}" for number in itertools.count()))
    assert [ticket.reason for ticket in await world.tickets()] == ["message_loop"]
    assert len(world.gateway.sent) < 10


@pytest.mark.parametrize(
    ("text", "policy"),
    [("STOP", None), (AWAY, "on_violation: { action: block }\npre:\n  - block_patterns: [driving]")],
    ids=["an opt-out's confirmation", "a rule's refusal"],
)
async def test_a_loop_with_the_platforms_own_wording_is_stopped_too(world, text, policy):
    await world.republish(policy)
    await answer_every_reply(world, "app", itertools.repeat(text))
    assert ([ticket.reason for ticket in await world.tickets()], world.model.seen) == (["message_loop"], [])


async def test_a_person_who_repeats_themselves_or_writes_all_day_is_answered(world, monkeypatch):
    monkeypatch.setenv("ZOLVA_LIMIT_MESSAGE_BURST", "4")
    await world.republish(timeout=6)
    question = "Has my salary been paid in yet?"
    for text, seconds in [*[("yes", 30)] * 8, *[(question, 30)] * 3, *[(question, 2 * 3600)] * 4]:
        await world.write("sms", text)
        await world.settle(seconds=seconds)
    assert (len(world.model.seen), len(world.twilio.sent), await world.tickets()) == (15, 15, [])


async def test_handing_back_does_not_start_the_loop_again_and_the_owner_is_answered_later(world):
    await answer_every_reply(world, "sms", itertools.repeat(AWAY))
    assert (await world.staff("resolve", resolution="An auto-responder.")).status_code == 200
    await world.settle()
    assert len(world.twilio.sent) == 6
    await world.write("sms", "Parked now. What is due?")
    await world.settle()
    assert (world.twilio.texts[6:], len(await world.tickets())) == (["echo Parked now. What is due?"], 1)


async def test_what_the_owner_writes_after_the_loop_is_answered_when_staff_hand_back(world):
    await answer_every_reply(world, "sms", itertools.repeat(AWAY))
    await world.write("sms", "Parked now. What is due?")
    await world.settle()
    await world.staff("resolve", resolution="An auto-responder.")
    await world.settle()
    assert len(world.model.seen) == 6
    assert "Parked now. What is due?" in [message.content for message in world.model.seen[-1]]


async def test_a_robot_that_does_not_wait_for_replies_hides_no_message_of_the_owners(world):
    for _ in range(40):
        await world.write("app", AWAY)
        await scheduler().idle()
    await world.hook("My card was stolen")
    await world.settle()
    await world.staff("resolve", resolution="An auto-responder.")
    await world.settle()
    assert "My card was stolen" in [message.content for message in world.model.seen[-1]]
