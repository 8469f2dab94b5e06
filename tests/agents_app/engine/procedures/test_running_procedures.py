import pytest

from tests.support.action_chat import Chat, pay, provide, start
from tests.support.actions import DISPUTE, TOOLS
from tests.support.bank import calls
from zolva.bridge import LLMResponse

DONE = "Your dispute is open. Its reference is D-T1."
CHECKED, FILED = "check_dispute c1 T1", "file_dispute c1 T1"
HEAD = "name: card-dispute\nwhen: Always\nsteps:\n"


async def started(folder, **options):
    chat = Chat(folder, **options)
    await chat.say("I did not make this payment", start(), "Which payment?")
    return chat


@pytest.fixture
async def chat(tmp_path):
    return await started(tmp_path)


def events(chat):
    return chat.labels("procedure", "event", "step")


def offered(chat):
    return [tool.name for tool in chat.model.calls[-1]["tools"]]


async def test_the_runtime_checks_asks_files_and_says_the_reference(chat):
    asked = await chat.say("The bookshop", provide(transaction_id="T1"))
    assert asked.reply.startswith("Dispute the payment T1\n")
    result = await chat.press("Yes")
    assert (result.status, result.reply, chat.ran, chat.tickets) == ("answered", DONE, [CHECKED, FILED], [])
    assert events(chat) == [
        *("started which", "entered which", "provided which", "entered check", "entered file"),
        *("entered done", "completed done"),
    ]


async def test_a_steps_instructions_and_tools_are_offered_only_at_that_step(tmp_path):
    chat = Chat(tmp_path)
    await chat.say("hi", calls("list_transactions"), "Hello.")
    assert "only at the step" in chat.told
    assert offered(chat) == ["list_payees", "send_money", "start_procedure", "provide", "leave_procedure"]
    await chat.say("A payment is wrong", start(), calls("list_transactions"), "Which one?")
    assert "list_transactions" in offered(chat)
    assert "Show the recent payments" in chat.told
    assert "Corner Books" in chat.told


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (calls("file_dispute", transaction_id="T1"), "The bank calls it, as a step of a procedure"),
        (provide(transaction_id="T1"), "No procedure is running"),
        (calls("leave_procedure", reason="x"), "No procedure is running"),
        (start("refund"), "Yours are: card-dispute"),
        (calls("start_procedure", name=["card-dispute"]), "takes one argument"),
    ],
)
async def test_on_hi_a_careless_call_runs_nothing_and_the_model_is_told_why(tmp_path, call, why):
    chat = Chat(tmp_path)
    result = await chat.say("hi", call, "Hello.")
    assert (result.reply, chat.ran) == ("Hello.", [])
    assert why in chat.told


@pytest.mark.parametrize(
    ("kind", "good", "stored", "bad"),
    [
        ("text", " T1 ", "T1", [5, "", None, ["T1"], "x" * 1001]),
        ("number", "12.50", 12.5, ["twelve", True, "1,500", "NaN", 1e30, "١٢"]),
        ("date", "2026-07-20", "2026-07-20", ["20/07/2026", "2026-02-30", 20260720]),
        ("yes_no", False, False, ["maybe", 1, None]),
        ("choice, options: [lost, stolen]", "lost", "lost", ["found", "", ["lost"]]),
    ],
)
async def test_a_value_must_be_of_its_type(tmp_path, kind, good, stored, bad):
    steps = f"  - {{ id: a, collect: {{ x: {{ type: {kind} }} }} }}\n"
    steps += "  - { id: b, hand_over: { reason: r } }\n"
    chat = await started(tmp_path, procedure=HEAD + steps)
    for value in bad:
        await chat.say("Here", provide(x=value), "Say that again?")
        assert "Nothing was noted. x must be" in chat.model.calls[-1]["messages"][-1].content
    await chat.say("Here", provide(x=good))
    assert chat.tickets[0].procedure.values == {"x": stored}


async def test_a_later_steps_value_cannot_be_given_early(tmp_path):
    steps = "  - { id: a, collect: { x: {} } }\n  - { id: b, collect: { y: {} } }\n  - { id: c, say: Done }\n"
    chat = await started(tmp_path, procedure=HEAD + steps)
    assert (await chat.say("Both", provide(x="1", y="2"), provide(x="1"), provide(y="2"))).reply == "Done"
    assert "has not reached" in chat.told


async def test_a_branch_hands_over_with_the_step_and_the_values(chat):
    result = await chat.say("The old one", provide(transaction_id="T0"))
    [ticket] = chat.tickets
    assert (result.status, ticket.reason) == ("escalated", "procedure")
    assert ticket.trigger == "The payment is too old to dispute here"
    assert (ticket.procedure.step, ticket.procedure.values) == ("too_late", {"transaction_id": "T0"})


@pytest.mark.parametrize("eligible", ["None", '"false"', "0"])
async def test_a_test_that_cannot_be_made_goes_to_a_person(tmp_path, eligible):
    tools = TOOLS.replace("dict[str, bool]", "dict").replace('transaction_id in ("T1", "T2")', eligible)
    chat = await started(tmp_path, files={"tools.py": tools})
    await chat.say("That one", provide(transaction_id="T1"))
    assert (chat.tickets[0].reason, chat.ran) == ("procedure_error", [CHECKED])


async def test_a_call_that_reports_a_failure_is_not_announced_as_done(tmp_path):
    tools = TOOLS.replace('{"reference":', '{"status": "failed", "reference":')
    chat = await started(tmp_path, files={"tools.py": tools})
    await chat.say("That one", provide(transaction_id="T1"))
    result = await chat.say("yes")
    assert "dispute is open" not in result.reply
    assert "reported a failure" in chat.tickets[0].trigger


async def test_a_side_question_is_answered_and_the_procedure_goes_on(chat):
    await chat.say("Who are my payees?", calls("list_payees"), "Ann Lee. Which payment was it?")
    await chat.say("The bookshop", provide(transaction_id="T1"))
    result = await chat.say("How long will it take?", "About ten days.")
    assert (result.status, [choice.label for choice in result.choices]) == ("answered", ["Continue"])
    assert (await chat.press("Continue")).status == "awaiting_confirmation"
    assert ((await chat.say("yes")).reply, chat.ran) == (DONE, [CHECKED, FILED])


async def test_another_confirmation_in_the_middle_leaves_the_step_as_it_was(chat):
    await chat.say("First pay Ann 50", pay())
    await chat.say("yes", "Paid. Which payment was it?")
    await chat.say("The bookshop", provide(transaction_id="T1"))
    assert (await chat.say("yes")).reply == DONE


async def test_a_correction_makes_the_later_checks_again(chat):
    await chat.say("The bookshop", provide(transaction_id="T1"))
    await chat.say("no, the other payment", provide(transaction_id="T2"))
    await chat.say("yes")
    assert chat.ran == [CHECKED, "check_dispute c1 T2", "file_dispute c1 T2"]


async def test_a_correction_cannot_keep_the_result_of_an_earlier_check(chat):
    await chat.say("The bookshop", provide(transaction_id="T1"))
    assert (await chat.say("no, the old one", provide(transaction_id="T0"))).status == "escalated"


AFTER_FILING = (
    HEAD
    + """\
  - { id: phone, collect: { phone: {} } }
  - { id: which, collect: { payment: {} } }
  - { id: file, call: file_dispute, with: { transaction_id: "{payment}" } }
  - { id: more, collect: { note: {} } }
  - { id: done, say: "{file.reference} for {phone}" }
"""
)


async def test_a_step_that_acted_is_not_done_again(tmp_path):
    chat = await started(tmp_path, procedure=AFTER_FILING)
    await chat.say("Here", provide(phone="111"), provide(payment="T1"), "Anything to add?")
    await chat.say("no, the other payment", provide(payment="T2"), "That one is filed already.")
    assert "has already acted" in chat.told
    await chat.say("My phone is 222", provide(phone="222"), "Anything to add?")
    assert ((await chat.say("No", provide(note="none"))).reply, chat.ran) == ("D-T1 for 222", [FILED])


async def test_starting_again_repeats_a_change_only_if_the_customer_agrees(tmp_path):
    chat = await started(tmp_path, procedure=AFTER_FILING)
    values = provide(phone="111"), provide(payment="T1")
    result = await chat.say("Here", *values, calls("leave_procedure", reason="x"), start(), *values)
    assert (result.status, chat.ran) == ("awaiting_confirmation", [FILED])
    assert "already made" in result.reply


async def test_forget_it_leaves_the_procedure(chat):
    await chat.say("The bookshop", provide(transaction_id="T1"))
    result = await chat.say("forget it", calls("leave_procedure", reason="Changed their mind"), "All right.")
    await chat.say("yes", "Yes to what?")
    assert (result.choices, chat.ran, events(chat)[-1]) == ([], [CHECKED], "left file")


async def test_a_no_ends_the_procedure_or_takes_its_own_way(tmp_path):
    chat = await started(tmp_path)
    await chat.say("The bookshop", provide(transaction_id="T1"))
    await chat.say("no", "I have filed nothing.")
    assert events(chat)[-1] == "declined file"
    procedure = DISPUTE.replace("confirm: customer", "confirm: customer\n    if_declined: nothing")
    chat.release(procedure=procedure + "  - { id: nothing, say: Nothing was filed. }\n")
    await chat.say("Again", start(), provide(transaction_id="T1"))
    assert ((await chat.say("no")).reply, chat.ran) == ("Nothing was filed.", [CHECKED, CHECKED])


async def test_a_request_for_a_person_opens_a_ticket_with_the_step_and_ends_the_run(chat):
    await chat.say("The bookshop", provide(transaction_id="T1"))
    await chat.say("I want to speak to a person")
    progress = chat.tickets[0].procedure
    assert (progress.name, progress.step, progress.values) == (
        "card-dispute",
        "file",
        {"transaction_id": "T1"},
    )
    await chat.say("yes", provide(), "A colleague will help.")
    assert chat.ran == [CHECKED]


async def test_a_run_that_is_left_for_a_day_ends(chat):
    await chat.say("The bookshop", provide(transaction_id="T1"))
    await chat.say("One moment", "Of course.")
    chat.wait(hours=25)
    assert "no longer open" in (await chat.press("Continue")).reply
    assert events(chat)[-1] == "left file"


@pytest.mark.parametrize(("approve", "ran"), [(True, [CHECKED, FILED]), (False, [CHECKED])])
async def test_a_step_waits_for_approval_and_goes_on_after_the_decision(tmp_path, approve, ran):
    chat = await started(tmp_path, procedure=DISPUTE.replace("confirm: customer", "confirm: human"))
    assert (await chat.say("The bookshop", provide(transaction_id="T1"))).status == "awaiting_approval"
    chat.wait(hours=23)
    await chat.say("no, the other", provide(transaction_id="T2"), "A colleague has it.")
    result = await chat.decide("It was refused.", approve=approve)
    assert (result.reply, chat.ran) == (DONE if approve else "It was refused.", ran)


async def test_a_tool_that_only_a_procedure_calls_stays_so_after_a_handoff(tmp_path):
    lax = (
        "name: lax\ninstructions: support.md\nmodel: { provider: scripted, name: m }\ntools: [file_dispute]\n"
    )
    chat = await started(tmp_path, agent="handoffs: [lax]\n", files={"agents/lax.yaml": lax})
    handoff = calls("handoff", to="lax", reason="x")
    await chat.say("Go on", handoff, calls("file_dispute", transaction_id="T0"), "I cannot.")
    assert (offered(chat), chat.ran, events(chat)[-1]) == ([], [], "left which")


async def test_a_procedures_call_passes_the_tool_rules(tmp_path):
    chat = await started(tmp_path, policy="tools:\n  - max_calls: { tool: check_dispute, per_session: 1 }\n")
    await chat.say("The bookshop", provide(transaction_id="T1"))
    await chat.say("no, the other", provide(transaction_id="T2"))
    assert (chat.tickets[0].code, chat.ran) == ("max_calls", [CHECKED])


async def test_a_run_that_a_rule_blocks_in_a_step_never_takes_that_step_again(tmp_path):
    policy = "tool_output:\n  - block_phrases: [D-T1]\n    action: block\n"
    chat = await started(tmp_path, procedure=AFTER_FILING, policy=policy)
    assert (await chat.say("Here", provide(phone="111"), provide(payment="T1"))).status == "blocked"
    await chat.say("Well?", provide(), "I cannot say.")
    assert chat.ran == [FILED]


async def test_several_calls_in_one_reply_each_find_the_step_that_they_lead_to(tmp_path):
    chat = Chat(tmp_path)
    together = [start(), provide(transaction_id="T1"), provide(transaction_id="T2")]
    result = await chat.say("Dispute T1", LLMResponse(tool_calls=[each.tool_calls[0] for each in together]))
    assert (result.status, chat.ran) == ("awaiting_confirmation", [CHECKED])


async def test_a_loop_ends_at_its_bound(tmp_path):
    steps = """\
  - { id: which, collect: { payment: {} }, ask: Which payment? }
  - id: check
    call: check_dispute
    with: { transaction_id: "{payment}" }
    next: [{ if: check.eligible, equals: false, go_to: which, at_most: 1 }]
  - { id: done, say: That is all. }
"""
    chat = Chat(tmp_path, procedure=HEAD + steps.replace("Which payment?", '"Which payment?"'))
    replies = [await chat.say("Help", start())]
    replies += [await chat.say("That one", provide(payment="T0")) for _ in range(2)]
    assert [each.reply for each in replies] == ["Which payment?", "Which payment?", "That is all."]


@pytest.mark.parametrize(
    ("amount", "reply"), [(9, "small"), (10, "other"), (20, "listed"), (100.01, "large")]
)
async def test_the_first_branch_that_applies_is_taken(tmp_path, amount, reply):
    steps = """\
  - id: how_much
    collect: { amount: { type: number } }
    next:
      - { if: amount, above: 100, go_to: large }
      - { if: amount, below: 10, go_to: small }
      - { if: amount, one_of: [20, 30], go_to: listed }
"""
    ends = "".join(f"  - {{ id: {x}, say: {x}, next: end }}\n" for x in ("other", "large", "small", "listed"))
    chat = await started(tmp_path, procedure=HEAD + steps + ends)
    assert (await chat.say("This much", provide(amount=amount))).reply == reply


@pytest.mark.parametrize("argument", ["{recent.0.reference}", "{recent}"])
async def test_a_call_that_no_correction_could_mend_goes_to_a_person(tmp_path, argument):
    steps = "  - { id: recent, call: list_transactions }\n"
    steps += f'  - {{ id: file, call: file_dispute, with: {{ transaction_id: "{argument}" }} }}\n'
    tools = TOOLS.replace("list[dict[str, str]]", "Any").replace(
        "import time", "import time\nfrom typing import Any"
    )
    chat = Chat(tmp_path, procedure=HEAD + steps, files={"tools.py": tools})
    assert (await chat.say("Help", start())).status == "escalated"
    assert (chat.tickets[0].reason, chat.ran) == ("procedure_error", [])
    assert "transaction_id" in chat.tickets[0].trigger


async def test_a_value_that_the_tool_does_not_accept_can_be_corrected(tmp_path):
    steps = "  - { id: how_much, collect: { amount: {} } }\n"
    steps += '  - { id: pay, call: send_money, with: { recipient: Ann, amount: "{amount}" } }\n'
    chat = await started(tmp_path, procedure=HEAD + steps)
    await chat.say("A lot", provide(amount="a lot"), "How much exactly?")
    assert (await chat.say("50", provide(amount="50"))).reply.startswith("Send 50 to Ann")


async def test_a_check_is_made_afresh_even_after_a_retry_in_the_same_turn(tmp_path):
    steps = """\
  - { id: which, collect: { payment: {} } }
  - { id: check, call: check_dispute, with: { transaction_id: T1 } }
  - { id: file, call: file_dispute, with: { transaction_id: "{payment}" } }
"""
    policy = "post:\n  - block_phrases: [sorry]\n    action: retry\n"
    chat = Chat(tmp_path, procedure=HEAD + steps, policy=policy)
    await chat.say("Both", "Sorry.", start(), provide(payment="T1"), start(), provide(payment="T2"), "Done.")
    assert chat.ran == [CHECKED, FILED, CHECKED, "file_dispute c1 T2"]
