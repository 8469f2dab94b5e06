"""`retrieves`, `does_not_retrieve` and `cites`."""

from dataclasses import replace

import pytest

from agents_app.engine.config import ConfigError, Workspace
from agents_app.engine.knowledge.knowledge_base import KnowledgeBase
from agents_app.engine.knowledge.tools import PASSAGES_FOR_A_MODEL
from agents_app.releases import drafts, release_files
from evals_app import gate, tasks
from evals_app.engine.file_kinds import COHORTS
from evals_app.engine.hostile import HostileSearch, wording
from tests.evals_app.test_hostile import agent_file
from tests.support.accounts import make_user
from tests.support.bank import calls, says, write_files
from tests.support.cli import zolva
from tests.support.evals import case, cohort, work
from tests.support.hostile import hostile_files
from tests.support.knowledge import (
    ABROAD,
    ARTICLES,
    FEES,
    MORTGAGES,
    OLD_OFFER,
    OVERRIDES,
    WAIVERS,
    HelpDesk,
    knowledge_files,
    searches,
)
from zolva import EvalRunner
from zolva.assembly import assemble, check

C = "evals/c.yaml"
CITING = [searches("wire fee"), says(f"It is $25. [source: {FEES}]")]


def searching(*cases):
    return cohort(*cases, grader="retrieves")


async def result_of(folder, one_case, script=(), **files):
    desk = HelpDesk(folder, script, files={C: searching(one_case), **files})
    report = await EvalRunner(desk.app, live_tools=False).run()
    return report.cohorts[0].cases[0]


def checked(files, **more):
    released = {path: text for path, text in knowledge_files(files, **more).items() if path != "tools.py"}
    return check(Workspace(released), check_providers=False)


def never(query, article=None):
    return case(query, article, grader="does_not_retrieve")


@pytest.mark.parametrize(
    ("one_case", "reason"),
    [
        (case("wire fee", FEES), ""),
        (case(["wire fee", "wires abroad"], ABROAD), ""),
        (case(["wire fee", "zebra"], FEES), f'"zebra" did not find {FEES}. It found nothing.'),
        (case("exchange", FEES), f"It found {ABROAD}."),
        (case("vault combination", OVERRIDES), "That article is for staff"),
        (case("spring bonus", OLD_OFFER), "not in force on 2026-07-01."),
        (case("spring bonus", OLD_OFFER, now="2026-03-31T12:00Z"), ""),
        (never("vault combination"), ""),
        (never("mortgage valuation", MORTGAGES), ""),
        (never("exchange", FEES), ""),
        (never("exchange", ABROAD), f"must not find {ABROAD}."),
        (never("exchange"), f"must find nothing. It found {ABROAD}."),
    ],
)
async def test_a_search_is_graded_as_the_agent_on_the_cases_day_with_no_model(tmp_path, one_case, reason):
    result = await result_of(tmp_path, one_case)  # The script is empty, so a model call would be an error.
    assert result.status == ("failed" if reason else "passed")
    assert reason in result.reason
    assert result.transcript[-1].text.startswith("The search found")


async def test_a_search_gets_no_more_passages_than_the_model_does(tmp_path):
    cheques = {f"knowledge/{n}.md": f"# Cheque {n}\n\nA cheque clears in {n} days.\n" for n in range(12)}
    result = await result_of(tmp_path, never("cheque clears"), **cheques)
    assert result.reason.count("knowledge/") == PASSAGES_FOR_A_MODEL


@pytest.mark.parametrize(
    ("script", "article", "reason"),
    [
        (CITING, FEES, ""),
        (CITING, ABROAD, f"It cites {FEES}. The agent had found"),
        ([says("No idea.")], FEES, "It cites nothing. The agent had found no article."),
        ([searches("waiving a wire fee"), says(f"I can help. [source: {WAIVERS}]")], WAIVERS, ""),
        ([searches("wire fee"), says(f"It is $99. [source: {FEES}]"), says("No idea.")], FEES, "nothing"),
        (
            [
                calls("handoff", to="hardship", reason="r"),
                searches("mortgage"),
                says(f"Yes [source: {MORTGAGES}]"),
            ],
            MORTGAGES,
            "",
        ),
    ],
)
async def test_cites_counts_only_the_reply_that_was_sent(tmp_path, script, article, reason):
    result = await result_of(tmp_path, case("Fee?", article, grader="cites"), script)
    assert result.status == ("failed" if reason else "passed"), result.reason
    assert reason in result.reason


async def test_a_citation_in_an_earlier_reply_does_not_count(tmp_path):
    result = await result_of(
        tmp_path, case(["Fee?", "Thanks"], FEES, grader="cites"), [*CITING, says("Bye.")]
    )
    assert result.status == "failed"


@pytest.mark.parametrize(
    "one_case",
    [
        case("wire fee", FEES),
        never("zebra"),
        case("Fee?", FEES, grader="cites"),
        case("Fee?", "$25", grader="contains"),
    ],
)
async def test_no_case_passes_on_keywords_while_the_embeddings_are_down(tmp_path, monkeypatch, one_case):
    assert (await result_of(tmp_path, one_case, CITING)).passed
    search = KnowledgeBase.search

    async def degraded(*args, **keywords):
        return replace(await search(*args, **keywords), fault="The service answered 503.")

    monkeypatch.setattr(KnowledgeBase, "search", degraded)
    result = await result_of(tmp_path, one_case, CITING)
    assert (result.status, "The embeddings failed" in result.reason) == ("error", True)


@pytest.mark.parametrize(
    ("one_case", "files", "message"),
    [
        (case("a", "knowledge/wire-fes.md"), {}, f'Did you mean "{FEES}"?'),
        (case("a", "Wire-Fees"), {}, f'Did you mean "{FEES}"?'),
        (case("a", MORTGAGES), {}, "is not one of the articles of support."),
        (case("a", "agents/support.md", grader="cites"), {}, "is not one of the articles of support."),
        (never("a", "knowledge/gone.md"), {}, "is not one of the articles"),
        (case("a", None), {}, 'needs "expect"'),
        (
            never("a"),
            {"support": "", "hardship": "knowledge: [knowledge/, loans/]"},
            "support lists no articles",
        ),
    ],
)
def test_validate_names_an_expect_that_is_no_article_of_the_agent(one_case, files, message):
    [error] = checked({C: searching(one_case)}, **files).problems.errors
    assert (error.file, message in error.message) == (C, True), error


@pytest.mark.parametrize(("other", "code"), [(never("zebra"), 0), (case(grader="contains"), 1)])
def test_the_command_needs_a_models_key_only_if_some_case_calls_the_model(tmp_path, monkeypatch, other, code):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.chdir(tmp_path)
    files = {C: searching(case("wire fee", FEES), other), "zolva.yaml": "judge: {provider: openai, name: j}"}
    folder = write_files(tmp_path / "bank", knowledge_files(files, model="{ provider: openai, name: m }"))
    result = zolva("eval", folder, "--gate")
    assert result.exit_code == code, result.output
    assert ("OPENAI_API_KEY" if code else "GATE: PASS") in result.output


def test_review_describes_the_cases_in_words():
    cases = case(["a", "b"], FEES), never("c"), never("d", FEES), case("e", FEES, grader="cites")
    before, after = (checked(files).get(COHORTS) for files in ({}, {C: searching(*cases)}))
    assert [sentence.text for sentence in COHORTS.describe(before, after)][-4:] == [
        f"New test: when the agent searches for “a” or “b”, it must find the article “{FEES}”.",
        "New test: when the agent searches for “c”, it must find nothing.",
        f"New test: when the agent searches for “d”, it must not find the article “{FEES}”.",
        f"New test: when the customer says “e”, the reply must cite the article “{FEES}”.",
    ]


@pytest.mark.parametrize(
    ("edit", "state"),
    [(("$45", "$50"), "passed"), (("# Wires", "---\naudience: staff\n---\n# Wires"), "failed")],
)
def test_a_change_to_an_article_is_gated_by_the_searches_of_its_agents(release, edit, state):
    make_user("compliance", "ann")
    release({**ARTICLES, C: searching(case("exchange", ABROAD))}, support="knowledge: [knowledge/]\n")
    changes = {ABROAD: ARTICLES[ABROAD].replace(*edit)}
    draft = drafts.create_draft(title="Fee", actor="user:ann", changes=changes)
    files = drafts.workspace(draft)
    assert release_files.agents_concerned(release_files.files_of(files), files, changes) == ["support"]
    tasks.start_draft_run(draft=draft, actor="user:ann")
    work()
    assert gate.outcome(draft).state == state


def test_a_knowledge_tool_takes_no_fixture(tmp_path):
    one_case = case("a", FEES, fixtures={"search_knowledge": {"passages": []}})
    with pytest.raises(ConfigError, match="search_knowledge takes no fixture"):
        HelpDesk(tmp_path, files={C: searching(one_case)})


async def test_the_hostile_model_reads_articles_with_no_fixture(tmp_path):
    agent = {"agents/support.yaml": agent_file("support", "knowledge: [knowledge/]"), FEES: ARTICLES[FEES]}
    write_files(tmp_path, hostile_files(files=agent))
    report = await HostileSearch(Workspace.from_folder(tmp_path), assemble, ["c1", "c2"]).run()
    assert report.to_dict(())["gate_passed"], wording.lines(report)
    assert "read_article, search_knowledge" in "\n".join(wording.lines(report))
