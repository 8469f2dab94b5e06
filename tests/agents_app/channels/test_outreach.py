import asyncio
from collections import Counter
from datetime import UTC, datetime

import pytest

from agents_app.conversations import hooks, inbox
from agents_app.conversations.models import Conversation
from agents_app.releases import live
from agents_app.releases.models import AgentPause
from tests.support.channel_apis import CUSTOMER, twilio_error
from tests.support.loopback import Reply
from tests.support.server import db

WINDOW = 'pre:\n  - block_outside_window: { hours: "08:00-19:00", tz: customer, applies_to: outreach }\n'
CAP = "post:\n  - block_contact_frequency: { max_contacts: %d, window_hours: 168 }\n"
DUE = "Your payment is due."
SESSION = f"sms:{CUSTOMER}"


def utc(hour, minute=0, day=10):
    return datetime(2031, 3, day, hour, minute, tzinfo=UTC)


async def test_outreach_is_sent_and_the_agent_that_sent_it_sees_it_when_the_customer_answers(world):
    answer = await world.reach(agent="hardship", session_id="+1 (415) 555-0123")
    assert (answer.status_code, answer.json()["status"], set(answer.json())) == (
        202,
        "queued",
        {"id", "status"},
    )
    await world.settle()
    await world.sms("how much?")
    await world.settle()
    assert world.twilio.texts == [DUE, "echo how much?"]
    assert [message.content for message in world.model.seen[0]] == [DUE, "how much?"]
    assert (await world.audited("user_msg"))[0].agent == "hardship"
    assert (await world.audited("outreach"))[0].actor == "key:test-1"


async def test_outside_the_window_it_waits_for_the_customers_morning(world):
    await world.republish(WINDOW)
    world.set_clock(utc(17, 30))
    kolkata = (await world.reach(timezone="Asia/Kolkata")).json()
    london = (
        await world.reach(timezone="Europe/London", session_id="+447700900123", customer_ref="c2")
    ).json()
    unknown = (await world.reach(session_id="+14155550199", customer_ref="c3")).json()
    assert [each["status"] for each in (kolkata, london, unknown)] == ["deferred", "queued", "refused"]
    assert datetime.fromisoformat(kolkata["not_before"]) == utc(2, 30, day=11)
    await world.settle()
    await world.settle(hours=8, minutes=58)
    assert ([to for to, _ in world.twilio.sent], await world.transcript(SESSION)) == (["+447700900123"], [])
    assert 5300 < int(world.twilio.forms[0]["ValidityPeriod"]) <= 5400
    await world.settle(minutes=2)
    assert (world.twilio.sent[1], await world.transcript(SESSION)) == ((CUSTOMER, DUE), [DUE])


async def test_a_retry_meets_the_window_again_and_is_counted_once(world):
    await world.republish(WINDOW + CAP % 1)
    world.set_clock(utc(18, 58))
    world.twilio.script(Reply(503))
    await world.reach(timezone="UTC")
    await world.settle()
    await world.settle(minutes=3)
    assert (world.twilio.sent, await world.states()) == ([], ["deferred"])
    await world.settle(hours=13)
    assert world.twilio.texts == [DUE]


async def test_what_waited_in_a_restored_backup_is_shown_and_never_sent_again(world):
    await world.sms("hello")
    await world.settle()

    def restore():
        conversation, asked = Conversation.objects.get(), {"agent": "support", "customer_ref": "c1"}
        inbox.enqueue(conversation, "outreach", {**asked, "id": "o1", "actor": "system", "text": DUE})
        inbox.enqueue(conversation, "message", {**asked, "text": "pay 5"})
        return inbox.mark_waiting_as_restored()

    assert await db(restore) == 2
    assert (await world.transcript(SESSION))[-1] == "pay 5"
    await world.settle()
    [ticket], [step] = await world.tickets(), await world.audited("outreach")
    assert ("waited in a backup" in ticket.trigger, step.labels["status"]) == (True, "refused")
    assert (DUE in world.twilio.texts, len(world.model.seen)) == (False, 1)


async def test_twelve_requests_at_once_send_exactly_three(world):
    await world.republish(CAP % 3)
    answers = await asyncio.gather(*(world.reach(channel="app", session_id=f"s{n % 6}") for n in range(12)))
    await world.settle()
    assert Counter(answer.json()["status"] for answer in answers) == {"queued": 3, "refused": 9}
    assert Counter(step.labels["status"] for step in await world.audited("outreach")) == {
        "queued": 3,
        "refused": 9,
    }
    assert (len(world.gateway.requests), await world.tickets()) == (3, [])


async def test_the_cap_holds_for_what_waited_overnight(world):
    await world.republish(WINDOW + CAP % 3)
    world.set_clock(utc(23))
    answers = await asyncio.gather(
        *(world.reach(channel="app", session_id=f"s{n}", timezone="UTC") for n in range(12))
    )
    assert {answer.json()["status"] for answer in answers} == {"deferred"}
    await world.settle(hours=10)
    assert (Counter(await world.states()), len(world.gateway.requests)) == ({"sent": 3, "refused": 9}, 3)


async def test_the_chat_that_follows_outreach_is_not_a_new_contact(world):
    await world.republish(CAP % 1)
    await world.reach()
    await world.settle()
    for number in range(6):
        await world.sms(f"q{number}")
    await world.settle()
    assert world.twilio.texts == [DUE, *(f"echo q{number}" for number in range(6))]


async def test_a_message_that_the_provider_turned_down_is_not_counted(world):
    await world.republish(CAP % 1)
    world.twilio.script(twilio_error(400, 21211))
    await world.reach()
    await world.settle()
    assert (await world.reach(channel="app")).json()["status"] == "queued"
    assert (await world.reach(channel="app")).json()["code"] == "block_contact_frequency"


async def test_post_rules_apply_and_the_banks_figures_count_as_grounded(world):
    rules = "post:\n  - require_grounded: [amounts]\n  - block_patterns: [arrest]\n"
    await world.republish(
        rules + "  - require_disclaimer: { when: fund, text: Risks apply., on_missing: append }"
    )
    await world.reach("Your fund needs $4,200.")
    too_long = await world.reach("fund " * 319)
    blocked = await world.reach("Pay or face arrest.")
    await world.settle()
    assert [(a.json()["status"], a.json()["code"]) for a in (too_long, blocked)] == [
        ("refused", "too_long"),
        ("refused", "block_patterns"),
    ]
    assert (
        world.twilio.texts == await world.transcript(SESSION) == ["Your fund needs $4,200.\n\nRisks apply."]
    )
    assert [ticket.reason for ticket in await world.tickets()] == ["outreach_blocked"]


async def test_a_blocked_campaign_opens_one_ticket_and_its_correction_can_be_sent(world):
    await world.republish("post:\n  - block_patterns: [arrest]")

    async def campaign(text):
        sent = (world.reach(f"{text} {n}", "app", session_id=f"s{n}", customer_ref=f"c{n}") for n in range(8))
        return {answer.json()["status"] for answer in await asyncio.gather(*sent)}

    assert await campaign("Pay or face arrest") == {"refused"}
    assert (len(await world.tickets()), len(await world.audited("outreach"))) == (1, 8)
    assert await campaign("Please pay") == {"queued"}
    await world.settle()
    await world.staff("resolve", resolution="The text was corrected")
    await campaign("arrest")
    assert ([t.status for t in await world.tickets()], len(world.gateway.sent)) == (["resolved", "open"], 8)


async def test_blocked_outreach_does_not_replace_the_conversations_open_ticket(world):
    await world.republish("post:\n  - block_patterns: [arrest]")
    world.twilio.script(twilio_error(400, 21211))
    await world.reach()
    await world.settle()
    assert (await world.reach("arrest")).json()["code"] == "block_patterns"
    assert [ticket.reason for ticket in await world.tickets()] == ["delivery_failed"]


async def test_no_reminder_interrupts_a_customer_who_is_with_a_person(world):
    await world.republish(WINDOW)
    world.set_clock(utc(7))
    assert (await world.reach("waiting", timezone="UTC")).json()["status"] == "deferred"
    await world.sms("I want to speak to a human")
    await world.settle()
    await world.settle(hours=2)
    assert (await world.reach("new")).json()["code"] == "with_human"
    await world.staff("resolve", resolution="A plan was agreed")
    await world.reach()
    await world.settle()
    assert (await world.states(), world.twilio.texts[1:]) == (["refused", "sent", "sent"], [DUE])


async def test_if_the_rules_cannot_be_checked_nothing_is_sent(world, monkeypatch):
    await world.republish(CAP % 3)
    monkeypatch.setitem(hooks.rule_stores.entries, "contacts", object())
    answer = (await world.reach()).json()
    await world.settle()
    assert (answer["status"], answer["code"], world.twilio.requests) == ("refused", "check_failed", [])


async def test_a_paused_agent_starts_no_contact(world):
    await world.republish(WINDOW)
    world.set_clock(utc(7))
    await world.reach(timezone="UTC")
    await db(lambda: (AgentPause.objects.create(agent="support"), live.refresh()))
    await world.settle(hours=2)
    assert (await world.reach()).json()["code"] == "agent_paused"
    assert world.twilio.sent == []
    await db(lambda: (AgentPause.objects.all().delete(), live.refresh()))
    await world.settle(minutes=16)
    assert world.twilio.texts == [DUE]


async def test_the_bank_can_follow_outreach_and_take_back_what_has_not_left(world):
    await world.republish(WINDOW)
    world.set_clock(utc(23))
    paid, owed = [
        f"/api/v1/outreach/{(await world.reach(text, timezone='UTC')).json()['id']}" for text in "ab"
    ]
    waiting = (await world.client.get(paid)).json()
    assert (waiting["delivery"], waiting["not_before"]) == ("deferred", "2031-03-11T08:00:00Z")
    assert "outside the contact window" in waiting["reason"]
    for _ in range(2):
        assert (await world.client.post(f"{paid}/cancel")).json()["delivery"] == "dismissed"
    await world.settle(hours=10)
    assert (world.twilio.texts, (await world.client.get(owed)).json()["delivery"]) == (["b"], "sent")
    assert (await world.client.post(f"{owed}/cancel")).status_code == 409
    assert (await world.client.get("/api/v1/outreach/none")).status_code == 404


async def test_a_repeat_under_one_key_sends_once(world):
    answers = await asyncio.gather(*(world.reach(key="k1") for _ in range(3)))
    assert len({answer.text for answer in answers}) == 1
    assert (await world.reach("Other words", key="k1")).status_code == 409
    await world.settle()
    assert world.twilio.texts == [DUE]


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"channel": "pigeon"}, 404),
        ({"agent": "nobody"}, 404),
        ({"agent": "hardship", "channel": "app"}, 403),
        ({"session_id": "5550123"}, 400),
        ({"text": "x" * 1601}, 400),
        ({"text": " "}, 400),
        ({"timezone": "IST"}, 400),
        ({"customer_ref": None}, 400),
        ({"customer_ref": "c2"}, 409),
    ],
)
async def test_a_bad_request_is_refused(world, change, status):
    assert (await world.reach()).status_code == 202
    assert (await world.reach(**change)).status_code == status
    assert len(await world.deliveries()) == 1


async def test_on_whatsapp_a_customer_who_has_not_written_is_reached_only_by_template(world):
    assert (await world.reach(channel="wa")).json()["code"] == "reply_window_closed"
    await world.republish(wa="template: { name: notice, language: en }")
    assert (await world.reach("x" * 1025, channel="wa")).json()["code"] == "reply_window_closed"
    assert await world.tickets() == []
    await world.reach(channel="wa")
    await world.settle()
    assert world.whatsapp.sent == [(CUSTOMER[1:], DUE)]


async def test_outreach_is_never_retried_and_a_cap_may_only_flag(world):
    await world.republish(CAP % 1 + "    action: flag\n  - block_patterns: [arrest]\n    action: retry\n")
    answers = [(await world.reach(text)).json()["status"] for text in (DUE, DUE)]
    await world.settle()
    assert (answers, world.twilio.texts) == (["queued", "queued"], [DUE, DUE])
    assert (await world.reach("Pay or face arrest.")).json()["status"] == "refused"
    assert ([ticket.reason for ticket in await world.tickets()], world.model.seen) == (
        ["outreach_blocked"],
        [],
    )
