"""Every process reaches PostgreSQL through a real PgBouncer in transaction mode."""

import signal
from contextlib import ExitStack
from functools import partial

import psycopg
import pytest

from tests.replicas.cluster import Cluster, together, unique
from tests.support.server import until
from tests.support.services import PgBouncer, query

pytestmark = pytest.mark.replicas

ADVISORY_LOCKS = """SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid)
                    WHERE locktype = 'advisory' AND state = 'idle' AND datname = current_database()"""
OTHER_SECRET = {"ZOLVA_SECRET_KEY": "another secret key that only this replica has"}


@pytest.fixture(scope="module")
def pooler(postgres):
    with PgBouncer(postgres) as server:
        yield server


@pytest.fixture(scope="module")
def _cluster(tmp_path_factory, postgres, redis, pooler):
    """Its processes start together on an empty database, so they contend for the migration lock."""
    with Cluster(tmp_path_factory.mktemp("pooled"), postgres, redis) as made:
        query(made.url, f"ALTER DATABASE {made.url.rpartition('/')[2]} SET timezone = 'Asia/Kolkata'")
        pooled = pooler.through(made.url)
        for env in (made.env, made.a.env, made.worker.env):
            env["DATABASE_URL"] = pooled
        made.b.env["DATABASE_URL"] = f"{pooled}?options=%20"
        yield made


def test_turns_signing_and_erasure_work_and_leave_nothing_in_any_session(cluster):
    sessions = [unique("pooled") for _ in range(12)]
    nodes = (cluster.a, cluster.b)
    answers = together(*(partial(cluster.say, nodes[n % 2], s, f"pay {n}") for n, s in enumerate(sessions)))
    assert {answer.json()["reply"] for answer in answers} == {"Done."}
    assert [cluster.runs("pay", number) for number in range(12)] == [1] * 12
    signed = together(*(partial(node.cli, "audit", "checkpoint") for node in nodes))
    assert [done.returncode for done in signed] == [0, 0], [done.stderr for done in signed]
    assert cluster.http.get(f"{cluster.b.url}/conversations/?q=pay", headers=cluster.cookie).is_success
    with cluster.a.client(cluster.a.key("privacy")) as client:
        erased = client.post(f"/api/v1/customers/c-{sessions[0]}/erase", json={})
    assert (erased.status_code, erased.json().get("files_compacted")) == (200, True), erased.text
    cluster.assert_one_gapless_chain()

    assert cluster.sql(ADVISORY_LOCKS) == []
    left = """SELECT current_setting('lock_timeout'), current_setting('idle_in_transaction_session_timeout'),
                     (SELECT count(*) FROM pg_cursors WHERE name <> ''),
                     (SELECT count(*) FROM pg_prepared_statements)"""
    with ExitStack() as stack:  # Open transactions take every one of the pooler's connections.
        clients = [stack.enter_context(psycopg.connect(cluster.env["DATABASE_URL"])) for _ in range(6)]
        assert {client.execute(left).fetchone() for client in clients} == {("0", "0", 0, 0)}
    assert [node.output for node in (*nodes, cluster.worker) if '"ERROR"' in node.output] == []


def test_a_replica_that_freezes_under_the_chains_lock_still_loses_it(cluster):
    with psycopg.connect(cluster.url) as blocker:
        blocker.execute("LOCK audit_payload IN EXCLUSIVE MODE")
        assert cluster.webhook(cluster.a, unique("frozen"), "hello").status_code == 202
        blocked = "SELECT 1 FROM pg_stat_activity WHERE %s = ANY(pg_blocking_pids(pid))"
        until(lambda: cluster.sql(blocked, [blocker.info.backend_pid]))
        cluster.a.freeze()
    try:
        assert cluster.say(cluster.b, unique("meanwhile"), "hello").json()["status"] == "answered"
    finally:
        cluster.a.process.send_signal(signal.SIGCONT)


def test_a_backup_and_a_restore_go_through_it(cluster, pooler, tmp_path):
    assert cluster.say(cluster.a, unique("kept"), "hello").is_success
    taken = cluster.worker.cli("backup", str(file := tmp_path / "backup.zip"))
    assert taken.returncode == 0, taken.stderr
    empty = cluster.postgres.database()
    own = {"DATABASE_URL": pooler.through(empty), "ZOLVA_CHECKPOINT_DIR": str(tmp_path / "checkpoints")}
    restored = cluster.node(unique("restored"), cluster.env | own).cli("restore", str(file))
    assert restored.returncode == 0, restored.stdout + restored.stderr
    assert query(empty, "SELECT 1 FROM conversations_turn") and not query(empty, ADVISORY_LOCKS)


def test_another_secret_key_is_refused_while_the_others_run_and_taken_once_they_have_stopped(cluster):
    odd = cluster.node(unique("odd"), cluster.env | OTHER_SECRET)
    with pytest.raises(AssertionError, match="ZOLVA_SECRET_KEY"):
        odd.start()
    assert together(cluster.a.stop, cluster.b.stop, cluster.worker.stop) == [0, 0, 0]
    with odd:
        assert cluster.say(odd, unique("new"), "hello").json()["status"] == "answered"
