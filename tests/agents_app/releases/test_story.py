"""From a failure to a fix in production and back: two people, a browser each, and two real servers."""

import itertools
import re
import zipfile
from datetime import datetime

import pytest
from playwright.sync_api import expect

from agents_app.engine.config import Workspace
from tests.support.accounts import PASSWORD
from tests.support.browser import sign_in
from tests.support.evals import MOCKBANK
from tests.support.server import Served, until

pytestmark = pytest.mark.browser

QUESTION = "Can I repay my loan early?"
RIGHT = "There is no charge for repaying your loan early."
FIX = f'- When the customer mentions "early" or "prepay", say: "{RIGHT}"\n'
PATIENCE = {"timeout": 60_000}


@pytest.fixture
def servers(tmp_path):
    with Served(MOCKBANK, tmp_path / "data") as console, Served(MOCKBANK, tmp_path / "data") as replica:
        yield console, replica


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def follow(scope, name):
    link = scope.get_by_role("link", name=name, exact=True).first
    link.click()
    link.page.wait_for_load_state()  # Until its scripts have run, a page does not hear typing.


def run_the_gate(page, colour):
    page.locator("#panel-gate").get_by_role("button", name="Run the gate").click()
    expect(page.get_by_text(f"The gate is {colour}.")).to_be_visible(**PATIENCE)


def test_a_failure_is_fixed_by_one_person_published_by_another_and_rolled_back(servers, open_page, tmp_path):
    console, replica = servers
    ann, bob = (open_page(console.url) for _ in range(2))
    for page, name in ((ann, "ann"), (bob, "bob")):
        made = console.cli("user", "create", name, "--role", "compliance", "--password-stdin", input=PASSWORD)
        assert made.returncode == 0, made.stderr
        page.set_default_timeout(PATIENCE["timeout"])
        sign_in(page, name, PASSWORD)
    # Customers reach the replica, which hears of releases only through the database.
    bank, numbers = replica.client(console.key("chat", "read")), itertools.count(1)

    def ask():
        body = {"session_id": f"s{next(numbers)}", "customer_ref": "c1", "text": QUESTION}
        return bank.post("/api/v1/agents/collections-agent/messages", json=body).json()

    def wrong_to_right():
        return bank.get("/api/v1/scorecard?since=7d").json()["figures"]["wrong_to_right"]["value"]

    wrong = ask()
    assert "penalty" in wrong["reply"]
    rating = {
        "session_id": wrong["session_id"],
        "signal": "thumbs_down",
        "note": "The branch says it is free",
    }
    assert bank.post("/api/v1/feedback", json=rating).status_code == 200

    # Ann triages the failure, and its case turns the gate red.
    ann.goto("/failures/")
    ann.locator(".row-link").first.click()
    failure = ann.url
    ann.get_by_role("radio").last.check()
    ann.get_by_label("What should the agent have done?").fill("says there is no charge for repaying early")
    ann.get_by_role("button", name="Accept").click()
    ann.goto(failure)
    ann.get_by_role("link", name="Open the change").click()
    change = ann.url
    run_the_gate(ann, "red")
    expect(ann.get_by_role("button", name="Ask for approval")).to_be_disabled()

    # She mends the instructions and tries them.
    follow(ann.locator("#edit-more"), "Instructions")
    text = ann.get_by_label("Text", exact=True)
    text.fill(text.input_value() + FIX)
    expect(ann.locator("#preview")).to_contain_text(RIGHT)
    press(ann, "Save text")
    follow(ann, "Try it")
    ann.get_by_label("Customer", exact=True).fill("c1")
    ann.get_by_label("Message").fill(QUESTION)
    press(ann, "Send")
    expect(ann.locator(".bubble.agent")).to_contain_text(RIGHT)

    # She forbids the false claim too, and is shown her slip at its line.
    follow(ann, "Review")
    follow(ann.locator("#edit-more"), "Policy")
    source = ann.get_by_label("As YAML")
    policy = source.input_value().replace("[guaranteed returns]", "[guaranteed returns, penalty]")
    source.fill(policy.replace("require_grounded", "require_groundd"))
    expect(ann.locator(".source-lines .wrong")).to_contain_text("require_groundd")
    expect(ann.locator("#findings")).to_contain_text('Did you mean "require_grounded"?')
    source.fill(policy)
    expect(ann.locator(".source-lines .wrong")).to_have_count(0)
    press(ann, "Save text")

    # The preview finds the reply that went wrong, and the gate is green.
    follow(ann, "Review the change")
    press(ann, "Preview the impact")
    expect(ann.locator("#panel-impact tbody")).to_contain_text("Newly blocked", **PATIENCE)
    run_the_gate(ann, "green")

    # She is offered no approval of her own, and asking for one anyway is refused.
    checklist = ann.locator("#checklist")
    expect(checklist.get_by_role("button")).to_have_text(["Ask for approval"])
    form = {
        name: checklist.locator(f"[name={name}]").input_value() for name in ("seen", "csrfmiddlewaretoken")
    }
    refused = ann.request.post(change, form={**form, "do": "approve_publish"})
    assert (refused.status, "someone else must approve it" in refused.text()) == (409, True)
    press(ann, "Ask for approval")
    expect(ann.get_by_role("heading", level=1)).to_contain_text("Waiting for approval")
    assert "penalty" in ask()["reply"]
    assert wrong_to_right() is None

    # Bob finds it on his Overview, reads it and publishes.
    bob.goto("/")
    bob.get_by_role("link", name="Changes to approve").click()
    bob.locator(".row-link").click()
    expect(bob.locator(".diff .add").first).to_contain_text(RIGHT)
    press(bob, "Approve and publish")
    press(bob.get_by_role("dialog"), "Approve and publish")
    expect(bob.get_by_text("Release 2 is live.")).to_be_visible()
    follow(bob, "Release 2")
    expect(bob.get_by_text("Approved by bob")).to_be_visible()
    release, release_page = bob.locator("#release-hash").inner_text(), bob.url

    # The next live reply changes, and its audit row names the release.
    until(lambda: ask()["reply"] == RIGHT)
    bob.goto("/audit/?type=response")
    bob.locator(".row-link").first.click()
    expect(bob.get_by_role("main")).to_contain_text(RIGHT)
    expect(bob.get_by_title(release).first).to_be_visible()
    ann.goto(failure)
    expect(ann.locator("#lineage")).to_contain_text(re.compile("Release 2.*from wrong to right", re.S))

    # The scorecard counts the time from the thumbs-down to the release.
    [fixed] = bank.get("/api/v1/failures?status=accepted").json()["results"]
    took = datetime.fromisoformat(fixed["fixed_at"]) - datetime.fromisoformat(fixed["created_at"])
    until(lambda: wrong_to_right() is not None)
    assert wrong_to_right() == int(took.total_seconds()) > 0

    # The export is what was approved, and it validates.
    bob.goto(release_page)
    with bob.expect_download() as download:
        follow(bob, "Export as zip")
    zipfile.ZipFile(download.value.path()).extractall(tmp_path / "export")
    assert Workspace.from_folder(tmp_path / "export").release == release
    assert console.cli("validate", str(tmp_path / "export")).returncode == 0

    # One step brings the old files back.
    follow(bob, "Roll back to release 1")
    expect(bob.locator("#loosens")).to_contain_text("penalty")
    bob.get_by_label("Reason").fill("Legal wants another look")
    press(bob, "Roll back now")
    expect(bob.get_by_role("heading", level=1)).to_contain_text(re.compile("Release 3.*Live.*Rollback to 1"))
    until(lambda: "penalty" in ask()["reply"])
    assert console.cli("audit", "verify").returncode == 0
