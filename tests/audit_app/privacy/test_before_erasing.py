"""What an officer is told before an erasure or the release of a hold, and what the reason keeps."""

import json

import pytest
from playwright.sync_api import expect

from agents_app.releases import drafts, review
from audit_app.chain import server_log
from audit_app.privacy import erasure, holds
from audit_app.services import record
from evals_app.tasks import run_gate, start_draft_run
from feedback_app.services import accept_failure
from tests.feedback_app.queues import Server
from tests.support.accounts import audited
from tests.support.audit import turn
from tests.support.browser import in_a_thread
from tests.support.cli import zolva

pytestmark = pytest.mark.usefixtures("site")

COHORT = "the test set “regressions” for support"


@pytest.fixture
def only_case(site, tmp_path, api_key):
    """The live release has a cohort whose one case was made from c1's conversation."""
    failure = Server(tmp_path, api_key("chat")).failure("yes")
    ana = {"actor": "user:ana"}
    draft = accept_failure(failure_id=failure.pk, expect="sends a link", label="wrong_answer", **ana)
    draft = drafts.save_files(draft=draft, changes={"agents/support.md": "Send links.\n"}, **ana)
    in_a_thread(run_gate.call, start_draft_run(draft=draft, **ana).pk)
    review.approve(draft=draft, actor="user:ben", accept_loosening=True)
    review.publish_draft(draft=draft, actor="user:ben")


def test_the_page_and_the_command_say_first_that_a_cohort_will_be_emptied(only_case, client_as):
    officer = client_as("compliance")
    assert COHORT in officer.get("/audit/privacy/erase/?kind=customer&name=c1").text
    assert COHORT not in officer.get("/audit/privacy/erase/?kind=customer&name=c2").text
    tried = json.loads(zolva("audit", "erase", "--customer", "c1", "--dry-run", "--json").stdout)
    assert (COHORT in tried["warnings"][0], server_log().sessions_of("c1")) == (True, ["s1"])
    told = zolva("audit", "erase", "--customer", "c1").output
    assert told.index(COHORT) < told.index("records this")


def test_the_api_says_that_it_emptied_a_cohort(only_case, api_client):
    [warning] = api_client("privacy").post("/api/v1/customers/c1/erase").json()["warnings"]
    assert COHORT in warning


@pytest.mark.parametrize(
    ("reason", "kept"),
    [
        ("DSAR-1 (C2)", "DSAR-1 ([erased])"),
        ("dsar_c2_final, S-C2", "dsar_[erased]_final, [erased]"),
        ("Request C21 and abc2", "Request C21 and abc2"),
    ],
)
def test_the_reason_keeps_no_reference_in_any_letter_case(reason, kept):
    record(*turn("c2"))
    erasure.erase(customer_ref="c2", actor="user:ana", reason=reason)
    assert {step.data["reason"] for step in audited("erasure", "subject_erased")} == {kept}


def test_the_reason_for_erasing_a_conversation_does_not_keep_its_customer():
    record(*turn("c2"))
    erasure.erase(session_id="s-c2", actor="user:ana", reason="Asked by C2")
    assert audited("subject_erased")[0].data["reason"] == "Asked by [erased]"


def test_an_embedded_logs_reason_keeps_no_reference_either(signed_log):
    signed_log.append(turn("c2"))
    signed_log.erase("c2", actor="user:ana", reason="DSAR-1 (C2, s-c2)")
    assert next(signed_log.rows(types=["erasure"])).step.data["reason"] == "DSAR-1 ([erased], [erased])"


def test_the_question_before_releasing_a_hold_names_it(client_as):
    hold = holds.place(customer_ref='c"2', reason="Complaint <114>", actor="user:ana")
    question = f"Release hold {hold.pk} on customer c&quot;2 (Complaint &lt;114&gt;)?"
    assert f'data-confirm="{question}' in client_as("compliance").get("/audit/privacy/").text


@pytest.mark.browser
def test_an_officer_in_a_browser_is_warned_of_the_emptied_cohort_before_erasing(only_case, console):
    page = console("compliance", "/audit/privacy/")
    warning = page.get_by_role("status").filter(has_text=f"Every test in {COHORT}")

    def review(customer):
        page.get_by_label("Customer reference").fill(customer)
        page.get_by_role("button", name="Review before erasing").click()
        expect(page.get_by_role("button", name="Erase for good")).to_be_visible()

    review("c2")
    expect(warning).to_have_count(0)
    page.get_by_role("link", name="Cancel").click()
    review("c1")
    expect(warning).to_be_visible()
    expect(warning).to_contain_text("the release gate will fail")
    assert server_log().sessions_of("c1") == ["s1"]
