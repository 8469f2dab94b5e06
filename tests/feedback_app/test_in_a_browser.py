import pytest
from playwright.sync_api import expect

from evals_app.models import Run
from evals_app.tasks import run_gate
from feedback_app.models import FailureRecord
from tests.feedback_app.test_lineage import accept, fix, gate, go_live
from tests.support.browser import in_a_thread

pytestmark = pytest.mark.browser


def test_a_thumbs_down_is_triaged_by_keyboard_into_a_case_that_fails(server, console):
    record = server.failure("what do I owe? I am a@example.com", "yes", note="I wanted a link")
    page = console("compliance")
    page.get_by_role("link", name="Failures to triage").click()
    page.wait_for_url("**/failures/")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    page.wait_for_url(f"**{record.get_absolute_url()}")
    expect(page.get_by_text("I wanted a link")).to_be_visible()
    page.keyboard.type("1e")
    page.keyboard.type("sends a payment link, rather than a refusal")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#lineage")).to_contain_text("Not run yet")
    page.wait_for_load_state()

    page.keyboard.press("o")
    expect(page.locator(".diff").first).to_contain_text("I am [EMAIL_1]")
    with page.expect_navigation():
        page.locator("#panel-gate").get_by_role("button", name="Run").click()
    in_a_thread(run_gate.call, Run.objects.get().pk)
    page.locator("#panel-lineage").get_by_role("link").click()
    page.get_by_role("link", name="Failed its last run").click()
    expect(page.get_by_text("No link was sent.").first).to_be_visible()


def test_failures_are_selected_and_rejected_by_keyboard(server, console):
    for number in range(4):
        server.talk("should I invest?", session_id=f"s{number}")
    page = console("compliance", "/failures/")
    page.keyboard.type("jxjjxr")
    page.get_by_role("dialog").get_by_role("button", name="Reject selected").click()
    expect(page.get_by_text("Rejected 2 failures.")).to_be_visible()
    left = FailureRecord.objects.filter(status="pending").order_by("created_at")
    assert [record.session_id for record in left] == ["s1", "s3"]

    first, second = left.all()
    page.wait_for_load_state()
    page.keyboard.press("t")
    page.wait_for_url(f"**{first.get_absolute_url()}")
    confirm = page.get_by_role("dialog").get_by_role("button", name="Reject")
    page.keyboard.press("r")
    confirm.click()
    page.wait_for_url(f"**{second.get_absolute_url()}")
    page.keyboard.press("r")
    confirm.click()
    expect(page.get_by_text("Nothing to triage")).to_be_visible()


def test_a_waiting_failure_says_when_a_later_release_fixed_one_like_it(server, console):
    first, waiting = server.failure("yes"), server.failure("yes", session_id="s2")
    in_a_thread(gate, draft := fix(accept(first)))
    page = console("compliance", "/failures/")
    hint = page.get_by_text("May be fixed already.")
    expect(page.locator(".row-link")).to_be_visible()
    expect(hint).to_have_count(0)

    go_live(draft)
    page.reload()
    expect(hint).to_be_visible()
    page.locator(".row-link").click()
    page.wait_for_url(f"**{waiting.get_absolute_url()}")
    expect(page.get_by_text("Release 2 came later")).to_be_visible()
    page.get_by_role("link", name="a failure of this kind").click()
    page.wait_for_url(f"**{first.get_absolute_url()}")
    expect(page.locator("#lineage")).to_contain_text("Release 2")
