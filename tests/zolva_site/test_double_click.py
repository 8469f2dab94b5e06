"""Each form that did harm when it was sent twice, in Chromium."""

import asyncio
import threading

import pytest
from django.contrib.sessions.middleware import SessionMiddleware
from playwright.sync_api import expect

from agents_app.desk.models import Event, Ticket
from agents_app.outbox.models import Delivery
from audit_app.models import LegalHold
from tests.support.accounts import audited
from tests.support.bank import bank_files
from tests.support.browser import in_a_thread
from tests.support.desk import Model, handed_over
from tests.support.server import publish, running, until
from zolva_site import keys
from zolva_site.models import ApiKey

pytestmark = pytest.mark.browser


@pytest.fixture
def double_click(monkeypatch):
    """Click, and click again when the server has acted but has not yet answered."""
    acted, repeated = threading.Event(), threading.Event()
    begin, finish = SessionMiddleware.process_request, SessionMiddleware.process_response

    def arriving(self, request):
        if request.method == "POST" and acted.is_set():
            repeated.set()
        return begin(self, request)

    def leaving(self, request, response):
        if request.method == "POST":
            acted.set()
            repeated.wait(15)
        return finish(self, request, response)

    def press(page, name):
        monkeypatch.setattr(SessionMiddleware, "process_request", arriving)
        monkeypatch.setattr(SessionMiddleware, "process_response", leaving)
        page.get_by_role("button", name=name).hover()
        for count, event in ((1, acted), (2, repeated)):
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            # Not `event.wait`: a request leaves the browser only while Playwright is being called.
            until(lambda event=event: page.wait_for_timeout(1) or event.is_set())

    return press


@pytest.fixture
def ticket(transactional_db, api_key, tmp_path):
    publish(bank_files(), tmp_path, adapter=(model := Model()))
    key = api_key("chat")

    async def escalate():
        async with running(key, jobs=False) as client:
            await handed_over(client, model)

    in_a_thread(asyncio.run, escalate())
    return Ticket.objects.get()


@pytest.fixture
def desk(ticket, console):
    page = console("support")
    page.route_web_socket("**", lambda socket: None)  # This server has no sockets.
    page.goto(f"/desk/tickets/{ticket.id}/")
    return page


def notes():
    return [event.text for event in Event.objects.filter(what=Event.What.NOTE).order_by("pk")]


def key_shown(page):
    return keys.find_key(page.locator("#token:visible").inner_text())


def test_create_key_shows_the_one_key_that_it_made(console, double_click):
    page = console("admin", "/settings/keys/new/")
    page.get_by_label("Name").fill("app")
    double_click(page, "Create key")
    assert key_shown(page).id == ApiKey.objects.get().pk


def test_rotate_shows_the_one_key_that_it_made(console, api_key, double_click):
    api_key(name="app")
    page = console("admin", f"/settings/keys/{ApiKey.objects.get().pk}/rotate/")
    double_click(page, "Rotate key")
    assert key_shown(page).id == ApiKey.objects.get(expires_at=None).pk
    assert ApiKey.objects.count() == 2


def test_erase_shows_its_receipt(ticket, console, double_click):
    page = console("compliance", "/audit/privacy/erase/?kind=customer&name=c1")
    page.get_by_label("Reason").fill("DSAR-1")
    page.get_by_label("Type the reference again").fill("c1")
    double_click(page, "Erase for good")
    page.wait_for_url("**/erasures/*/")
    assert not Ticket.objects.exists()


def test_place_the_hold_places_one_and_says_so(console, double_click):
    page = console("compliance", "/audit/privacy/holds/new/?customer_ref=c1")
    page.get_by_label("Why must it be kept?").fill("A court order")
    double_click(page, "Place the hold")
    expect(page.locator(".flash.success")).to_contain_text("is in force")
    assert LegalHold.objects.count() == 1


def test_send_again_sends_once_and_shows_no_refusal(ticket, desk):
    Delivery.objects.create(
        message_id="m1", conversation=ticket.conversation, kind="ticket", ref=ticket.id, state="failed"
    )
    desk.reload()
    desk.route("**/desk/parts/**", lambda route: None)  # The button is not yet redrawn at the second click.
    desk.get_by_role("button", name="Send again").hover()
    for count in (1, 2):
        with desk.expect_response("**/resend/") as answer:
            desk.mouse.down(click_count=count)
            desk.mouse.up(click_count=count)
        assert answer.value.status == 200
        expect(desk.locator("form.htmx-request")).to_have_count(0)
    assert Delivery.objects.get().state == "pending"


def test_a_note_sent_again_after_its_answer_was_lost_is_added_once(desk):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    desk.route("**/note/", lose_the_answer, times=1)
    box = desk.get_by_label("Note for staff only")
    box.fill("Called back")
    desk.get_by_role("button", name="Add note").click()
    expect(desk.locator("#toasts")).to_contain_text("cannot be reached")
    desk.get_by_role("button", name="Add note").click()
    expect(box).to_have_value("")
    assert notes() == ["Called back"]
    desk.problems.clear()  # The lost answer.


@pytest.mark.parametrize(
    ("label", "button", "row"),
    [("Note for staff only", "Add note", "ticket_note"), ("Reply to the customer", "Send", "response")],
)
def test_the_same_words_can_be_sent_again_on_purpose(desk, label, button, row):
    for _ in range(2):
        desk.get_by_label(label).fill("ok")
        desk.get_by_role("button", name=button, exact=True).click()
        expect(desk.get_by_label(label)).to_have_value("")
    assert [step.data["text"] for step in audited(row)].count("ok") == 2


def test_the_second_click_does_not_press_a_button_that_has_appeared_under_it(console, api_key):
    token = api_key(name="app")
    page = console("admin", "/settings/keys/")
    page.get_by_role("button", name="Revoke").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(page.get_by_role("dialog")).to_be_visible()
    assert keys.find_key(token)
