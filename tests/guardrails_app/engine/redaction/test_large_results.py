"""A tool's result is searched a column at a time, once a turn, and off the event loop if it is large."""

import gc
import threading

import pytest

from guardrails_app.engine.redaction.recognisers import REGISTERED
from tests.support.bank import calls
from zolva import Redactor


@pytest.mark.parametrize(
    "values",
    [
        ["my cvv", "123"],
        ["my PIN is", "4821"],
        ["my password is", "hunter2"],
        ["call me on", "41234567"],
        ["4111 1111", "1111 1111"],
        ["GB82 WEST 12", "34 5698", "7654 32"],
    ],
)
def test_one_value_of_a_list_says_nothing_of_the_next(values):
    assert Redactor().redact_data(values) == values
    assert Redactor().redact(" ".join(values)) != " ".join(values)


def test_a_key_speaks_for_every_row_whatever_the_row_before_holds():
    rows = [{"phone": "see the order"}, {"phone": "é\u200b" * 40}, {"phone": "41234567"}]
    assert Redactor().redact_data(rows) == [*rows[:2], {"phone": "[PHONE_1]"}]


@pytest.mark.parametrize("pattern", [r"^LN\d$", r"\ALN\d\z", r"(?-m:^)LN\d$", r"(?s)^L.*\d$"])
def test_a_custom_pattern_is_anchored_to_each_value(pattern):
    masked = Redactor(custom={"loan": pattern}).redact_data(["é", "LN1", "no\nLN2", "LN3"])
    assert masked == ["é", "[LOAN_1]", "no\nLN2", "[LOAN_2]"]


@pytest.mark.parametrize("others", [0, 40])
def test_a_value_recurs_however_many_are_known(others):
    people = [{"name": f"Name{n} Other{n}", "pin": 7000 + n, "account": 55500000 + n} for n in range(others)]
    people += [{"name": "Zoë Rao", "pin": 4821, "account": 12345678}, {"name": "王小明"}]
    note = "£5 to zoë rao—4821, 1234-5678, 是王小明。Not Zoëy or 48210"
    masked = Redactor(builtin=["name", "pin", "account"]).redact_data([note, people])[0]
    assert masked == "£5 to [NAME_1]—[PIN_1], [ACCOUNT_1], 是[NAME_2]。Not Zoëy or 48210"


async def test_a_large_result_is_searched_once_a_turn_and_not_on_the_event_loop(chat, monkeypatch):
    def recogniser(text):
        if text.startswith("statement"):
            threads.append(threading.current_thread())
        return []

    threads = []
    monkeypatch.setitem(REGISTERED, "spy", recogniser)
    results = [{"text": "statement " * 5000}, {"email": "a@example.com"}]
    talk = chat([calls("look_up"), calls("look_up"), "Done"], results, recognisers=["spy"])
    assert (await talk.say("Hello")).reply == "Done"
    assert len(threads) == 1
    assert threads[0] is not threading.current_thread()


def test_masking_leaves_no_values_for_the_garbage_collector():
    redactor, data = Redactor(never_store=["cvv"]), {"rows": [{"cvv": 123, "note": "a@example.com"}]}
    redactor.redact_data(redactor.strip_data(data))
    gc.collect()
    gc.disable()
    try:
        redactor.redact_data(redactor.strip_data(data))
        assert gc.collect() == 0
    finally:
        gc.enable()
