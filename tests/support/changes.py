"""Shorthand for tests of drafts and releases."""

from dataclasses import replace
from html.parser import HTMLParser

from django.urls import reverse

from agents_app.releases import drafts, hooks, review, selectors
from tests.support.evals import bank_with

ANN, BOB = "user:ann", "user:bob"
MD, AGENT, POLICY, COHORT = (
    "agents/support.md",
    "agents/support.yaml",
    "policies/support.yaml",
    "evals/c.yaml",
)
LINES = "".join(f"Rule {word}.\n" for word in ["one", "two", "three", "four", "five", "six"])
CASES = (
    "# Greetings.\ncohort: c\nagent: support\ngrader: contains\ncustomer_ref: c1\ncases:\n"
    "  - { input: hi, expect: hi }\n"
)
CHANNELS = """\
channels:
  web: { adapter: webchat }  # the site
  sms: { adapter: log }
agents:
  support: [web]
"""


def bank(**files):
    policy = "post:\n  - block_patterns: [forbidden]\n"
    return bank_with({MD: LINES, COHORT: CASES, **files}, policy=policy, support="# The front line.\n")


def draft_of(changes=None, actor=ANN, **options):
    changes = {MD: "Be kind.\n"} if changes is None else changes
    return drafts.create_draft(title="Kinder", actor=actor, changes=changes, **options)


def ship(changes=None, **options):
    """Through review to live. It needs a gate that passes."""
    draft = draft_of(changes, **options)
    review.approve(draft=draft, actor=BOB, accept_loosening=True)
    return review.publish_draft(draft=draft, actor=BOB)


def live_text(path=MD):
    return selectors.live_files()[1].get(path)


def text_of(draft, path=MD):
    draft.refresh_from_db()
    return drafts.workspace(draft).get(path)


def editor_url(draft, path=MD, name="file"):
    return f"{reverse(f'changes:{name}', args=[draft.pk])}?path={path}"


class PageForms(HTMLParser):
    """What each form of a page would post, and the names of its buttons."""

    def __init__(self, html):
        super().__init__()
        self.forms, self.name, self.in_textarea = [], None, False
        self.feed(html)

    def handle_starttag(self, tag, pairs):
        attrs = dict(pairs)
        if tag == "form":
            self.forms.append({})
        elif tag in ("input", "textarea", "select", "button") and "name" in attrs and self.forms:
            self.name, self.in_textarea = attrs["name"], tag == "textarea"
            values = self.forms[-1].setdefault(self.name, [])
            if tag in ("input", "textarea") and (attrs.get("type") != "checkbox" or "checked" in attrs):
                values.append(attrs.get("value", "on" if "checked" in attrs else ""))
        elif tag == "option" and "selected" in attrs:
            self.forms[-1][self.name].append(attrs["value"])

    def handle_data(self, data):
        if self.in_textarea:
            typed = data.removeprefix("\n").replace("\r", "")
            self.forms[-1][self.name][-1] = typed.replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self.in_textarea = False


class Window:
    """A page that stays open, whose forms are sent as a browser would send them."""

    def __init__(self, client, url):
        self.client, self.url, self.page = client, url, client.get(url)

    def form_with(self, *names):
        return next(form for form in PageForms(self.page.text).forms if form.keys() >= set(names))

    def submit(self, **typed):
        self.page = self.client.post(self.url, {**self.form_with(*typed), **typed}, follow=True)
        return self.page


def use_checks(monkeypatch, **checks):
    """Replace every check before publishing with these, by their keys. Panels and other hooks stay."""
    entries = {key: replace(each, check=None) for key, each in hooks.review_hooks.entries.items()}
    for key, check in checks.items():
        entries[key] = replace(entries.get(key, hooks.ReviewHooks()), check=check)
    monkeypatch.setattr(hooks.review_hooks, "entries", entries)
