import subprocess
import sys
import threading

import pytest

from agents_app.engine.languages import detection
from agents_app.engine.orchestrator import language
from tests.support.bank import bank_files, write_files
from zolva import InputError

SPANISH, ENGLISH = "Perdí mi tarjeta y necesito ayuda", "I lost my card"


async def languages_after(app, *messages):
    """The `language` label of each message. A message is a text, or a text and the language it carries."""
    for message in messages:
        text, given = (message, None) if isinstance(message, str) else message
        await app.run("support", "s1", text, language=given)
    return [step.data.get("language") for step in app.steps if step.type == "user_msg"]


@pytest.mark.parametrize(
    ("listed", "text", "expected"),
    [
        ("en, es, hi", "¿Cuánto debo?", "es"),
        ("en, es, hi", "hola", "es"),
        ("en, es, hi", "कृपया मेरा card block कर दीजिए", "hi"),
        ("en, es, hi", "please mera card block kar do", "hi"),
        ("en, hi, hi-Latn", "mera card kho gaya", "hi-Latn"),
        ("en, hi, hi-Latn", "मेरा कार्ड खो गया", "hi"),
        ("es, en", "4200", "es"),
        ("en, es", "Je ne veux pas de la carte que vous avez envoyée", "en"),
        ("en, pt-BR, pt-PT", "Perdi meu cartão", "pt-BR"),
        ("en, zh, ja", "カードをなくしました", "ja"),
        ("en, ta", "என் அட்டை தொலைந்துவிட்டது", "ta"),
        ("en, es", "NO PUEDO PAGAR ESTE MES", "es"),
        ("es", ENGLISH, "es"),
    ],
)
async def test_a_first_message_is_detected_among_the_listed_languages(bank, listed, text, expected):
    assert await languages_after(bank(listed), text) == [expected]


@pytest.mark.parametrize("opening", [SPANISH, "hola"])
@pytest.mark.parametrize(
    "text",
    [
        "ok",
        "4200",
        "ok thanks",
        "Bank of America",
        "The Home Depot",
        "राहुल कुमार शर्मा",
        "GB29 NWBK 6016 1331 9268 19",
        "https://bank.example/my/card/is/the/one",
        "necesito el cashback please",
        "[image, not shown]",
    ],
)
async def test_a_message_that_is_not_a_sentence_in_another_language_changes_nothing(bank, opening, text):
    assert await languages_after(bank(), opening, text) == ["es", "es"]


async def test_a_clear_sentence_changes_the_language_and_the_model_is_told(bank):
    app = bank()
    assert await languages_after(app, "hi", SPANISH, ENGLISH) == ["en", "es", "en"]
    systems = [request["system"] for request in app.model.calls]
    assert ["language is Spanish (es)" in system for system in systems] == [False, True, False]
    assert "language is English (en)" in systems[2]
    assert ["plainly write in Spanish or Hindi" in system for system in systems] == [True, False, False]


async def test_a_given_language_wins_and_lasts_until_a_clear_sentence_comes_without_one(bank):
    said = [(ENGLISH, "es_mx"), "ok", SPANISH, ENGLISH]
    assert await languages_after(bank(), *said) == ["es-MX", "es-MX", "es-MX", "en"]


@pytest.mark.parametrize("listed", ["", "en", "en, es"])
async def test_a_given_language_need_not_be_listed(bank, listed):
    assert await languages_after(bank(listed), ("ok", "fr"), "Je ne veux pas de la carte") == ["fr", "fr"]


async def test_the_free_text_of_a_tag_reaches_neither_the_audit_header_nor_the_model(bank):
    app = bank()
    assert await languages_after(app, ("ok", "en-GB-x-janedoe")) == ["en-GB"]
    assert "janedoe" not in app.model.calls[0]["system"]


async def test_a_language_that_is_no_longer_listed_gives_way_to_the_default(bank):
    before, after = bank("en, es"), bank("en")
    after.sessions = before.sessions
    assert await languages_after(before, SPANISH) + await languages_after(after, "ok") == ["es", "en"]


@pytest.mark.parametrize("tag", ["", "Spanish", "xx", "es MX", 7])
async def test_a_bad_tag_is_refused_before_anything_is_stored(bank, tag):
    app = bank()
    with pytest.raises(InputError, match="language must be a language tag, such as en"):
        await app.run("support", "s1", "hola", language=tag)
    assert app.steps == []


async def test_without_languages_a_conversation_has_none(bank):
    app = bank("")
    assert await languages_after(app, SPANISH) == [None]
    assert "language" not in app.model.calls[0]["system"]


@pytest.mark.parametrize(("listed", "loads"), [("", False), ("es", False), ("en, es", True)])
def test_word_lists_are_loaded_only_where_there_is_a_choice(tmp_path, listed, loads):
    write_files(tmp_path, bank_files(files={"zolva.yaml": f"languages: [{listed}]"}))
    code = (
        "import asyncio, sys, zolva; from zolva.bridge import LLMResponse, fake\n"
        "model = fake.FakeAdapter(script=[LLMResponse(text='Done')])\n"
        "asyncio.run(zolva.AgentApp.from_config(sys.argv[1], adapter=model).run('support', 's1', 'hola'))\n"
        f"assert ('stopwordsiso' in sys.modules) is {loads}"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)


async def test_word_lists_are_loaded_off_the_event_loop(bank, monkeypatch):
    app, threads, load = bank(), set(), detection.vocabulary
    monkeypatch.setattr(language, "_loaded", set())
    monkeypatch.setattr(detection, "vocabulary", lambda tag: threads.add(threading.get_ident()) or load(tag))
    assert await languages_after(app, SPANISH) == ["es"]
    assert threads and threading.get_ident() not in threads
