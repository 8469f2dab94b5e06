"""The branches that no test reaches are listed, and fail nothing."""

import json

from agents_app.engine.bridge import register_adapter
from agents_app.releases import drafts, live
from evals_app import tasks
from tests.support.actions import DISPUTE, action_files
from tests.support.bank import write_files
from tests.support.cli import zolva
from tests.support.evals import ACTION_FIXTURES, Disputes, case, cohort, echo, work
from tests.support.server import publish
from zolva import AgentApp, EvalRunner

PROCEDURE = DISPUTE.replace("confirm: customer", "confirm: customer\n    if_declined: too_late")
FILED = case(["hi", "yes"], "card-dispute.done")
DECLINED = case(["hi", "no"], "card-dispute.too_late")
LATE = case("hi", "card-dispute.too_late", fixtures={"check_dispute": {"eligible": False}})
TOO_LATE = "After check: if “eligible” from the step check is no, go to too_late."


def files(*cases):
    tests = {"fixtures.py": ACTION_FIXTURES, "evals/c.yaml": cohort(*cases, grader="procedure")}
    return action_files(procedure=PROCEDURE, files=tests)


async def report_of(folder, *cases, adapter=None):
    app = AgentApp.from_config(write_files(folder, files(*cases)), adapter=adapter or Disputes())
    return await EvalRunner(app).run()


async def test_tests_that_take_every_branch_leave_none(tmp_path):
    [procedure] = (await report_of(tmp_path, FILED, DECLINED, LATE)).procedures
    assert (procedure.reached, procedure.branches, procedure.unreached) == (6, 6, [])


async def test_a_procedure_that_no_test_starts_gets_one_line(tmp_path):
    report = await report_of(tmp_path, case(grader="contains"), adapter=echo())
    assert report.gate_passed
    assert report.summary().splitlines()[1] == "Procedure card-dispute: no test starts it."


def test_the_command_lists_unreached_branches_and_still_passes(tmp_path):
    register_adapter("scripted", Disputes)
    arguments = ("eval", write_files(tmp_path, files(FILED)), "--gate", "--out", tmp_path / "out" / "r.json")
    result = zolva(*arguments)
    assert result.exit_code == 0
    assert TOO_LATE in result.stdout
    assert "At file: if the customer declines, go to too_late." in result.stdout
    [procedure] = json.loads(zolva(*arguments, "--json").stdout)["procedures"]
    assert [(each["step"], each["branch"]) for each in procedure["unreached"]] == [
        ("check", 0),
        ("file", "declined"),
    ]


def test_the_runs_page_and_review_list_them(db, tmp_path, client_as):
    publish(files(FILED, LATE), tmp_path, adapter=Disputes())
    draft = drafts.create_draft(
        title="Fewer", actor="user:ann", changes={"evals/c.yaml": files(FILED)["evals/c.yaml"]}
    )
    run = tasks.start_draft_run(draft=draft, actor="user:ann")
    work()
    client = client_as("compliance")
    for page in (run, draft):
        text = client.get(page.get_absolute_url()).text
        assert TOO_LATE in text
        assert "The gate is green." in text
    live.forget()
