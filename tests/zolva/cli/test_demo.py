"""`zolva demo`, as a newcomer runs it."""

import json
import re
import shlex
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from playwright.sync_api import expect

from agents_app.engine.plugins import import_plugin
from tests.examples.conftest import ROOT
from tests.support.browser import sign_in
from tests.support.providers import MockProvider
from tests.support.server import Served


def demo(folder, *options, env=None):
    return Served(None, folder / "data", env, command=["demo", *options])


def printed_curl(server, **changes):
    """Make the request of the last curl line that the demo printed."""
    _curl, url, *options = shlex.split(re.findall(r"^curl .*", server.output, re.M)[-1])
    pairs = list(zip(options[::2], options[1::2], strict=True))
    headers = dict(value.split(": ") for flag, value in pairs if flag == "-H")
    return httpx.post(url, headers=headers, json=json.loads(dict(pairs)["-d"]) | changes, timeout=60).json()


def printed_password(server, name):
    return re.findall(rf"^  {name} +(\w+) ", server.output, re.M)[-1]


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    # Another project's database must not become the demo's.
    with demo(tmp_path_factory.mktemp("demo"), env={"DATABASE_URL": "postgres://127.0.0.1:9/x"}) as server:
        yield server


def test_the_printed_curl_line_gives_a_customers_dues(started):
    answer = printed_curl(started)
    assert (answer["status"], "₹4,200" in answer["reply"]) == ("answered", True)
    assert "stand-in, not a language model" in started.output
    assert "Traceback" not in started.output


def test_two_weeks_of_history_are_on_an_intact_chain_and_work_waits_at_the_desk(started):
    with started.client(re.search(r"API key: (\S+)", started.output)[1]) as client:
        assert client.get("/api/v1/audit/status").json()["state"] == "green"
        tickets = client.get("/api/v1/tickets?status=open").json()["results"]
        assert sorted(ticket["kind"] for ticket in tickets) == ["approval", "handover", "handover"]
        first = import_plugin("mockbank_history", ROOT).module.schedule(datetime.now(UTC))[0]
        began = client.get(f"/api/v1/sessions/{first.session_id}").json()["messages"][0]["at"]
    assert timedelta(days=13) < datetime.now(UTC) - datetime.fromisoformat(began) < timedelta(days=15)


@pytest.mark.browser
def test_that_conversation_appears_in_the_browser_under_a_green_badge(running_demo, open_page):
    printed_curl(running_demo)
    page = open_page(running_demo.url)
    sign_in(page, "compliance", printed_password(running_demo, "compliance"))
    page.goto("/conversations/?q=demo-1")
    page.get_by_role("link", name="What do I owe?").click()
    expect(page.locator("#turn-1")).to_contain_text("Call to get_dues")
    expect(page.locator("#chain-badge")).to_have_attribute("data-state", "green")
    expect(page.get_by_text("a stand-in, not a model")).to_be_visible()


def test_a_real_model_takes_the_stand_ins_place_and_a_restart_keeps_the_logins(tmp_path):
    stand_in = import_plugin("mockbank_stand_in", ROOT).module.StandIn()
    passwords = set()
    with MockProvider(adapter=stand_in) as provider:
        for name in ("openai", "anthropic"):
            options = "--model", f"{name}:big:v2", "--base-url", provider.base_url
            with demo(tmp_path, *options, env={f"{name.upper()}_API_KEY": provider.key}) as server:
                assert "₹4,200" in printed_curl(server, session_id=name)["reply"]
                passwords.add(printed_password(server, "admin"))
        with demo(tmp_path) as server:
            assert "₹4,200" in printed_curl(server)["reply"]
    assert ([asked.model for asked in provider.calls], provider.rejected) == (["big:v2"] * 4, [])
    assert len(passwords) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--model", "gpt"], "PROVIDER:NAME"),
        (["--model", "opnai:m"], "openai"),
        (["--model", "anthropic:m"], "ANTHROPIC_API_KEY"),
        (["--base-url", "http://127.0.0.1:9/v1"], "needs --model"),
    ],
)
def test_a_bad_choice_of_model_stops_it_before_anything_is_written(tmp_path, options, cause):
    ended = demo(tmp_path, env={"ANTHROPIC_API_KEY": ""}).cli("demo", "--port", "0", *options)
    assert (ended.returncode, cause in ended.stderr, list(tmp_path.iterdir())) == (1, True, [])


def test_it_refuses_a_data_folder_that_is_not_its_own(tmp_path):
    server = demo(tmp_path)
    server.key("chat")
    ended = server.cli("demo", "--port", "0")
    assert (ended.returncode, "did not make" in ended.stderr) == (1, True)
