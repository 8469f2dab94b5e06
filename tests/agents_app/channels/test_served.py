"""Real servers, over real HTTP."""

import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.support import channel_apis as apis
from tests.support.bank import bank_files, write_files
from tests.support.browser import sign_in
from tests.support.loopback import Loopback, Reply
from tests.support.server import Served, until

ECHO = """
import asyncio
from pathlib import Path

from zolva.bridge import LLMResponse, register_adapter


class Echo:
    async def complete(self, *, model, system, messages, tools):
        while Path(__file__).with_name("hold").exists():
            await asyncio.sleep(0.02)
        return LLMResponse(text=f"echo {messages[-1].content}")


register_adapter("scripted", Echo)
"""


def workspace(folder, channels, policy=None):
    files = {"channels.yaml": channels, "zolva.yaml": "plugins: [echo]", "echo.py": ECHO}
    return write_files(folder / "bank", bank_files(policy=policy, files=files))


def test_two_replicas_answer_once_and_a_reply_outlives_its_server(tmp_path):
    with apis.Gateway() as gateway, apis.WhatsAppApi() as whatsapp, apis.TwilioApi() as twilio:
        bank = workspace(tmp_path, apis.channels_yaml(gateway, whatsapp, twilio))
        first, second = (Served(bank, tmp_path / "data", apis.SECRETS) for _ in range(2))
        with first, second, ThreadPoolExecutor(2) as pool:
            for number in range(5):
                signed = apis.zolva_signed({"session_id": f"s{number}", "text": "hello"})
                posts = [
                    pool.submit(httpx.post, f"{s.url}/channels/app/support", **signed)
                    for s in (first, second)
                ]
                assert [post.result().status_code for post in posts] == [202, 202]
            until(lambda: len(gateway.sent) == 5)
            second.stop()

            twilio.script(apis.twilio_error(429, 20429, headers={"Retry-After": "5"}))
            url = f"{first.url}/channels/sms/support"
            assert httpx.post(url, **twilio.signed(url, twilio.message("hello ₹"))).text == "<Response/>"
            twilio.wait_for(1)
            first.stop()
            first.start()
            until(lambda: twilio.sent)
        assert (len(gateway.requests), twilio.texts) == (5, ["echo hello ₹"])


@pytest.mark.browser
def test_a_customer_chats_through_the_widget_from_another_origin(tmp_path, open_page):
    with Loopback() as site:
        channels = f"channels:\n  web: {{ adapter: webchat, origins: ['{site.url}'] }}\n"
        channels += "agents: { support: [web] }"
        bank = workspace(tmp_path, channels, "post:\n  - block_patterns: [echo guaranteed]")
        with Served(bank, tmp_path / "data") as server:
            api = server.client(server.key("chat", "desk", "read"))
            site.handler = bank_site(server, api)
            page = open_page(site.url)
            chat_as_a_customer(page, bank, api)

            server.stop(signal.SIGKILL)
            expect(page.get_by_role("status")).to_contain_text("No connection")
            write(page, "still there?")
            server.start()
            expect(page.locator(".message.user").last).not_to_contain_text("Sending", timeout=40_000)
            said = [message["text"] for message in api.get("/api/v1/sessions/web:c1").json()["messages"]]
            assert said.count("still there?") == page.get_by_text("still there?").count() == 1
            page.problems[:] = [
                each for each in page.problems if "503" not in each and "ERR_CONNECTION" not in each
            ]
            page.close()


@pytest.mark.browser
def test_in_the_demo_staff_chat_as_a_customer_and_see_the_opt_out(running_demo, open_page):
    page = open_page(running_demo.url)
    sign_in(page, "admin", running_demo.passwords["admin"])
    page.goto("/chat/")
    page.get_by_label("Your message").press_sequentially("what do I owe?\nSTOP\n")
    expect(page.get_by_role("log")).to_contain_text("no more reminders", timeout=30_000)
    expect(page.get_by_role("button", name="Not helpful")).to_have_count(1)
    page.goto("/settings/channels/")
    page.get_by_role("link", name="Look up a customer").click()
    page.get_by_label("Customer reference").fill("c1")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Lift opt-out").click()
    page.get_by_label("How did they agree?").fill("By phone")
    page.get_by_role("button", name="Lift", exact=True).click()
    expect(page.get_by_text("may get outreach on web again")).to_be_visible()
    page.close()


def bank_site(server, api):
    """The bank's own page, under a strict policy, and its route that mints tokens."""
    sockets = server.url.replace("http", "ws")
    policy = (
        f"default-src 'none'; script-src {server.url}; style-src {server.url}; connect-src 'self' {sockets}"
    )
    tag = f'<script defer src="{server.url}/static/channels/widget.js" data-token-url="/token"></script>'

    def handle(request):
        if request.path == "/token":
            asked = {"channel": "web", "agent": "support", "customer_ref": "c1"}
            try:
                return api.post("/api/v1/webchat/tokens", json=asked).json()
            except httpx.TransportError:
                return Reply(503)
        headers = {"content-type": "text/html", "content-security-policy": policy}
        return Reply(
            body=f'<!doctype html><html lang="en"><title>Bank</title><h1>Accounts</h1>{tag}', headers=headers
        )

    return handle


def write(page, text):
    page.get_by_label("Your message").fill(text)
    page.keyboard.press("Enter")


def chat_as_a_customer(page, bank, api):
    log, status = page.get_by_role("log"), page.get_by_role("status")
    launcher = page.get_by_role("button", name="Chat with us")
    page.goto("/")
    launcher.press("Enter")
    expect(page.get_by_label("Your message")).to_be_focused()

    (hold := Path(bank, "hold")).touch()
    write(page, "<img src=x> see https://pay.example/1.")
    expect(status).to_have_text("The assistant is typing", timeout=15_000)
    hold.unlink()
    expect(log).to_contain_text("echo <img src=x>", timeout=15_000)
    expect(log.get_by_role("link")).to_have_attribute("href", "https://pay.example/1")
    page.get_by_role("button", name="Not helpful").click()
    expect(page.get_by_role("button", name="Not helpful")).to_have_attribute("aria-pressed", "true")
    assert len(api.get("/api/v1/failures").json()["results"]) == 1

    write(page, "guaranteed")
    expect(status).to_contain_text("Waiting for a member of staff", timeout=15_000)
    expect(log).not_to_contain_text("echo guaranteed")
    page.keyboard.press("Escape")
    expect(launcher).to_be_focused()
    [ticket] = api.get("/api/v1/tickets?status=open").json()["results"]
    api.post(f"/api/v1/tickets/{ticket['id']}/reply", json={"text": "I can help."}).raise_for_status()
    expect(launcher).to_contain_text("New message", timeout=15_000)

    page.reload()
    launcher.click()
    expect(page.locator(".message")).to_have_count(5, timeout=15_000)
    expect(page.locator(".message.staff")).to_contain_text("I can help.")
    expect(page.get_by_role("button", name="Not helpful")).to_have_attribute("aria-pressed", "true")
