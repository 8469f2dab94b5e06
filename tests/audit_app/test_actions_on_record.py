"""What evidence packs, the scorecard and the compliance report make of confirmations and procedures."""

import zipfile

import pytest

from audit_app.chain import server_log
from audit_app.engine.evidence.verify import verify
from tests.support.actions import action_files
from tests.support.cli import zolva
from tests.support.served_actions import PAY, START, ServedBank, provide, words_of
from tests.support.verification import STRONG_TO_PAY, guess, verification_files

pytestmark = pytest.mark.django_db(transaction=True)


def report_of(folder):
    pack = folder / "out" / "c1.zip"
    assert zolva("audit", "evidence", "--customer", "c1", pack).exit_code == 0
    with zipfile.ZipFile(pack) as opened:
        files = {name: opened.read(name) for name in opened.namelist()}
    verify(files, server_log().public_key)
    return files["report.html"].decode()


def test_a_pack_shows_the_wording_the_call_the_answer_and_the_outcome_of_each_confirmation(tmp_path):
    bank = ServedBank(tmp_path, verification_files(policy=STRONG_TO_PAY))
    bank.say("T1", guess(), START, provide("T1"))
    bank.say("<b>no</b>, the other", provide("T2"))
    bank.say("no", choice=bank.last["choices"][0]["id"])
    bank.say("T1 as well", START, provide("T1"))

    report = report_of(tmp_path)

    summary, _, steps = words_of(report).partition("Every step")
    cancelled, confirmed, unanswered = summary.split("Request to confirm file_dispute")[1:]
    assert "Wrote “<b>no</b>, the other”" in cancelled and "<b>no" not in report
    assert "was cancelled" in cancelled and "The outcome" not in cancelled
    assert (
        confirmed.startswith(" The wording Dispute the payment T2")
        and "[Yes, confirm] [No, cancel]" in confirmed
    )
    assert '"transaction_id": "T2"' in confirmed and '"customer_id": "c1"' in confirmed
    assert (
        "Pressed the button “Yes, confirm”, with the text “no”" in confirmed
        and "The outcome The call ran" in confirmed
    )
    assert confirmed.count("UTC · row") == 5
    assert "No answer is on record" in unanswered
    assert "The procedure card-dispute reached the step “check”" in steps
    assert "check_code verified the customer, at the level strong" in steps


def test_fixed_words_count_as_an_answer_and_an_unanswered_question_has_a_figure_of_its_own(tmp_path):
    bank = ServedBank(tmp_path, verification_files(policy=STRONG_TO_PAY.replace(", file_dispute", "")))
    bank.say("T1", START, provide("T1"), session="done", customer_ref="a")
    bank.say("yes", session="done", customer_ref="a")
    bank.say("T2", START, provide("T2"), session="silent", customer_ref="b")
    bank.say("pay", PAY, "Please verify first.", session="unverified", customer_ref="c")

    figures = bank.get("scorecard")["figures"]

    counted = {name: (figure["count"], figure["sample"]) for name, figure in figures.items()}
    assert (counted["provisional_sarr"], counted["unconfirmed"]) == ((3, 3), (1, 2))
    assert counted["unanswered"] == counted["violation"] == counted["retried"] == (0, 3)
    assert "not run until the customer is verified" in bank.timeline("unverified")


def test_the_compliance_report_counts_replies_in_fixed_words(tmp_path):
    agent = "messages: { ai_disclosure: I am an AI. }\n"
    bank = ServedBank(tmp_path, action_files(agent=agent, policy="post:\n  - block_phrases: [guarantee]\n"))
    bank.say("T1", START, provide("T1"))
    bank.say("yes")

    report = words_of(bank.page("/audit/compliance/"))

    assert "1 of the latest 1 conversations began with the notice" in report
    assert "2 of the latest 2 replies were put to their agent's policy" in report
