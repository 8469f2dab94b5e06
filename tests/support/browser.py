"""Fixtures that drive Chromium. A console error, a CSP violation or a request off the host fails the test."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from tests.support.accounts import signed_in

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # No other host can be reached. Intercepting requests would do that too, but turns off the cache.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
]
#: In order of preference. The headless shell has the same engine as Chromium, and needs half the CPU time.
PROGRAMS = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]


def launch(playwright):
    names = [os.environ.get("ZOLVA_CHROMIUM"), *PROGRAMS]
    path = next(filter(None, (shutil.which(name) for name in names if name)), None)
    if path is None:
        pytest.fail("Browser tests need Chromium on PATH, or its path in ZOLVA_CHROMIUM.")
    return playwright.chromium.launch(executable_path=path, args=FLAGS)


def sign_in(page, name, password):
    page.goto("/login/")
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in", exact=True).click()
    page.wait_for_load_state()


def in_a_thread(job, *args):
    """For set-up that starts an event loop, which it cannot do beside Playwright's."""
    from django.db import connections

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(job, *args).result()
        finally:
            thread.submit(connections.close_all).result()


def allow_status(page, status):
    """Chromium logs an error for a refused form. Call it once the refusal is on the page."""
    page.problems[:] = [problem for problem in page.problems if f"status of {status}" not in problem]


def _chromium_scope(fixture_name, config):
    """No async test can run while Playwright does, so it stays for the session only under `-m browser`."""
    return "session" if config.option.markexpr == "browser" else "module"


@pytest.fixture(scope=_chromium_scope)
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=15_000)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright keeps an event loop running in this thread, which Django mistakes for async code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        browser = launch(playwright)
        yield browser
        browser.close()


@pytest.fixture
def open_page(chromium):
    pages = []

    def make(base_url, **options):
        options = {"viewport": {"width": 1280, "height": 800}, **options}
        context = chromium.new_context(base_url=base_url, **options)
        context.set_default_timeout(15_000)
        page = context.new_page()
        problems = page.problems = []
        host = urlsplit(base_url).hostname

        def check_host(request):
            if urlsplit(request.url).hostname != host:
                problems.append(f"Request off the host: {request.url}")

        context.on("request", check_host)
        # Chromium reports each CSP violation as a console error.
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        pages.append(page)
        return page

    yield make
    for page in pages:
        page.context.close()
    assert [problem for page in pages for problem in page.problems] == []


@pytest.fixture
def console(live_server, transactional_db, open_page):
    def make(role, path="/", name=None, **options):
        page = open_page(live_server.url, **options)
        cookies = signed_in(role, name).cookies
        page.context.add_cookies(
            [{"name": key, "value": cookie.value, "url": live_server.url} for key, cookie in cookies.items()]
        )
        page.goto(path)
        return page

    return make
