"""`choices` in the REST API's answers, and `choice` in its requests."""

import jsonschema
import pytest

from tests.support.actions import action_files
from tests.support.bank import calls, ran
from tests.support.channel_apis import Echo
from tests.support.server import publish, running, say

PAID = ["send_money c1 Ann 50"]


@pytest.fixture
def key(transactional_db, tmp_path, api_key):
    model = Echo()
    model.script.append(calls("send_money", recipient="Ann", amount=50))
    publish(action_files(), tmp_path, adapter=model)
    return api_key("chat", "read")


@pytest.fixture
async def client(key):
    async with running(key, jobs=False) as made:
        yield made


async def post(client, key=None, **body):
    body = {"session_id": "s1", "customer_ref": "c1", **body}
    headers = {"Idempotency-Key": key} if key else {}
    return await client.post("/api/v1/agents/support/messages", json=body, headers=headers)


@pytest.mark.parametrize(
    ("button", "text", "stored", "made"),
    [
        (0, {}, "Yes, confirm", PAID),
        (0, {"text": None}, "Yes, confirm", PAID),
        (0, {"text": "Pay"}, "Pay", PAID),
        (1, {"text": "yes"}, "yes", []),
    ],
)
async def test_the_choice_decides_with_or_without_a_text(client, tmp_path, button, text, stored, made):
    asked = (await say(client, "Pay Ann 50")).json()
    answer = (await post(client, choice=asked["choices"][button]["id"], **text)).json()
    messages = (await client.get("/api/v1/sessions/s1")).json()["messages"]
    assert (answer["status"], "choices" in answer) == ("answered", False)
    assert (messages[2]["text"], ran(tmp_path)) == (stored, made)


async def test_a_repeated_request_gets_the_same_choices_and_a_repeated_press_the_same_reply(client, tmp_path):
    asked = (await say(client, "Pay Ann 50", key="k1")).json()
    assert (await say(client, "Pay Ann 50", key="k1")).json() == asked
    yes, no = (choice["id"] for choice in asked["choices"])
    first, again = [(await post(client, "k2", choice=yes)).json() for _ in range(2)]
    assert (again, ran(tmp_path)) == (first, PAID)
    assert (await post(client, "k2", choice=no)).status_code == 409


async def test_a_request_needs_a_text_or_a_choice_and_an_unknown_choice_is_no_yes(client, tmp_path):
    await say(client, "Pay Ann 50")
    for body in ({}, {"choice": ""}, {"choice": 1}, {"choice": "x" * 201}, {"text": " ", "choice": None}):
        assert (await post(client, **body)).status_code == 400
    answer = (await post(client, text="yes", choice=f"yes-{'0' * 32}")).json()
    assert ("no longer open" in answer["reply"], ran(tmp_path)) == (True, [])


async def test_a_label_in_place_of_an_id_is_refused_and_the_question_stays_open(client, tmp_path):
    yes = (await say(client, "Pay Ann 50")).json()["choices"][0]
    refused = await post(client, choice=yes["label"])
    assert (refused.status_code, "must be the id" in refused.json()["detail"]) == (400, True)
    await post(client, choice=yes["id"])
    assert ran(tmp_path) == PAID


async def test_the_openapi_document_and_the_metrics_know_of_confirmations(client):
    asked = (await say(client, "Pay Ann 50")).json()
    paths = (await client.get("/api/v1/openapi.json")).json()["paths"]
    operation = paths["/api/v1/agents/{agent}/messages"]["post"]
    jsonschema.validate(asked, operation["responses"]["200"]["content"]["application/json"]["schema"])
    for route in (operation, paths["/channels/{channel}/{agent}"]["post"]):
        request = route["requestBody"]["content"]["application/json"]["schema"]
        assert ("choice" in request["properties"], request["required"]) == (True, ["session_id"])
    metrics = (await client.get("/metrics")).text
    assert 'zolva_turns_total{agent="support",status="awaiting_confirmation"}' in metrics
