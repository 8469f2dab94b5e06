"""A typed yes confirms only a question that the customer had, and only if it is all that they said."""

import asyncio
from functools import partial

import pytest

from agents_app.conversations import inbox
from agents_app.conversations.models import conversation_id
from agents_app.conversations.scheduler import scheduler
from agents_app.desk import services as desk
from agents_app.outbox import attempts, dispatch
from agents_app.outbox.senders import Sent
from agents_app.releases import live as live_release
from agents_app.server import database
from tests.agents_app.channels import acting
from tests.agents_app.channels.acting import (
    PAID,
    PAUSE,
    QUESTION,
    ask,
    decisions,
    made,
    press,
    reconfigure,
    will_pay,
    write,
)
from tests.support.loopback import Reply

bank = acting.bank


async def ask_without_sending(world):
    will_pay(world)
    await world.write("app", "Pay Ann 50")
    await scheduler().idle()


@pytest.mark.parametrize("channel", ["app", "wa", "sms"])
async def test_a_yes_after_the_question_runs_the_call(world, channel):
    await ask(world, channel)
    await write(world, channel, "Yes")
    assert (world.provider(channel).texts[0], made(world)) == (QUESTION, PAID)


@pytest.mark.parametrize("status", [None, 503, 400], ids=["not tried", "to be retried", "failed"])
async def test_a_yes_to_a_question_that_has_not_left_the_outbox_runs_nothing(world, status):
    await ask_without_sending(world)
    if status:
        world.gateway.script(Reply(status))
        await dispatch.flush()
    await write(world, "app", "yes", seconds=5)
    assert (made(world), await decisions(world)) == ([], ["interrupted" if status == 400 else "early"])


@pytest.mark.parametrize("is_sent", [True, False])
async def test_a_yes_that_overtakes_the_record_of_the_sending_waits_for_it(world, is_sent):
    world.stop_clock()
    await ask_without_sending(world)
    [delivery] = await world.deliveries()
    runtime = await live_release.aruntime()
    claimed = await database.write(partial(attempts.claim, delivery.pk, delivery.conversation_id, runtime))
    answering = asyncio.create_task(world.write("app", "yes"))
    assert not (await asyncio.wait([answering], timeout=0.15))[0]
    if is_sent:
        await database.write(partial(attempts.record_outcome, claimed, Sent("")))
    await answering
    await scheduler().idle()
    assert made(world) == (PAID if is_sent else [])


@pytest.mark.parametrize(("seconds", "calls"), [(-60, []), (-3, []), (0, PAID), (3600, PAID)])
async def test_the_providers_time_decides_for_a_yes_that_was_delivered_late(world, seconds, calls):
    world.stop_clock()
    await ask(world, "wa")
    asked_at = int(world.whatsapp.clock())
    world.pass_time(seconds=30)
    read = {"id": world.whatsapp.ids[0], "status": "read", "timestamp": str(asked_at + 30)}
    await world.wa(statuses=[read])
    await world.wa(world.whatsapp.message("yes", at=asked_at + seconds))
    await world.settle()
    assert made(world) == calls


@pytest.mark.parametrize(("quoted", "calls"), [(0, []), (1, ["send_money c1 Ann 500"])])
async def test_a_yes_that_quotes_an_earlier_question_does_not_answer_the_open_one(world, quoted, calls):
    await ask(world, "wa")
    will_pay(world, 500)
    await write(world, "wa", "Make it 500")
    await world.wa(world.whatsapp.message("yes", context={"id": world.whatsapp.ids[quoted]}))
    await world.settle()
    assert made(world) == calls


@pytest.mark.parametrize("channel", ["app", "wa", "sms"])
@pytest.mark.parametrize(("seconds", "calls"), [(290, PAID), (301, [])])
async def test_a_question_expires_after_five_minutes(world, channel, seconds, calls):
    world.stop_clock()
    await ask(world, channel)
    world.pass_time(seconds=seconds)
    await (write(world, channel, "yes") if channel == "sms" else press(world, channel, 0))
    assert (made(world), await decisions(world)) == (calls, ["confirmed" if calls else "late"])


async def test_a_yes_in_the_same_request_as_the_wish_runs_nothing(world):
    will_pay(world)
    await world.wa(world.whatsapp.message("Pay Ann 50"), world.whatsapp.message("yes"))
    await world.settle()
    assert (made(world), await decisions(world)) == ([], ["early"])


@pytest.mark.parametrize(
    ("texts", "calls"),
    [
        (["yes"], PAID),
        (["yes", "yes"], PAID),
        (["yes", "but 300"], []),
        (["wait", "yes"], []),
        (["yes", "cancel"], []),
        (["yes", "STOP"], []),
    ],
)
async def test_a_burst_confirms_only_if_it_holds_nothing_but_yes(world, texts, calls):
    await reconfigure(world, pause=PAUSE)
    await ask(world, "app", seconds=PAUSE)
    for text in texts:
        await write(world, "app", text)
    await world.settle(seconds=PAUSE)
    assert (made(world), await world.tickets()) == (calls, [])
    assert len(await world.audited("opt_out")) == ("STOP" in texts)


@pytest.mark.parametrize(("button", "calls"), [(0, PAID), (1, [])])
async def test_a_press_during_the_pause_after_a_yes_must_agree_with_it(world, button, calls):
    await reconfigure(world, pause=PAUSE)
    await ask(world, "wa", seconds=PAUSE)
    await write(world, "wa", "yes")
    await press(world, "wa", button)
    assert made(world) == calls


@pytest.mark.parametrize(
    ("channel", "text", "minutes", "decision"),
    [
        ("wa", "Cancel.", 0, "declined"),
        ("app", "cancel", 0, "declined"),
        ("wa", "cancel", 600, None),
        ("wa", "STOP", 0, None),
        ("sms", "cancel", 0, None),
    ],
)
async def test_cancel_is_a_no_while_a_question_is_open_unless_the_provider_opts_the_customer_out(
    world, channel, text, minutes, decision
):
    await ask(world, channel, minutes=minutes)
    await write(world, channel, text)
    await write(world, channel, "yes")
    assert (made(world), await decisions(world)) == ([], [decision or "interrupted"])
    assert len(await world.audited("opt_out")) == (decision is None)


async def test_a_customer_who_opted_out_can_confirm_and_stays_opted_out(world):
    await write(world, "wa", "STOP")
    await ask(world, "wa")
    await write(world, "wa", "yes")
    assert (made(world), await world.audited("opt_in")) == (PAID, [])


@pytest.mark.parametrize("is_typed", [True, False])
@pytest.mark.parametrize("between", ["outreach", "staff", "silent takeover"])
async def test_whatever_comes_between_the_question_and_the_yes_cancels_it(world, between, is_typed):
    await ask(world, "app")
    choices = world.gateway.choices[0]
    if between == "outreach":
        await world.reach("Shall we call you?", "app", session_id="s1")
    else:
        await database.write(
            partial(desk.take_over, conversation_id=conversation_id("app:s1"), actor="key:test-1")
        )
        if between == "staff":
            assert (await world.staff("reply", text="Shall I call you?")).is_success
        assert (await world.staff("resolve", resolution="Done")).is_success
    await world.settle()
    await (write(world, "app", "yes") if is_typed else press(world, "app", 0, choices))
    assert (made(world), await decisions(world)) == ([], ["interrupted"])


async def test_outreach_that_is_still_waiting_does_not_cancel_the_question(world):
    await ask(world, "app")
    await world.reach("Shall we call you?", "app", session_id="s1")
    await write(world, "app", "yes")
    assert made(world) == PAID


@pytest.mark.parametrize(("amounts", "tickets"), [([1, 2, 3, 4, 5], []), ([1] * 5, ["message_loop"])])
async def test_yeses_to_different_questions_are_no_loop(world, monkeypatch, amounts, tickets):
    monkeypatch.setenv("ZOLVA_LIMIT_REPEATED_MESSAGES", "1")
    await reconfigure(world)
    will_pay(world, amounts[0])
    await write(world, "sms", "Pay them all")
    for amount in [*amounts[1:], 6]:
        will_pay(world, amount)
        await write(world, "sms", "yes")
    assert [ticket.reason for ticket in await world.tickets()] == tickets
    assert tickets or len(made(world)) == 5


@pytest.mark.parametrize("is_typed", [True, False])
async def test_the_answer_to_a_question_in_a_restored_backup_goes_to_a_person(world, is_typed):
    await ask(world, "app")
    assert await database.write(inbox.mark_waiting_as_restored) == 1
    await (write(world, "app", "yes") if is_typed else press(world, "app", 0))
    [ticket] = await world.tickets()
    assert (ticket.reason, "send_money" in ticket.trigger, made(world)) == ("interrupted", True, [])
    await world.staff("resolve", resolution="It was paid")
    await world.settle()
    await ask(world, "app")
    assert "already made" in world.gateway.texts[-1]
