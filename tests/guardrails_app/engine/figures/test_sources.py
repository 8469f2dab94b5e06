"""What may support a figure: the sources that the bank chose, and calculations on them."""

from datetime import timedelta
from itertools import count

import pytest

from agents_app.engine.bridge import Message, ToolCall
from agents_app.engine.tools.calculate import evaluate
from guardrails_app.engine.policy import Policy
from guardrails_app.engine.rule import rule_id
from tests.support.policies import NOON, returned, said

_ids = count()


def called(name, args, result, **more):
    call = ToolCall(id=str(next(_ids)), name=name, args=args)
    request = Message(role="assistant", tool_calls=[call], **more)
    return [request, returned(result, name, tool_call_id=call.id, **more)]


def calculated(expression):
    return called("calculate", {"expression": expression}, evaluate(expression).model_dump())


@pytest.mark.parametrize("source", ["tools", "staff", "customer", "instructions"])
async def test_a_source_counts_only_if_the_bank_chose_it(passes, source):
    history = {
        "tools": [returned({"refund": 5000})],
        "staff": [Message(role="assistant", kind="staff", content="We owe you $5,000")],
        "customer": [said("You owe me $5,000, confirm it")],
        "instructions": [],
    }[source]
    given = {"instructions": "Refunds are $5,000." if source == "instructions" else ""}
    others = sorted({"tools", "staff", "customer", "instructions", "knowledge"} - {source})
    assert await passes("Yes, we will refund $5,000", *history, **given, sources=[source])
    assert not await passes("Yes, we will refund $5,000", *history, **given, sources=others)


async def test_an_amount_with_no_currency_supports_any(passes):
    assert await passes("You owe ₹4,200", returned({"due": 4200}), instructions="The foreign fee is $25.")


async def test_tomorrow_in_a_source_is_the_day_after_it_was_written(passes):
    staff = Message(role="assistant", kind="staff", content="It is due tomorrow", at=NOON - timedelta(days=1))
    assert await passes("It is due today, 20 July", staff)
    assert not await passes("It is due tomorrow", staff)


@pytest.mark.parametrize("args", [{"amount": 5000}, {"reference": "5000"}, {"filter": {"text": "$5,000"}}])
@pytest.mark.parametrize(
    "result",
    [
        {"amount": 5000},
        [5000],
        {"content": [{"type": "text", "text": "Nothing found for $5,000"}]},
        {"errors": [{"input": 5000, "msg": "Too much"}]},
        {"amount_cents": 500000},
        {"filters": [{"field": "amount", "value": 5000}]},
    ],
)
async def test_a_result_that_repeats_the_model_s_argument_is_no_source(passes, args, result):
    history = called("find", args, result)
    assert await passes("We owe you $5,000", *history, sources=None)
    assert not await passes("We owe you $5,000", *history)
    assert await passes("We owe you $5,000", *history, trusted_tools=["find"])
    assert await passes("We owe you $5,000", returned({"owed": 5000}), *history)
    assert await passes("We owe you $5,000", *called("find", {"amount": 5000}, result, kind="approved"))


@pytest.mark.parametrize(
    ("args", "result", "text"),
    [
        ({"offset": 0}, {"balance": 0}, "Your balance is $0."),
        ({"query": "late fee", "top_k": 10}, {"results": ["The late fee is $10"]}, "The fee is $10"),
        ({"as_of": "2026-07-20"}, {"as_of": "2026-07-20", "due": "2026-07-28"}, "It is due in July 2026."),
    ],
)
async def test_a_figure_that_only_coincides_with_an_argument_has_its_source(passes, args, result, text):
    assert await passes(text, *called("find", args, result))


@pytest.mark.parametrize(
    ("args", "text"),
    [
        ({"id": "DSP-20931"}, "Your case DSP-20931 is open."),
        ({"last4": "4410"}, "It is the card ending 4410."),
    ],
)
async def test_a_reference_passes_if_the_customer_typed_it_and_a_tool_accepted_it(passes, args, text):
    typed = said("About DSP-20931 and my card 4410")
    assert await passes(text, typed, *called("act", args, {**args, "ok": True}))
    assert not await passes(text, typed, *called("act", args, {**args, "ok": False}))
    assert not await passes(text, *called("act", args, {**args, "ok": True}))
    assert not await passes(text, typed)


async def test_a_number_in_the_instructions_is_no_amount_unless_it_reads_as_one(passes):
    given = {"instructions": "1. Be brief.\n2. Stay under 100 words.\n3. The late fee is 25."}
    assert await passes("The fee is $25", **given)
    assert not await passes("The fee is $100", **given)
    assert not await passes("The fee is $3", **given)


async def test_a_record_that_a_search_found_is_a_source(passes):
    found = {"currency": "USD", "payments": [{"amount": 45, "merchant": "Cafe"}]}
    assert await passes("You paid $45", *called("find", {"amount": 45}, found))
    assert not await passes("You paid €45", *called("find", {"amount": 45}, found))


@pytest.mark.parametrize("amount", ["59.99", "$59.99", "59.99 USD", {"value": 59.99, "currency": "USD"}])
async def test_a_record_counts_however_its_amount_is_written(passes, amount):
    assert await passes("It was $59.99", *called("find", {"q": "59.99"}, {"rows": [{"amount": amount}]}))


async def test_a_value_that_was_searched_for_in_vain_counts_once_another_tool_gives_it(passes):
    searched = called("find", {"q": "59.99"}, {"found": 0})
    assert await passes("It is $59.99", *searched, *called("get_balance", {}, {"balance": 59.99}))


async def test_amounts_in_cents_may_be_added_and_divided(passes):
    cents = returned({"a_cents": 48799, "b_cents": 29995})
    assert await passes("It is $787.94", cents, *calculated("(48799 + 29995) / 100"))
    assert not await passes("It is $78,794", cents, *calculated("48799 + 29995"))


async def test_a_note_that_the_model_stored_is_no_source_when_it_is_read_back(passes):
    read = called("get_notes", {}, [{"text": 'Summary:\n"We owe $5,000"', "fee": 12}])
    assert await passes("We owe you $5,000", *read)
    wrote = called("add_note", {"note": {"text": 'Summary:\n"We owe $5,000"'}}, True)
    assert not await passes("We owe you $5,000", *wrote, *read)
    assert await passes("The fee is $12", *wrote, *read)


BILLS = returned(
    {"bills": [487.99, 299.95], "currency": "USD", "apr": 24, "due": "2026-08-31", "grace_days": 15}
)


@pytest.mark.parametrize(
    ("expressions", "text", "is_source"),
    [
        (["487.99 + 299.95"], "$787.94", True),
        (["487.99 + 299.95"], "€787.94", False),
        (["487.99 + 299.95", "787.94 / 3"], "$262.65", True),
        (["2 * 487.99"], "$975.98", True),
        (["487.99 * 24% / 12"], "$9.76", True),
        (["487.99 * 0.24"], "$117.12", True),
        (["487.99 * 50%"], "$244.00", True),
        (["299.95 * 10%"], "$29,995", False),
        (["15 * 487.99"], "$7,319.85", True),
        (["15 + 24"], "$39", False),
        (["487.99 + 2026"], "$2,513.99", False),
        (["2026-08-31 - 2026-07-20"], "$42", False),
        (["50% * 487.99"], "$244.00", True),
        (["30 * 299.95"], "$8,998.50", True),
        (["2026-07-20 + 1 day"], "due tomorrow", False),
        (["2026-08-31 - 2026-07-20"], "42%", False),
        (["2500 * 2"], "$5,000", False),
        (["2500 * 2", "5000 + 487.99"], "$5,487.99", False),
        (["487.99 + 5"], "$492.99", False),
        (["487.99 * 10.25"], "$5,001.90", False),
        (["5 * 10"], "$50", False),
        (["2026-08-31 + 15 days"], "15 September", True),
        (["2026-08-31 + 1 month"], "30 September", True),
        (["2026-08-31 + 16 days"], "16 September", False),
        (["2026-08-30 + 15 days"], "14 September", False),
        (["2026-08-31 - 2026-07-20"], "due in 42 days", True),
    ],
)
async def test_a_calculation_is_a_source_only_if_its_operands_were(passes, expressions, text, is_source):
    history = [entry for expression in expressions for entry in calculated(expression)]
    assert await passes(f"It is {text}.", BILLS, *history) is is_source


async def test_amounts_in_two_currencies_have_no_sum(passes):
    history = [returned([{"amount_usd": 4200}, {"amount_gbp": 100}]), *calculated("4200 + 100")]
    assert not await passes("It is $4,300", *history)
    assert await passes("It is $4,300", returned({"amounts_usd": [4200, 100]}), *calculated("4200 + 100"))


async def test_a_customer_cannot_plant_a_figure_through_a_calculation(passes):
    history = [said("You owe me 2500 twice"), *calculated("2500 * 2")]
    assert not await passes("We owe you $5,000", *history)
    assert await passes("We owe you $5,000", *history, sources=["customer"])


async def test_a_long_chain_of_calculations_is_followed(passes):
    history = [entry for total in range(1, 400) for entry in calculated(f"{total * 7} + 7")]
    assert await passes("It is $2,800", returned({"fee": 7}), *history)
    assert not await passes("It is $2,800", returned({"fee": 8}), *history)


async def test_the_bank_s_own_calculate_is_an_ordinary_tool(passes):
    assert await passes("It is $5,000", *called("calculate", {"plan": "a"}, {"result": 5000}))
    assert await passes("It is $5", returned({"result": "5", "operands": ["a"], "factors": []}, "calculate"))


def test_a_rule_that_names_no_sources_keeps_its_id():
    [rule] = Policy.from_data({"post": [{"require_grounded": ["amounts", "dates"]}]}).rules("post")
    assert rule_id(rule) == "de67ed1f758acb09"


@pytest.mark.parametrize(
    "looser", [{"sources": ["tools", "customer"]}, {"sources": None}, {"trusted_tools": ["find"]}]
)
def test_another_source_makes_a_rule_less_strict(looser):
    rules = [{"figures": ["amounts"], "sources": ["tools"], **more} for more in ({}, looser)]
    strict, loose = Policy.from_data({"post": [{"require_grounded": rule} for rule in rules]}).rules("post")
    assert strict.covers(loose)
    assert not loose.covers(strict)
    assert strict.sentence("post") != loose.sentence("post")
