import asyncio
import re

import pytest
from playwright.sync_api import expect

from agents_app.conversations import search
from agents_app.conversations.links import conversation_url
from agents_app.conversations.models import Conversation, Turn, turn_id
from tests.support.accounts import audited
from tests.support.bank import bank_files, calls, says
from tests.support.browser import in_a_thread
from tests.support.server import publish, running, say
from zolva.bridge.fake import FakeAdapter

pytestmark = pytest.mark.django_db(transaction=True)

POLICY = 'post:\n  - block_patterns: ["guaranteed returns"]\n'
MARKUP = "<img src=x onerror=alert(1)>"


def converse(key, *messages):
    async def send():
        async with running(key, jobs=False) as client:
            for text, session, customer in messages:
                assert (await say(client, text, session, customer_ref=customer)).status_code == 200

    return send()


@pytest.fixture
def history(tmp_path, api_key):
    script = [calls("get_dues"), says("You owe 4,200."), says("We have guaranteed returns."), says(MARKUP)]
    publish(bank_files(policy=POLICY), tmp_path, adapter=FakeAdapter(script))
    messages = [("What do I owe?", "s1", "c1"), ("Any funds?", "s1", "c1"), (f"Straße {MARKUP}", "s2", "c2")]
    return converse(api_key("chat"), *messages)


@pytest.fixture
def talked(history):
    asyncio.run(history)


def listed(client, **query):
    return [found.session_id for found in client.get("/conversations/", query).context["page"]]


def test_the_timeline_shows_each_step_its_verdict_and_its_release(talked, client_as):
    page = client_as("support").get(conversation_url("s1"))
    first, second = page.context["turns"]
    assert [event.title for event in first.events if not event.minor] == [
        "Customer",
        "Call to get_dues",
        "Result of get_dues",
        "support",
    ]
    assert [(event.title, event.text) for event in second.events if event.bubble == "blocked"] == [
        ("Draft by support, never sent", "We have guaranteed returns.")
    ]
    assert "Handed to a person. A rule stopped the agent" in page.text
    assert page.text.count("Release 1") == 2
    assert "&quot;due&quot;: 4200" in page.text


def test_what_customers_and_models_wrote_stays_text(talked, client_as):
    for url in ("/", "/conversations/", conversation_url("s2")):
        text = client_as("admin").get(url).text
        assert MARKUP not in text
        assert "&lt;img src=x" in text


def test_opening_a_transcript_is_recorded_once_for_each_reader(talked, client_as):
    for client in (client_as("support"), client_as("auditor")):
        client.get(conversation_url("s1"))
        page = client.get(conversation_url("s1"))
    assert [(step.actor, step.session_id) for step in audited("transcript_viewed")] == [
        ("user:support", "s1"),
        ("user:auditor", "s1"),
    ]
    assert "read a transcript" not in page.text


def test_conversations_are_found_by_customer_session_words_and_filters(talked, client_as, monkeypatch):
    client = client_as("compliance")
    assert listed(client) == ["s2", "s1"]
    assert listed(client, q="c1") == listed(client, q=" s1 ") == listed(client, q="YOU OWE") == ["s1"]
    assert listed(client, q="STRASSE") == listed(client, status="answered") == ["s2"]
    assert listed(client, q="guaranteed") == listed(client, agent="hardship") == []
    assert listed(client, until="2001-01-01") == listed(client, since="9999-12-31") == []
    monkeypatch.setattr(search, "SEARCHED", 1)
    assert "latest 1 conversations only" in client.get("/conversations/", {"q": "you owe"}).text


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("C1", ["s1"]),
        ("S2", ["s2"]),
        ("c1 owe", ["s1"]),
        ("c2 owe", []),
        ("funds owe", ["s1"]),
        ('"funds owe"', []),
        ('"you owe"', ["s1"]),
        ("4200", ["s1"]),
        ("4,200", ["s1"]),
        ('"', []),
    ],
)
def test_each_word_of_a_search_names_the_customer_or_was_said(talked, client_as, words, found):
    assert listed(client_as("support"), q=words) == found


def test_dates_in_the_wrong_order_are_pointed_out(talked, client_as):
    page = client_as("support").get("/conversations/", {"since": "2026-02-02", "until": "2026-02-01"}).text
    assert "Swap the two dates" in page and "No conversations match" not in page


def test_a_message_that_waits_for_its_turn_is_shown(talked, client_as):
    conversation = Conversation.objects.get(session_id="s2")
    Turn.objects.create(
        id=turn_id(conversation, 2), conversation=conversation, kind="message", payload={"text": "Hello?"}
    )
    Conversation.objects.filter(pk=conversation.pk).update(accepted=2)
    assert [m.content for m in client_as("support").get(conversation_url("s2")).context["waiting"]] == [
        "Hello?"
    ]


def test_bad_addresses_get_a_message(talked, client_as):
    client = client_as("support")
    assert client.get(conversation_url("nobody")).status_code == 404
    assert client.get(conversation_url("s1"), {"after": "9" * 30}).status_code == 400
    assert "Enter a valid date" in client.get("/conversations/", {"since": "soon"}).text
    assert client.get("/conversations/", {"q": "a\0"}).status_code == 400


@pytest.mark.browser
def test_a_conversation_is_found_and_read_in_a_browser(history, console):
    in_a_thread(asyncio.run, history)
    page = console("compliance", "/conversations/")
    page.get_by_label("Customer, conversation or words").fill("c1")
    page.get_by_role("button", name="Search").click()
    page.get_by_role("link", name="What do I owe?").click()
    page.get_by_text("Result", exact=True).click()
    assert '"due": 4200' in page.locator("#turn-1 details[open] pre").inner_text()
    assert page.locator("#turn-2 .bubble.blocked").inner_text() == "We have guaranteed returns."


@pytest.mark.browser
def test_a_search_in_a_browser_takes_several_words_and_points_out_reversed_dates(history, console):
    in_a_thread(asyncio.run, history)
    page = console("support", "/conversations/")
    for words, found in {"C2": "Straße", "c1 4,200": "What do I owe?"}.items():
        page.get_by_label("Customer, conversation or words").fill(words)
        page.keyboard.press("Enter")
        expect(page.locator(".row-link")).to_have_text([re.compile(f"^{found}")])

    for label, day in {"From (UTC)": "2026-02-02", "To (UTC)": "2026-02-01"}.items():
        page.get_by_label(label).fill(day)
        with page.expect_navigation():
            page.get_by_role("button", name="Search").click()
    expect(page.locator("#results")).to_have_text(
        "To (UTC): This is before the From date. Swap the two dates."
    )
