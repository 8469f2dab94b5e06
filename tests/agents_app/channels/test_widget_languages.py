"""The widget's labels, `lang` and `dir`, in Chromium."""

import html
import json
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.agents_app.channels.test_served import workspace
from tests.agents_app.channels.test_widget import CHANNELS, assertion_timeout
from tests.support.loopback import Loopback, Reply
from tests.support.server import Served

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("languages")
    bank = workspace(folder, CHANNELS)
    (folder / "bank" / "zolva.yaml").write_text("plugins: [echo]\nlanguages: [en, es, pt, fr, de, hi]")
    with Served(bank, folder / "data") as served:
        served.api = served.client(served.key("chat"))
        yield served


@pytest.fixture
def visit(server, open_page, request):
    """Opens a page whose script tag has these `data-` attributes, for a customer of this test's own."""

    def open_chat(token=None, **data):
        attributes = " ".join(f'data-{name}="{html.escape(value)}"' for name, value in data.items())
        source = f"{server.url}/static/channels/widget.js"
        tag = f'<script defer src="{source}" data-token-url="/token" {attributes}></script>'

        def handle(asked):
            if asked.path != "/token":
                return Reply(
                    body=f"<!doctype html><meta charset=utf-8>{tag}", headers={"content-type": "text/html"}
                )
            body = {"channel": "web", "agent": "support", "customer_ref": request.node.name, **(token or {})}
            return Reply(200, server.api.post("/api/v1/webchat/tokens", json=body).json())

        page = open_page(stack.enter_context(Loopback(handle)).url)
        stack.callback(page.context.close)
        page.goto("/")
        return page

    with ExitStack() as stack, assertion_timeout(20_000):
        yield open_chat


def say(page, text):
    page.get_by_role("textbox").fill(text)
    page.keyboard.press("Enter")
    expect(page.get_by_role("log")).to_contain_text(f"echo {text}")


def test_the_labels_follow_the_conversation_and_survive_a_reload(visit):
    page = visit()
    page.get_by_role("button", name="Chat with us").click()
    for text, language, send, you in [
        ("Perdi meu cartão e preciso de ajuda", "pt", "Enviar", "Você"),
        ("Je veux fermer mon compte", "fr", "Envoyer", "Vous"),
        ("Ich habe meine Karte verloren", "de", "Senden", "Sie"),
        ("मेरा कार्ड खो गया", "hi", "भेजें", "आप"),
        ("Necesito ayuda con mi tarjeta", "es", "Enviar", "Usted"),
    ]:
        say(page, text)
        expect(page.get_by_role("dialog")).to_have_attribute("lang", language)
        expect(page.get_by_role("button", name=send)).to_be_visible()
        expect(page.locator(".user .meta span").first).to_have_text(you)
        expect(page.locator(".user .text").last).to_have_attribute("lang", language)
        assert "undefined" not in page.get_by_role("dialog").inner_html()
    page.reload()
    page.get_by_role("button", name="Chatee con nosotros").click()
    expect(page.locator(".assistant .text").first).to_have_attribute("lang", "pt")


def test_the_language_of_the_token_labels_the_widget_before_any_message(visit):
    expect(visit({"language": "de"}).get_by_role("button", name="Chatten Sie mit uns")).to_be_visible()


def test_a_page_gives_a_language_with_its_own_labels_and_direction(server, visit, request):
    page = visit(language="ar", words=json.dumps({"ar": {"title": "تحدث معنا"}, "es": {"send": "Mandar"}}))
    page.get_by_role("button", name="تحدث معنا").click()
    say(page, "I lost my card")
    expect(page.get_by_role("dialog")).to_have_attribute("dir", "rtl")
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    assert server.api.get(f"/api/v1/sessions/web:{request.node.name}").json()["language"] == "ar"
