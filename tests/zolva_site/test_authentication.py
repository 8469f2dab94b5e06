"""Turn routes, DRF routes and /metrics treat an API key alike."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from agents_app.server import endpoint
from tests.support.bank import bank_files
from tests.support.desk import Model
from tests.support.server import db, publish, running, say
from zolva_site import keys

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def key(api_key, tmp_path):
    publish(bank_files(), tmp_path, adapter=Model())
    return api_key("chat", "read", name="app")


@pytest.fixture
def clock(monkeypatch):
    """The time by which a looked-up key is remembered."""
    clock = SimpleNamespace(now=time.monotonic())
    monkeypatch.setattr(endpoint, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def revoke():
    keys.revoke_key(key=keys.keys_named("app")[0], actor="system")


async def on_each_kind_of_route(client, headers=None):
    return [
        await client.post("/api/v1/feedback", json={}, headers=headers),
        await client.get("/api/v1/agents", headers=headers),
        await client.get("/metrics", headers=headers),
    ]


async def test_a_burst_of_messages_on_a_revoked_key_is_refused_whole(key, clock):
    async with running(key, jobs=False) as client:
        assert (await say(client, "hi")).status_code == 200
        await db(revoke)
        clock.now += 10
        burst = await asyncio.gather(*(say(client, "hi", f"s{number}") for number in range(10)))
        others = await on_each_kind_of_route(client)
    assert [answer.status_code for answer in (*burst, *others)] == [401] * 13


async def test_a_burst_on_a_good_key_shares_one_lookup(key, clock, monkeypatch):
    looked_up, find = [], keys.find_key
    monkeypatch.setattr(keys, "find_key", lambda token: looked_up.append(token) or find(token))
    async with running(key, jobs=False) as client:
        burst = await asyncio.gather(*(say(client, "hi", f"s{number}") for number in range(10)))
    assert ([answer.status_code for answer in burst], looked_up) == ([200] * 10, [key])


@pytest.mark.parametrize(
    ("header", "status"),
    [("", 401), ("Basic {desk}", 401), ("Bearer zk_wrong", 401), ("bearer  {desk} ", 403)],
)
async def test_every_kind_of_route_refuses_in_the_same_words(key, api_key, header, status):
    desk = await db(lambda: api_key("desk"))
    async with running(jobs=False) as client:
        answers = await on_each_kind_of_route(client, {"Authorization": header.format(desk=desk)})
    assert [answer.status_code for answer in answers] == [status] * 3
    assert len({answer.text.replace("`chat`", "`read`") for answer in answers}) == 1
    assert {answer.headers.get("WWW-Authenticate") for answer in answers} == {
        "Bearer" if status == 401 else None
    }


async def test_every_kind_of_route_draws_on_one_rate(key, monkeypatch):
    from zolva_base import ratelimit

    limiter = ratelimit.RateLimiter(1, burst=3, clock=lambda: 0)
    monkeypatch.setattr(ratelimit, "_shared", lambda rate: limiter)
    async with running(key, jobs=False) as client:
        within, over = await on_each_kind_of_route(client), await on_each_kind_of_route(client)
    assert [answer.status_code for answer in within] == [400, 200, 200]
    assert {(answer.status_code, answer.headers["Retry-After"]) for answer in over} == {(429, "1")}
    assert len({answer.text for answer in over}) == 1
