"""What programs read from Zolva, found by running it: `--json` fields, error codes and metrics.

It runs on the first release's recorded database, so that the same lists have entries each time.
"""

import json
import socket
import sqlite3
from contextlib import closing
from http.client import HTTPResponse

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.examples.conftest import ROOT
from tests.support.bank import write_files
from tests.support.hostile import hostile_files
from tests.support.knowledge import knowledge_files
from tests.support.server import Served, until
from tests.upgrade.record import RECORDINGS, unpack

MESSAGES = "/api/v1/agents/collections-agent/messages"
ENV = {
    "ZOLVA_KEY_RATE": "3",
    "ZOLVA_LIMIT_BODY_BYTES": "5000",
    "ZOLVA_LIMIT_BODY_SECONDS": "3",
    "ZOLVA_RESUME_SECRET": "a-secret-for-this-test",
}
_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}


def observe(scratch):
    """A flat map from a path, such as `json > zolva user list > [] > name`, to facts about it."""
    data = unpack(RECORDINGS / "0.1.0.tar.xz", scratch / "data")
    server = Served(ROOT, data, ENV)
    keys = {"all": server.key("chat", "desk", "read", "privacy"), "read": server.key("read")}
    server.cli("audit", "hold", "--customer", "c8", "--reason", "A dispute").check_returncode()
    with server:
        with server.client(keys["all"]) as client:
            found = dict(_errors(client, keys)) | dict(_metrics(client))
            found |= dict(_database_fault(client, data / "zolva.sqlite3"))
        found |= dict(_malformed_requests(server))
        server.stop()
    for command, output in _commands(server, scratch, data):
        found |= dict(_fields(f"json > zolva {command}", output))
    return found


def _fields(path, value):
    """Null has no type, so that it may stand where a value was recorded."""
    yield path, {}
    if value is not None:
        yield f"{path} > is {_TYPES[type(value)]}", {}
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _fields(f"{path} > {name}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(f"{path} > []", inner)


def _commands(server, scratch, data):
    def run(command, *arguments):
        ended = server.cli(*command.split(), *map(str, arguments), "--json")
        assert ended.stdout, f"zolva {command}: {ended.stderr}"
        return command, json.loads(ended.stdout)

    released, broken = scratch / "released", scratch / "broken"
    server.cli("config", "export", str(released)).check_returncode()
    server.env["ZOLVA_WORKSPACE"] = str(ROOT)
    with (released / "agents" / "support.md").open("a") as instructions:
        instructions.write("- Be brief.\n")
    (broken / "agents").mkdir(parents=True)
    (broken / "agents" / "a.yaml").write_text("name: a\nmodle: x\n")

    yield run("validate", ROOT)
    yield run("validate", broken)
    yield run("doctor", ROOT)
    yield run("user list")
    yield run("apikey list")
    yield run("config status", released)
    yield run("config import", released)
    yield run("eval", ROOT / "evals" / "hardship", "--agents", ROOT, "--out", scratch / "evals.json")
    yield run("synthetics", ROOT, "--out", scratch / "synthetics.json")
    unguarded = write_files(scratch / "unguarded", hostile_files("send_money", "close_account"))
    yield run("eval --hostile", unguarded)
    yield from _knowledge_commands(run, scratch)
    yield run("triage")
    yield run("export-dataset", scratch / "train.jsonl")
    # With a short window every recorded conversation is settled, so the answer does not change with the date.
    yield run("scorecard", "--until", "2026-12-26", "--recontact-days", "1")
    yield run("compliance", "--days", "36500")
    yield run("audit holds")
    yield run("audit retention", "--dry-run")
    yield run("audit evidence", scratch / "pack.zip", "--customer", "c7")
    yield run("audit erase", "--customer", "c7")
    yield run("audit checkpoint")
    yield run("audit verify")
    _damage(data / "zolva.sqlite3")
    yield run("audit verify")
    yield run("audit acknowledge", "--reason", "A test")


def _knowledge_commands(run, scratch):
    bank = write_files(scratch / "help", knowledge_files())
    documents = {
        "wire-fees.md": "A wire costs $30.",
        "cards.md": "---\ntags: []\n---\nCards are free.",
        "a.css": "",
    }
    options = ("--into", bank, "--audience", "customers", "--dry-run")
    yield run("knowledge import", write_files(scratch / "documents", documents), *options, "--prune")
    yield run("knowledge import", write_files(scratch / "documents", {"a.doc": ""}), *options)
    yield run("knowledge search", bank, "wire")


def _damage(database):
    with closing(sqlite3.connect(database)) as connection, connection:
        triggers = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'audit_payload'"
        for (name,) in connection.execute(triggers).fetchall():
            connection.execute(f'DROP TRIGGER "{name}"')
        connection.execute("UPDATE audit_payload SET body = '{}' WHERE seq = 1")


def _patiently(client, method, url, **options):
    """The key's rate is set low, to provoke a 429 once. Every other request waits that out."""
    [response] = until(
        lambda: [r for r in [client.request(method, url, **options)] if r.status_code != 429], 30
    )
    return response


def _problem(cause, status, body):
    return f"error > {cause}", {"status": status, "code": body["code"]}


def _errors(client, keys):
    hello = {"session_id": "s1", "customer_ref": "c1", "text": "What do I owe?"}
    once = {"Idempotency-Key": "k1"}
    _patiently(client, "POST", MESSAGES, json=hello, headers=once).raise_for_status()
    person = {"session_id": "s2", "text": "I want to talk to a human"}
    ticket = "/api/v1/tickets/" + _patiently(client, "POST", MESSAGES, json=person).json()["ticket_id"]
    _patiently(client, "POST", f"{ticket}/resolve", json={"resolution": "Done"}).raise_for_status()

    as_json = {"Content-Type": "application/json"}
    requests = {
        "another customer's session": ("POST", MESSAGES, {"json": {**hello, "customer_ref": "c2"}}),
        "a reused Idempotency-Key": ("POST", MESSAGES, {"json": {**hello, "text": "No"}, "headers": once}),
        "an unknown agent": ("POST", "/api/v1/agents/nobody/messages", {"json": hello}),
        "an unknown session": ("GET", "/api/v1/sessions/nothing", {}),
        "an unknown route": ("GET", "/api/v1/nothing", {}),
        "a NUL in the address": ("GET", "/api/v1/tickets?status=%00", {}),
        "a resolved ticket": ("POST", f"{ticket}/reply", {"json": {"text": "Hello"}}),
        "a legal hold": ("POST", "/api/v1/customers/c8/erase", {"json": {}}),
        "an agent that is not on the channel": ("POST", "/channels/sms-demo/support-agent", {"json": {}}),
        "no signature": ("POST", "/sessions/collections-agent/resume", {"json": {}}),
    }
    # Turns and the other routes are served by different code.
    for route, url in {"a turn": MESSAGES, "the desk": "/api/v1/tickets/take-over"}.items():
        faults = {
            "a wrong key": {"json": {}, "headers": {"Authorization": "Bearer wrong"}},
            "a key without the scope": {"json": {}, "headers": {"Authorization": f"Bearer {keys['read']}"}},
            "a missing field": {"json": {}},
            "broken JSON": {"content": "{", "headers": as_json},
            "a form": {"data": {"text": "Hello"}},
            "a large body": {"json": {"text": "x" * 6000}},
        }
        requests |= {f"{route} > {fault}": ("POST", url, options) for fault, options in faults.items()}
        requests[f"{route} > a wrong method"] = ("DELETE", url, {})
    for cause, (method, url, options) in requests.items():
        response = _patiently(client, method, url, **options)
        yield _problem(cause, response.status_code, response.json())
    answers = (client.post(MESSAGES, json={}) for _ in range(500))
    refused = next(response for response in answers if response.status_code != 400)
    yield _problem("too many requests", refused.status_code, refused.json())


def _malformed_requests(server):
    address = ("127.0.0.1", httpx.URL(server.url).port)

    def answer(cause, request):
        with socket.create_connection(address, timeout=30) as connection:
            connection.sendall(request)
            response = HTTPResponse(connection)
            response.begin()
            return _problem(cause, response.status, json.load(response))

    start = f"POST {MESSAGES} HTTP/1.1\r\nHost: localhost\r\n".encode()
    yield answer("a slow body", start + b"Content-Length: 9\r\n\r\n{")
    yield answer("long headers", start + b"X-Long: " + b"x" * 20_000 + b"\r\n\r\n")


def _database_fault(client, database):
    """Without its table of tickets, the server cannot list them."""
    with closing(sqlite3.connect(database, timeout=30, isolation_level=None)) as connection:
        connection.execute("ALTER TABLE desk_ticket RENAME TO hidden")
        response = _patiently(client, "GET", "/api/v1/tickets")
        connection.execute("ALTER TABLE hidden RENAME TO desk_ticket")
    yield _problem("a database fault", response.status_code, response.json())


def _metrics(client):
    text = _patiently(client, "GET", "/metrics").raise_for_status().text
    for family in text_string_to_metric_families(text):
        if family.name.startswith("zolva_"):
            yield f"metric > {family.name}", {"type": family.type}
            for sample in family.samples:
                path = f"metric > {family.name} > {sample.name}"
                yield path, {}
                yield from ((f"{path} > {label}", {}) for label in sample.labels)
