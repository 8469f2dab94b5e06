"""What a replica must share with the others before it may start."""

import pytest

from audit_app.engine.checkpoints import SigningKey
from tests.replicas.cluster import together, unique
from tests.support.services import free_port

pytestmark = pytest.mark.replicas

OTHER_SECRET = "another secret key that only this replica has"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ZOLVA_AUDIT_KEY", ""),
        ("ZOLVA_AUDIT_KEY", SigningKey.generate().secret_text()),
        ("ZOLVA_CHECKPOINT_DIR", ""),
        ("ZOLVA_SECRET_KEY", ""),
        ("ZOLVA_SECRET_KEY", OTHER_SECRET),
    ],
    ids=["no audit key", "another audit key", "its own sink", "no secret key", "another secret key"],
)
def test_a_replica_that_does_not_share_a_key_or_the_sink_refuses_to_start(cluster, name, value):
    odd = cluster.node(unique("odd"), {**cluster.env, name: value})
    with pytest.raises(AssertionError, match=name):
        odd.start()
    assert (odd.process.returncode, "Traceback" in odd.output) == (1, False)
    assert cluster.api(cluster.a, "audit/status").json()["state"] != "red"


def test_the_secret_key_can_be_rotated_one_replica_at_a_time(cluster):
    keys = {"ZOLVA_SECRET_KEY": OTHER_SECRET, "ZOLVA_SECRET_KEY_FALLBACKS": cluster.env["ZOLVA_SECRET_KEY"]}
    with cluster.node("rotated", cluster.env | keys) as rotated, cluster.chat(rotated, "c1", cluster.a):
        assert cluster.ready(rotated).is_success


def test_of_two_that_start_together_with_keys_of_their_own_at_most_one_serves(bank, postgres):
    env = {"DATABASE_URL": postgres.database()}

    def starts(name):
        try:
            return bank.node(name, env).start().running
        except AssertionError as refusal:
            assert "every replica" in str(refusal)
            return False

    assert not all(together(lambda: starts("a"), lambda: starts("b")))


def test_a_database_that_cannot_be_reached_is_named_as_the_cause(bank):
    node = bank.node("alone", {"DATABASE_URL": f"postgres://zolva:hunter2@127.0.0.1:{free_port()}/zolva"})
    with pytest.raises(AssertionError, match="Connection refused"):
        node.start()
    assert ("Traceback" in node.output, "hunter2" in node.output) == (False, False)
