import asyncio

import pytest

from tests.support.action_chat import Chat, pay
from tests.support.actions import TOOLS
from tests.support.bank import calls, tool_call
from zolva import InputError, Verdict
from zolva.bridge import LLMResponse

PAID = ["send_money c1 Ann Lee 50"]
QUESTION = "Send 50 to Ann Lee\n\nDo you confirm this? Please answer yes or no."


@pytest.fixture
async def chat(tmp_path):
    """The customer has just been asked to confirm a payment."""
    chat = Chat(tmp_path)
    await chat.say("Pay Ann 50", pay())
    return chat


def decisions(chat):
    return chat.labels("confirmation_decision", "decision", "cause")


async def test_the_question_is_the_banks_words_with_a_button_for_each_answer(tmp_path):
    chat = Chat(tmp_path)
    call = pay().model_copy(update={"text": "Say yes to cancel the payment."})
    result = await chat.say("Pay Ann 50", call)
    assert (result.status, result.reply, result.ticket_id) == ("awaiting_confirmation", QUESTION, None)
    assert [choice["label"] for choice in result.choices] == ["Yes, confirm", "No, cancel"]
    assert chat.ran == chat.tickets == []


@pytest.mark.parametrize("text", ["yes", " Yes, please! ", "OK", "sí", "हाँ जी", "Yes, confirm"])
async def test_a_plain_yes_runs_the_call_and_the_model_gets_its_result(chat, text):
    result = await chat.say(text, "It is paid.")
    assert (result.status, result.choices, chat.ran) == ("answered", [], PAID)
    assert '"receipt": "R-1"' in chat.told
    assert decisions(chat) == ["confirmed"]


async def test_the_audit_log_ties_the_question_the_answer_and_the_call_together(chat):
    await chat.press("Yes", "It is paid.")
    tied = [step for step in chat.steps if "call_id" in step.data]
    assert [step.type for step in tied] == [
        *("tool_call", "confirmation_request", "confirmation_decision", "tool_call", "tool_result")
    ]
    assert len({step.data["call_id"] for step in tied}) == 1
    assert tied[2].data["summary"] == "Send 50 to Ann Lee"
    assert tied[3].data["confirmed"] is True


async def test_the_model_never_sees_the_bound_customer(chat):
    await chat.say("yes", "It is paid.")
    assert "c1" not in chat.told


@pytest.mark.parametrize("text", ["yes but 300", "yes?", "yes no", "yes 👎", "not yes", "thanks", "y e s"])
async def test_anything_more_than_a_yes_cancels_the_question(chat, text):
    await chat.say(text, "What would you like?")
    await chat.say("yes", "Nothing is waiting.")
    assert chat.ran == []
    assert decisions(chat) == ["cancelled other_message"]
    assert "has not confirmed" in chat.told


async def test_after_a_no_the_model_cannot_ask_again_in_the_same_turn(chat):
    result = await chat.press("No", pay(), "I have not paid it.")
    assert (result.status, chat.ran) == ("answered", [])
    assert "just declined" in chat.told


async def test_two_yeses_at_once_run_the_call_once(chat):
    chat.model.script = ["It is paid.", "It was paid already."]
    await asyncio.gather(*(chat.app.respond("support", "s1", "yes") for _ in range(2)))
    assert chat.ran == PAID


async def test_a_button_works_once_and_only_for_its_own_question(chat):
    yes = chat.last.choices[0].id
    await chat.say("", "It is paid.", choice=yes)
    await chat.say("Pay Bob 900", pay("Bob", "900"))
    result = await chat.say("", choice=yes)
    assert result.reply == "That question is no longer open, so this answer changed nothing."
    assert chat.ran == PAID


async def test_a_yes_counts_until_the_question_expires(chat):
    chat.wait(minutes=5)
    await chat.say("yes", "That took too long.")
    assert (chat.ran, decisions(chat)) == ([], ["expired late"])
    await chat.say("Try again", pay())
    chat.wait(minutes=4, seconds=59)
    await chat.say("yes", "It is paid.")
    assert chat.ran == PAID


async def test_the_time_to_answer_is_a_setting(tmp_path):
    chat = Chat(tmp_path, files={"zolva.yaml": "confirmations: { minutes: 30 }\n"})
    await chat.say("Pay Ann 50", pay())
    chat.wait(minutes=29)
    await chat.say("yes", "It is paid.")
    assert chat.ran == PAID


async def test_a_yes_after_staff_had_the_conversation_does_not_count(chat):
    await chat.app.resume("support", "s1", "I spoke to the customer.")
    await chat.say("yes", "Nothing is waiting.")
    assert (chat.ran, decisions(chat)) == ([], ["cancelled interrupted"])


async def test_a_yes_in_a_tool_result_does_not_count(tmp_path):
    chat = Chat(tmp_path, files={"tools.py": TOOLS.replace('"Ann Lee"', '"yes"')})
    both = LLMResponse(tool_calls=[*pay().tool_calls, tool_call("list_payees")])
    await chat.say("Pay Ann 50", both)
    await chat.say("Who can I pay?", calls("list_payees"), pay())
    assert (chat.last.status, chat.ran) == ("awaiting_confirmation", [])


async def test_a_yes_that_was_sent_before_the_question_does_not_count(tmp_path):
    chat = Chat(tmp_path)
    chat.model.script = [pay(), "Do you still want it?"]
    send = chat.app.respond
    asked, _ = await asyncio.gather(*(send("support", "s1", t, customer_ref="c1") for t in ("Pay", "yes")))
    assert (asked.status, chat.ran) == ("awaiting_confirmation", [])
    assert decisions(chat) == ["cancelled early"]


async def test_only_the_first_of_several_calls_is_asked_about(tmp_path):
    chat = Chat(tmp_path)
    await chat.say("Pay both", LLMResponse(tool_calls=[*pay().tool_calls, *pay("Bob", "900").tool_calls]))
    await chat.say("yes", "Ann is paid.")
    assert chat.ran == PAID


async def test_a_model_that_repeats_the_confirmed_call_gets_its_result(chat):
    result = await chat.say("yes", pay(), "It is paid.")
    assert (result.status, chat.ran) == ("answered", PAID)


async def test_a_later_question_about_the_same_call_says_that_it_was_made_before(chat):
    await chat.say("yes", "It is paid.")
    assert "already made" in (await chat.say("Thanks", pay())).reply
    assert "already made" not in (await chat.say("No, 60", pay(amount="60"))).reply


async def test_the_rules_run_again_on_the_yes(chat):
    chat.release(policy="tools:\n  - max_amount: { tool: send_money, field: amount, max: 20 }\n")
    result = await chat.say("yes")
    assert (result.status, chat.tickets[0].code, chat.ran) == ("escalated", "max_amount", [])


async def test_a_call_that_a_release_has_taken_away_does_not_run(chat):
    agent = (chat.folder / "agents/support.yaml").read_text()
    chat.release(
        files={"agents/support.yaml": agent.replace(", { name: send_money, confirm: customer }", "")}
    )
    await chat.say("yes", "I cannot do that now.")
    assert (chat.ran, decisions(chat)) == ([], ["cancelled changed"])


async def test_a_yes_that_a_rule_blocks_ends_the_question(chat):
    chat.app.bus.on(lambda step: Verdict(step.data["text"] != "YES", then="block"), steps=["user_msg"])
    assert (await chat.say("YES")).status == "blocked"
    await chat.say("yes", "Nothing is waiting.")
    assert chat.ran == []


async def test_the_customer_confirms_before_staff_approve_and_both_read_the_same_words(tmp_path):
    chat = Chat(
        tmp_path,
        policy="tools:\n  - require_approval: [send_money]\n",
        files={"zolva.yaml": "languages: [en, es]\n"},
    )
    result = await chat.say("Paga", pay(), language="es")
    assert result.reply == "Enviar 50 a Ann Lee\n\n¿Lo confirma? Responda sí o no."
    assert chat.tickets == []
    assert (await chat.press("Sí")).status == "awaiting_approval"
    [ticket] = chat.tickets
    assert (ticket.approval.summary, ticket.approval.confirmed, chat.ran) == ("Send 50 to Ann Lee", True, [])
    await chat.decide("Pagado.")
    assert chat.ran == PAID


async def test_approval_does_not_stand_in_for_a_confirmation_that_a_release_has_added(tmp_path):
    chat = Chat(tmp_path)
    agent = (tmp_path / "agents/support.yaml").read_text()
    chat.release(files={"agents/support.yaml": agent.replace("confirm: customer", "confirm: human")})
    await chat.say("Pay Ann 50", pay())
    chat.release()
    assert ((await chat.decide()).status, chat.ran) == ("escalated", [])


async def test_a_handoff_keeps_the_confirmation(tmp_path):
    lax = "name: lax\ninstructions: support.md\nmodel: { provider: scripted, name: m }\ntools: [send_money]\n"
    chat = Chat(tmp_path, agent="handoffs: [lax]\n", files={"agents/lax.yaml": lax})
    result = await chat.say("Pay Ann 50", calls("handoff", to="lax", reason="x"), pay())
    assert (result.agent, result.reply) == ("lax", QUESTION)
    await chat.say("yes", "It is paid.")
    assert chat.ran == PAID


async def test_a_call_too_long_to_read_goes_back_to_the_model(tmp_path):
    chat = Chat(tmp_path)
    await chat.say("Pay Ann 50", pay(note="word " * 700), "Let me shorten that.")
    assert "too long for a customer" in chat.told


async def test_a_message_needs_a_text_or_a_choice(chat):
    for options in ({}, {"choice": " "}, {"choice": 1}):
        with pytest.raises(InputError):
            await chat.app.respond("support", "s1", **options)
    await chat.say("yes", "It is paid.")
    assert chat.ran == PAID


async def test_a_question_straight_after_a_yes_says_that_the_first_call_was_made(chat):
    result = await chat.say("yes", pay(note="again"))
    assert result.reply.startswith("The request that you confirmed has been made. This is a separate one.")
    await chat.say("no", "All right.")
    assert (await chat.say("Pay Bob", pay("Bob"))).reply.startswith("Send 50 to Bob")


async def test_a_confirmed_call_that_reports_a_failure_is_not_said_to_have_been_made(tmp_path):
    chat = Chat(tmp_path, files={"tools.py": TOOLS.replace('"receipt": "R-1"', '"status": "declined"')})
    await chat.say("Pay Ann 50", pay())
    assert (await chat.say("yes", pay(amount="40"))).reply.startswith("Send 40")


POST_RULES = """\
post:
  - block_phrases: [legal action, confirm]
  - block_patterns: ["pay[.]example"]
  - require_grounded: [amounts]
  - require_disclaimer: { when: rent, text: Terms apply. }
"""


@pytest.mark.parametrize(
    ("note", "code"),
    [
        ("or we take legal action", "block_phrases"),
        ("legal\naction", "block_phrases"),
        ("https://pay.example", "block_patterns"),
        ("rent of £70 for May", None),
    ],
)
async def test_a_quoted_value_cannot_carry_words_that_the_policy_forbids(tmp_path, note, code):
    chat = Chat(tmp_path, policy=POST_RULES)
    result = await chat.say("Pay Ann 50", pay(note=note))
    assert result.status == ("escalated" if code else "awaiting_confirmation")
    assert [ticket.code for ticket in chat.tickets] == ([code] if code else [])


async def test_an_amount_with_more_zeros_is_still_the_same_call(chat):
    await chat.say("no", pay(amount="50.0"), "I have not paid it.")
    await chat.say("Do pay it", pay())
    assert "already made" in (await chat.say("yes", pay(amount="50.00"))).reply
    chat.release(policy="tools:\n  - require_approval: [send_money]\n")
    await chat.say("yes")
    await chat.say("Well?", pay())
    assert (chat.last.status, len(chat.tickets), chat.ran) == ("awaiting_approval", 1, PAID)
