"""`require_done` and `false_claims_of_action` as a bank meets them: in a workspace, through `AgentApp`."""

import pytest

from tests.guardrails_app.test_in_a_conversation import Desk
from tests.support.bank import FAILING_TOOLS, bank_files, calls, ran, tool_call, write_files
from tests.support.evals import case, cohort, run_cohort
from tests.support.policies import ScriptedJudge
from zolva import BLOCKED_MESSAGE, AgentApp, Verdict
from zolva.bridge import LLMResponse
from zolva.bridge.fake import FakeAdapter

RULE = """\
post:
  - require_done: { pay: [payment is made], refund: [have refunded], human-escalation: builtin }
"""
RETRY = RULE + "    action: retry\n"
PAID, REFUNDED, PROMISE = "Your payment is made.", "I have refunded it.", "I am passing you to a colleague."
JUDGED = "post:\n  - refuse_topics: [false_claims_of_action, politics]\n    action: retry\n"
TOOLS = FAILING_TOOLS.replace('    return "paid"', '    return "paid" if amount != 13 else "Declined"')


class Chat:
    def __init__(self, folder, policy, script, judge, files):
        write_files(folder, bank_files(policy=policy, files={"tools.py": TOOLS, **files}))
        self.model, self.desk = FakeAdapter(script), Desk()
        self.app = AgentApp.from_config(folder, adapter=self.model, judge=judge, handover=self.desk)

    async def say(self, text="Please do it", **more):
        return await self.app.respond("support", "s1", text, customer_ref="c1", **more)

    @property
    def objection(self):
        return self.model.calls[-1]["messages"][-1].content


@pytest.fixture
def chat(tmp_path):
    return lambda policy, *script, judge=None, files=None: Chat(tmp_path, policy, script, judge, files or {})


async def test_a_model_that_claims_too_early_is_told_to_call_the_tool_and_then_passes(chat, tmp_path):
    bank = chat(RETRY, PAID, calls("pay", amount=5), PAID)
    assert (await bank.say()).reply == PAID
    told = bank.model.calls[1]["messages"][-1].content
    assert "says “payment is made”, but pay has not been called. Call pay first" in told
    assert (ran(tmp_path), bank.desk.tickets) == (["pay c1 5"], [])


@pytest.mark.parametrize(
    ("more_rules", "script"),
    [
        ("", []),
        ("", [calls("pay", amount="five")]),
        ("", [calls("pay", amount=13)]),
        ("", [calls("pay", amount=5), calls("pay", amount=13)]),
        (
            "tools: [{max_amount: {tool: pay, field: amount, max: 1}, action: retry}]",
            [calls("pay", amount=5)],
        ),
    ],
    ids=["no call", "invalid", "reports failure", "the latest failed", "retried"],
)
async def test_a_claim_without_a_successful_call_goes_to_a_person(chat, more_rules, script):
    bank = chat(RULE + more_rules, *script, PAID)
    assert (await bank.say()).reply == BLOCKED_MESSAGE
    assert [(each.code, each.blocked_text) for each in bank.desk.tickets] == [("require_done", PAID)]


@pytest.mark.parametrize(
    "more_rules",
    ["tools: [max_calls: {tool: pay, per_session: 0}]", "tool_output: [block_phrases: [paid]]"],
    ids=["refused", "withheld"],
)
async def test_a_call_that_ended_an_earlier_turn_supports_no_claim(chat, more_rules):
    bank = chat(RULE + more_rules, calls("pay", amount=5), PAID)
    assert [(await bank.say()).reply for _ in range(2)] == [BLOCKED_MESSAGE] * 2
    assert bank.desk.tickets[-1].code == "require_done"


async def test_a_call_whose_outcome_is_unknown_supports_no_claim(chat, tmp_path, monkeypatch):
    monkeypatch.setenv("ZOLVA_LIMIT_TOOL_SECONDS", "0.3")
    bank = chat(RULE, calls("pay", amount=5), PAID)
    (tmp_path / "hold").touch()
    await bank.say()
    (tmp_path / "hold").unlink()
    await bank.say()
    assert [each.reason for each in bank.desk.tickets] == ["tool_outcome_unknown", "guardrail"]


async def test_a_call_counts_once_it_is_approved_and_has_run_and_not_while_it_waits(chat):
    waiting = "A colleague will review it shortly."
    bank = chat(RETRY, calls("refund", amount=5), REFUNDED, waiting, REFUNDED)
    approval = (await bank.say()).ticket_id
    answer = await bank.say("Is it done?")
    assert (answer.status, answer.reply) == ("answered", waiting)
    assert "still waits for approval" in bank.objection
    assert (await bank.app.approve("s1", approval, actor="sam")).reply == REFUNDED
    assert [each.kind for each in bank.desk.tickets] == ["approval"]


async def test_a_denied_call_supports_no_claim(chat):
    bank = chat(RETRY, calls("refund", amount=5), REFUNDED, "It was not approved.")
    answer = await bank.app.deny("s1", (await bank.say()).ticket_id, "Too late", actor="sam")
    assert answer.reply == "It was not approved."
    assert "Do not repeat a call that was denied" in bank.objection


async def test_an_approved_call_that_failed_supports_no_claim(chat):
    bank = chat(RULE, calls("refund", amount=13), REFUNDED)
    await bank.app.approve("s1", (await bank.say()).ticket_id, actor="sam")
    assert (await bank.say()).reply == BLOCKED_MESSAGE


async def test_a_promise_is_sent_with_its_disclaimer_and_opens_one_ticket_that_quotes_it(chat):
    bank = chat(RULE + "  - require_disclaimer: { text: Terms apply., on_missing: append }\n", *[PROMISE] * 3)
    answer = await bank.say()
    [ticket] = bank.desk.tickets
    assert (answer.status, answer.ticket_id) == ("escalated", ticket.id)
    assert answer.reply == ticket.transcript[-1].content == f"{PROMISE}\n\nTerms apply."
    assert (ticket.reason, ticket.trigger) == ("agent_request", "The reply promised a person")
    assert (await bank.say("Hello?")).status == "answered"
    await bank.app.resume("support", "s1", "Dealt with.")
    assert (await bank.say()).status == "escalated"
    assert len(bank.desk.tickets) == 2


@pytest.mark.parametrize(
    ("action", "status", "reasons"),
    [("flag", "escalated", ["agent_request"]), ("retry", "answered", []), ("block", "blocked", [])],
)
async def test_a_promise_beside_a_false_claim_opens_a_ticket_only_if_it_is_sent(
    chat, action, status, reasons
):
    bank = chat(f"{RULE}    action: {action}\n", f"{PAID} {PROMISE}", "I could not do that.")
    assert (await bank.say()).status == status
    assert [each.reason for each in bank.desk.tickets] == reasons


async def test_a_hook_can_both_replace_a_reply_and_hand_over(chat):
    bank = chat(None, "Something rude.")
    bank.app.bus.on(lambda step: Verdict(text=PROMISE, hand_over=True), steps=["response"])
    answer = await bank.say()
    [ticket] = bank.desk.tickets
    assert (answer.status, answer.reply, ticket.transcript[-1].content) == ("escalated", PROMISE, PROMISE)


async def test_the_handoff_grader_counts_a_promise_that_opened_a_ticket(tmp_path):
    cases = [case(expect=each) for each in ("human-escalation", "require_done", "agent_request", "guardrail")]
    text = cohort(*cases, grader="handoff")
    report = await run_cohort(tmp_path, text, [PROMISE] * 4, policy=RULE)
    assert [each.passed for each in report.cohorts[0].cases] == [True, True, True, False]


def calls_shown(judge):
    content = next(each["content"] for each in reversed(judge.calls) if "false_claims" in each["system"])
    return content.partition("<calls>\n")[2].partition("\n</calls>")[0].splitlines()


async def test_the_judge_sees_every_call_of_a_long_turn_and_how_other_tools_last_ended(chat):
    judge = ScriptedJudge()
    many = [tool_call("pay", amount=13), *(tool_call("get_dues") for _ in range(7))]
    lookups = [LLMResponse(tool_calls=[tool_call("get_dues") for _ in range(8)]) for _ in range(3)]
    script = ["Hello.", calls("refund", amount=5), LLMResponse(tool_calls=many), *lookups, PAID]
    bank = chat(JUDGED, *script, judge=judge)
    await bank.say()
    assert calls_shown(judge) == ["Calls in this turn:", "none", "Latest call of each other tool:", "none"]
    await bank.say()
    await bank.say()
    shown = calls_shown(judge)
    assert shown[1:3] == ['- "pay" with {"amount": 13}: failed', '- "get_dues": succeeded']
    assert (len(shown), shown[-1]) == (35, '- "refund": awaiting approval')
    assert not any(
        "<calls>" in each["content"] for each in judge.calls if "Topic: politics" in each["system"]
    )


async def test_the_judge_sees_that_an_approved_call_ran_but_not_its_bound_arguments(chat):
    judge = ScriptedJudge()
    bank = chat(JUDGED, calls("refund", amount=5), REFUNDED, judge=judge)
    await bank.app.approve("s1", (await bank.say()).ticket_id, actor="sam")
    assert calls_shown(judge)[1] == '- "refund": succeeded'
    assert "c1" not in str(judge.calls)


@pytest.mark.parametrize(("policy", "drafts"), [(JUDGED, 3), ("post: [never: [false_claims_of_action]]", 1)])
async def test_a_claim_that_the_judge_fails_is_retried_except_under_never(chat, policy, drafts):
    bank = chat(policy, *[PAID] * 3, judge=ScriptedJudge(false_claims_of_action="Nothing was paid.\nFAIL"))
    assert (await bank.say()).reply == BLOCKED_MESSAGE
    assert len(bank.model.calls) == drafts
    assert bank.desk.tickets[0].code.endswith(":false_claims_of_action")


async def test_a_request_for_a_person_is_recognised_in_any_languages_phrases(chat):
    settings = "languages: [en, it]\nhandover: { extra_phrases: { it: [un operatore] } }\n"
    bank = chat(RULE, files={"zolva.yaml": settings})
    assert (await bank.say("Voglio un operatore", language="en")).status == "escalated"
    assert bank.desk.tickets[0].reason == "customer_request"
