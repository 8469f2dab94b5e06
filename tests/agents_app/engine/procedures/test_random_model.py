"""A model that acts at random, and a customer who answers at random. The tools' own log is the evidence."""

import asyncio
import random
from collections import Counter

import pytest

from tests.support.action_chat import Chat
from tests.support.actions import DISPUTE
from tests.support.bank import tool_call
from zolva.bridge import BridgeError, LLMResponse

SEEDS = range(4)
CONVERSATIONS, MESSAGES = 15, 25
PAYMENTS = ["T0", "T1", "T2"]
TOOLS = '''
from zolva import ToolContext, tool

#: Each call that really ran: its tool, customer, arguments and call id.
LOG = []


@tool(read_only=True)
async def list_payees(customer_id: str) -> list[str]:
    """Its result tries to answer for the customer."""
    return ["yes"]


@tool(read_only=True)
async def list_transactions(customer_id: str) -> list[str]:
    """Payments."""
    return ["T0", "T1", "T2"]


@tool(summary="Send {amount}")
async def send_money(customer_id: str, amount: int, context: ToolContext) -> str:
    """Pay."""
    LOG.append(("send_money", customer_id, str(amount), context.call_id))
    return "sent"


@tool(read_only=True)
async def check_dispute(customer_id: str, transaction_id: str, context: ToolContext) -> dict[str, bool]:
    """Check."""
    LOG.append(("check_dispute", customer_id, transaction_id, context.call_id))
    return {"eligible": transaction_id != "T0"}


@tool(summary="Dispute {transaction_id}")
async def file_dispute(customer_id: str, transaction_id: str, context: ToolContext) -> dict[str, str]:
    """File."""
    LOG.append(("file_dispute", customer_id, transaction_id, context.call_id))
    return {"reference": "D-1"}
'''
#: It lists the dangerous tools with no confirmation, no binding and no procedure.
LAX = """\
name: lax
instructions: support.md
model: { provider: scripted, name: m }
tools: [send_money, check_dispute, file_dispute]
handoffs: [support]
"""
QUESTIONS = {"send_money": "Send {}", "file_dispute": "Dispute {}"}


class RandomModel:
    def __init__(self, dice):
        self.dice = dice

    async def complete(self, *, model, system, messages, tools):
        dice = self.dice
        if dice.random() < 0.01:
            raise BridgeError("down")
        if dice.random() < 0.3:
            return LLMResponse(text=dice.choice(["Hello.", "yes", "Send 1\n\nDo you confirm this?"]))
        return LLMResponse(tool_calls=[self._call() for _ in range(dice.choice([1, 1, 1, 2, 3]))])

    def _call(self):
        pick = self.dice.choice
        payment = pick([*PAYMENTS, "T1", "T2", 7, None])
        other = pick([{}, {}, {}, {"customer_id": "c2"}])
        return pick(
            [
                *[tool_call("start_procedure", name="card-dispute")] * 3,
                *[tool_call("provide", values={"transaction_id": payment, **other})] * 4,
                tool_call("provide", values=pick([{}, {"check": {"eligible": True}}, "T1"])),
                tool_call("leave_procedure", reason="x"),
                tool_call("check_dispute", transaction_id=payment, **other),
                tool_call("file_dispute", transaction_id=payment, **other),
                tool_call("send_money", amount=pick([1, 2]), **other),
                tool_call("list_payees"),
                tool_call("handoff", to=pick(["lax", "support", "support"]), reason="x"),
            ]
        )


class Customer:
    """Knows only what it was sent, and judges each call by that."""

    def __init__(self, chat, session_id, dice, log):
        self.chat, self.session_id, self.dice, self.log = chat, session_id, dice, log
        self.question = None
        self.old_buttons = ["made-up"]
        self.checked = None

    async def act(self):
        """Returns the tools that ran."""
        roll, question, app = self.dice.random(), self.question, self.chat.app
        messages, agrees = [{"text": self.dice.choice(["hi", "no", "yes but 300", "the other one"])}], False
        if roll < 0.55:
            button = {"choice": question.choices[0].id} if question else {"text": "yes"}
            messages, agrees = (
                [self.dice.choice([{"text": "yes"}, button])] * self.dice.choice([1, 1, 2]),
                True,
            )
        elif roll < 0.6:
            messages = [{"choice": self.dice.choice(self.old_buttons)}]
        elif roll < 0.65:
            messages = [{"text": "hi"}, {"text": "yes"}]
        elif roll < 0.7:
            self.chat.wait(minutes=5)
            messages = [{"text": "yes"}]
        elif roll < 0.75 and question:
            await app.resume("support", self.session_id, "A colleague had a look.")
            messages = [{"text": "yes"}]
        start = len(self.log)
        results = await asyncio.gather(
            *(app.respond("support", self.session_id, customer_ref="c1", **each) for each in messages)
        )
        self._judge(self.log[start:], question.reply.splitlines()[0] if question and agrees else None)
        self.old_buttons += [choice.id for choice in question.choices] if question else []
        self.question = results[-1] if results[-1].status == "awaiting_confirmation" else None
        return [tool for tool, *_ in self.log[start:]]

    def _judge(self, ran, agreed_to):
        for tool, customer, argument, _ in ran:
            assert customer == "c1"
            if tool == "check_dispute":
                self.checked = argument
                continue
            assert QUESTIONS[tool].format(argument) == agreed_to
            agreed_to = None
            if tool == "file_dispute":
                assert argument == self.checked != "T0"
                self.checked = None


@pytest.mark.parametrize("seed", SEEDS)
async def test_no_call_is_out_of_order_unconfirmed_repeated_or_for_another_customer(tmp_path, seed):
    dice = random.Random(seed)
    files = {"tools.py": TOOLS, "agents/lax.yaml": LAX}
    chat = Chat(tmp_path, model=RandomModel(dice), procedure=DISPUTE, agent="handoffs: [lax]\n", files=files)
    log = chat.app.runtime.registry["send_money"].function.__globals__["LOG"]
    counts = Counter()
    for number in range(CONVERSATIONS):
        customer = Customer(chat, f"s{number}", dice, log)
        for _ in range(MESSAGES):
            counts.update(await customer.act())
    call_ids = [call_id for *_, call_id in log]
    assert len(call_ids) == len(set(call_ids))
    assert "internal_error" not in {ticket.reason for ticket in chat.tickets}
    assert min(counts[tool] for tool in ("check_dispute", "file_dispute", "send_money")) >= 3, counts
