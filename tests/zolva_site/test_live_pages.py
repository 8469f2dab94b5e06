"""A page that shows the present follows it, or says that it is out of date."""

import time

import pytest
from playwright.sync_api import expect

from audit_app import jobs
from audit_app.services import record_action
from tests.support.accounts import make_user
from tests.zolva_site.test_double_click import ticket  # noqa: F401
from tests.zolva_site.test_signed_out import away_for, session_of
from zolva_site.keys import find_key

pytestmark = pytest.mark.browser


@pytest.fixture
def watch(console):
    def open_with_a_clock(role, path):
        page = console(role, "/account/password/")
        page.clock.install()
        page.goto(path)
        return page

    return open_with_a_clock


def wait_a_while(page):
    with page.expect_request(lambda request: "x-zolva-background" in request.headers):
        page.clock.fast_forward("00:30")


def test_the_overview_and_the_navigation_follow_a_new_ticket(watch, request):
    page = watch("support", "/")
    waiting = page.locator(".stat").first
    waiting.focus()
    expect(waiting.locator(".stat-value")).to_have_text("0")
    request.getfixturevalue("ticket")
    away_for(page, 20)
    wait_a_while(page)
    expect(waiting.locator(".stat-value")).to_have_text("1")
    expect(page.locator("#count-desk")).to_have_text("1")
    expect(waiting).to_be_focused()
    assert time.time() - session_of(page)["last_active"] > 600


@pytest.mark.parametrize("path", ["/", "/audit/", "/account/password/"])
def test_no_page_stays_green_when_the_server_stops(watch, path, settings, tmp_path):
    settings.ZOLVA_DATA_DIR = tmp_path  # Checkpoints of this test's own.
    record_action("sign_in", actor="user:ana")
    jobs.start()
    page = watch("auditor", path)
    green, warning = page.locator("#chain-badge .success"), page.locator(".topbar").get_by_text("Not updated")
    expect(green).to_be_visible()
    page.route("**", lambda route: route.abort("connectionrefused"))
    wait_a_while(page)
    expect(warning).to_be_visible()
    expect(green).to_be_hidden()
    expect(page.get_by_text("This page shows how things stood")).to_be_visible(visible="password" not in path)
    page.unroute("**")
    wait_a_while(page)
    expect(green).to_be_visible()
    expect(warning).to_be_hidden()
    assert all("ERR_CONNECTION_REFUSED" in problem for problem in page.problems)
    page.problems.clear()


def test_a_list_follows_without_disturbing_what_is_typed_above_it(watch):
    page = watch("admin", "/settings/users/")
    page.get_by_role("searchbox").fill("half a na")
    make_user("support", "nina")
    wait_a_while(page)
    expect(page.get_by_role("link", name="nina")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_have_value("half a na")
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_a_list_waits_while_a_question_about_it_is_open_and_says_so(watch, api_key):
    doomed = api_key(name="old")
    page = watch("admin", "/settings/keys/")
    page.get_by_role("button", name="Revoke").click()
    spared = api_key(name="new")
    wait_a_while(page)
    expect(page.get_by_text("This page is out of date")).to_be_visible()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("The key old is revoked.")).to_be_visible()
    assert (find_key(doomed), find_key(spared).name) == (None, "new")


def test_the_focus_stays_on_the_same_rows_button_when_a_row_is_added_above_it(watch, api_key):
    api_key(name="old")
    page = watch("admin", "/settings/keys/")
    page.get_by_role("button", name="Revoke").focus()
    api_key(name="new")
    wait_a_while(page)
    expect(page.get_by_role("button", name="Revoke")).to_have_count(2)
    expect(page.get_by_role("row", name="old").get_by_role("button", name="Revoke")).to_be_focused()
