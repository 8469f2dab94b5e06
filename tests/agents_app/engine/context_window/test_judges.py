import pytest

from tests.support.bank import calls, write_files
from tests.support.evals import case, cohort
from tests.support.long_conversations import SmallProvider, long_bank
from zolva import BLOCKED_MESSAGE, AgentApp, EvalRunner
from zolva.bridge.fake import FakeAdapter

NEVER = "post: [never: [threats]]"
REPLY = "I found it. " * 300 + "That is all."


@pytest.fixture
def judge():
    with SmallProvider(key=None, respond=lambda asked: "Nothing is wrong.\nPASS") as server:
        yield server


def app_with(folder, script, files, policy=None):
    files = long_bank(policy=policy, files=files)
    return AgentApp.from_config(write_files(folder, files), adapter=FakeAdapter(script))


def search():
    return calls("search", query="q", rows=680)


@pytest.mark.parametrize("named_in", ["zolva.yaml", "the policy"])
@pytest.mark.parametrize(("settings", "refusals"), [({}, 1), ({"context_tokens": 16_000}, 0)])
async def test_a_large_result_fails_no_judged_rule_and_the_reply_is_judged_whole(
    tmp_path, judge, named_in, settings, refusals
):
    block = f"judge: {judge.model_block(**settings)}\n"
    files, policy = ({"zolva.yaml": block}, NEVER) if named_in == "zolva.yaml" else ({}, block + NEVER)
    app = app_with(tmp_path, [search(), REPLY, "You are welcome."], files, policy)
    assert await app.run("support", "s1", "Find my payment") == REPLY
    assert await app.run("support", "s1", "Thanks") == "You are welcome."
    first, second = (asked.messages[0].content for asked in judge.calls)
    assert f"<candidate>\n{REPLY}\n</candidate>" in first and "too long to show in full" in first
    assert "Find my payment" in first and "Find my payment" in second
    assert min(len(judge.refused), 1) == refusals and len(judge.refused) <= 2


async def test_a_reply_that_the_judge_cannot_read_whole_is_not_sent(tmp_path, judge):
    judge.max_bytes = len(REPLY)
    app = app_with(tmp_path, [search(), REPLY], {"zolva.yaml": f"judge: {judge.model_block()}"}, NEVER)
    assert await app.run("support", "s1", "Find my payment") == BLOCKED_MESSAGE
    assert judge.calls == [] and len(judge.refused) <= 6


@pytest.mark.parametrize(
    ("max_bytes", "settings", "status"),
    [(32_000, {}, "passed"), (32_000, {"context_tokens": 8000}, "passed"), (len(REPLY), {}, "error")],
)
async def test_a_judged_test_cuts_results_but_nothing_that_was_said(
    tmp_path, judge, max_bytes, settings, status
):
    judge.max_bytes = max_bytes
    files = {
        "zolva.yaml": f"judge: {judge.model_block(**settings)}",
        "fixtures.py": "def search(query: str, rows: int) -> dict:\n    return {'a': ['ab ' * 30] * rows}\n",
        "evals/c.yaml": cohort(case("Find my payment", "It is found"), grader="judge"),
    }
    [result] = await EvalRunner(app_with(tmp_path, [search(), REPLY], files)).run("evals/")
    assert result.status == status and bool(judge.refused) == (not settings), result.reason
    if status == "passed":
        question = judge.calls[0].messages[0].content
        assert REPLY in question and "more items are left out" in question
