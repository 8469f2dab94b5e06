import pytest

from agents_app.engine.channels.schema import ChannelWording
from agents_app.engine.config import Wording
from agents_app.engine.languages.standard_notices import STANDARD_NOTICES
from tests.support.bank import calls, says

SPANISH = "Me robaron la tarjeta ayer"
STOPS_ALL = "pre:\n  - block_patterns: ['.']"
HANDOVER = STANDARD_NOTICES["handover"]


def test_every_notice_is_shipped_in_six_languages():
    assert set(STANDARD_NOTICES) == {*Wording.model_fields, *ChannelWording.model_fields}
    for texts in STANDARD_NOTICES.values():
        assert list(texts) == ["en", "es", "pt", "fr", "de", "hi"] and len(set(texts.values())) == 6


async def test_even_a_first_message_that_a_rule_stops_gets_its_notices_in_its_language(bank):
    app = bank(policy=STOPS_ALL)
    replies = [await app.run("support", "s1", text) for text in (SPANISH, "ok")]
    assert replies == [HANDOVER["es"], STANDARD_NOTICES["with_human"]["es"]]
    assert [ticket.language for ticket in app.tickets] == ["es"]


async def test_the_notices_for_a_block_and_an_approval_follow_the_language(bank):
    policy = "pre:\n  - block_patterns: [robaron]\n    action: block"
    app = bank("en, es", calls("refund", amount=5), policy=policy)
    replies = [await app.run("support", "s1", text, customer_ref="c1") for text in (SPANISH, "ok")]
    assert replies == [STANDARD_NOTICES[name]["es"] for name in ("blocked", "awaiting_approval")]


@pytest.mark.parametrize(
    ("listed", "wording", "given", "expected"),
    [
        ("en, es", "{ en: Wait, es: Espere }", "es-MX", "Espere"),
        ("en, pt", "{ pt: Aguarde, pt-BR: Um momento }", "pt-BR", "Um momento"),
        ("en, es", "Call 0800", "es", "Call 0800"),
        ("en, es, hi", "{ en: Wait, es: Espere }", "hi", HANDOVER["hi"]),
        ("es, en, it", "{ en: Wait, es: Espere }", "it", "Espere"),
        ("de, it", "", "it", HANDOVER["de"]),
        ("it", "", None, HANDOVER["en"]),
        ("", "{ es: Espere, en: Wait }", None, "Espere"),
        ("", "", "fr", HANDOVER["fr"]),
    ],
)
async def test_a_notice_takes_the_nearest_wording(bank, listed, wording, given, expected):
    app = bank(listed, policy=STOPS_ALL, support=f"messages:\n  handover: {wording}" if wording else "")
    assert await app.run("support", "s1", "4200", language=given) == expected


async def test_the_disclosure_follows_the_language_and_is_said_only_if_set(bank):
    app = bank(
        "en, es", says("Hecho"), says("Hecho"), support="messages: { ai_disclosure: { en: I am an AI. } }"
    )
    assert await app.run("support", "s1", SPANISH) == f"{STANDARD_NOTICES['ai_disclosure']['es']}\n\nHecho"
    assert await app.run("hardship", "s2", SPANISH) == "Hecho"


@pytest.mark.parametrize(
    ("wording", "expected"),
    [
        ("{ en: AI, es: IA }", ["AI\n\nDone", "IA\n\nDone", "Done", "Done", "Done"]),
        ("AI / IA", ["AI / IA\n\nDone", "Done", "Done", "Done", "Done"]),
    ],
)
async def test_the_disclosure_is_said_once_in_each_language_that_has_its_own(bank, wording, expected):
    app = bank(support=f"messages: {{ ai_disclosure: {wording} }}")
    replies = [
        await app.run("support", "s1", "ok", language=tag) for tag in ("en", "es", "es-MX", "en", "es")
    ]
    assert replies == expected


async def test_a_customer_who_changes_language_with_staff_is_not_told_that_an_ai_answers(bank):
    app = bank(policy=STOPS_ALL, support="messages: { ai_disclosure: { en: AI, es: IA } }")
    await app.run("support", "s1", "ok")
    assert await app.run("support", "s1", SPANISH) == STANDARD_NOTICES["with_human"]["es"]
