import pytest
from playwright.sync_api import expect

from agents_app.conversations.links import conversation_url
from audit_app import jobs, verification
from audit_app.chain import server_log
from audit_app.engine.evidence import verify
from audit_app.engine.steps import Step
from audit_app.models import LegalHold
from audit_app.services import record
from tests.support.audit import Tamper, chat, run_tasks
from tests.support.browser import allow_status

pytestmark = pytest.mark.browser

WORDS = "<img src=x onerror=alert(1)> what do I owe?"


@pytest.fixture(autouse=True)
def _history(chromium, live_bank):
    chat(live_bank().key, ("c1", "a", WORDS), ("c2", "b", "hello"))
    jobs.start()


def acknowledge(page):
    page.get_by_role("button", name="Acknowledge the break").click()
    page.get_by_role("dialog").get_by_role("button").last.click()


def test_an_auditor_finds_a_row_and_sees_what_evidence_is_missing(console):
    page = console("auditor", "/audit/")
    expect(page.locator("#chain-badge")).to_contain_text("Audit log intact")
    page.get_by_label("Customer, conversation or row").fill("c1")
    page.keyboard.press("Enter")
    page.wait_for_url("**q=c1*")
    page.get_by_role("link", name="The customer wrote").click()
    expect(page.get_by_text(WORDS)).to_be_visible()
    page.goto("/audit/compliance/")
    expect(page.get_by_role("row", name="The log is signed")).to_contain_text("Evidence")
    page.get_by_label("Show").select_option("missing")
    expect(page.get_by_role("row", name="The log is signed")).to_have_count(0)
    expect(page.get_by_role("row", name="Customers are told")).to_contain_text("Missing")


def test_a_pack_is_asked_for_from_a_conversation_downloaded_verified_and_read(console, tmp_path):
    page = console("auditor", conversation_url("a"))
    page.get_by_role("link", name="Evidence pack").click()
    page.get_by_role("button", name="Make the pack").click()
    expect(page.get_by_text("Being made")).to_be_visible()
    run_tasks()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    download.value.save_as(tmp_path / "pack.zip")
    assert verify.main([str(tmp_path / "pack.zip"), server_log().public_key]) == 0
    page.goto("about:blank")
    page.set_content(verify.read(tmp_path / "pack.zip")["report.html"].decode())
    expect(page.locator("blockquote").first).to_have_text(WORDS)


def test_an_officer_is_stopped_by_a_hold_releases_it_and_erases(console):
    page = console("compliance", "/audit/privacy/")
    page.get_by_role("link", name="Place a hold").click()
    page.get_by_label("Customer reference").fill("c1")
    page.get_by_label("Why must it be kept?").fill("Complaint 114")
    page.get_by_role("button", name="Place the hold").click()

    def review():
        page.get_by_label("Customer reference").fill("c1")
        page.get_by_role("button", name="Review before erasing").click()

    expect(page.get_by_role("row", name="Complaint 114")).to_be_visible()
    review()
    expect(page.get_by_text("Nothing can be erased")).to_be_visible()
    page.get_by_role("link", name="See the holds").click()
    page.get_by_role("button", name="Release").click()
    expect(page.get_by_role("dialog")).to_contain_text("on customer c1 (Complaint 114)")
    page.get_by_role("dialog").get_by_role("button").last.click()
    expect(page.get_by_text("No holds in force")).to_be_visible()
    review()
    page.get_by_label("Reason").fill("Request 88")
    page.get_by_label("Type the reference again").fill("c1")
    page.get_by_role("button", name="Erase for good").click()
    expect(page.get_by_role("row", name="Transcripts")).to_contain_text("1")
    assert (LegalHold.objects.count(), server_log().sessions_of("c1")) == (0, [])


def test_the_badge_turns_red_and_an_admin_acknowledges_the_break(console):
    Tamper(server_log().store).delete(4)
    page = console("admin", "/audit/integrity/")
    verification.verify_log()
    page.reload()
    expect(page.locator("#chain-badge")).to_contain_text("broken at row 4")
    page.get_by_label("What happened").fill("A bad disk")
    acknowledge(page)
    expect(page.get_by_role("row", name="Epoch 2").first).to_contain_text("A bad disk")
    expect(page.locator("#chain-badge")).to_contain_text("Audit log intact")


@pytest.mark.parametrize("path", ["/audit/", "/audit/integrity/"])
def test_an_open_page_turns_red_together_with_its_badge(console, path):
    page = console("auditor", path)
    expect(page.locator("#chain-summary")).to_contain_text("Intact")
    Tamper(server_log().store).set(4, "body", "other")
    verification.verify_log()
    page.evaluate("zolva.live.refresh()")
    expect(page.locator("#chain-badge")).to_contain_text("broken at row 4")
    expect(page.locator("#chain-summary")).to_contain_text("Broken")
    expect(page.locator("#chain-alert")).to_contain_text("Row 4 was edited")


def test_damage_done_while_an_admin_types_is_not_acknowledged_unseen(console):
    tamper = Tamper(server_log().store)
    tamper.delete(4)
    verification.verify_log()
    page = console("admin", "/audit/integrity/")
    page.get_by_label("What happened").fill("A bad disk")
    tamper.set(8, "body", "other")
    verification.verify_log()
    page.evaluate("zolva.live.refresh()")

    acknowledge(page)
    expect(page.get_by_text("Nothing was acknowledged")).to_be_visible()
    expect(page.locator("#chain-alert")).to_contain_text("Row 8 was edited")
    expect(page.get_by_label("What happened")).to_have_value("A bad disk")
    acknowledge(page)
    expect(page.locator("#epochs")).to_contain_text("Rows on record as damaged: 4, 8")
    allow_status(page, 422)


def test_acknowledged_damage_is_marked_in_its_conversation_and_left_out_of_the_scorecard(console):
    lost = list(server_log().headers(session_id="b"))[2].seq
    [rating] = record(Step("feedback", "b", "support", turn=1, labels={"signal": "thumbs_up"}))
    tamper = Tamper(server_log().store)
    tamper.delete(lost)
    tamper.replace(rating.seq, "header", "thumbs_up", "thumbs_down")
    verification.verify_log()
    auditor = console("auditor", "/scorecard/")
    expect(auditor.get_by_role("main")).to_contain_text("audit log is broken")

    admin = console("admin", "/audit/integrity/")
    admin.get_by_label("What happened").fill("A bad disk")
    acknowledge(admin)
    expect(admin.locator("#chain-badge")).to_contain_text("Audit log intact")

    auditor.reload()
    left_out = auditor.get_by_text("2 damaged or missing audit rows are left out of all figures.")
    expect(left_out).to_be_visible()
    expect(auditor.locator("[data-figure=thumbs_down]")).to_contain_text("0 of 2")
    auditor.get_by_role("link", name="Overview").click()
    expect(auditor.get_by_role("heading", level=1)).to_have_text("Overview")
    expect(left_out).to_be_visible()

    auditor.goto(conversation_url("b"))
    expect(auditor.get_by_text(f"Row {lost} is missing or damaged")).to_be_visible()
    expect(auditor.get_by_text(f"Row {rating.seq} of the audit log is damaged")).to_be_visible()
    expect(auditor.get_by_text("got a thumbs")).to_have_count(0)
    auditor.goto(conversation_url("a"))
    expect(auditor.get_by_text(WORDS, exact=True)).to_be_visible()
    expect(auditor.get_by_text(f"Row {lost} is missing or damaged")).to_have_count(0)
