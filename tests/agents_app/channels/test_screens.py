from functools import partial

import pytest

from agents_app.channels import health, optouts
from agents_app.channels.webchat import tokens
from agents_app.conversations.models import conversation_id
from audit_app.chain import server_log
from audit_app.sentences import sentence
from tests.support.accounts import audited, signed_in
from tests.support.channel_apis import CUSTOMER, twilio_error
from tests.support.loopback import Reply
from tests.support.server import db

HISTORY = "/conversations/contacts/history/?customer_ref=c1"
WHO = {"customer_ref": "c1", "channel": "sms"}


async def page(role, path):
    return await db(lambda: signed_in(role).get(path).text)


async def test_settings_tell_how_each_channel_is_doing(world):
    world.gateway.script(Reply(503, headers={"Retry-After": "300"}))
    world.twilio.script(twilio_error(401, 20003))
    await world.hook()
    await world.sms("hello")
    await world.client.post("/channels/wa/support", json={})
    await world.reach(channel="ops-log")
    await world.settle()
    await db(health.store)
    app, wa, sms, log, web = (await page("admin", "/settings/channels/")).split('<h2 id="channel-')[1:]
    assert "Retrying" in app and "The gateway answered 503" in app
    assert "Refusing requests" in wa and "X-Hub-Signature-256" in wa
    assert "1 message was not delivered" in sms and "https://zolva.bank.example/channels/sms/support" in sms
    assert "Reaches no customer" in log and "Not used yet" in web
    await world.settle(minutes=6)
    assert "Working" in await page("admin", "/settings/channels/")


async def test_a_customers_page_shows_what_was_sent_and_refused_as_text(world):
    await world.reach("<script>first</script>")
    await world.reach("someone else's", customer_ref="c2", session_id="+14155550199")
    await world.settle()
    await world.sms("STOP")
    await world.reach("second")
    shown = await page("auditor", HISTORY)
    assert "&lt;script&gt;first" in shown and "someone else" not in shown
    assert optouts.REASON in shown and "Opted out" in shown and "Lift opt-out" not in shown
    assert [step.actor for step in await world.audited("contacts_viewed")] == ["user:auditor"]
    beside = await page("support", f"/conversations/{conversation_id(f'sms:{CUSTOMER}')}/")
    assert HISTORY in beside and "Opted out of sms" in beside
    rows = await db(lambda: list(server_log().rows(types=["outreach", "opt_out", "channel"])))
    assert {
        "A customer opted out of contact on sms",
        "A message came in on sms",
        "A message was cleared to leave on sms",
    } <= set(await db(lambda: [sentence(row) for row in rows]))


async def test_a_customers_page_lists_every_contact_that_the_cap_counts(world):
    await world.republish("post:\n  - block_contact_frequency: { max_contacts: 3, window_hours: 168 }")
    await world.reach()
    for text in ("hello", "again"):
        await world.hook(text, customer_ref="c1")
    await world.settle()
    shown = await page("auditor", HISTORY)
    assert ("2 in 31 days" in shown, shown.count("<strong>First reply")) == (True, 1)


def test_support_records_an_opt_out_and_only_compliance_lifts_it_with_a_reason(bank):
    in_force = partial(optouts.in_force, "sms", "c1", "sms:any")
    support, compliance = signed_in("support"), signed_in("compliance")
    assert support.post("/conversations/contacts/opt-out/", {**WHO, "channel": "x"}).status_code == 404
    assert support.post("/conversations/contacts/opt-out/", WHO).url == HISTORY
    assert support.post("/conversations/contacts/lift/", {**WHO, "reason": "By phone"}).status_code == 403
    assert "Say how" in compliance.post("/conversations/contacts/lift/", WHO, follow=True).text
    assert in_force()
    compliance.post("/conversations/contacts/lift/", {**WHO, "reason": "By phone"})
    assert not in_force()
    assert [(step.actor, step.data) for step in audited("opt_out", "opt_in")] == [
        ("user:support", {}),
        ("user:compliance", {"reason": "By phone"}),
    ]


def test_a_demo_customer_who_has_a_language_chats_in_it(bank, settings):
    settings.ZOLVA_DEMO, settings.ZOLVA_DEMO_CUSTOMERS = True, [("c1", "First"), ("c7", "Seventh")]
    settings.ZOLVA_DEMO_LANGUAGES = {"c7": "es"}
    client = signed_in("support")
    minted = [client.post(f"/chat/token/?customer={ref}&agent=support&chat=1").json() for ref in ("c1", "c7")]
    assert [tokens.read(each["token"]).language for each in minted] == [None, "es"]


@pytest.mark.parametrize("demo", [False, True])
def test_staff_can_chat_as_a_customer_only_in_the_demo(bank, settings, demo):
    settings.ZOLVA_DEMO, settings.ZOLVA_DEMO_CUSTOMERS = demo, [("c1", "First (fictional)")]
    client = signed_in("support")
    minted = client.post("/chat/token/?customer=c1&agent=support&chat=1")
    assert {client.get("/chat/").status_code, minted.status_code} == {200 if demo else 404}
    assert ('href="/chat/"' in client.get("/").text) is demo
    assert client.post("/chat/token/?customer=c2&agent=support").status_code == 404
    if demo:
        assert tokens.read(minted.json()["token"]).customer_ref == "c1"
        first = client.get("/chat/").context["token_url"]
        assert client.get("/chat/").context["token_url"] == first
        assert client.post("/chat/", follow=True).context["token_url"] != first
