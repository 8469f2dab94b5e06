import asyncio
import re
from html import unescape
from urllib.parse import urlencode

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agents_app.conversations import inbox
from agents_app.conversations.links import conversation_url
from agents_app.conversations.models import conversation_id
from agents_app.desk import open_tickets, queue, selectors, services
from agents_app.desk.hooks import TicketHooks, ticket_hooks
from agents_app.desk.models import Ticket
from agents_app.outbox import dispatch, senders
from agents_app.outbox import hooks as outbox_hooks
from agents_app.outbox import selectors as deliveries
from agents_app.outbox import services as outbox
from tests.support.accounts import audited
from tests.support.bank import calls
from tests.support.desk import asks_for_person
from tests.support.server import running, say

pytestmark = pytest.mark.django_db(transaction=True)

HTMX = {"HX-Request": "true"}


@pytest.fixture
def write(model, key):
    """A customer's message, with what the model will answer. Gives the ticket's id."""

    async def post(text, session_id):
        async with running(key, jobs=False) as client:
            return (await say(client, text, session_id, customer_ref=f"c-{session_id}")).json()["ticket_id"]

    def run(text="help", answer=None, session_id="s1"):
        model.script = [answer] if answer else []
        return asyncio.run(post(text, session_id))

    return run


def listed(client, query=""):
    return re.findall(r'id="row-(\w+)"', client.get(f"/desk/{query}").text)


def test_the_queue_is_in_order_of_deadline_and_its_filters_are_in_the_address(write, client_as):
    approval = write(answer=calls("refund", amount=5), session_id="a")
    mine, late, done = (write(answer=asks_for_person(), session_id=name) for name in "bcd")
    services.claim(ticket_id=mine, actor="user:support")
    services.resolve(ticket_id=done, resolution="done", actor="user:other")
    Ticket.objects.filter(pk=late).update(due_at=timezone.now())
    staff = client_as("support")
    for query, expected in {
        "": [late, mine, approval],
        "?view=mine": [mine],
        "?view=unclaimed": [late, approval],
        "?view=closed": [done],
        "?only=approval": [approval],
        "?only=overdue": [late],
        "?q=C-B": [mine],
        f"?q={late[:8]}": [late],
        "?q=%25": [],
        "?view=nonsense&only=nonsense": [late, mine, approval],
    }.items():
        assert listed(staff, query) == expected, query
    overview = staff.get("/").text
    assert "1 overdue" in overview and f"/desk/tickets/{late}/" in overview


def test_the_queue_costs_the_same_queries_however_long_it_is(write, client_as):
    staff, counts = client_as("support"), []
    staff.get("/desk/")
    for names in ("a", "bcd"):
        for name in names:
            write(answer=asks_for_person(), session_id=name)
        with CaptureQueriesContext(connection) as queries:
            staff.get("/desk/parts/queue/", headers={"X-Zolva-Background": "1"})
        counts.append(len(queries))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("address", ["/desk/tickets/{}/", "/desk/parts/ticket/{}/"])
def test_reading_a_transcript_is_recorded_once_and_all_of_it_is_text(write, client_as, address):
    opened = write("<img src=x>", asks_for_person("<img src=y>"))
    services.add_note(ticket_id=opened, text="<img src=z>", actor="user:other")
    staff = client_as("support")
    assert "src=x" not in staff.get("/desk/").text
    staff.get(address.format(opened))
    page = staff.get(address.format(opened)).text
    assert not re.search("<img src=[xyz]", page) and all(f"&lt;img src={each}" in page for each in "xyz")
    assert [(step.actor, step.session_id) for step in audited("transcript_viewed")] == [
        ("user:support", "s1")
    ]


def test_an_approval_shows_invisible_characters_in_its_arguments(write, client_as):
    waiting = write(answer=calls("refund", amount=5))
    Ticket.objects.update(args={"account": "12\u202e34"})
    assert "12\\u202e34" in client_as("support").get(f"/desk/tickets/{waiting}/").text


def test_resolving_asks_whether_a_person_was_needed_and_a_latecomer_is_told_who_was_first(write, client_as):
    address = f"/desk/tickets/{write(answer=asks_for_person())}/resolve/"
    asha, ben = client_as("support", "asha"), client_as("support", "ben")
    unsaid = asha.post(address, {"resolution": "done"}, headers=HTMX)
    assert (unsaid.status_code, "needed a person" in unsaid.text) == (422, True)
    assert asha.post(address, {"resolution": "done", "needed": "no"}, headers=HTMX).status_code == 200
    late = ben.post(address, {"resolution": "mine", "needed": "yes"}, headers=HTMX)
    assert (late.status_code, "already resolved by asha" in late.text) == (409, True)
    assert (Ticket.objects.get().needed, Ticket.objects.get().resolution) == (False, "done")


def test_staff_take_over_from_a_conversations_page_and_a_second_person_is_led_to_that_ticket(
    write, client_as
):
    write()
    page, button = f"/conversations/{conversation_id('s1')}/", f"/desk/take-over/{conversation_id('s1')}/"
    assert button in client_as("support").get(page).text
    assert button not in client_as("auditor").get(page).text
    first = client_as("support", "asha").post(button)
    second = client_as("support", "ben").post(button, follow=True)
    assert first["Location"] == second.request["PATH_INFO"] == f"/desk/tickets/{Ticket.objects.get().id}/"
    assert "asha has this ticket" in second.text


def test_a_reply_that_did_not_arrive_says_so_and_can_be_sent_again(write, client_as, monkeypatch):
    outcomes = [senders.Failed("The number is not in service"), senders.Sent()]

    async def send(delivery, runtime):
        return outcomes.pop(0)

    def enqueue_reply(conversation, message):
        outbox.enqueue(
            conversation, kind="test", destination="sms", payload={}, ref=deliveries.ref_of(message)
        )

    monkeypatch.setitem(outbox_hooks.senders.entries, "test", senders.Sender(send))
    monkeypatch.setitem(ticket_hooks.entries, "channels", TicketHooks(on_staff_reply=enqueue_reply))
    opened, unrelated = (write(answer=asks_for_person(), session_id=name) for name in "ab")
    address, staff = f"/desk/tickets/{opened}/", client_as("support")
    for _ in range(2):
        staff.post(f"{address}reply/", {"text": "Hello", "attempt": "1"}, headers=HTMX)
    asyncio.run(dispatch.flush())
    [message_id] = re.findall(r'name="message_id" value="(\w+)"', page := staff.get(address).text)
    assert "The number is not in service" in page

    assert staff.post(f"/desk/tickets/{unrelated}/resend/", {"message_id": message_id}).status_code == 404
    staff.post(f"{address}resend/", {"message_id": message_id}, headers=HTMX)
    asyncio.run(dispatch.flush())
    assert "Send again" not in (page := staff.get(address).text) and ">Sent<" in page


def test_the_stamps_change_with_everything_that_a_desk_shows_and_not_otherwise(write):
    opened = write(answer=asks_for_person())

    def stamps():
        return selectors.queue_stamp(), selectors.ticket_stamps([opened])[opened]

    before = stamps()
    write(session_id="unrelated")
    assert stamps() == before
    for change in [
        lambda: write("still there?"),
        lambda: services.claim(ticket_id=opened, actor="user:a"),
        lambda: services.add_note(ticket_id=opened, text="note", actor="user:a"),
        lambda: services.reply(ticket_id=opened, text="yes", actor="user:a"),
        lambda: Ticket.objects.update(due_at=timezone.now()),
        lambda: services.resolve(ticket_id=opened, resolution="done", actor="user:a"),
    ]:
        change()
        assert all(now != was for now, was in zip(stamps(), before, strict=True))
        before = stamps()


def test_the_queue_is_searched_by_customer_and_words_and_a_short_word_is_no_ticket_id(write, client_as):
    declined = write("My card was declined for ₹2,100", asks_for_person(), "4")
    other = write("Another card was declined", asks_for_person("Lost in the post"), "42")
    staff = client_as("support")
    for words, expected in {
        "C-4": [declined],
        "c-4 declined": [declined],
        "declined": [declined, other],
        "2,100": [declined],
        "2100": [declined],
        "post": [other],
        "c-4 post": [],
        other[:8].upper(): [other],
        other[:3]: [],
    }.items():
        assert listed(staff, f"?{urlencode({'q': words})}") == expected, words


def test_j_and_k_cross_the_queues_pages_and_go_on_from_a_closed_ticket(write, client_as, monkeypatch):
    monkeypatch.setattr(queue, "PAGE_SIZE", 2)
    waiting, staff = (
        [write(answer=asks_for_person(), session_id=name) for name in "abcde"],
        client_as("support"),
    )

    def press(key, address):
        link = re.search(f'href="([^"]+)" data-key="{key}"', staff.get(address).text)
        return link and unescape(link[1])

    address = "/desk/"
    for key, tickets in [("j", waiting), ("k", waiting[-2::-1])]:
        for ticket_id in tickets:
            address = press(key, address)
            assert address.startswith(f"/desk/tickets/{ticket_id}/")
            assert f'id="row-{ticket_id}"' in staff.get(address).text
        assert press(key, address) is None

    services.resolve(ticket_id=waiting[2], resolution="done", actor="user:support")
    assert waiting[3] in press("j", f"/desk/tickets/{waiting[2]}/")
    assert waiting[1] in press("k", f"/desk/tickets/{waiting[2]}/")


def test_a_page_that_missed_a_colleagues_claim_cannot_reassign_their_ticket(write, client_as):
    opened = write(answer=asks_for_person())
    services.claim(ticket_id=opened, actor="user:ben")
    asha, address = client_as("support", "asha"), f"/desk/tickets/{opened}/reassign/"
    unaware = asha.post(address, {"to": "asha", "assignee": ""}, headers=HTMX)
    assert (unaware.status_code, Ticket.objects.get().assignee) == (409, "user:ben")
    aware = asha.post(address, {"to": "asha", "assignee": "user:ben"}, headers=HTMX)
    assert (aware.status_code, Ticket.objects.get().assignee) == (200, "user:asha")


def test_the_full_record_shows_what_a_note_says(write, client_as):
    services.add_note(ticket_id=write(answer=asks_for_person()), text="Rang the branch", actor="user:asha")
    assert "Rang the branch" in client_as("support").get(conversation_url("s1")).text


def test_tickets_whose_failed_messages_have_since_been_sent_are_resolved_together(
    write, client_as, monkeypatch
):
    down = {"a", "b", "still-down", "wrote", "claimed", "other-reason"}

    async def send(delivery, runtime):
        return senders.Failed("The gateway is down") if delivery.destination in down else senders.Sent()

    monkeypatch.setitem(outbox_hooks.senders.entries, "test", senders.Sender(send))
    for name in sorted(down):
        write(session_id=name)
        with transaction.atomic():
            outbox.enqueue(inbox.lock(conversation_id(name)), kind="test", destination=name, payload={})
    asyncio.run(dispatch.flush())
    write("Hello?", session_id="wrote")
    services.take_over(conversation_id=conversation_id("claimed"), actor="user:ben")
    with transaction.atomic():
        open_tickets.escalate(
            inbox.lock(conversation_id("other-reason")), reason="tool_error", trigger="It broke"
        )
    staff, before = client_as("support"), selectors.queue_stamp()
    assert "/desk/resolve-delivered/" not in staff.get("/desk/").text

    down.intersection_update({"still-down"})
    for delivery in deliveries.stuck().exclude(destination="still-down"):
        outbox.retry(delivery_id=delivery.pk, actor="user:admin")
    asyncio.run(dispatch.flush())
    assert selectors.queue_stamp() != before
    assert "Resolve all 2" in staff.get("/desk/").text

    assert "Resolved 2 tickets" in staff.post("/desk/resolve-delivered/", follow=True).text
    closed = Ticket.objects.filter(status="resolved", closed_by="user:support")
    assert {each.conversation.session_id for each in closed} == {"a", "b"}
    assert Ticket.objects.filter(status="open").count() == 4
