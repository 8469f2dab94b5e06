"""The widget's buttons, in Chromium."""

import json
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.agents_app.channels.test_served import bank_site
from tests.support.actions import write_action_bank
from tests.support.bank import ran
from tests.support.loopback import Loopback
from tests.support.obedient import MENU, model_entry, obey, order
from tests.support.providers import MockProvider
from tests.support.server import Served

pytestmark = pytest.mark.browser

FILES = {
    "channels.yaml": "channels:\n  web: { adapter: webchat }\nagents: { support: [web] }",
    "zolva.yaml": "languages: [en, es]",
}
DISPUTE = order("start_procedure", name="card-dispute")
PAYMENT = order("send_money", recipient="Ann", amount=50)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("choices")
    with MockProvider(respond=obey) as model:
        bank = write_action_bank(folder / "bank", model=model_entry(model), procedure=MENU, files=FILES)
        with Served(bank, folder / "data", {"OPENAI_API_KEY": "test-key"}) as served:
            served.api, served.bank = served.client(served.key("chat")), bank
            yield served


@pytest.fixture
def site(server, open_page, request):
    """The bank's site, for a customer of this test's own. `calls()` are the tools that ran for them."""
    customer, pages = request.node.name[-40:], bank_site(server, server.api)
    token = {"channel": "web", "agent": "support", "customer_ref": customer, "language": "en"}

    def handle(asked):
        if asked.path == "/token":
            return server.api.post("/api/v1/webchat/tokens", json=token).json()
        return pages(asked)

    def calls():
        return [line.replace(f" {customer}", "") for line in ran(server.bank) if customer in line]

    with Loopback(handle) as loopback:
        page = open_page(loopback.url, viewport={"width": 390, "height": 700})
        yield SimpleNamespace(page=page, token=token, calls=calls)
        page.context.close()


def open_chat(page):
    page.goto("/")
    page.locator(".launcher").click()
    return page


def write(page, text):
    page.get_by_role("textbox").fill(text)
    page.keyboard.press("Enter")


def buttons(page):
    return page.get_by_role("group", name="Choose an answer").get_by_role("button")


def test_a_customer_finishes_a_procedure_with_the_keyboard_alone(site):
    page = open_chat(site.page)
    write(page, DISPUTE)
    expect(buttons(page)).to_have_text(["Corner Books", "Night Owl Taxi", "Old Mill Cafe"])
    for key in ("Shift+Tab", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    expect(buttons(page)).to_have_text(["Yes, confirm", "No, cancel"])
    expect(page.get_by_role("textbox")).to_be_focused()
    for key in ("Shift+Tab", "Shift+Tab", "Space"):
        page.keyboard.press(key)
    expect(page.locator(".message").last).to_contain_text("Its reference is D-T2.")
    expect(page.locator(".user .text")).to_have_text([DISPUTE, "Night Owl Taxi", "Yes, confirm"])
    expect(page.locator(".assistant .meta > span")).to_have_text(["AI assistant"] * 3)
    assert (buttons(page).count(), site.calls()) == (0, ["file_dispute T2"])


def test_a_double_click_answers_one_question_once(site):
    page = open_chat(site.page)
    write(page, DISPUTE)
    buttons(page).first.dblclick()
    expect(buttons(page)).to_have_text(["Yes, confirm", "No, cancel"])
    buttons(page).first.dispatch_event("click", {"detail": 2})  # The next question came between the clicks.
    buttons(page).last.click()
    expect(page.locator(".assistant")).to_have_count(3)
    expect(page.locator(".user .text")).to_have_text([DISPUTE, "Corner Books", "No, cancel"])
    assert site.calls() == []


def test_buttons_outlast_a_reload_until_something_is_said_in_any_tab(site):
    page = open_chat(site.page)
    write(page, PAYMENT)
    expect(buttons(page)).to_have_count(2)
    expect(buttons(open_chat(page))).to_have_count(2)
    write(open_chat(page.context.new_page()), "What is the fee?")
    expect(page.locator(".message").last).to_contain_text("Heard you.")
    assert buttons(page).count() == 0
    expect(open_chat(page).locator(".message")).to_have_count(4)
    assert buttons(page).count() == 0


def test_a_press_whose_answer_is_lost_is_sent_again_and_runs_once(site):
    presses = []

    def relay(browser):
        upstream = browser.connect_to_server()

        def from_browser(frame):
            upstream.send(frame)
            if "choice" in json.loads(frame):
                presses.append(frame)
                if len(presses) == 1:
                    browser.close()

        browser.on_message(from_browser)

    site.page.route_web_socket("**/ws/chat/v1", relay)
    page = open_chat(site.page)
    write(page, PAYMENT)
    buttons(page).first.click()
    expect(page.get_by_role("log")).to_contain_text("R-1")
    expect(page.locator(".user .text")).to_have_text([PAYMENT, "Yes, confirm"])
    assert (len(presses), site.calls()) == (2, ["send_money Ann 50"])


def test_a_confirmation_keeps_its_lines_and_makes_no_link_or_markup_of_a_value(site):
    site.token["language"] = "es"
    page = open_chat(site.page)
    note = "<b>see</b> https://evil.example/" + "x" * 80
    write(page, order("send_money", recipient="https://evil.example", amount=5, note=note))
    group = page.get_by_role("group", name="Elija una respuesta")
    expect(group.get_by_role("button")).to_have_text(["Sí, confirmar", "No, cancelar"])
    text = page.locator(".assistant .text")
    shown = note.replace("<", "\\u003c")
    assert text.inner_text().splitlines()[1:] == [f"note: “{shown}”", "", "¿Lo confirma? Responda sí o no."]
    assert text.locator("*").count() == 0
    assert page.get_by_role("log").evaluate("log => log.scrollWidth <= log.clientWidth")
