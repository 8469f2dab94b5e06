"""A conversation's page marks where its audit rows were lost or damaged."""

import pytest

from agents_app.conversations.links import conversation_url
from audit_app import jobs
from audit_app.chain import server_log
from audit_app.engine.steps import Step
from audit_app.services import record
from tests.support.audit import Tamper, chat
from tests.support.cli import zolva


def acknowledge():
    assert zolva("audit", "acknowledge", "--reason", "A bad disk").exit_code == 0


@pytest.mark.parametrize("place", [0, 2, -1], ids=["first", "between", "last"])
def test_a_conversation_marks_its_deleted_row_and_an_earlier_one_does_not(live_bank, client_as, place):
    key = live_bank().key
    chat(
        key, ("c1", "early", "hello"), ("c2", "other", "hello"), ("c3", "a", "hello"), ("c4", "late", "hello")
    )
    jobs.start()
    lost = list(server_log().headers(session_id="a"))[place].seq
    Tamper(server_log().store).delete(lost)
    acknowledge()
    auditor, mark = client_as("auditor"), f"Row {lost} is missing or damaged"
    assert mark in auditor.get(conversation_url("a")).text
    assert mark not in auditor.get(conversation_url("early")).text


def test_a_conversation_does_not_tell_what_a_forged_row_says(live_bank, client_as):
    chat(live_bank().key, ("c1", "a", "hello"))
    [rating] = record(Step("feedback", "a", "support", turn=1, labels={"signal": "thumbs_down"}))
    jobs.start()
    Tamper(server_log().store).replace(rating.seq, "header", "thumbs_down", "thumbs_up")
    acknowledge()
    page = client_as("auditor").get(conversation_url("a")).text
    assert (f"Row {rating.seq} of the audit log is damaged" in page, "got a thumbs up" in page) == (
        True,
        False,
    )
