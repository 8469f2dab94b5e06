import pytest

from guardrails_app.engine.rules import RequireIdentity
from tests.support.action_chat import pay, provide, start
from tests.support.bank import calls, write_files
from tests.support.cli import zolva
from tests.support.verification import STRONG_TO_PAY, Visit, guess, verification_files

PAID = "send_money c1 Ann Lee 50"


@pytest.mark.parametrize(
    "more", ["", "    action: flag\n", "    action: ask_staff\n", "on_violation: { action: flag }\n"]
)
async def test_the_model_is_told_and_the_call_runs_once_the_customer_has_stepped_up(tmp_path, more):
    visit = Visit(tmp_path, policy=STRONG_TO_PAY + more)
    result = await visit.say("pay Ann", pay(), "What is the code?", customer_ref="c1")
    assert (result.status, visit.ran, visit.tickets) == ("answered", [], [])
    assert "verified at the level strong, and this one is verified only at the level basic" in visit.told
    assert [check.outcome for step in visit.steps for check in step.checks if check.code] == ["verify"]
    await visit.say("here", guess(), pay(), "Paid.")
    assert visit.ran[-1] == PAID


async def test_a_call_is_refused_again_once_strong_has_lapsed(tmp_path):
    visit = Visit(tmp_path, policy=STRONG_TO_PAY)
    await visit.say("pay Ann", pay(), "Paid.", customer_ref="c1", assurance="strong")
    visit.wait(minutes=10)
    await visit.say("again", pay(), "What is the code?", customer_ref="c1")
    assert visit.ran == [PAID]


async def test_basic_is_met_by_the_banks_customer_ref_and_not_by_a_visitor(tmp_path):
    source = "\n@tool\ndef rates() -> int:\n    ran('rates')\n    return 5\n"
    visit = Visit(tmp_path, policy="tools:\n  - require_identity: [rates]\n", tools=["rates"], source=source)
    await visit.say("rates?", calls("rates"), "Who are you?")
    assert visit.ran == []
    await visit.say("rates?", calls("rates"), "Five.", customer_ref="c1")
    assert visit.ran == ["rates"]


async def test_the_rule_survives_a_handoff(tmp_path):
    model = "model: { provider: scripted, name: m }\ninstructions: support.md\n"
    files = {
        "agents/support.yaml": f"name: support\n{model}handoffs: [lax]\nguardrails: policies/support.yaml\n",
        "agents/lax.yaml": f"name: lax\n{model}tools: [send_money]\nbind: {{ customer_id: customer_ref }}\n",
    }
    visit = Visit(tmp_path, policy=STRONG_TO_PAY, files=files)
    await visit.say("pay", calls("handoff", to="lax", reason="x"), pay(), "No.", customer_ref="c1")
    assert visit.ran == []
    await visit.say("pay", pay(), "Paid.", customer_ref="c1", assurance="strong")
    assert visit.ran == [PAID]


@pytest.mark.parametrize("by", ["tool", "bank"])
async def test_a_procedures_call_waits_and_resumes_by_itself(tmp_path, by):
    visit = Visit(tmp_path, policy=STRONG_TO_PAY)
    await visit.say("dispute T1", start(), provide(transaction_id="T1"), "The code?", customer_ref="c1")
    if by == "tool":
        result = await visit.say("here", guess())
    else:
        result = await visit.say("done in the app", customer_ref="c1", assurance="strong")
    assert result.status == "awaiting_confirmation"
    assert "D-T1" in (await visit.say("yes")).reply


async def test_a_yes_does_not_run_a_call_after_strong_has_lapsed(tmp_path):
    visit = Visit(tmp_path, policy=STRONG_TO_PAY)
    await visit.say("hi", "Hello.", customer_ref="c1", assurance="strong")
    visit.wait(minutes=9)
    await visit.say("dispute T1", start(), provide(transaction_id="T1"))
    visit.wait(minutes=2)
    await visit.say("yes", "The code?")
    assert visit.ran == ["check_dispute c1 T1"]


async def test_an_approved_call_keeps_the_level_at_which_it_was_requested(tmp_path):
    visit = Visit(tmp_path, policy=STRONG_TO_PAY + "  - require_approval: [send_money]\n")
    await visit.say("pay Ann", pay(), "The code?", customer_ref="c1")
    assert visit.tickets == []
    assert (await visit.say("here", guess(), pay())).status == "awaiting_approval"
    visit.wait(hours=2)
    await visit.decide("Paid.")
    assert visit.ran[-1] == PAID


@pytest.mark.parametrize(
    ("tools", "level", "covers"),
    [(["a", "b", "c"], "strong", True), (["a"], "strong", False), (["a", "b"], "basic", False)],
)
def test_fewer_tools_or_a_lower_level_is_less_safe(tools, level, covers):
    earlier = RequireIdentity(tools=["a", "b"], level="strong")
    assert RequireIdentity(tools=tools, level=level).covers(earlier) is covers


@pytest.mark.parametrize(
    ("topic", "is_warned"),
    [("credential_requests", True), ("{ name: credential_requests, description: Asking for a PIN. }", False)],
)
def test_a_topic_that_forbids_asking_for_the_banks_own_code_is_warned_of(tmp_path, topic, is_warned):
    write_files(tmp_path, verification_files(policy=f"post:\n  - never: [{topic}]\n"))
    said = " ".join(zolva("validate", tmp_path).output.split())
    assert ("which support needs for check_code" in said) is is_warned
