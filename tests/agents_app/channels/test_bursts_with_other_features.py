"""A burst in a conversation that has a language, and as staff, auditors and erasure meet it."""

from functools import partial

import pytest

from agents_app.conversations.models import Conversation, conversation_id
from audit_app.compliance.report import compile_report
from tests.agents_app.channels.test_bursts import BURST, PAUSE, configure, read_by_model, write
from tests.support.bank import says
from tests.support.server import db

ENGLISH = "What do I owe on my card?"


@pytest.fixture
def bank(bank):
    configure(bank, settings="languages: [en, es, hi]")
    return bank


async def language(world):
    await world.settle(seconds=PAUSE)
    return (await world.client.get("/api/v1/sessions/app:s1")).json()["language"]


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (["perdón", "mi tarjeta", "no funciona", "qué hago"], "es"),
        (["मेरा कार्ड", "खो गया"], "hi"),
        (["ok", "gracias", "4200"], "en"),
        (["Perdí mi tarjeta y no sé qué tengo que hacer con ella", "Sorry, I lost my card", "ok"], "en"),
    ],
)
async def test_a_sentence_that_is_split_between_messages_changes_the_language(world, parts, expected):
    await write(world, ENGLISH, gap=PAUSE)
    await write(world, *parts)
    assert await language(world) == expected


async def test_the_text_of_a_message_that_gave_its_language_is_not_read_later_in_the_burst(world):
    await world.hook(ENGLISH, language="hi")
    await write(world, "ok")
    assert await language(world) == "hi"


async def test_the_conversation_is_in_progress_until_the_burst_is_answered(world, client_as):
    staff = await db(lambda: client_as("compliance"))

    async def badges():
        addresses = ["/conversations/", f"/conversations/{conversation_id('app:s1')}/"]
        pages = await db(lambda: [staff.get(address).text for address in addresses])
        return ["In progress</span>" in page for page in pages]

    await write(world, *BURST)
    assert await badges() == [True, True]
    await world.settle(seconds=PAUSE)
    assert await badges() == [False, False]


@pytest.mark.parametrize("draft", ["Which card?", "forbidden"])
async def test_a_conversation_that_begins_with_a_burst_is_evidence_of_the_disclosure(world, draft):
    notice = "messages: { ai_disclosure: I am an AI. }"
    policy = "post:\n  - block_patterns: [forbidden]"
    await db(partial(configure, world, policy, support=notice, hardship=notice))
    world.model.script = [says(draft)]
    await write(world, *BURST)
    await world.settle(seconds=PAUSE)
    findings = {control.id: finding for control, finding in (await db(compile_report)).findings}
    assert findings["ai_disclosed"].detail == "1 of the latest 1 conversations began with the notice."


async def test_a_burst_that_is_erased_in_its_pause_is_never_answered_or_shown_to_a_model(world):
    for text in BURST:
        await world.hook(text, customer_ref="c1")
        await world.settle()
    assert (await world.client.post("/api/v1/customers/c1/erase", json={"reason": "Asked"})).is_success
    await world.settle(seconds=PAUSE)
    assert (world.gateway.texts, await db(Conversation.objects.count)) == ([], 0)
    await write(world, "hello again", gap=PAUSE)
    assert read_by_model(world) == [["hello again"]]
