"""A replica, the database or Redis goes away. Nothing acknowledged is lost, and no tool runs twice."""

import json
import signal
from functools import partial

import psycopg
import pytest

from tests.replicas.cluster import hears, shows, together, unique
from tests.support.loopback import Reply
from tests.support.server import until

pytestmark = pytest.mark.replicas


def reasons(cluster, node, session):
    return [ticket["reason"] for ticket in cluster.tickets(node, session)]


def test_a_killed_replicas_work_goes_to_a_person_and_its_payment_is_not_repeated(cluster):
    paying, thinking = unique("paying"), unique("thinking")
    with cluster.held() as pool:
        pool.submit(cluster.say, cluster.a, paying, "pay 71", "pay-71")
        for text in (f"wait {thinking}", "are you there"):
            assert cluster.webhook(cluster.a, thinking, text).status_code == 202
        until(lambda: cluster.runs("pay", 71) and cluster.asked(f"wait {thinking}"))
        cluster.a.kill()
    assert cluster.say(cluster.b, unique("meanwhile"), "hello").json()["status"] == "answered"
    assert cluster.say(cluster.b, paying, "pay 71", "pay-71").json()["status"] == "escalated"
    cluster.settle()
    assert (reasons(cluster, cluster.b, paying), cluster.runs("pay", 71)) == (["tool_outcome_unknown"], 1)
    assert reasons(cluster, cluster.b, f"app:{thinking}") == ["interrupted"]
    assert cluster.transcript(cluster.b, f"app:{thinking}", "user") == [f"wait {thinking}", "are you there"]
    assert cluster.delivered(thinking)
    assert cluster.model.rejected == []


def test_a_replica_that_freezes_under_the_chains_lock_holds_the_others_up_only_briefly(cluster):
    """When it wakes, its turn has been given to a person, and it runs no tool."""
    session = unique("frozen")
    with psycopg.connect(cluster.url) as blocker:
        blocker.execute("LOCK audit_payload IN EXCLUSIVE MODE")
        assert cluster.webhook(cluster.a, session, "pay 72").status_code == 202
        blocked = "SELECT 1 FROM pg_stat_activity WHERE %s = ANY(pg_blocking_pids(pid))"
        until(lambda: cluster.sql(blocked, [blocker.info.backend_pid]))
        cluster.a.freeze()
    try:
        assert cluster.say(cluster.b, unique("meanwhile"), "hello").json()["status"] == "answered"
        assert until(lambda: reasons(cluster, cluster.b, f"app:{session}")) == ["interrupted"]
    finally:
        cluster.a.process.send_signal(signal.SIGCONT)
    assert cluster.say(cluster.a, unique("awake"), "hello").json()["status"] == "answered"
    cluster.settle()
    assert (cluster.runs("pay", 72), len(cluster.delivered(session))) == (0, 1)


def test_turns_under_way_ride_out_a_crash_and_restart_of_the_database(cluster):
    paying, thinking = unique("paying"), unique("thinking")
    together(*(partial(cluster.api, node, "tickets") for node in (cluster.a, cluster.b) for _ in range(16)))
    with cluster.held() as pool:
        payment = pool.submit(cluster.say, cluster.a, paying, "pay 73")
        assert cluster.webhook(cluster.b, thinking, f"wait {thinking}").status_code == 202
        until(lambda: cluster.runs("pay", 73) and cluster.asked(f"wait {thinking}"))
        cluster.postgres.stop("immediate")
    until(lambda: cluster.ready(cluster.a).status_code == 503)
    assert not payment.done()
    cluster.postgres.start()
    assert (payment.result().json().get("reply"), cluster.runs("pay", 73)) == ("Done.", 1)
    cluster.settle()
    assert cluster.delivered(thinking) == [f"Heard wait {thinking}, message 1."]
    for node in (cluster.a, cluster.b):
        assert {cluster.api(node, "tickets").status_code for _ in range(10)} == {200}
        assert cluster.say(node, unique("after"), "hello").json()["status"] == "answered"


def test_while_the_database_is_away_callers_get_503_and_afterwards_the_turn_is_a_ticket(cluster):
    paying = unique("paying")
    with cluster.held() as pool:
        payment = pool.submit(cluster.say, cluster.a, paying, "pay 74", "pay-74")
        until(lambda: cluster.runs("pay", 74))
        cluster.postgres.stop("fast")
    for node in (cluster.a, cluster.b):
        assert cluster.ready(node).json() == {"status": "unavailable", "failing": "database"}
        assert cluster.http.get(f"{node.url}/healthz").status_code == 200
    calls = [partial(cluster.say, cluster.b, unique("refused"), "pay 75") for _ in range(30)]
    calls += [partial(cluster.webhook, cluster.a, unique("refused"), "pay 75") for _ in range(30)]
    calls += [partial(cluster.api, cluster.b, "tickets"), payment.result]
    assert {(got.status_code, "retry-after" in got.headers) for got in together(*calls)} == {(503, True)}

    cluster.postgres.start()
    until(lambda: cluster.ready(cluster.a).is_success and cluster.ready(cluster.b).is_success)
    cluster.settle()
    assert cluster.say(cluster.b, paying, "pay 74", "pay-74").json()["status"] == "escalated"
    assert reasons(cluster, cluster.a, paying) == ["tool_outcome_unknown"]
    assert (cluster.runs("pay", 74), cluster.runs("pay", 75)) == (1, 0)
    assert cluster.worker.running


def test_while_the_database_is_frozen_probes_answer_and_callers_get_503(cluster):
    """The requests' time-outs are far shorter than a turn's, and the database stays frozen throughout."""
    session = unique("frozen")
    with cluster.node(unique("hasty"), {**cluster.env, "ZOLVA_DATABASE_SECONDS": "4"}) as node:
        assert cluster.say(node, unique("before"), "hello").json()["status"] == "answered"
        with cluster.postgres.frozen():
            calls = [partial(cluster.api, node, "tickets") for _ in range(40)]
            calls += [partial(cluster.say, node, session, "pay 77", "pay-77")]
            calls += [partial(cluster.webhook, node, unique("refused"), "hello")]
            probes = [
                partial(cluster.http.get, f"{node.url}/healthz", timeout=10),
                partial(cluster.ready, node),
            ]
            *answers, alive, ready = together(*calls, *probes)
        assert {(got.status_code, "retry-after" in got.headers) for got in answers} == {(503, True)}
        assert (alive.status_code, ready.json()) == (200, {"status": "unavailable", "failing": "database"})
        until(lambda: cluster.ready(node).is_success)
        assert cluster.say(cluster.b, session, "pay 77", "pay-77").json()["reply"] == "Done."
        cluster.settle()
    assert (cluster.runs("pay", 77), cluster.transcript(cluster.b, session, "user")) == (1, ["pay 77"])


def test_a_replica_whose_database_has_a_full_disk_is_not_ready_and_says_why_once(cluster):
    """Triggers raise the error of a full disk, for a new turn and for a new table."""
    fail = "LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'"
    seen = len(cluster.a.output)
    cluster.sql(f"""
        CREATE SCHEMA disk;
        CREATE FUNCTION disk.no_row() RETURNS trigger {fail};
        CREATE FUNCTION disk.no_table() RETURNS event_trigger {fail};
        CREATE TRIGGER no_row BEFORE INSERT ON conversations_turn EXECUTE FUNCTION disk.no_row();
        CREATE EVENT TRIGGER no_table ON ddl_command_end WHEN TAG IN ('CREATE TABLE')
            EXECUTE FUNCTION disk.no_table()""")
    try:
        assert {cluster.say(cluster.a, unique("full"), "hello").status_code for _ in range(10)} == {503}
        assert {cluster.ready(cluster.a).json().get("failing") for _ in range(3)} == {"storage"}
    finally:
        cluster.sql("DROP SCHEMA disk CASCADE")
    until(lambda: cluster.ready(cluster.a).is_success)
    assert cluster.say(cluster.a, unique("room"), "hello").json()["status"] == "answered"
    logged = cluster.a.output[seen:]
    assert (logged.count("Its disk is full"), "OperationalError" in logged) == (1, False)
    assert not cluster.sql("SELECT 1 FROM pg_tables WHERE tablename LIKE 'zolva_trial%'")


def test_without_redis_turns_deliveries_the_desk_and_the_web_chat_go_on(cluster):
    early, late = unique("early"), unique("late")

    def hand_over_and_reply(chat, customer, desk, stamps):
        chat.send(json.dumps({"type": "message", "id": "1", "text": "hardship"}))
        stamps = hears(desk, lambda now: now["queue"] != stamps["queue"])
        [ticket] = until(lambda: cluster.tickets(cluster.b, f"web:{customer}"))
        assert cluster.api(cluster.b, f"tickets/{ticket['id']}/reply", {"text": "I am here."}).is_success
        hears(chat, shows("I am here."))
        return ticket, stamps

    with cluster.desk(cluster.b, cluster.cookie) as desk, cluster.chat(cluster.a, early, cluster.a) as chat:
        stamps = hears(desk, bool)
        cluster.redis.stop()
        ticket, stamps = hand_over_and_reply(chat, early, desk, stamps)
        with cluster.chat(cluster.a, late, cluster.a) as opened_meanwhile:
            hand_over_and_reply(opened_meanwhile, late, desk, stamps)
        assert cluster.webhook(cluster.a, late, "hello").status_code == 202
        assert until(lambda: cluster.delivered(late)) == ["Heard hello, message 1."]
        assert cluster.ready(cluster.a).is_success
        cluster.redis.start()
        assert cluster.api(cluster.b, f"tickets/{ticket['id']}/reply", {"text": "Still here."}).is_success
        hears(chat, shows("Still here."))


def test_a_draining_replica_is_not_ready_and_lets_its_turn_end(cluster):
    session = unique("drain")
    with cluster.held() as pool:
        turn = pool.submit(cluster.say, cluster.a, session, "pay 76")
        until(lambda: cluster.runs("pay", 76))
        cluster.a.process.terminate()
        until(lambda: cluster.ready(cluster.a).status_code == 503)
        assert cluster.ready(cluster.a).json()["failing"] == "draining"
        assert cluster.say(cluster.a, unique("refused"), "hello").status_code == 503
        assert cluster.ready(cluster.b).is_success
    assert (turn.result().json()["reply"], cluster.a.process.wait(60)) == ("Done.", 0)


def test_a_worker_whose_clock_is_a_minute_fast_takes_no_live_turn_or_delivery(cluster):
    session, sending = unique("skew"), unique("skew")
    cluster.worker.kill()
    cluster.worker.skew = 60
    try:
        cluster.worker.start()
        with cluster.held() as pool:
            turn = pool.submit(cluster.say, cluster.a, session, f"wait {session}")
            until(lambda: cluster.asked(f"wait {session}"))
            cluster.gateway.script(Reply(delay=3))
            cluster.webhook(cluster.b, sending, "hello")
            until(lambda: cluster.delivered(sending))
            until(lambda: not cluster.sql("SELECT 1 FROM outbox_delivery WHERE due_at IS NOT NULL"))
        assert (turn.result().json().get("status"), len(cluster.delivered(sending))) == ("answered", 1)
        assert "clock" in cluster.worker.output
    finally:
        cluster.worker.kill()
        cluster.worker.skew = 0


def test_after_all_of_that_the_chain_is_gapless_and_verifies(cluster):
    assert cluster.say(cluster.a, unique("chain"), "hello").is_success
    cluster.assert_one_gapless_chain()
    until(lambda: cluster.api(cluster.b, "audit/status").json()["state"] == "green")
