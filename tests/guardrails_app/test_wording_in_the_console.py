"""`require_done` and wording by language in the editor, on Review, in the preview and in "try a text"."""

import pytest

from agents_app.releases import drafts
from guardrails_app.engine import Policy, descriptions, file_kinds
from tests.guardrails_app.engine.test_safety_changes import workspace
from tests.guardrails_app.test_editor import PATH, Editor
from tests.support.bank import bank_files, calls
from tests.support.file_kinds import safety_changes
from tests.support.policies import ScriptedJudge
from tests.support.previews import OFFICER, previewed, talk
from tests.support.server import publish

SETTINGS = "languages: [en, es]\n"
POLICY = """\
post:
  - block_phrases: [legal action]  # from counsel
  - block_phrases: { es: [embargo], fr: [huissier] }
  - require_disclaimer: { when: { en: fund, es: fondo }, text: { en: At risk., es: Con riesgo. } }
  - match_reason: { tool: get_dues, field: code, reasons: { "51": no funds, "54": { es: caducada } } }
  - require_done: { pay: { en: payment is made, es: [pago está hecho] }, human-escalation: builtin }
    action: retry
  - block_patterns: [guaranteed]
"""


def files(policy=POLICY, settings=SETTINGS):
    return bank_files(policy=policy, files={"zolva.yaml": settings})


@pytest.fixture
def editor(db, tmp_path):
    publish(files(), tmp_path, adapter=ScriptedJudge())
    return Editor()


def test_saving_a_form_untouched_changes_nothing(editor):
    for index, field in enumerate(["phrases__es", "phrases__fr", "text__es", "reasons__es", "phrases_0__es"]):
        assert editor.post(f"rule=post.{index}", field) == POLICY
        assert editor.answer.status_code == 302


@pytest.mark.parametrize(
    ("index", "changes", "parameter", "expected"),
    [
        (0, {"phrases": "court"}, "phrases", ["court"]),
        (0, {"phrases__es": "juicio"}, "phrases", {"en": ["legal action"], "es": ["juicio"]}),
        (1, {"phrases__es": "", "phrases": "seize"}, "phrases", {"fr": ["huissier"], "en": ["seize"]}),
        (2, {"text__es": "Hay riesgo."}, "text", {"en": "At risk.", "es": "Hay riesgo."}),
        (2, {"when": "", "when__es": ""}, "when", []),
        (
            3,
            {"reasons__es": "51: sin fondos"},
            "reasons",
            {"51": {"en": ["no funds"], "es": ["sin fondos"]}},
        ),
        (
            4,
            {"tool_0": "", "tool_1": "refund", "phrases_1": "is refunded", "promises__es": "le llamarán"},
            "claims",
            {"human-escalation": {"es": ["builtin", "le llamarán"]}, "refund": ["is refunded"]},
        ),
        (4, {"builtin": []}, "claims", {"pay": {"en": ["payment is made"], "es": ["pago está hecho"]}}),
    ],
)
def test_each_language_is_edited_in_a_box_of_its_own(editor, tmp_path, index, changes, parameter, expected):
    text = editor.post(f"rule=post.{index}", next(iter(changes)), **changes)
    assert editor.answer.status_code == 302
    (tmp_path / "edited.yaml").write_text(text)
    assert getattr(Policy.from_file(tmp_path / "edited.yaml").rules("post")[index], parameter) == expected
    assert "# from counsel" in text
    assert "action: retry" in text


@pytest.mark.parametrize(
    ("index", "changes", "error"),
    [
        (0, {"phrases": ""}, "This field is required"),
        (0, {"phrases__es": "¿?"}, "has no letter or digit"),
        (4, {"phrases_1": "is sent"}, "Choose the tool"),
        (4, {"tool_1": "pay", "phrases_1": "is sent"}, "already in the rule"),
        (4, {"tool_1": "refund"}, "Give at least one phrase"),
        (4, {"phrases_0": "..."}, "has no letter or digit"),
        (4, {"tool_0": "", "builtin": []}, "Choose a tool, or"),
    ],
)
def test_a_mistake_is_explained_and_nothing_is_saved(editor, index, changes, error):
    assert editor.post(f"rule=post.{index}", next(iter(changes)), **changes) == POLICY
    assert error in editor.answer.text


def test_a_rule_with_an_error_can_be_opened_and_mended(editor):
    broken = "post:\n  - require_done: { pya: payment is made }\n  - require_done: [pay]\n"
    drafts.save_files(draft=editor.draft, changes={PATH: broken}, actor=OFFICER)
    editor.post("rule=post.0", "tool_0", tool_0="pay")
    editor.post("rule=post.1", "builtin", builtin="on")
    assert drafts.problems_in(drafts.workspace(editor.draft)).errors == []


def warnings(editor, changes):
    drafts.save_files(draft=editor.draft, changes=changes, actor=OFFICER)
    editor.draft.refresh_from_db()
    found = drafts.problems_in(drafts.workspace(editor.draft)).warnings
    return [
        (each.file, each.line, each.message.partition(", so")[0].removeprefix("There is no wording in "))
        for each in found
        if each.message.startswith("There is no wording")
    ]


def test_each_rule_that_lacks_a_language_gets_a_warning_at_its_line(editor):
    assert "There is no wording in Spanish (es) for the blocked phrases" in editor.page()
    assert warnings(editor, {"zolva.yaml": "languages: [en, es-MX]\n"}) == [
        (PATH, 2, "Spanish (Mexico) (es-MX) for the blocked phrases"),
        (PATH, 3, "English (en) for the blocked phrases"),
        (PATH, 5, "Spanish (Mexico) (es-MX) for the reason 51"),
        (PATH, 5, "English (en) for the reason 54"),
    ]
    assert warnings(editor, {"zolva.yaml": "{}\n"}) == []


def test_built_in_wording_counts_for_its_six_languages_only(editor):
    policy = "post:\n  - require_done: { human-escalation: builtin }\n"
    assert warnings(editor, {PATH: policy, "zolva.yaml": "languages: [en, es, pt, fr, de, hi, it]\n"}) == [
        (PATH, 2, "Italian (it) for “human-escalation”"),
        ("zolva.yaml", 1, "Italian (it) for a request for a person"),
    ]
    replaced = f"{SETTINGS}handover:\n  phrases: [a human]\n"
    assert warnings(editor, {"zolva.yaml": replaced}) == [
        ("zolva.yaml", 3, "Spanish (es) for a request for a person")
    ]


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        ("[legal action]", "{ en: [legal action], es: [juicio] }", None),
        (", fr: [huissier]", "", "A reply may now contain “huissier”."),
        (", es: Con riesgo.", "", "“Con riesgo.” in Spanish"),
        ("{ es: caducada }", "{ es: caducada, en: expired }", None),
        (", es: [pago está hecho]", "", "“pago está hecho” (Spanish) only after “pay” has succeeded"),
        (", human-escalation: builtin", "", "A ticket opens when a reply promises a person."),
    ],
)
def test_review_describes_a_change_to_a_language_and_warns_if_it_checks_less(tmp_path, old, new, warning):
    changed = POLICY.replace(old, new)
    before, after = (workspace(policy) for policy in (POLICY, changed))
    found = [text for _, text in safety_changes([file_kinds.POLICIES], before, after)]
    assert [warning in text for text in found] == ([True] if warning else [])
    for name, text in (("was.yaml", POLICY), ("now.yaml", changed)):
        (tmp_path / name).write_text(text)
    policies = (Policy.from_file(tmp_path / name) for name in ("was.yaml", "now.yaml"))
    assert len(list(descriptions.of_policy(*policies))) == 1


@pytest.mark.parametrize(
    ("more", "shown"),
    [
        ({}, "pay has not been called"),
        ({"tool": "pay", "returned": '{"ok": false}'}, "did not succeed"),
        ({"tool": "pay", "returned": "false"}, "did not succeed"),
        ({"tool": "pay", "returned": '{"ok": true}'}, "Allowed"),
        ({"text": "Le paso con un compañero."}, "The reply promised a person"),
    ],
)
def test_a_claim_can_be_tried_with_what_its_tool_returned(editor, more, shown):
    trial = {"agent": "support", "kind": "reply", "text": "Su pago ya está hecho.", **more}
    assert shown in editor.client.post("/policies/try/", trial).text


def test_the_preview_finds_false_claims_and_promises_in_past_replies(transactional_db, tmp_path, monkeypatch):
    monkeypatch.setenv("ZOLVA_LIMIT_HISTORY_TURNS", "1")
    publish(files("post: [block_patterns: [police]]"), tmp_path, adapter=ScriptedJudge())
    claim = "Your payment is made."
    talk("false", ["Pay"], [claim])
    talk("true", ["Pay", "a", "b", "c"], [calls("pay", amount=5), "Done.", "Yes.", "Yes.", claim])
    talk("promise", ["Help"], ["A colleague will call you."])
    preview = previewed("post: [require_done: { pay: payment is made, human-escalation: builtin }]")
    assert sorted((each["after"], each["count"]) for each in preview.groups) == [("block", 1), ("person", 1)]
    assert sorted(hit.session_id for hit in preview.hits.all()) == ["false", "promise"]


@pytest.mark.browser
def test_an_officer_adds_a_claim_and_a_translation_without_yaml(console, tmp_path):
    publish(files(), tmp_path, adapter=ScriptedJudge())
    page = console("compliance", "/policies/")
    page.get_by_role("link", name="Edit").first.click()
    page.get_by_label("What is the change?").fill("Spanish wording")
    page.get_by_role("button", name="Start").click()
    page.get_by_role("link", name="Edit", exact=True).nth(2).click()
    page.get_by_role("group", name="Disclaimer", exact=True).get_by_label("Spanish").fill("Hay riesgo.")
    page.screenshot(path=tmp_path / "disclaimer.png", full_page=True)
    page.get_by_role("button", name="Save the rule").click()
    page.get_by_role("link", name="Edit", exact=True).nth(4).click()
    page.get_by_label("Add a tool").select_option("refund")
    page.get_by_role("group", name="only after").last.get_by_label("English").fill("have refunded")
    page.screenshot(path=tmp_path / "claims.png", full_page=True)
    page.get_by_role("button", name="Save the rule").click()
    page.get_by_text("There is no wording in Spanish (es) for “refund”").first.wait_for()
    page.screenshot(path=tmp_path / "rules.png", full_page=True)
    assert "“Hay riesgo.” in Spanish" in page.inner_text("main")
