import asyncio
import subprocess
import sys

import pytest

from agents_app.engine.channels import FakeChannel
from tests.support.bank import bank_files, calls, ran, says, write_files
from tests.support.channel_apis import PHONE_NUMBER_ID, SECRETS, Echo, Gateway, WhatsAppApi, zolva_signed
from tests.support.loopback import Reply
from zolva import (
    BLOCKED_MESSAGE,
    AgentApp,
    AuditLog,
    ChannelError,
    ChannelHub,
    ChannelMessage,
    HandoverBackend,
    SignatureError,
    Verdict,
    WebhookChannel,
    register_identifier,
)
from zolva.handover import HandoverRef

HELLO = {"session_id": "s1", "text": "hello"}


class Desk(HandoverBackend):
    def __init__(self):
        self.tickets = []

    async def escalate(self, ticket):
        self.tickets.append(ticket)
        return HandoverRef(id=ticket.id)


@pytest.fixture
def model():
    return Echo()


@pytest.fixture
def app(tmp_path, model):
    app = AgentApp.from_config(write_files(tmp_path, bank_files()), adapter=model, handover=Desk())
    app.steps = []
    app.bus.on(app.steps.append)
    return app


@pytest.fixture
def hub(app):
    return ChannelHub(app, {"a": FakeChannel(), "b": FakeChannel()}, {"support": ["a", "b"]})


def configured(app, tmp_path, channel):
    (tmp_path / "c.yaml").write_text(f"channels:\n  app: {channel}\nagents:\n  support: [app]\n")
    return ChannelHub.from_config(tmp_path / "c.yaml", app)


async def test_a_message_is_answered_on_its_channel_and_both_directions_are_audited(hub, app, tmp_path):
    (log := AuditLog(tmp_path / "audit.db")).attach(app)
    assert await hub.dispatch("a", "support", {**HELLO, "locale": "en-IN"}) == "echo hello"
    assert (hub.adapter("a").sent, hub.adapter("b").sent) == ([("s1", "echo hello")], [])
    passed = [row.step for row in log.rows(types=["channel"])]
    assert [(step.session_id, step.data["direction"], step.data["text"]) for step in passed] == [
        ("a:s1", "in", "hello"),
        ("a:s1", "out", "echo hello"),
    ]
    assert passed[0].data["meta"] == {"locale": "en-IN"}


async def test_the_same_id_on_two_channels_is_two_conversations(hub, model):
    await hub.dispatch("a", "support", HELLO)
    await hub.dispatch("b", "support", {**HELLO, "text": "other"})
    assert [message.content for message in model.seen[1]] == ["other"]


@pytest.mark.parametrize(
    ("channel", "agent", "payload", "complaint"),
    [
        ("c", "support", HELLO, "no channel named"),
        ("a", "hardship", HELLO, "not allowed"),
        ("a", "support", "hello", "must be an object"),
        ("a", "support", {"text": "hello"}, "session_id must be"),
        ("a", "support", {**HELLO, "session_id": ""}, "session_id must be"),
        ("a", "support", {**HELLO, "text": 5}, "text must be"),
        ("a", "support", {**HELLO, "timezone": "Mars"}, "IANA"),
        ("a", "support", {**HELLO, "extra": "x" * 20_000}, "over the limit"),
        ("a", "support", {**HELLO, "extra": object()}, "JSON data"),
    ],
)
async def test_a_bad_dispatch_is_refused_before_anything_runs(hub, app, channel, agent, payload, complaint):
    with pytest.raises(ChannelError, match=complaint):
        await hub.dispatch(channel, agent, payload)
    assert app.steps == []


@pytest.mark.parametrize("direction", ["in", "out"])
async def test_a_blocked_step_is_replaced_by_the_safe_message(hub, app, model, direction):
    app.bus.on(lambda step: Verdict(step.data["direction"] != direction, "no"), steps=["channel"])
    assert await hub.dispatch("a", "support", HELLO) == BLOCKED_MESSAGE
    assert hub.adapter("a").sent == [("s1", BLOCKED_MESSAGE)]
    assert len(model.seen) == (direction == "out")
    assert [ticket.reason for ticket in app.handover.tickets] == ["guardrail"]
    assert "echo hello" not in [entry.content for entry in await app.history("a:s1")]


async def test_a_repeat_runs_and_sends_nothing(hub):
    repeats = [hub.dispatch("a", "support", {**HELLO, "message_id": 7}) for _ in range(3)]
    assert await asyncio.gather(*repeats) == ["echo hello"] * 3
    assert len(hub.adapter("a").sent) == 1


async def test_an_opt_out_is_put_on_the_bus_and_reaches_no_model(hub, app, model):
    assert "no more reminders" in await hub.dispatch("a", "support", {**HELLO, "text": "STOP"})
    assert ("opt_out" in [step.type for step in app.steps], model.seen) == (True, [])


async def test_a_two_method_adapter_works_and_its_failure_reaches_a_person(app):
    class Pager:
        max_chars, sent = 8, []

        async def receive(self, raw):
            return ChannelMessage(raw["who"], raw["words"])

        async def send(self, session_id, text):
            if session_id == "gone":
                raise OSError("password=hunter2")
            self.sent.append(text)

    hub = ChannelHub(app, {"pager": Pager()}, {"support": ["pager"]})
    await hub.dispatch("pager", "support", {"who": "p1", "words": "hello"})
    assert Pager.sent == ["echo", "hello"]
    with pytest.raises(ChannelError, match=r"raised OSError$"):
        await hub.dispatch("pager", "support", {"who": "gone", "words": "hello"})
    assert [(t.reason, t.session_id) for t in app.handover.tickets] == [("delivery_failed", "pager:gone")]


async def test_a_webhook_is_signed_and_tried_again_under_one_id(app):
    with Gateway() as gateway:
        gateway.script(Reply(429), Reply(hang_up=True))
        channel = WebhookChannel(gateway.url, secret=SECRETS["OUT"], inbound_secret=SECRETS["IN"])
        hub = ChannelHub(app, {"app": channel}, {"support": ["app"]}, waits=(0, 0))
        request = zolva_signed(HELLO)
        await hub.dispatch(
            "app", "support", hub.verify("app", body=request["content"], headers=request["headers"])
        )
        with pytest.raises(SignatureError):
            hub.verify("app", body=b"{}", headers=request["headers"])
    assert gateway.sent == [("s1", "echo hello")]
    assert [request.json["message_id"] for request in gateway.requests] == gateway.ids * 3


async def test_the_identifier_decides_whose_data_a_tool_reads(app, model, tmp_path):
    owners = {"s1": "c1"}
    register_identifier("owners", lambda channel, sender: owners[sender])
    hub = configured(app, tmp_path, "{ adapter: fake, identify: owners }")
    model.script = [calls("get_dues"), says("4,200")]
    assert await hub.dispatch("app", "support", HELLO) == "4,200"
    owners["s1"] = "c2"
    assert await hub.dispatch("app", "support", HELLO) == BLOCKED_MESSAGE
    assert await hub.dispatch("app", "support", {**HELLO, "session_id": "unlisted"}) == BLOCKED_MESSAGE
    assert [ticket.reason for ticket in app.handover.tickets] == ["identity_missing", "hook_error"]
    assert (ran(tmp_path), len(model.seen)) == (["get_dues c1"], 2)


def on_whatsapp(app, tmp_path, monkeypatch, api):
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    return configured(
        app,
        tmp_path,
        f'{{ adapter: whatsapp, phone_number_id: {PHONE_NUMBER_ID}, base_url: "{api.url}", '
        'access_token: "${ENV:WA_TOKEN}", app_secret: "${ENV:WA_SECRET}", '
        'verify_token: "${ENV:WA_VERIFY}", template: { name: notice, language: en } }',
    )


async def test_on_whatsapp_an_old_message_is_answered_with_the_template(app, tmp_path, monkeypatch):
    with WhatsAppApi() as api:
        hub = on_whatsapp(app, tmp_path, monkeypatch, api)
        old = api.message("hello", at=int(api.clock()) - 3 * 86_400)
        await hub.dispatch("app", "support", api.notification(old))
    assert ([request.json["type"] for request in api.requests], api.texts) == (["template"], ["echo hello"])


async def test_on_whatsapp_a_failure_that_is_reported_later_opens_one_ticket(app, tmp_path, monkeypatch):
    with WhatsAppApi() as api:
        hub = on_whatsapp(app, tmp_path, monkeypatch, api)
        query = {"hub.mode": "subscribe", "hub.verify_token": SECRETS["WA_VERIFY"], "hub.challenge": "115"}
        assert hub.handshake("app", query) == "115"
        await hub.dispatch("app", "support", api.notification(api.message("hello")))
    failed = {"id": api.ids[0], "status": "failed", "errors": [{"code": 131050}]}
    for to in (api.sent[0][0], api.sent[0][0], "14155550199", ""):
        await hub.dispatch("app", "support", api.notification(statuses=[{**failed, "recipient_id": to}]))
    assert [ticket.reason for ticket in app.handover.tickets] == ["delivery_failed"]
    assert [step.labels["by"] for step in app.steps if step.type == "opt_out"] == ["provider"]


def test_the_hub_loads_no_django():
    code = "import sys; from zolva import ChannelHub; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


async def test_an_auto_responder_gets_one_handover_and_then_no_reply(hub, app):
    away = {"session_id": "s1", "text": "I am out of the office until Monday."}
    replies = [await hub.dispatch("a", "support", away) for _ in range(9)]
    assert replies[5:] == [BLOCKED_MESSAGE, "", "", ""]
    assert [ticket.reason for ticket in app.handover.tickets] == ["message_loop"]
    assert await hub.dispatch("a", "support", HELLO) == "echo hello"
