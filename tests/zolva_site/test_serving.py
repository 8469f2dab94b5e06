"""A real `zolva serve`: its logs, metrics and use of threads."""

import asyncio
import json
import sqlite3
from contextlib import closing

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from agents_app.conversations.models import conversation_id
from tests.support.bank import bank_files, write_files
from tests.support.loopback import Reply
from tests.support.providers import MockProvider, call
from tests.support.server import Served, say, until

MARKER = "marker-4471"
MESSAGES = "/api/v1/agents/support/messages"
TOOLS = f'''
import time


@tool(timeout=0.2)
def hang() -> str:
    """Never returns."""
    time.sleep(3600)


@tool
async def stall() -> str:
    """Holds the event loop."""
    time.sleep(0.6)
    return "Done"

@tool
def leak() -> str:
    """Fails."""
    raise RuntimeError("{MARKER}")
'''


async def respond(asked):
    said = asked.messages[-1]
    if said.role == "tool":
        return "You owe 4,200."
    while said.content == "wait" and respond.holding:  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    return {
        "owe": call("get_dues"),
        "leak": call("leak"),
        "hang": call("hang"),
        "stall": call("stall"),
        "down": Reply(400, json={"error": {"message": MARKER}}),
        "promise": f"guaranteed {MARKER}",
    }.get(said.content.split()[0], "Hello")


@pytest.fixture(scope="module")
def provider():
    with MockProvider(respond=respond, key=f"sk-{MARKER}") as mock:
        yield mock


@pytest.fixture(scope="module")
def server(tmp_path_factory, provider):
    folder = tmp_path_factory.mktemp("serving")
    model = f'{{ provider: openai, name: m, base_url: "{provider.base_url}" }}'
    files = bank_files(model, policy="post:\n  - block_patterns: [guaranteed]\n")
    files["tools.py"] += TOOLS
    files["agents/support.yaml"] = files["agents/support.yaml"].replace(
        "[get_dues,", "[get_dues, leak, hang, stall,"
    )
    env = {"OPENAI_API_KEY": provider.key}
    with Served(write_files(folder / "bank", files), folder / "data", env) as served:
        served.token = served.key("chat", "read")
        yield served


def post(server, text, session):
    with server.client(server.token) as client:
        return client.post(
            MESSAGES, json={"session_id": session, "text": text, "customer_ref": MARKER}
        ).json()


def scrape(server):
    with server.client(server.token) as client:
        families = text_string_to_metric_families(client.get("/metrics").text)
    return {
        (s.name, *(s.labels[key] for key in sorted(s.labels))): s.value for f in families for s in f.samples
    }


def test_logs_are_json_name_their_turn_and_hold_no_secret_or_customer_text(server):
    statuses = [
        post(server, f"{word} {MARKER}", f"{word}-{MARKER}")["status"]
        for word in ("owe", "leak", "down", "promise")
    ]
    assert statuses == ["answered", "escalated", "escalated", "escalated"]
    with server.client(server.token) as client:
        client.get(f"/api/v1/sessions/{MARKER}")
        client.get(f"/conversations/?q={MARKER}", headers={"Host": MARKER})
        client.post("/login/", data={"username": MARKER, "password": MARKER})
    lines = [json.loads(line) for line in server.output.splitlines()[1:]]
    blocked = [
        line["message"]
        for line in lines
        if line.get("turn_id") == f"{conversation_id(f'promise-{MARKER}')}-1"
    ]
    assert blocked == ["Rule block_patterns of support blocked a response step", "A turn ended"]
    assert (MARKER in server.output, server.token in server.output) == (False, False)


def test_metrics_count_turns_tokens_and_verdicts_and_show_queues_and_the_chain(server):
    before = scrape(server)
    post(server, "owe", "metrics-1")
    post(server, "promise", "metrics-2")
    after = scrape(server)
    grown = {key: value - before.get(key, 0) for key, value in after.items()}
    assert grown["zolva_turns_total", "support", "answered"] == 1
    assert grown["zolva_turn_seconds_count", "support"] == 2
    assert grown["zolva_verdicts_total", "block_patterns", "block", "response"] == 1
    assert (
        grown["zolva_handovers_total", "support", "guardrail"] == grown["zolva_queue_length", "handover"] == 1
    )
    assert (
        grown["zolva_tokens_total", "support", "input"] > grown["zolva_tokens_total", "support", "output"] > 0
    )
    assert (after["zolva_chain_state", "green"], after[("zolva_release",)]) == (1, 1)
    assert httpx.get(f"{server.url}/metrics").status_code == 401


def test_metrics_show_refused_messages_stuck_tools_and_a_stalled_event_loop(server):
    before = scrape(server)
    assert (post(server, "hang", "hung")["status"], post(server, "stall", "stalled")["status"]) == (
        "escalated",
        "answered",
    )
    with server.client(server.token) as client:
        client.post(MESSAGES, json={"session_id": "no text"})
        client.post(MESSAGES, json={}, headers={"Authorization": "Bearer wrong"})
        client.post(MESSAGES, content=b" " * 1_000_001)
        client.post("/channels/none/support", json={})
        client.post("/api/v1/feedback", json={})
    after = scrape(server)
    grown = {key: value - before.get(key, 0) for key, value in after.items()}
    assert {key[1:]: value for key, value in grown.items() if key[0] == "zolva_messages_refused_total"} == {
        ("invalid", "api"): 1,
        ("unauthorized", "api"): 1,
        ("too_large", "api"): 1,
        ("not_found", "channel"): 1,
    }
    assert after["zolva_stuck_tools", "hang"] == 1
    assert grown[("zolva_loop_lag_seconds_count",)] > grown["zolva_loop_lag_seconds_bucket", "0.25"]
    assert ("zolva_job_running_seconds", "audit") in after


async def test_200_waiting_conversations_hold_no_thread_or_connection_each(server, provider):
    process, asked, respond.holding = psutil.Process(server.process.pid), len(provider.calls), True
    headers, limits = {"Authorization": f"Bearer {server.token}"}, httpx.Limits(max_connections=None)
    async with httpx.AsyncClient(base_url=server.url, headers=headers, limits=limits, timeout=120) as client:
        turns = asyncio.gather(*(say(client, "wait", f"crowd-{number}") for number in range(200)))
        await asyncio.to_thread(until, lambda: len(provider.calls) == asked + 200)
        threads = process.num_threads()
        # Each connection to SQLite has the write-ahead log open.
        connections = sum(file.path.endswith("zolva.sqlite3-wal") for file in process.open_files())
        respond.holding = False
        assert {answer.json()["status"] for answer in await turns} == {"answered"}
    assert threads < 20
    assert 0 < connections <= 8


def test_expired_sign_ins_are_deleted(tmp_path):
    served = Served(
        write_files(tmp_path / "bank", bank_files("{ provider: openai, name: m }")),
        tmp_path / "data",
        {"OPENAI_API_KEY": "unused"},
    )
    served.key("read")  # Any command migrates.
    with closing(sqlite3.connect(tmp_path / "data" / "zolva.sqlite3", isolation_level=None)) as db:
        rows = [("old", "2001-01-01 00:00:00"), ("live", "2999-01-01 00:00:00")]
        db.executemany("INSERT INTO django_session VALUES (?, '', ?)", rows)
        with served:
            until(lambda: db.execute("SELECT count(*) FROM django_session").fetchone() != (2,))
        assert db.execute("SELECT session_key FROM django_session").fetchall() == [("live",)]
