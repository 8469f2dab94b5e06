"""The compliance officer's screens leave the words cohort, grader, fixture, synthetic and eval to the files.

The pages are found by following links, so a new screen is covered.
"""

import re
from collections import deque
from html.parser import HTMLParser
from urllib.parse import parse_qs, urljoin, urlsplit

import pytest
from django.urls import Resolver404, resolve

from agents_app.releases import drafts, live, review
from evals_app.tasks import start_draft_run, start_run
from feedback_app.models import FailureRecord
from feedback_app.services import accept_failure
from tests.feedback_app.queues import Server
from tests.support.evals import MOCKBANK, work
from tests.support.server import publish

FILE_WORDS = re.compile(r"\b(cohort|grader|fixture|synthetic|eval|rubric)s?\b", re.IGNORECASE)
#: A release's page lists its files by path, with their hashes, and quotes the paths that they name.
PATH = re.compile(r"[\w-]+/[\w./-]+")
#: A download, and the reference of the REST API, which keeps the words of the files.
NOT_SCREENS = ("changes:export", "site:api_reference")
#: The attributes that a person reads or hears.
TEXT_ATTRIBUTES = ("aria-label", "placeholder", "data-confirm", "data-key-label")
EXPECTED_SCREENS = {
    "agents:detail",
    "audit:activity",
    "audit:compliance",
    "audit:erase",
    "changes:add",
    "changes:detail",
    "changes:file",
    "changes:files",
    "changes:playground",
    "changes:release",
    "evals:case",
    "evals:cases",
    "evals:history",
    "evals:run",
    "evals:runs",
    "feedback:failure",
    "feedback:failures",
}


class Page(HTMLParser):
    """A page's links, and its visible text apart from a file's own text, path and changed lines."""

    def __init__(self, html):
        super().__init__()
        self.links, self.text, self._skipping = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "a" and "download" not in attributes:
            self.links.append(attributes.get("href") or "")
        is_path = "file-path" in (attributes.get("class") or "")
        if self._skipping:
            if tag == self._skipping[0]:
                self._skipping.append(tag)
        elif is_path or tag == "script" or (tag, attributes.get("name")) == ("textarea", "text"):
            self._skipping.append(tag)
        else:
            self.text += [attributes[name] for name in TEXT_ATTRIBUTES if attributes.get(name)]

    def handle_endtag(self, tag):
        if self._skipping and tag == self._skipping[0]:
            self._skipping.pop()

    def handle_data(self, data):
        if data.strip() == "Show the changed lines":
            self._skipping.append("details")
        elif not self._skipping:
            self.text.append(data.strip())


def screen_at(address):
    """What makes this address a screen worth a visit of its own, or None if it is not a console page."""
    url = urlsplit(address)
    try:
        match = resolve(url.path)
    except Resolver404:
        return None
    if url.netloc or not url.path.endswith("/") or not hasattr(match.func, "access"):
        return None
    query = parse_qs(url.query)
    if match.view_name in NOT_SCREENS:
        return None
    if match.view_name == "changes:file":
        return match.view_name, query["path"][0].partition("/")[0], "case" in query
    if match.view_name in ("changes:detail", "changes:release", "evals:run", "feedback:failure"):
        return match.view_name, url.path
    return match.view_name, *query.get("status", ())


@pytest.fixture
def bank(transactional_db, tmp_path, api_key):
    """The mock bank with a test run, a published change, and an open change whose new test fails."""
    server = Server(tmp_path, api_key("chat"))
    publish(MOCKBANK)
    start_run(actor="user:ana")
    work()
    for session_id in ("s1", "s2", "s3"):
        server.failure("Can I repay my loan early?", session_id=session_id, agent="collections-agent")
    first, second, _pending = FailureRecord.objects.order_by("created_at")

    def accept(record, expect):
        draft = accept_failure(failure_id=record.pk, expect=expect, label="wrong_answer", actor="user:ana")
        start_draft_run(draft=draft, actor="user:ana")
        work()
        return draft

    published = accept(first, "mentions a penalty")
    review.approve(draft=published, actor="user:ben", accept_loosening=True)
    review.publish_draft(draft=published, actor="user:ben")
    failing = accept(second, "says there is no charge for repaying early")
    policy = "policies/collections.yaml"
    edits = {policy: re.sub(r"  - never:.*\n", "", drafts.workspace(failing)[policy])}
    failing = drafts.save_files(draft=failing, changes=edits, actor="user:ana")
    run = start_draft_run(draft=failing, actor="user:ana")
    work()
    yield run.cases.filter(status="failed").first()
    live.forget()


def test_no_screen_of_a_compliance_officer_uses_the_words_of_the_files(bank, client_as):
    officer = client_as("compliance")
    waiting = deque(["/", bank.get_absolute_url(), "/audit/privacy/erase/?kind=customer&name=c1"])
    seen, found = set(), set()
    while waiting:
        address = waiting.popleft()
        if (screen := screen_at(address)) is None or screen in seen:
            continue
        seen.add(screen)
        response = officer.get(address, follow=True)
        assert response.status_code == 200, address
        page = Page(response.text)
        texts = [PATH.sub("", text) for text in page.text] if screen[0] == "changes:release" else page.text
        found |= {(screen[0], text) for text in texts if FILE_WORDS.search(text)}
        waiting += [urljoin(address, link) for link in page.links]
    assert not found, "\n".join(f"{screen}: {text}" for screen, text in sorted(found))
    assert {screen[0] for screen in seen} >= EXPECTED_SCREENS
