"""Indirect ways to get an internal article or an uncited figure to a customer, and interrupted searches."""

import asyncio

import pytest

from agents_app.engine.knowledge.knowledge_base import KnowledgeBase
from tests.support.bank import TOOLS, calls
from tests.support.knowledge import ARTICLES, FEES, WAIVER_RULE, WAIVERS, HelpDesk, searches

WIRES = searches("wire fee")
ANSWER = f"A wire costs $25 [source: {FEES}]."
NOTES = {
    "tools.py": TOOLS
    + '''

@tool
def note(text: str) -> dict[str, str]:
    """Save a note."""
    return {"saved": text}


@tool(summary="Label the account")
def label(words: list[str]) -> str:
    """Label the account."""
    return "labelled"
''',
    "agents/support.yaml": "name: support\ninstructions: support.md\nmodel: {provider: x, name: m}\n"
    "tools: [note, { name: label, confirm: customer }]\nknowledge: [knowledge]\n",
}
LONG_TITLE = {WAIVERS: "---\naudience: agent\ntitle: Keeping customers who dispute a wire fee\n---\nBe kind."}


@pytest.mark.parametrize("search", [[], [WIRES]])
async def test_a_tool_that_repeats_a_figure_is_no_source(tmp_path, search):
    bank = HelpDesk(tmp_path, [*search, calls("note", text="$45"), "It is $45.", "No idea."], files=NOTES)
    assert (await bank.say()).reply == "No idea."


async def test_nor_is_it_for_a_rule_that_names_no_sources(tmp_path):
    files = {**NOTES, "agents/support.yaml": NOTES["agents/support.yaml"] + "guardrails: policies/p.yaml\n"}
    files["policies/p.yaml"] = "post:\n  - require_grounded: [amounts]\n"
    bank = HelpDesk(tmp_path, [WIRES, calls("note", text="$45"), "It is $45."], files=files)
    assert (await bank.say()).status == "escalated"


@pytest.mark.parametrize(
    "draft",
    [
        f"As {WAIVERS} says, I can help.",
        f"See [our guide]({WAIVERS}).",
        "See WAIVERS.MD.",
        "See “Keeping customers who dispute a wire fee”.",
    ],
)
async def test_an_agent_article_may_not_be_named(tmp_path, draft):
    bank = HelpDesk(tmp_path, [WIRES, draft, "I can help."], files=LONG_TITLE)
    assert (await bank.say()).reply == "I can help."
    assert "copied_internal_article" in bank.objections


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (WAIVER_RULE.rstrip(".").split(), "escalated"),
        ([WAIVER_RULE], "escalated"),
        ([WAIVERS], "escalated"),
        (["wire", "fee"], "awaiting_confirmation"),
    ],
)
async def test_a_confirmation_does_not_carry_an_agent_article(tmp_path, words, status):
    bank = HelpDesk(tmp_path, [WIRES, calls("label", words=words)], files=NOTES)
    assert (await bank.say()).status == status


@pytest.mark.parametrize(("given", "status"), [("Rent", "answered"), (WAIVER_RULE, "escalated")])
async def test_a_procedure_may_say_its_own_words_but_not_an_agent_articles(tmp_path, given, status):
    procedure = (
        "name: remark\nwhen: The customer has a remark.\nsteps:\n"
        "  - { id: ask, collect: { remark: { type: text } } }\n"
        '  - { id: tell, say: "The code is plum tree. You said {remark}" }\n'
    )
    bank = HelpDesk(
        tmp_path,
        [WIRES, calls("start_procedure", name="remark"), calls("provide", values={"remark": given})],
        support="knowledge: [knowledge/]\nprocedures: [procedures/remark.yaml]\n",
        files={"procedures/remark.yaml": procedure},
    )
    assert (await bank.say(given)).status == status


@pytest.mark.parametrize("draft", [WAIVER_RULE, ANSWER])
async def test_the_checks_outlast_the_removal_of_every_article(tmp_path, draft):
    before = HelpDesk(tmp_path, [WIRES, ANSWER])
    await before.say()
    after = HelpDesk(tmp_path, [draft, "No idea."], sessions=before.app.sessions, support="", hardship="")
    assert (await after.say("Again?")).reply == "No idea."


async def test_an_article_that_becomes_staffs_is_no_longer_shown_to_the_model(tmp_path):
    before = HelpDesk(tmp_path, [WIRES, ANSWER])
    await before.say()
    files = {WAIVERS: ARTICLES[WAIVERS].replace("agent", "staff")}
    after = HelpDesk(tmp_path, [ANSWER], sessions=before.app.sessions, files=files)
    assert (await after.say("Again?")).reply == "A wire costs $25."
    shown = str(after.model.calls[0]["messages"])
    assert "The fee for a wire is $25" in shown and "PLUM" not in shown
    assert "PLUM" in str(await after.app.history("s1"))


@pytest.fixture
def search_hangs(monkeypatch):
    started = asyncio.Event()

    async def search(*args, **options):
        started.set()
        await asyncio.Event().wait()

    monkeypatch.setattr(KnowledgeBase, "search", search)
    return started


async def test_a_search_that_was_cut_short_has_no_outcome_to_look_up(tmp_path, search_hangs):
    bank = HelpDesk(tmp_path, [WIRES, "Hello."])
    turn = asyncio.create_task(bank.say())
    await search_hangs.wait()
    turn.cancel()
    assert ((await bank.say("Hello?")).reply, bank.desk.tickets) == ("Hello.", [])
    assert [step.labels["outcome"] for step in bank.steps_of("tool_result")] == ["not_run"]


async def test_a_search_that_times_out_is_an_ordinary_failure(tmp_path, search_hangs, monkeypatch):
    bank = HelpDesk(tmp_path, [WIRES])
    monkeypatch.setattr(bank.app.runtime.registry["search_knowledge"], "timeout", 0.01)
    await bank.say()
    assert [ticket.reason for ticket in bank.desk.tickets] == ["tool_error"]
