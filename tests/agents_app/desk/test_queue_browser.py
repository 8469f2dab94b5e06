"""Searching the queue, walking through it and clearing it. None of this needs live updates."""

import asyncio
import re

import pytest
from django.db import transaction
from django.urls import reverse
from playwright.sync_api import expect

from agents_app.conversations import inbox
from agents_app.conversations.models import conversation_id
from agents_app.desk import queue
from agents_app.desk.models import Ticket
from agents_app.outbox import dispatch, senders
from agents_app.outbox import hooks as outbox_hooks
from agents_app.outbox import services as outbox
from tests.support.audit import chat, served
from tests.support.browser import in_a_thread
from tests.support.desk import asks_for_person, handed_over

pytestmark = pytest.mark.browser


@pytest.fixture
def desk(model, console):
    page = console("admin")
    page.route_web_socket("**", lambda socket: None)  # This server has no sockets.
    return page


def test_a_ticket_is_found_by_customer_words_or_id_and_its_note_is_in_the_full_record(desk, model, key):
    model.script = [asks_for_person(), asks_for_person("Lost in the post")]
    chat(key, ("c4", "a", "My card was declined for ₹2,100"), ("c21", "b", "Another card was declined"))
    other = Ticket.objects.get(conversation__session_id="b").pk
    desk.goto("/desk/")
    search, customers = desk.get_by_role("searchbox"), desk.locator(".queue-row strong")
    # Each search finds something else than the one before, so that an old list cannot pass.
    for words, found in {
        "C4": ["c4"],
        "declined": ["c4", "c21"],
        "c4 declined": ["c4"],
        other[:8]: ["c21"],
        other[:5]: [],
        "2,100": ["c4"],
    }.items():
        search.fill(words)
        search.press("Enter")
        expect(customers, words).to_have_text(found)

    customers.click()
    desk.get_by_label("Note for staff only").fill("Rang the branch")
    desk.get_by_role("button", name="Add note").click()
    expect(desk.get_by_label("Note for staff only")).to_have_value("")
    desk.get_by_role("link", name="Full record").click()
    expect(desk).to_have_url(re.compile("/conversations/"))
    expect(desk.get_by_text("Rang the branch").first).to_be_visible()


def test_j_goes_past_the_first_page_and_goes_on_from_a_resolved_ticket(desk, model, key):
    async def hand_over(client):
        names = [f"c{number}" for number in range(1, queue.PAGE_SIZE + 3)]
        return [await handed_over(client, model, name, customer_ref=name) for name in names]

    *_, last_on_page, first_on_next, after_it = served(key, hand_over)

    def press_j_and_reach(ticket_id):
        desk.keyboard.press("j")
        expect(desk.locator(f"#row-{ticket_id}[aria-current]")).to_be_visible()

    desk.goto("/desk/")
    expect(desk.locator(".queue-row")).to_have_count(50)
    desk.locator(".queue-row").last.click()
    expect(desk.locator(f"#row-{last_on_page}[aria-current]")).to_be_visible()
    press_j_and_reach(first_on_next)

    desk.get_by_label("Outcome").fill("Done")
    desk.get_by_label("Yes").check()
    desk.get_by_role("button", name="Resolve and hand back").click()
    expect(desk.get_by_label("Outcome")).to_be_hidden()
    expect(desk.locator(f"#row-{first_on_next}")).to_have_count(0)
    press_j_and_reach(after_it)


def test_after_a_bulk_retry_the_tickets_of_delivered_messages_are_resolved_together(desk, key, monkeypatch):
    down = {"a", "b", "still-down"}

    async def send(delivery, runtime):
        return senders.Failed("The gateway is down") if delivery.destination in down else senders.Sent()

    def deliver():
        in_a_thread(asyncio.run, dispatch.flush())

    monkeypatch.setitem(outbox_hooks.senders.entries, "test", senders.Sender(send))
    chat(key, *((name, name, "hello") for name in sorted(down)))
    for name in sorted(down):
        with transaction.atomic():
            outbox.enqueue(inbox.lock(conversation_id(name)), kind="test", destination=name, payload={})
    deliver()
    desk.goto("/desk/")
    customers = desk.locator(".queue-row strong")
    expect(customers).to_have_count(3)
    expect(desk.locator("#resolve-delivered")).to_have_count(0)

    down -= {"a", "b"}
    desk.goto(reverse("outbox:deliveries"))
    desk.get_by_role("button", name="Retry all not delivered").click()
    desk.get_by_role("dialog").get_by_role("button", name="Retry all not delivered").click()
    expect(desk.get_by_text("Nothing has failed")).to_be_visible()
    deliver()

    desk.goto("/desk/")
    desk.get_by_role("button", name="Resolve all 2").click()
    desk.get_by_role("dialog").get_by_role("button", name="Resolve all 2").click()
    expect(desk.get_by_text("Resolved 2 tickets")).to_be_visible()
    expect(customers).to_have_text(["still-down"])
