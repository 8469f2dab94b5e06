import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from agents_app.conversations.scheduler import scheduler
from agents_app.desk.models import Ticket
from tests.support.bank import calls, ran, says
from tests.support.channel_apis import CUSTOMER, graph_error, twilio_error
from tests.support.loopback import Reply
from tests.support.server import db
from zolva import BLOCKED_MESSAGE

EVERY = pytest.mark.parametrize("channel", ["app", "wa", "sms"])
PERSON = "I want to speak to a human"


@pytest.mark.parametrize(
    ("channel", "refusal"),
    [
        ("app", Reply(429, headers={"Retry-After": "30"})),
        ("wa", graph_error(429, 130429, headers={"Retry-After": "30"})),
        ("wa", graph_error(400, 131056, headers={"Retry-After": "30"})),
        ("sms", twilio_error(429, 20429, headers={"Retry-After": "30"})),
    ],
)
async def test_a_rate_limit_is_waited_out_and_later_replies_keep_their_place(world, channel, refusal):
    provider = world.provider(channel).script(refusal)
    await world.write(channel, "one")
    await world.write(channel, "two")
    await world.settle()
    await world.settle(seconds=5)
    assert provider.sent == []
    await world.settle(seconds=30)
    assert (provider.texts, await world.tickets()) == (["echo one", "echo two"], [])


@EVERY
async def test_a_reply_survives_an_outage(world, channel):
    provider = world.provider(channel)
    provider.stop()
    await world.write(channel, "hello")
    await world.settle()
    provider.script(Reply(503, body="<html>down</html>")).start()
    await world.settle(minutes=1)
    assert await world.states() == ["pending"]
    await world.settle(minutes=2)
    assert (provider.texts, await world.states(), await world.tickets()) == (["echo hello"], ["sent"], [])


@EVERY
async def test_a_long_outage_goes_to_a_person(world, channel):
    world.provider(channel).stop()
    await world.write(channel, "hello")
    await world.settle()
    await world.settle(hours=2)
    assert [ticket.reason for ticket in await world.tickets()] == ["delivery_failed"]


@pytest.mark.parametrize("trouble", [Reply(delay=60), Reply(hang_up=True), Reply(500), Reply(504)])
@EVERY
async def test_after_a_time_out_only_a_receiver_that_drops_repeats_is_tried_again(world, channel, trouble):
    if trouble.delay:
        await world.republish(timeout=1)
    provider = world.provider(channel).script(trouble)
    await world.write(channel, "hello")
    await world.settle()
    await world.settle(minutes=1)
    reasons = [ticket.reason for ticket in await world.tickets()]
    if channel == "app":
        assert len({request.body for request in provider.requests}) == 1
        assert (await world.states(), reasons) == (["sent"], [])
    else:
        assert (len(provider.requests), await world.states(), reasons) == (
            1,
            ["unknown"],
            ["delivery_failed"],
        )


async def test_a_status_callback_settles_a_send_that_timed_out(world):
    world.whatsapp.script(Reply(hang_up=True))
    await world.write("wa", "hello")
    await world.settle()
    ours = world.whatsapp.requests[0].json["biz_opaque_callback_data"]
    await world.wa(statuses=[{"id": "wamid.LATE", "status": "delivered", "biz_opaque_callback_data": ours}])
    assert await world.states() == ["delivered"]


async def test_a_status_callback_that_outruns_the_time_out_settles_the_send(world):
    await world.republish(timeout=3)
    world.whatsapp.script(Reply(delay=60))
    await world.write("wa", "hello")
    await scheduler().idle()
    sending = asyncio.create_task(world.settle())
    await asyncio.to_thread(world.whatsapp.wait_for, 1)
    ours = world.whatsapp.requests[0].json["biz_opaque_callback_data"]
    await world.wa(statuses=[{"id": "wamid.EARLY", "status": "sent", "biz_opaque_callback_data": ours}])
    await sending
    assert (await world.states(), await world.tickets()) == (["sent"], [])


async def test_whatsapp_statuses_start_no_turn_and_may_come_in_any_order(world):
    await world.write("wa", "one")
    await world.write("wa", "two")
    await world.settle()
    first, second = world.whatsapp.ids
    for status in ("read", "delivered", "sent", "read"):
        assert (await world.wa(statuses=[{"id": first, "status": status}])).status_code == 200
    await world.wa(statuses=[{"id": second, "status": "failed", "errors": [{"code": 131026}]}])
    await world.settle()
    assert (await world.states(), len(world.model.seen)) == (["read", "failed"], 2)
    assert "cannot be reached on WhatsApp" in (await world.tickets())[0].trigger


@pytest.mark.parametrize(
    ("status", "state"), [("queued", "sent"), ("delivered", "delivered"), ("undelivered", "failed")]
)
async def test_twilio_reports_to_the_url_that_it_was_given(world, status, state):
    await world.sms("hello")
    await world.settle()
    form = {
        "MessageSid": world.twilio.ids[0],
        "MessageStatus": status,
        "To": CUSTOMER,
        "From": "+14155550100",
    }
    assert (await world.sms(form, world.twilio.forms[0]["StatusCallback"])).status_code == 200
    await world.settle()
    assert (await world.states(), len(world.model.seen)) == ([state], 1)


async def test_a_refusal_is_explained_without_the_providers_own_words(world):
    world.twilio.script(twilio_error(400, 21211))
    await world.sms("hello")
    await world.settle()
    [delivery] = await world.deliveries()
    assert delivery.detail == "Twilio answered 400: the customer's number is not valid (error 21211)"
    assert [ticket.reason for ticket in await world.tickets()] == ["delivery_failed"]


@pytest.mark.parametrize(("channel", "parts"), [("app", 1), ("wa", 2), ("sms", 4)])
async def test_a_long_reply_is_split_to_the_providers_limit(world, channel, parts):
    text = " ".join(f"word{number}😀" for number in range(600))
    world.model.script = [says(text)]
    await world.write(channel, "hello")
    await world.settle()
    assert (len(texts := world.provider(channel).texts), " ".join(texts)) == (parts, text)


async def test_the_end_of_a_reply_is_not_sent_without_its_start(world):
    world.model.script = [says("Do not " + "pay " * 600)]
    world.twilio.script(twilio_error(400, 30007))
    await world.sms("hello")
    await world.settle()
    assert (world.twilio.sent, await world.states()) == ([], ["failed", "failed"])


async def test_a_blocked_draft_never_reaches_the_provider(world):
    await world.republish("post:\n  - block_patterns: [guaranteed]")
    await world.sms("say guaranteed")
    await world.settle()
    assert world.twilio.texts == [BLOCKED_MESSAGE]


@EVERY
async def test_a_staff_reply_reaches_the_customer_on_their_channel(world, channel):
    await world.write(channel, PERSON)
    await world.settle()
    assert (await world.staff("reply", text="I can help.")).status_code == 200
    await world.settle()
    assert world.provider(channel).texts == [BLOCKED_MESSAGE, "I can help."]
    assert await world.states() == ["sent", "sent"]


async def test_the_outcome_of_an_approval_reaches_the_customer(world):
    world.model.script = [calls("refund", amount=50), says("Refunded.")]
    await world.hook("refund me", customer_ref="c1")
    await world.settle()
    assert (await world.staff("approve")).status_code == 200
    await world.settle()
    assert (world.gateway.texts[1:], ran(world.folder)) == (["Refunded."], ["refund c1 50"])


@pytest.mark.parametrize(("minutes", "state"), [(30, "sent"), (120, "deferred")])
async def test_an_outcome_long_after_the_customer_wrote_waits_for_the_contact_window(world, minutes, state):
    await world.republish(
        'pre:\n  - block_outside_window: { hours: "08:00-19:00", tz: UTC, applies_to: outreach }'
    )
    world.set_clock(datetime(2031, 3, 10, 22, tzinfo=UTC))
    world.model.script = [calls("refund", amount=50), says("Refunded.")]
    await world.hook("refund me", customer_ref="c1")
    await world.settle()
    await db(lambda: Ticket.objects.update(due_at=timezone.now() + timedelta(days=1)))
    await world.settle(minutes=minutes)
    assert (await world.staff("approve")).status_code == 200
    await world.settle()
    assert await world.states() == ["sent", state]
    await world.settle(hours=9)
    assert world.gateway.texts[1:] == ["Refunded."]


async def test_after_24_hours_a_staff_reply_on_whatsapp_needs_a_template(world):
    await world.write("wa", PERSON)
    await world.settle()
    await world.settle(hours=24, seconds=1)
    world.whatsapp.window.clear()
    refused = await world.staff("reply", text="Sorry for\nthe wait.")
    assert (refused.status_code, "24 hours" in refused.text) == (400, True)
    await world.republish(wa="template: { name: notice, language: en }")
    await world.staff("reply", text="Sorry for\nthe wait.")
    await world.settle()
    assert world.whatsapp.texts[1:] == ["Sorry for the wait."]


async def test_a_reply_whose_channel_was_removed_goes_to_a_person(world):
    world.gateway.script(Reply(503))
    await world.hook()
    await world.settle()
    await world.republish(files={"channels.yaml": "channels: {}"})
    await world.settle(minutes=1)
    assert [ticket.reason for ticket in await world.tickets()] == ["delivery_failed"]
