"""Every screen of the demo on a phone. The pages are found by following links, so a new one is covered."""

from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from django.urls import Resolver404, resolve
from playwright.sync_api import expect

from tests.support.browser import sign_in

pytestmark = pytest.mark.browser

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True}
FAULTS = Path(__file__).with_name("phone_faults.js").read_text()
#: By the attribute, since a link in a diagram has no `pathname`.
LINKS = "links => links.map(a => new URL(a.getAttribute('href'), location)).map(u => u.pathname + u.search)"
#: Reached by a form, and by no link.
UNLINKED = ["/audit/privacy/erase/?kind=customer&name=c1"]


def screen_at(address):
    """A name that is the same for every address of one screen, or None for anything but a console page."""
    url = urlsplit(address)
    if not url.path.endswith("/"):  # A file to download.
        return None
    try:
        match = resolve(url.path)
    except Resolver404:
        return None
    if not getattr(getattr(match.func, "access", None), "read", None):
        return None
    # Each kind of file has an editor of its own.
    if match.view_name == "changes:file":
        file = Path(parse_qs(url.query)["path"][0])
        return f"{match.view_name} {file.parts[0]} {file.suffix}"
    return match.view_name


def screens(page):
    """Opens each screen once, and gives its name."""
    waiting, seen = ["/", *UNLINKED], {None}
    while waiting:
        address = waiting.pop(0)
        if (name := screen_at(address)) in seen:
            continue
        seen.add(name)
        assert page.goto(address).ok, address
        waiting += page.locator(":is(a[href^='/'], a[href^='?']):not([download])").evaluate_all(LINKS)
        yield name


@pytest.fixture
def phone(running_demo, open_page):
    page = open_page(running_demo.url, **PHONE)
    sign_in(page, "admin", running_demo.passwords["admin"])
    return page


def test_every_screen_is_usable_on_a_phone(phone):
    faults = {name: phone.evaluate(FAULTS) for name in screens(phone)}
    assert len(faults) >= 40
    assert {name: found for name, found in faults.items() if found} == {}


def test_the_menu_names_each_screen_and_a_tapped_ticket_opens_in_view(phone):
    phone.get_by_role("button", name="Menu").tap()
    expect(phone.locator(".sidebar").get_by_text("Desk")).to_be_in_viewport()
    phone.locator(".sidebar").get_by_role("link", name="Desk").tap()
    phone.locator(".queue-row").first.tap()
    expect(phone.get_by_role("region", name="Transcript")).to_be_in_viewport()
