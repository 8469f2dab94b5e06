"""Two people working on changes at once, each in a Chromium window of their own."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import allow_status
from tests.support.changes import AGENT, BOB, COHORT, LINES, MD, POLICY, draft_of, editor_url, ship, text_of

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("first")]

BOTH_KEPT = "ann edited this file meanwhile, and both edits are kept."


@pytest.fixture
def windows(console):
    ann, bob = (console("compliance", "/changes/", name) for name in ("ann", "bob"))

    def open_both(url):
        ann.goto(url)
        bob.goto(url)
        return ann, bob

    yield open_both
    allow_status(bob, 409)


def save(page, button, then="Saved"):
    with page.expect_navigation():
        page.get_by_role("button", name=button, exact=True).click()
    expect(page.get_by_text(then).first).to_be_visible()


def test_different_lines_rules_cases_and_words_are_all_kept(windows):
    draft = draft_of({})
    ann, bob = windows(editor_url(draft))
    for page, line, then in ((ann, "Ann's line.", "Saved"), (bob, "Bob's line.", BOTH_KEPT)):
        page.get_by_label("Text", exact=True).fill(LINES + line)
        save(page, "Save text", then)
    assert text_of(draft, MD) == f"{LINES}Ann's line.\nBob's line."

    windows(editor_url(draft, POLICY) + "&add=post.block_patterns")
    for page, pattern, then in ((ann, "alpha", "Saved"), (bob, "omega", BOTH_KEPT)):
        page.locator("[name=patterns]").fill(pattern)
        save(page, "Add the rule", then)
    assert text_of(draft, POLICY).endswith("  - block_patterns: [alpha]\n  - block_patterns: [omega]\n")

    windows(editor_url(draft, COHORT) + "&case=new")
    for page, said, then in ((ann, "Fees", "Saved"), (bob, "Dues", BOTH_KEPT)):
        page.get_by_label("The customer says").fill(said)
        page.get_by_label("What is expected").fill(said)
        save(page, "Save test", then)
    assert [text_of(draft, COHORT).count(word) for word in ("# Greetings.", "Fees", "Dues")] == [1, 2, 2]

    windows(draft.get_absolute_url())
    for page, label, words in (
        (ann, "Why is it needed?", "Circular 7"),
        (bob, "What is the change?", "Fees"),
    ):
        page.get_by_role("button", name="Title and purpose").click()
        page.get_by_label(label).fill(words)
        save(page, "Save")
    expect(bob.get_by_role("heading", level=1)).to_contain_text("Fees")
    expect(bob.locator("p.quote")).to_have_text("Circular 7")


def test_the_same_field_is_settled_in_the_form_with_what_was_typed(windows, gate):
    ship({"channels.yaml": "channels:\n  web: { adapter: webchat }\n"})
    draft = draft_of({})
    ann, bob = windows(editor_url(draft, AGENT))
    ann.get_by_label("Passing to a person").fill("One moment, please.")
    ann.get_by_label("AI disclosure").fill("I am an AI.")
    save(ann, "Save agent")

    bob.get_by_label("Passing to a person").fill("A colleague is coming.")
    bob.get_by_label("pay", exact=True).select_option("A person approves")
    bob.get_by_label("web (web chat)").check()
    save(bob, "Save agent", "Not saved: ann changed the same thing")
    expect(bob.locator(".clash :is(p, dd)")).to_have_text(
        ["Passing to a person", "One moment, please.", "A colleague is coming."]
    )
    expect(bob.get_by_label("Passing to a person")).to_have_value("A colleague is coming.")
    expect(bob.get_by_label("web (web chat)")).to_be_checked()

    save(bob, "Save agent", "Saved in the draft.")
    expect(bob.get_by_label("Passing to a person")).to_have_value("A colleague is coming.")
    expect(bob.get_by_label("AI disclosure")).to_have_value("I am an AI.")
    expect(bob.get_by_label("pay", exact=True)).to_have_value("approval")
    assert "support: [web]" in text_of(draft, "channels.yaml")
    assert "# The front line.\n" in text_of(draft, AGENT)


def test_wording_set_in_two_changes_is_merged_when_the_later_is_brought_up_to_date(windows, gate):
    hers, his = draft_of({}), draft_of({}, actor=BOB)
    ann, bob = windows(editor_url(hers, AGENT))
    bob.goto(editor_url(his, AGENT))
    ann.get_by_label("AI disclosure").fill("I am an AI.")
    save(ann, "Save agent")
    bob.get_by_label("Passing to a person").fill("A colleague is coming.")
    save(bob, "Save agent")

    ann.goto(his.get_absolute_url())
    ann.get_by_role("button", name="Approve and publish").click()
    ann.get_by_role("dialog").get_by_role("button", name="Approve and publish").click()
    expect(ann.get_by_text("Release 2 is live.")).to_be_visible()

    ann.goto(hers.get_absolute_url())
    save(ann, "Bring up to date", "The change now builds on release 2.")
    ann.goto(editor_url(hers, AGENT))
    expect(ann.get_by_label("AI disclosure")).to_have_value("I am an AI.")
    expect(ann.get_by_label("Passing to a person")).to_have_value("A colleague is coming.")
    assert text_of(hers, AGENT).count("messages:") == 1


def test_a_change_that_was_sent_back_is_on_its_authors_overview_until_she_edits_it(windows, gate):
    draft = draft_of()
    ann, bob = windows(draft.get_absolute_url())
    save(ann, "Ask for approval", "Approval has been asked for.")
    bob.reload()
    bob.get_by_role("button", name="Send back").click()
    bob.get_by_role("dialog").get_by_role("textbox").fill("Too curt")
    bob.get_by_role("button", name="Send it back").click()
    expect(bob.locator("#checklist")).to_contain_text("Sent back by bob")

    windows("/")
    card = ann.get_by_role("link", name="Sent back to you")
    expect(card).to_contain_text("Kinder")
    expect(bob.get_by_text("Sent back to you")).to_have_count(0)
    card.click()
    expect(ann.locator("#checklist")).to_contain_text("Too curt")

    ann.goto(editor_url(draft))
    ann.get_by_label("Text", exact=True).fill("Be kinder.")
    save(ann, "Save text")
    ann.goto("/")
    expect(ann.get_by_role("heading", level=1)).to_be_visible()
    expect(card).to_have_count(0)
