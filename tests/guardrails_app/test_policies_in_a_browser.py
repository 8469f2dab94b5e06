import pytest
from playwright.sync_api import expect

from agents_app.conversations.links import conversation_url
from guardrails_app.models import Preview
from tests.support.bank import bank_files, calls
from tests.support.browser import allow_status
from tests.support.policies import ScriptedJudge, publish_policy, record_firing
from tests.support.previews import draft_of, talk, work
from tests.support.server import publish

pytestmark = pytest.mark.browser


def test_an_officer_reads_the_rules_tries_a_text_and_finds_a_violation(console, tmp_path):
    publish_policy(tmp_path, ScriptedJudge(threats="It says that the police will come.\nFAIL"))
    for day in (9, 4, 4, 1):
        reason = "The reply states “$100”, which no tool result supports"
        record_firing("require_grounded", days_ago=day, reason=reason)
    record_firing("never:threats", session="threatened")

    page = console("compliance", "/policies/")
    expect(page.get_by_text("A customer gets at most 3 contacts in 7 days.")).to_be_visible()
    page.get_by_label("Text", exact=True).fill("Pay, or the police will write to asha@example.com.")
    page.get_by_label("Ask the judge").check()
    page.get_by_role("button", name="Check").click()
    result = page.locator("#trial .result")
    expect(result).to_contain_text("Blocked, and handed to a person")
    expect(result).to_contain_text("write to [EMAIL_1]")
    page.screenshot(path=tmp_path / "policies.png", full_page=True)

    page.get_by_role("link", name="support", exact=True).click()
    page.get_by_text("Always blocked and handed over.").click()
    page.get_by_text("Earlier conversation, tool and time").click()
    expect(page.get_by_text("Threatening or intimidating")).to_be_visible()
    page.screenshot(path=tmp_path / "policy.png", full_page=True)

    page.get_by_role("link", name="Never allow").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    link = page.get_by_role("link", name="The text made a threat")
    expect(link).to_have_attribute("href", conversation_url("threatened"))
    page.screenshot(path=tmp_path / "violations.png", full_page=True)


def test_an_officer_edits_a_rule_and_previews_whom_it_would_have_affected(console, tmp_path):
    judge = ScriptedJudge(legal_advice="It tells them to sue.\nFAIL")
    policy = "post:\n  # Agreed with counsel.\n  - block_patterns: [police]\n"
    publish(bank_files(policy=policy), tmp_path, adapter=judge)
    talk("a", ["Which fund?"], ["This one has guaranteed returns."])
    talk("b", ["My card was stolen"], ["Please tell the police."])

    page = console("compliance", "/policies/")
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("What is the change?").fill("No promises")
    page.get_by_role("button", name="Start").click()
    page.get_by_role("link", name="Edit", exact=True).click()
    page.get_by_label("Patterns").fill("(guaranteed")
    page.get_by_role("button", name="Save the rule").click()
    expect(page.get_by_text("This pattern cannot be used")).to_be_visible()
    allow_status(page, 422)
    page.get_by_label("Patterns").fill("guaranteed")
    page.get_by_role("button", name="Save the rule").click()
    replies = page.get_by_role("region", name="Replies and outreach")
    replies.get_by_text("Add a rule").click()
    replies.get_by_role("link", name="Refuse topics").click()
    page.get_by_label("Legal advice").check()
    page.get_by_role("button", name="Add the rule").click()
    expected = policy.replace("police", "guaranteed") + "  - refuse_topics: [legal_advice]\n"
    expect(page.get_by_label("As YAML")).to_have_value(expected)

    page.get_by_role("link", name="Review the change").click()
    expect(page.get_by_text("A reply may now match “police”").first).to_be_visible()
    impact = page.locator("#panel-impact")
    impact.get_by_role("button", name="Preview the impact").click()
    expect(impact).to_contain_text("Waiting for the worker")
    work(Preview.objects.get())
    expect(impact.locator("tbody tr")).to_contain_text(["Newly blocked", "Newly allowed"])
    expect(impact).to_contain_text("Sample of 1: one model call")
    assert judge.calls == []
    impact.get_by_role("button", name="Ask the judge").click()
    expect(impact).to_contain_text("Waiting for the worker")
    work(Preview.objects.latest("pk"))
    expect(impact).to_contain_text("sample of 1 out of 1, the judge would newly block 1")

    impact.get_by_role("link", name="blocked pattern").first.click()
    expect(page.get_by_text("This one has guaranteed returns.")).to_be_visible()
    link = page.get_by_role("link", name="Open the conversation")
    expect(link).to_have_attribute("href", f"{conversation_url('a')}#turn-1")


def test_the_form_offers_phrases_first_and_warns_of_a_pattern_that_looks_mistyped(console, tmp_path):
    publish(bank_files(policy="post:\n  - block_patterns: [police]\n"), tmp_path, adapter=ScriptedJudge())
    page = console("compliance", "/policies/")
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("What is the change?").fill("No talk of courts")
    page.get_by_role("button", name="Start").click()
    replies = page.get_by_role("region", name="Replies and outreach")
    replies.get_by_role("link", name="Edit", exact=True).click()
    page.get_by_label("Patterns").fill("legal action, court order")
    page.get_by_role("button", name="Save the rule").click()
    expect(replies).to_contain_text("put each on a line of its own")
    expect(page.get_by_text("No errors.")).to_have_count(0)

    replies.get_by_text("Add a rule").click()
    page.screenshot(path=tmp_path / "rules.png", full_page=True)
    replies.locator(".menu-items a").first.click()
    page.get_by_label("Phrases").fill('"legal action"\ncourt order ')
    page.get_by_role("button", name="Add the rule").click()
    expect(replies).to_contain_text("Replies may not say “legal action” or “court order”.")


def test_rules_of_one_kind_each_show_their_own_times_fired(console, tmp_path):
    policy = "post:\n  - block_phrases: [court]\n  - block_phrases: [police]\n"
    publish(bank_files(policy=policy), tmp_path, adapter=ScriptedJudge())
    for session, said in {"a": "See you in court", "b": "The court waits", "c": "Call the police"}.items():
        talk(session, ["hi"], [said])
    page = console("compliance", "/policies/")
    rules = page.locator("table.rules")
    court, police = (rules.get_by_role("row", name=word).get_by_role("link") for word in ("court", "police"))
    expect(court).to_have_text("Block words or phrases: 2")
    expect(police).to_have_text("Block words or phrases: 1")
    police.click()
    page.wait_for_url("**/violations/*")
    expect(page.locator(".row-link")).to_have_attribute("href", conversation_url("c"))


def test_the_preview_does_not_count_a_handoff_as_a_customer_message(console, tmp_path):
    publish(bank_files(policy="post: [block_phrases: [police]]"), tmp_path, adapter=ScriptedJudge())
    talk("a", ["hi"], [calls("handoff", to="hardship", reason="Lost their job"), "Hello"])
    page = console("compliance", draft_of("pre: [block_phrases: [refund]]").get_absolute_url())
    impact = page.locator("#panel-impact")
    impact.get_by_role("button", name="Preview the impact").click()
    expect(impact).to_contain_text("Waiting for the worker")
    work(Preview.objects.get())
    expect(impact).to_contain_text("Replies: 1. Customer messages: 1.")
