"""Typing never becomes commands, a live update moves no focus and loses no text, and deciding asks first."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.desk_server import serving, show, signed_in, write

pytestmark = pytest.mark.browser

SENTENCE = "I can just refund the rest"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("desk"), staff=["asha", "ben"]) as served:
        yield served


@pytest.fixture
def asha(server, open_page):
    return signed_in(server, open_page, "asha")


@pytest.fixture
def ben(server, open_page):
    return signed_in(server, open_page, "ben")


def opened(server, customer, *pages, text="I lost my job"):
    ticket_id = write(server, customer, text)
    for page in pages:
        show(page, f"/desk/tickets/{ticket_id}/")
    return ticket_id


def stored(server, ticket_id):
    return server.api.get(f"/api/v1/tickets/{ticket_id}").json()


def posts_of(page):
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    return sent


def type_without_a_pause(page, text):
    """The page's clock stands still between the keys, however busy this machine is."""
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    page.keyboard.type(text)
    page.clock.run_for(1000)
    page.clock.resume()


def test_a_colleagues_claim_leaves_the_cursor_in_the_reply_box_and_nothing_is_sent(server, asha, ben):
    ticket_id = opened(server, "claimed", asha, ben)
    write(server, "claimed-next", "I lost my job")
    box, sent = asha.get_by_label("Reply to the customer"), posts_of(asha)
    box.click()
    ben.get_by_role("button", name="Claim").click()
    expect(asha.locator("#ticket-state")).to_contain_text("ben has this ticket")
    expect(box).to_be_focused()

    asha.keyboard.type(SENTENCE)
    asha.keyboard.press("Control+Enter")
    expect(box).to_have_value(SENTENCE)
    expect(asha.locator("footer").get_by_role("alert").first).to_contain_text("ben has this ticket")
    assert ticket_id in asha.url and sent == []

    asha.get_by_role("button", name="Assign to me").click()
    asha.get_by_role("dialog").get_by_role("button", name="Assign to me").click()
    expect(asha.locator("#ticket-state")).to_contain_text("You have this ticket")
    expect(asha.get_by_text("ben has this ticket")).to_have_count(0)
    box.press("Control+Enter")
    expect(ben.locator(".bubble.staff")).to_contain_text(SENTENCE)


def test_a_reply_typed_on_an_approval_decides_nothing(server, asha):
    ticket_id = opened(server, "approval", asha, text="Refund me")
    sent = posts_of(asha)
    asha.keyboard.press("r")
    asha.keyboard.type("Good morning, I am looking at it")
    asha.keyboard.press("Control+Enter")
    expect(asha.locator("#toasts")).to_contain_text("The cursor is not in a box")
    expect(asha.get_by_label("Reason for denying")).to_have_value("")

    asha.keyboard.press("Escape")
    asha.keyboard.type("dear customer")
    asha.keyboard.press("Control+Enter")
    expect(asha.get_by_role("dialog")).to_contain_text("refund will not run")
    asha.keyboard.press("Enter")
    expect(asha.get_by_role("dialog")).to_be_hidden()
    assert sent == [] and stored(server, ticket_id)["status"] == "open"

    asha.get_by_label("Reason for denying").fill("Over the limit")
    asha.keyboard.press("Control+Enter")
    asha.get_by_role("dialog").get_by_role("button", name="Deny").click()
    expect(asha.locator("#why")).to_contain_text("Over the limit")


@pytest.mark.parametrize("sentence", ["just a moment", "can I ring you"])
def test_a_sentence_that_begins_with_a_shortcut_runs_none(server, asha, sentence):
    ticket_id = opened(server, sentence[:3], asha)
    write(server, f"{sentence[:3]}-next", "I lost my job")
    expect(asha.get_by_role("link", name=f"{sentence[:3]}-next")).to_be_visible()
    sent = posts_of(asha)
    type_without_a_pause(asha, sentence)
    expect(asha.locator("#toasts")).to_contain_text("The cursor is not in a box")
    assert ticket_id in asha.url and sent == []


def test_a_space_in_a_sentence_does_not_press_the_button_that_has_the_focus(server, asha):
    opened(server, "space", asha)
    sent = posts_of(asha)
    asha.get_by_role("button", name="Claim").focus()
    asha.keyboard.type("Hello there\n")
    expect(asha.locator("#toasts")).to_contain_text("The cursor is not in a box")
    assert sent == []


def test_a_live_update_leaves_the_focus_on_a_link_that_it_redraws(server, asha):
    opened(server, "link", asha)
    asha.get_by_role("link", name="Full record").focus()
    write(server, "link", "Hello?")
    expect(asha.get_by_role("region", name="Transcript")).to_contain_text("Hello?")
    expect(asha.get_by_role("link", name="Full record")).to_be_focused()


def test_an_erasure_clears_the_page_without_taking_the_cursor_from_its_box(server, asha):
    opened(server, "erased", asha)
    box = asha.get_by_label("Reply to the customer")
    box.click()
    assert server.api.post("/api/v1/customers/erased/erase", json={}).is_success
    expect(asha.get_by_text("This ticket has been erased")).to_be_visible()
    expect(asha.get_by_text("I lost my job")).to_have_count(0)
    expect(box).to_be_focused()
    asha.problems[:] = [problem for problem in asha.problems if "404" not in problem]


def test_any_part_that_refreshes_itself_keeps_its_text_its_cursor_and_its_open_dialog(asha):
    show(asha, "/desk/")

    def part(version):
        return f'<p>{version}</p><input name="why" aria-label="Why"><dialog><button>Stay</button></dialog>'

    def refresh(version):
        asha.route("**/part", lambda route: route.fulfill(body=part(version), content_type="text/html"))
        asha.evaluate("htmx.ajax('GET', '/part', '.desk-idle')")

    refresh("First")
    asha.get_by_label("Why").fill("half  sentence")
    asha.get_by_label("Why").evaluate("box => box.setSelectionRange(5, 5)")
    refresh("Second")
    expect(asha.get_by_text("Second")).to_be_visible()
    asha.keyboard.type("a")
    expect(asha.get_by_label("Why")).to_have_value("half a sentence")

    asha.evaluate("document.querySelector('.desk-idle dialog').showModal()")
    refresh("Third")
    expect(asha.get_by_role("button", name="Stay")).to_be_focused()


def test_reassigning_a_colleagues_ticket_asks_first(server, asha, ben):
    ticket_id = opened(server, "reassigned", asha, ben)
    ben.get_by_role("button", name="Claim").click()
    expect(asha.locator("#ticket-state")).to_contain_text("ben has this ticket")
    asha.get_by_role("button", name="Reassign").click()
    expect(asha.get_by_role("dialog")).to_contain_text("ben will no longer be able to act")
    assert stored(server, ticket_id)["assignee"] == "user:ben"
    asha.get_by_role("dialog").get_by_role("button", name="Reassign").click()
    expect(ben.get_by_role("button", name="Claim")).to_be_visible()


def test_a_warning_that_a_colleague_has_the_ticket_goes_when_they_no_longer_do(server, asha, ben):
    opened(server, "warned", asha, text="Refund me")
    asha.get_by_role("link", name="Full record").click()
    server.api.post("/api/v1/tickets/take-over", json={"session_id": "warned"})
    asha.get_by_role("button", name="Take over").click()
    asha.get_by_role("dialog").get_by_role("button", name="Take over").click()
    expect(asha.get_by_text("has this ticket. Reassign it first")).to_be_visible()
    show(ben, asha.url).get_by_role("button", name="Assign to me").click()
    ben.get_by_role("dialog").get_by_role("button", name="Assign to me").click()
    expect(asha.locator("#ticket-state")).to_contain_text("ben has this ticket")
    expect(asha.get_by_text("has this ticket. Reassign it first")).to_have_count(0)


def test_a_ticket_is_resolved_from_its_yes_or_no_and_j_goes_on_to_the_next(server, asha):
    write(server, "order-first", "I lost my job")
    second, third = (write(server, name, "I lost my job") for name in ("order-second", "order-third"))
    show(asha, f"/desk/tickets/{second}/")
    asha.keyboard.press("e")
    asha.keyboard.type("fee waived")
    asha.keyboard.press("Tab")
    asha.keyboard.press("Space")
    expect(asha.get_by_label("Yes")).to_be_checked()
    asha.keyboard.press("Control+Enter")
    expect(asha.get_by_role("link", name="order-second")).to_have_count(0)
    expect(asha.get_by_label("Outcome")).to_be_hidden()
    asha.keyboard.press("j")
    expect(asha).to_have_url(re.compile(third))


def test_escape_leaves_the_search_box(asha):
    show(asha, "/desk/")
    asha.keyboard.press("/")
    expect(asha.get_by_role("searchbox")).to_be_focused()
    asha.keyboard.press("Escape")
    expect(asha.get_by_role("searchbox")).not_to_be_focused()


def test_a_draft_outlasts_the_queues_tabs_filter_and_search(server, asha):
    opened(server, "draft", asha)
    box, row = asha.get_by_label("Reply to the customer"), asha.locator(".queue-row", has_text="draft")
    asha.on("dialog", lambda leaving: leaving.accept())
    box.fill("Half a reply")
    asha.get_by_role("link", name="Closed").click()
    expect(row).to_have_count(0)
    asha.get_by_role("link", name="Unclaimed").click()
    expect(row).to_be_visible()
    asha.get_by_label("Show only").select_option("approval")
    expect(row).to_have_count(0)
    asha.get_by_role("searchbox").fill("DRAFT")
    asha.get_by_label("Show only").select_option("")
    expect(asha.locator(".queue-row")).to_have_count(1)
    expect(asha).to_have_url(re.compile(r"view=unclaimed&.*q=DRAFT"))
    expect(box).to_have_value("Half a reply")


def test_on_a_phone_a_tapped_ticket_takes_the_place_of_the_queue(server, asha):
    for number in range(8):
        write(server, f"phone{number}", "I lost my job")
    asha.set_viewport_size({"width": 390, "height": 800})
    show(asha, "/desk/")
    asha.get_by_role("link", name="phone7").click()
    expect(asha.get_by_role("heading", name="phone7")).to_be_in_viewport()
    expect(asha.get_by_role("heading", name="The agent asked for a person")).to_be_in_viewport()
    assert asha.evaluate("document.documentElement.scrollWidth") <= 390
    asha.get_by_role("link", name="Back to the queue").click()
    expect(asha.get_by_role("link", name="phone0")).to_be_visible()

    opened(server, "two-buttons", asha, text="Refund me")
    assert asha.get_by_role("heading", name="two-buttons").evaluate("h => h.scrollWidth <= h.clientWidth")
