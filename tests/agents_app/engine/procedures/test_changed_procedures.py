"""A release changes a procedure while a conversation is in it."""

import pytest

from tests.support.action_chat import Chat, provide, start
from tests.support.actions import DISPUTE
from tests.support.bank import calls

CHECKED, FILED = "check_dispute c1 T1", "file_dispute c1 T1"
WITH_NOTE = DISPUTE.replace("  - id: done\n", "  - { id: more, collect: { note: {} } }\n  - id: done\n")
NEW_CHECK = "  - { id: payees, call: list_payees }\n  - id: file\n"


async def asked(folder, procedure=DISPUTE):
    chat = Chat(folder, procedure=procedure)
    await chat.say("Dispute T1", start(), provide(transaction_id="T1"))
    return chat


async def test_a_run_goes_on_if_only_later_steps_changed(tmp_path):
    chat = await asked(tmp_path)
    chat.release(procedure=DISPUTE.replace("Your dispute is open.", "Filed."))
    assert (await chat.say("yes")).reply == "Filed. Its reference is D-T1."
    assert chat.ran == [CHECKED, FILED]


@pytest.mark.parametrize(
    "change",
    [
        ("  - id: file\n", NEW_CHECK),
        ("equals: false", "equals: true"),
        ("id: which", "id: payment"),
        ("type: text", "type: choice, options: [T2, T3]"),
    ],
)
async def test_a_run_that_no_longer_fits_starts_again_and_its_question_is_void(tmp_path, change):
    chat = await asked(tmp_path)
    chat.release(procedure=DISPUTE.replace(*change))
    await chat.say("yes", "Which payment was it?")
    assert "has started again" in chat.told
    assert chat.ran == [CHECKED]


async def test_a_yes_does_not_cover_arguments_that_a_release_has_changed(tmp_path):
    chat = await asked(tmp_path)
    old = 'with: { transaction_id: "{transaction_id}" }\n    confirm'
    chat.release(procedure=DISPUTE.replace(old, old.replace('"{t', '"X{t')))
    result = await chat.say("yes", provide())
    assert (result.reply.splitlines()[0], chat.ran) == ("Dispute the payment XT1", [CHECKED])


async def test_a_run_that_has_acted_goes_on_if_it_fits_and_else_to_a_person(tmp_path):
    chat = await asked(tmp_path, WITH_NOTE)
    await chat.say("yes", "Anything to add?")
    chat.release(procedure=WITH_NOTE.replace("Your dispute", "It"))
    await chat.say("Let me think", "Of course.")
    chat.release(procedure=WITH_NOTE.replace("  - id: file\n", NEW_CHECK))
    await chat.say("Nothing")
    assert (chat.tickets[0].reason, chat.tickets[0].procedure.step) == ("procedure_error", "more")
    assert chat.ran == [CHECKED, FILED]


async def test_a_run_ends_if_its_agent_no_longer_has_the_procedure(tmp_path):
    chat = await asked(tmp_path)
    chat.release(procedure=DISPUTE.replace("card-dispute", "other"))
    await chat.say("yes", "I cannot do that now.")
    assert "no longer available" in chat.told
    assert chat.ran == [CHECKED]


async def test_an_approved_calls_result_is_not_taken_for_that_of_a_changed_step(tmp_path):
    by_staff = DISPUTE.replace("confirm: customer", "confirm: human")
    chat = await asked(tmp_path, by_staff)
    old = 'with: { transaction_id: "{transaction_id}" }\n    confirm'
    chat.release(procedure=by_staff.replace(old, old.replace('"{t', '"X{t')))
    assert (await chat.decide()).status == "escalated"
    assert chat.ran == [CHECKED, FILED]


async def test_a_run_goes_on_if_the_only_value_that_it_lacked_is_no_longer_asked_for(tmp_path):
    chat = Chat(tmp_path, procedure=DISPUTE.replace("collect: { ", "collect: { note: {}, "))
    await chat.say("Dispute T1", start(), provide(transaction_id="T1"), "Anything to add?")
    chat.release()
    assert (await chat.say("No")).reply.startswith("Dispute the payment T1")


@pytest.mark.parametrize("leaves", [False, True])
async def test_approval_does_not_stand_in_for_a_confirmation_that_a_release_has_added(tmp_path, leaves):
    chat = await asked(tmp_path, DISPUTE.replace("confirm: customer", "confirm: human"))
    if leaves:
        await chat.say("Something else", calls("leave_procedure", reason="x"), "Yes?")
    chat.release()
    assert ((await chat.decide()).status, chat.ran) == ("escalated", [CHECKED])
