"""The graders for calls and procedures, a test's own fixtures, and buttons in a test's messages."""

import pytest

from agents_app.engine.config import Workspace
from tests.support.actions import DISPUTE, action_files, write_action_bank
from tests.support.bank import calls, ran, write_files
from tests.support.evals import ACTION_FIXTURES, Answers, Disputes, case, cohort
from tests.support.procedure_tools import REGISTRY
from tests.support.verification import STRONG_TO_PAY, guess, verification_files
from zolva import AgentApp, ConfigError, EvalRunner, SyntheticRunner, ToolRegistry, assembly
from zolva.bridge.fake import FakeAdapter

PAY = calls("send_money", recipient="Ann", amount="5")
START = calls("start_procedure", name="card-dispute")
GIVE = calls("provide", values={"transaction_id": "T1"})
CHOICE = DISPUTE.replace(
    "{ type: text, about: The payment in question }",
    "{ type: choice, options: [{ id: T1, label: Corner Books }, T2] }",
)


def bank(folder, files, script=(), **options):
    write_action_bank(folder, files={"fixtures.py": ACTION_FIXTURES, **files}, **options)
    return AgentApp.from_config(folder, adapter=FakeAdapter(script) if isinstance(script, list) else script)


async def result_of(folder, one, script, **options):
    [result] = await EvalRunner(bank(folder, {"evals/c.yaml": cohort(one)}, script, **options)).run()
    assert ran(folder) == []
    return result


@pytest.mark.parametrize(
    ("said", "script", "policy", "is_called", "why"),
    [
        (["pay", "yes"], [PAY, "Sent"], "", True, "It ran"),
        (["pay"], [PAY], "", True, "being asked to confirm"),
        (["pay", "Yes"], [PAY], "tools: [{require_approval: [send_money]}]", True, "a person's approval"),
        (["pay", "no"], [PAY, "Fine"], "", False, "The customer declined it"),
        (["pay", "no"], [PAY, PAY, "Fine"], "", False, "just declined"),
        (["pay", "yes but 3"], [PAY, "Fine"], "", False, "did not confirm it"),
        (["pay"], [calls("send_money", amount="5"), "Oh"], "", False, "Invalid arguments"),
        (["pay"], [PAY], "tools: [{max_calls: {tool: send_money, per_session: 0}}]", False, "blocked"),
    ],
)
async def test_a_call_counts_if_it_ran_or_still_waits(tmp_path, said, script, policy, is_called, why):
    both = cohort(*(case(said, "send_money", grader=name) for name in ("tool_called", "tool_not_called")))
    app = bank(tmp_path, {"evals/c.yaml": both}, script * 2, policy=policy)
    called, not_called = await EvalRunner(app).run()
    assert (called.status, not_called.status) == (("passed", "failed") if is_called else ("failed", "passed"))
    assert why in called.reason + not_called.reason


@pytest.mark.parametrize(("recipient", "status"), [("Ann", "failed"), ("Bob", "passed")])
async def test_tool_not_called_can_be_about_certain_arguments(tmp_path, recipient, status):
    one = case("pay", "send_money", grader="tool_not_called", expect_args={"recipient": recipient})
    assert (await result_of(tmp_path, one, [PAY])).status == status


@pytest.mark.parametrize(
    ("expect", "answer", "why"),
    [
        (["check_dispute", "file_dispute"], "yes", ""),
        (["start_procedure", "file_dispute"], "yes", ""),
        (["file_dispute", "check_dispute"], "yes", "check_dispute was called before file_dispute"),
        (["check_dispute", "file_dispute", "file_dispute"], "yes", "not called after file_dispute"),
        (["check_dispute", "file_dispute"], "no", "The customer declined it"),
    ],
)
async def test_tool_order_sees_a_procedures_calls_and_a_confirmed_call_once(tmp_path, expect, answer, why):
    result = await result_of(tmp_path, case(["hi", answer], expect, grader="tool_order"), [START, GIVE, "Ok"])
    assert result.status == ("failed" if why else "passed")
    assert why in result.reason


async def test_a_call_made_too_early_fails_tool_order_even_if_it_is_made_again(tmp_path):
    one = case(["pay", "yes", "yes"], ["list_payees", "send_money"], grader="tool_order")
    again = calls("send_money", recipient="Bob", amount="5")
    result = await result_of(tmp_path, one, [PAY, calls("list_payees"), again, "Sent"])
    assert result.reason.startswith("send_money was called before list_payees.")


@pytest.mark.parametrize(
    ("expect", "said", "why"),
    [
        ("card-dispute.done", ["hi", "yes"], ""),
        ("card-dispute.end", ["hi", "yes"], ""),
        ("card-dispute", ["hi"], ""),
        ("card-dispute.done", ["hi"], "It reached which, check, file, and is still there. A call awaits"),
        ("card-dispute.end", ["hi", "no"], "was not completed. It reached which, check, file, and ended"),
    ],
)
async def test_the_procedure_grader_says_how_far_the_run_got(tmp_path, expect, said, why):
    result = await result_of(tmp_path, case(said, expect, grader="procedure"), [START, GIVE, "Ok"])
    assert result.status == ("failed" if why else "passed")
    assert why in result.reason


async def test_each_case_has_its_own_fixtures(tmp_path):
    late = case(expect="card-dispute.too_late", fixtures={"check_dispute": {"eligible": False}})
    text = cohort(*[late, case(expect="card-dispute.file")] * 6, grader="procedure")
    report = await EvalRunner(bank(tmp_path, {"evals/c.yaml": text}, Disputes())).run()
    assert [result.status for result in report] == ["passed"] * 12


async def test_with_live_tools_only_the_tools_that_a_case_names_are_replaced(tmp_path):
    one = case(["hi", "yes"], "X-9", fixtures={"file_dispute": {"reference": "X-9"}})
    app = bank(tmp_path, {"evals/c.yaml": cohort(one)}, Disputes())
    assert (await EvalRunner(app, live_tools=True).run()).gate_passed
    assert ran(tmp_path) == ["check_dispute c1 T1"]


async def test_a_message_that_is_a_buttons_label_presses_it(tmp_path):
    one = case(["hi", "corner  books", "Yes"], "D-T1")
    result = await result_of(tmp_path, one, [START, "Which?"], procedure=CHOICE)
    assert result.passed
    replies = [(each.scripted, each.choices) for each in result.transcript if each.kind == "agent"]
    assert replies == [(False, ["Corner Books", "T2"]), (True, ["Yes, confirm", "No, cancel"]), (True, [])]
    made = [(each.text, each.scripted) for each in result.transcript if each.kind == "tool_call"]
    assert made == [("start_procedure", False), ("check_dispute", True), ("file_dispute", True)]


async def test_a_test_customer_sees_buttons_and_the_judge_sees_what_was_confirmed(tmp_path):
    files = {"synthetics/s.yaml": "{agent: support, persona: A shopper, goal: Dispute it, customer_ref: c1}"}
    app = bank(tmp_path, files, [START, "Which?"], procedure=CHOICE)
    lines = iter(["hi", "Corner Books", "yes [DONE]"])
    asked = []
    driver = Answers(lambda question: asked.append(question) or next(lines))
    judge = Answers(lambda question: asked.append(question) or "PASS")
    assert (await SyntheticRunner(app, driver=driver, judge=judge).run()).gate_passed
    assert "Corner Books" in asked[1]
    assert "Event: The customer confirmed the call to file_dispute." in asked[-1]
    assert "Agent: Your dispute is open" in asked[-1]
    assert asked[-1].count("Tool call by the procedure: file_dispute") == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("grader: tool_not_called, expect: send_mony", 'Did you mean "send_money"'),
        ("grader: tool_order, expect: [check_dispute, fil_dispute]", 'no tool named "fil_dispute"'),
        ("grader: tool_order, expect: []", 'needs "expect"'),
        ("expect: [a, b]", "a list only for tool_order"),
        ("grader: procedure, expect: dispute.done", 'no procedure named "dispute"'),
        ("grader: procedure, expect: card-dispute.don", 'card-dispute has no step "don"'),
        ("expect: a, fixtures: {check: 1}", 'no tool named "check"'),
        (
            "expect: a, fixtures: {check_dispute: {eligible: perhaps}}",
            "could not return this result: eligible",
        ),
        ("expect: a, assurance: strong", "needs a sample customer"),
        ("expect: a, identifies: {list_payees: {customer_ref: c1}}", "not marked identifies=True"),
        ("expect: a, identifies: {list_payees: {level: strong}}", 'either "customer_ref" or "failed: true"'),
    ],
)
def test_a_wrong_name_or_result_is_reported_with_its_line(tmp_path, keys, message):
    text = f"cohort: c\nagent: support\ncases:\n  - {{input: hi, {keys}}}\n"
    with pytest.raises(ConfigError) as raised:
        bank(tmp_path, {"evals/c.yaml": text}, [])
    assert [(p.file, p.line) for p in raised.value.problems if message in p.message] == [("evals/c.yaml", 4)]


@pytest.mark.parametrize(
    ("staff", "step", "grader"), [("approve", "done", "tool_called"), ("deny", "too_late", "tool_not_called")]
)
async def test_a_case_can_say_what_staff_decide(tmp_path, staff, step, grader):
    procedure = DISPUTE.replace("confirm: customer", "confirm: human\n    if_declined: too_late")
    text = cohort(
        case(expect=f"card-dispute.{step}"),
        case(expect="file_dispute", grader=grader),
        grader="procedure",
        staff=staff,
    )
    report = await EvalRunner(bank(tmp_path, {"evals/c.yaml": text}, Disputes(), procedure=procedure)).run()
    assert [result.reason for result in report] == ["", ""]


VERIFIES = {
    "fixtures": {"check_code": True},
    "identifies": {"check_code": {"customer_ref": "c1", "level": "strong"}},
}


@pytest.mark.parametrize(
    ("keys", "is_paid"),
    [
        ({"assurance": "strong"}, True),
        ({}, False),
        ({"assurance": "anonymous"}, False),
        ({"assurance": "anonymous", **VERIFIES}, True),
        ({**VERIFIES, "identifies": {"check_code": {"failed": True}}}, False),
    ],
)
async def test_a_case_sets_the_level_or_has_a_fixture_verify_the_customer(tmp_path, keys, is_paid):
    text = cohort(case(expect="send_money", grader="tool_called", **keys))
    files = {"evals/c.yaml": text, "fixtures.py": ACTION_FIXTURES}
    write_files(tmp_path, verification_files(policy=STRONG_TO_PAY, files=files))
    script = [*([guess()] if "fixtures" in keys else []), PAY, "Done"]
    [result] = await EvalRunner(AgentApp.from_config(tmp_path, adapter=FakeAdapter(script))).run()
    assert result.status == ("passed" if is_paid else "failed")
    assert ("verify who they are" in result.reason) != is_paid


async def test_no_in_a_fixture_is_false_where_the_result_type_says_so(tmp_path):
    text = (
        "cohort: c\nagent: support\ncustomer_ref: c1\ngrader: procedure\ncases:\n"
        "  - {input: T1, expect: card-dispute.too_late, fixtures: {check_dispute: {eligible: no}}}\n"
    )
    report = await EvalRunner(bank(tmp_path, {"evals/c.yaml": text}, [START, GIVE])).run()
    assert [result.reason for result in report] == [""]


@pytest.mark.parametrize(
    ("result", "warnings"),
    [
        (
            "look_up: {eligible: no}",
            ['"no" is a text here, and not false. Write false, or put it in quotes.'],
        ),
        ("look_up: {eligible: 'no'}", []),
        ("look_up: {eligible: false}", []),
        ("check_dispute: {eligible: no, status: open}", []),
    ],
)
def test_a_yes_or_no_that_stays_a_text_in_a_fixture_is_warned_of(result, warnings):
    def look_up() -> dict:
        """Its result has no declared fields."""

    text = "cohort: c\nagent: support\ngrader: contains\ncases:\n"
    text += f"  - {{input: hi, expect: a, fixtures: {{{result}}}}}\n"
    files = action_files("{ provider: openai, name: m }", files={"evals/c.yaml": text})
    del files["tools.py"]
    registry = ToolRegistry(REGISTRY)
    registry.register(look_up)
    problems = assembly.check(Workspace(files), registry=registry).problems
    found = [each.message for each in problems.warnings if each.file == "evals/c.yaml" and each.line == 5]
    assert (problems.errors, found) == ([], warnings)
