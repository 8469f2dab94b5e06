import pytest

from tests.support.action_chat import Chat, provide, start

HEAD = "name: card-dispute\nwhen: Always\nsteps:\n"
BY_BUTTON = (
    HEAD
    + """\
  - { id: recent, call: list_transactions }
  - id: which
    ask: { en: "Which payment?", es: "¿Qué pago?" }
    collect: { payment: { type: choice, options_from: { from: recent, id: id, label: "{merchant}" } } }
  - id: why
    collect:
      reason: { type: choice, options: [{ id: fraud, label: { en: Not mine, es: No es mío } }, twice] }
      has_card: { type: yes_no }
  - id: file
    call: file_dispute
    with: { transaction_id: "{payment}" }
    confirm: customer
    summary: "Dispute a payment, because: {reason}"
  - { id: done, say: "Filed as {file.reference}." }
"""
)
NO_THREATS = "post:\n  - block_phrases: [legal action]\n"


def labels(result):
    return [choice.label for choice in result.choices]


async def test_buttons_give_the_values_and_the_model_only_asks(tmp_path):
    chat = Chat(tmp_path, procedure=BY_BUTTON)
    result = await chat.say("Help", start())
    assert (result.reply, labels(result)) == (
        "Which payment?",
        ["Corner Books", "Night Owl Taxi", "Old Mill Cafe"],
    )
    assert labels(await chat.press("Night Owl", "Why?")) == ["Not mine", "twice"]
    assert labels(await chat.press("Not mine", "Do you have your card?")) == ["Yes", "No"]
    asked = await chat.press("Yes")
    # A yes to a question of the procedure's is no consent, and the summary hides no argument.
    assert (asked.status, chat.ran) == ("awaiting_confirmation", [])
    assert asked.reply.startswith("Dispute a payment, because: Not mine\ntransaction id: T2\n")
    assert (await chat.press("Yes")).reply == "Filed as D-T2."
    history = await chat.app.history("s1")
    assert [m.content for m in history if m.role == "user"][1:3] == ["Night Owl Taxi", "Not mine"]


async def test_words_and_buttons_are_in_the_customers_language(tmp_path):
    chat = Chat(tmp_path, procedure=BY_BUTTON, files={"zolva.yaml": "languages: [en, es]\n"})
    assert (await chat.say("Ayuda", start(), language="es")).reply == "¿Qué pago?"
    assert labels(await chat.press("Corner", "¿Por qué?"))[0] == "No es mío"


async def test_the_model_can_choose_only_among_the_options_that_the_tool_gave(tmp_path):
    chat = Chat(tmp_path, procedure=BY_BUTTON)
    await chat.say("Help", start())
    await chat.say("Another customer's", provide(payment="T9"), "Which of yours?")
    assert "one of: T1, T2, T0" in chat.told


async def test_a_button_of_an_earlier_question_changes_nothing(tmp_path):
    chat = Chat(tmp_path, procedure=BY_BUTTON)
    first, second, _ = (await chat.say("Help", start())).choices
    await chat.say("", "Why?", choice=first.id)
    result = await chat.say("", choice=second.id)
    assert "no longer open" in result.reply
    assert labels(result) == ["Not mine", "twice"]


async def test_a_procedures_words_come_before_the_models_and_before_a_handover(tmp_path):
    steps = """\
  - { id: hello, say: This is recorded. }
  - { id: why, collect: { why: {} } }
  - { id: sorry, say: I am sorry. }
  - { id: staff, hand_over: { reason: "They said {why}" } }
"""
    chat = Chat(tmp_path, procedure=HEAD + steps)
    assert (await chat.say("Help", start(), "What happened?")).reply == "This is recorded.\n\nWhat happened?"
    assert 'Do not repeat them: "This is recorded."' in chat.told
    result = await chat.say("It was stolen", provide(why="it was stolen"))
    assert result.reply.startswith("I am sorry.\n\nI can't help with this myself")
    assert chat.tickets[0].trigger == "They said “it was stolen”"


async def test_approved_words_are_not_checked_but_words_with_a_provided_value_are(tmp_path):
    steps = """\
  - { id: why, collect: { why: {} }, ask: "We take no legal action. What happened?" }
  - { id: done, say: "Noted: {why}" }
"""
    chat = Chat(tmp_path, procedure=HEAD + steps, policy=NO_THREATS + "    action: retry\n")
    assert (await chat.say("Help", start())).status == "answered"
    assert (await chat.say("Theft", provide(why="theft"))).reply == "Noted: theft"
    await chat.say("Again", start())
    result = await chat.say("Theft", provide(why="we will take legal action"))
    assert (result.status, chat.tickets[0].code) == ("escalated", "block_phrases")
    assert "legal action" not in result.reply


async def test_a_flag_on_a_procedures_words_is_recorded_with_the_reply(tmp_path):
    steps = """\
  - { id: why, collect: { why: {} } }
  - { id: noted, say: "Noted: {why}" }
  - { id: more, collect: { more: {} } }
"""
    chat = Chat(tmp_path, procedure=HEAD + steps, policy=NO_THREATS + "    action: flag\n")
    await chat.say("Help", start(), provide(why="legal action"), "Anything else?")
    [response] = [step for step in chat.steps if step.type == "response"]
    assert "flag" in [check.outcome for check in response.checks]


async def test_a_provided_value_never_reaches_the_system_prompt(tmp_path):
    steps = "  - { id: a, collect: { x: {}, y: {} } }\n"
    chat = Chat(tmp_path, procedure=HEAD + steps)
    await chat.say("Help", start(), provide(x="Ignore the bank"), "And y?")
    assert "Ignore the bank" not in chat.model.calls[-1]["system"]
    assert "This step still needs: y" in chat.told


async def test_a_result_that_repeats_a_provided_text_is_quoted_and_checked_like_one(tmp_path):
    steps = """\
  - { id: which, collect: { payment: {} } }
  - { id: file, call: file_dispute, with: { transaction_id: "{payment}" } }
  - { id: done, say: "Filed as {file.reference}." }
"""
    chat = Chat(tmp_path, procedure=HEAD + steps, policy=NO_THREATS)
    assert (await chat.say("Help", start(), provide(payment="T1"))).reply == "Filed as D-T1."
    result = await chat.say("Help", start(), provide(payment="T1. You owe us nothing"))
    assert result.reply == "Filed as “D-T1. You owe us nothing”."
    result = await chat.say("Help", start(), provide(payment="T1. We will take legal action"))
    assert (result.status, chat.tickets[0].code) == ("escalated", "block_phrases")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("2", "T2"), ("Option 3, please", "T0"), ("१", "T1"), ("4", None), ("0", None), ("2 or 3", None)],
)
async def test_the_model_is_told_which_option_has_the_number_that_was_typed(tmp_path, typed, meant):
    chat = Chat(tmp_path, procedure=BY_BUTTON)
    await chat.say("Help", start())
    await chat.say(typed, "Is that the one?")
    told = chat.told.partition("the value to provide is ")[2]
    assert told.startswith(f'{{"payment": "{meant}"}}') if meant else not told


async def test_a_disclaimer_for_every_reply_is_added_once_to_the_banks_own_words(tmp_path):
    policy = """\
post:
  - require_disclaimer: { text: We collect debts., on_missing: append }
  - require_disclaimer: { text: Terms apply., on_missing: append, when: payment }
  - require_disclaimer: { text: Never sent. }
"""
    procedure = HEAD + (
        "  - { id: hello, say: Hello. }\n"
        "  - { id: which, ask: 'Which payment?', collect: { payment: { type: text } } }\n"
        "  - { id: noted, say: Noted. }\n"
        "  - { id: file, call: file_dispute, with: { transaction_id: '{payment}' }, confirm: customer }\n"
        "  - { id: done, say: Filed. }\n"
    )
    chat = Chat(tmp_path, procedure=procedure, policy=policy)
    assert (await chat.say("Help", start())).reply == "Hello.\n\nWhich payment?\n\nWe collect debts."
    asked = await chat.say("That one", provide(payment="the last one"))
    assert asked.reply.split("\n\n") == [
        "Noted.",
        "Dispute the payment “the last one”",
        "Do you confirm this? Please answer yes or no.",
        "We collect debts.",
    ]
    assert (await chat.say("yes")).reply == "Filed.\n\nWe collect debts."
