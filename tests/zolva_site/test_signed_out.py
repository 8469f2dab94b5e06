"""What happens to an open page, and to the text typed in it, when its sign-in ends."""

import re
import time

import pytest
from django.contrib.sessions.backends.db import SessionStore
from playwright.sync_api import expect

from agents_app.releases import drafts
from audit_app.models import LegalHold
from tests.support.accounts import PASSWORD, make_user
from tests.support.bank import bank_files
from tests.support.browser import sign_in
from tests.support.desk import Model
from tests.support.server import publish, until
from tests.zolva_site.test_double_click import desk, notes, ticket  # noqa: F401
from tests.zolva_site.test_sso import provider  # noqa: F401

pytestmark = pytest.mark.browser

HOLD = "/audit/privacy/holds/new/?customer_ref=c1"
WORDS = "Mrs Okafor says that the fee was unfair"


def session_of(page):
    return SessionStore(next(c["value"] for c in page.context.cookies() if c["name"] == "zolva_session"))


def away_for(page, minutes):
    session = session_of(page)
    session["last_active"] = time.time() - minutes * 60
    session.save()


def come_back(page):
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def sign_in_tab(page):
    with page.context.expect_page() as opened:
        page.get_by_role("dialog", name="You are signed out").get_by_role(
            "link", name="Sign in again"
        ).click()
    return opened.value


def enter_password(tab, name):
    tab.get_by_label("Username").fill(name)
    tab.get_by_label("Password", exact=True).fill(PASSWORD)
    tab.get_by_role("button", name="Sign in", exact=True).click()


def test_instructions_survive_being_signed_out_before_save(console, tmp_path):
    publish(files := bank_files(), tmp_path, adapter=Model())
    path = next(name for name in files if name.endswith(".md"))
    draft = drafts.create_draft(title="Softer wording", actor="user:compliance")
    page = console("compliance", f"{draft.get_absolute_url()}file/?path={path}")
    with page.expect_response("**/check/**"):
        page.locator("#text").fill("Be gentle.")
    away_for(page, 31)
    page.get_by_role("button", name="Save text").click(no_wait_after=True)
    enter_password(sign_in_tab(page), "compliance")
    expect(page.locator("#text")).to_have_value("Be gentle.")
    with page.expect_navigation():
        page.get_by_role("button", name="Save text").click()
    page.goto(draft.get_absolute_url())
    expect(page.locator(".diff")).to_contain_text("Be gentle.")


def test_a_note_survives_and_is_neither_shown_nor_stored_meanwhile(desk):  # noqa: F811
    box = desk.get_by_label("Note for staff only")
    box.fill(WORDS)
    away_for(desk, 31)
    desk.get_by_role("button", name="Add note").click()
    expect(desk.get_by_role("dialog", name="You are signed out")).to_be_visible()
    desk.keyboard.press("Escape")
    expect(box).to_be_hidden()
    assert "I lost my job" not in desk.locator("body").inner_text()
    assert "Okafor" not in str(desk.context.storage_state()) + desk.evaluate("JSON.stringify(sessionStorage)")
    enter_password(sign_in_tab(desk), "support")
    desk.get_by_role("button", name="Add note").click()
    expect(box).to_have_value("")
    assert notes() == [WORDS]


def test_text_survives_single_sign_on(live_server, transactional_db, open_page, provider):  # noqa: F811
    page = open_page(live_server.url.replace("localhost", "127.0.0.1"))  # The provider's host.
    page.goto(HOLD)
    page.get_by_role("link", name="Continue with single sign-on").click()
    page.get_by_label("Why must it be kept?").fill(WORDS)
    away_for(page, 31)
    come_back(page)
    sign_in_tab(page).get_by_role("link", name="Continue with single sign-on").click()
    page.get_by_role("button", name="Place the hold").click()
    expect(page.locator(".flash.success")).to_be_visible()
    assert LegalHold.objects.get().reason == WORDS


def test_someone_else_who_signs_in_does_not_get_the_text(console):
    make_user("compliance", "bo")
    page = console("compliance", HOLD)
    page.get_by_label("Why must it be kept?").fill(WORDS)
    away_for(page, 31)
    come_back(page)
    enter_password(sign_in_tab(page), "bo")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    page.goto(HOLD)
    expect(page.get_by_label("Why must it be kept?")).to_have_value("")


def test_a_page_with_nothing_typed_goes_to_sign_in_and_comes_back(console):
    page = console("admin", "/settings/users/?role=admin")
    away_for(page, 31)
    come_back(page)
    expect(page.get_by_text("you were away for a while")).to_be_visible()
    enter_password(page, "admin")
    expect(page).to_have_url(re.compile(r"/settings/users/\?role=admin$"))


def test_a_warning_comes_first_without_taking_the_cursor_and_can_be_answered(console):
    page = console("compliance")
    page.clock.install()
    page.goto(HOLD)
    page.get_by_label("Why must it be kept?").focus()
    away_for(page, 28.5)
    page.clock.fast_forward("28:30")
    warning = page.get_by_text("You will soon be signed out")
    expect(warning).to_be_visible()
    expect(page.get_by_label("Why must it be kept?")).to_be_focused()
    page.get_by_role("button", name="Stay signed in").click()
    expect(warning).to_be_hidden()
    assert time.time() - session_of(page)["last_active"] < 600


def test_the_end_of_a_sign_ins_twelve_hours_is_announced_too(console):
    page = console("compliance", HOLD)
    session = session_of(page)
    session.set_expiry(session.get_expiry_date(expiry=100))
    session.save()
    come_back(page)
    expect(page.get_by_text("Your sign-in is about to end")).to_be_visible()
    expect(page.get_by_role("button", name="Stay signed in")).to_be_hidden()


def test_typing_counts_as_activity(console):
    page = console("compliance")
    page.clock.install()
    page.goto(HOLD)
    away_for(page, 20)
    page.get_by_label("Why must it be kept?").press_sequentially("Still here")
    page.clock.fast_forward("01:00")
    until(lambda: page.wait_for_timeout(1) or time.time() - session_of(page)["last_active"] < 600, 15)


def test_a_form_still_works_after_signing_in_again_in_another_tab(console):
    page = console("compliance", HOLD)
    page.get_by_label("Why must it be kept?").fill(WORDS)
    token = page.locator("main [name=csrfmiddlewaretoken]")
    stale = token.input_value()
    page.context.clear_cookies(name="zolva_session")
    sign_in(page.context.new_page(), "compliance", PASSWORD)
    expect(token).not_to_have_value(stale)
    page.get_by_role("button", name="Place the hold").click()
    expect(page.locator(".flash.success")).to_be_visible()


def test_a_second_sign_in_tab_goes_on_to_its_page(live_server, transactional_db, open_page):
    make_user("admin")
    second = open_page(live_server.url)
    second.goto("/settings/keys/")
    sign_in(second.context.new_page(), "admin", PASSWORD)
    enter_password(second, "admin")
    expect(second).to_have_title(re.compile("^API keys"))
    expect(second.get_by_text("You are already signed in as admin")).to_be_visible()


def test_a_download_when_signed_out_asks_to_sign_in_and_saves_no_page(console, tmp_path):
    publish(bank_files(), tmp_path, adapter=Model())
    page, saved = console("auditor", "/audit/compliance/"), []
    page.on("download", lambda download: saved.append(download.suggested_filename))
    away_for(page, 31)
    page.get_by_role("link", name="Export JSON").click()
    enter_password(page, "auditor")
    with page.expect_download():
        page.get_by_role("link", name="Export JSON").click()
    assert [name.rpartition(".")[2] for name in saved] == ["json"]
