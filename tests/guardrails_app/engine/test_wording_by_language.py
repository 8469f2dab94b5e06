"""Rules whose phrases and texts are given for each language."""

import jsonschema
import pytest

from agents_app.engine.config import ConfigError
from guardrails_app.engine import AskForPerson, Phrase, Policy, policy_json_schema
from guardrails_app.engine.rule import rule_id
from guardrails_app.engine.text import TextForms
from tests.support.policies import context, guarded, reply, returned

BLOCKED = {"en": ["legal action"], "es": ["acción legal"], "hi": "कानूनी कार्रवाई"}
DISCLAIMER = {
    "when": {"en": "mutual fund", "es": ["fondo de inversión"]},
    "text": {"en": "Subject to market risks.", "es": "Sujeto a riesgos de mercado."},
}
REASONS = {"51": {"en": ["insufficient funds"], "es": ["fondos insuficientes"]}, "54": {"es": "caducada"}}


def speaking(language, *history, languages=("en", "es", "hi")):
    conversation = context(*history, language=language)
    conversation.languages = languages
    return conversation


def rule_of(entry):
    return Policy.from_data({"post": [entry]}).rules("post")[0]


@pytest.mark.parametrize("written", [BLOCKED, {"phrases": BLOCKED}])
async def test_a_blocked_phrase_is_found_whatever_the_conversations_language(written):
    policy = {"post": [{"block_phrases": written}]}
    jsonschema.validate(policy, policy_json_schema())
    bus = guarded(policy)
    for text in ("We take legal action.", "Habrá una ACCION LEGAL.", "हम क़ानूनी कार्रवाई करेंगे।"):
        assert not (await bus.emit(reply(text, context=speaking("en")))).allow
    assert (await bus.emit(reply("Es legal.", context=speaking("es")))).allow


@pytest.mark.parametrize(
    ("language", "languages", "added"),
    [("es-MX", ["en"], "es"), ("en", ["es"], "en"), ("hi", ["es", "hi"], "es"), (None, [], "en")],
)
async def test_the_disclaimer_is_in_the_conversations_language_or_else_the_default(
    language, languages, added
):
    bus = guarded({"post": [{"require_disclaimer": {**DISCLAIMER, "on_missing": "append"}}]})
    ruling = await bus.emit(reply("Un mutual fund.", context=speaking(language, languages=languages)))
    assert ruling.step.data["text"] == f"Un mutual fund.\n\n{DISCLAIMER['text'][added]}"


@pytest.mark.parametrize(
    ("ending", "passes"),
    [
        ("Sujeto a riesgos de mercado.", True),
        ("Subject to market risks.", False),
        ("No sujeto a riesgos de mercado.", False),
    ],
)
async def test_a_disclaimer_in_another_language_or_denied_does_not_count(ending, passes):
    bus = guarded({"post": [{"require_disclaimer": DISCLAIMER}]})
    ruling = await bus.emit(reply(f"Es un fondo de inversión. {ending}", context=speaking("es")))
    assert ruling.allow is passes


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ("Fue rechazado por fondos insuficientes.", True),
        ("Su tarjeta está caducada.", False),
        ("Fue rechazado porque sospechamos un fraude.", False),
    ],
)
async def test_a_reason_must_match_the_code_in_any_language(text, passes):
    bus = guarded({"post": [{"match_reason": {"tool": "get_dues", "field": "code", "reasons": REASONS}}]})
    assert (await bus.emit(reply(text, context=speaking("en", returned({"code": 51}))))).allow is passes


@pytest.mark.parametrize(
    ("entry", "recorded"),
    [
        ({"block_phrases": ["legal action"]}, "dd6fe4337d9b29fd"),
        ({"require_disclaimer": {"when": "fund", "text": "At risk."}}, "bc1ae57d6173ad9d"),
        ({"match_reason": {"tool": "t", "field": "code", "reasons": {"51": "no funds"}}}, "6449515ea06d721d"),
    ],
)
def test_a_rule_with_plain_wording_keeps_the_id_under_which_its_firings_were_counted(entry, recorded):
    assert rule_id(rule_of(entry)) == recorded


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"block_phrases": {"phrase": ["a"]}}, 'Did you mean "phrases"'),
        ({"block_phrases": {"en": ["a"], "spanish": ["b"]}}, '"spanish" must be a language tag'),
        ({"block_phrases": {"en": ["a"], "EN": ["b"]}}, "one language twice"),
        ({"block_phrases": {"en": []}}, '"en" must hold at least 1'),
        ({"require_disclaimer": {"text": {}}}, '"text" must hold at least 1'),
        ({"require_disclaimer": {"text": "a", "when": {"es": []}}}, "needs a phrase for each language"),
    ],
)
def test_a_mistake_in_a_map_is_named(entry, message):
    with pytest.raises(ConfigError, match=message):
        rule_of(entry)


def test_a_disclaimer_covers_an_earlier_one_only_if_every_language_keeps_its_text_and_its_phrases():
    def disclaimer(**changes):
        return rule_of({"require_disclaimer": {**DISCLAIMER, **changes}})

    earlier, texts = disclaimer(), DISCLAIMER["text"]
    assert disclaimer(when={**DISCLAIMER["when"], "hi": "फंड"}).covers(earlier)
    assert disclaimer(text={**texts, "es": f"{texts['es']} Lea el folleto."}).covers(earlier)
    assert not disclaimer(text={**texts, "es": "Invierta."}).covers(earlier)
    assert not disclaimer(text=texts["en"]).covers(earlier)
    assert not disclaimer(when="mutual fund").covers(earlier)


@pytest.mark.parametrize(
    ("phrase", "text", "found"),
    [
        ("मार", "हमारा बैंक", False),
        ("केस", "केसर", False),
        ("कर", "सरकार को करना है", False),
        ("जेल", "आप जेल जाएंगे।", True),
        ("अदालत", "अदालतों में", True),
        ("धमकी", "ये धमकियाँ हैं", True),
        ("गिरफ़्तार", "गिरफ्तार", True),
        ("法律", "我们将采取法律行动", True),
    ],
)
def test_a_phrase_in_devanagari_matches_whole_words_singular_or_plural(phrase, text, found):
    assert TextForms(text).mentions(Phrase(phrase)) is found


@pytest.mark.parametrize(
    "text",
    [
        "Pásame con un agente, por favor",
        "¿Me puede comunicar con una persona?",
        "Quiero hablar con alguien",
        "Agente, por favor",
        "Me passa para um atendente",
        "Quero falar com uma pessoa",
        "Passez-moi un conseiller",
        "Je veux parler à quelqu'un",
        "Verbinden Sie mich bitte mit einem Mitarbeiter",
        "Ich möchte mit einem Menschen sprechen",
        "मुझे किसी इंसान से बात करनी है",
        "कृपया एजेंट से बात कराइए",
        "मुझे कस्टमर केयर से जोड़ो",
        "mujhe agent se baat karni hai",
    ],
)
def test_a_request_for_a_person_is_recognised_in_six_languages(text):
    assert AskForPerson().matches(text)


@pytest.mark.parametrize(
    "text",
    [
        "No quiero hablar con un agente",
        "No necesito un asesor",
        "Envié dinero a una persona equivocada",
        "Não quero falar com um atendente",
        "Transferi para a pessoa errada",
        "Je ne veux pas parler à un conseiller",
        "Ich möchte nicht mit einem Mitarbeiter sprechen",
        "Ich habe der falschen Person Geld geschickt",
        "मुझे किसी इंसान से बात नहीं करनी",
        "मैंने गलत व्यक्ति को पैसे भेज दिए",
        "कल मैंने मैनेजर से बात की थी",
    ],
)
def test_other_talk_of_people_is_no_request(text):
    assert not AskForPerson().matches(text)
