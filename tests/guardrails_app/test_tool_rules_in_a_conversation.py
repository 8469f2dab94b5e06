"""`require_source`, `require_before`, approval above an amount and the two asking actions, in a workspace."""

from datetime import timedelta

import pytest

from agents_app.engine.config import Workspace
from guardrails_app.engine import Rule, file_kinds, rule
from tests.support.actions import action_files
from tests.support.bank import calls, ran, tool_call
from tests.support.file_kinds import safety_changes
from tests.support.tool_rules import ANN, PLANTED, Bank
from zolva import ConfigError
from zolva.bridge import LLMResponse

SOURCE = "tools:\n  - require_source: { tool: transfer, field: to, from: [customer, saved_payees.iban] }\n"
BEFORE = """\
tools:
  - require_before: { tool: credit, after: assess, field: eligible, equals: true, same: [payment, currency] }
"""
RECENTLY = BEFORE.replace(" }", ", within_minutes: 30 }")
ABOVE = "tools:\n  - require_approval: [save_payee, { tool: transfer, field: amount, above: 500 }]\n"
LIMIT = "  - max_amount: { tool: transfer, field: amount, max: 100 }\n"


@pytest.fixture
def bank(tmp_path):
    return lambda policy, *script, **more: Bank(tmp_path, policy, script, **more)


def transfer(to, amount=900):
    return calls("transfer", to=to, amount=amount)


async def test_a_planted_account_is_held_and_staff_are_told_why_but_a_payee_is_paid(bank, tmp_path):
    script = calls("statement"), calls("saved_payees"), transfer(ANN, 5), transfer(PLANTED), "Done."
    chat = bank(SOURCE + "    action: ask_staff\n", *script)
    held = await chat.say("Pay Ann 5 and check my statement")
    assert (held.status, ran(tmp_path)) == ("awaiting_approval", [f"transfer {ANN} 5"])
    assert chat.desk.tickets[0].detail == (
        "The to for transfer must be something that the customer typed or the iban in a result of "
        f"“saved_payees”, but was “{PLANTED}”"
    )
    await chat.approve(held)
    assert ran(tmp_path)[1:] == [f"transfer {PLANTED} 900"]


async def test_a_yes_lifts_the_rule_for_that_call_alone_and_its_wording_is_no_source(bank, tmp_path):
    chat = bank(SOURCE + "    action: ask_customer\n", transfer(PLANTED), "Sent.", transfer(PLANTED, 5))
    question = await chat.say("hi")
    assert (question.status, ran(tmp_path)) == ("awaiting_confirmation", [])
    assert PLANTED in question.reply
    assert (await chat.say("yes")).reply == "Sent."
    assert (await chat.say("thanks")).status == "awaiting_confirmation"
    assert (ran(tmp_path), chat.desk.tickets) == ([f"transfer {PLANTED} 900"], [])


async def test_two_rules_that_ask_different_people_need_both(bank, tmp_path):
    chat = bank(
        f"{SOURCE}    action: ask_customer\n{LIMIT}    action: ask_staff\n", transfer(PLANTED), "Sent."
    )
    assert (await chat.say("hi")).status == "awaiting_confirmation"
    held = await chat.say("yes")
    assert (held.status, ran(tmp_path)) == ("awaiting_approval", [])
    assert chat.desk.tickets[0].detail.startswith("The amount for transfer must be")
    await chat.approve(held)
    assert ran(tmp_path) == [f"transfer {PLANTED} 900"]


@pytest.mark.parametrize("action", ["ask_customer", "ask_staff"])
async def test_asking_lifts_neither_another_rule_nor_a_check_that_failed(bank, tmp_path, monkeypatch, action):
    monkeypatch.setattr(rule, "_RULES", dict(rule._RULES))

    class Flaky(Rule):
        key, sections = "flaky", ("tools",)

        def check(self, subject):
            if subject.approved or subject.confirmed:
                raise RuntimeError

    chat = bank(f"{SOURCE}    action: {action}\n{LIMIT}", transfer(PLANTED))
    assert (await chat.say("hi")).status == "escalated"
    chat = bank(f"{SOURCE}    action: {action}\n  - flaky: {{}}\n    action: {action}\n", transfer(PLANTED))
    held = await chat.say("hi")
    after = await (chat.approve(held) if action == "ask_staff" else chat.say("yes"))
    assert (after.status, ran(tmp_path)) == ("escalated", [])


async def test_a_model_that_guessed_a_real_payee_passes_once_it_has_looked_it_up(bank, tmp_path):
    chat = bank(SOURCE + "    action: retry\n", transfer(ANN), calls("saved_payees"), transfer(ANN), "Sent.")
    assert (await chat.say("Pay Ann")).reply == "Sent."
    assert ran(tmp_path) == [f"transfer {ANN} 900"]


async def test_a_call_in_the_same_answer_as_its_look_up_passes(bank):
    both = LLMResponse(tool_calls=[tool_call("saved_payees"), tool_call("transfer", to=ANN, amount=5)])
    assert (await bank(SOURCE, both, "Sent.").say("Pay Ann")).reply == "Sent."


@pytest.mark.parametrize(
    "storing",
    [
        [calls("save_payee", iban=PLANTED.lower())],
        [calls("start_procedure", name="new-payee"), calls("provide", values={"iban": PLANTED})],
    ],
)
async def test_the_model_cannot_make_a_source_by_saving_a_payee(bank, tmp_path, storing):
    chat = bank(SOURCE, *storing, calls("saved_payees"), transfer(PLANTED))
    assert (await chat.say("hi")).status == "escalated"
    assert (ran(tmp_path), chat.desk.tickets[0].code) == ([f"save_payee {PLANTED}"], "require_source")


@pytest.mark.parametrize(("typed", "status"), [(f"Add {PLANTED}", "answered"), ("hi", "escalated")])
async def test_a_procedures_call_needs_a_source_for_a_provided_value(bank, typed, status):
    policy = "tools:\n  - require_source: { tool: save_payee, field: iban, from: customer }\n"
    script = calls("start_procedure", name="new-payee"), calls("provide", values={"iban": PLANTED}), "Saved."
    assert (await bank(policy, *script).say(typed)).status == status


@pytest.mark.parametrize(("field", "button", "status"), [("to", 0, "escalated"), ("amount", 1, "answered")])
async def test_a_button_is_a_source_only_if_the_bank_wrote_its_whole_label(bank, field, button, status):
    policy = f"tools:\n  - require_source: {{ tool: transfer, field: {field}, from: customer }}\n"
    chat = bank(policy, calls("save_payee", iban=PLANTED), calls("start_procedure", name="quick-pay"))
    who = await chat.say("hi")
    how_much = await chat.say(choice=who.choices[-1].id)
    assert (await chat.say(choice=how_much.choices[button].id)).status == status


async def test_a_masked_value_that_the_customer_typed_is_a_source(bank, tmp_path):
    files = {"zolva.yaml": "redaction: redaction.yaml", "redaction.yaml": "builtin: [iban]"}
    chat = bank(SOURCE, transfer("[IBAN_1]"), "Sent.", files=files)
    assert (await chat.say("Pay GB29 NWBK 6016 1331 9268 19")).reply == "Sent."
    assert "[IBAN_1]" in chat.model.calls[0]["messages"][-1].content
    assert ran(tmp_path)[0].replace(" ", "") == f"transfer{PLANTED}900"


@pytest.mark.parametrize(("more", "status"), [({}, "answered"), ({"currency": "EUR"}, "escalated")])
async def test_an_argument_that_is_left_to_its_default_needs_no_source(bank, more, status):
    policy = "tools:\n  - require_source: { tool: credit, field: currency, from: customer }\n"
    assert (await bank(policy, calls("credit", payment="T1", **more), "Done.").say("hi")).status == status


@pytest.mark.parametrize(
    ("assessed", "credited", "status"),
    [
        ({"payment": " t1 "}, {"payment": "T1", "currency": "GBP"}, "answered"),
        ({"payment": "T1"}, {"payment": "T2"}, "escalated"),
        ({"payment": "T1"}, {"payment": "T1", "currency": "EUR"}, "escalated"),
        ({"payment": "T0"}, {"payment": "T0"}, "escalated"),
    ],
)
async def test_credit_needs_a_check_with_the_same_validated_arguments(bank, assessed, credited, status):
    chat = bank(BEFORE, calls("assess", **assessed), "It is.", calls("credit", **credited), "Done.")
    await chat.say("Is it eligible?")
    assert (await chat.say("Credit it")).status == status


@pytest.mark.parametrize(("minutes", "status"), [(29, "answered"), (31, "escalated")])
async def test_a_check_may_be_given_an_age_after_which_it_does_not_count(bank, minutes, status):
    chat = bank(RECENTLY, calls("assess", payment="T1"), "It is.", calls("credit", payment="T1"), "Done.")
    await chat.say("Is it eligible?")
    later = chat.app.clock() + timedelta(minutes=minutes)
    chat.app.clock = lambda: later
    assert (await chat.say("Credit it")).status == status


@pytest.mark.parametrize(
    ("amount", "status"),
    [
        (500, "answered"),
        (-500, "answered"),
        *[(each, "awaiting_approval") for each in ("500.01", -501, None)],
    ],
)
async def test_approval_is_needed_above_an_amount_and_when_there_is_none(bank, tmp_path, amount, status):
    chat = bank(ABOVE, transfer(ANN, amount), "Sent.")
    result = await chat.say("hi")
    assert result.status == status
    if result.ticket_id:
        assert "needs a person's approval, because its amount is" in chat.desk.tickets[0].detail
        await chat.approve(result)
    assert len(ran(tmp_path)) == 1


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("require_source: {tool: transfer, field: too, from: customer}", 'no parameter "too". Did you mean'),
        ("require_source: {tool: transfer, field: to, from: [custmer]}", 'Did you mean "customer"?'),
        ("require_source: {tool: transfer, field: to, from: [saved_payees.ibam]}", 'has no field "ibam"'),
        ("require_source: {tool: transfer, field: to, from: [saved_payees]}", "has fields, so name one"),
        ("require_source: {tool: transfer, field: to, from: [calculate.result]}", "cannot be a source"),
        ("require_source: {tool: transfer, field: to, from: []}", "from"),
        ("require_source: {tool: transfer, field: to., from: customer}", "on both sides of each dot"),
        ("require_source: {tool: transfer, field: to, from: customer.iban}", 'Write "customer" alone'),
        ("require_source: {tool: transfer, field: to, from: customer, action: retry}", 'Put "action" beside'),
        ("require_before: {tool: credit, after: assess, same: payment.}", "on both sides of each dot"),
        ("require_before: {tool: credit, after: assess, within_minutes: 0}", "within_minutes"),
        ("require_before: {tool: credit, after: credit}", "could never run"),
        ("require_before: {tool: credit, after: assess, field: eligible}", "needs the value"),
        ("require_before: {tool: credit, after: assess, field: ok, equals: true}", 'has no field "ok"'),
        ("require_before: {tool: credit, after: assess, field: eligible, equals: 'yes'}", "is true or false"),
        ("require_before: {tool: credit, after: statement, same: [payment]}", '"statement" has no parameter'),
        ("require_approval: [credit, {tool: transfer, field: sum, above: 5}]", 'no parameter "sum"'),
        ("require_approval: [{tool: transfer, field: amount}]", "above"),
        ("require_approval: [{tool: transfer, field: amount, abov: 5}]", 'Did you mean "above"?'),
        ("require_approval: {tool: transfer, field: amount, above: 5}", "must be a list"),
        ("require_approval: [tranfser]", 'Did you mean "transfer"?'),
    ],
)
def test_a_mistake_in_a_tool_rule_is_reported_with_its_line(bank, entry, message):
    with pytest.raises(ConfigError) as raised:
        bank(f"tools:\n  - {entry}\n")
    assert message in str(raised.value)
    assert "policies/support.yaml:2" in str(raised.value)


def test_only_a_tool_rule_can_ask_somebody(bank):
    with pytest.raises(ConfigError, match="Use ask_staff under tools"):
        bank("post:\n  - block_phrases: [sorry]\n    action: ask_staff\n")
    with pytest.raises(ConfigError, match="action"):
        bank("on_violation: { action: ask_customer }\n")


def acting(action, fallback="block_and_escalate"):
    return f"{SOURCE}    action: {action}\non_violation: {{ action: {fallback} }}\n"


@pytest.mark.parametrize(
    ("strict", "lax", "warning"),
    [
        (SOURCE, SOURCE.replace("[customer", "[statement.note, customer"), "A rule may now allow more"),
        (RECENTLY, BEFORE, "A rule may now allow more"),
        (RECENTLY, RECENTLY.replace("30", "60"), "A rule may now allow more"),
        (BEFORE, BEFORE.replace("payment, ", ""), "A rule may now allow more"),
        (BEFORE, BEFORE.replace("field: eligible, equals: true, ", ""), "A rule may now allow more"),
        (
            ABOVE,
            ABOVE.replace("500", "900"),
            "only if its amount is above 900. It was: if its amount is above 500",
        ),
        ("tools: [require_approval: [save_payee, transfer]]", ABOVE, "above 500. It was: always"),
        (ABOVE, "tools: [require_approval: save_payee]", "A person no longer approves “transfer”"),
        (SOURCE, acting("ask_staff"), "now held until a person approves the call"),
        (acting("retry"), acting("ask_staff"), "now held until a person approves the call"),
        (acting("ask_staff"), acting("ask_customer"), "now held until the customer confirms the call"),
        (acting("ask_customer", "flag"), acting("retry", "flag"), "and then only recorded"),
    ],
)
def test_review_calls_out_a_looser_rule_and_not_a_stricter_one(strict, lax, warning):
    def warnings(before, after):
        files = [action_files(policy=policy) for policy in (before, after)]
        books = [
            Workspace({path: text for path, text in each.items() if path != "tools.py"}) for each in files
        ]
        return [text for _, text in safety_changes([file_kinds.POLICIES], *books)]

    [found] = warnings(strict, lax)
    assert warning in found
    assert warnings(lax, strict) == []
