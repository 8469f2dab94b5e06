import pytest

from agents_app.engine.channels.file_kind import CHANNELS
from agents_app.engine.config import ConfigError, Workspace
from tests.support.bank import bank_files, write_files
from zolva import AgentApp, ToolRegistry, register_channel
from zolva.assembly import assemble, check
from zolva.bridge.fake import FakeAdapter

EXAMPLE = """channels:
  app: { adapter: webhook, url: "https://gw.example/s", secret: "${ENV:OUT}", inbound_secret: "${ENV:IN}" }
  ops-log: { adapter: log }
agents:
  collections-agent: [app, ops-log]
"""
WHATSAPP = """{ adapter: whatsapp, phone_number_id: 0123, access_token: "${ENV:A}", app_secret: "${ENV:B}",
    verify_token: "${ENV:C}" }"""


def workspace(text):
    agent = "name: collections-agent\ninstructions: a.md\nmodel: { provider: openai, name: m }\n"
    return Workspace({"agents/a.yaml": agent, "agents/a.md": "Help.", "channels.yaml": text})


def checked(text):
    return check(workspace(text), registry=ToolRegistry())


def test_the_example_is_valid_with_no_secret_set():
    found = checked(EXAMPLE)
    assert (found.problems.errors, found.problems.warnings) == ([], [])
    assert list(found.get(CHANNELS).declared.channels) == ["app", "ops-log"]


def test_a_channel_cannot_take_over_the_opt_outs_of_one_that_still_exists():
    assert not checked(EXAMPLE.replace("adapter: log", "adapter: log, formerly: [old]")).problems.errors
    [error] = checked(EXAMPLE.replace("adapter: log", "adapter: log, formerly: [app]")).problems.errors
    assert "still the name of a channel" in str(error)


def test_starting_names_each_missing_secret_and_its_line(monkeypatch):
    monkeypatch.setenv("OUT", "s3cret")
    monkeypatch.delenv("IN", raising=False)
    with pytest.raises(ConfigError, match=r"channels.yaml:2: The environment variable IN is not set"):
        assemble(workspace(EXAMPLE), adapter=FakeAdapter([]))
    monkeypatch.setenv("IN", "other")
    channels = assemble(workspace(EXAMPLE), adapter=FakeAdapter([])).get(CHANNELS)
    assert channels["app"].agents == ("collections-agent",)
    assert "s3cret" not in repr(channels["app"])


def test_an_embedded_app_needs_no_secret_of_a_channel(tmp_path, monkeypatch):
    monkeypatch.delenv("OUT", raising=False)
    write_files(
        tmp_path, bank_files(files={"channels.yaml": EXAMPLE.replace("collections-agent", "support")})
    )
    assert "support" in AgentApp.from_config(tmp_path, adapter=FakeAdapter([])).agents


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("adapter: log", "adapter: lgo", ':3: There is no adapter named "lgo". Did you mean "log"?'),
        ("adapter: log", "url: x", ':3: "ops-log" needs an "adapter"'),
        ("adapter: log", "adapter: [log]", ":3: There is no adapter named"),
        ("{ adapter: log }", "log", ':3: "ops-log" must be'),
        ('"${ENV:OUT}"', "123456", ':2: "secret" must come from the environment'),
        (' secret: "${ENV:OUT}",', "", ':2: "secret" is required'),
        ("inbound_secret", "inbound_secert", 'Did you mean "inbound_secret"?'),
        ("https://gw", "https://u:pw@gw", "is a URL with a password"),
        ("[app,", "[ap,", ':5: There is no channel named "ap". Did you mean "app"?'),
        ("collections-agent", "colections-agent", 'Did you mean "collections-agent"?'),
        ("ops-log", '"ops:log"', "must be 1 to 64 letters"),
        ("adapter: log", "adapter: log, identify: crm", 'There is no identifier named "crm"'),
        (
            "adapter: log",
            'adapter: twilio, account_sid: AC1, auth_token: "${ENV:T}"',
            'needs a "from_number"',
        ),
        ("adapter: log", 'adapter: webchat, origins: ["https://bank.example/chat"]', "with no path"),
        ("agents:", "agent:", 'Did you mean "agents"?'),
    ],
)
def test_a_mistake_is_reported_with_its_line(old, new, expected):
    assert expected in "\n".join(map(str, checked(EXAMPLE.replace(old, new)).problems.errors))


def test_a_channel_may_have_a_name_that_looks_like_a_secret():
    assert checked(EXAMPLE.replace("ops-log", "turkey-sms")).problems.errors == []


def test_a_collections_agent_on_whatsapp_gets_a_warning_and_ids_keep_their_zeros():
    found = checked(EXAMPLE.replace("{ adapter: log }", WHATSAPP))
    assert found.problems.errors == []
    assert "prohibits debt collection" in str(found.problems.warnings[0])
    assert found.get(CHANNELS).declared.channels["ops-log"].phone_number_id == "0123"


def test_a_registered_adapter_gets_its_options_with_secrets_resolved(monkeypatch):
    class Pager:
        def __init__(self, api_key):
            self.api_key = api_key

        async def receive(self, raw): ...
        async def send(self, session_id, text): ...

    register_channel("pager", Pager)
    monkeypatch.setenv("PAGER", "k1")
    text = 'channels: { p: { adapter: pager, options: { api_key: "${ENV:PAGER}" } } }'
    built = assemble(workspace(text), adapter=FakeAdapter([])).get(CHANNELS)["p"]
    assert built.transport.adapter.api_key == "k1"
    assert "do not suit" in str(checked(text.replace("api_key", "token")).problems.errors[0])
    with pytest.raises(ValueError, match="built-in"):
        register_channel("webhook", Pager)


@pytest.mark.parametrize("value", ["31", "-1", "true", "soon", ".inf"])
def test_burst_seconds_must_be_a_number_within_its_bounds(value):
    assert not checked(EXAMPLE.replace("adapter: log", "adapter: log, burst_seconds: 30")).problems.errors
    [error] = checked(
        EXAMPLE.replace("adapter: log", f"adapter: log, burst_seconds: {value}")
    ).problems.errors
    assert (error.line, "burst_seconds" in error.message) == (3, True)
