"""Redraws docs/images/ from a fresh `zolva demo`: `python -m tests.docs.screenshots`."""

import json
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.docs.pages import ROOT
from tests.support.browser import launch, sign_in
from tests.support.server import Served

#: Each picture's user, its page, and the words of the row to open there.
PICTURES = {
    "handover": ("support", "/desk/", "asked for a person"),
    "approval": ("support", "/desk/", "Approve"),
    "failure": ("compliance", "/failures/", ""),
    "review": ("approver", "/changes/", ""),
    "overview": ("compliance", "/", None),
    "conversation": ("compliance", "/conversations/?q=happens+never+pay", ""),
    "knowledge": ("compliance", "/knowledge/", None),
    "procedure": ("compliance", "/changes/new/?path=procedures/card-dispute.yaml", None),
}


def draw(demo, passwords, browser):
    for name, (user, path, row) in PICTURES.items():
        page = browser.new_page(base_url=demo.url, viewport={"width": 1280, "height": 800})
        sign_in(page, user, passwords[user])
        page.goto(path)
        if row is not None:
            page.locator(".row-link, .queue-row").filter(has_text=row).first.click()
        if name == "procedure":  # It starts a change, so it is drawn last.
            page.get_by_role("button", name="Start editing").click()
            page.get_by_role("link", name="check", exact=True).click()
            page.get_by_label("Name of the step").wait_for()
            page.mouse.wheel(0, 135)
        page.wait_for_load_state("networkidle")
        assert page.request.get(page.url).ok, f"{page.url} is an error page:\n{demo.output}"
        if name == "conversation":  # The turn that a rule stopped.
            page.goto(f"{page.url}#turn-2")
        page.screenshot(path=ROOT / f"docs/images/{name}.png")
        page.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        data = Path(scratch, "data")
        with Served(None, data, command=["demo"]) as demo:
            draw(demo, json.loads((data / "demo-logins.json").read_text())["passwords"], launch(playwright))
