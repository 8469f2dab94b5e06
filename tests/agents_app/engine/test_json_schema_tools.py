"""A tool that is made from a JSON Schema, with no Python signature, takes the same path as a function."""

import json
import threading
from types import SimpleNamespace

import pytest

from agents_app.engine.limits import Limits
from agents_app.engine.tools import ToolFailure, run_tool
from agents_app.engine.tools.json_schema import JsonSchemaTool
from tests.support.bank import calls, says, write_files
from zolva import AgentApp, ConfigError, ToolContext, ToolContractError, ToolRegistry
from zolva.bridge.fake import FakeAdapter
from zolva.handover import HandoverRef

CONTEXT = ToolContext("s1", "c1", "call-1")
ARGUMENTS = {
    "type": "object",
    "properties": {
        "customer_id": {"type": "string"},
        "payment": {"$ref": "#/definitions/Payment"},
        "currency": {"enum": ["INR", "GBP"], "default": "INR"},
        "note": {"type": "string", "default": None},
    },
    "required": ["customer_id", "payment"],
    "additionalProperties": True,
    "definitions": {
        "Payment": {
            "type": ["object", "null"],
            "properties": {"amount": {"type": "number", "exclusiveMinimum": 0}},
            "required": ["amount"],
        }
    },
}
RESULT = {"type": "object", "properties": {"reference": {"type": "string"}}, "required": ["reference"]}
POLICY = "tools:\n  - max_amount: { tool: transfer, field: payment.amount, max: 500 }\n"
VALID = {"customer_id": "c1", "payment": {"amount": 5}}


def transfer_tool(handler=lambda args, context: {"reference": "r1"}, **changes):
    definition = {
        "name": "transfer",
        "description": "Move money.",
        "argument_schema": ARGUMENTS,
        "result_schema": RESULT,
        "source": "payments.json",
    }
    return JsonSchemaTool(handler=handler, **definition | changes)


class Desk:
    def __init__(self):
        self.tickets = []

    async def escalate(self, ticket):
        self.tickets.append(ticket)
        return HandoverRef(id=ticket.id)

    async def resume(self, ref, resolution):
        pass


@pytest.fixture
def bank(tmp_path):
    def make(*script, policy=POLICY, listed="transfer"):
        ran, registry, model, desk = [], ToolRegistry(), FakeAdapter(list(script)), Desk()

        async def handler(args, context):
            ran.append((args, context.session_id))
            return {"reference": "r1"}

        registry.add(transfer_tool(handler))
        files = {
            "agents/support.yaml": (
                "name: support\ninstructions: support.md\nmodel: { provider: scripted, name: m }\n"
                f"tools: [{listed}]\nbind: {{ customer_id: customer_ref }}\n"
                "guardrails: policies/support.yaml\n"
            ),
            "agents/support.md": "You are the support agent.\n",
            "policies/support.yaml": policy,
        }
        app = AgentApp.from_config(
            write_files(tmp_path, files), adapter=model, registry=registry, handover=desk
        )
        return SimpleNamespace(app=app, ran=ran, model=model, tickets=desk.tickets)

    return make


def ask(bank):
    return bank.app.respond("support", "s1", "Please pay", customer_ref="c1")


async def test_a_turn_binds_the_customer_and_tells_the_model_of_each_contract_error(bank):
    made = bank(
        calls("transfer", payment={"amount": 500}, customer_id="c2"),
        calls("transfer", payment={"amount": -1}),
        calls("transfer", payment={"amount": 500}, account="other"),
        calls("transfer", payment={"amount": 500}),
        says("Done."),
    )
    assert (await ask(made)).reply == "Done."
    assert made.ran == [({"customer_id": "c1", "payment": {"amount": 500}, "currency": "INR"}, "s1")]
    [spec] = made.model.calls[0]["tools"]
    assert (spec.name, spec.description) == ("transfer", "Move money.")
    assert "customer_id" not in json.dumps(spec.parameters)
    results = [message for message in made.model.calls[-1]["messages"] if message.role == "tool"]
    assert [result.is_error for result in results] == [True, True, True, False]
    expected = ["Leave out customer_id", "payment.amount: must satisfy", "'account' was unexpected", "r1"]
    assert all(text in result.content for text, result in zip(expected, results, strict=True))


@pytest.mark.parametrize(("amount", "status", "runs"), [(500, "answered", 1), (501, "escalated", 0)])
async def test_a_policy_rule_sees_its_arguments(bank, amount, status, runs):
    made = bank(calls("transfer", payment={"amount": amount}), says("Done."))
    assert ((await ask(made)).status, len(made.ran)) == (status, runs)
    assert [ticket.reason for ticket in made.tickets] == ["guardrail"] * (1 - runs)


@pytest.mark.parametrize(
    ("policy", "problem"),
    [
        (POLICY.replace("payment.amount", "payment.amuont"), 'no field "amuont" inside “payment”'),
        (POLICY.replace("payment.amount", "payment"), 'no single amount at "payment"'),
        (
            "post:\n  - match_reason: { tool: transfer, field: code, reasons: { a: [b] } }\n",
            'no field "code"',
        ),
    ],
)
def test_a_rule_that_names_a_field_outside_its_schemas_does_not_load(bank, policy, problem):
    with pytest.raises(ConfigError, match=problem):
        bank(policy=policy)


async def test_it_waits_for_approval_and_then_runs_with_the_arguments_that_staff_saw(bank):
    script = [calls("transfer", payment={"amount": 5}), says("I have asked."), says("Done.")]
    made = bank(*script, listed="{ name: transfer, confirm: human }")
    await ask(made)
    [pending] = await made.app.pending_approvals("s1")
    assert (pending.args, made.ran) == ({**VALID, "currency": "INR"}, [])
    await made.app.approve("s1", pending.id, actor="asha")
    assert made.ran == [(pending.args, "s1")]


async def test_a_fixture_runs_in_its_place_under_the_same_contract():
    registry = ToolRegistry({"transfer": transfer_tool(lambda args, context: pytest.fail("The tool ran"))})

    def run(**fixtures):
        return run_tool(registry.with_fixtures(fixtures)["transfer"], VALID, CONTEXT, Limits())

    assert await run(transfer=lambda currency: {"reference": currency}) == {"reference": "INR"}
    with pytest.raises(ToolFailure, match="wrong shape"):
        await run(transfer=lambda: {"status": "paid"})
    with pytest.raises(ToolFailure, match="has no sample data"):
        await run()


async def test_a_plain_handler_runs_on_a_thread_with_a_copy_of_the_arguments():
    def handler(args, context):
        args["payment"].clear()
        return {"reference": threading.current_thread().name}

    args = {"customer_id": "c1", "payment": {"amount": 5}}
    assert await run_tool(transfer_tool(handler), args, CONTEXT, Limits()) == {"reference": "zolva-pool"}
    assert args == VALID


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ({"reference": ["hunter2"]}, "wrong shape: reference: must satisfy"),
        ({"reference": {"hunter2"}}, "cannot be written as JSON"),
        ({"reference": "hunter2" * 200_000}, "over the limit"),
    ],
)
async def test_a_bad_result_is_a_failure_that_quotes_none_of_it(result, cause):
    with pytest.raises(ToolFailure, match=cause) as caught:
        await run_tool(transfer_tool(lambda args, context: result), VALID, CONTEXT, Limits())
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("amount", [float("nan"), float("inf"), "5", True])
def test_an_amount_must_be_a_finite_number(amount):
    assert transfer_tool().validate(VALID)["payment"] == {"amount": 5}
    with pytest.raises(ToolContractError, match="Invalid arguments"):
        transfer_tool().validate({**VALID, "payment": {"amount": amount}})


def with_parameter(schema):
    return {"argument_schema": {"type": "object", "properties": {"a": schema}}}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"name": "handoff"}, "reserved"),
        ({"name": "two words"}, "1 to 64 letters"),
        ({"argument_schema": {"type": "array"}}, "type object"),
        ({"argument_schema": {"type": "object", "allOf": [ARGUMENTS]}}, "not in allOf"),
        (with_parameter({"type": "text"}), "schema is not valid"),
        (with_parameter({"type": "string", "writeOnly": True}), "secret type"),
        (with_parameter({"$ref": "#/$defs/Missing"}), "is not in its schema"),
        ({"result_schema": {"$ref": "other.json"}}, "other.json is not in its schema"),
    ],
)
def test_a_definition_that_cannot_be_enforced_is_refused(changes, cause):
    with pytest.raises(ValueError, match=cause):
        transfer_tool(**changes)


def test_a_second_tool_of_its_name_is_told_where_the_first_came_from():
    def transfer() -> None: ...

    with pytest.raises(ValueError, match=r"already registered, by payments\.json"):
        ToolRegistry({"transfer": transfer_tool()}).register(transfer)
