import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from agents_app.releases import live
from tests.support.accounts import PASSWORD, audited, make_user
from tests.support.browser import allow_status, sign_in
from tests.support.server import publish
from zolva_site.keys import find_key

pytestmark = pytest.mark.browser


def test_an_admin_signs_in_adds_a_user_by_keyboard_and_signs_out(live_server, transactional_db, open_page):
    make_user("admin")
    page = open_page(live_server.url)
    sign_in(page, "admin", PASSWORD)
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_role("link", name="Add user")).to_be_visible()
    page.keyboard.press("n")
    expect(page.get_by_label("Username")).to_be_focused()
    page.keyboard.type("nina")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_role("radio", name="Auditor").check()
    page.get_by_role("button", name="Add user").click()
    expect(page.get_by_role("row", name="nina")).to_contain_text("Auditor")
    page.locator(".menu summary").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_the_sign_in_page_says_what_to_do_about_a_forgotten_password(
    live_server, transactional_db, open_page
):
    make_user("support")
    page = open_page(live_server.url)
    page.goto("/login/")
    page.get_by_text("Forgotten your password?").click()
    expect(page.get_by_text("Ask an admin to set a new one")).to_be_visible()


def test_an_unchanged_password_is_refused_and_a_new_one_is_taken(console):
    page = console("support", "/account/password/")

    def change_to(password):
        for name, typed in {"current": PASSWORD, "password": password, "again": password}.items():
            page.locator(f"input[name={name}]").fill(typed)
        page.get_by_role("button", name="Change password").click()

    change_to(PASSWORD)
    expect(page.get_by_text("That is your current password.")).to_be_visible()
    assert audited("password_changed") == []
    change_to("another horse entirely")
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
    assert len(audited("password_changed")) == 1
    allow_status(page, 422)


def test_a_key_is_copied_and_is_revoked_only_once_confirmed(console):
    page = console("admin", "/settings/keys/new/", permissions=["clipboard-read", "clipboard-write"])
    page.get_by_label("Name").fill("app")
    page.get_by_role("button", name="Create key").click()
    page.get_by_role("button", name="Copy key").click()
    expect(page.locator("#toasts")).to_have_text("Copied.")
    token = page.evaluate("navigator.clipboard.readText()")
    page.get_by_role("link", name="Done").click()
    page.get_by_role("button", name="Revoke").click()
    page.get_by_role("dialog").get_by_role("button", name="Cancel").click()
    assert find_key(token).name == "app"
    page.get_by_role("button", name="Revoke").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("The key app is revoked.")).to_be_visible()
    assert find_key(token) is None


def test_times_are_in_the_viewers_zone(console):
    user = make_user("support")
    user.last_login = "2026-03-01T20:00:00Z"
    user.save()
    page = console("admin", f"/settings/users/{user.pk}/", timezone_id="Asia/Kolkata")
    expect(page.locator(".subtitle")).to_contain_text("2 Mar 2026, 01:30")


def test_shortcuts_are_listed_and_can_be_turned_off(console):
    page = console("admin", "/settings/users/")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"n\s*Add user"))
    page.keyboard.press("Escape")
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.locator(".menu summary").click()
    page.get_by_role("button", name="Keyboard shortcuts").click()
    page.get_by_label("Use single-key shortcuts").uncheck()
    page.reload()
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).not_to_be_focused()


@pytest.mark.parametrize("width", [1280, 768])
def test_every_screen_in_the_navigation_opens_cleanly_and_fits(console, width):
    page = console("admin", viewport={"width": width, "height": 900})
    links = [link.get_attribute("href") for link in page.locator(".sidebar nav a").all()]
    for path in [*links, "/reference/", "/account/password/", "/settings/keys/"]:
        assert page.goto(path).ok, path
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
    assert all("WebSocket" in problem for problem in page.problems), (
        page.problems
    )  # this server has no sockets
    page.problems.clear()


@pytest.mark.parametrize("width", [820, 640, 375])
def test_the_demos_top_bar_fits_beside_a_long_name(console, monkeypatch, width):
    publish(Path(__file__).parents[2] / "examples" / "mockbank")
    live.refresh()
    monkeypatch.setattr(live, "FRESH_SECONDS", 3600)  # Nothing renews it in this server.
    viewport = {"width": width, "height": 900}
    page = console("admin", "/settings/users/new/", name="a.rather.long.name@bank.example", viewport=viewport)
    expect(page.locator(".topbar")).to_contain_text("a stand-in")
    for part in page.locator(".topbar > :not(.widgets), .widgets > *").filter(visible=True).all():
        box = part.bounding_box()
        assert box["x"] + box["width"] <= width


@pytest.mark.parametrize(
    ("mistake", "reported"),
    [
        ("document.body.setAttribute('style', 'color: red')", "Content Security Policy"),
        ("console.error('broken')", "broken"),
    ],
)
def test_the_fixture_notices_a_faulty_page(console, mistake, reported):
    page = console("support")
    with page.expect_console_message():
        page.evaluate(mistake)
    assert reported in page.problems.pop()
