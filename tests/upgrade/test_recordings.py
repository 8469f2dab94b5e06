"""What each released version stored must open, whole, in this one."""

import json

import pytest

from tests.examples.conftest import ROOT
from tests.support.server import Served
from tests.upgrade.record import RECORDINGS, row_counts, unpack

FOUND = sorted(RECORDINGS.glob("*.tar.xz"))


def within(old, new):
    """`new`, less any keys that `old` did not have."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: within(old[key], value) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [within(*pair) for pair in zip(old, new, strict=True)]
    return new


def test_there_is_a_recording():
    assert FOUND


@pytest.mark.parametrize("recording", FOUND, ids=lambda path: path.name)
def test_it_opens_whole_carries_on_and_still_verifies(recording, tmp_path):
    data = unpack(recording, tmp_path / "data")
    expected = json.loads((data / "expected.json").read_text())

    server = Served(ROOT, data)
    key = server.key("chat", "desk", "read")  # Any command migrates.
    rows = row_counts(data / "zolva.sqlite3")
    assert {table: count for table, count in expected["rows"].items() if rows.get(table, 0) < count} == {}

    with server, server.client(key) as client:
        answers = {route: client.get(route).json() for route in expected["answers"]}
        assert within(expected["answers"], answers) == expected["answers"]
        [ticket, *_] = [
            t for t in client.get("/api/v1/tickets?status=open").json()["results"] if t["kind"] == "handover"
        ]
        client.post(f"/api/v1/tickets/{ticket['id']}/resolve", json={"resolution": "Done"}).raise_for_status()
        message = {"session_id": ticket["session_id"], "text": "What do I owe?"}
        answer = client.post("/api/v1/agents/collections-agent/messages", json=message).json()
        assert (answer["status"], answer["turn_id"] > 1) == ("answered", True)
        assert client.get("/api/v1/audit/status").json()["state"] == "green"
    verified = server.cli("audit", "verify")
    assert verified.returncode == 0, verified.stdout + verified.stderr
