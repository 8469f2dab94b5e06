import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agents_app.conversations.links import conversation_url
from audit_app.engine.steps import Step
from audit_app.privacy.erasure import erase
from audit_app.services import record
from tests.support.accounts import signed_in
from tests.support.actions import DISPUTE, action_files
from tests.support.bank import calls
from tests.support.browser import in_a_thread
from tests.support.served_actions import PAY, START, ServedBank, provide, record_run, words_of

pytestmark = pytest.mark.django_db(transaction=True)

FUNNEL = "procedures/card-dispute/funnel"


@pytest.fixture
def bank(tmp_path):
    return ServedBank(tmp_path)


def figures(answer):
    """Each step's `reached`, and the reasons for which any run stopped there."""
    return {
        step["id"]: (step["reached"], {why: n for why, n in step["stopped"].items() if n})
        for step in answer["steps"]
    }


def test_each_run_counts_once_at_each_step_and_every_figure_lists_its_conversations(bank):
    bank.say("T1", START, provide("T1"), session="completed")
    bank.say("no, the other", provide("T2"), session="completed")
    bank.say("yes", session="completed")
    bank.say("T1", START, provide("T1"), session="declined")
    bank.say("no", "Very well.", session="declined")
    bank.say("T0", START, provide("T0"), session="too-late")
    bank.say("never mind", START, calls("leave_procedure", reason="No need"), "Fine.", session="left")
    bank.say("help", START, "Which?", session="running")
    bank.say("help", START, "Which?", session="taken")
    bank.take_over("taken")

    expected = {
        "which": (6, {"left": 1, "handed_over": 1, "running": 1}),
        "check": (3, {}),
        "file": (2, {"declined": 1}),
        "done": (1, {"completed": 1}),
        "too_late": (1, {"handed_over": 1}),
    }
    answer = bank.get(FUNNEL)
    assert (answer["runs"], figures(answer)) == (6, expected)
    bank.say("hello?", session="taken")  # This turn records the end that the takeover already counted.
    assert figures(bank.get(FUNNEL)) == expected

    officer = signed_in("auditor")
    page = officer.get("/procedures/card-dispute/").text
    assert "Handed over 33.3% 2 of 6" in words_of(page) and "2 reached · 1 stopped" in page
    assert "5 16.7% 1 of 6 runs" in words_of(officer.get("/procedures/").text)
    table = page.partition('id="funnel-table"')[2]
    links = re.findall(r'href="(/procedures/card-dispute/runs/[^"]+)">(\d+)<', table)
    assert len(links) == 11
    for url, count in links:
        assert officer.get(unescape(url)).text.count('class="row-link"') == int(count), url
    declined = officer.get("/procedures/card-dispute/runs/?step=file&figure=declined").text
    assert f"{conversation_url('declined')}#turn-1" in declined


def test_a_quiet_run_is_abandoned_and_counts_in_the_period_in_which_it_began(bank):
    record_run("fresh", "which", ago=timedelta(hours=23))
    record_run("quiet", "which", ago=timedelta(hours=25))
    record_run("ended-as-idle", "which", ago=timedelta(days=3), event="left", cause="idle")
    record_run("old", "which", "check", "which", "check", ago=timedelta(days=40), agent="other")

    assert figures(bank.get(FUNNEL, since="30d"))["which"] == (3, {"abandoned": 2, "running": 1})
    long_ago = (timezone.now() - timedelta(days=35)).date()
    for query in {"until": long_ago}, {"agent": "other"}:
        old = figures(bank.get(FUNNEL, **query))
        assert (old["which"], old["check"]) == ((1, {}), (1, {"abandoned": 1}))
    listed = words_of(bank.page("/procedures/card-dispute/runs/?figure=abandoned"))
    assert "quiet" in listed and "ended-as-idle" in listed and "fresh" not in listed


def test_a_run_that_waits_for_staff_is_not_abandoned_but_one_beside_an_approval_is(bank, monkeypatch):
    by_staff = DISPUTE.replace("confirm: customer", "confirm: human")
    bank.release(action_files(procedure=by_staff, policy="tools:\n  - require_approval: [list_payees]\n"))
    bank.say("T1", START, provide("T1"), session="waits")
    bank.say("payees?", START, calls("list_payees"), session="beside")
    later = timezone.now() + timedelta(days=2)
    monkeypatch.setattr(timezone, "now", lambda: later)

    found = figures(bank.get(FUNNEL))

    assert (found["which"][1], found["file"][1]) == ({"abandoned": 1}, {"running": 1})


def test_a_removed_step_and_an_erased_customer_are_still_counted(bank):
    record_run("r1", "which", "old_step", event="restarted")
    erase(customer_ref="c-r1", reason="asked", actor="user:ana")

    removed = bank.get(FUNNEL)["steps"][-1]

    assert (removed["id"], removed["removed"], removed["stopped"]["restarted"]) == ("old_step", True, 1)
    assert "old_step Removed 1 reached" in words_of(bank.page("/procedures/card-dispute/"))
    listed = bank.page("/procedures/card-dispute/runs/?step=old_step")
    assert "Erased" in listed and "row-link" not in listed


def test_writers_on_separate_connections_lose_no_count(bank):
    def write(number):
        in_a_thread(lambda: record_run(f"r{number}", "which", "check", event="left"))

    with ThreadPoolExecutor(4) as writers:
        list(writers.map(write, range(8)))

    found = figures(bank.get(FUNNEL))
    assert (found["which"], found["check"]) == ((8, {}), (8, {"left": 8}))


def test_the_pages_make_as_many_queries_for_many_runs_as_for_one(bank):
    officer = signed_in("compliance")

    def queries():
        with CaptureQueriesContext(connection) as seen:
            for path in "", "card-dispute/", "card-dispute/runs/":
                officer.get(f"/procedures/{path}")
        return len(seen)

    record_run("r0", "which")
    queries()
    few = queries()
    for number in range(1, 12):
        record_run(f"r{number}", "which", "check", ago=timedelta(days=number))
    assert queries() == few


def test_rows_about_no_procedure_cost_no_query(bank):
    with CaptureQueriesContext(connection) as seen:
        record(Step("handover", "s1", "support", labels={"reason": "agent_request"}))
        record(Step("procedure", "s1", "support", {"a bank's own": "step"}))
    assert [query for query in seen if "procedures_" in query["sql"]] == []
    assert bank.say("pay", PAY) and bank.get(FUNNEL)["runs"] == 0
    assert "No runs in this period" in bank.page("/procedures/card-dispute/")


def test_a_filter_that_cannot_be_read_is_refused(bank, api_client):
    client = api_client("read")
    for query in "since=soon", "since=99999999d", "until=x", "agnet=a", "since=2026-02-02&until=2026-02-01":
        assert client.get(f"/api/v1/{FUNNEL}?{query}").status_code == 400, query
    assert client.get("/api/v1/procedures/unknown/funnel").status_code == 404
    for path in "?since=soon", "?since=dates&first=x", "runs/?step=(", "runs/?figure=x":
        assert 'class="alert danger"' in bank.page(f"/procedures/card-dispute/{path}"), path
