"""Citations through the REST API, where the history and the result are stored between turns."""

import pytest

from tests.support.knowledge import ARTICLES, FEES, WAIVER_RULE, knowledge_files, searches
from tests.support.served_actions import ServedBank

SOURCE = {"article": FEES, "title": "Wire fees", "url": "https://help.bank.example/wires"}


def fee(amount):
    return f"It is ${amount} [source: {FEES}]."


@pytest.fixture
def bank(transactional_db, tmp_path):
    bank = ServedBank(tmp_path, knowledge_files())
    bank.say("What does a wire cost?", searches("wire fee"), fee(25))
    return bank


def test_the_answer_has_its_sources_and_a_reply_that_cites_nothing_has_none(bank):
    assert (bank.last["reply"], bank.last["sources"]) == ("It is $25.", [SOURCE])
    assert bank.say("Thanks", "You are welcome.")["sources"] == []


def test_a_later_turn_is_held_to_the_passages_of_an_earlier_one(bank):
    answer = bank.say("And again?", fee(45), WAIVER_RULE, fee(25))
    assert (answer["status"], answer["sources"]) == ("answered", [SOURCE])


def test_after_a_release_the_old_fee_is_stopped_and_the_new_one_is_given(bank):
    bank.release(knowledge_files({FEES: ARTICLES[FEES].replace("25", "250")}))
    assert bank.say("And now?", fee(25), searches("wire fee"), fee(250))["reply"] == "It is $250."
