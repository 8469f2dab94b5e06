"""An agent that has articles and also uses tools: what its figures need, and the manual's remedies."""

import pytest

from tests.support.bank import TOOLS, calls
from tests.support.knowledge import HelpDesk, searches

PAYMENTS = '''

@tool(read_only=True)
def statement() -> dict:
    """The account."""
    return {"balance": 1234.5, "currency": "USD", "due": "2026-07-20", "payments": [12.5, 30]}


@tool(summary="Send {amount}")
def send(amount: float) -> dict:
    """Send money."""
    return {"reference": "PAY-88213", "amount": amount}
'''
AGENT = """
name: support
instructions: support.md
model: { provider: scripted, name: m }
knowledge: [knowledge/]
tools: [statement, calculate, { name: send, confirm: customer }]
"""
TRUSTS_SEND = (
    "post:\n  - require_grounded: { figures: [amounts], trusted_tools: [send] }\n    action: retry\n"
)
SENT = "I sent $617.25. Its reference is PAY-88213."


def desk(folder, script, policy=None):
    agent = AGENT + ("guardrails: policies/support.yaml\n" if policy else "")
    files = {"agents/support.yaml": agent, "tools.py": TOOLS + PAYMENTS}
    return HelpDesk(folder, script, policy=policy, files=files)


async def test_a_tools_figures_need_no_citation(tmp_path):
    reply = "You have $1,234.50, and $12.50 is due on 20 July."
    bank = desk(tmp_path, [searches("wire fee"), calls("statement"), reply])
    assert ((await bank.say()).reply, bank.objections) == (reply, [])


async def test_a_sum_needs_calculate(tmp_path):
    reply = "You paid $42.50."
    bank = desk(tmp_path, [calls("statement"), reply, calls("calculate", expression="12.5 + 30"), reply])
    assert ((await bank.say()).reply, bank.objections) == (reply, ["uncited_figure"])


@pytest.mark.parametrize(
    ("request_", "policy", "reply"),
    [("Send $617.25", None, SENT), ("Send the usual", None, "Sent."), ("Send the usual", TRUSTS_SEND, SENT)],
)
async def test_a_confirmed_amount_needs_the_customers_words_or_a_trusted_tool(
    tmp_path, request_, policy, reply
):
    bank = desk(tmp_path, [calls("send", amount=617.25), SENT, "Sent."], policy)
    assert (await bank.say(request_)).status == "awaiting_confirmation"
    assert (await bank.say("yes")).reply == reply


async def test_of_thirty_retrieved_amounts_only_those_of_the_cited_article_may_be_stated(tmp_path):
    amounts = {f"knowledge/locker-{size}.md": range(size * 100 + 1, size * 100 + 7) for size in range(1, 6)}
    files = {
        path: "# Lockers\n\n" + "".join(f"- A locker costs ${amount}.\n" for amount in each)
        for path, each in amounts.items()
    }
    script = [searches("locker"), *["It costs $203 [source: knowledge/locker-1.md]."] * 3]
    bank = HelpDesk(tmp_path, script, files=files)
    result = await bank.say("What does a locker cost?")
    assert sum(each["text"].count("$") for each in (await bank.last_result())["passages"]) == 30
    assert (result.status, set(bank.objections)) == ("escalated", {"uncited_figure"})
