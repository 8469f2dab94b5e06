"""The forms as a browser would post them: every field as it was shown, but for those that are changed."""

from html.parser import HTMLParser

import pytest
from django.urls import reverse
from pydantic import Field

from agents_app.engine.config import Problems, Workspace
from agents_app.releases import drafts
from guardrails_app.engine import Rule, registered_rules, rule
from tests.support.accounts import signed_in
from tests.support.bank import bank_files
from tests.support.policies import ScriptedJudge
from tests.support.previews import OFFICER
from tests.support.server import publish

PATH = "policies/support.yaml"
POLICY = """\
# Agreed with counsel.
pre:
  - block_outside_window: { hours: 8:00-19:00, tz: UTC, days: mon-fri }  # see the circular
post:
  # Never these.
  - never:
      - threats  # above all
      - { name: crypto, description: Naming a coin. }
  - require_disclaimer: { when: mentions_mutual_funds, text: At risk. }
  - block_patterns: ["guaranteed ", 'a\\d+']
  - match_reason: { tool: get_dues, field: code, reasons: { "51": no funds } }
  - require_grounded: [dates]
tools:
  - max_amount:
      tool: pay
      field: amount
      max: 500  # rupees
"""
REDACTION = "# Hidden.\nbuiltin: [phone, card]  # the usual\ncustom: { loan: 'LN:\\d+' }\n"


class Shown(HTMLParser):
    """What each form of a page would post."""

    def __init__(self, html):
        super().__init__()
        self.forms, self.name, self.in_text = [], None, False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "form":
            self.forms.append({})
        elif tag in ("input", "textarea", "select") and "name" in attrs and self.forms:
            self.name, self.in_text = attrs["name"], tag == "textarea"
            values = self.forms[-1].setdefault(self.name, [])
            if tag != "select" and (attrs.get("type") != "checkbox" or "checked" in attrs):
                values.append(attrs.get("value", "on" if "checked" in attrs else ""))
        elif tag == "option" and "selected" in attrs:
            self.forms[-1][self.name].append(attrs["value"])

    def handle_data(self, data):
        if self.in_text:
            self.forms[-1][self.name][-1] = data.removeprefix("\n").replace("\r", "").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self.in_text = False


class Editor:
    def __init__(self):
        self.client = signed_in("compliance")
        self.draft = drafts.create_draft(title="Edit", actor=OFFICER)

    def page(self, query="", path=PATH):
        self.url = f"{reverse('changes:file', args=[self.draft.pk])}?path={path}&{query}"
        return self.client.get(self.url).text

    def post(self, query, has, path=PATH, **changes):
        form = next(form for form in Shown(self.page(query, path)).forms if has in form)
        self.answer = self.client.post(self.url, {**form, **changes})
        self.draft.refresh_from_db()
        return drafts.workspace(self.draft)[path]


@pytest.fixture
def editor(db, tmp_path):
    files = {"zolva.yaml": "redaction: policies/redaction.yaml", "policies/redaction.yaml": REDACTION}
    publish(bank_files(policy=POLICY, files=files), tmp_path, adapter=ScriptedJudge())
    return Editor()


def test_saving_any_form_untouched_changes_nothing(editor):
    pages = {
        "pre.0": "hours",
        "post.0": "topics",
        "post.1": "when",
        "post.2": "patterns",
        "post.3": "reasons",
        "post.4": "figures",
        "tools.0": "max",
        "": "action",
    }
    for address, field in pages.items():
        assert editor.post(f"rule={address}", field) == POLICY
        assert editor.answer.status_code == 302
    assert editor.post("", "builtin", "policies/redaction.yaml") == REDACTION


@pytest.mark.parametrize(
    ("address", "changes", "old", "new"),
    [
        ("tools.0", {"max": "750.50"}, "500  #", "750.5  #"),
        ("pre.0", {"tz": "Asia/Kolkata"}, "UTC", "Asia/Kolkata"),
        ("pre.0", {"days": ["mon", "sat"]}, "mon-fri", "[mon, sat]"),
        ("post.0", {"topics_description": ["Any coin.", ""]}, "Naming a coin.", "Any coin."),
        ("post.1", {"on_missing": "append"}, "At risk. }", "At risk., on_missing: append }"),
        ("post.3", {"reasons": "51: no funds\r\n51: low"}, "no funds }", "[no funds, low] }"),
        ("post.4", {"figures": ["amounts", "dates"]}, "[dates]", "[dates, amounts]"),
    ],
)
def test_an_edit_changes_only_its_own_value(editor, address, changes, old, new):
    assert editor.post(f"rule={address}", next(iter(changes)), **changes) == POLICY.replace(old, new)


def test_groundings_sources_are_chosen_in_words_and_may_all_be_unticked(editor):
    assert "The customer" in editor.page("rule=post.4")
    assert "sources: [tools, staff]" in editor.post("rule=post.4", "figures", sources=["tools", "staff"])
    assert "sources" not in editor.post("rule=post.4", "figures", sources=[])


@pytest.mark.parametrize(
    ("address", "changes", "words"),
    [
        ("pre.0", {"tz": "Asia/Kolkatta"}, "Did you mean"),
        ("pre.0", {"hours": "08:00-99:99"}, "not a range of 24-hour times"),
        ("pre.0", {"days": []}, "at least 1"),
        ("tools.0", {"max": "5,000"}, "with no commas"),
        ("tools.0", {"max": "NaN"}, "Enter a number"),
        ("tools.0", {"min": "900"}, "is above max"),
        ("tools.0", {"field": "amout"}, "has no parameter"),
        ("post.2", {"patterns": "fine\r\n(?=x)"}, "“(?=x)”: This pattern cannot be used"),
        ("post.3", {"reasons": "just words"}, "needs a name, a colon"),
        ("post.0", {"topics_name": ["crypto", "lonely"]}, "both a name and a description"),
        ("post.1", {"text": ""}, "required"),
    ],
)
def test_a_wrong_value_is_explained_and_kept_in_the_form(editor, address, changes, words):
    [(name, value)] = changes.items()
    assert editor.post(f"rule={address}", name, **changes) == POLICY
    assert words in editor.answer.text
    shown = next(form for form in Shown(editor.answer.text).forms if name in form)
    assert [each for each in shown[name] if each] == [
        each for each in (value if isinstance(value, list) else [value]) if each
    ]


NEW = {
    "pre.block_outside_window": {"hours": "09:00-17:00", "tz": "customer"},
    "post.block_contact_frequency": {"max_contacts": "3", "window_hours": "168"},
    "tool_output.block_patterns": {"patterns": "no\r\n# not: a comment"},
    "post.block_phrases": {"phrases": "legal action\r\ncourt order"},
    "post.match_reason": {"tool": "get_dues", "field": "code", "reasons": "05: do not honour"},
    "tools.max_amount": {"tool": "refund", "field": "amount", "max": "0"},
    "tools.max_calls": {"tool": "pay", "per_session": "0"},
    "pre.never": {"topics": ["politics"], "topics_name": "loan sharks", "topics_description": "Lenders: any"},
    "post.refuse_topics": {"topics": ["tax_advice"]},
    "tools.require_approval": {"tools": ["pay"]},
    "post.require_disclaimer": {"text": "Terms apply."},
    "post.require_done": {"tool_0": "pay", "phrases_0": "payment is made", "builtin": "on"},
    "post.require_grounded": {"figures": ["amounts"], "allow": "25"},
    "tools.require_before": {"tool": "pay", "after": "get_dues"},
    "tools.require_identity": {"tools": ["pay"]},
    "tools.require_source": {"tool": "pay", "field": "amount", "customer": "on"},
}


def test_every_built_in_rule_can_be_added_and_then_removed(editor):
    builtin = {
        key for key, kind in registered_rules().items() if kind.__module__.startswith("guardrails_app")
    }
    assert {address.partition(".")[2] for address in NEW} == builtin
    for address, values in NEW.items():
        text = editor.post(f"add={address}", next(iter(values)), **values)
        assert editor.answer.status_code == 302, address
    assert drafts.problems_in(drafts.workspace(editor.draft)).errors == []
    page = editor.page()
    for words in ("politics or loan sharks", "“no” or “# not: a comment”", "05 means", "at most 0 times"):
        assert words in page
    assert all(f"# {line.partition('# ')[2]}" in text for line in POLICY.splitlines() if "# " in line)
    assert "require_approval" not in editor.post("", "action", remove="tools.3")


def test_a_rule_with_an_error_is_shown_with_it_and_can_be_mended(editor):
    broken = POLICY.replace("max: 500", "mxa: 500") + "  - nonsense\n"
    drafts.save_files(draft=editor.draft, changes={PATH: broken}, actor=OFFICER)
    assert "Each entry is one rule" in editor.page()
    editor.post("rule=tools.0", "max", max="7")
    assert "mxa" not in editor.post("", "action", remove="tools.1")
    assert drafts.problems_in(drafts.workspace(editor.draft)).errors == []


def test_a_plugins_rule_gets_a_form_from_its_fields(editor, monkeypatch):
    monkeypatch.setattr(rule, "_RULES", dict(rule._RULES))

    class Length(Rule):
        key = "length"
        most: int = Field(gt=0, title="Most characters")
        strict: bool
        weights: dict[str, int] = {}

        def check(self, subject):
            return None

    assert "Most characters" in editor.page("add=post.length")
    text = editor.post("add=post.length", "most", most="160", weights='{"a": 1}')
    written = Workspace({PATH: text}).document(PATH, Problems()).data["post"][-1]
    assert written == {"length": {"most": 160, "strict": False, "weights": {"a": 1}}}


def test_the_action_and_redaction_have_forms_too(editor):
    assert editor.post("", "action", action="flag").startswith(POLICY)
    assert "only recorded" in editor.client.get(editor.draft.get_absolute_url()).text
    text = editor.post(
        "", "builtin", "policies/redaction.yaml", builtin=["card", "email", "phone"], never_store=["loan"]
    )
    assert text.startswith(REDACTION.replace("card]", "card, email]") + "never_store:")


def test_a_rules_action_is_chosen_on_its_form_and_shown_in_the_list(editor):
    retried = POLICY.replace("[dates]\n", "[dates]\n    action: retry\n")
    assert editor.post("rule=post.4", "figures", **{"entry-action": "retry"}) == retried
    assert "If this rule is broken: Have the agent try again." in editor.page()
    assert "sent back to the agent to try again" in editor.client.get(editor.draft.get_absolute_url()).text
    assert editor.post("rule=post.4", "figures") == retried
    assert editor.post("rule=post.4", "figures", figures=["amounts"]) == retried.replace(
        "[dates]", "[amounts]"
    )
    assert editor.post("rule=post.4", "figures", figures=["dates"], **{"entry-action": ""}) == POLICY


def test_a_form_offers_only_the_actions_that_its_rule_can_take(editor):
    for rule_page in ("rule=post.0", "add=tools.require_approval"):
        assert "If this rule is broken" not in editor.page(rule_page)
    assert editor.post("rule=pre.0", "hours", **{"entry-action": "retry"}) == POLICY
    assert "Select a valid choice" in editor.answer.text
    assert "action: flag" in editor.post("rule=pre.0", "hours", **{"entry-action": "flag"})


def test_a_plugins_field_named_action_is_apart_from_the_rules_action(editor, monkeypatch):
    monkeypatch.setattr(rule, "_RULES", dict(rule._RULES))

    class Watch(Rule):
        key = "watch"
        action: str

        def check(self, subject):
            return None

    text = editor.post("add=post.watch", "action", action="transfer", **{"entry-action": "flag"})
    written = Workspace({PATH: text}).document(PATH, Problems()).data["post"][-1]
    assert written == {"watch": {"action": "transfer"}, "action": "flag"}
    assert editor.post("rule=post.5", "action") == text
