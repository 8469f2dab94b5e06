"""An officer gets from no knowledge to a published article, and the screen fits a phone in both themes."""

import pytest
from playwright.sync_api import expect

from agents_app.engine.config import file_hash
from agents_app.releases.models import Draft
from tests.support.browser import allow_status
from tests.support.changes import draft_of, editor_url, text_of
from tests.support.knowledge_screen import in_days
from tests.zolva_site.test_phone import FAULTS, PHONE

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]

TABLE = "| Service | Fee |\n|---|--:|\n| New card | $5 |"


def press(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name).click()


def test_an_officer_writes_the_first_article_and_a_colleague_publishes_it(go_live, console):
    go_live(None)
    page = console("compliance", "/knowledge/", name="ann")
    press(page, "Write the first article", "link")
    page.get_by_label("Title").fill("Card fees")
    page.get_by_label("Text", exact=True).fill(TABLE)
    expect(page.get_by_label("Preview").get_by_role("cell", name="$5")).to_be_visible()
    page.get_by_label("Customers. Agents may quote it").check()
    press(page, "Save article")
    expect(page.get_by_text("Choose at least one agent")).to_be_visible()
    allow_status(page, 422)
    page.get_by_label("support", exact=True).check()
    press(page, "Save article")

    expect(page.locator("#text")).to_be_hidden()
    page.get_by_label("Last day").fill("2099-12-31")
    page.get_by_role("textbox", name="Text", exact=True).fill(TABLE.replace("$5", "$6"))
    expect(page.get_by_label("Preview").get_by_role("cell", name="$6")).to_be_visible()
    press(page, "Save article")
    press(page, "Review the change", "link")
    expect(page.get_by_text("New article “Card fees”, for customers.")).to_be_visible()
    press(page, "Ask for approval")

    colleague = console("compliance", Draft.objects.get().get_absolute_url(), name="bob")
    colleague.get_by_role("button", name="Approve and publish").click()
    with colleague.expect_navigation():
        colleague.get_by_role("dialog").get_by_role("button").last.click()

    page.goto("/knowledge/search/")
    page.get_by_label("Question").fill("What is the fee for a new card?")
    press(page, "Search")
    press(page, "Card fees", "link")
    expect(page.get_by_role("cell", name="$6")).to_be_visible()
    expect(page.get_by_text("31 Dec 2099")).to_be_visible()


def test_the_files_own_text_can_be_edited_below_the_form(go_live, console):
    go_live({"knowledge/cards.md": TABLE})
    draft = draft_of({})
    page = console("compliance", editor_url(draft, "knowledge/cards.md"))
    page.get_by_text("Edit the file's text instead").click()
    page.locator("#text").fill("---\naudience: all\n---\nText.")
    expect(page.locator("#findings")).to_contain_text("audience")
    page.locator("#text").fill("Text.\n")
    press(page, "Save text")
    assert text_of(draft, "knowledge/cards.md") == "Text.\n"


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_page_fits_a_phone(go_live, console, theme):
    path = f"knowledge/{'long' * 20}/cards.md"
    wide = "| Service " * 12 + "|\n" + "|--:" * 12 + "|\n" + "| $1,000.00 " * 12 + "|\n"
    text = f"---\nuntil: {in_days(3)}\nurl: https://bank.example/{'a' * 90}\n---\n# {'Card' * 30}\n\n{wide}"
    go_live({path: text})
    page = console("compliance", color_scheme=theme, **PHONE)
    for url in (
        "/knowledge/",
        f"/knowledge/articles/{path}",
        f"/knowledge/versions/{file_hash(text)}/",
        "/knowledge/search/?q=service&agent=support",
        "/knowledge/search/?q=vault&agent=support",
        editor_url(draft_of({}), path),
        "/knowledge/new/",
    ):
        assert page.goto(url).ok
        assert page.evaluate(FAULTS) == [], url


def test_the_first_import_asks_for_an_agent_while_it_still_has_the_files(go_live, console):
    go_live(None)
    page = console("compliance", "/knowledge/import/")
    file = {"name": "fees.md", "mimeType": "text/markdown", "buffer": b"# Card fees\n\nIt is $5.\n"}
    page.get_by_label("Files").set_input_files(file)
    page.get_by_label("Customers. Agents may quote it").check()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("input[name=agents]:invalid")).to_be_focused()
    page.get_by_label("support", exact=True).check()
    press(page, "Import")
    expect(page.get_by_role("link", name="Card fees")).to_be_visible()
