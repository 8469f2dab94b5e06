"""A real server with a mock model, for tests that drive the desk in a browser."""

import json
from contextlib import contextmanager

from playwright.sync_api import expect

from benchmarks.crash_load import ENV
from tests.support.accounts import PASSWORD
from tests.support.bank import FAILING_TOOLS, bank_files, write_files
from tests.support.browser import sign_in
from tests.support.providers import MockProvider, call
from tests.support.server import Served

CHANNELS = "channels:\n  web: { adapter: webchat }\nagents:\n  support: [web]\n"


def respond(asked):
    said = asked.messages[-1].content
    if "lost my job" in said:
        return call("handoff", to="human-escalation", reason="The customer reports hardship")
    if said == "Refund me":
        return call("refund", amount=50)
    if said == "Refund me 13":
        return call("refund", amount=13)
    handed_back = "still waiting for a reply" in said
    if "refunded" in (str(asked.messages) if handed_back else said):
        return "Your refund is on its way."
    return "Yes, it was waived." if "fee waived" in str(asked.messages) else "How can I help?"


@contextmanager
def serving(folder, staff, respond=respond, files=(), **more):
    """The server, with `api`, a client for customers and the desk, and `bank`, its workspace."""
    expect.set_options(timeout=20_000)
    with MockProvider(respond=respond) as model:
        config = json.dumps({"provider": "openai", "name": "mock", "base_url": model.base_url})
        files = {"channels.yaml": CHANNELS, "tools.py": FAILING_TOOLS, **dict(files)}
        bank = write_files(folder / "bank", bank_files(config, files=files, **more))
        scopes = ("chat", "desk", "privacy")
        with Served(bank, folder / "data", ENV) as served, served.client(served.key(*scopes)) as api:
            for name in staff:
                options = ("--role", "support", "--password-stdin")
                made = served.cli("user", "create", name, *options, input=PASSWORD)
                assert made.returncode == 0, made.stderr
            served.api, served.bank, served.cookies = api, bank, {}
            yield served


def signed_in(server, open_page, name):
    """A new window. Each person signs in once for each server, since checking a password is slow."""
    page = open_page(server.url)
    if name in server.cookies:
        page.context.add_cookies(server.cookies[name])
    else:
        sign_in(page, name, PASSWORD)
        server.cookies[name] = page.context.cookies()
    return page


def show(page, path):
    """Open a page of the desk, and wait until it is live."""
    page.goto(path)
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    return page


def write(server, session_id, text, customer_ref=None):
    """A customer's message. Gives the id of its ticket."""
    body = {"session_id": session_id, "text": text, "customer_ref": customer_ref or session_id}
    return server.api.post("/api/v1/agents/support/messages", json=body).json()["ticket_id"]
