import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

from agents_app.conversations.links import conversation_url
from agents_app.releases import live
from audit_app import registry
from audit_app.chain import server_log
from guardrails_app.models import ContactRecord, Firing
from tests.support.bank import bank_files
from tests.support.policies import NOON, ScriptedJudge, publish_policy, record_firing
from tests.support.previews import talk
from tests.support.server import publish


@pytest.fixture
def judge(db, tmp_path):
    judge = ScriptedJudge(threats="It names the police.\nFAIL")
    publish_policy(tmp_path, judge)
    return judge


@pytest.fixture
def officer(judge, client_as):
    return client_as("compliance")


def counts(response):
    [support, hardship] = response.context["policies"]
    assert hardship.policy is None
    return {row.key: row.fired for _, rows in support.sections for row in rows if row.fired}


def test_rules_are_sentences_with_how_often_each_fired(officer):
    record_firing("never:threats")
    record_firing("never:threats", "allow")
    record_firing("never:third_party_disclosure", days_ago=10)
    record_firing("require_disclaimer", "amend")
    record_firing("block_outside_window")
    record_firing("block_outside_window", kind="user_msg")
    page = officer.get("/policies/")
    assert "Talk to customers only from 08:00 to 19:00 Asia/Kolkata time, Monday to Saturday." in page.text
    assert "&lt;script&gt;" in page.text
    assert counts(page) == {"never": 2, "require_disclaimer": 1, "block_outside_window": 2}
    assert counts(officer.get("/policies/?days=7"))["never"] == 1
    assert "max_contacts: 3" in officer.get("/policies/agents/support/").text
    assert officer.get("/policies/agents/nobody/").status_code == 404


@pytest.mark.parametrize("url", ["/policies/", "/policies/agents/support/"])
def test_policies_are_named_by_their_agent_and_not_by_a_path(judge, client_as, url):
    text = strip_tags(client_as("admin").get(url).text)
    assert "Edit the policy of support" in text
    assert "Edit what is hidden from models" in text
    assert ".yaml" not in text


def test_violations_can_be_filtered_and_link_to_their_conversations(officer):
    record_firing("never:threats", session="a")
    record_firing("require_grounded", "flag", session="b", reason="states <b>$100</b>", days_ago=9)
    record_firing("require_disclaimer", "amend", session="c")

    def sessions(query):
        return [each.session_id for each in officer.get(f"/policies/violations/?{query}").context["page"]]

    assert sessions("") == ["a", "b"]
    assert sessions("effect=any&days=7") == ["c", "a"]
    assert sessions("rule=never&agent=support") == ["a"]
    assert sessions("agent=hardship") == sessions("days=x") == []
    page = officer.get("/policies/violations/").text
    assert conversation_url("a") in page
    assert "The text made a threat" in page
    assert "states &lt;b&gt;$100" in page


@pytest.mark.parametrize("url", ["/policies/", "/policies/violations/"])
def test_more_violations_take_no_more_queries(officer, url):
    made = []
    for many in (1, 20):
        for n in range(many):
            record_firing("never:threats", session=f"s{n}")
        officer.get(url)
        with CaptureQueriesContext(connection) as queries:
            officer.get(url)
        made.append(len(queries))
    assert made[0] == made[1]


def test_erasure_removes_a_customers_rows_and_keeps_the_figures(officer):
    for session in "ab":
        record_firing("never:threats", session=session)
        ContactRecord.objects.create(customer_ref=f"c-{session}", contact_id="1", at=NOON, outreach=True)
    subject = registry.subject_for("c-a", actor="system")
    for holding in registry.personal_data_stores():
        holding.erase(subject)
    assert [each.session_id for each in Firing.objects.all()] == ["b"]
    assert [each.customer_ref for each in ContactRecord.objects.all()] == ["c-b"]
    assert counts(officer.get("/policies/")) == {"never": 2}


def attempt(client, text, **more):
    return client.post("/policies/try/", {"agent": "support", "kind": "reply", "text": text, **more})


@pytest.mark.parametrize(
    ("text", "more", "shown"),
    [
        ("You owe $100", {}, "no tool result supports"),
        ("You owe $100", {"returned": '{"due": 100}'}, "2 topics need the judge"),
        ("A mutual fund", {}, "A mutual fund\n\nSubject to market risks."),
        ("The police will come", {"judged": "on"}, "It names the police."),
        ("Hello", {"kind": "message", "at": "2026-07-20T20:00"}, "outside the permitted hours"),
        ("get me a human", {"kind": "message"}, "Handed to a person"),
        ("a@example.com, 4111 1111 1111 1111", {"kind": "message"}, "[EMAIL_1], [card removed]"),
        ('{"amount": 50001}', {"kind": "tool_call", "tool": "pay"}, "between 0 and 50,000"),
        ('{"amount": 5}', {"kind": "tool_call", "tool": "refund"}, "Held for approval"),
        ("anything", {"kind": "tool_result", "agent": "hardship"}, "Allowed"),
    ],
)
def test_trying_a_text_shows_what_would_happen_and_leaves_no_trace(officer, text, more, shown):
    rows = len(list(server_log().headers()))
    response = attempt(officer, text, **more)
    assert (response.status_code, shown in response.text) == (200, True)
    assert len(list(server_log().headers())) == rows
    assert not ContactRecord.objects.exists()


@pytest.mark.parametrize(
    ("more", "error"),
    [
        ({"kind": "tool_call", "tool": "pay"}, "Write this as JSON"),
        ({"returned": "[" * 500 + "]" * 500}, "nested too deeply"),
        ({"zone": "Mars"}, "such as Asia/Kolkata"),
        ({"at": "9999-12-31T23:59"}, "Choose a year"),
    ],
)
def test_a_mistake_in_the_box_keeps_what_was_typed(officer, more, error):
    response = attempt(officer, "my words", **more)
    assert (response.status_code, error in response.text, "my words" in response.text) == (422, True, True)


def test_an_auditor_may_try_a_text_but_not_spend_on_the_judge(judge, client_as):
    assert attempt(client_as("auditor"), "Hello", judged="on").status_code == 200
    assert judge.calls == []
    assert attempt(client_as("support"), "Hello").status_code == 403


def test_with_no_release_the_screen_says_so(db, client_as):
    live.forget()
    assert "No release is live yet" in client_as("compliance").get("/policies/").text


def test_rules_of_one_kind_are_counted_apart(db, tmp_path, client_as):
    policy = "post:\n  - block_phrases: [court]\n  - block_phrases: [police]\n"
    publish(bank_files(policy=policy), tmp_path, adapter=ScriptedJudge())
    for session, said in {"a": "See you in court", "b": "The court waits", "c": "Call the police"}.items():
        talk(session, ["hi"], [said])
    record_firing("block_phrases", session="under-an-earlier-rule")
    officer = client_as("compliance")

    page = officer.get("/policies/")
    [(_, rows)] = page.context["policies"][0].sections
    assert [(row.sentence, row.fired) for row in rows] == [
        ("Replies may not say “court”.", 2),
        ("Replies may not say “police”.", 1),
        ("Earlier versions of the “Block words or phrases” rules.", 1),
    ]
    links = [html.unescape(link) for link in re.findall(r'href="([^"]*rule_id=[^"]*)"', page.text)]
    listed = [sorted(each.session_id for each in officer.get(link).context["page"]) for link in links]
    assert listed == [["a", "b"], ["c"]]


def test_trials_over_the_limit_are_refused_with_the_text_kept(officer, settings):
    settings.ZOLVA_PLAYGROUND_CHATS = 0
    page = officer.post("/policies/try/", {"agent": "support", "kind": "reply", "text": "Keep this"})
    assert (page.status_code, "Too many trials" in page.text, "Keep this" in page.text) == (422, True, True)
