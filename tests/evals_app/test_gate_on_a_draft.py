import pytest
from django.utils import timezone

from agents_app.releases import drafts, review
from agents_app.releases.errors import ChangeRefused
from evals_app import gate, services, tasks
from evals_app.models import Run
from tests.support.accounts import make_user
from tests.support.evals import Answers, case, cohort, work

GREEN, RED = {"evals/c.yaml": cohort(case())}, {"evals/c.yaml": cohort(case(), case("a", "zebra"))}
WORDING = {"agents/support.md": "Be brief.\n"}
ANN, BOB = "user:ann", "user:bob"


@pytest.fixture
def draft(release):
    make_user("compliance", "ann"), make_user("compliance", "bob")
    release(GREEN)
    return drafts.create_draft(title="Shorter", actor=ANN, changes=WORDING)


def run_gate(draft):
    run = tasks.start_draft_run(draft=draft, actor=ANN)
    work()
    run.refresh_from_db()
    return run


def edit(draft, changes):
    return drafts.save_files(draft=draft, changes=changes, actor=ANN)


def approve_and_publish(draft):
    review.submit(draft=draft, actor=ANN)
    review.approve(draft=draft, actor=BOB, accept_loosening=True)
    return review.publish_draft(draft=draft, actor=BOB)


def test_a_green_run_lets_a_draft_be_published_and_is_its_evidence(draft):
    assert gate.outcome(draft).state == "missing"
    run = tasks.start_draft_run(draft=draft, actor=ANN)
    assert (gate.outcome(draft).state, tasks.start_draft_run(draft=draft, actor=BOB)) == ("running", run)
    work()
    evidence = gate.outcome(draft).evidence
    assert (evidence["run"], evidence["release"], evidence["base"]) == (run.pk, draft.release_id, 1)
    assert approve_and_publish(draft).number == 2
    with pytest.raises(ChangeRefused, match="has been published"):
        tasks.start_draft_run(draft=draft, actor=ANN)


@pytest.mark.parametrize(
    "changes",
    [RED, {"evals/c.yaml": None}, {"evals/c.yaml": ""}, {"evals/c.yaml": "cohort: c\n"}],
    ids=["a case fails", "nothing to run", "a blank file", "not valid"],
)
def test_anything_but_green_stops_publishing(draft, changes):
    draft = edit(draft, changes)
    run_gate(draft)
    assert gate.outcome(draft).state == "failed"
    with pytest.raises(ChangeRefused):
        approve_and_publish(draft)


def test_an_edit_voids_the_run_even_when_it_is_undone(draft):
    run = run_gate(draft)
    draft = edit(edit(draft, {"agents/support.md": "Other.\n"}), WORDING)
    assert (draft.release_id, gate.outcome(draft).state) == (run.workspace_hash, "missing")
    with pytest.raises(ChangeRefused):
        approve_and_publish(draft)


def test_a_new_base_voids_the_run_even_when_the_files_stay_the_same(draft, release):
    run = run_gate(draft)
    release(GREEN)
    draft = drafts.rebase_draft(draft=draft, actor=ANN)
    assert (draft.release_id, draft.base_id) == (run.workspace_hash, 2)
    assert gate.outcome(draft).state == "missing"


def test_no_other_run_of_the_same_files_counts(draft):
    run_gate(drafts.create_draft(title="Twin", actor=ANN, changes=WORDING))
    tasks.record_past_run(at=timezone.now(), actor="cli:ci", workspace=drafts.workspace(draft))
    assert Run.objects.filter(workspace_hash=draft.release_id, gate_passed=True).count() == 2
    assert gate.outcome(draft).state == "missing"


def test_a_run_that_waits_while_the_draft_is_edited_is_not_made(draft):
    first = tasks.start_draft_run(draft=draft, actor=ANN)
    edit(draft, RED)
    work()
    first.refresh_from_db()
    assert (first.status, first.error) == ("failed", services.EDITED)


def test_the_newest_run_decides_and_a_green_after_a_red_says_so(release, client_as):
    replies = iter(["hi", "no", "hi"])
    release(GREEN, Answers(lambda text: next(replies)))
    draft = drafts.create_draft(title="Shorter", actor=ANN, changes=WORDING)
    assert [run_gate(draft) and gate.outcome(draft).state for _ in range(3)] == ["passed", "failed", "passed"]
    assert gate.outcome(draft).evidence["red_runs_before"] == 1
    assert "were red in an earlier run" in client_as("auditor").get(draft.get_absolute_url()).text


def test_the_review_page_runs_the_gate_and_explains_a_red_one(draft, client_as):
    draft, client = edit(draft, RED), client_as("compliance")
    start = f"/evals/changes/{draft.pk}/start/"
    assert start not in client_as("auditor").get(draft.get_absolute_url()).text
    assert client_as("auditor").post(start).status_code == 403
    assert "Waiting to start" in client.post(start, follow=True).text
    work()
    assert "The reply lacks &quot;zebra&quot;" in client.get(draft.get_absolute_url()).text
    edit(draft, GREEN)
    assert "that run no longer counts" in client.get(draft.get_absolute_url()).text
    assert "No release has been tested yet" in client.get("/evals/").text


def test_the_evals_screen_follows_the_live_release_through_an_override_and_a_rollback(draft, client_as):
    tasks.start_run(actor=ANN)
    red = run_gate(draft := edit(draft, RED))
    review.override_gate(draft=draft, reason="urgent", actor="user:root")
    publication = approve_and_publish(draft)
    auditor = client_as("auditor")
    page = auditor.get("/evals/")
    assert (page.context["current"], page.context["current"].tested) == (red, "Release 2")
    assert ("The gate is red" in page.text, "for other files" in page.text) == (True, False)

    review.roll_back(to=draft.base, after=publication.number, reason="oops", actor=BOB)
    assert "Release 3 is live, and these results are for other files" in auditor.get("/evals/").text
    assert "Not since release 3 went live" in auditor.get("/").text


@pytest.mark.parametrize(("fix", "warned"), [({}, True), (WORDING, False)])
def test_a_failures_case_that_passes_with_no_fix_is_called_out(draft, client_as, fix, warned):
    changes = {"evals/c.yaml": cohort(case(), case(source="41")), **fix}
    run_gate(draft := drafts.create_draft(title="A case", actor=ANN, changes=changes))
    page = client_as("auditor").get(draft.get_absolute_url())
    assert ("passes although nothing has been fixed" in page.text) == warned
