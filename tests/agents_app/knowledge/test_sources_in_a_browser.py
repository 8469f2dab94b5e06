"""Sources in the web chat, and the search beside a ticket, on a real server."""

import pytest
from playwright.sync_api import expect

from tests.agents_app.desk import test_desk_browser as desk_tests
from tests.support import desk_server
from tests.support.desk_server import serving, show, write
from tests.support.knowledge import ARTICLES, FEES, WAIVERS
from tests.support.providers import call

pytestmark = pytest.mark.browser
customer, desk = desk_tests.customer, desk_tests.desk

CHEQUES = "knowledge/cheques.md"
FILES = {
    **ARTICLES,
    CHEQUES: "---\ntitle: <b>Wires</b> or cheques\n---\nA cheque has no fee, unlike a wire.\n",
}


def respond(asked):
    last = asked.messages[-1]
    if last.role == "tool":
        return f"A wire is $25. [source: {FEES}] [source: {CHEQUES}] [source: {WAIVERS}]"
    return (
        call("search_knowledge", query="wire fee") if "wire" in last.content else desk_server.respond(asked)
    )


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    more = {"respond": respond, "files": FILES, "support": "knowledge: [knowledge/]\n"}
    with serving(tmp_path_factory.mktemp("sources"), staff=["asha"], **more) as served:
        yield served


def test_the_chat_lists_a_replys_sources_as_text_and_again_after_a_reload(customer):
    desk_tests.chat(customer, "What does a wire cost?")
    for _ in range(2):
        expect(customer.locator(".sources li")).to_have_text(["Wire fees", "<b>Wires</b> or cheques"])
        expect(customer.locator(".sources a")).to_have_attribute("href", "https://help.bank.example/wires")
        assert "knowledge/" not in customer.locator(".log").inner_html()
        customer.reload()


def test_staff_search_read_and_insert_by_keyboard_and_a_live_update_loses_nothing(server, desk):
    write(server, "s2", "What does a wire cost?")
    show(desk, f"/desk/tickets/{write(server, 's2', 'I lost my job')}/")
    reply = desk.get_by_label("Reply to the customer")
    reply.fill("Hello.")
    desk.keyboard.press("Escape")
    desk.keyboard.press("s")
    desk.keyboard.type("wire fee\n")
    fees = desk.get_by_role("article", name="Wire fees")
    expect(desk.get_by_role("article", name="Waiving a wire fee")).to_contain_text("Do not send it")
    fees.get_by_text("Read the whole article").press("Enter")
    expect(fees.get_by_role("link", name="Open it in a new tab")).to_be_visible()
    for name in ("Insert passage", "Insert link"):
        fees.get_by_role("button", name=name).press("Enter")
        expect(reply).to_be_focused()
    query = desk.get_by_role("searchbox", name="Search the articles")
    query.fill("half typed")
    write(server, "s2", "Are you there?")
    expect(desk.locator("#transcript")).to_contain_text("Are you there?")
    expect(query).to_be_focused()
    expect(query).to_have_value("half typed")
    expect(fees).to_be_visible()
    expect(reply).to_have_value("Hello.\nThe fee for a wire is $25.\nhttps://help.bank.example/wires")
    assert reply.evaluate("box => box.scrollHeight <= box.clientHeight")
    reply.fill("")
