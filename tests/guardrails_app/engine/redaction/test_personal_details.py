"""Names, addresses and dates of birth: found by their keys, then wherever they recur."""

import json

import pytest

from tests.support.bank import calls, tool_call
from zolva import Redactor
from zolva.bridge import LLMResponse

KINDS = ["name", "address", "date_of_birth"]
RECORD = {"name": "Dr Asha Rao", "address": "12 High Street, Leeds, LS1 4AB", "date_of_birth": "1985-03-14"}


def result_in(message):
    return json.loads(message.splitlines()[1])


def test_they_are_masked_only_if_listed():
    assert Redactor().redact_data(RECORD) == RECORD
    assert Redactor(builtin=["name"]).redact_data(RECORD) == {**RECORD, "name": "[NAME_1]"}


async def test_the_model_sees_placeholders_and_the_customer_the_values(chat):
    talk = chat(
        [calls("look_up"), "[NAME_1], [ADDRESS_1], [DATE_OF_BIRTH_1]", "Yes"], [RECORD], builtin=KINDS
    )
    assert (await talk.say("Who am I?")).reply == ", ".join(RECORD.values())
    await talk.say("So dr asha rao was born on 14 March 1985?")
    *_, result, reply, question = talk.seen()
    assert (
        list(result_in(result).values())
        == reply.split(", ")
        == ["[NAME_1]", "[ADDRESS_1]", "[DATE_OF_BIRTH_1]"]
    )
    assert question == "So [NAME_2] was born on [DATE_OF_BIRTH_2]?"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Hello Asha, or MS RAO", "Hello [NAME_2], or MS [NAME_3]"),
        ("sent to 12 high street (LS1 4AB)", "sent to [ADDRESS_2] ([ADDRESS_3])"),
        ("14/03/1985 or 3/14/1985", "[DATE_OF_BIRTH_2] or [DATE_OF_BIRTH_3]"),
        ("March 14, 1985 or 14th Mar 1985", "[DATE_OF_BIRTH_2] or [DATE_OF_BIRTH_3]"),
        ("Dr Ashanti paid 12 in Leeds on 14 March", None),
    ],
)
def test_parts_and_other_spellings_recur_in_later_turns(text, masked):
    placeholders = {}
    Redactor(builtin=KINDS).masker(placeholders).mask_data(RECORD)
    assert Redactor(builtin=KINDS).masker(placeholders).mask(text) == (masked or text)


def test_a_name_that_is_also_a_word_is_masked_only_with_its_capital():
    masked = Redactor(builtin=KINDS).redact_data({"first_name": "Bill", "note": "Bill paid the bill"})
    assert masked == {"first_name": "[NAME_1]", "note": "[NAME_1] paid the bill"}
    assert Redactor(builtin=KINDS).redact_data([{"name": "asha"}, "hi asha"])[1] == "hi [NAME_1]"


def test_nested_and_differently_spelled_keys_are_read():
    data = {
        "accountHolder": {"name": {"given": "Asha", "family": "Rao"}, "DOB": 19850314},
        "billing_address": {"number": 12, "lines": ["High Street"], "postcode": "LS1 4AB", "country": "GB"},
        "payments": 12,
    }
    masker = Redactor(builtin=KINDS).masker({})
    masked = masker.mask_data(data)
    assert masked == {
        "accountHolder": {"name": {"given": "[NAME_1]", "family": "[NAME_2]"}, "DOB": "[DATE_OF_BIRTH_1]"},
        "billing_address": {
            "number": "[ADDRESS_1]",
            "lines": ["[ADDRESS_2]"],
            "postcode": "[ADDRESS_3]",
            "country": "GB",
        },
        "payments": 12,
    }
    assert masker.unmask_data(masked) == data


def test_the_names_and_addresses_of_things_stay():
    data = {
        "merchant": {"name": "Corner Shop", "address": {"city": "Leeds"}},
        "product_name": "Everyday Saver",
        "branch_address": "1 Bank Street",
        "ip_address": "192.0.2.1",
        "address_verified_at": "2026-07-20",
        "name": "",
    }
    assert Redactor(builtin=KINDS).redact_data(data) == data


def test_they_can_be_never_stored():
    redactor = Redactor(never_store=["name"])
    stripped = redactor.strip_data({"name": "Asha Rao", "note": "Asha called"})
    assert (
        stripped
        == redactor.redact_data(stripped)
        == {"name": "[name removed]", "note": "[name removed] called"}
    )


@pytest.mark.parametrize("together", [True, False])
async def test_a_later_result_masks_the_value_in_an_earlier_one(chat, together):
    both = [LLMResponse(tool_calls=[tool_call("look_up"), tool_call("look_up")])]
    script = both if together else [calls("look_up"), calls("look_up")]
    note = {"note": "Asha Rao rang from 4123 4567 about 4821"}
    record = {"name": "Asha Rao", "phone": "41234567", "pin": "4821"}
    talk = chat([*script, "Done"], [note, record], builtin=["name", "phone", "pin"])
    await talk.say("Hello")
    first = next(message for message in talk.seen() if "note" in message)
    assert result_in(first) == {"note": "[NAME_1] rang from [PHONE_1] about [PIN_1]"}
