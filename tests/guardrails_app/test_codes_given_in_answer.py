import asyncio

import pytest

from agents_app.conversations.models import Entry, Turn
from tests.support.bank import bank_files
from tests.support.server import db, eventually, publish, running, say
from zolva import Redactor
from zolva.bridge.fake import FakeAdapter

ASKED = "Thanks. What is the CVV?"


@pytest.mark.parametrize(
    ("question", "answer", "kept"),
    [
        (ASKED, "123", "#"),
        (ASKED, "sure, it's １２３.", "sure, it's #."),
        (ASKED, "1 2 3", "#"),
        (ASKED, "12/27 123", "12/27 #"),
        (ASKED, "July 2027, 123", "July 2027, #"),
        (ASKED, "1234 for the card ending 4242", "# for the card ending 4242"),
        ("Please enter the three digits on the back of your card.", "007", "#"),
        ("**Security code**: ", "007", "#"),
        (ASKED, "I would rather pay 500 by link, or ₹700", None),
        (ASKED, "call me on 415 555 0132 on 2026-07-20", None),
        ("Please never share your CVV. How much will you pay?", "500", None),
        ("The CVV was wrong. How much will you pay?", "500", None),
        ("", "123", None),
    ],
)
def test_only_a_question_for_the_code_makes_a_bare_number_one(question, answer, kept):
    stripped = Redactor(never_store=["cvv"]).strip_answer(answer, lambda: question)
    assert stripped.replace("[cvv removed]", "#") == (kept or answer)
    masker = Redactor().masker({})
    masker.learn(answer, question)
    assert masker.mask(answer).count("[CVV_1]") == bool(kept)
    assert masker.unmask(masker.mask(answer)) == answer


@pytest.fixture
def key(transactional_db, tmp_path, api_key):
    files = {"zolva.yaml": "redaction: redaction.yaml", "redaction.yaml": "never_store: [cvv]"}
    publish(bank_files(files=files), tmp_path, adapter=FakeAdapter([ASKED, "How much?", "Done"]))
    return api_key("chat")


async def test_the_server_never_stores_it_and_still_knows_a_repeat(key):
    async with running(key) as client:
        await say(client, "hello")
        first, again = [await say(client, "it is 737", key="k1") for _ in range(2)]
        await say(client, "it is 500")
    assert first.json() == again.json()
    queued = await db(lambda: [turn.payload["text"] for turn in Turn.objects.order_by("id")])
    history = await db(
        lambda: [e.message.content for e in Entry.objects.order_by("id") if e.message.role == "user"]
    )
    assert queued == history == ["hello", "it is [cvv removed]", "it is 500"]


def test_a_code_after_a_card_and_expiry_is_found_between_slashes():
    stripped = Redactor(never_store=["card", "cvv"]).strip_data("4111-1111-1111-1111/12/27/123")
    assert stripped == "[card removed]/12/27/[cvv removed]"


async def test_the_server_stores_no_whole_card_even_if_its_first_part_still_waits(
    transactional_db, tmp_path, api_key
):
    class Slow(FakeAdapter):
        async def complete(self, **request):
            await may_answer.wait()
            return await super().complete(**request)

    may_answer = asyncio.Event()
    files = {"zolva.yaml": "redaction: redaction.yaml", "redaction.yaml": "never_store: [card]"}
    await db(lambda: publish(bank_files(files=files), tmp_path, adapter=Slow(["Go on"] * 3)))
    async with running(await db(lambda: api_key("chat"))) as client:
        sending = []
        for text in ("hello", "4539 1488", "0343 6467"):
            sending.append(asyncio.create_task(say(client, text)))
            await eventually(lambda: db(lambda: Turn.objects.count() == len(sending)))
        may_answer.set()
        await asyncio.gather(*sending)
    queued = await db(lambda: [turn.payload["text"] for turn in Turn.objects.order_by("id")])
    assert queued == ["hello", "4539 1488", "[card removed]"]
