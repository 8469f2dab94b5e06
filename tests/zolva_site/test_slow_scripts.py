"""A page takes no click or typing until the scripts that guard it have run."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.server import until
from zolva_site.models import ApiKey

pytestmark = pytest.mark.browser

LOADING = "Loading. If nothing appears, reload the page."


@contextmanager
def script_delayed(page, path, script):
    """The page at `path` has arrived with its styles. `script` arrives when the block ends."""
    held = []
    page.route(f"**/{script}", lambda route: held.append(route), times=1)
    page.goto(path, wait_until="commit")
    parsed_and_styled = """() => document.readyState === "interactive"
        && [...document.querySelectorAll("link[rel=stylesheet]")].every((link) => link.sheet)"""
    until(lambda: page.evaluate(parsed_and_styled) and held, 15)
    page.evaluate("new Promise(requestAnimationFrame)")
    yield
    held[0].continue_()
    page.wait_for_load_state()


def click_at(page, selector):
    """As a person does, whether or not the element is ready."""
    box = page.locator(selector).evaluate("(element) => element.getBoundingClientRect().toJSON()")
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def test_a_button_that_asks_first_cannot_be_pressed_before_it_can_ask(console, api_key):
    api_key(name="app")
    page = console("admin")
    with script_delayed(page, "/settings/keys/", "js/console.js"):
        click_at(page, "form[data-confirm] button")
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("dialog", name="Are you sure?")).to_be_visible()
    assert ApiKey.objects.get().status == "active"


@pytest.mark.parametrize("script", ["js/keyboard.js", "js/submissions.js", "js/session.js"])
def test_nothing_is_typed_before_it_can_be_kept(console, script):
    page = console("compliance")
    with script_delayed(page, "/audit/privacy/holds/new/?customer_ref=c1", script):
        click_at(page, "[name=reason]")
        page.keyboard.type("Unfair fee")
    expect(page.get_by_label("Why must it be kept?")).to_have_value("")
    expect(page.get_by_label("Why must it be kept?")).to_be_visible()


def test_a_shortcut_does_nothing_on_a_hidden_page(console):
    page = console("admin")
    page.clock.install()
    with script_delayed(page, "/settings/keys/", "js/session.js"):
        page.keyboard.press("n")
        page.clock.run_for(1000)
    expect(page.get_by_role("link", name="Create key")).to_be_visible()
    assert page.url.endswith("/settings/keys/")
    page.keyboard.press("n")
    expect(page.get_by_label("Name")).to_be_focused()


@pytest.mark.parametrize("script", ["js/loading.js", "vendor/htmx-*.js", "js/session.js"])
def test_a_page_that_lacks_a_script_stays_hidden_until_it_is_reloaded(console, script):
    page = console("admin")
    page.route(f"**/{script}", lambda route: route.abort(), times=1)
    page.goto("/settings/keys/")
    expect(page.get_by_text(LOADING)).to_be_visible()
    expect(page.get_by_text("Create key").first).to_be_hidden()
    page.problems.clear()
    page.reload()
    expect(page.get_by_role("link", name="Create key")).to_be_visible()


def test_a_page_whose_confirmations_failed_to_start_stays_hidden(console):
    page = console("admin")
    page.route(
        "**/js/console.js", lambda route: route.fulfill(body="throw 1", content_type="text/javascript")
    )
    page.goto("/settings/keys/")
    expect(page.get_by_text(LOADING)).to_be_visible()
    page.close()
    page.problems.clear()


def test_the_first_box_gets_the_cursor_when_the_page_appears(console):
    page = console("admin")
    with script_delayed(page, "/settings/keys/new/", "js/session.js"):
        expect(page.get_by_label("Name")).to_be_hidden()
    expect(page.get_by_label("Name")).to_be_focused()


@pytest.mark.parametrize("motion", ["no-preference", "reduce"])
def test_a_long_wait_is_explained(console, motion):
    page = console("admin", reduced_motion=motion)
    with script_delayed(page, "/settings/keys/", "js/session.js"):
        expect(page.get_by_text(LOADING)).to_be_visible()
    expect(page.get_by_text(LOADING)).to_be_hidden()


def test_a_browser_without_scripts_is_shown_the_page(console):
    page = console("admin", "/settings/keys/", java_script_enabled=False)
    expect(page.get_by_role("link", name="Create key")).to_be_visible()
    expect(page.get_by_text(LOADING)).to_be_hidden()
