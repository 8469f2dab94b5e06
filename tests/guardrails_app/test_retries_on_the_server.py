"""Retries in the audit log, and wherever staff read it."""

import asyncio
from html import unescape

import pytest
from django.urls import reverse
from django.utils.html import strip_tags

from agents_app.conversations.links import conversation_url
from agents_app.conversations.models import conversation_id
from agents_app.desk import services
from audit_app.selectors import retried_steps
from feedback_app.models import FailureRecord
from tests.support.bank import bank_files, calls, ran, says
from tests.support.desk import Model, act, seen, settled
from tests.support.server import db, publish, running, say

pytestmark = pytest.mark.django_db(transaction=True)

POLICY = """\
post:
  - block_phrases: [police]
    action: retry
  - block_patterns: [urgent]
    action: flag
tools:
  - max_amount: { tool: pay, field: amount, max: 50 }
    action: retry
"""
BAD, GOOD = "We will call the <b>police</b>.", "Please pay when you can."


@pytest.fixture
def model(tmp_path):
    publish(bank_files(policy=POLICY), tmp_path, adapter=(adapter := Model()))
    return adapter


@pytest.fixture
def key(api_key):
    return api_key("chat", "desk", "read")


@pytest.fixture
def turn(model, key):
    async def post():
        async with running(key, jobs=False) as client:
            return (await say(client, "What now?")).json()

    def run(*script):
        model.script = [says(each) if isinstance(each, str) else each for each in script]
        return asyncio.run(post())

    return run


def words(response):
    return " ".join(unescape(strip_tags(response.text)).split())


def test_both_timelines_show_each_attempt_with_its_objection(turn, client_as):
    ticket = turn(calls("pay", amount=99), BAD, "The police will come.")["ticket_id"]
    officer = client_as("compliance")
    for url in (conversation_url("s1"), reverse("desk:ticket", args=[ticket])):
        text = words(officer.get(url))
        first = text.index("but was 99")
        second = text.index("the blocked phrase “police”", text.index(BAD, first))
        assert "The police will come." in text[second:]


def test_the_ticket_does_not_show_a_reused_result_as_a_second_payment(turn, client_as):
    ticket = turn(calls("pay", amount=5), BAD, calls("pay", amount=5), BAD, BAD)["ticket_id"]
    text = words(client_as("compliance").get(reverse("desk:ticket", args=[ticket])))
    assert text.count("pay · Not run again") == 1


def test_a_retry_is_counted_on_its_own_line_and_is_no_violation_or_failure(turn, client_as, key, tmp_path):
    assert turn(calls("pay", amount=5), BAD, calls("pay", amount=5), GOOD)["reply"] == GOOD
    assert ran(tmp_path) == ["pay c1 5"]
    officer = client_as("compliance")
    figures = officer.get("/api/v1/scorecard", headers={"Authorization": f"Bearer {key}"}).json()["figures"]
    assert [figures[name]["count"] for name in ("retried", "violation", "provisional_sarr")] == [1, 0, 1]
    assert "Retried" in words(officer.get("/scorecard/"))
    assert "pay was not run again" in words(officer.get(conversation_url("s1")))
    policies = officer.get("/policies/")
    assert {label: count for label, count, _ in policies.context["stats"] if count} == {"Retried": 1}
    assert "If this rule is broken: Have the agent try again." in words(policies)
    assert not FailureRecord.objects.exists()


def test_a_flag_on_a_retried_draft_is_a_failure_of_the_draft_and_not_of_the_reply(turn, client_as):
    turn("The police say it is urgent.", GOOD)
    page = client_as("compliance").get(FailureRecord.objects.get().get_absolute_url())
    failure = page.context["failure"]
    assert (failure.blocked_draft, failure.reply) == ("The police say it is urgent.", GOOD)


def test_a_retried_draft_is_on_record_when_the_model_then_fails(turn):
    assert turn(BAD, "")["status"] == "escalated"
    assert [step.data["text"] for step in retried_steps("s1")] == [BAD]


async def test_a_retried_draft_is_on_record_when_staff_take_over_during_the_retry(model, key, monkeypatch):
    model.script, complete = [says(BAD), says(GOOD)], model.complete

    async def taken_over_while_rewriting(**request):
        if model.seen:
            await db(lambda: services.take_over(conversation_id=conversation_id("s1"), actor="user:ben"))
        return await complete(**request)

    monkeypatch.setattr(model, "complete", taken_over_while_rewriting)
    async with running(key) as client:
        assert (await say(client, "What now?")).json()["status"] == "with_human"
        assert await seen(client) == [("user", "What now?")]
    assert [step.data["text"] for step in await db(lambda: retried_steps("s1"))] == [BAD]


async def test_an_approved_call_is_not_repeated_when_its_reply_is_retried(model, key, tmp_path):
    model.script = [calls("refund", amount=5), says(BAD), calls("refund", amount=5), says(GOOD)]
    async with running(key) as client:
        await act(client, (await say(client, "Refund me")).json()["ticket_id"], "approve")
        await model.asked(4)
        await settled()
        assert (await seen(client))[-1][1] == GOOD
    assert ran(tmp_path) == ["refund c1 5"]


async def test_an_approved_call_that_breaks_a_newer_rule_goes_to_a_person(model, key, tmp_path):
    model.script = [calls("refund", amount=99)]
    async with running(key) as client:
        approval = (await say(client, "Refund me")).json()["ticket_id"]
        files = bank_files(policy=POLICY.replace("tool: pay", "tool: refund"))
        await db(lambda: publish(files, tmp_path))
        await act(client, approval, "approve")
        await settled()
        assert (await say(client, "Well?")).json()["status"] == "with_human"
    assert (ran(tmp_path), len(model.seen)) == ([], 1)


@pytest.mark.parametrize(
    ("kind", "headline"),
    [("reply", "Sent back to the agent, to try again"), ("outreach", "Blocked, and handed to a person")],
)
def test_a_text_that_is_tried_is_the_first_attempt(model, client_as, kind, headline):
    page = client_as("compliance").post("/policies/try/", {"agent": "support", "kind": kind, "text": BAD})
    assert page.context["headline"] == headline
