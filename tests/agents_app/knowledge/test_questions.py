"""What is stored about a turn that searched, and how erasure reaches it."""

import threading
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agents_app.conversations.services import record_feedback
from agents_app.knowledge import selectors
from agents_app.knowledge.models import CitationCount, Question
from agents_app.knowledge.projection import count_citations
from agents_app.releases import live, playground
from audit_app import registry
from audit_app.engine.steps import Step
from audit_app.privacy import holds, retention
from audit_app.privacy.erasure import erase
from audit_app.services import record
from tests.support.accounts import signed_in
from tests.support.bank import bank_files, calls, says
from tests.support.desk import asks_for_person
from tests.support.knowledge import ABROAD, FEES, searches
from tests.support.questions import CITING, SORRY, AskedBank
from tests.support.server import publish

pytestmark = pytest.mark.django_db(transaction=True)

UNKNOWN, KNOWN = "pet insurance", "wire fee"


@pytest.fixture
def bank(tmp_path):
    policy = "post:\n  - { block_patterns: [forbidden], action: block }\n"
    return AskedBank(tmp_path, policy=policy)


def citing(article=FEES, ago=timedelta()):
    data, labels = {"citations": [{"article": article}]}, {"status": "answered", "source": "model"}
    return Step("response", "s", "support", data, at=timezone.now() - ago, turn=1, labels=labels)


@pytest.mark.parametrize(
    ("query", "script", "reasons"),
    [
        (KNOWN, [CITING], []),
        (UNKNOWN, [searches(KNOWN), CITING], []),
        (UNKNOWN, [calls("read_article", article=FEES), CITING], []),
        (KNOWN, [searches(UNKNOWN), CITING], []),
        (KNOWN, [""], [{"handed_over": 1}]),
        (UNKNOWN, [searches("dog cover"), SORRY], [{"nothing_found": 1}]),
        (KNOWN, [SORRY], [{"not_cited": 1}]),
        (UNKNOWN, [asks_for_person()], [{"nothing_found": 1, "handed_over": 1}]),
        (KNOWN, ["That is forbidden."], [{"blocked": 1}]),
    ],
)
def test_how_a_turn_ends_decides_whether_its_question_is_a_gap(bank, query, script, reasons):
    bank.ask(query, *script)
    assert (bank.reasons(), Question.objects.count()) == (reasons, 1)


def test_what_follows_a_cited_answer_can_make_it_a_gap(bank):
    bank.ask(KNOWN, CITING)
    bank.say("What do I owe?", "Nothing.", customer_ref="c-s1")
    bank.post("feedback", session_id="s1", turn_id=2, signal="thumbs_down")
    assert bank.reasons() == []

    bank.post("feedback", session_id="s1", turn_id=1, signal="thumbs_down")
    assert bank.reasons() == [{"thumbs_down": 1}]

    bank.post("feedback", session_id="s1", turn_id=1, signal="thumbs_up")
    record_feedback(session_id="s1", turn_id=1, signal="flag", actor="user:sam")
    bank.say("I want to speak to a human", customer_ref="c-s1")
    assert bank.reasons() == [{"flagged": 1, "asked_for_person": 1}]


def test_an_outage_makes_no_gap(bank):
    found = {"query": KNOWN, "articles": [FEES]}
    record(
        Step("knowledge_search", "s1", "support", found, turn=1),
        Step("handover", "s1", "support", turn=1, labels={"reason": "provider_error"}),
    )
    assert list(Question.objects.values_list("reasons", flat=True)) == [0]


def test_only_a_reply_that_was_sent_counts_as_a_citation_and_erasure_changes_no_count(bank):
    both = f"{CITING} Abroad it is $45. [source: {ABROAD}] Yes, $25. [source: {FEES}]"
    bank.ask(KNOWN, both)
    bank.ask(KNOWN, f"It is $99. [source: {ABROAD}]", CITING, session="retried")
    bank.ask(KNOWN, f"That is forbidden. [source: {ABROAD}]", session="blocked")
    record(citing(ABROAD, timedelta(days=40)), citing(ABROAD, timedelta(days=40)))
    erase(customer_ref="c-s1", actor="user:olive")

    assert bank.get("knowledge/citations")["results"] == [
        {"article": FEES, "replies": 2},
        {"article": ABROAD, "replies": 1},
    ]
    assert selectors.most_cited(90, 1) == [(ABROAD, 3)]
    assert selectors.citation_counts([FEES, "knowledge/other.md"]) == {FEES: 2, "knowledge/other.md": 0}
    assert CitationCount.objects.count() == 3


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time")
def test_two_replicas_count_one_article_without_waiting_for_each_other():
    def other_replica():
        with transaction.atomic():
            count_citations([citing()])
        connection.close()

    record(citing())
    with transaction.atomic():
        count_citations([citing()])
        other = threading.Thread(target=other_replica)
        other.start()
        other.join(30)
        assert not other.is_alive()
    assert selectors.most_cited() == [(FEES, 3)]


def test_a_customer_who_is_named_later_is_in_the_evidence_and_is_erased(bank):
    bank.ask(UNKNOWN, customer_ref=None)
    bank.say("It is me", "Hello.", customer_ref="c9")
    bank.ask("crypto wallets", session="other")
    [store] = [each for each in registry.personal_data_stores() if each.name == "questions"]

    [kept] = store.evidence(registry.subject_for("c9", actor="user:olive"))
    assert (kept["searches"][0]["query"], kept["gap"]) == (UNKNOWN, ["nothing_found"])
    assert erase(customer_ref="c9", actor="user:olive").erased["questions"] == 1
    assert bank.gaps() == [("crypto wallets", 1)]


def test_retention_erases_old_questions_unless_they_are_held_and_reading_gaps_delays_nothing(
    tmp_path, monkeypatch
):
    bank = AskedBank(tmp_path, {"zolva.yaml": "retention: { conversations_days: 30 }\n"})
    bank.ask("crypto wallets", session="held")
    bank.ask(UNKNOWN, session="old")
    hold = holds.place(customer_ref="c-held", reason="Case 1", actor="user:olive")
    later = timezone.now() + timedelta(days=31)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert len(bank.gaps("?days=90")) == 2

    retention.apply(actor="system")
    assert bank.gaps("?days=90") == [("crypto wallets", 1)]
    holds.release(hold_id=hold.pk, actor="user:olive")
    retention.apply(actor="system")
    assert not Question.objects.exists()


def test_the_playground_stores_no_question_and_counts_no_citation(bank):
    bank.model.script = [searches(KNOWN), says(CITING)]
    chat = playground.start(owner="user:olive", draft=None, agent="support", customer_ref="c1")
    playground.say(chat, live.runtime(), KNOWN)
    assert "$25" in chat.data["steps"][-1]["data"]["text"]
    assert (Question.objects.count(), selectors.most_cited()) == (0, [])


def test_a_workspace_without_articles_makes_no_query_about_them(tmp_path):
    publish(bank_files(), tmp_path)
    live.runtime(newest=True)
    with CaptureQueriesContext(connection) as queries:
        record(
            Step("response", "s1", "support", turn=1, labels={"status": "answered", "source": "model"}),
            Step("handover", "s1", "support", {"reason": "timeout"}, turn=1, labels={"reason": "guardrail"}),
        )
    assert [query["sql"] for query in queries if "knowledge_" in query["sql"]] == []
    assert "No agent has articles yet" in signed_in("support").get("/knowledge/gaps/").text
