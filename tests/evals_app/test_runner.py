import asyncio
import json
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest

from evals_app.engine import EvalReport
from evals_app.engine.junit import to_junit
from evals_app.engine.results import percent
from tests.support.bank import bank_files, calls, ran, says, write_files
from tests.support.evals import app_in, case, cohort, echo, run_cohort
from zolva import AgentApp, AuditLog, ConfigError, EvalRunner
from zolva.bridge import BridgeError
from zolva.bridge.fake import FakeAdapter

GOOD, BAD = case(), case(expect="never said")


async def test_the_gate_is_the_worst_cohort_and_not_the_average(tmp_path):
    files = {"evals/small.yaml": cohort(BAD, name="small", min_pass_rate=0.5)}
    report = await run_cohort(tmp_path, cohort(*[GOOD] * 40, min_pass_rate=0.5), echo(), files=files)
    assert not report.gate_passed
    assert [one.name for one in report.cohorts] == ["small", "c"]
    assert "GATE: FAIL. 40 of 41 case(s) passed. The worst cohort, small, is at 0%" in report.summary()
    assert 'failed: hi: The reply lacks "never said"' in report.summary()


@pytest.mark.parametrize(("rate", "passes"), [(0.7, True), (0.71, False)])
async def test_a_cohort_is_held_to_its_own_pass_rate(tmp_path, rate, passes):
    report = await run_cohort(tmp_path, cohort(*[GOOD] * 7, *[BAD] * 3, min_pass_rate=rate), echo())
    assert report.gate_passed == passes


async def test_a_case_passes_only_if_every_repeat_does(tmp_path):
    report = await run_cohort(tmp_path, cohort(GOOD, GOOD, repeats=3), ["hi"] * 4 + ["no", "hi"])
    assert [result.status for result in report] == ["passed", "failed"]
    assert report[1].reason.startswith("Passed 2 of 3 repeats.")
    assert report[1].reply == "no"


async def test_the_gate_cannot_pass_on_nothing(tmp_path):
    app = app_in(tmp_path, {})
    (tmp_path / "evals").mkdir()
    for source in (None, "evals/", tmp_path):
        with pytest.raises(ConfigError, match="cannot pass on nothing"):
            await EvalRunner(app).run(source)
    with pytest.raises(ConfigError, match="no such file"):
        await EvalRunner(app).run("evalz/")
    assert not EvalReport().gate_passed


async def test_a_blanked_file_lets_the_app_start_and_keeps_the_gate_red(tmp_path):
    report = await run_cohort(tmp_path, cohort(GOOD), echo(), files={"evals/erased.yaml": ""})
    assert (report.gate_passed, report.worst.file, report.worst.errors) == (False, "evals/erased.yaml", 1)


async def test_an_error_is_never_a_pass_even_when_the_notice_matches(tmp_path):
    app = app_in(tmp_path, {"evals/c.yaml": cohort(case(expect="e"))}, [BridgeError("down")])
    [result] = await EvalRunner(app).run()
    assert "e" in result.reply
    assert result.status == "error"


async def test_a_case_that_lacks_a_customer_is_told_so(tmp_path):
    [result] = await run_cohort(tmp_path, cohort(GOOD, customer_ref=None), [calls("get_dues")])
    assert result.status == "error"
    assert "Give the test a sample customer (customer_ref)" in result.reason


@pytest.mark.parametrize(("live_tools", "real"), [(None, []), (False, []), (True, ["get_dues c1"])])
async def test_fixtures_replace_the_tools_unless_real_ones_are_asked_for(tmp_path, live_tools, real):
    report = await run_cohort(tmp_path, cohort(GOOD), [calls("get_dues"), "hi"], live_tools=live_tools)
    assert (report.gate_passed, report.live_tools, ran(tmp_path)) == (True, bool(real), real)


async def test_a_tool_with_no_fixture_is_an_error_and_never_the_real_tool(tmp_path):
    text = cohort(case(expect="pay"), grader="tool_called")
    [result] = await run_cohort(tmp_path, text, [calls("pay", amount=5), "Paid."])
    assert (result.status, ran(tmp_path)) == ("error", [])
    assert "has no sample data" in result.reason


async def test_a_run_leaves_no_ticket_audit_row_or_contact_behind(tmp_path):
    tickets = []

    class Desk:
        async def escalate(self, ticket):
            tickets.append(ticket)

    cap = "post:\n  - block_contact_frequency: { max_contacts: 1, window_hours: 24, ledger: seen.sqlite }\n"
    files = {"evals/c.yaml": cohort(GOOD, GOOD, case("I want a human", None, grader="handoff"))}
    app = app_in(tmp_path, files, echo(), policy=cap, handover=Desk())
    log = AuditLog(tmp_path / "audit.db")
    log.attach(app)
    assert (await EvalRunner(app).run()).gate_passed
    assert (tickets, list(log.rows())) == ([], [])
    assert await app.run("support", "live", "hi", customer_ref="c1") == "You said hi"


async def test_a_nightly_run_is_inside_the_contact_window_unless_a_case_sets_the_time(tmp_path):
    window = 'pre:\n  - block_outside_window: { hours: "08:00-19:00", tz: Asia/Kolkata }\n'
    text = cohort(
        case(expect="You said"),
        case(expect="You said", now="2026-03-02T23:00", timezone="Asia/Kolkata"),
        case(expect="You said", now="2026-03-02T23:00-08:00"),
    )
    night = datetime(2026, 3, 2, 20, tzinfo=UTC)
    app = app_in(tmp_path, {"evals/c.yaml": text}, echo(), policy=window, clock=lambda: night)
    assert [result.status for result in await EvalRunner(app).run()] == ["passed", "failed", "passed"]


async def test_cases_run_together_up_to_the_bound_and_report_progress(tmp_path):
    class Crowd:
        now = most = 0
        full = asyncio.Event()

        async def complete(self, *, messages, **_):
            self.now += 1
            self.most = max(self.most, self.now)
            if self.now == 4:
                self.full.set()
            await self.full.wait()
            await asyncio.sleep(0.001)
            self.now -= 1
            return says(messages[-1].content)

    crowd, seen = Crowd(), []
    text = cohort(*(case(f"<{n}>", f"<{n}>") for n in range(12)))
    report = await run_cohort(tmp_path, text, crowd, concurrency=4, progress=lambda *at: seen.append(at))
    assert (report.gate_passed, crowd.most) == (True, 4)
    assert seen == [(done, 12) for done in range(13)]


async def test_a_script_is_played_in_the_order_of_the_cases(tmp_path):
    text = cohort(*(case(["a", "b"], f"<{n}>") for n in range(8)))
    script = [reply for n in range(8) for reply in (calls("get_dues"), "first", f"<{n}>")]
    assert (await run_cohort(tmp_path, text, script)).gate_passed


@pytest.mark.parametrize(("judge_model", "warned"), [("m", True), ("other", False)])
async def test_a_judge_that_is_the_agents_model_draws_a_warning(tmp_path, caplog, judge_model, warned):
    text, judge = cohort(GOOD, grader="judge"), FakeAdapter(["PASS"])
    report = await run_cohort(tmp_path, text, ["x"], judge=judge, judge_model=judge_model)
    assert ("same model" in report.summary()) == ("same model" in caplog.text) == warned


async def test_an_injected_adapter_never_doubles_as_the_judge(tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    files = {"evals/c.yaml": cohort(GOOD, grader="judge")}
    model = FakeAdapter(["x", "PASS"])
    write_files(tmp_path, bank_files("{ provider: openai, name: m }", files=files))
    with pytest.raises(ConfigError, match="judge's model, m, cannot be used"):
        await EvalRunner(AgentApp.from_config(tmp_path, adapter=model)).run()
    assert model.calls == []


async def test_a_case_added_after_the_app_started_is_run(tmp_path):
    app = app_in(tmp_path, {"evals/c.yaml": cohort(GOOD)}, echo())
    write_files(tmp_path, {"evals/new/d.YML": cohort(BAD, name="d")})
    assert len(await EvalRunner(app).run(tmp_path / "evals")) == 2
    assert (await EvalRunner(app).run(tmp_path / "evals/c.yaml")).gate_passed


async def test_two_runs_that_went_alike_give_the_same_json_with_release_and_models(tmp_path):
    files = {"evals/c.yaml": cohort(GOOD, BAD)}
    apps = [app_in(tmp_path, files, [calls("get_dues"), "hi", "hi"]) for _ in range(2)]
    first, second = [(await EvalRunner(app).run()).to_json() for app in apps]
    assert first == second
    assert json.loads(first)["release"] == apps[0].runtime.release
    assert json.loads(first)["models"]["agents"]["support"] == "m"


async def test_junit_tells_errors_from_failures_and_is_well_formed_whatever_was_said(tmp_path):
    script = ["hi", "<b>]]> & \x1b[31m\ufffe", BridgeError("down")]
    report = await run_cohort(tmp_path, cohort(GOOD, BAD, case("x")), script)
    root = ElementTree.fromstring(to_junit(report))
    assert [root.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [[part.tag for part in test] for test in root.iter("testcase")] == [[], ["failure"], ["error"]]
    assert "<b>]]> &" in root.find(".//failure").text


def test_only_a_perfect_score_reads_as_all():
    assert [percent(rate) for rate in (1, 0.9999, 0.29, 0)] == ["100%", "99.9%", "29%", "0%"]
