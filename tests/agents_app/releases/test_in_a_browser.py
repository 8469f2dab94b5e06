"""The screens that the whole story does not pass through."""

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from agents_app.conversations.models import Conversation
from agents_app.releases.models import AgentPause
from tests.support.browser import allow_status
from tests.support.changes import AGENT, CHANNELS, LINES, MD, draft_of, editor_url, ship, text_of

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


def add_agent(page, name):
    page.get_by_label("Name").fill(name)
    page.get_by_role("button", name="Add and edit").click()


def test_an_agent_that_no_channel_reaches_says_so_until_one_is_chosen_on_its_form(console, gate):
    ship({"channels.yaml": CHANNELS})
    draft = draft_of({})
    ann = console("compliance", f"/changes/{draft.pk}/files/add/", "ann")
    add_agent(ann, "disputes")
    expect(ann.get_by_label("web (web chat)")).not_to_be_checked()

    bob = console("compliance", draft.get_absolute_url(), "bob")
    warning = "No channel reaches disputes."
    expect(bob.get_by_text(warning)).to_be_visible()
    bob.get_by_label("I have read how this").check()
    bob.get_by_role("button", name="Approve and publish").click()
    bob.get_by_role("dialog").get_by_role("button", name="Approve and publish").click()
    expect(bob.get_by_text("Release 3 is live.")).to_be_visible()

    ann.goto("/agents/")
    expect(ann.get_by_role("row").filter(has_text="No channel").locator(".row-link")).to_have_text(
        ["disputes"]
    )
    ann.get_by_role("link", name="disputes").click()
    expect(ann.locator("#agent-status")).to_have_text("No channel")
    expect(ann.get_by_text(warning)).to_be_visible()

    ann.get_by_role("link", name="Edit agent").click()
    ann.get_by_label("What is the change?").fill("Disputes on the site")
    ann.get_by_role("button", name="Start editing").click()
    ann.get_by_label("web (web chat)").check()
    ann.get_by_role("button", name="Save agent").click()
    expect(ann.get_by_text("Saved in the draft.")).to_be_visible()
    ann.get_by_role("link", name="Review the change").click()
    expect(ann.locator("#loosens")).to_contain_text("disputes gains the channel web.")
    expect(ann.get_by_text(warning)).to_have_count(0)


def test_the_rollback_page_counts_the_open_conversations_of_an_agent_that_would_go(console, gate):
    disputes = "name: disputes\ninstructions: support.md\nmodel: { provider: scripted, name: m }\n"
    release = ship({"agents/disputes.yaml": disputes})
    for pk, agent in enumerate(["disputes", "disputes", "support"]):
        Conversation.objects.create(pk=pk, session_id=f"s{pk}", agent=agent, updated_at=timezone.now())
    page = console("compliance", release.get_absolute_url())
    page.get_by_role("link", name="Roll back to release 1").click()
    expect(page.get_by_text("disputes is removed, and has 2 open conversations.")).to_be_visible()
    page.get_by_role("link", name="See its conversations").click()
    expect(page.locator(".row-link")).to_have_text(["s1", "s0"])


def test_a_new_name_that_is_reserved_or_like_another_is_refused_on_the_form(console):
    page = console("compliance", f"/changes/{draft_of({}).pk}/files/add/")
    for name, said in {"human-escalation": "stands for a person", "Hard-Ship": "too like hardship"}.items():
        add_agent(page, name)
        expect(page.locator(".field .error")).to_contain_text(said)
        expect(page.get_by_label("Name")).to_have_value(name)
    add_agent(page, "disputes")
    expect(page.get_by_role("button", name="Save agent")).to_be_visible()
    allow_status(page, 422)


def test_an_agents_page_names_the_cohort_that_tests_it_though_its_file_does_not(console):
    page = console("compliance", "/agents/support/")
    tested_by = page.locator("dt:text-is('Tested by') + dd")
    expect(tested_by).to_have_text("Test set: c")
    page.get_by_role("link", name="hardship").click()
    expect(tested_by).to_have_text("Nothing tests it")


def test_the_playground_answers_ist_with_the_places_that_use_it(console):
    page = console("compliance", f"/changes/{draft_of().pk}/playground/")
    page.get_by_label("Customer's time zone").fill("IST")
    page.get_by_label("Message").fill("Hello there")
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".field .error")).to_have_text(
        'Give a time zone. Did you mean "Asia/Kolkata" or "Europe/Dublin" or "Asia/Jerusalem"?'
    )
    expect(page.get_by_label("Message")).to_have_value("Hello there")
    allow_status(page, 422)


def test_the_playground_says_that_a_person_has_the_conversation_and_hands_it_back(console):
    page = console("compliance", f"/changes/{draft_of().pk}/playground/")
    banner = page.get_by_text("A person now has this conversation.")
    page.get_by_label("Message").fill("Get me a person")
    page.get_by_role("button", name="Send").click()
    expect(banner).to_be_visible()
    page.get_by_label("Message").fill("Hello there")
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_text("A colleague has your conversation")).to_be_visible()

    page.get_by_role("button", name="Hand back to the agent").click()
    expect(page.get_by_text("The person hands the conversation back")).to_be_visible()
    expect(banner).to_have_count(0)
