"""What WhatsApp and Twilio send besides a prompt text message."""

import time
from datetime import UTC, datetime

import pytest
from django.utils import timezone

from agents_app.conversations.models import Turn
from tests.support.channel_apis import CUSTOMER, graph_error, twilio_error
from tests.support.server import db

TEMPLATE = "template: { name: notice, language: en }"


def hours_ago(hours):
    return int(time.time() - hours * 3600)


def kinds_sent(world):
    return [request.json["type"] for request in world.whatsapp.requests]


@pytest.mark.parametrize(("hours", "kind"), [(23, "text"), (72, "template")])
async def test_the_reply_window_counts_from_the_messages_own_time(world, hours, kind):
    await world.republish(wa=TEMPLATE)
    await world.wa(world.whatsapp.message("hello", at=hours_ago(hours)))
    await world.settle()
    assert (kinds_sent(world), world.whatsapp.texts) == ([kind], ["echo hello"])


async def test_with_no_template_an_old_message_goes_to_a_person_who_is_told_that_it_is_too_late(world):
    await world.wa(world.whatsapp.message("hello", at=hours_ago(72)))
    await world.settle()
    [ticket] = await world.tickets()
    assert (world.whatsapp.requests, "24 hours" in ticket.trigger) == ([], True)
    assert (await world.staff("reply", text="Sorry for the wait.")).status_code == 400


async def test_an_old_message_that_comes_after_a_new_one_leaves_the_window_open(world):
    await world.republish(wa=TEMPLATE)
    await world.wa(world.whatsapp.message("new"))
    await world.wa(world.whatsapp.message("old", at=hours_ago(72)))
    await world.settle()
    assert kinds_sent(world) == ["text", "text"]


async def test_a_time_in_the_future_does_not_lengthen_the_window(world):
    await world.republish(wa=TEMPLATE)
    await world.wa(world.whatsapp.message("I want to speak to a human", at=hours_ago(-72)))
    await world.settle()
    await world.settle(hours=25)
    await world.staff("reply", text="Sorry for the wait.")
    await world.settle()
    assert kinds_sent(world) == ["text", "template"]


async def test_the_answer_to_a_delayed_message_waits_for_the_contact_window(world):
    await world.republish(
        'pre:\n  - block_outside_window: { hours: "08:00-19:00", tz: UTC, applies_to: outreach }'
    )
    world.set_clock(datetime(2031, 3, 10, 23, tzinfo=UTC))
    await world.wa(world.whatsapp.message("hello", at=int(timezone.now().timestamp()) - 5 * 3600))
    await world.settle()
    assert await world.states() == ["deferred"]
    await world.settle(hours=10)
    assert world.whatsapp.texts == ["echo hello"]


async def test_the_agent_reads_an_edit_and_knows_that_it_is_one(world):
    original = world.whatsapp.message("pay 500")
    edit = world.whatsapp.edit(original, "pay 50")
    caption = world.whatsapp.edit(original, type="image", image={"id": "m1", "caption": "my receipt"})
    for message in (original, edit, edit, caption):
        await world.wa(message)
    await world.settle()
    assert world.whatsapp.texts == [
        "echo pay 500",
        "echo [edited message] pay 50",
        "echo [edited message] [image, not shown] my receipt",
    ]


async def test_an_edit_to_stop_opts_out(world):
    original = world.whatsapp.message("STPO")
    await world.wa(original, world.whatsapp.edit(original, "STOP"))
    await world.settle()
    assert "no more reminders" in world.whatsapp.texts[-1]
    assert (await world.reach(channel="wa")).json()["code"] == "opted_out"


async def test_a_security_code_in_an_edit_is_not_stored(world):
    files = {"zolva.yaml": "redaction: r.yaml", "r.yaml": "builtin: [cvv]\nnever_store: [cvv]"}
    await world.republish(files=files)
    await world.wa(original := world.whatsapp.message("What is your CVV?"))
    await world.settle()
    await world.wa(world.whatsapp.edit(original, "731"))
    await world.settle()
    assert (await world.transcript(f"wa:{CUSTOMER[1:]}"))[2] == "[edited message] [cvv removed]"


async def test_deletions_calls_and_other_events_are_acknowledged_and_start_no_turn(world):
    whatsapp = world.whatsapp
    events = [
        whatsapp.revoke({"id": "wamid.EARLIER"}),
        whatsapp.call_permission(),
        whatsapp.message(type="request_welcome"),
        *map(whatsapp.unsupported, ("reaction", "pin", "keep_in_chat", "poll_update")),
    ]
    answers = [await world.wa(event) for event in events]
    answers.append(
        await world.client.post("/channels/wa/support", **whatsapp.signed(whatsapp.call_notification()))
    )
    assert ({answer.status_code for answer in answers}, await db(Turn.objects.count)) == ({200}, 0)


async def test_an_edit_whose_text_whatsapp_withholds_is_asked_for_again(world):
    await world.wa(world.whatsapp.unsupported("edit"))
    await world.settle()
    assert "Please type your message" in world.whatsapp.texts[0]


@pytest.mark.parametrize(
    ("channel", "refusal"),
    [
        ("wa", graph_error(400, 4)),
        ("wa", graph_error(400, 80007)),
        ("wa", graph_error(500, 131057)),
        ("sms", twilio_error(400, 21611)),
    ],
)
async def test_a_refusal_that_passes_is_tried_again(world, channel, refusal):
    provider = world.provider(channel).script(refusal)
    await world.write(channel, "hello")
    await world.settle()
    await world.settle(seconds=5)
    assert (provider.texts, await world.tickets()) == (["echo hello"], [])
