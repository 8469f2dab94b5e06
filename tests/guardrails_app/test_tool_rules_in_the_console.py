"""The rules about tools on the policy editor, the Policies screen and its box for trying a text."""

import pytest
from django.urls import reverse

from agents_app.releases import drafts
from guardrails_app import selectors
from tests.guardrails_app.test_editor import Editor
from tests.support.accounts import signed_in
from tests.support.actions import action_files
from tests.support.bank import calls
from tests.support.policies import ScriptedJudge
from tests.support.previews import talk
from tests.support.server import publish
from tests.support.tool_rules import ANN, PLANTED, rule_files

POLICY = """\
tools:
  - require_source: { tool: transfer, field: to, from: [saved_payees.iban, customer] }  # see the audit
    action: ask_staff
  - require_before: { tool: credit, after: assess, field: eligible, equals: true, same: payment }
  - require_approval: [{ tool: transfer, field: amount, above: 500 }, save_payee]
  - require_before: { tool: save_payee, after: statement, field: note, equals: "05" }
  - require_identity: { tools: [credit] }
"""


@pytest.fixture
def editor(db, tmp_path):
    publish(rule_files(POLICY), tmp_path, adapter=ScriptedJudge())
    return Editor()


def test_saving_a_form_untouched_changes_nothing(editor):
    for index, field in enumerate(["customer", "equals", "amounts_above", "equals"]):
        assert editor.post(f"rule=tools.{index}", field) == POLICY
        assert editor.answer.status_code == 302


@pytest.mark.parametrize(
    ("index", "changes", "old", "new"),
    [
        (0, {"customer": []}, ", customer]", "]"),
        (
            0,
            {"from_tool": ["saved_payees", "statement"], "from_field": ["iban", "note"]},
            "customer]",
            "customer, statement.note]",
        ),
        (0, {"entry-action": "ask_customer"}, "ask_staff", "ask_customer"),
        (1, {"equals": "False"}, "equals: true", "equals: false"),
        (1, {"same": "payment\r\ncurrency"}, "same: payment", "same: [payment, currency]"),
        (2, {"amounts_above": ["750.50", "", ""]}, "500", "750.5"),
        (2, {"tools": []}, ", save_payee]", "]"),
        (3, {"equals": "7"}, '"05"', "7"),
    ],
)
def test_an_edit_changes_only_its_own_value(editor, index, changes, old, new):
    assert editor.post(f"rule=tools.{index}", next(iter(changes)), **changes) == POLICY.replace(old, new)


@pytest.mark.parametrize(
    ("index", "changes", "words"),
    [
        (0, {"from_field": ["ibam", "", ""]}, "Did you mean &quot;iban&quot;"),
        (0, {"from_tool": ["", "", ""]}, "Choose a tool in each row"),
        (0, {"from_tool": [""], "from_field": [""], "customer": []}, "or let the customer type"),
        (1, {"equals": "yes"}, "is true or false"),
        (1, {"equals": ""}, "needs the value"),
        (2, {"amounts_above": ["5,000", "", ""]}, "with no commas"),
        (2, {"amounts_field": ["sum", "", ""]}, "has no parameter &quot;sum&quot;"),
        (2, {"amounts_tool": [], "tools": []}, "Tick a tool"),
    ],
)
def test_a_mistake_is_explained_and_nothing_is_saved(editor, index, changes, words):
    assert editor.post(f"rule=tools.{index}", next(iter(changes)), **changes) == POLICY
    assert words in editor.answer.text


def test_a_new_threshold_is_added_by_form_and_described_on_review(editor):
    row = {"amounts_tool": "transfer", "amounts_field": "fee", "amounts_above": "10"}
    editor.post("add=tools.require_approval", "amounts_tool", **row)
    editor.post("rule=tools.0", "customer", **{"entry-action": "ask_customer"})
    assert drafts.problems_in(drafts.workspace(editor.draft)).errors == []
    review = editor.client.get(editor.draft.get_absolute_url()).text
    assert "New rule: A person must approve a use of “transfer” if its fee is above 10." in review
    assert "is now held until the customer confirms the call. It was held until a person approves" in review


def test_only_a_tool_rule_is_offered_the_asking_actions(editor):
    assert "Ask the customer to confirm the call" in editor.page("add=tools.max_amount")
    assert "Ask the customer" not in editor.page("add=post.block_phrases")
    assert 'value="ask_staff"' not in editor.page()


def tried(**fields):
    data = {"agent": "support", "kind": "tool_call", "assurance": "basic", **fields}
    return signed_in("compliance").post(reverse("guardrails:try"), data).text.partition('role="status"')[2]


def test_a_call_is_tried_against_what_was_typed_and_returned_before_it(editor):
    def pay(to, **more):
        return tried(tool="transfer", text=f'{{"to": "{to}", "amount": 5}}', **more)

    payees = {"earlier_tool": "saved_payees", "returned": f'[{{"iban": "{ANN}"}}]'}
    assert "Allowed" in pay(ANN, **payees)
    assert "Allowed" in pay(PLANTED, asked=f"Pay {PLANTED.lower()}")
    assert "Held for approval" in pay(PLANTED, **payees)
    credit = {"tool": "credit", "text": '{"payment": "T1"}', "earlier_tool": "assess"}
    credit["returned"] = '{"eligible": true}'
    assert "Allowed" in tried(**credit, given='{"payment": "T1"}')
    assert "Blocked" in tried(**credit, given='{"payment": "T2"}')
    assert "Held until the customer is verified" in tried(**credit, given='{"payment": "T1"}', assurance="")


def test_the_screen_shows_and_counts_what_customers_must_confirm(transactional_db, tmp_path):
    policy = (
        "tools:\n  - require_approval: [send_money]\n"
        "  - max_calls: { tool: send_money, per_session: 0 }\n    action: ask_customer\n"
    )
    publish(action_files(policy=policy), tmp_path, adapter=ScriptedJudge())
    client = signed_in("compliance")
    assert "Held for the customer" not in client.get(reverse("guardrails:policies")).text
    talk("a", ["Pay Ann 5", "yes"], [calls("send_money", recipient="Ann", amount=5)])
    assert selectors.totals_by_effect(days=7) == {"confirmation": 1, "approval": 1}
    page = client.get(reverse("guardrails:policies")).text
    assert "Held for the customer" in page
    assert "also make the customer confirm: send_money." in page
    assert "In the procedure card-dispute, the customer must confirm file_dispute." in page
    assert "confirms it, and then for approval" in tried(tool="send_money", text="{}")
    assert "The procedure card-dispute requires it" in tried(tool="file_dispute", text="{}")
