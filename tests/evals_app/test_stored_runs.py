import asyncio
import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from agents_app.engine.embedded import EmbeddedApp
from agents_app.releases import drafts, live, privacy
from audit_app import registry
from evals_app import selectors, services, tasks
from evals_app.engine import EvalRunner
from evals_app.models import CaseRun, Run
from tests.support.accounts import audited
from tests.support.bank import calls, ran
from tests.support.evals import Answers, case, cohort, work
from zolva.bridge.fake import FakeAdapter

ONE = {"evals/c.yaml": cohort(case())}
LONG_AGO = timezone.now() - timedelta(hours=1)


def finished():
    run = tasks.start_run(actor="user:ann")
    work()
    run.refresh_from_db()
    return run


def test_a_run_is_queued_once_and_its_results_are_stored_and_audited(release):
    published = release({"evals/c.yaml": cohort(case(), case("a", "zebra"))})
    run = tasks.start_run(actor="user:ann")
    assert tasks.start_run(actor="user:bob") == run
    assert DBTaskResult.objects.count() == 1
    work()
    run.refresh_from_db()
    assert (run.status, run.gate_passed, run.passed, run.total) == ("finished", False, 1, 2)
    assert (run.workspace_hash, run.release_number, run.files) == (published.release_id, 1, None)
    steps = audited("eval_run_started", "eval_run_finished", "user_msg", "response")
    assert [(step.type, step.actor) for step in steps] == [
        ("eval_run_started", "user:ann"),
        ("eval_run_finished", "system"),
    ]


def test_a_task_delivered_twice_runs_once(release):
    release(ONE)
    run = finished()
    tasks.run_gate.call(run.pk)
    assert CaseRun.objects.count() == 1


def test_the_console_never_runs_a_real_tool(release, tmp_path):
    release(ONE, FakeAdapter([calls("get_dues"), "hi"]))
    (tmp_path / "bank/fixtures.py").unlink()
    assert (finished().errors, ran(tmp_path / "bank")) == (1, [])


def test_a_release_with_nothing_to_run_does_not_pass(release):
    release({})
    run = finished()
    assert (run.status, run.gate_passed) == ("failed", False)
    assert "cannot pass on nothing" in run.error


def test_what_broke_healed_or_is_new_follows_a_case_wherever_it_moves(release):
    cases = [case("a", "one"), case("b", "two"), case("c", "o")]
    release({"evals/c.yaml": cohort(*cases)}, Answers(lambda text: "one"))
    assert {result.change for result in finished().cases.all()} == {""}
    release({"evals/c.yaml": cohort(case("d", "two"), *cases[::-1])}, Answers(lambda text: "two"))
    changes = {result.name: result.change for result in finished().cases.all()}
    assert changes == {"a": "broke", "b": "healed", "c": "", "d": "new"}


def test_a_run_whose_worker_died_ends_and_its_late_results_are_dropped(release):
    release(ONE)
    run = services.claim_run(run_id=tasks.start_run(actor="user:ann").pk)
    assert services.fail_abandoned_runs(actor="system") == 0
    Run.objects.update(heartbeat_at=LONG_AGO)
    assert services.fail_abandoned_runs(actor="system") == 1
    report = asyncio.run(EvalRunner(EmbeddedApp(live.runtime(newest=True))).run())
    services.finish_run(run=run, report=report, actor="system")
    assert (run.status, run.gate_passed, run.cases.count()) == ("failed", False, 0)
    assert "The worker stopped" in run.error
    assert finished().gate_passed


def test_a_queued_run_waits_for_a_worker_unless_one_took_its_task_and_died(release):
    release(ONE)
    tasks.start_run(actor="user:ann")
    Run.objects.update(created_at=LONG_AGO)
    assert services.fail_abandoned_runs(actor="system") == 0
    DBTaskResult.objects.update(status="RUNNING", started_at=LONG_AGO)
    assert services.fail_abandoned_runs(actor="system") == 1


@pytest.mark.django_db(transaction=True)
def test_stopping_a_run_frees_the_worker_from_a_model_that_hangs(release, client_as):
    asked = threading.Event()

    class Hangs:
        async def complete(self, **_):
            asked.set()
            await asyncio.Event().wait()

    release(ONE, Hangs())
    run = tasks.start_run(actor="user:ann")
    worker = threading.Thread(target=lambda: (work(), connection.close()), daemon=True)
    worker.start()
    assert asked.wait(30)
    client_as("compliance").post(f"/evals/runs/{run.pk}/stop/")
    worker.join(30)
    run.refresh_from_db()
    assert (worker.is_alive(), run.status, run.error) == (False, "failed", "compliance stopped it.")


def test_erasure_blanks_a_customers_stored_cases_and_keeps_the_figures(release, client_as):
    cases = [case("my divorce", "x", customer_ref="c7"), case("my illness", "x", source="41"), case()]
    release({"evals/c.yaml": cohort(*cases)})
    run = finished()
    [holding] = [one for one in registry.personal_data_stores() if one.name == "eval_results"]
    assert holding.erase(registry.DataSubject("c7", (), "system")) == 1
    assert services.erase_cases(sources=[41], actor="system") == 1
    stored = str([list(model.objects.values()) for model in (Run, CaseRun, DBTaskResult)])
    assert [word for word in ("divorce", "illness", "'c7'", "You said hi") if word in stored] == [
        "You said hi"
    ]
    run.refresh_from_db()
    assert (run.passed, run.total) == (1, 3)
    page = client_as("auditor").get(run.cases.filter(erased=True)[0].get_absolute_url())
    assert "This test was erased" in page.text


def test_the_result_of_a_case_links_to_the_failure_that_it_was_made_from(release, client_as):
    release({"evals/c.yaml": cohort(case(source="41"))})
    page = client_as("compliance").get(finished().cases.get().get_absolute_url())
    assert 'href="/failures/41/"' in page.text


@pytest.mark.parametrize(
    ("erased", "status"),
    [
        ({"customer_ref": "c1"}, "failed"),
        ({"sources": ["41"]}, "failed"),
        ({"customer_ref": "c"}, "queued"),
        ({"sources": ["4"]}, "queued"),
    ],
)
def test_erasure_stops_only_a_run_that_would_store_the_words_again(release, erased, status):
    release({"evals/c.yaml": cohort(case(source="41"))})
    tasks.start_run(actor="user:ann")
    services.erase_cases(**erased, actor="system")
    run = Run.objects.get()
    assert (run.status, run.files is None) == (status, status == "failed")


def test_a_run_recorded_from_a_checkout_does_not_store_an_erased_case_again(release):
    release({"evals/c.yaml": cohort(case("my illness", "x", source="41"), case())})
    report = asyncio.run(EvalRunner(EmbeddedApp(live.runtime(newest=True))).run())
    privacy.erase_cases(sources=["41"])
    run = services.record_run(report=report, started_at=timezone.now(), actor="cli:ci")
    assert "illness" not in str(list(CaseRun.objects.values()))
    assert (run.total, run.cases.filter(erased=True).count()) == (2, 1)


def test_the_error_of_a_failed_run_quotes_no_case(release, monkeypatch):
    release(ONE)
    slip = cohort(case(expect="my illness", grader="tool_called"))
    draft = drafts.create_draft(title="Slip", actor="user:ann", changes={"evals/c.yaml": slip})
    assert "illness" in str(drafts.problems_in(drafts.workspace(draft)).errors)
    tasks.start_draft_run(draft=draft, actor="user:ann")
    work()

    def crash(**_given):
        raise ValueError("my illness")

    monkeypatch.setattr(services, "finish_run", crash)
    finished()
    assert list(Run.objects.order_by("pk").values_list("error", flat=True)) == [
        "Test set: c, line 1: There is a mistake here. The file's editor explains it.",
        "The test run was cut short by ValueError. Start it again.",
    ]


def test_a_green_run_of_one_part_does_not_hide_a_red_run_of_another(release, tmp_path):
    replies = {"hi": "no"}
    release({**ONE, "evals/d.yaml": cohort(case("x", "x"), name="d")}, Answers(lambda t: replies.get(t, t)))

    def record(file):
        report = asyncio.run(
            EvalRunner(EmbeddedApp(live.runtime(newest=True))).run(tmp_path / "bank/evals" / file)
        )
        return services.record_run(report=report, started_at=timezone.now(), actor="cli:ci")

    red, green = record("c.yaml"), record("d.yaml")
    assert (green.gate_passed, selectors.current_result()) == (True, red)
    replies.clear()
    assert record("c.yaml") == selectors.current_result()


def test_past_runs_chart_a_drift_and_mark_each_new_release(release):
    replies = iter(["hi", "no", "hi"])
    release(ONE, model := Answers(lambda text: next(replies)))
    first = tasks.record_past_run(at=LONG_AGO - timedelta(days=14), actor="system")
    tasks.record_past_run(at=LONG_AGO - timedelta(days=7), actor="system")
    release({**ONE, "agents/support.md": "Say hi.\n"}, model)
    tasks.record_past_run(at=LONG_AGO, actor="system")
    assert (first.created_at, first.took < timedelta(minutes=5)) == (LONG_AGO - timedelta(days=14), True)
    rows = selectors.pass_rate_chart().rows
    assert [(row["values"][0], row["events"]) for row in rows] == [
        ("100%", ""),
        ("0%", ""),
        ("100%", "Release 2"),
    ]


def test_the_screens_show_words_as_text_and_their_queries_do_not_grow(release, client_as):
    client = client_as("auditor")

    def queries(size):
        nasty = [case(f"<script>{n}</script>", "<i>x") for n in range(size)]
        release({f"evals/{n}.yaml": cohort(*nasty, name=f"c{n}") for n in range(size)})
        run, counts = [finished() for _ in range(size)][-1], []
        base = run.get_absolute_url()
        for url in ("/evals/", "/evals/runs/", base, f"{base}cases/", run.cases.first().get_absolute_url()):
            client.get(url)
            with CaptureQueriesContext(connection) as seen:
                page = client.get(url)
            assert page.status_code == 200
            assert "<script>0" not in page.text
            assert url == "/evals/runs/" or "&lt;script&gt;0" in page.text
            counts.append(sum("evals_app_" in query["sql"] for query in seen))
        return counts

    assert queries(1) == queries(4)


def test_lists_are_filtered_by_the_url_and_shrug_off_nonsense(release, client_as):
    release({"evals/c.yaml": cohort(case("apples", "apples"), case("pears", "plums"))})
    run, client = finished(), client_as("compliance")
    failed = client.get(f"/evals/runs/{run.pk}/cases/?show=failed").text
    assert ("pears" in failed, "apples" in failed) == (True, False)
    assert "apples" in client.get(f"/evals/runs/{run.pk}/cases/?show=zzz&cohort=x").text
    assert "No test run matches" in client.get("/evals/runs/?gate=passed").text


def test_starting_a_run_with_no_release_says_what_to_do(client_as):
    assert "No release is live yet" in client_as("compliance").post("/evals/start/", follow=True).text
