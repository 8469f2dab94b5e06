"""What a conversation's pages, its REST form and the Audit screen show of confirmations and procedures."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents_app.conversations import privacy
from tests.support.actions import DISPUTE, action_files
from tests.support.bank import calls
from tests.support.served_actions import PAY, START, ServedBank, provide, words_of

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def bank(tmp_path):
    return ServedBank(tmp_path)


def assert_in_order(text, *parts):
    for part in parts:
        assert part in text, part
        text = text.partition(part)[2]


def test_the_timeline_tells_a_procedure_in_words_and_leaves_out_the_models_accepted_commands(bank):
    bank.say("T1", START, provide("T1"))
    bank.say("no, the other", calls("provide", values={"colour": "red"}), provide("T2"))
    bank.press(0)

    timeline = bank.timeline()

    assert_in_order(
        timeline,
        "The procedure card-dispute started",
        "Step “which”: ask the customer",
        "The model collected",
        "transaction id: T1",
        "Call to file_dispute, held for the customer's confirmation",
        "support asked the customer to confirm",
        "Buttons: Yes, confirm No, cancel",
        "was cancelled: the customer wrote something other than yes or no",
        "The call to provide was refused",
        "A value was corrected, so the procedure card-dispute went back to the step “which”",
        "Customer, with a button",
        "The customer confirmed the use of file_dispute",
        "Dispute the payment T2",
        "Confirmed call to file_dispute",
        "The procedure card-dispute was completed",
        "support, in the procedure's fixed words",
    )
    assert "start_procedure" not in timeline and "Result of provide" not in timeline
    assert_in_order(
        words_of(bank.page("/audit/?show=all")),
        "support replied in a procedure's fixed words",
        "The customer confirmed the use of file_dispute",
        "support asked the customer to confirm the use of file_dispute",
        "The procedure card-dispute reached the step “check”",
    )


def test_a_branch_is_explained_by_the_release_under_which_it_was_taken(bank):
    bank.say("T0", START, provide("T0"))
    bank.release(action_files(procedure=DISPUTE.replace("equals: false", "is_empty: true")))

    assert "It took this branch because “eligible” from the step check is no" in bank.timeline()


def test_a_question_is_open_until_it_expires_and_never_keeps_a_conversation_from_retention(bank, monkeypatch):
    asked = bank.say("pay", PAY)

    def listed(status):
        return words_of(bank.page(f"/conversations/?status={status}").partition('id="results"')[2])

    session = bank.get("sessions/s1")
    assert (session["state"], session["assurance"], "procedure" in session) == ("active", "basic", False)
    assert session["confirmation"]["summary"] == "Send 50 to Ann Lee"
    assert session["confirmation"]["choices"] == asked["choices"]
    assert "Awaiting confirmation" in listed("awaiting_confirmation") and "pay" not in listed("unconfirmed")
    assert list(privacy.in_use(["s1"])) == []

    later = timezone.now() + timedelta(hours=2)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert "confirmation" not in bank.get("sessions/s1")
    assert "Not confirmed" in listed("unconfirmed") and "pay" not in listed("awaiting_confirmation")


def test_the_session_names_the_procedure_and_its_step_but_no_value(bank):
    bank.say("T1", START, provide("T1"))
    assert bank.get("sessions/s1")["procedure"] == {"name": "card-dispute", "step": "file", "outcome": None}

    bank.say("yes")

    session = bank.get("sessions/s1")
    assert session["procedure"]["outcome"] == "completed" and "confirmation" not in session
