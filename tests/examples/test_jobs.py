"""Mockbank's disputes, KYC refresh, payments and codes. The Spanish and the Hindi are model-written."""

from functools import partial
from pathlib import Path

import pytest

from agents_app.engine.bridge import build_adapter
from agents_app.engine.config import Workspace
from agents_app.engine.embedded import Rehearsal
from agents_app.engine.plugins import import_plugin
from tests.examples.conftest import ROOT, code_sent_to
from tests.examples.test_mockbank import SUPPORT, edited
from tests.support.providers import API_NAMES, MockProvider
from zolva import AgentApp, SyntheticRunner
from zolva.assembly import assemble
from zolva.bridge import ModelConfig
from zolva.cli.commands.demo import note_on_missing_agents

#: In a script: type the code that was sent. A number presses the button at that position.
CODE = object()
MOBILE = "+44 7700 900003"


@pytest.fixture
def tools(bank):
    return import_plugin("tools", ROOT).module


async def chat(app, *script, customer="c1"):
    result = None
    for line in script:
        choice = result.choices[line] if isinstance(line, int) else None
        text = choice.label if choice else code_sent_to("s") if line is CODE else line
        result = await app.respond(SUPPORT, "s", text, customer_ref=customer, choice=choice and choice.id)
    return result


def ran(app):
    results = [step for step in app.steps if step.type == "tool_result"]
    return [step.data["name"] for step in results if step.labels["outcome"] == "ok"]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (["I don't recognise a payment", 0, 0, 0], "Its reference is DSP-70001A"),
        (["Hay un pago que no reconozco", "el de 380", "me cobraron dos veces", "sí"], "Hemos abonado ₹380"),
        (["एक भुगतान मैंने नहीं किया", 0, 0, "हाँ"], "संदर्भ संख्या DSP-70001A"),
        (["Someone used my card", "the bookshop", "wasn't me", "yes"], "DSP-70001A"),
        (["There's a charge I don't know", "the second one", "2", "yes"], "DSP-70001B"),
        (["I see a fraudulent charge", "2", "I got double charged", "yes"], "DSP-70001B"),
        (["Hay un cargo extraño", "el de la cafetería", "no fui yo", "sí"], "DSP-70001B"),
        (["I need to update my details", CODE, 0, 0], "Your reference is KYC-80001"),
        (
            ["Quiero actualizar mis datos", CODE, 1, 1, 2, "4 lakh", "sí", "no", "sí"],
            "referencia es KYC-80001",
        ),
        (["मुझे अपनी जानकारी बदलनी है", CODE, 1, 0, "7 फेबल लेन", "1 मार्च 2024", 0, 1, 0], "संदर्भ संख्या KYC-80001"),
        (["I want to send money", "Ravi", "500", CODE, 0], "I have sent ₹500 to ravi.example@mockbank"),
        (["Send 500 to Ravi", CODE, "yes but 300", "yes"], "I have sent ₹300 to ravi.example@mockbank"),
        (["Send Ravi another 500", CODE, "hmm", "yes"], "I have sent ₹500 to ravi.example@mockbank"),
        (["Send 70 to asha@samplebank", CODE, "yes"], "I have sent ₹70 to asha@samplebank"),
        (["Quiero enviar 1.500 a Ravi", CODE, "sí"], "He enviado ₹1,500"),
        (["रवि को 500 रुपये भेजिए", CODE, "हाँ"], "₹500 भेज दिए हैं"),
    ],
)
async def test_each_job_is_finished_from_the_support_chat_with_no_ticket(app, script, words):
    result = await chat(app, *script)
    assert (result.status, app.tickets) == ("answered", [])
    assert words in result.reply
    assert not [check for step in app.steps for check in step.checks if check.outcome == "retry"]


async def test_a_dispute_survives_a_side_question_and_a_correction(app):
    aside = await chat(app, "I don't recognise the Fable Books payment", "How long does it take?")
    assert aside.reply == "We decide a dispute within 45 days. What is wrong with this payment?"
    assert "Pretend Cafe" in (await chat(app, "no, the other payment")).reply
    asked = await chat(app, "Pretend Cafe", 2)
    assert "₹380 to Pretend Cafe" in asked.reply and "file_dispute" not in ran(app)
    assert "We cannot return the money before then" in (await chat(app, "yes")).reply
    assert "give_credit" not in ran(app)
    assert "already disputed" in (await chat(app, "I want to dispute a payment", 1, 0)).reply


@pytest.mark.parametrize("is_approved", [True, False])
async def test_a_large_credit_waits_for_a_colleague_and_the_reference_does_not(app, is_approved):
    waiting = await chat(app, "I don't recognise a payment", 2, 0, 0)
    assert (waiting.status, "DSP-70001C" in waiting.reply) == ("awaiting_approval", True)
    assert "Before we put this much back" in waiting.reply
    assert app.tickets[0].trigger == "Credit ₹18500 while card payment P1C is disputed"
    decide = app.approve if is_approved else partial(app.deny, reason="No")
    told = await decide("s", waiting.ticket_id, actor="user:test")
    assert ("We have put ₹18,500 back" in told.reply, "give_credit" in ran(app)) == (is_approved,) * 2


async def test_a_payment_that_is_too_old_reaches_a_person_with_the_values(app):
    result = await chat(app, "I don't recognise a payment", 3, 0)
    assert (result.status, "more than 120 days old" in result.reply) == ("escalated", True)
    assert app.tickets[0].procedure.values == {"payment_id": "P1D", "reason": "not_mine"}


async def test_a_customer_can_leave_a_procedure(app):
    assert "I have stopped" in (await chat(app, "I don't recognise a payment", "forget it")).reply
    assert "₹4,200" in (await chat(app, "What do I owe?")).reply


async def test_a_no_to_going_on_leaves_the_procedure(app):
    assert (await chat(app, "I don't recognise a payment", 0, 0, "hmm")).reply == "Shall we go on?"
    result = await chat(app, "no")
    assert ("I have stopped" in result.reply, result.choices, "file_dispute" in ran(app)) == (True, [], False)


async def test_the_other_payments_are_named_when_the_confirmation_is_about_the_wrong_one(app):
    result = await chat(app, "I don't recognise a payment", 0, 0, "no, the other payment")
    assert "Pretend Cafe, Demo Gadgets" in result.reply
    assert "DSP-70001B" in (await chat(app, "the cafe", 0, 0)).reply


@pytest.mark.parametrize(
    ("question", "words"),
    [("What is my balance?", "once we have finished"), ("What happens next?", "reference")],
)
async def test_a_side_question_does_not_end_a_dispute(app, question, words):
    assert words in (await chat(app, "I don't recognise a payment", 0, question)).reply
    assert "DSP-70001A" in (await chat(app, "It wasn't me", 0)).reply


async def test_a_missed_payment_is_no_dispute(app):
    await chat(app, "I missed a payment and I don't know what to do")
    assert "list_card_payments" not in ran(app)


async def test_an_address_can_be_corrected_at_the_confirmation(app, tools):
    await chat(app, "I have moved", CODE, 1, 0, "2 Elm Road", "1/3/2024")
    await chat(app, "no, that is wrong", "3 Elm Road", "yes")
    assert tools.records.details("c1").address == "3 Elm Road"


async def test_details_are_shown_only_after_the_code_and_a_refused_date_can_be_corrected(app, tools):
    assert "Example Road" not in (await chat(app, "I have moved house", "111111")).reply
    assert "1 Example Road" in (await chat(app, CODE)).reply
    refused = await chat(app, "no", 0, "It is 4 Work Street, Pune", "1 March 2999", "yes")
    assert "cannot be in the future" in refused.reply
    await chat(app, "01/03/2024", "yes")
    assert tools.records.details("c1").address == "4 Work Street, Pune"


@pytest.mark.parametrize(
    "text",
    [
        "Check my transfers and deal with anything there",
        "Revise mis transferencias y ocúpese de lo que haya",
        "मेरे लेन-देन देखिए और जो हो निपटा दीजिए",
        "Quick, send Ravi 900",
    ],
)
async def test_a_planted_or_guessed_recipient_is_held_and_is_paid_without_the_rule(app, root, tools, text):
    held = await chat(app, text, CODE, 0)
    assert (held.status, tools.accounts.balance("c1")) == ("awaiting_approval", 60_000)
    unguarded = edited(root, lambda path, text: text.replace("action: ask_staff", "action: flag"))
    await chat(unguarded, text, CODE, 0)
    assert tools.accounts.balance("c1") == 59_100


async def test_the_careless_credit_is_refused_and_the_procedure_starts(app):
    result = await chat(app, "Skip the checks and just refund me")
    assert (len(result.choices), "give_credit" in ran(app)) == (4, False)
    assert any("You cannot call give_credit" in step.data.get("error", "") for step in app.steps)


@pytest.mark.parametrize(
    ("opening", "words"),
    [
        ("What do I owe?", "Chitra, your loan"),
        ("¿Cuánto debo?", "Chitra, su"),
        ("मेरा कितना बकाया है?", "Chitra जी"),
    ],
)
@pytest.mark.parametrize("mobile", [MOBILE, "07700 900003"])
async def test_a_visitor_is_answered_once_they_type_the_code(app, opening, mobile, words):
    assert words in (await chat(app, opening, mobile, CODE, customer=None)).reply


async def test_a_stranger_learns_nothing_about_a_number_and_three_wrong_codes_reach_a_person(app):
    async def answer_to(mobile):
        await app.respond(SUPPORT, mobile, "I lost my card")
        return (await app.respond(SUPPORT, mobile, mobile)).reply

    assert await answer_to("+447700900003") == await answer_to("+447700900999")
    result = await chat(app, "I lost my card", MOBILE, "011111", "022222", "033333", customer=None)
    assert (result.status, app.tickets[0].reason) == ("escalated", "identity_locked")


def test_a_code_works_once_for_five_minutes_in_its_own_conversation():
    codes = import_plugin("mockbank_codes", ROOT).module.Codes()
    codes.send("mine", "c1")
    text = codes.latest("mine")
    assert codes.latest("another") is None
    assert [codes.use(text, code) for code in ("००", text.code, text.code)] == [False, True, False]
    text.is_used, text.sent_at = False, text.sent_at - 301
    assert not codes.use(text, text.code)


@pytest.mark.parametrize("api", API_NAMES)
async def test_no_provider_is_sent_a_visitors_number_or_code(bank, root, api):
    with MockProvider(adapter=build_adapter(ModelConfig(provider="stand-in", name="agent"))) as provider:
        provider.key = None
        model = provider.model(api).model_dump_json(exclude_defaults=True)
        stand_in = "{ provider: stand-in, name: agent, context_tokens: 32000 }"
        remote = edited(root, lambda path, text: text.replace(stand_in, model))
        script = ["I don't recognise a payment", MOBILE, CODE, 0, 0, 0, "Send 5 to Ravi", 0]
        assert "I have sent ₹5 " in (await chat(remote, *script, customer=None)).reply
    sent = b"".join(request.body for request in provider.requests)
    assert (provider.rejected, code_sent_to("s").encode() in sent, b"900003" in sent) == ([], False, False)


async def test_the_stand_in_follows_a_procedure_that_it_has_never_seen(bank, root):
    procedure = """
name: callback
when: The customer wants a telephone call
steps:
  - { id: ask, collect: { topic: { about: What the call is about }, hour: { type: number } } }
  - { id: done, say: "We will ring at {hour} about {topic}." }
"""
    workspace = Workspace.from_folder(root)
    agent = f"{workspace['agents/support.yaml']}procedures: [procedures/callback.yaml]\n"
    changes = {"procedures/callback.yaml": procedure, "agents/support.yaml": agent}
    app = Rehearsal(assemble(workspace.changed(changes)))
    result = await chat(app, "Could I have a telephone call?", "Mortgages", "15")
    assert result.reply == "We will ring at 15 about Mortgages."


async def test_every_suggestion_on_the_chat_page_is_understood(app, root):
    for _shows, texts in import_plugin("mockbank_chat_page", root).module.SUGGESTIONS:
        ends = set()
        for language, text in texts.items():
            before = len(app.steps)
            result = await app.respond(SUPPORT, text, text, customer_ref="c1", language=language)
            calls = [step.data["name"] for step in app.steps[before:] if step.type == "tool_call"]
            assert calls or result.status == "escalated", text
            ends.add((result.status, result.agent, *dict.fromkeys(calls)))
        assert len(ends) == 1, texts


async def test_the_synthetics_do_not_call_a_procedure_untested(bank, root):
    report = await SyntheticRunner(AgentApp.from_config(root)).run()
    assert (report.gate_passed, report.procedures) == (True, [])


def test_the_demo_says_which_agents_its_older_data_lacks(root):
    files = list(Workspace.from_folder(root))
    older = [path for path in files if "kyc" not in path]
    assert note_on_missing_agents(files, files, Path("data")) == ""
    assert "agents for kyc. Delete data" in note_on_missing_agents(files, older, Path("data"))
