"""The widget in Chromium, on a bank's own site. The tests share a server, and each has its own customer."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.agents_app.channels.test_served import bank_site, workspace, write
from tests.support.loopback import Loopback, Reply
from tests.support.server import Served, until

pytestmark = pytest.mark.browser

CHANNELS = "channels:\n  web: { adapter: webchat }\nagents: { support: [web], hardship: [web] }"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("widget")
    with Served(workspace(folder, CHANNELS), folder / "data") as served:
        served.api, served.folder = served.client(served.key("chat", "desk", "read")), folder / "bank"
        yield served


@pytest.fixture
def site(server, open_page, request):
    """The bank's site. `customer` is who is signed in there, and `tab()` opens it in the one browser."""
    state = SimpleNamespace(customer=request.node.name[-40:], agent="support")
    pages = bank_site(server, server.api)

    def handle(asked):
        if asked.path != "/token":
            return pages(asked)
        if state.customer is None:
            return Reply(401)
        body = {"channel": "web", "agent": state.agent, "customer_ref": state.customer}
        minted = server.api.post("/api/v1/webchat/tokens", json=body)
        return Reply(minted.status_code, minted.json())

    with Loopback(handle) as loopback, assertion_timeout(20_000):
        first = open_page(loopback.url)

        def tab(*, open_chat=True):
            page = first if first.url == "about:blank" else first.context.new_page()
            page.goto("/")
            if open_chat:
                page.get_by_role("button", name="Chat with us").click()
            return page

        state.tab = tab
        yield state
        first.context.close()
        first.problems[:] = [each for each in first.problems if "status of 40" not in each]


@contextmanager
def assertion_timeout(milliseconds):
    expect.set_options(timeout=milliseconds)
    try:
        yield
    finally:
        expect.set_options(timeout=None)


def chat(page, text):
    write(page, text)
    expect(page.get_by_role("log")).to_contain_text(f"echo {text}")


def expect_signed_out(page):
    expect(page.get_by_role("status")).to_have_text("Sign in again to chat.")
    expect(page.locator(".message")).to_have_count(0)
    expect(page.get_by_role("button", name="Send")).to_be_disabled()


def ticket_of(server, customer):
    query = {"status": "open", "session_id": f"web:{customer}"}
    return until(lambda: server.api.get("/api/v1/tickets", params=query).json()["results"])[0]


def test_after_the_banks_sign_out_the_old_tab_is_empty_until_a_new_sign_in(server, site):
    page, customer = site.tab(), site.customer
    chat(page, "hello")
    site.customer = None
    server.api.post("/api/v1/webchat/sign-out", json={"customer_ref": customer}).raise_for_status()
    expect_signed_out(page)
    write(page, "What do I owe?")
    page.get_by_role("button", name="Try again").click()
    expect_signed_out(page)
    assert len(server.api.get(f"/api/v1/sessions/web:{customer}").json()["messages"]) == 2

    site.customer = customer
    page.get_by_role("button", name="Try again").click()
    chat(page, "I am back")
    expect(page.locator(".message")).to_have_count(4)


def test_a_page_signs_out_its_other_tabs_and_another_device(server, site, open_page):
    chatting = site.tab()
    chat(chatting, "hello")
    device = open_page(chatting.url)
    device.goto("/")
    device.get_by_role("button", name="Chat with us").click()
    expect(device.locator(".message")).to_have_count(2)
    assert site.tab(open_chat=False).evaluate("ZolvaChat.signOut()") is True
    expect_signed_out(chatting)
    expect_signed_out(device)
    chatting.evaluate("ZolvaChat.connect()")
    chat(chatting, "I am back")


def test_the_unread_mark_outlasts_a_reload_and_staff_are_named_only_once_they_claim(server, site):
    page = site.tab()
    launcher, status = page.get_by_role("button", name="Chat with us"), page.get_by_role("status")
    write(page, "I want to speak to a human")
    expect(status).to_have_text("Waiting for a member of staff.")
    ticket = f"/api/v1/tickets/{ticket_of(server, site.customer)['id']}"
    server.api.post(f"{ticket}/claim").raise_for_status()
    expect(status).to_have_text("A member of staff has this conversation.")

    page.goto("about:blank")
    server.api.post(f"{ticket}/reply", json={"text": "I can help."}).raise_for_status()
    for _ in range(2):
        page.goto("/")
        expect(page.get_by_text("New message")).to_be_visible()
    launcher.click()
    expect(page.get_by_role("log")).to_contain_text("I can help.")

    def reloads_as_read():
        page.reload()
        expect(page.locator(".message")).to_have_count(3)
        return page.get_by_text("New message").is_hidden()

    until(reloads_as_read)


def test_a_message_that_cannot_be_sent_goes_back_into_the_box(site):
    site.agent = "nobody"
    page = site.tab(open_chat=False)
    expect(page.locator(".status")).to_have_text("The chat is not available.")  # That request is over.
    held = []
    page.route("**/token", lambda route: held.append(route))
    page.reload()
    page.get_by_role("button", name="Chat with us").click()
    write(page, "are you there?")
    expect(page.get_by_role("log")).to_contain_text("Sending…")
    held[0].continue_()
    expect(page.get_by_role("status")).to_have_text("The chat is not available.")
    expect(page.get_by_label("Your message")).to_have_value("are you there?")
    expect(page.locator(".message")).to_have_count(0)


def test_after_a_release_without_the_agent_the_customer_is_handed_over(server, site):
    site.agent = "hardship"
    page = site.tab()
    chat(page, "hello")
    (server.folder / "agents/hardship.yaml").unlink()
    (server.folder / "channels.yaml").write_text(CHANNELS.replace(", hardship: [web]", ""))
    support = server.folder / "agents/support.yaml"
    support.write_text(support.read_text().replace("[hardship, ", "["))
    published = server.cli("config", "import", str(server.folder), "--publish")
    assert published.returncode == 0, published.stderr
    asked = {"channel": "web", "agent": "hardship", "customer_ref": "someone new"}
    until(lambda: server.api.post("/api/v1/webchat/tokens", json=asked).status_code == 404)

    write(page, "are you there?")
    expect(page.get_by_role("status")).to_have_text("Waiting for a member of staff.")
    expect(page.get_by_role("log")).not_to_contain_text("Sending…")
    assert ticket_of(server, site.customer)["reason"] == "agent_paused"


def test_a_chat_that_was_never_opened_asks_who_is_signed_in_before_it_shows_anything(site):
    chat(site.tab(), "my secret")
    page = site.tab(open_chat=False)
    expect(page.locator(".message")).to_have_count(2)  # Connected, for the unread mark.
    site.customer = None  # The bank ends its own session, and tells Zolva nothing.
    page.get_by_role("button", name="Chat with us").click()
    expect_signed_out(page)


def test_connecting_again_follows_a_change_of_customer(site):
    page = site.tab()
    chat(page, "my secret")
    site.customer = "the next customer"
    page.evaluate("ZolvaChat.connect()")
    expect(page.locator(".message")).to_have_count(0)
    chat(page, "hello")
    expect(page.locator(".message")).to_have_count(2)
