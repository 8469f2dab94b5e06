"""The screens that the whole story does not pass through."""

import pytest
from playwright.sync_api import expect

from agents_app.releases.models import AgentPause
from tests.support.changes import AGENT, LINES, MD, draft_of, editor_url, ship, text_of

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("first")]


def test_an_agent_is_paused_with_a_reason_and_a_new_one_is_made_from_forms(console):
    page = console("compliance", "/agents/")
    page.get_by_role("row").last.get_by_role("button", name="Pause", exact=True).click()
    page.get_by_role("dialog").get_by_label("Reason").fill("Wrong dates")
    page.get_by_role("button", name="Pause the agent").click()
    expect(page.get_by_text("Paused by compliance")).to_be_visible()
    assert AgentPause.objects.get(agent="support").reason == "Wrong dates"

    page.goto("/agents/")
    page.get_by_role("link", name="New agent").click()
    page.get_by_label("What is the change?").fill("An agent for disputes")
    page.get_by_role("button", name="Start editing").click()
    page.get_by_label("Name").fill("disputes")
    page.get_by_role("button", name="Add and edit").click()
    page.get_by_label("refund").select_option("A person approves")
    page.get_by_role("button", name="Save agent").click()
    expect(page.get_by_text("Saved in the draft.")).to_be_visible()
    assert "confirm: human" in page.get_by_label("As YAML").input_value()


def test_saving_the_form_warns_before_it_drops_what_was_typed_in_the_yaml(console):
    page = console("compliance", editor_url(draft_of({}), AGENT))
    page.get_by_label("As YAML").click()
    page.keyboard.type("# Mine")
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    with page.expect_event("dialog"):
        page.get_by_role("button", name="Save agent").click(no_wait_after=True)
    assert asked == ["beforeunload"]
    assert "# Mine" in page.get_by_label("As YAML").input_value()


def test_a_draft_that_collides_with_the_live_release_is_settled_by_hand(console, gate):
    draft = draft_of({MD: LINES.replace("one", "mine")})
    ship({MD: LINES.replace("one", "live")})
    page = console("compliance", draft.get_absolute_url())
    page.get_by_role("button", name="Bring up to date").click()
    page.get_by_label("Let me write it").check()
    page.get_by_label("The whole of").fill("Both.\n")
    page.get_by_role("button", name="Bring up to date").click()
    expect(page.get_by_text("The change now builds on release 2.")).to_be_visible()
    assert text_of(draft) == "Both.\n"
