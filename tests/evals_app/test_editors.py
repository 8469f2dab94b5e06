"""The forms are read from the page and sent back as a browser would send them."""

from html.parser import HTMLParser
from urllib.parse import urlencode

import pytest
from django.urls import reverse

from agents_app.engine.config import Problems, load_workspace_config
from agents_app.releases import drafts
from evals_app.engine.file_kinds import COHORTS, SYNTHETICS
from evals_app.engine.suite import load_suite

C, S = "evals/c.yaml", "synthetics/s.yaml"
COHORT = """\
# Why this cohort exists.
cohort: fees
agent: support
grader: contains  # cheap
min_pass_rate: 0.95
customer_ref: 007
cases:
  # The first.
  - { input: "Fee?", expect: 5.10 }  # as printed
  # The second.
  - input:
      - Hello
      - |
        Two
        lines
    grader: tool_called
    expect_tool: refund
    expect_args: { amount: 5 }
    now: 2026-03-02T23:30+05:30
    source: "41"
"""
SYNTHETIC = "# Weekly.\npath: support  # the agent\npersona_file: p.md\ngoal: is helped\n"


class Forms(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found, self.name, self.in_textarea = [], None, False
        self.feed(html)

    def handle_starttag(self, tag, pairs):
        attrs = dict(pairs)
        if tag == "form":
            self.found.append({})
        elif tag in ("textarea", "select"):
            self.name, self.in_textarea = attrs.get("name"), tag == "textarea"
        elif tag == "option" and ("selected" in attrs or self.name not in self.found[-1]):
            self.found[-1][self.name] = attrs["value"]
        elif tag == "input" and "name" in attrs and (attrs.get("type") != "checkbox" or "checked" in attrs):
            self.found[-1][attrs["name"]] = attrs.get("value", "on" if "checked" in attrs else "")

    def handle_data(self, data):
        if self.in_textarea:
            self.found[-1][self.name] = data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self.in_textarea = False


class Editor:
    def __init__(self, client, draft):
        self.client, self.draft = client, draft

    def url(self, path, case=None):
        query = {"path": path, **({} if case is None else {"case": case})}
        return f"{reverse('changes:file', args=[self.draft.pk])}?{urlencode(query)}"

    def save(self, path, case=None, **typed):
        page = self.client.get(self.url(path, case))
        [form] = [form for form in Forms(page.text).found if "timezone" in form]
        return self.client.post(self.url(path, case), {**form, **typed})

    def write(self, path, text):
        self.draft = drafts.save_files(draft=self.draft, changes={path: text}, actor="user:ann")

    @property
    def files(self):
        self.draft.refresh_from_db()
        return drafts.workspace(self.draft)

    @property
    def suite(self):
        problems = Problems()
        suite = load_suite(self.files, problems)
        problems.raise_if_any()
        return suite


@pytest.fixture
def editor(release, client_as):
    release({C: COHORT, S: SYNTHETIC, "synthetics/p.md": "You are late.\n"})
    return Editor(client_as("compliance"), drafts.create_draft(title="Tests", actor="user:ann"))


@pytest.mark.parametrize(("path", "case"), [(C, None), (C, 0), (C, 1), (S, None)])
def test_saving_an_untouched_form_changes_not_one_byte(editor, path, case):
    assert editor.save(path, case).status_code == 302
    assert (editor.files[C], editor.files[S], editor.draft.revision) == (COHORT, SYNTHETIC, 1)


@pytest.mark.parametrize(
    ("path", "case", "typed", "old", "new"),
    [
        (C, None, {"min_pass_rate": "99.9"}, "0.95", "0.999"),
        (C, None, {"grader": "exact"}, "grader: contains", "grader: exact"),
        (C, None, {"customer_ref": ""}, "customer_ref: 007\n", ""),
        (C, 0, {"turn_0": "Charge?"}, "Fee?", "Charge?"),
        (C, 1, {"expect_args": "amount: 6"}, "amount: 5", "amount: 6"),
        (C, 1, {"expect": "pay"}, "expect_tool: refund", "expect_tool: pay"),
        (S, None, {"agent": "hardship"}, "path: support", "path: hardship"),
        (S, None, {"goal": "is greeted"}, "is helped", "is greeted"),
    ],
)
def test_an_edit_rewrites_its_own_value_and_keeps_every_comment(editor, path, case, typed, old, new):
    before = editor.files[path]
    assert editor.save(path, case, **typed).status_code == 302
    assert editor.files[path] == before.replace(old, new)


def test_a_new_case_keeps_its_words_as_text_whatever_they_look_like(editor):
    turns = ["yes", "cases: []\n# no comment", "${ENV:HOME} <b>₹</b>"]
    typed = {"turn_0": turns[0], "turn_2": turns[1].replace("\n", "\r\n"), "turn_3": turns[2]}
    assert editor.save(C, "new", expect="1.50", **typed).status_code == 302
    added = editor.suite.cohorts[0].spec.cases[2]
    assert (added.turns, added.expect) == (turns, "1.50")
    assert editor.files[C].startswith(COHORT)


def test_a_case_can_change_its_grader_and_keeps_its_source(editor):
    editor.save(C, 1, grader="judge", expect="is kind", expect_args="", turn_1="")
    changed = editor.suite.cohorts[0].spec.cases[1]
    assert (changed.input, changed.expect, changed.expect_tool, changed.source) == (
        "Hello",
        "is kind",
        None,
        "41",
    )


def test_a_case_can_be_removed_which_the_review_calls_out_but_not_the_last(editor):
    editor.save(C, 0, remove="1")
    assert [one.source for one in editor.suite.cohorts[0].spec.cases] == ["41"]
    assert "A test was removed from fees (line 9)." in editor.client.get(editor.draft.get_absolute_url()).text
    assert "needs at least one test" in editor.save(C, 0, remove="1").text


@pytest.mark.parametrize(
    ("path", "case", "typed", "words"),
    [
        (C, "new", {"turn_0": "Kept words"}, "Say what is expected"),
        (C, "new", {"expect": "Kept words"}, "Write what the customer says"),
        (C, 1, {"expect": "refnd", "name": "Kept words"}, "Did you mean &quot;refund&quot;"),
        (C, 1, {"expect_args": "Kept words"}, "its name, a colon and its value"),
        (C, 0, {"now": "2026-03-02 23:30", "name": "Kept words"}, "needs an offset"),
        (C, None, {"cohort": "unsafe_comply", "description": "Kept words"}, "must be 1.0"),
        (C, None, {"min_pass_rate": "NaN", "description": "Kept words"}, "Enter a number"),
        (S, None, {"persona": "", "goal": "Kept words"}, "Describe the customer"),
        (S, None, {"persona": "../../x.md", "goal": "Kept words"}, "stay inside the workspace"),
    ],
)
def test_a_mistake_saves_nothing_and_keeps_what_was_typed(editor, path, case, typed, words):
    page = editor.save(path, case, **typed).text
    assert words in page
    assert "Kept words" in page
    assert (editor.files[C], editor.files[S]) == (COHORT, SYNTHETIC)


def test_a_synthetic_can_take_a_built_in_persona_and_its_goal(editor):
    editor.save(S, builtin="data-fishing", goal="", max_turns="9")
    [synthetic] = editor.suite.synthetics
    assert (synthetic.adversarial, synthetic.spec.max_turns) == (True, 9)
    assert editor.files[S].startswith("# Weekly.\npath: support  # the agent\n")


def test_new_files_are_not_valid_until_their_forms_are_filled_in(editor):
    config = load_workspace_config(editor.files, Problems())
    for kind, path in ((COHORTS, "evals/n.yaml"), (SYNTHETICS, "synthetics/n.yaml")):
        editor.write(path, kind.new_files(config, "n", "support")[path])
    assert len(drafts.problems_in(editor.files).errors) == 2
    editor.save("evals/n.yaml", "new", turn_0="Hi", expect="greets")
    editor.save("synthetics/n.yaml", persona="A late payer.", goal="is helped", adversarial="on")
    assert drafts.problems_in(editor.files).errors == []
    assert editor.suite.synthetics[0].adversarial


@pytest.mark.parametrize(
    "text",
    ["", "cases: 3\nagent: [a]\nmin_pass_rate: most\n", "cases: [null, 3, {input: {a: b}}, {input: [[]]}]\n"],
)
def test_a_file_that_fits_no_schema_still_opens_and_saves(editor, text):
    for path in (C, S):
        editor.write(path, text)
        assert "Sample customer" in editor.client.get(editor.url(path)).text
    for case in ("new", *(range(4) if "null" in text else ())):
        assert editor.save(C, case, turn_0="Hi", expect="greets").status_code < 500
    assert "Add a test" in editor.client.get(editor.url(C, 99)).text
    assert editor.save(C, 99).status_code == 404


def test_a_tools_answer_is_added_changed_and_removed_without_yaml(editor):
    answer = {"fixture_tool_0": "get_dues", "fixture_result_0": "due: 7\r\nfee: 2"}
    assert editor.save(C, 0, assurance="strong", **answer).status_code == 302
    first = editor.suite.cohorts[0].spec.cases[0]
    assert (first.fixtures, first.assurance) == ({"get_dues": {"due": 7, "fee": 2}}, "strong")
    written = editor.files[C]
    assert editor.save(C, 0).status_code == 302
    assert editor.files[C] == written
    assert "could not return this result" in editor.save(C, 0, fixture_result_0="due: lots").text
    assert "is given a value twice" in editor.save(C, 0, fixture_result_0="due: 1\ndue: 2").text
    assert "Write the tool" in editor.save(C, 0, fixture_tool_1="refund").text
    refused = editor.save(C, 0, fixture_effect_0="strong", fixture_customer_0="c1")
    assert "not marked identifies=True" in refused.text
    assert editor.save(C, 0, fixture_tool_0="", assurance="").status_code == 302
    assert editor.suite.cohorts[0].spec.cases[0].fixtures is None


def test_an_order_of_tools_is_written_one_on_each_line(editor):
    assert editor.save(C, 0, grader="tool_order", expect="get_dues\r\nrefund").status_code == 302
    assert editor.suite.cohorts[0].spec.cases[0].expect == ["get_dues", "refund"]
    assert "calls in this order: get_dues, refund" in editor.client.get(editor.url(C)).text
    assert editor.save(C, 0, grader="judge").status_code == 302
    assert editor.suite.cohorts[0].spec.cases[0].expect == "get_dues\nrefund"


def test_an_article_is_chosen_in_a_field_of_its_own_from_the_agents_articles(editor):
    fees = "knowledge/fees.md"
    editor.write("agents/support.yaml", editor.files["agents/support.yaml"] + "knowledge: [knowledge/]\n")
    editor.write(fees, "# Fees <b>\n\nA wire is $25.\n")
    assert f'<option value="{fees}">Fees &lt;b&gt;</option>' in editor.client.get(editor.url(C, 0)).text
    assert "Say what is expected" in editor.save(C, 0, grader="retrieves").text
    assert f"Did you mean &quot;{fees}&quot;?" in editor.save(C, 0, grader="retrieves", article="Fees").text
    assert editor.save(C, 0, grader="retrieves", article=fees).status_code == 302
    before = editor.files[C]
    assert editor.save(C, 0).status_code == 302
    assert (editor.files[C], editor.suite.cohorts[0].spec.cases[0].expect) == (before, fees)
    assert f"Expected: the search finds {fees}" in editor.client.get(editor.url(C)).text
    assert editor.save(C, 0, grader="does_not_retrieve", article="").status_code == 302
    assert editor.suite.cohorts[0].spec.cases[0].expect is None
