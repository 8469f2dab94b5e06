"""An officer builds a procedure by form alone and tries it, and the diagram's text fits its boxes."""

import pytest
from playwright.sync_api import expect

from agents_app.releases import live
from agents_app.releases.models import Draft
from tests.support.browser import allow_status
from tests.support.changes import draft_of, editor_url
from tests.support.obedient import order
from tests.support.procedures import BILINGUAL, EVERYTHING, PATH, publish_bank, steps_of

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]

TEXT_OUTSIDE_ITS_BOX = """() => [...document.querySelectorAll(".flow .box text")].filter((text) => {
  const line = text.getBoundingClientRect();
  const box = text.parentElement.querySelector(".outline").getBoundingClientRect();
  return line.width && (line.left < box.left || line.right > box.right || line.bottom > box.bottom);
}).map((text) => text.textContent)"""


@pytest.fixture(autouse=True)
def _forget_the_release(settings):
    settings.ZOLVA_WORKSPACE = None
    yield
    live.forget()


def begin_step(page, kind, name):
    page.locator("summary", has_text="Add a step").click()
    page.get_by_role("link", name=kind).filter(has=page.locator(".strong")).click()
    page.get_by_label("Name of the step").fill(name)


def save(page, button="Add the step"):
    with page.expect_navigation():
        page.get_by_role("button", name=button).click()
    expect(page.get_by_text("Saved in the draft.")).to_be_visible()


def in_diagram(page, step):
    return page.locator("#diagram").get_by_role("link", name=step)


def say(page, text):
    page.get_by_label("Message").fill(text)
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("log")).to_contain_text(text)


def test_an_officer_builds_a_procedure_from_nothing_and_tries_it(console, tmp_path):
    publish_bank(tmp_path / "bank")
    page = console("compliance", "/procedures/")
    page.get_by_role("link", name="New procedure").click()
    page.get_by_label("What is the change?").fill("Lost cards")
    page.get_by_role("button", name="Start editing").click()
    page.get_by_label("Name").fill("lost-card")
    page.get_by_role("button", name="Add and edit").click()
    expect(page.get_by_label("As YAML")).to_be_hidden()
    page.get_by_label("The agent starts it when").fill("The customer has lost a card")
    save(page, "Save these settings")

    begin_step(page, "Ask the customer", "what happened")
    page.get_by_label("Name of the value").fill("reason")
    page.get_by_label("Type").select_option("A fixed option")
    page.get_by_label("Options").fill("lost = I lost it\nstolen = It was stolen")
    page.get_by_role("button", name="Add a value").click()
    page.keyboard.type("card_id")
    page.get_by_label("Exact question").fill("What happened, and to which card?")
    page.get_by_role("button", name="Add a branch").click()
    page.get_by_role("group", name="Branch").get_by_label("Choose a value").select_option("reason")
    page.get_by_label("Compared with").fill("stolen")
    page.get_by_label("go to", exact=True).select_option("to_a_person")
    expect(in_diagram(page, "what_happened (You are editing this)")).to_contain_text("If reason is “stolen”")
    save(page)

    begin_step(page, "Call a tool", "block")
    page.get_by_label("Tool", exact=True).select_option("block_card")
    expect(page.get_by_role("textbox", name="card_id")).to_have_value("{card_id}")
    expect(page.get_by_text("Zolva fills in customer_id itself.")).to_be_visible()
    page.get_by_label("Who must agree first").select_option("The customer")
    expect(in_diagram(page, "block (You are editing this)")).to_contain_text("Customer confirms")
    save(page)

    begin_step(page, "Say fixed words", "done")
    page.get_by_role("button", name="Add the step").click()
    expect(page.get_by_text("Write what the customer is sent.")).to_be_visible()
    allow_status(page, 422)
    page.get_by_role("textbox", name="Words").fill("Blocked. Your reference is ")
    page.get_by_label("Insert a value").select_option("block.")
    page.keyboard.type("reference")
    expect(page.get_by_text("Write what the customer is sent.")).to_be_hidden()
    expect(page.locator("#problems-")).to_contain_text("Under “Go on to”, choose the end")
    page.get_by_label("Go on to").select_option("The end")
    expect(page.locator("#problems-")).to_be_empty()
    save(page)
    in_diagram(page, "block: Call block_card").click()
    expect(page.get_by_label("Name of the step")).to_have_value("block")
    steps = steps_of(Draft.objects.get(), "procedures/lost-card.yaml")
    assert list(steps) == ["what_happened", "block", "done", "to_a_person"]

    page.get_by_role("link", name="Try it").click()
    page.get_by_label("Customer", exact=True).fill("c1")
    say(page, order("start_procedure", name="lost-card"))
    progress = page.get_by_role("region", name="Procedure: lost-card")
    expect(progress).to_contain_text("Waiting for the customer's answer")
    buttons = page.get_by_role("group", name="Choose an answer")
    buttons.get_by_role("button", name="I lost it").click()
    expect(progress.get_by_role("definition").last).to_have_text("I lost it")
    say(page, order("provide", values={"card_id": "C1"}))
    expect(progress).to_contain_text("Waiting for the customer to confirm")
    expect(progress.locator(".current")).to_be_in_viewport()
    buttons.get_by_role("button").first.click()
    expect(page.get_by_role("log")).to_contain_text("Blocked. Your reference is B-C1")
    expect(progress).to_contain_text("Completed")


def test_rows_are_moved_and_removed_and_leaving_before_saving_asks_first(console, tmp_path):
    publish_bank(tmp_path / "bank", EVERYTHING, BILINGUAL)
    draft = draft_of({})
    page = console("compliance", f"{editor_url(draft, PATH)}&step=cards")
    branches = page.get_by_role("group", name="Branch")
    branches.last.get_by_role("button", name="Move up").click()
    branches.first.get_by_role("button", name="Remove the branch").click()
    page.on("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog"):
        page.get_by_role("link", name="All steps").click(no_wait_after=True)
    save(page, "Save the step")
    assert [branch["if"] for branch in steps_of(draft)["cards"]["next"]] == ["cards.fee", "cards.cards"]
    page.get_by_role("link", name="All steps").click()
    page.get_by_role("button", name="Move person up").press("Enter")
    expect(page.get_by_role("link", name="person", exact=True)).to_be_focused()


def test_the_fields_of_a_lists_items_are_chosen_and_need_not_be_known(console, tmp_path):
    publish_bank(tmp_path / "bank", EVERYTHING)
    draft = draft_of({})
    page = console("compliance", f"{editor_url(draft, PATH)}&add=collect&after=cards")
    page.get_by_label("Name of the step").fill("other")
    page.get_by_label("Name of the value").fill("other_card")
    page.get_by_label("Type").select_option("An item of a result")
    for field, choice in ("source", "cards.cards"), ("source_id", "id"), ("source_label", "last4"):
        page.locator(f"[data-field={field}]").select_option(choice)
    save(page)
    source = steps_of(draft)["other"]["collect"]["other_card"]["options_from"]
    assert source == {"from": "cards.cards", "id": "id", "label": "{last4}"}


def test_long_words_stay_inside_their_boxes_and_a_phone_gets_one_column(console, tmp_path):
    long = EVERYTHING.replace("person", "WWW_" * 15).replace("Let us try again.", "ЖШЩ mmm 支払い " * 30)
    publish_bank(tmp_path / "bank", long, BILINGUAL)
    page = console("compliance", "/procedures/card-dispute/")
    expect(page.locator(".flow-widest")).to_be_visible()
    assert page.evaluate(TEXT_OUTSIDE_ITS_BOX) == []
    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.locator(".flow-narrow")).to_be_visible()
    assert page.evaluate(TEXT_OUTSIDE_ITS_BOX) == []
    assert page.evaluate("document.documentElement.scrollWidth") == 390
