"""What the desk shows of confirmations, procedures and verification."""

import pytest

from agents_app.conversations.models import Conversation
from agents_app.outbox.models import Delivery
from tests.support.actions import DISPUTE, action_files
from tests.support.bank import calls
from tests.support.desk import asks_for_person
from tests.support.served_actions import PAY, START, ServedBank, provide, words_of
from tests.support.verification import guess, verification_files

pytestmark = pytest.mark.django_db(transaction=True)

ABOVE = "tools:\n  - require_approval: [{ tool: send_money, field: amount, above: 10 }]\n"
BACKEND = {"zolva.yaml": "handover: { backends: [{ type: log }] }\n"}
SUMMARY = "Send 50 to Ann Lee"


@pytest.fixture
def bank(tmp_path):
    return ServedBank(tmp_path, action_files(policy=ABOVE, files=BACKEND))


def desk(bank, ticket_id):
    """The words of the transcript, and those of the pane beside it."""
    page = bank.page(f"/desk/tickets/{ticket_id}/", "support").partition('<div id="transcript"')[2]
    transcript, _, side = page.partition('aria-label="Ticket"')
    return words_of(transcript), words_of(side)


def sent_to_backend(ticket_id):
    return Delivery.objects.filter(ref=ticket_id).earliest("id").payload["ticket"]


def test_an_approval_is_shown_in_the_banks_words_with_why_it_is_held_and_runs_as_one_call(bank):
    bank.say("pay Ann", PAY)
    waiting = bank.press(0)["ticket_id"]

    _, side = desk(bank, waiting)
    assert f"{SUMMARY} The exact call send_money" in side and 'recipient "Ann Lee"' in side
    assert "Held because send_money needs a person's approval, because" in side
    assert "Customer Confirmed this Verification then Basic" in side
    assert f"“{SUMMARY}” will be done once" in bank.page(f"/desk/tickets/{waiting}/", "support")
    for path in "/desk/", "/":
        assert f"Approve: {SUMMARY}" in bank.page(path, "support")
    shown = bank.get(f"tickets/{waiting}")
    assert (shown["call_summary"], shown["confirmed"], shown["assurance"]) == (SUMMARY, True, "basic")
    assert [call["name"] for call in shown["tool_calls"]] == ["send_money"]
    assert "Tools called" not in shown["summary"]
    assert sent_to_backend(waiting)["approval"]["summary"] == SUMMARY

    bank.decide(waiting, "approve")
    assert [call["result"] for call in bank.get(f"tickets/{waiting}")["tool_calls"]] == [{"receipt": "R-1"}]
    transcript, side = desk(bank, waiting)
    assert f"Request for approval {SUMMARY}" in side and "Approve this?" not in side
    assert transcript.count("send_money customer_id") + transcript.count("send_money recipient") == 1
    assert "Buttons: Yes, confirm No, cancel" in transcript and "Pressed a button" in transcript
    assert f"The customer confirmed “{SUMMARY}”" in transcript and f"approved “{SUMMARY}”" in transcript

    bank.say("again", calls("send_money", recipient="Ann Lee", amount="60"))
    _, side = desk(bank, bank.press(0)["ticket_id"])
    assert f"“{SUMMARY}” was already approved for this customer." in side
    assert f"{SUMMARY} Confirmed, the call ran" in side


def test_a_ticket_keeps_the_step_and_values_after_the_run_has_ended_and_another_has_begun(bank):
    handed = bank.say("the old one", START, provide("T0"))["ticket_id"]
    bank.decide(handed, "resolve", resolution="Explained")
    bank.say("another", START, provide("T1"))

    transcript, side = desk(bank, handed)

    assert (
        "Procedure card-dispute Handed over At the step “too_late” transaction id T0 Collected by the" in side
    )
    assert "Dispute the payment T1 Waits for their answer" in side and "Tools called: check_dispute." in side
    assert (
        "The agent started the procedure card-dispute" in transcript and "start_procedure" not in transcript
    )
    assert "check_dispute · Called by the procedure" in transcript
    progress = {"name": "card-dispute", "step": "too_late", "values": {"transaction_id": "T0"}, "labels": {}}
    assert bank.get(f"tickets/{handed}")["procedure"] == {**progress, "outcome": "handed_over"}
    assert sent_to_backend(handed)["procedure"] == progress


@pytest.mark.parametrize(
    ("steps", "options", "label"),
    [
        ("", "options: [{ id: T0, label: Charged twice }]", "Charged twice"),
        (
            "  - { id: recent, call: list_transactions }\n",
            "options_from: { from: recent, id: id, label: '{merchant}' }",
            "Old Mill Cafe (T0)",
        ),
    ],
)
def test_staff_see_a_chosen_option_by_its_label(bank, steps, options, label):
    procedure = DISPUTE.replace("type: text", f"type: choice, {options}")
    bank.release(action_files(procedure=procedure.replace("steps:\n", f"steps:\n{steps}")))

    handed = bank.say("the old one", START, provide("T0"))["ticket_id"]

    timeline = words_of(bank.page(f"/conversations/{Conversation.objects.get().pk}/"))
    for words in *desk(bank, handed), timeline:
        assert label in words
    shown = bank.get(f"tickets/{handed}")["procedure"]
    assert (shown["values"], shown["labels"]) == ({"transaction_id": "T0"}, {"transaction_id": label})


def test_a_takeover_shows_the_procedure_and_that_its_question_is_over(bank):
    bank.say("T1", START, provide("T1"))

    taken = bank.take_over()

    _, side = desk(bank, taken)
    assert "Handed over At the step “file” transaction id T1" in side
    assert "Dispute the payment T1 Not answered, not done" in side
    assert "Tools called: check_dispute." in side
    assert sent_to_backend(taken)["procedure"]["step"] == "file"
    bank.decide(taken, "resolve", resolution="Done by hand")
    session = bank.get("sessions/s1")
    assert "confirmation" not in session and session["procedure"]["outcome"] == "handed_over"


def test_a_handover_after_a_completed_procedure_shows_what_was_confirmed_and_declined(bank):
    bank.say("T1", START, provide("T1"))
    bank.say("yes")
    bank.say("pay", PAY)
    bank.say("no", "Very well.")

    transcript, side = desk(bank, bank.say("hm", asks_for_person())["ticket_id"])

    assert "Procedure card-dispute Completed At the step “done”" in side
    assert (
        f"{SUMMARY} Declined, not done" in side and "Dispute the payment T1 Confirmed, the call ran" in side
    )
    assert transcript.count("file_dispute") == 1 and "Procedure's wording" in transcript


@pytest.mark.parametrize(("how", "words"), [("left", "been left"), ("taken", "been handed to a person")])
def test_an_approval_says_when_its_procedure_has_stopped(bank, how, words):
    bank.release(action_files(procedure=DISPUTE.replace("confirm: customer", "confirm: human")))
    waiting = bank.say("T1", START, provide("T1"))["ticket_id"]
    _, side = desk(bank, waiting)
    assert "Running This call is its step “file”" in side and "Was not asked" in side
    assert "It has since" not in side

    if how == "left":
        bank.say("forget it", calls("leave_procedure", reason="No need"), "Fine.")
    else:
        bank.take_over()

    assert f"It has since {words}. Check that the customer still wants this." in desk(bank, waiting)[1]
    assert "Procedure stopped" in bank.page("/desk/", "support")


def test_an_approval_with_no_summary_looks_as_it_always_has(bank):
    bank.release(action_files(policy="tools:\n  - require_approval: [list_payees]\n"))

    _, side = desk(bank, bank.say("payees?", calls("list_payees"))["ticket_id"])

    assert (
        "Approve list_payees? support asked to make exactly this call." in side and "Held because" not in side
    )


def test_a_ticket_shows_how_the_customer_was_verified(tmp_path):
    bank = ServedBank(tmp_path, verification_files())
    handed = bank.say("hi", guess("111111"), asks_for_person(), session="a", customer_ref=None)["ticket_id"]
    transcript, side = desk(bank, handed)
    assert (
        "An attempt to verify the customer failed (1 of" in transcript and "Verification Not verified" in side
    )

    handed = bank.say("hi", guess(), asks_for_person(), session="b", customer_ref=None)["ticket_id"]
    transcript, side = desk(bank, handed)
    assert "check_code verified the customer, at the level strong" in transcript
    assert "Verification Strong Verified in this conversation. Strong until" in side
    assert "check_code verified the customer, at the level strong" in bank.timeline("b")
    assert bank.get("sessions/b")["assurance"] == "strong"
