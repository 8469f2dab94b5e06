"""A gateway that is down, or that refuses some recipients, over real HTTP."""

import asyncio
from collections import Counter

from django.db import transaction

from agents_app.conversations.models import Conversation, conversation_id
from agents_app.outbox import dispatch, services
from tests.support.accounts import signed_in
from tests.support.loopback import Reply
from tests.support.server import db, eventually


@transaction.atomic
def put(customers, texts=("a",), channel="app"):
    """Staff replies, which no rule holds back."""
    for customer in customers:
        session_id = f"{channel}:{customer}"
        conversation, _ = Conversation.objects.get_or_create(
            pk=conversation_id(session_id), session_id=session_id, channel=channel, agent="support"
        )
        for text in texts:
            payload = {"text": text, "part": 1, "source": "staff"}
            services.enqueue(conversation, kind="channel", destination=channel, payload=payload)


def refuse(gateway, recipients=None, reply=None):
    """The gateway answers 503, to everyone by default. Returns a function that mends it."""
    working = gateway.handler

    def handle(request):
        is_refused = recipients is None or request.json["session_id"] in recipients
        return (reply or Reply(503)) if is_refused else working(request)

    gateway.handler = handle
    return lambda: setattr(gateway, "handler", working)


async def outage(world, monkeypatch, customers=20, texts=("a",), reply=None):
    monkeypatch.setattr(dispatch, "AT_ONCE", 5)
    mend = refuse(world.gateway, reply=reply)
    await db(lambda: put(range(customers), texts))
    await dispatch.flush()
    return mend


def screen(path):
    return db(lambda: signed_in("admin").get(path).text)


async def test_three_replicas_send_one_probe_at_a_time_and_the_backlog_then_leaves_in_order(
    world, monkeypatch
):
    world.stop_clock()
    mend = await outage(world, monkeypatch, texts=("a", "b"))
    replicas = [dispatch.Dispatcher() for _ in range(3)]
    assert len(world.gateway.requests) == 5
    for probes in range(1, 4):
        world.pass_time(seconds=1)
        await asyncio.gather(*(replica.flush() for replica in replicas))
        assert len(world.gateway.requests) == 5 + probes
    mend()
    world.pass_time(seconds=1)
    await asyncio.gather(*(replica.flush() for replica in replicas))
    for customer in range(20):
        assert [text for to, text in world.gateway.sent if to == str(customer)] == ["a", "b"]
    assert (len(world.gateway.requests), await world.tickets()) == (8 + 40, [])


async def test_no_second_probe_starts_while_one_hangs_until_its_replica_is_taken_for_dead(world, monkeypatch):
    world.stop_clock()
    await outage(world, monkeypatch)
    world.gateway.script(Reply(503, delay=60))
    world.pass_time(seconds=1)
    await dispatch.tick()
    await world.gateway.received(6)
    for seconds, requests in [(10, 6), (60, 7)]:
        world.pass_time(seconds=seconds)
        await dispatch.Dispatcher().flush()
        assert len(world.gateway.requests) == requests
    monkeypatch.setattr(dispatch, "DRAIN_SECONDS", 0)
    await dispatch.drain()


async def test_other_channels_go_on_and_the_screens_say_what_is_failing(world, monkeypatch):
    mend = await outage(world, monkeypatch)
    await world.sms("hello")
    await world.settle()
    assert world.twilio.texts == ["echo hello"]
    deliveries = await screen("/settings/deliveries/?show=waiting")
    for words in ("Sending to app is failing", "20 messages are waiting", "answered 503", "to recover"):
        assert words in deliveries
    assert "Sending is failing" in await screen("/settings/channels/")
    assert "Sending to app is failing" in await screen("/")
    mend()
    await world.settle(minutes=1)
    assert "is failing" not in await screen("/settings/deliveries/")


async def test_one_bad_recipient_holds_up_nobody(world):
    world.stop_clock()
    refuse(world.gateway, {"bad"})
    await db(lambda: put(["bad"], "abcdef"))
    for _ in range(7):
        await world.settle(seconds=60)
    await db(lambda: put(range(3)))
    await dispatch.flush()
    assert len(world.gateway.sent) == 3


async def test_many_bad_recipients_delay_a_good_one_by_one_probe_at_most(world, monkeypatch):
    world.stop_clock()
    monkeypatch.setattr(dispatch, "AT_ONCE", 5)
    refuse(world.gateway, {str(number) for number in range(20)})
    await db(lambda: put(range(20)))
    await dispatch.flush()
    await db(lambda: put(["good"]))
    await world.settle(seconds=1)
    assert world.gateway.sent == [("good", "a")]


async def test_the_gateways_retry_after_spaces_the_probes(world, monkeypatch):
    world.stop_clock()
    await outage(world, monkeypatch, reply=Reply(429, headers={"Retry-After": "30"}))
    for seconds, requests in [(29, 5), (1, 6), (29, 6)]:
        await world.settle(seconds=seconds)
        assert len(world.gateway.requests) == requests


async def test_messages_that_were_never_tried_still_reach_a_person_in_time(world, monkeypatch):
    world.stop_clock()
    await outage(world, monkeypatch, customers=8, reply=Reply(500))
    world.pass_time(minutes=14)
    await dispatch.expire()
    assert await world.tickets() == []
    await db(lambda: put(["later"]))
    world.pass_time(minutes=1)
    await dispatch.expire()
    assert Counter(await world.states()) == {"unknown": 5, "failed": 3, "pending": 1}
    assert [ticket.reason for ticket in await world.tickets()] == ["delivery_failed"] * 8


async def test_the_server_drains_the_backlog_by_itself(live):
    mend = refuse(live.gateway)
    await db(lambda: put(range(8)))
    await live.gateway.received(8)
    mend()

    async def all_sent():
        return await live.states() == ["sent"] * 8

    await eventually(all_sent)
