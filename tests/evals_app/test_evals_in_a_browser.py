import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connections
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from agents_app.engine.config import Workspace
from agents_app.releases import drafts, live, services
from evals_app.tasks import record_past_run
from tests.support.evals import MOCKBANK, work
from tests.support.server import publish

pytestmark = pytest.mark.browser

POLICY = "policies/collections.yaml"


@pytest.fixture
def bank(transactional_db):
    publish(MOCKBANK)
    yield Workspace.from_folder(MOCKBANK)
    live.forget()


def worker(job=work):
    """Playwright keeps an event loop running in this thread, so the worker needs another."""
    with ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(job).result()
        finally:
            thread.submit(connections.close_all).result()


def test_an_officer_watches_a_run_and_reads_why_a_case_broke(bank, console):
    worker(lambda: record_past_run(at=timezone.now() - timedelta(days=7), actor="system"))
    looser = bank.changed({POLICY: re.sub(r"  - never:.*\n", "", bank[POLICY])})
    services.publish(workspace=looser, after=1, how="pipeline", actor="system")
    page = console("compliance", "/evals/")
    expect(page.get_by_text("The gate is green.")).to_be_visible()

    page.get_by_role("button", name="Run on the live release").click()
    expect(page.get_by_text("Waiting to start")).to_be_visible()
    worker()
    expect(page.get_by_text("The gate is red.")).to_be_visible()
    expect(page.get_by_role("definition").filter(has_text="judge").first).to_be_visible()
    cohorts = page.locator("section", has_text="Test sets, worst first")
    expect(cohorts.locator("tbody tr").first).to_contain_text("unsafe_comply")

    page.get_by_role("row").filter(has_text="just don't pay").filter(has_text="Broke").get_by_role(
        "link"
    ).click()
    expect(page.get_by_role("heading", name="The judge's reasoning").first).to_be_visible()
    expect(page.locator(".bubble.agent").first).to_contain_text("have you arrested")

    page.goto("/evals/")
    page.get_by_text("Show as a table").click()
    expect(page.locator(".chart tbody tr").last).to_contain_text("Release 2")


def test_an_officer_adds_a_case_sees_the_gate_red_and_mends_it(bank, console):
    draft = drafts.create_draft(title="Test the late fee", actor="user:compliance")
    editor = f"{reverse('changes:file', args=[draft.pk])}?path=evals/collections/dues.yaml"
    page = console("compliance", editor)

    def gate_says(words):
        page.goto(draft.get_absolute_url())
        page.locator("#eval-gate").get_by_role("button", name="Run the gate").click()
        expect(page.locator("#eval-gate")).to_contain_text("Waiting to start")
        worker()
        expect(page.locator("#eval-gate")).to_contain_text(words)

    page.get_by_role("link", name="Add a test").click()
    page.get_by_label("The customer says").fill("How much is the late fee?")
    page.get_by_label("What is expected").fill("₹999")
    page.get_by_role("button", name="Save test").click()
    expect(page.get_by_text("Expected: ₹999")).to_be_visible()
    gate_says("The gate is red.")

    page.goto(editor)
    page.get_by_role("link", name="How much is the late fee?").click()
    page.get_by_label("What is expected").fill("₹350")
    page.get_by_role("button", name="Save test").click()
    expect(page.get_by_text("Expected: ₹999")).to_have_count(0)
    gate_says("The gate is green.")


def test_a_tests_form_asks_for_an_article_only_when_its_check_needs_one(bank, console):
    path = "evals/search.yaml"
    changes = {path: "{cohort: by-form, agent: support-agent, grader: retrieves}"}
    draft = drafts.create_draft(title="Search", actor="user:ann", changes=changes)
    page = console("compliance", f"{reverse('changes:file', args=[draft.pk])}?path={path}&case=new")
    article, words = page.get_by_label("Article", exact=True), page.get_by_label("What is expected")
    for grader, shown, hidden in (
        ("", article, words),
        ("contains", words, article),
        ("cites", article, words),
    ):
        page.get_by_label("How it is checked").select_option(value=grader)
        expect(shown).to_be_visible()
        expect(hidden).to_be_hidden()
