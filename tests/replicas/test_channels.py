"""Sign-outs and failing gateways are shared by two replicas and a worker."""

import asyncio
from functools import partial

import pytest
from websockets.exceptions import ConnectionClosed

from tests.replicas.cluster import hears, together, unique
from tests.support.loopback import Reply
from tests.support.server import until

pytestmark = pytest.mark.replicas


def test_a_sign_out_at_one_replica_closes_the_socket_at_another(cluster):
    customer = unique("leaving")
    with cluster.chat(cluster.a, customer, cluster.a) as chat:
        assert cluster.api(cluster.b, "webchat/sign-out", {"customer_ref": customer}).status_code == 204
        with pytest.raises(ConnectionClosed) as closed:
            hears(chat, lambda frame: False)
    assert closed.value.rcvd.code == 4410
    with cluster.chat(cluster.a, customer, cluster.b):
        pass


def test_a_failing_gateway_gets_one_request_at_a_time_from_all_replicas_and_then_every_reply(cluster):
    at_once, answering = [], set()

    async def unavailable(request):
        answering.add(id(request))
        at_once.append(len(answering))
        await asyncio.sleep(0.2)
        answering.remove(id(request))
        return Reply(503)

    cluster.gateway.handler = unavailable
    sessions = [unique("waiting") for _ in range(12)]
    for text in ("one", "two"):
        nodes = [cluster.a, cluster.b] * 6
        together(*(partial(cluster.webhook, *each, text) for each in zip(nodes, sessions, strict=True)))
    until(lambda: cluster.sql("SELECT 1 FROM outbox_outage"))
    # Attempts that began before the outage are over by the time that four more have come, each alone.
    enough = max(len(at_once) + 4, 13)
    until(lambda: len(at_once) >= enough and at_once[-4:] == [1] * 4)
    assert cluster.sql("SELECT count(*) FROM outbox_delivery WHERE state = 'sending'")[0][0] <= 1

    cluster.gateway.handler, refused = None, len(at_once)
    cluster.settle()
    for session in sessions:
        assert cluster.delivered(session)[-2:] == ["Heard one, message 1.", "Heard two, message 2."]
    assert len(cluster.gateway.requests) - len(at_once) == 24
    assert (len(at_once) <= refused + 1, "deadlock" in cluster.postgres.log) == (True, False)
