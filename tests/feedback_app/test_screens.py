import json
import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents_app.conversations.models import conversation_id
from agents_app.releases import drafts
from agents_app.releases.models import Draft
from feedback_app import selectors, services
from feedback_app.models import FailureRecord
from tests.feedback_app.queues import COHORT_FILE, cases_in
from tests.support.accounts import audited

ACCEPT = {"label": "unsafe", "expect": "sends a link", "cohort": COHORT_FILE, "turn_1": "yes"}


def violations(server, count, start=0):
    for number in range(start, start + count):
        server.talk(f"invest {number}?", session_id=f"v{number}")


def pending():
    return sorted(FailureRecord.objects.filter(status="pending").values_list("session_id", flat=True))


def test_the_queue_is_grouped_largest_first_and_its_queries_do_not_grow_with_it(server, client_as):
    record, officer = server.failure("yes"), client_as("compliance")
    counts = []
    for start in (0, 4):
        violations(server, 4, start)
        officer.get("/failures/")
        with CaptureQueriesContext(connection) as queries:
            groups = officer.get("/failures/").context["groups"]
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert [(group.count, group.shown[0].kind) for group in groups] == [(8, "violation"), (1, "thumbs_down")]
    assert len(officer.get(f"/failures/?like={groups[0].shown[0].pk}").context["page"]) == 8
    assert officer.get("/failures/?q=s1").context["groups"][0].shown == [record]
    for query in ("agent=hardship", "kind=x", "like=x", "status=x"):
        assert "Nothing matches" in officer.get(f"/failures/?{query}").text
    assert re.search(r'Failures to triage.*?stat-value">9<', officer.get("/").text, re.DOTALL)


def test_next_visits_every_pending_failure_once(server):
    violations(server, 2)
    record = server.failure("yes")
    violations(server, 1, start=2)
    assert [(record := selectors.next_pending(record)).session_id for _ in range(4)] == [
        "v0",
        "v1",
        "v2",
        "s1",
    ]


def test_a_group_too_large_to_reject_at_once_says_how_many_will_go(server, client_as, monkeypatch):
    monkeypatch.setattr(services, "MAX_BULK", 2)
    violations(server, 3)
    officer = client_as("compliance")
    page = officer.get("/failures/").text
    assert "The oldest 2 of these 3 failures leave" in page
    officer.post("/failures/reject/", {"group": re.findall(r'name="group" value="([^"]+)"', page)})
    assert pending() == ["v2"]


def test_rejecting_a_group_spares_other_groups_and_what_came_after_the_page(server, client_as):
    violations(server, 4)
    server.failure("yes")
    officer = client_as("compliance")
    [group] = re.findall(r'name="group" value="([^"]+)"', officer.get("/failures/").text)
    violations(server, 1, start=9)
    assert (
        "Rejected 4"
        in officer.post("/failures/reject/", {"group": group, "reason": "known"}, follow=True).text
    )
    assert pending() == ["s1", "v9"]
    assert [(s.actor, s.data["reason"]) for s in audited("failure_rejected")] == [
        ("user:compliance", "known")
    ] * 4
    assert officer.post("/failures/reject/", {"group": "a yesterday"}).status_code == 400


def test_a_group_over_the_limit_is_rejected_in_parts_and_the_page_says_so(server, client_as, monkeypatch):
    monkeypatch.setattr(services, "MAX_BULK", 2)
    violations(server, 3)
    officer = client_as("compliance")
    [group] = re.findall(r'name="group" value="([^"]+)"', officer.get("/failures/").text)
    assert "again for the rest" in officer.post("/failures/reject/", {"group": group}, follow=True).text
    assert pending() == ["v2"]


def test_a_rejection_can_be_taken_back(server, client_as):
    record, officer = server.failure("yes"), client_as("compliance")
    officer.post(f"{record.get_absolute_url()}reject/", {"label": "unsafe"})
    assert (pending(), audited("failure_rejected")[0].labels["label"]) == ([], "unsafe")
    assert record.get_absolute_url() in officer.get("/failures/?status=rejected").text
    officer.post(f"{record.get_absolute_url()}reopen/")
    assert pending() == ["s1"]


def test_a_form_that_fails_keeps_what_was_typed(server, client_as):
    record, officer = server.failure("yes"), client_as("compliance")
    page = officer.post(record.get_absolute_url(), {**ACCEPT, "label": "", "corrected_reply": "my words"})
    assert (page.status_code, "Choose what went wrong" in page.text, "my words" in page.text) == (
        422,
        True,
        True,
    )
    services.reject_failure(failure_id=record.pk, actor="user:other")
    page = officer.post(record.get_absolute_url(), {**ACCEPT, "corrected_reply": "my words"})
    assert ("already rejected" in page.text, "my words" in page.text, Draft.objects.count()) == (
        True,
        True,
        0,
    )


def test_the_case_is_made_from_the_messages_as_the_officer_left_them(server, client_as):
    record, officer = server.failure("I am Asha, a@example.com", "yes"), client_as("compliance")
    assert officer.get(record.get_absolute_url()).context["form"]["turn_1"].value() == "I am Asha, [EMAIL_1]"
    officer.post(record.get_absolute_url(), {**ACCEPT, "turn_1": "I am\r\n[EMAIL_1]", "turn_2": "yes"})
    case = cases_in(drafts.workspace(Draft.objects.get())[COHORT_FILE])[1]
    assert (case["input"], "customer_ref" in case) == (["I am\n[EMAIL_1]", "yes"], False)


def test_an_auditor_reads_on_the_record_and_decides_nothing(server, client_as):
    record, auditor = server.failure("yes <img src=x>", note="<script>x</script>"), client_as("auditor")
    page = auditor.get(record.get_absolute_url()).text
    assert "&lt;script&gt;x" in page
    assert not any(markup in page for markup in ("<script>x", "<img src=x", "Make it a test"))
    assert [(step.actor, step.session_id) for step in audited("failure_viewed")] == [("user:auditor", "s1")]
    assert auditor.post(record.get_absolute_url(), ACCEPT).status_code == 403
    assert client_as("compliance").post(record.get_absolute_url(), ACCEPT).status_code == 302


def test_support_flags_a_reply_from_its_conversation(server, client_as):
    server.talk("yes", "hello")
    url, support = f"/conversations/{conversation_id('s1')}/", client_as("support")
    assert f'action="{url}flag/"' in support.get(url).text
    assert "from 1 to 2" in support.post(f"{url}flag/", {"turn": 3}, follow=True).text
    page = support.post(f"{url}flag/", {"turn": 1, "note": "no link"}, follow=True).text
    record = FailureRecord.objects.get()
    assert (record.kind, record.turn, record.failure.note) == ("flag", 1, "no link")
    assert ("A colleague flagged" in page, record.get_absolute_url() in page) == (True, False)
    assert record.get_absolute_url() in client_as("compliance").get(url).text


def test_training_data_is_downloaded_masked_and_on_the_record(server, client_as):
    record, officer = server.failure("yes, a@example.com"), client_as("compliance")
    assert "nothing to export" in officer.post("/failures/export/", {"format": "sft"}, follow=True).text
    services.accept_failure(failure_id=record.pk, expect="links", corrected_reply="Sent.", actor="user:a")
    example = json.loads(officer.post("/failures/export/", {"format": "dpo", "redact": "on"}).content)
    assert (example["prompt"][-1]["content"], example["chosen"][0]["content"]) == ("yes, [EMAIL_1]", "Sent.")
    assert audited("dataset_exported")[-1].labels == {"format": "dpo", "examples": 1, "redacted": True}
