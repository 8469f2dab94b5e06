"""Two replicas and a worker behave as one server."""

import json
import re
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import partial
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from tests.replicas.cluster import PASSWORD, hears, shows, together, unique
from tests.support.bank import write_files
from tests.support.server import until

pytestmark = pytest.mark.replicas

NEW_KEY = "/settings/keys/new/"


def either(cluster, number):
    return (cluster.a, cluster.b)[number % 2]


def test_a_simultaneous_first_start_migrates_once_and_imports_one_release(cluster):
    assert cluster.sql("SELECT app, name FROM django_migrations GROUP BY 1, 2 HAVING count(*) > 1") == []
    assert cluster.sql("SELECT number FROM releases_publication WHERE how = 'first_start'") == [(1,)]
    for node in (cluster.a, cluster.b):
        assert cluster.ready(node).status_code == 200
    assert not [node.output for node in (cluster.a, cluster.b, cluster.worker) if '"error"' in node.output]


def test_messages_that_reach_different_replicas_run_one_at_a_time_in_the_order_stored(cluster):
    session = unique("order")
    texts = [f"wait {session} {number}" for number in range(8)]
    with cluster.held():
        for number, text in enumerate(texts):
            assert cluster.webhook(either(cluster, number), session, text).status_code == 202
        until(lambda: cluster.asked(texts[0]))
        assert not any(map(cluster.asked, texts[1:]))
    cluster.settle()
    assert cluster.delivered(session) == [f"Heard {text}, message {n}." for n, text in enumerate(texts, 1)]


def test_a_reply_reaches_the_caller_on_one_replica_when_the_turn_ran_on_the_other(cluster):
    session = unique("across")
    with cluster.held() as pool:
        pool.submit(cluster.say, cluster.a, session, f"wait {session}")
        until(lambda: cluster.asked(f"wait {session}"))
        second = pool.submit(cluster.say, cluster.b, session, "second")
        until(lambda: "second" in cluster.transcript(cluster.a, session))
    assert second.result().json()["reply"] == "Heard second, message 2."


def test_an_idempotency_key_sent_to_both_replicas_runs_one_turn(cluster):
    def to_both(amount):
        send = (partial(cluster.say, either(cluster, n), f"pay{amount}", f"pay {amount}") for n in range(4))
        return together(*(partial(each, key=f"key{amount}") for each in send))

    amounts = range(100, 110)
    for amount, answers in zip(amounts, together(*(partial(to_both, n) for n in amounts)), strict=True):
        assert {(answer.status_code, answer.text) for answer in answers} == {(200, answers[0].text)}
        assert (answers[0].json()["reply"], cluster.runs("pay", amount)) == ("Done.", 1)
    assert cluster.say(cluster.b, "pay100", "pay 999", key="key100").status_code == 409


def test_a_webhook_sent_to_both_replicas_gets_one_reply_and_its_ticket_is_delivered_once(cluster):
    sessions = [unique("once") for _ in range(10)]
    posts = [partial(cluster.webhook, either(cluster, n), s, "hardship") for s in sessions for n in range(2)]
    assert {answer.status_code for answer in together(*posts)} == {202}
    cluster.settle()
    told = Counter(r.json["session_id"] for r in cluster.gateway.requests if r.path == "/tickets")
    assert {(len(cluster.delivered(session)), told[f"app:{session}"]) for session in sessions} == {(1, 1)}


def test_an_approval_pressed_on_both_replicas_runs_the_tool_once(cluster):
    ticket = cluster.say(cluster.a, unique("approve"), "refund 50").json()["ticket_id"]
    presses = [partial(cluster.api, either(cluster, n), f"tickets/{ticket}/approve", {}) for n in range(2)]
    assert sorted(answer.status_code for answer in together(*presses)) == [200, 409]
    cluster.settle()
    assert cluster.runs("refund", 50) == 1


def token_on(browser, path):
    return re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(path).text)[1]


def test_a_form_sent_to_two_replicas_at_once_makes_one_key_and_both_show_it(cluster):
    a, b = cluster.a, cluster.b
    a.cli("user", "create", "root", "--role", "admin", "--password-stdin", input=PASSWORD)
    with httpx.Client(base_url=a.url, timeout=90) as browser:
        form = {"username": "root", "password": PASSWORD}
        browser.post("/login/", data={**form, "csrfmiddlewaretoken": token_on(browser, "/login/")})
        form = {"name": "app", "scopes": "chat", "csrfmiddlewaretoken": token_on(browser, NEW_KEY)}
        pages = together(
            *(lambda node=node: browser.post(node.url + NEW_KEY, data=form) for node in (a, b, a, b))
        )
    assert len({re.search(r'id="token">([^<]+)', page.text)[1] for page in pages}) == 1
    assert cluster.sql("SELECT count(*) FROM zolva_site_apikey WHERE name = 'app'") == [(1,)]


def test_the_contact_cap_is_shared(cluster):
    customer = unique("capped")

    def contact(number):
        body = {"agent": "support", "channel": "app", "customer_ref": customer, "text": "Please call us."}
        return cluster.api(
            either(cluster, number), "outreach", {**body, "session_id": f"{customer}-{number}"}
        )

    answers = together(*(partial(contact, number) for number in range(12)))
    assert Counter(answer.json()["status"] for answer in answers) == {"queued": 3, "refused": 9}
    cluster.settle()
    assert sum(len(cluster.delivered(f"{customer}-{number}")) for number in range(12)) == 3


def test_the_desk_and_the_web_chat_are_live_across_replicas(cluster):
    """The member of staff signed in at A and watches B. The customer's token is B's, and they chat at A."""
    customer = unique("chat")
    with (
        cluster.desk(cluster.b, cluster.cookie) as desk,
        cluster.chat(cluster.a, customer, cluster.b) as chat,
    ):
        before = hears(desk, bool)
        chat.send(json.dumps({"type": "message", "id": "1", "text": "hardship"}))
        hears(desk, lambda stamps: stamps["queue"] != before["queue"])
        [ticket] = cluster.tickets(cluster.b, f"web:{customer}")
        assert cluster.api(cluster.b, f"tickets/{ticket['id']}/reply", {"text": "I am here."}).is_success
        hears(chat, shows("I am here."))


def test_a_release_reaches_every_replica_within_five_seconds(cluster, tmp_path):
    files = {**cluster.files(), "agents/support.md": "You are the second edition.\n"}
    published = cluster.worker.cli("config", "import", str(write_files(tmp_path, files)), "--publish")
    assert published.returncode == 0, published.stderr
    [(at,)] = cluster.sql("SELECT at FROM releases_publication WHERE number = 2")
    time.sleep(max(0, (at + timedelta(seconds=5) - datetime.now(UTC)).total_seconds()))
    for node in (cluster.a, cluster.b):
        assert cluster.say(node, unique("release"), "hello").status_code == 200
        assert "second edition" in cluster.model.calls[-1].system


def test_200_waiting_conversations_hold_at_most_eight_connections_on_each_replica(cluster):
    def connections(node):
        sockets = psutil.Process(node.process.pid).net_connections("tcp")
        return sum(bool(each.raddr) and each.raddr.port == urlsplit(cluster.url).port for each in sockets)

    together(*(partial(cluster.api, cluster.a, "tickets") for _ in range(16)))
    with cluster.held() as pool:
        turns = [pool.submit(cluster.say, cluster.a, unique("crowd"), "wait crowd") for _ in range(200)]
        until(lambda: cluster.asked("wait crowd") == 200, 90)
        assert {0 < connections(node) <= 8 for node in (cluster.a, cluster.b, cluster.worker)} == {True}
    assert {turn.result().json()["status"] for turn in turns} == {"answered"}


@pytest.mark.parametrize("bad", ["\x00", "\ud800"], ids=["NUL", "lone surrogate"])
def test_what_postgresql_cannot_store_is_cleaned_or_refused_in_every_field(cluster, bad):
    session, odd = unique("odd"), f"a{bad}b"
    ticket = cluster.say(cluster.a, session, "hardship").json()["ticket_id"]
    fresh = {"session_id": unique("odd"), "customer_ref": "c1"}
    reach = {**fresh, "agent": "support", "channel": "app"}
    bodies = {
        "agents/support/messages": {**fresh, "text": "hello", "timezone": "UTC"},
        "feedback": {"session_id": session, "signal": "thumbs_down", "note": "wrong"},
        "outreach": {**reach, "text": "Please call us."},
        "webchat/tokens": {**reach, "channel": "web"},
        f"tickets/{ticket}/reply": {"text": "hello"},
        f"tickets/{ticket}/resolve": {"resolution": "done"},
    }
    answers = {
        (path, name): cluster.api(cluster.b, path, {**body, name: odd})
        for path, body in bodies.items()
        for name in body
    }
    for name in ("session_id", "customer_ref", "message_id", "note", odd):
        answers["webhook", name] = cluster.webhook(cluster.b, unique("odd"), "hello", **{name: odd})
    answers["webhook", "text"] = cluster.webhook(cluster.b, unique("odd"), odd, message_id="1")
    for path in ("sessions/a%00b", "sessions/a%ED%A0%80b", "tickets/a%00b", "tickets?session_id=a%00b"):
        answers[path, ""] = cluster.api(cluster.b, path)
    assert {where: got.text for where, got in answers.items() if got.status_code >= 500} == {}
    assert all(got.json()["detail"] for got in answers.values() if not got.is_success)
    cluster.settle()


def test_busy_conversations_that_both_replicas_write_to_never_deadlock(cluster):
    """Each replica renews its leases, counts contacts and stores messages for the other's conversations."""
    sessions = [unique("busy") for _ in range(24)]
    seen, until_then = len(cluster.postgres.log), time.monotonic() + 13

    def converse(number, session):
        said = 0
        while time.monotonic() < until_then:
            said += 1
            assert cluster.say(either(cluster, number), session, f"hi {said}").json()["status"] == "answered"
        return said

    said = together(*(partial(converse, n, session) for session in sessions for n in range(4)))
    stored = "SELECT sum(turns) FROM conversations_conversation WHERE session_id = ANY(%s)"
    assert cluster.sql(stored, [sessions]) == [(sum(said),)]
    assert "deadlock detected" not in cluster.postgres.log[seen:]


def test_a_commit_that_loses_two_deadlocks_running_is_made_all_the_same(cluster):
    cluster.sql("""
        CREATE SEQUENCE tries;
        CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('tries') <= 2 THEN RAISE deadlock_detected; END IF;
            RETURN NULL;
        END $$;
        CREATE TRIGGER lose BEFORE INSERT ON conversations_entry EXECUTE FUNCTION lose()""")
    assert cluster.say(cluster.a, unique("victim"), "hello").json()["reply"] == "Heard hello, message 1."


def test_all_of_that_is_one_gapless_chain(cluster):
    together(*(partial(cluster.say, either(cluster, n), unique("chain"), "hello") for n in range(20)))
    cluster.assert_one_gapless_chain()
    until(lambda: cluster.api(cluster.b, "audit/status").json()["state"] == "green")
