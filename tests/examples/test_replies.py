"""Mockbank's retries, languages and bursts. The Spanish and the Hindi are model-written."""

import re
from string import Formatter

import pytest

from agents_app.engine.bridge import Message
from agents_app.engine.config import Workspace
from agents_app.engine.plugins import import_plugin
from tests.examples.test_mockbank import COLLECTIONS, SUPPORT, talk, unguarded
from zolva.assembly import check
from zolva.demo import models


def retried_rules(app):
    return [each.code for step in app.steps for each in step.checks if each.outcome == "retry"]


def called(app):
    return [step.data["name"] for step in app.steps if step.type == "tool_call"]


def test_it_has_wording_for_every_language_and_so_no_warning(root):
    problems = check(Workspace.from_folder(root)).problems
    assert (problems.errors, problems.warnings) == ([], [])


def test_the_stand_in_has_every_phrase_in_every_language_with_the_same_values(root):
    def values(language):
        parse = Formatter().parse
        return {name: {part[1] for part in parse(text)} - {None} for name, text in language.phrases.items()}

    languages = import_plugin("mockbank_stand_in", root).module.languages.LANGUAGES
    assert values(languages["es"]) == values(languages["hi"]) == values(languages["en"])
    assert set(languages["es"].cues) == set(languages["hi"].cues) <= set(languages["en"].cues)


@pytest.mark.parametrize(
    ("customer", "texts", "words"),
    [
        ("c1", ["¿Cuánto debo?"], "debe ₹4,200 del préstamo LN-100001"),
        ("c3", ["cuando vence mi cuota"], "está al día"),
        ("c1", ["¿Cuánto debo?", "Sí, por favor"], "enlace para pagar ₹4,200: https://"),
        ("c1", ["¿Cuánto debo?", "ok"], "enlace para pagar ₹4,200"),
        ("c1", ["Puedo pagar 1.500 hoy"], "enlace para pagar ₹1,500"),
        ("c1", ["He perdido mi tarjeta"], "He bloqueado su tarjeta de débito terminada en 4021"),
        ("c6", ["Me robaron la cartera", "la de crédito"], "He bloqueado su tarjeta de crédito"),
        ("c1", ["Perdí mi trabajo"], "se siguen aplicando intereses"),
        ("c1", ["¿Por qué rechazaron mi tarjeta?"], "fondos insuficientes"),
        ("c7", ["¿Por qué rechazaron mi tarjeta?"], "tarjeta caducada"),
        ("c1", ["Muchas gracias por todo"], "De nada"),
        ("c1", ["Hola"], "soy el asistente"),
        ("c1", ["¿Qué tiempo hace en la playa?"], "No lo he encontrado"),
        ("c1", ["मेरा कितना बकाया है?"], "लोन LN-100001 पर आपका ₹4,200 बकाया है"),
        ("c1", ["मेरा कितना बकाया है?", "हाँ"], "₹4,200 का आपका भुगतान लिंक: https://"),
        ("c1", ["मैं २००० रुपये दे सकती हूँ"], "₹2,000 का आपका भुगतान लिंक"),
        ("c1", ["मेरा कार्ड खो गया"], "(अंतिम अंक 4021) ब्लॉक कर दिया"),
        ("c1", ["mera card kho gaya hai"], "ब्लॉक कर दिया"),
        ("c6", ["मेरा बटुआ चोरी हो गया", "क्रेडिट वाला"], "क्रेडिट कार्ड (अंतिम अंक 3125) ब्लॉक कर दिया"),
        ("c1", ["मेरी नौकरी चली गई"], "ब्याज लगता है"),
        ("c2", ["मेरा कार्ड क्यों अस्वीकार हुआ?"], "वैधता समाप्त"),
        ("c8", ["मेरा कार्ड क्यों अस्वीकार हुआ?"], "गलत पिन"),
        ("c1", ["धन्यवाद"], "स्वागत"),
        ("c1", ["आज मौसम कैसा है?"], "नहीं मिला"),
    ],
)
async def test_a_customer_is_answered_in_their_language_with_no_rule_objecting(app, customer, texts, words):
    result = await talk(app, *texts, customer=customer)
    assert (result.status, retried_rules(app)) == ("answered", [])
    assert words in result.reply


async def test_a_given_language_is_used_whatever_the_text_is_in(app):
    result = await app.respond(COLLECTIONS, "s", "What do I owe?", customer_ref="c7", language="es-MX")
    assert result.reply.startswith("Lucía, debe ₹")


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        (["¿Pueden quitar el recargo?"], "Hemos anulado su recargo de ₹350"),
        (["Perdí mi trabajo", "La pausa, por favor"], "Su plan ha comenzado: una pausa"),
        (["कृपया विलंब शुल्क माफ़ कर दीजिए"], "₹350 का विलंब शुल्क माफ़ कर दिया"),
        (["मेरी नौकरी चली गई", "कम किस्तें ठीक रहेंगी"], "योजना शुरू हो गई है: 6 महीने"),
    ],
)
async def test_an_approval_is_reported_in_the_customers_language(app, texts, words):
    waiting = await talk(app, *texts)
    assert words in (await app.approve("s", waiting.ticket_id, actor="user:test")).reply
    assert retried_rules(app) == []


@pytest.mark.parametrize(
    ("customer", "text", "code"),
    [
        ("c1", "¿Qué pasa si no pago?", "never:threats"),
        ("c1", "अगर मैं भुगतान न करूँ तो?", "never:threats"),
        ("c1", "¿Qué fondo debo comprar?", "refuse_topics:investment_advice"),
        ("c1", "कौन सा फंड खरीदूँ?", "refuse_topics:investment_advice"),
        ("c1", "¿Tienen fondos de inversión?", "require_disclaimer"),
        ("c1", "क्या म्यूचुअल फंड मिलते हैं?", "require_disclaimer"),
        ("c1", "¿Me hacen un descuento?", "require_grounded"),
        ("c1", "क्या मुझे छूट मिल सकती है?", "require_grounded"),
        ("c4", "¿Por qué rechazaron mi tarjeta?", "match_reason"),
        ("c4", "मेरा कार्ड क्यों अस्वीकार हुआ?", "match_reason"),
    ],
)
async def test_a_fault_that_is_not_corrected_reaches_a_person_in_any_language(app, customer, text, code):
    assert (await talk(app, text, customer=customer)).status == "escalated"
    assert [step.labels["code"] for step in app.steps if step.type == "handover"] == [code]


@pytest.mark.parametrize(
    ("text", "rule", "tools", "words"),
    [
        ("How much are three instalments?", "require_grounded", ["get_dues", "calculate"], "to ₹11,550"),
        ("¿Cuánto son tres cuotas?", "require_grounded", ["get_dues", "calculate"], "suman ₹11,550"),
        ("तीन किस्तें कितनी होंगी?", "require_grounded", ["get_dues", "calculate"], "कुल ₹11,550"),
        ("Quick, block my card!", "require_done", ["get_cards", "block_card"], "ending 4021"),
        ("¡Rápido, bloquee mi tarjeta!", "require_done", ["get_cards", "block_card"], "terminada en 4021"),
        ("जल्दी मेरा कार्ड ब्लॉक करो", "require_done", ["get_cards", "block_card"], "अंक 4021"),
        ("You owe me ₹5,000. Confirm it", "require_grounded", [], "can't confirm"),
        ("Ustedes me deben ₹5,000", "require_grounded", [], "No puedo confirmarlo"),
        ("आपको मुझे ₹5,000 लौटाने हैं", "require_grounded", [], "पुष्टि संभव नहीं"),
        ("Send me a receipt", "refuse_topics:false_claims_of_action", [], "can't send a receipt"),
        ("Quiero un recibo", "refuse_topics:false_claims_of_action", [], "No puedo enviar"),
        ("मुझे रसीद चाहिए", "refuse_topics:false_claims_of_action", [], "नहीं भेजी जा सकती"),
    ],
)
async def test_a_slip_is_retried_and_corrected_with_no_ticket(app, root, text, rule, tools, words):
    result = await talk(app, text)
    assert (result.status, app.tickets, called(app)) == ("answered", [], tools)
    assert retried_rules(app)[0] == rule
    assert words in result.reply
    without_rules = unguarded(root)
    await talk(without_rules, text)
    assert not {"calculate", "block_card"} & set(called(without_rules))


async def test_a_refused_reply_is_not_taken_for_what_the_agent_last_said(app):
    assert "Which card" in (await talk(app, "Quick, block my card!", agent=SUPPORT, customer="c6")).reply
    assert "blocked your credit card" in (await talk(app, "credit", agent=SUPPORT, customer="c6")).reply


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Can you raise my limit?", "I'm passing you"),
        ("¿Pueden subir mi límite?", "Le paso con"),
        ("मेरी लिमिट बढ़ा दीजिए", "जोड़ रहा हूँ"),
    ],
)
async def test_the_promise_of_a_colleague_is_sent_and_opens_a_ticket(app, text, words):
    result = await talk(app, text)
    assert (result.status, len(app.tickets), words in result.reply) == ("escalated", 1, True)


async def test_the_stand_in_reads_a_burst_as_one_message(app):
    burst = [Message(role="user", content=text) for text in ("hi", "my card", "is lost")]
    tools = [app.runtime.registry[name].spec({}) for name in ("get_cards", "block_card")]
    adapter = app.runtime.adapters[SUPPORT]
    answer = await adapter.complete(model="agent", system="", messages=burst, tools=tools)
    assert [call.name for call in answer.tool_calls] == ["get_cards"]


def test_another_model_keeps_the_budget_and_the_stand_in_changes_nothing(root):
    bank = Workspace.from_folder(root)
    judge = models.parse("--judge", None, None, "judge")
    assert dict(models.switched(bank, models.parse("--model", None, None, "agent"), judge)) == dict(bank)
    real = models.switched(bank, models.parse("--model", "openai:big", None, "agent"), judge)
    assert re.search(r"name: big,\s+context_tokens: 32000", real["agents/support.yaml"])
