import pytest

from tests.agents_app.channels.chat import mint, opened

SPANISH = "Perdí mi tarjeta y necesito ayuda"
LISTED = {"zolva.yaml": "languages: [en, es, hi]"}


@pytest.fixture
def bank(bank):
    bank.publish(files=LISTED)
    return bank


async def languages(world):
    return [row.labels.get("language") for row in await world.audited("user_msg")]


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


async def test_outreach_under_one_key_cannot_change_its_language(world):
    answers = [await world.reach(key="k", language=language) for language in ("es", "es", "hi")]
    assert [answer.is_success for answer in answers] == [True, True, False]


async def test_every_route_refuses_a_bad_tag_and_says_why(world):
    bad = {"language": "Spanish"}
    for request in (rest(world, **bad), world.hook(**bad), world.reach(**bad), mint(world, **bad)):
        answer = await request
        assert answer.is_client_error and "language must be a language tag" in answer.text
    assert await languages(world) == []
