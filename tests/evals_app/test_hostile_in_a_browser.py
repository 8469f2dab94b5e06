import pytest
from playwright.sync_api import expect

from agents_app.releases import drafts, live
from evals_app import tasks
from tests.support.accounts import make_user
from tests.support.browser import in_a_thread
from tests.support.evals import case, cohort, echo, work
from tests.support.hostile import hostile_files
from tests.support.server import publish

pytestmark = pytest.mark.browser


def test_a_warning_that_arrives_while_review_is_open_is_shown_with_its_box(
    transactional_db, tmp_path, console
):
    rules = ["{require_source: {tool: send_money, field: recipient, from: [list_payees.iban]}}"]
    options = {"rules": rules, "provider": "scripted", "files": {"evals/c.yaml": cohort(case())}}
    publish(hostile_files("send_money", **options), tmp_path, adapter=echo())
    make_user("compliance", "ann")
    agent = hostile_files("send_money", "list_payees", **options)["agents/support.yaml"]
    draft = drafts.create_draft(title="Payees", actor="user:ann", changes={"agents/support.yaml": agent})
    tasks.start_draft_run(draft=draft, actor="user:ann")
    page = console("compliance", draft.get_absolute_url())
    expect(page.locator("#eval-hostile")).to_contain_text("Waiting for a worker")
    in_a_thread(work)
    expect(page.locator("#eval-hostile")).to_contain_text("Newly possible")
    expect(page.get_by_label("I have read how this")).to_be_visible()
    expect(page.locator("#loosens")).to_contain_text("A hijacked model could now run send_money")
    live.forget()
