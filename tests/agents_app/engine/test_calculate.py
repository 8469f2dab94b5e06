"""The built-in tool `calculate`, as a model meets it."""

import json

import pytest

from tests.support.bank import TOOLS, calls, says, write_files
from zolva import AgentApp
from zolva.bridge.fake import FakeAdapter

BILLS = '''
@tool
def get_bills() -> list[float]:
    """The open bills, in dollars."""
    return [487.99, 299.95]
'''
POLICY = "post:\n  - require_grounded: { figures: [amounts], sources: [tools] }\n    action: retry\n"


@pytest.fixture
def bank(tmp_path):
    def start(*script, tools="[get_bills, calculate]", code=""):
        agent = f"name: a\ninstructions: a.md\nmodel: {{provider: openai, name: m}}\ntools: {tools}\n"
        files = {
            "agents/a.yaml": agent + "guardrails: policies/a.yaml\n",
            "agents/a.md": "Help.",
            "policies/a.yaml": POLICY,
            "tools.py": TOOLS + BILLS + code,
        }
        model = FakeAdapter(script)
        return AgentApp.from_config(write_files(tmp_path, files), adapter=model), model

    return start


def last_result(model):
    return json.loads(model.calls[-1]["messages"][-1].content.splitlines()[1])


async def test_a_sum_is_retried_and_passes_once_it_is_calculated(bank):
    total = says("Together they are $787.94.")
    app, model = bank(calls("get_bills"), total, calls("calculate", expression="487.99 + 299.95"), total)
    result = await app.respond("a", "s", "What do I owe in all?")
    assert (result.status, result.reply, result.ticket_id) == ("answered", total.text, None)
    assert "$787.94" in model.calls[2]["messages"][-1].content


async def test_the_model_is_told_which_operand_had_no_source(bank):
    app, model = bank(calls("calculate", expression="2500 * 2"), says("It is $5,000."), says("I cannot say."))
    assert await app.run("a", "s", "What do I owe?") == "I cannot say."
    assert "“2500” had no source" in model.calls[2]["messages"][-1].content


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("0.1 + 0.2", "0.3"),
        ("(4200 - 150) / 3", "1350"),
        ("100 / 3", "33.3333333333"),
        ("4200 × 2.5%", "105.000"),
        ("-5 - -7", "2"),
        ("99999999999999.99 + 0.01", "100000000000000.00"),
        ("2026-07-20 + 30 days", "2026-08-19"),
        ("2026-01-31 + 1 month", "2026-02-28"),
        ("2026-01-15 - 2 Months", "2025-11-15"),
        ("2024-02-29 + 1 year", "2025-02-28"),
        ("2026-07-20 - 2026-07-01", "19"),
    ],
)
async def test_it_is_exact(bank, expression, result):
    app, model = bank(calls("calculate", expression=expression), says("Done"))
    await app.run("a", "s", "hi")
    assert last_result(model)["result"] == result


@pytest.mark.parametrize(
    ("expression", "error"),
    [
        ("9**9**9", "joined by"),
        ("1 / 0", "divides by zero"),
        ("0 / 0", "divides by zero"),
        ("1e999999 * 2", "joined by"),
        ("1,200 + 5", "thousands separator"),
        ("__import__('os')", "joined by"),
        ("4200 + 10%", "what the percentage is of"),
        ("7 // 2", "joined by"),
        ("()", "joined by"),
        ("...", "joined by"),
        ("2026-07-20 + 5", "For dates"),
        ("2026-02-30 + 1 day", "no such date"),
        ("9999-12-31 + 1 day", "no such date"),
        ("9999999999 * 9999999999", "too large"),
        ("(" * 240 + "1" + ")" * 240, "joined by"),
        ("1 + " * 200 + "1", "at most 500"),
    ],
)
async def test_a_bad_expression_is_an_error_for_the_model_and_no_ticket(bank, expression, error):
    app, model = bank(calls("calculate", expression=expression), says("Sorry"))
    assert (await app.respond("a", "s", "hi")).status == "answered"
    assert error in last_result(model)["error"]


async def test_an_agent_has_it_only_if_it_lists_it(bank):
    app, model = bank(calls("calculate", expression="1 + 1"), says("Sorry"), tools="[get_bills]")
    await app.run("a", "s", "hi")
    assert "no such tool" in last_result(model)["error"]


async def test_a_rehearsal_needs_no_fixture_for_it(bank):
    app, model = bank(calls("calculate", expression="1 + 1"), says("Done"))
    await app.rehearsal(fixtures={}).run("a", "s", "hi")
    assert last_result(model)["result"] == "2"


async def test_the_bank_s_own_tool_of_that_name_wins(bank):
    own = '\n@tool\ndef calculate(expression: str) -> str:\n    """Ours."""\n    return "ours"\n'
    app, model = bank(calls("calculate", expression="1 + 1"), says("Done"), code=own)
    await app.run("a", "s", "hi")
    assert last_result(model) == "ours"
