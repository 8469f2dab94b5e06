"""A burst gets one reply, whichever replicas receive it and even if they are killed during the pause."""

import json

import pytest

from tests.replicas.cluster import END_WAITS, Cluster, unique
from tests.support.server import until

pytestmark = pytest.mark.replicas

#: The provider is sent consecutive messages as one, which the model repeats.
REPLY = "Heard hi\n\nmy card\n\nis lost, message 1."


class WaitingCluster(Cluster):
    def files(self):
        files = super().files()
        declared = json.loads(files["channels.yaml"])
        declared["channels"]["app"]["burst_seconds"] = 30
        return {**files, "channels.yaml": json.dumps(declared)}


@pytest.fixture(scope="module")
def _cluster(tmp_path_factory, postgres, redis):
    with WaitingCluster(tmp_path_factory.mktemp("cluster"), postgres, redis) as made:
        yield made


def write_at_both(cluster, session):
    for node, text in [(cluster.a, "hi"), (cluster.b, "my card"), (cluster.a, "is lost")]:
        assert cluster.webhook(node, session, text).status_code == 202
    parked = "SELECT 1 FROM conversations_conversation WHERE progress = 'waiting' AND turns = 3"
    until(lambda: cluster.sql(parked))


def end_the_pause(cluster):
    assert cluster.sql(f"{END_WAITS} RETURNING 1")
    cluster.settle()


def test_messages_that_reach_different_replicas_get_one_reply(cluster):
    session = unique("split")
    write_at_both(cluster, session)
    end_the_pause(cluster)
    assert cluster.delivered(session) == [REPLY]


def test_a_burst_is_answered_though_both_replicas_are_killed_during_the_pause(cluster):
    session = unique("killed")
    write_at_both(cluster, session)
    cluster.a.kill()
    cluster.b.kill()
    end_the_pause(cluster)
    assert cluster.delivered(session) == [REPLY]
    assert cluster.sql("SELECT 1 FROM desk_ticket") == []
    cluster.assert_one_gapless_chain()
