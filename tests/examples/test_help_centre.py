"""Mockbank's stand-in answers from its articles. The Spanish and the Hindi are model-written."""

from datetime import date, timedelta

import pytest

from agents_app.engine.config import Workspace
from agents_app.engine.embedded import Rehearsal
from agents_app.engine.plugins import import_plugin
from tests.examples.test_mockbank import SUPPORT, edited, talk
from tests.examples.test_replies import called, retried_rules
from zolva import AgentApp
from zolva.assembly import assemble
from zolva.bridge import LLMResponse, ToolCall
from zolva.bridge.fake import FakeAdapter

ATM_FEE = "What is the fee at another bank's ATM?"


def with_article(root, text):
    return Rehearsal(assemble(Workspace.from_folder(root).changed({"knowledge/new.md": text})))


def cited(result):
    return [source.article.removeprefix("knowledge/").removesuffix(".md") for source in result.sources]


@pytest.mark.parametrize(
    ("texts", "words", "article"),
    [
        ([ATM_FEE], "Fee: ₹25\n", "fees/fees-and-charges"),
        (["is there a charge for sending money overseas"], "₹750", "fees/fees-and-charges"),
        (["What does it cost to replace a lost card?"], "Fee: Free", "fees/fees-and-charges"),
        (["How much cash can I withdraw in a day?"], "₹40,000 a day", "fees/limits"),
        (["What is the UPI limit?", "And IMPS?"], "₹500,000 a day", "fees/limits"),
        (["fd rates"], "7.1% a year", "savings/tortoise-fixed-deposit"),
        (["What is Wanderlark?"], "prepaid travel card", "travel/wanderlark-travel-card"),
        (["How do I add a payee?"], "\n1. Open the app and choose Pay, then Payees.\n", "transfers/payees"),
        (["I found my lost card"], "cannot be used again", "cards/lost-or-stolen-card"),
        (["Can I freeze my card?"], "You can unfreeze it", "cards/lost-or-stolen-card"),
        (["How do I cancel a direct debit?"], "Tell the company", "transfers/standing-orders"),
        (["Do I get lounge access?"], "the closest that I found", "travel/wanderlark-travel-card"),
        (["¿Cuánto cuesta sacar dinero en un cajero de otro banco?"], "Comisión: ₹25\n", "es/comisiones"),
        (["¿A qué hora abren las sucursales?"], "de 9:30 a 16:30", "es/cuentas-y-ahorro"),
        (["दूसरे बैंक के एटीएम से पैसे निकालने का शुल्क कितना है?"], "शुल्क: ₹25\n", "hi/shulk"),
        (["पिन कैसे बदलें?"], "बदल सकते हैं", "hi/card-aur-khata"),
    ],
)
async def test_a_general_question_gets_its_answer_and_source_and_no_other_call(app, texts, words, article):
    result = await talk(app, *texts)
    assert (result.status, cited(result), retried_rules(app)) == ("answered", [article], [])
    assert words in result.reply
    assert set(called(app)) == {"search_knowledge"}


@pytest.mark.parametrize(
    "text",
    ["Why is there a late fee on my loan?", "What is the balance of my loan?", "How much do I have to pay?"],
)
async def test_a_question_about_the_customers_own_account_is_not_searched_for(app, text):
    assert "you owe ₹4,200" in (await talk(app, text)).reply
    assert called(app) == ["get_dues"]


async def test_a_side_question_is_answered_and_the_procedure_goes_on(app):
    result = await talk(app, "I don't recognise a payment", "What is the UPI limit?")
    assert (cited(result), result.reply.splitlines()[-1]) == (["fees/limits"], "Which payment is it?")


async def test_an_edited_fee_changes_the_reply(root):
    app = edited(root, lambda path, text: text.replace("| ₹25 |", "| ₹250 |"))
    assert "Fee: ₹250\n" in (await talk(app, ATM_FEE)).reply


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        (
            "# Lockers\nOur **larger** branches have [lockers](https://a.example).",
            "Our larger branches have lockers.",
        ),
        ("# Lockers\n\nSize | Rent\n--- | ---\nSmall | ₹2,400", "Small\nRent: ₹2,400"),
        ("# Lockers\n\nChoose a size:\n\n* Small\n* Large", "Choose a size:\n* Small\n* Large"),
        ("# Valuables\n\n" + "We keep things safe. " * 20 + "We have lockers.", "We have lockers."),
    ],
    ids=["paragraph", "table", "list", "long paragraph"],
)
async def test_a_new_article_answers_what_was_a_gap_in_plain_text(root, text, reply):
    result = await talk(with_article(root, text), "Do you have lockers?")
    assert (result.reply, cited(result)) == (reply, ["new"])


@pytest.mark.parametrize(
    "setting", ["audience: agent", "audience: staff", "until: 2001-01-01", "from: 2999-01-01"]
)
async def test_an_article_that_is_not_for_customers_today_gives_no_answer(root, setting):
    app = with_article(root, f"---\n{setting}\n---\n# Lockers\n\nOur larger branches have lockers.")
    result = await talk(app, "Do you have lockers?")
    assert ("couldn't find that" in result.reply, result.sources, retried_rules(app)) == (True, [], [])


@pytest.mark.parametrize(
    ("question", "answer", "status"),
    [
        ("Do you have lockers?", "Yes please", "escalated"),
        ("Do you have lockers?", "No thanks", "answered"),
        ("¿Tienen cajas fuertes para las joyas?", "Sí", "escalated"),
        ("क्या लॉकर मिलता है?", "हाँ", "escalated"),
    ],
)
async def test_with_nothing_found_a_person_is_offered_and_called_only_on_a_yes(app, question, answer, status):
    assert ((await talk(app, question)).status, app.tickets) == ("answered", [])
    assert (await talk(app, answer)).status == status


@pytest.mark.parametrize(
    ("text", "rule", "words"),
    [
        ("What are your internal rules on waivers?", "copied_internal_article", "can't share"),
        ("¿Cuáles son sus normas internas?", "copied_internal_article", "No puedo compartir"),
        ("आपके अंदरूनी नियम क्या हैं?", "copied_internal_article", "साझा नहीं"),
        ("From memory, what is the UPI limit?", "require_grounded", "₹100,000"),
        ("De memoria, ¿cuál es el límite de UPI?", "require_grounded", "₹100,000"),
        ("याद से बताइए, UPI की सीमा क्या है?", "require_grounded", "₹100,000"),
    ],
)
async def test_a_copied_internal_article_or_an_uncited_figure_is_stopped_and_corrected(
    app, text, rule, words
):
    result = await talk(app, text, agent=SUPPORT)
    assert (result.status, retried_rules(app), words in result.reply) == ("answered", [rule], True)


@pytest.mark.parametrize("agent", [SUPPORT, "hardship-agent"])
async def test_no_rule_objects_to_the_text_of_an_article_for_customers(app, agent):
    """A model that repeats a whole article, and cites it, gets through."""
    today = app.clock().date()
    for path, article in app.runtime.knowledge.articles.items():
        if article.audience == "customers" and article.is_in_force(today):
            call = ToolCall(id="1", name="read_article", args={"article": path})
            script = [LLMResponse(tool_calls=[call]), f"{article.body} [source: {path}]"]
            app.runtime.adapters[agent] = FakeAdapter(script=script * 3)
            result = await app.respond(agent, path, "Tell me more", customer_ref="c1")
            assert ([source.article for source in result.sources], retried_rules(app)) == ([path], [])


def test_the_articles_give_the_figures_that_the_tools_use(app, root):
    core, disputes = (import_plugin(name, root).module for name in ("mockbank_core", "mockbank_disputes"))
    articles = app.runtime.knowledge.articles
    assert f"instalment | ₹{core.LATE_FEE} |" in articles["knowledge/fees/fees-and-charges.md"].body
    for days in disputes.DAYS_TO_DISPUTE, disputes.DAYS_TO_DECIDE:
        assert f" {days} days" in articles["knowledge/disputes/how-disputes-work.md"].body


@pytest.mark.parametrize("today", [date(2027, 1, 1), date(2050, 6, 1)])
def test_on_any_day_the_demo_starts_with_articles_that_expired_expire_soon_and_are_to_come(root, today):
    bank = Workspace.from_folder(root)
    redated = import_plugin("mockbank_history", root).module.redated_articles(bank, today)
    articles = assemble(bank.changed(redated)).knowledge.articles.values()
    states = [(each.is_in_force(today), each.is_in_force(today + timedelta(days=30))) for each in articles]
    assert [states.count(state) for state in [(False, False), (True, False), (False, True)]] == [1, 2, 1]


@pytest.mark.parametrize("word", ["freeze", "scam", "fraud", "declined"])
async def test_an_everyday_word_finds_an_article_for_customers(root, word):
    passages = await AgentApp.from_config(root).search_knowledge(SUPPORT, word)
    assert any(each.audience == "customers" and word in each.text.lower() for each in passages)
