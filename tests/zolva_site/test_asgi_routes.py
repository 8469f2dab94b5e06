"""Walks every route that Channels' router serves beside Django: plain endpoints and sockets."""

import json
import re

import pytest
from asgiref.testing import ApplicationCommunicator
from django.urls import URLResolver, get_resolver

from agents_app.engine.signing import signed_headers
from agents_app.server.endpoint import Endpoint
from tests.support.accounts import signed_in
from tests.support.bank import bank_files
from tests.support.server import publish, running
from zolva.bridge.fake import FakeAdapter
from zolva_base.permissions import Scope
from zolva_site.asgi import application
from zolva_site.openapi import document
from zolva_site.roles import PERMISSIONS

# Written out apart from the code that enforces it. Adding to these tables is a security decision.
KEYED = {
    "api/v1/agents/<str:agent>/messages": "chat",
    "api/v1/feedback": "chat",
    "api/v1/outreach": "chat",
    "api/v1/webchat/sign-out": "chat",
    "api/v1/webchat/tokens": "chat",
}
SIGNED = {"channels/<str:channel>/<str:agent>", "sessions/<str:agent>/resume"}
#: The roles whose sign-in is enough to be told anything.
SOCKETS = {"ws/desk/": {"support", "compliance", "admin"}, "ws/chat/v1": set()}

SECRET = "a-secret-of-this-test"
CHANNELS = """channels:
  app: { adapter: webhook, url: "http://127.0.0.1/send", secret: "${ENV:OUT}", inbound_secret: "${ENV:IN}" }
agents: { support: [app] }
"""


def mounted(protocol):
    *routes, _fallback = application.application_mapping[protocol].routes
    return {str(route.pattern): route.callback for route in routes}


def url(pattern):
    return "/" + pattern.replace("<str:agent>", "support").replace("<str:channel>", "app")


@pytest.fixture
def callers(transactional_db, api_key, tmp_path, monkeypatch):
    """Headers by name: a stranger, each role's sign-in, and a key of each scope."""
    for name, value in {"IN": SECRET, "OUT": SECRET[::-1], "ZOLVA_RESUME_SECRET": SECRET}.items():
        monkeypatch.setenv(name, value)
    publish(bank_files(files={"channels.yaml": CHANNELS}), tmp_path, adapter=FakeAdapter(script=[]))
    sessions = {str(role): signed_in(role).cookies["zolva_session"].value for role in PERMISSIONS}
    return {
        "stranger": {},
        **{role: {"cookie": f"zolva_session={session}"} for role, session in sessions.items()},
        **{str(scope): {"authorization": f"Bearer {api_key(scope)}"} for scope in Scope},
    }


def test_the_tables_name_every_route():
    endpoints = mounted("http")
    assert all(isinstance(endpoint, Endpoint) for endpoint in endpoints.values())
    assert {name: one.required_scope for name, one in endpoints.items()} == KEYED | dict.fromkeys(SIGNED)
    assert set(mounted("websocket")) == set(SOCKETS)


@pytest.mark.parametrize("pattern", KEYED)
async def test_an_endpoint_takes_a_key_of_its_scope_and_nothing_else(callers, pattern):
    async with running(jobs=False) as client:
        given = {
            name: (await client.post(url(pattern), json={}, headers=headers)).status_code
            for name, headers in callers.items()
        }
    refused = {name: 403 if name in set(Scope) else 401 for name in callers}
    assert given == refused | {KEYED[pattern]: 400}


@pytest.mark.parametrize("pattern", sorted(SIGNED))
async def test_a_signed_endpoint_takes_its_signature_and_nothing_else(callers, pattern):
    tried = [*callers.values(), signed_headers("another secret", b"{}"), signed_headers(SECRET, b"{}")]
    async with running(jobs=False) as client:
        given = [(await client.post(url(pattern), content=b"{}", headers=one)).status_code for one in tried]
    assert given == [401] * (len(tried) - 1) + [400]


async def is_told_anything(path, headers):
    headers = {"host": "localhost", "origin": "http://localhost", **headers}
    scope = {"type": "websocket", "path": path, "query_string": b""}
    encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
    line = ApplicationCommunicator(application, {**scope, "headers": encoded})
    await line.send_input({"type": "websocket.connect"})
    told = False
    if (await line.receive_output(20))["type"] == "websocket.accept":
        token = headers.get("authorization", "").removeprefix("Bearer ")
        await line.send_input(
            {"type": "websocket.receive", "text": json.dumps({"type": "auth", "token": token})}
        )
        told = json.loads((await line.receive_output(20))["text"]).get("type") != "error"
    await line.send_input({"type": "websocket.disconnect", "code": 1000})
    await line.wait(20)
    return told


@pytest.mark.parametrize(("pattern", "roles"), [*SOCKETS.items(), ("ws/unknown", set()), ("desk/", set())])
async def test_a_socket_speaks_to_its_roles_and_nobody_else(callers, pattern, roles):
    async with running():
        assert {name for name, one in callers.items() if await is_told_anything(url(pattern), one)} == roles


def test_the_openapi_document_lists_every_route_for_programs_with_its_scope():
    served = {}

    def walk(patterns, prefix):
        for entry in patterns:
            pattern = prefix + str(entry.pattern)
            if isinstance(entry, URLResolver):
                walk(entry.url_patterns, pattern)
            elif view := getattr(entry.callback, "cls", None):
                methods = (name for name in ("get", "post", "put", "patch", "delete") if hasattr(view, name))
                served.update({(pattern, method): view.required_scope for method in methods})
            elif pattern.startswith("api/") or pattern in ("healthz", "readyz"):
                served[pattern, "get"] = None

    walk(get_resolver().url_patterns, "")
    for pattern, endpoint in mounted("http").items():
        served.update({(pattern, method.lower()): endpoint.required_scope for method in endpoint.methods})
    described = {
        (path, method): next((way["apiKey"][0] for way in operation["security"]), None)
        for path, operations in document()["paths"].items()
        for method, operation in operations.items()
    }
    assert described == {
        ("/" + re.sub(r"<\w+:(\w+)>", r"{\1}", pattern), method): scope
        for (pattern, method), scope in served.items()
    }
