"""Schemathesis, with our own OpenAPI document, against a real `zolva serve`.

Random ids only ever meet a 404, so most cases have some of theirs replaced by ids of things that exist.
"""

import itertools
import json
import os
from datetime import UTC, datetime

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from jsonschema import Draft202012Validator
from schemathesis import GenerationMode
from schemathesis.checks import CHECKS, load_all_checks

from agents_app.engine.signing import signed_headers
from audit_app.privacy.erasure import MAX_REASON
from tests.support.bank import bank_files, write_files
from tests.support.loopback import Loopback, Reply
from tests.support.providers import MockProvider, call
from tests.support.server import Served
from zolva_base.permissions import Scope
from zolva_site.openapi import document

EXAMPLES = int(os.environ.get("ZOLVA_CONTRACT_EXAMPLES", "10"))
SECRET = "a-secret-of-this-test"
PROCEDURE = "name: greet\nwhen: The customer says hello\nsteps: [{ id: hello, say: Hello. }]\n"
CHECKED = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "negative_data_rejection",
]
OPERATIONS = {
    operation["operationId"]: (path, method)
    for path, operations in document()["paths"].items()
    for method, operation in operations.items()
}
#: Only a WhatsApp channel answers it, as the channels' own tests show.
NEVER_SUCCEEDS = {"confirm_channel"}

_numbers = itertools.count(1)


def respond(asked):
    said = asked.messages[-1]
    return {
        "person": call("handoff", to="human-escalation", reason="They asked."),
        "refund": call("refund", amount=50),
        "dues": call("get_dues"),
    }.get(said.content, "Hello")


class Gateway(Loopback):
    async def answer(self, request):
        return Reply(json={})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contract")
    hour = datetime.now(UTC).hour
    window = {
        "hours": "01:00-02:00" if 6 < hour < 18 else "12:00-13:00",
        "tz": "UTC",
        "applies_to": "outreach",
    }
    # The key is always sent. Who is refused is the subject of test_routes and test_asgi_routes.
    config = schemathesis.Config.from_dict({"generation": {"with-security-parameters": False}})
    with MockProvider(respond=respond) as provider, Gateway() as gateway:
        webhook = {"url": gateway.url, "secret": "${ENV:OUT}", "inbound_secret": "${ENV:IN}"}
        channels = {
            "channels": {"app": {"adapter": "webhook", **webhook}, "web": {"adapter": "webchat"}},
            "agents": {"support": ["app", "web"]},
        }
        files = bank_files(
            f'{{ provider: openai, name: m, base_url: "{provider.base_url}" }}',
            # Outreach waits, so that there is some to cancel.
            policy=json.dumps({"pre": [{"block_outside_window": window}]}),
            support="procedures: [procedures/greet.yaml]\nknowledge: [knowledge/]\n",
            files={
                "channels.json": json.dumps(channels),
                "procedures/greet.yaml": PROCEDURE,
                "knowledge/dues.md": "Dues are monthly.",
            },
        )
        env = {"OPENAI_API_KEY": provider.key, "IN": SECRET, "OUT": SECRET[::-1]}
        env["ZOLVA_RESUME_SECRET"] = SECRET
        with Served(write_files(folder / "bank", files), folder / "data", env) as served:
            served.token = served.key(*Scope)
            served.schema = schemathesis.openapi.from_url(f"{served.url}/api/v1/openapi.json", config=config)
            yield served
            assert '"ERROR"' not in served.output


def real_values(client, name):
    """A new customer with a conversation, a ticket, a failure and outreach, by the names that routes use."""
    customer, approval = f"customer-{next(_numbers)}", name in ("approve_ticket", "deny_ticket")
    who = {"session_id": customer, "customer_ref": customer}

    def post(path, **body):
        return client.post(f"/api/v1/{path}", json=body).raise_for_status().json()

    post("agents/support/messages", **who, text="dues")
    post("feedback", session_id=customer, signal="thumbs_down")
    ticket = post("agents/support/messages", **who, text="refund" if approval else "person")["ticket_id"]
    outreach = post("outreach", **who, agent="support", channel="app", text="A payment is due.")
    return who | {
        "agent": "support",
        "channel": "web" if name == "create_webchat_token" else "app",
        "ref": customer,
        "name": "greet",
        "article": "knowledge/dues.md",
        "query": "dues",
        "language": "en",
        "ticket_id": ticket,
        "id": outreach["id"],
        "turn_id": 1,
        "timezone": "Asia/Kolkata",
        "to": None,
        "choice": None,
        "since": "7d",
        "text": "dues",
    }


def invalid_parts(case):
    """Schemathesis judges a part again when it has been changed."""
    return {location for location, part in case.meta.components.items() if part.mode.is_negative}


def make_real(case, values, names):
    """An invalid case must stay invalid for its own reason, so a value that would mend it is left out."""
    invalid = invalid_parts(case)
    for part in (case.path_parameters, case.query, case.body):
        for name in part if isinstance(part, dict) else ():
            usable = name in values and type(part[name]) is type(values[name] or "") and part[name] != ""
            if usable and len(str(part[name])) <= 200 and name in names:
                generated, part[name] = part[name], values[name]
                if invalid_parts(case) != invalid:
                    part[name] = generated


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_route_keeps_its_contract_whatever_it_is_sent(server, name):
    path, method = OPERATIONS[name]
    operation, statuses = server.schema[path][method], set()
    load_all_checks()
    with server.client(server.token) as client:
        values = real_values(client, name)

    def sign(request):
        if operation.definition.raw["security"]:
            request.headers["Authorization"] = f"Bearer {server.token}"
        else:
            body = request.body.encode() if isinstance(request.body, str) else request.body or b""
            request.headers.update(signed_headers(SECRET, body))
        return request

    for mode in GenerationMode:

        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(
            operation.as_strategy(generation_mode=mode), st.sets(st.sampled_from(sorted(values)), max_size=3)
        )
        def attempt(case, left_random):
            make_real(case, values, set(values) - left_random)
            response = case.call(auth=sign, timeout=60)
            statuses.add(response.status_code)
            case.validate_response(response, checks=CHECKS.get_by_names(CHECKED))

        try:
            attempt()
        except (Unsatisfiable, schemathesis.core.control.SkipTest):
            assert mode is GenerationMode.NEGATIVE, "no valid request could be made"

    assert name in NEVER_SUCCEEDS or any(status < 300 for status in statuses), statuses


@pytest.mark.parametrize(
    "address",
    ["tickets?customer_ref=", "tickets?customer=c1", "tickets?overdue=yes", "failures?agent=a&agent=b"],
)
def test_a_filter_that_cannot_be_applied_is_refused_and_never_ignored(server, address):
    with server.client(server.token) as client:
        assert client.get(f"/api/v1/{address}").status_code == 400


@pytest.mark.parametrize("wrong", [{"resolution": 12}, {"needed": "no"}, {"handled_turn_id": "1"}])
def test_a_value_of_another_json_type_is_refused_and_never_converted(server, wrong):
    body = {"resolution": "Done", **wrong}
    with server.client(server.token) as client:
        ticket = real_values(client, "resolve_ticket")["ticket_id"]
        assert client.post(f"/api/v1/tickets/{ticket}/resolve", json=body).status_code == 400


def test_white_space_counts_towards_the_length_of_a_text(server):
    with server.client(server.token) as client:
        path = OPERATIONS["erase_customer"][0].format(ref="nobody")
        assert client.post(path, json={"reason": "Asked".ljust(MAX_REASON)}).status_code == 200
        refused = client.post(path, json={"reason": "Asked".ljust(MAX_REASON + 1)})
    assert refused.status_code == 400
    assert f"at most {MAX_REASON} characters" in refused.text


def test_a_gateway_may_number_its_chats_and_messages_as_the_document_says(server):
    operation = server.schema["/channels/{channel}/{agent}"]["post"]
    body = {"session_id": 41, "message_id": 7, "text": "dues"}
    assert all(Draft202012Validator(media.validation_schema).is_valid(body) for media in operation.body)
    sent = json.dumps(body).encode()
    with server.client(server.token) as client:
        headers = {"Content-Type": "application/json", **signed_headers(SECRET, sent)}
        assert client.post("/channels/app/support", content=sent, headers=headers).status_code == 202
