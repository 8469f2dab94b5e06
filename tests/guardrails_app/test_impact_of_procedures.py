"""The impact preview of conversations that had confirmations and procedures."""

import pytest

from guardrails_app.impact import selectors, services
from tests.guardrails_app.test_impact_of_actions import differences
from tests.support.actions import DISPUTE, action_files
from tests.support.bank import calls
from tests.support.policies import ScriptedJudge
from tests.support.previews import OFFICER, previewed, talk, work
from tests.support.server import publish
from tests.support.tool_rules import ANN, PLANTED

NONE = "post: []\n"
PROCEDURE = DISPUTE.replace("Your dispute is", "Your dispute of {transaction_id} is").replace(
    "    tools: [list_transactions]\n", "    tools: [list_transactions]\n    ask: Which payment was it?\n"
)
FILES = action_files(policy=NONE, procedure=PROCEDURE)
DISPUTING = [calls("start_procedure", name="card-dispute"), calls("provide", values={"transaction_id": "T1"})]


@pytest.fixture
def past(transactional_db, tmp_path):
    publish(FILES, tmp_path, adapter=ScriptedJudge(politics="FAIL"))
    talk(
        "paid",
        ["Pay Ann", "yes"],
        [calls("list_payees"), calls("send_money", recipient=ANN, amount=5), "Sent."],
    )
    talk("declined", ["hi", "no"], [calls("send_money", recipient=PLANTED, amount=900), "Sent."])
    talk("disputed", ["Not mine", "The first", "yes"], DISPUTING)


def test_the_banks_own_words_are_not_replayed_through_rules_that_never_see_them(past):
    policy = "post: [block_phrases: [Which payment, Dispute the payment, Send]]"
    assert differences(previewed(policy)) == []
    assert differences(previewed("post: [block_phrases: [dispute of T1]]")) == [("allow", "block", 1)]


def test_a_call_that_was_declined_was_not_done_and_one_that_was_confirmed_counts_once(past):
    policy = (
        "post: [require_done: {send_money: [sent]}]\ntools: [max_calls: {tool: send_money, per_session: 1}]"
    )
    preview = previewed(policy)
    assert differences(preview) == [("allow", "block", 1)]
    assert [hit.session_id for hit in preview.hits.all()] == ["declined"]


def test_the_new_tool_rules_are_previewed_on_what_came_before_each_call(past):
    policy = """\
tools:
  - require_source: { tool: send_money, field: recipient, from: [customer, list_payees.iban] }
    action: ask_staff
  - require_before: { tool: file_dispute, after: check_dispute, same: [transaction_id, customer_id] }
  - require_source: { tool: check_dispute, field: transaction_id, from: customer }
    action: ask_customer
  - require_source: { tool: file_dispute, field: transaction_id, from: customer }
    action: ask_customer
  - require_identity: { tools: list_payees, level: strong }
"""
    preview = previewed(policy)
    assert differences(preview) == [
        ("allow", "confirmation", 1),
        ("allow", "verify", 1),
        ("confirmation", "approval", 1),
    ]
    labels = {group.label for group in selectors.groups_of(preview)}
    assert labels == {"Held for the customer", "Held until verified", "Held for approval"}


def test_a_removed_confirmation_shows_as_newly_allowed_but_a_removed_step_shows_nothing(past):
    agent = FILES["agents/support.yaml"].replace("{ name: send_money, confirm: customer }", "send_money")
    unconfirmed = PROCEDURE.replace("    confirm: customer\n", "")
    preview = previewed(NONE, **{"agents/support.yaml": agent, "procedures/card-dispute.yaml": unconfirmed})
    assert differences(preview) == [("confirmation", "allow", 3)]
    renamed = unconfirmed.replace("id: file", "id: open").replace("{file.", "{open.")
    assert differences(previewed(NONE, **{"procedures/card-dispute.yaml": renamed})) == []


def test_words_that_went_out_before_the_models_reply_are_checked_apart_from_it(transactional_db, tmp_path):
    steps = """\
name: card-dispute
when: Always
steps:
  - { id: hello, say: Calls are recorded. }
  - { id: which, collect: { transaction_id: {} } }
  - { id: noted, say: "I have noted {transaction_id}." }
  - { id: why, collect: { reason: {} } }
"""
    publish(action_files(policy=NONE, procedure=steps), tmp_path, adapter=ScriptedJudge())
    talk("a", ["hi"], [*DISPUTING, "Why?"])
    assert differences(previewed("post: [block_phrases: [recorded]]")) == []
    for phrase in ("noted T1", "why"):
        assert differences(previewed(f"post: [block_phrases: [{phrase}]]")) == [("allow", "block", 1)]
    preview = previewed("post: [refuse_topics: [politics]]")
    assert selectors.sample_choices(preview) == [(1, 2)]
    assert work(services.start_sample(preview=preview, size=1, actor=OFFICER)).calls == 2
