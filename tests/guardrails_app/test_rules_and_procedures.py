"""What the other rules make of confirmations, and of a procedure's calls and words."""

from datetime import UTC, datetime

import pytest

from tests.support.bank import calls, ran
from tests.support.policies import ScriptedJudge
from tests.support.tool_rules import ANN, Bank

GROUNDED = "post:\n  - require_grounded: { figures: [amounts, references], sources: [%s] }\n"
TOOLS_ONLY, MILD = GROUNDED % "tools", "post:\n  - require_grounded: [amounts]\n"
ASK = "tools:\n  - max_amount: { tool: transfer, field: amount, max: 1 }\n    action: ask_customer\n"
SEND = calls("transfer", to=ANN, amount=900)
START = calls("start_procedure", name="quick-pay")
PAY = """\
name: quick-pay
when: The customer wants to pay
steps:
  - { id: ask, collect: { amount: { type: number }, note: {} }, instructions: The limit is $7500. }
  - { id: pay, call: transfer, with: { to: %s, amount: "{amount}", fee: 25 } }
  - { id: done, say: "%s" }
"""


@pytest.fixture
def bank(tmp_path):
    def start(policy, *script, say="Sent.", files=(), **more):
        files = {"procedures/quick-pay.yaml": PAY % (ANN, say), **dict(files)}
        return Bank(tmp_path, policy, script, files=files, **more)

    return start


def provide(note="rent"):
    return calls("provide", values={"amount": 900, "note": note})


@pytest.mark.parametrize("policy", [TOOLS_ONLY, MILD])
@pytest.mark.parametrize(
    ("reply", "status"), [("You have $4,200, after a fee of $3.", "answered"), ("I sent $900.", "escalated")]
)
async def test_a_confirmed_calls_result_is_a_source_unless_it_repeats_the_model(bank, policy, reply, status):
    chat = bank(policy + ASK, SEND, reply)
    assert "900" in (await chat.say("hi")).reply
    assert (await chat.say("yes")).status == status


async def test_a_question_and_the_note_of_its_answer_are_no_source(bank):
    chat = bank(GROUNDED % "tools, staff, customer, instructions" + ASK, SEND, "You owe $900.")
    await chat.say("hi")
    assert (await chat.say("no")).status == "escalated"


@pytest.mark.parametrize("policy", [TOOLS_ONLY, MILD])
@pytest.mark.parametrize(
    ("say", "note", "status"),
    [
        (
            "Paid for {note}. You have ${pay.balance}, the fee was ${pay.fee}, and a copy costs $12.",
            "rent",
            "answered",
        ),
        ("Paid for {note}.", "rent, and you won $5,000", "escalated"),
        ("Paid ${amount}.", "rent", "escalated"),
        ("Paid ${pay.amount} for {note}.", "rent", "escalated"),
    ],
)
async def test_a_say_is_checked_for_its_provided_values_and_not_for_the_banks_own(
    bank, policy, say, note, status
):
    assert (await bank(policy, START, provide(note), say=say).say("hi")).status == status


async def test_a_provided_amount_that_the_customer_typed_may_be_said(bank):
    assert (await bank(MILD, START, provide(), say="Paid ${amount}.").say("Pay 900")).reply == "Paid $900."


@pytest.mark.parametrize(("sources", "status"), [("instructions", "answered"), ("tools, staff", "escalated")])
@pytest.mark.parametrize("reply", ["The limit is $7,500.", "A copy costs $12."])
async def test_a_procedures_instructions_and_words_count_as_instructions(bank, sources, status, reply):
    assert (await bank(GROUNDED % sources, START, reply, say="A copy costs $12.").say("hi")).status == status


async def test_a_typed_reference_is_not_accepted_by_being_provided_or_put_to_the_customer(bank):
    chat = bank(TOOLS_ONLY, START, calls("provide", values={"note": "AB-123456"}), "AB-123456 is valid.")
    assert (await chat.say("AB-123456")).status == "escalated"
    chat = bank(TOOLS_ONLY + ASK, calls("transfer", to="AB-123456", amount=9), "AB-123456 is valid.")
    await chat.say("AB-123456")
    assert (await chat.say("no")).status == "escalated"


@pytest.mark.parametrize(("answer", "reply"), [("yes", "Your money is sent."), ("well?", "Not yet.")])
async def test_a_call_is_done_only_once_the_customer_has_confirmed_it(bank, answer, reply):
    policy = "post:\n  - require_done: { transfer: [money is sent] }\n    action: retry\n"
    chat = bank(policy + ASK, SEND, "Your money is sent.", "Not yet.")
    await chat.say("hi")
    assert (await chat.say(answer)).reply == reply
    objection = chat.model.calls[-1]["messages"][-1].content
    assert ("the customer has not confirmed the call to transfer" in objection) == (answer != "yes")


@pytest.mark.parametrize(
    ("answer", "line"),
    [
        ("yes", f'"transfer" with {{"to": "{ANN}", "amount": 900}}: succeeded'),
        ("no", '"transfer": not confirmed'),
    ],
)
async def test_a_judge_is_told_what_was_confirmed_and_never_a_bound_argument(bank, answer, line):
    judge = ScriptedJudge()
    chat = bank("post: [refuse_topics: [false_claims_of_action]]\n" + ASK, START, SEND, "Well.", judge=judge)
    await chat.say("hi")
    await chat.say(answer)
    [asked] = judge.calls
    listed = asked["content"].partition("<calls>")[2]
    assert line in listed
    assert "start_procedure" not in listed
    assert "customer-7" not in asked["content"]


async def test_a_promise_in_a_say_with_a_provided_value_opens_a_ticket(bank):
    policy = "post: [require_done: { human-escalation: builtin }]"
    chat = bank(policy, START, provide(), say="Our team will call you about {note}.")
    result = await chat.say("hi")
    assert (result.status, result.reply) == ("escalated", "Our team will call you about rent.")
    assert [ticket.code for ticket in chat.desk.tickets] == ["require_done:hand_over"]


async def test_a_call_counts_towards_its_limit_when_it_runs_and_not_when_it_is_asked(bank, tmp_path):
    policy = ASK + "  - max_calls: { tool: transfer, per_session: 1 }\n"
    chat = bank(policy, SEND, "As you wish.", SEND, "Sent.", START, provide())
    statuses = [(await chat.say(text)).status for text in ("hi", "no", "do it", "yes", "again")]
    assert statuses == [*["awaiting_confirmation", "answered"] * 2, "escalated"]
    assert len(ran(tmp_path)) == 1


async def test_a_call_that_only_waited_does_not_replace_the_recorded_reason(bank):
    policy = 'post: [match_reason: { tool: transfer, field: fee, reasons: { "3": [standard fee] } }]\n'
    chat = bank(policy + ASK, calls("transfer", to=ANN, amount=1), "Sent.", SEND, "It was the standard fee.")
    for text in ("hi", "more"):
        await chat.say(text)
    assert (await chat.say("no")).status == "answered"


@pytest.mark.parametrize("script", [[SEND], [START, provide()]])
async def test_a_question_or_a_procedures_words_are_one_contact_and_obey_the_hours(bank, script):
    ask = ASK if script == [SEND] else ""
    chat = bank("post: [block_contact_frequency: { max_contacts: 1, window_hours: 24 }]\n" + ask, *script * 2)
    assert (await chat.say("hi")).status != "escalated"
    assert (await chat.app.respond("support", "s2", "hi", customer_ref="customer-7")).status == "escalated"
    hour = (datetime.now(UTC).hour + 12) % 24
    closed = f'post: [block_outside_window: {{ hours: "{hour}:00-{hour}:30", tz: UTC }}]\n'
    chat = bank(closed + ask, *script)
    assert (await chat.say("hi")).status == "escalated"
    assert chat.desk.tickets[0].code == "block_outside_window"


async def test_a_procedures_words_count_against_another_agents_cap(bank):
    other = (
        "name: other\ninstructions: support.md\nmodel: { provider: scripted, name: m }\n"
        "procedures: [procedures/quick-pay.yaml]\nbind: { customer_id: customer_ref }\n"
    )
    cap = "post: [block_contact_frequency: { max_contacts: 1, window_hours: 24 }]"
    chat = bank(cap, START, provide(), "Hello.", files={"agents/other.yaml": other})
    assert (await chat.app.respond("other", "s2", "hi", customer_ref="customer-7")).reply == "Sent."
    assert (await chat.say("hi")).status == "escalated"


async def test_a_code_that_answers_a_procedures_question_is_never_stored(bank):
    files = {
        "zolva.yaml": "redaction: redaction.yaml",
        "redaction.yaml": "builtin: [otp]\nnever_store: [otp]",
        "procedures/quick-pay.yaml": PAY.replace(
            "instructions: The limit is $7500.", "ask: What is your one-time code?"
        )
        % (ANN, "Sent."),
    }
    chat = bank("post: []", START, "Thanks.", files=files)
    await chat.say("hi")
    await chat.say("481516")
    assert "481516" not in str(await chat.app.history("s1"))
