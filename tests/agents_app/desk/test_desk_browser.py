"""A customer on the bank's own site in one window, and the desk in another, on a real server."""

import signal

import pytest
from playwright.sync_api import expect

from tests.support.bank import ran
from tests.support.desk_server import serving, show, signed_in, write
from tests.support.loopback import Loopback, Reply

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("desk"), staff=["asha", "ben"]) as served:
        yield served


@pytest.fixture
def desk(server, open_page):
    return signed_in(server, open_page, "asha")


@pytest.fixture
def colleague(server, open_page):
    return signed_in(server, open_page, "ben")


@pytest.fixture
def customer(server, open_page):
    def site(request):
        if request.path == "/token":
            asked = {"channel": "web", "agent": "support", "customer_ref": "c1"}
            return server.api.post("/api/v1/webchat/tokens", json=asked).json()
        widget = f'src="{server.url}/static/channels/widget.js" data-token-url="/token" data-inline="#chat"'
        html = f'<!doctype html><title>Bank</title><div id="chat"></div><script {widget}></script>'
        return Reply(body=html, headers={"content-type": "text/html"})

    with Loopback(site) as bank:
        page = open_page(bank.url)
        page.goto("/")
        yield page


def chat(page, text):
    page.get_by_label("Your message").fill(text)
    page.get_by_role("button", name="Send").click()


def confirm(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()


def mark(*pages):
    """Gives a check that none of the pages has been loaded again since."""
    for page in pages:
        page.evaluate("window.marked = true")
    return lambda: all(page.evaluate("window.marked") for page in pages)


def test_a_customer_reports_hardship_and_staff_claim_reply_and_resolve_with_no_reload(desk, customer):
    show(desk, "/desk/")
    not_reloaded = mark(desk, customer)
    chat(customer, "I lost my job and cannot pay")
    row = desk.get_by_role("link", name="c1")
    expect(row).to_contain_text("The agent asked for a person")
    assert not_reloaded()

    row.click()
    expect(desk.get_by_text("Live", exact=True)).to_be_visible()
    not_reloaded, transcript = mark(desk, customer), desk.get_by_role("region", name="Transcript")
    expect(desk.get_by_text("The customer reports hardship").last).to_be_visible()
    desk.keyboard.press("c")
    expect(desk.get_by_text("You have this ticket")).to_be_visible()

    desk.keyboard.press("r")
    desk.keyboard.type("I am sorry ")
    chat(customer, "Is anyone there?")
    expect(transcript).to_contain_text("Is anyone there?")
    desk.keyboard.type("to hear that.")
    desk.keyboard.press("Control+Enter")
    expect(customer.get_by_role("log")).to_contain_text("I am sorry to hear that.")
    expect(desk.get_by_label("Reply to the customer")).to_have_value("")

    desk.get_by_label("Reply to the customer").fill("An unfinished draft")
    desk.get_by_label("Note for staff only").fill("Checked the payroll letter")
    desk.keyboard.press("Control+Enter")
    expect(transcript).to_contain_text("Checked the payroll letter")
    desk.keyboard.press("Escape")
    desk.keyboard.press("Control+Enter")

    desk.get_by_label("Outcome").fill("fee waived")
    desk.get_by_label("Yes").check()
    desk.get_by_role("button", name="Resolve and hand back").click()
    expect(desk.get_by_text("Nobody is waiting")).to_be_visible()
    expect(desk.get_by_label("Outcome")).to_be_hidden()

    chat(customer, "Was it waived?")
    expect(customer.get_by_role("log")).to_contain_text("Yes, it was waived.")
    expect(transcript).to_contain_text("Yes, it was waived.")
    shown = customer.get_by_role("log").inner_text()
    assert "payroll" not in shown and "unfinished" not in shown
    assert not_reloaded()


def test_no_reply_is_needed_covers_only_the_messages_that_staff_saw(server, desk):
    desk.goto(f"/desk/tickets/{write(server, 'c4', 'I lost my job')}/")
    transcript, tick = desk.get_by_role("region", name="Transcript"), desk.get_by_label("No reply is needed")
    expect(desk.get_by_text("resolving sends nothing")).to_be_visible()
    write(server, "c4", "Thanks")
    tick.check()
    desk.get_by_label("Note for staff only").fill("Rang them")
    desk.keyboard.press("Control+Enter")
    expect(transcript).to_contain_text("Rang them")
    expect(tick).to_be_checked()

    write(server, "c4", "Was it waived?")
    expect(tick).not_to_be_checked()
    desk.get_by_label("Outcome").fill("fee waived")
    desk.get_by_label("Yes").check()
    desk.get_by_role("button", name="Resolve and hand back").click()
    expect(transcript).to_contain_text("Yes, it was waived.")


@pytest.mark.parametrize(("width", "height"), [(1280, 800), (1024, 768), (820, 1100)])
def test_both_decisions_are_in_sight_on_every_screen(server, desk, width, height):
    desk.set_viewport_size({"width": width, "height": height})
    waiting = write(server, f"w{width}", "Refund me")
    desk.goto(f"/desk/tickets/{waiting}/")
    for name in ("Approve", "Deny"):
        expect(desk.get_by_role("button", name=name)).to_be_in_viewport(ratio=1)


def test_an_approval_shows_the_call_asks_once_more_and_then_shows_its_outcome(server, desk):
    desk.goto(f"/desk/tickets/{write(server, 'c2', 'Refund me')}/")
    expect(desk.locator(".the-call")).to_contain_text("50")
    desk.keyboard.press("a")
    assert ran(server.bank) == []
    desk.get_by_role("dialog").get_by_role("button", name="Approve").click()
    expect(desk.get_by_role("region", name="Transcript")).to_contain_text("Your refund is on its way.")
    expect(desk.get_by_role("button", name="Deny")).to_be_hidden()
    assert ran(server.bank) == ["refund c2 50"]

    desk.get_by_role("button", name="Take over").click()
    desk.get_by_role("dialog").get_by_role("button", name="Take over").click()
    expect(desk.get_by_role("heading", name="A colleague took over")).to_be_visible()


@pytest.mark.parametrize(
    ("ref", "staff_told", "last"),
    [("h1", False, ("assistant", "Your refund is on its way.")), ("h2", True, ("staff", "Goodbye"))],
    ids=["the agent tells them", "staff told them"],
)
def test_an_approval_decided_during_a_handover_is_shown_before_resolving_and_reaches_the_customer(
    server, desk, colleague, ref, staff_told, last
):
    approval = f"/desk/tickets/{write(server, ref, 'Refund me')}/"
    confirm(show(desk, approval), "Take over")
    expect(desk.get_by_role("heading", name="A colleague took over")).to_be_visible()
    confirm(show(colleague, approval), "Approve")
    waiting, transcript = desk.locator("#waiting"), desk.get_by_role("region", name="Transcript")
    expect(waiting).to_contain_text("Approved, done")

    write(server, ref, "Are you there?")
    expect(waiting).to_contain_text("Nobody has answered: Are you there?")
    desk.get_by_label("Reply to the customer").fill("Goodbye")
    desk.get_by_role("button", name="Send", exact=True).click()
    expect(transcript.locator(".bubble.staff")).to_contain_text("Goodbye")
    expect(waiting).not_to_contain_text("Nobody has answered")
    expect(waiting).to_contain_text("The agent has not told the customer: refund Approved, done")

    desk.get_by_label("I have told them").set_checked(staff_told)
    desk.get_by_label("Outcome").fill("Done")
    desk.get_by_label("Yes").check()
    desk.get_by_role("button", name="Resolve and hand back").click()
    expect(desk.locator("#ticket-state")).to_contain_text("support is answering")
    # Turns run in order, so whatever the agent says about the refund comes before this answer.
    write(server, ref, "Hello again")
    expect(transcript.locator(".bubble.agent").last).to_contain_text("How can I help?")
    messages = server.api.get(f"/api/v1/sessions/{ref}").json()["messages"]
    assert (messages[-3]["role"], messages[-3]["text"]) == last


def test_a_second_request_shows_that_the_same_call_waits_and_then_that_a_colleague_ran_it(
    server, desk, colleague
):
    first = write(server, "twice", "Refund me")
    second = write(server, "twice-again", "Refund me", customer_ref="twice")
    why = show(desk, f"/desk/tickets/{second}/").locator("#why")
    expect(why).to_contain_text("The same call also waits for approval")
    for ticket_id in (first, second):
        expect(desk.locator(f"#row-{ticket_id}")).to_contain_text("Repeated request")

    confirm(show(colleague, f"/desk/tickets/{first}/"), "Approve")
    expect(why).to_contain_text("Approved, done")
    desk.get_by_role("button", name="Approve").click()
    expect(desk.get_by_role("dialog")).to_contain_text("The same call was already approved")
    desk.get_by_role("dialog").get_by_role("button", name="Cancel").click()
    why.get_by_role("link", name="See that ticket").click()
    expect(desk.locator("#ticket-state .badge.success")).to_have_text("Approved, done")
    assert ran(server.bank).count("refund twice 50") == 1


def test_an_approved_call_that_failed_is_red_on_its_ticket_and_in_the_queue(server, desk):
    approval = write(server, "unlucky", "Refund me 13")
    confirm(show(desk, f"/desk/tickets/{approval}/"), "Approve")
    expect(desk.locator("#ticket-state .badge.danger")).to_have_text("Approved, failed")
    expect(desk.locator("#why")).to_contain_text("Check in the bank's own system")
    desk.get_by_role("link", name="Closed").click()
    expect(desk.locator(f"#row-{approval} .badge.danger")).to_have_text("Approved, failed")


def test_a_confirmed_action_goes_ahead_though_a_live_update_redrew_its_button(server, desk):
    opened = write(server, "c7", "Refund me")
    desk.goto(f"/desk/tickets/{opened}/")
    desk.get_by_role("button", name="Take over").click()
    server.api.post(f"/api/v1/tickets/{opened}/claim")
    expect(desk.locator("#take")).to_be_attached()
    desk.get_by_role("dialog").get_by_role("button", name="Take over").click()
    expect(desk.locator("#ticket-state")).to_contain_text("The agent is silent")


def test_a_confirmed_form_is_sent_though_a_live_update_redrew_it(server, desk):
    opened = write(server, "c8", "I lost my job")
    server.api.post(f"/api/v1/tickets/{opened}/claim")
    desk.goto(f"/desk/tickets/{opened}/")
    desk.get_by_role("button", name="Assign to me").click()
    write(server, "c8", "Is anyone there?")
    expect(desk.locator(".bubble.customer").last).to_contain_text("Is anyone there?")
    desk.get_by_role("dialog").get_by_role("button", name="Assign to me").click()
    expect(desk.locator("#ticket-state")).to_contain_text("You have this ticket")


def test_a_confirmed_action_that_is_no_longer_offered_says_that_nothing_was_done(server, desk):
    opened = write(server, "c9", "I lost my job")
    server.api.post(f"/api/v1/tickets/{opened}/claim")
    desk.goto(f"/desk/tickets/{opened}/")
    desk.get_by_role("button", name="Assign to me").click()
    done = server.api.post(f"/api/v1/tickets/{opened}/resolve", json={"resolution": "Done", "needed": True})
    assert done.is_success, done.text
    expect(desk.locator("#take")).not_to_be_attached()
    desk.get_by_role("dialog").get_by_role("button", name="Assign to me").click()
    expect(desk.locator("#toasts")).to_contain_text("nothing was done")


def test_a_dropped_socket_catches_up_and_typed_text_outlasts_a_restart_and_a_colleague(server, desk):
    opened = write(server, "c3", "I lost my job")
    desk.goto(f"/desk/tickets/{opened}/")
    expect(desk.get_by_text("Live", exact=True)).to_be_visible()
    not_reloaded, box = mark(desk), desk.get_by_label("Reply to the customer")
    box.fill("Half a reply")

    server.stop(signal.SIGKILL)
    expect(desk.get_by_text("Reconnecting…")).to_be_visible()
    desk.get_by_role("button", name="Send", exact=True).click()
    expect(desk.get_by_text("The server cannot be reached")).to_be_visible()
    server.start()
    write(server, "c3", "Written while the desk was away")
    expect(desk.get_by_role("region", name="Transcript")).to_contain_text("Written while the desk was away")
    expect(desk.get_by_text("Live", exact=True)).to_be_visible()
    expected = ("ERR_CONNECTION_REFUSED", "htmx:sendError", "htmx:afterRequest")
    desk.problems[:] = [problem for problem in desk.problems if not any(map(problem.__contains__, expected))]

    server.api.post(f"/api/v1/tickets/{opened}/claim")
    expect(desk.get_by_role("button", name="Send", exact=True)).to_be_disabled()
    expect(box).to_have_value("Half a reply")
    desk.get_by_role("button", name="Assign to me").click()
    desk.get_by_role("dialog").get_by_role("button", name="Assign to me").click()
    desk.get_by_role("button", name="Send", exact=True).click()
    expect(desk.locator(".bubble.staff")).to_contain_text("Half a reply")
    assert not_reloaded()
