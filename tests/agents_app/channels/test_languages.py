import pytest
from django.db import transaction
from django.urls import reverse

from agents_app.conversations import selectors
from agents_app.conversations.models import conversation_id
from agents_app.desk import open_tickets
from agents_app.engine.languages.standard_notices import STANDARD_NOTICES
from agents_app.engine.tickets import HandoverReason
from agents_app.outbox.models import Delivery
from feedback_app.models import FailureRecord
from tests.agents_app.channels.chat import mint, opened
from tests.support.server import db

SPANISH = "Perdí mi tarjeta y necesito ayuda"
LISTED = {"zolva.yaml": "languages: [en, es, hi]"}


@pytest.fixture
def bank(bank):
    bank.publish(files=LISTED)
    return bank


async def languages(world):
    return [row.data.get("language") for row in await world.audited("user_msg")]


def rest(world, text="ok", **more):
    body = {"session_id": "r1", "text": text, **more}
    return world.client.post("/api/v1/agents/support/messages", json=body)


async def test_a_message_over_rest_carries_a_language_or_has_it_detected(world):
    for text, more in [(SPANISH, {}), ("ok", {}), ("ok", {"language": "hi"}), ("4200", {})]:
        assert (await rest(world, text, **more)).status_code == 200
    assert await languages(world) == ["es", "es", "hi", "hi"]


async def test_a_signed_webhook_carries_a_language(world):
    assert (await world.hook("ok", language="pt_br")).status_code == 202
    await world.settle()
    assert await languages(world) == ["pt-BR"]


async def test_a_web_chat_takes_the_language_of_the_message_and_else_of_the_token(live):
    async with opened(live, language="es") as chat:
        await chat.say("I lost my card")
        await chat.answer_to(type="message", id="m2", text="ok", language="hi")
        await chat.until(lambda: len(chat.shown) == 4)
        refused = await chat.answer_to(type="message", id="m3", text="ok", language="Hindi")
    assert await languages(live) == ["es", "hi"]
    assert refused["type"] == "refused" and "language tag" in refused["detail"]


@pytest.mark.parametrize(
    ("text", "more"), [("Su pago vence el lunes.", {}), ("Your payment is due.", {"language": "es"})]
)
async def test_the_answer_to_outreach_is_in_the_language_of_the_outreach(world, text, more):
    assert (await world.reach(text, **more)).json()["status"] == "queued"
    await world.settle()
    await world.sms("ok")
    await world.settle()
    assert await languages(world) == ["es"]


async def test_outreach_that_is_refused_does_not_change_the_language(world):
    await world.sms(SPANISH)
    await world.sms("STOP")
    await world.settle()
    assert (await world.reach(language="hi")).json()["status"] == "refused"
    await world.sms("ok")
    await world.settle()
    assert await languages(world) == ["es", "es", "es"]


async def test_outreach_under_one_key_cannot_change_its_language(world):
    answers = [await world.reach(key="k", language=language) for language in ("es", "es", "hi")]
    assert [answer.is_success for answer in answers] == [True, True, False]


@pytest.mark.parametrize("value", ["English", 7, {"code": "en"}])
async def test_a_gateways_own_language_field_that_is_no_tag_loses_no_message(world, value):
    assert (await world.hook(SPANISH, language=value)).is_success
    await world.settle()
    assert await languages(world) == ["es"]


async def test_every_route_refuses_a_bad_tag_and_says_why(world):
    bad = {"language": "Spanish"}
    for request in (rest(world, **bad), world.reach(**bad), mint(world, **bad)):
        answer = await request
        assert answer.is_client_error and "language must be a language tag" in answer.text
    assert await languages(world) == []


async def test_a_channels_notices_follow_the_language(world):
    await world.sms(SPANISH)
    await world.settle()
    for word in ("no more texts", "start."):
        await world.sms(word)
        await world.settle()
    assert world.twilio.texts[1:] == [STANDARD_NOTICES[name]["es"] for name in ("opted_out", "opted_in")]


async def test_a_channels_own_wording_may_be_a_map_that_the_standard_notices_complete(world):
    channels = """
channels:
  app: { adapter: fake, inbound_secret: "${ENV:IN}", messages: { opted_out: { es: Hecho } } }
agents: { support: [app] }
"""
    await world.republish(files={**LISTED, "channels.yaml": channels})
    for language in ("es", "hi"):
        await world.hook("STOP", session_id=language, language=language)
    await world.settle()
    assert await world.transcript("app:es") == ["STOP", "Hecho"]
    assert await world.transcript("app:hi") == ["STOP", STANDARD_NOTICES["opted_out"]["hi"]]


async def test_staff_see_the_language_on_the_ticket_the_queue_and_the_conversation(world, client_as):
    await world.republish("pre:\n  - block_patterns: [tarjeta]", files=LISTED)
    await rest(world, "What do I owe?")
    ticket_id = (await rest(world, SPANISH)).json()["ticket_id"]
    for address in ("sessions/r1", f"tickets/{ticket_id}"):
        assert (await world.client.get(f"/api/v1/{address}")).json()["language"] == "es"

    def pages():
        client = client_as("admin")
        record = reverse("conversations:detail", args=[conversation_id("r1")])
        addresses = [reverse("desk:queue"), reverse("desk:ticket", args=[ticket_id]), record]
        return [client.get(address).text for address in addresses]

    def failure_page():
        return client_as("compliance").get(FailureRecord.objects.get().get_absolute_url()).text

    assert " · Spanish" in await db(failure_page)
    queue, *transcripts = await db(pages)
    assert "Spanish" in queue
    for page in transcripts:
        assert "<dd>Spanish</dd>" in page
        assert f'lang="es" dir="auto">{SPANISH}' in page and 'lang="en" dir="auto">What do I owe?' in page


async def test_a_ticket_that_is_opened_outside_a_turn_reaches_its_backend_with_the_language(world):
    await world.republish(
        files={"zolva.yaml": "languages: [en, es]\nhandover: { backends: [{ type: log }] }"}
    )
    await rest(world, SPANISH)

    def sent():
        open_tickets.escalate(selectors.find("r1"), reason=HandoverReason.STAFF_TAKEOVER, trigger="")
        return Delivery.objects.get().payload["ticket"]

    assert (await db(transaction.atomic(sent)))["language"] == "es"


@pytest.mark.parametrize(
    ("text", "opts_out"),
    [
        ("BAJA", True),
        ("¡No mas mensajes, por favor!", True),
        ("stop por favor", True),
        ("कृपया मैसेज बंद करें।", True),
        ("Quiero dar de baja mi tarjeta", False),
        ("बंद करो", False),
        ("por favor", False),
        ("SAIR", False),
    ],
)
async def test_a_customer_opts_out_in_a_listed_language(world, text, opts_out):
    await world.sms(text)
    await world.settle()
    assert (await world.reach()).json().get("code") == ("opted_out" if opts_out else None)


async def test_only_english_opts_out_where_no_language_is_listed(world):
    await world.republish(files={"zolva.yaml": "languages: []"})
    await world.sms("BAJA")
    await world.settle()
    assert (world.twilio.texts, await world.audited("opt_out")) == (["echo BAJA"], [])


async def test_stop_is_not_taken_for_english(world):
    await world.republish(files={"zolva.yaml": "languages: [es, en]"})
    await world.hook("STOP")
    await world.settle()
    assert world.gateway.texts == [STANDARD_NOTICES["opted_out"]["es"]]
