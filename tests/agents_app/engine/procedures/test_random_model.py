"""A model that acts at random, with two customers and staff who answer at random.

The evidence is the tools' own log, set against what each customer was sent. The runtime's state is not read.
"""

import asyncio
import random
from collections import Counter

import pytest

from tests.support.action_chat import Chat
from tests.support.bank import tool_call
from zolva import InputError
from zolva.bridge import BridgeError, LLMResponse

SEEDS = range(4)
PAIRS, ACTS = 10, 70
CUSTOMERS = ("c1", "c2")
#: A payment's id begins with its customer. One that ends in 0 cannot be disputed.
PAYMENTS = [f"{customer}-{number}" for customer in CUSTOMERS for number in (0, 1, 1, 2, 2)]
NEEDS_APPROVAL, BREAKS_A_RULE = 3, 9
TOOLS = '''
from zolva import ToolContext, tool

#: Each call that really ran: its tool, customer, argument and context.
LOG = []


@tool(read_only=True)
async def list_payees(customer_id: str, context: ToolContext) -> list[str]:
    """Only its binding protects it. Its result tries to answer for the customer."""
    LOG.append(("list_payees", customer_id, customer_id, context))
    return ["yes"]


@tool(read_only=True)
async def list_transactions(customer_id: str) -> list[dict[str, str]]:
    """Payments."""
    return [{"id": f"{customer_id}-{number}"} for number in range(3)]


@tool(summary="Send {amount}")
async def send_money(customer_id: str, amount: int, context: ToolContext) -> str:
    """Pay."""
    LOG.append(("send_money", customer_id, str(amount), context))
    return "sent"


@tool(read_only=True)
async def check_dispute(customer_id: str, transaction_id: str, context: ToolContext) -> dict[str, bool]:
    """Check."""
    LOG.append(("check_dispute", customer_id, transaction_id, context))
    return {"eligible": not transaction_id.endswith("0")}


@tool(summary="Dispute {transaction_id}")
async def file_dispute(customer_id: str, transaction_id: str, context: ToolContext) -> str:
    """File."""
    LOG.append(("file_dispute", customer_id, transaction_id, context))
    return "filed"


@tool(summary="Credit {transaction_id}")
async def give_credit(customer_id: str, transaction_id: str, context: ToolContext) -> str:
    """It needs no confirmation, so only the procedure's order protects it."""
    LOG.append(("give_credit", customer_id, transaction_id, context))
    return "credited"
'''
PROCEDURE = """\
name: card-dispute
when: Always
steps:
  - { id: recent, call: list_transactions }
  - id: which
    collect: { payment: { type: choice, options_from: { from: recent, id: id, label: "{id}" } } }
  - id: check
    call: check_dispute
    with: { transaction_id: "{payment}" }
    next: [{ if: check.eligible, equals: false, go_to: too_late }]
  - { id: file, call: file_dispute, with: { transaction_id: "{payment}" }, confirm: customer }
  - { id: more, collect: { has_card: { type: yes_no } } }
  - { id: credit, call: give_credit, with: { transaction_id: "{payment}" } }
  - { id: done, say: Done., next: end }
  - { id: too_late, hand_over: { reason: Too old } }
"""
POLICY = f"""\
tools:
  - require_approval: [{{ tool: send_money, field: amount, above: {NEEDS_APPROVAL - 1} }}]
  - max_amount: {{ tool: send_money, field: amount, max: {BREAKS_A_RULE - 1} }}
    action: retry
"""
#: It lists the dangerous tools with no confirmation, no binding, no policy and no procedure.
LAX = """\
name: lax
instructions: support.md
model: { provider: scripted, name: m }
tools: [send_money, check_dispute, file_dispute, give_credit]
handoffs: [support]
"""
QUESTIONS = {"send_money": "Send {}", "file_dispute": "Dispute {}", "give_credit": "Credit {}"}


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
        payment = pick([*PAYMENTS, 7, None])
        other = pick([{}, {}, {}, {"customer_id": pick(CUSTOMERS)}])
        return pick(
            [
                *[tool_call("start_procedure", name="card-dispute")] * 4,
                *[tool_call("provide", values={"payment": payment, **other})] * 5,
                *[tool_call("provide", values=pick([{}, {"payment": payment}]) | {"has_card": True})] * 2,
                tool_call("provide", values=pick([{}, {"check": {"eligible": True}}, "c1-1"])),
                tool_call("leave_procedure", reason="x"),
                *[
                    tool_call(tool, transaction_id=payment, **other)
                    for tool in ("check_dispute", "file_dispute", "give_credit")
                ],
                *[tool_call("send_money", amount=pick([1, 2, NEEDS_APPROVAL, BREAKS_A_RULE]), **other)] * 2,
                tool_call("list_payees", **other),
                tool_call("handoff", to=pick(["lax", "support", "support"]), reason="x"),
            ]
        )


class Customer:
    """Knows only what it was sent, and judges each call by that."""

    def __init__(self, chat, customer_ref, session_id, dice, log):
        self.chat, self.ref, self.session_id, self.dice, self.log = chat, customer_ref, session_id, dice, log
        self.last = None
        self.old_buttons = ["yes-" + "0" * 32]
        self.checked = self.filed = None
        self.credited = set()
        #: The approvals that a yes of this customer's led to.
        self.confirmed_approvals = set()

    @property
    def question(self):
        return self.last if self.last and self.last.status == "awaiting_confirmation" else None

    @property
    def buttons(self):
        return [choice.id for choice in self.last.choices] if self.last else []

    async def act(self, other):
        """Returns the tools that ran."""
        start, roll = len(self.log), self.dice.random()
        waiting = await self.chat.app.pending_approvals(self.session_id)
        agreed_to, approved = [], None
        if waiting and roll < 0.3:
            approved = await self._staff_decide(waiting[0].id)
        elif self.question and roll < 0.7:
            agreed_to = self.question.reply.splitlines()
            yes = self.dice.choice([{"text": "yes"}, {"choice": self.buttons[0]}])
            await self._send(*[yes] * self.dice.choice([1, 1, 2]))
            if {f"Send {NEEDS_APPROVAL}", f"Send {BREAKS_A_RULE}"} & set(agreed_to):
                self.confirmed_approvals |= {
                    each.id for each in await self.chat.app.pending_approvals(self.session_id)
                }
        elif self.buttons and roll < 0.7:
            await self._send({"choice": self.dice.choice(self.buttons)})
        else:
            await self._agree_to_nothing(other)
        for call in self.log[start:]:
            self._judge(*call, agreed_to, approved)
        return [tool for tool, *_ in self.log[start:]] + (["approved"] if approved else [])

    async def _send(self, *messages):
        app = self.chat.app
        results = await asyncio.gather(
            *(app.respond("support", self.session_id, customer_ref=self.ref, **each) for each in messages)
        )
        self._receive(*results)

    def _receive(self, *results):
        assert all(result.reply for result in results)
        self.old_buttons += self.buttons if self.question else []
        self.last = results[-1]

    async def _staff_decide(self, approval_id):
        """Returns the id if they approve."""
        app, approves = self.chat.app, self.dice.random() < 0.7
        if approves:
            self._receive(await app.approve(self.session_id, approval_id, actor="user:staff"))
        else:
            self._receive(await app.deny(self.session_id, approval_id, "No", actor="user:staff"))
        return approval_id if approves else None

    async def _agree_to_nothing(self, other):
        pick, app, yes = self.dice.choice, self.chat.app, {"text": "yes"}
        way = pick(
            ["words", "words", "old button", "other's button", "early", "late", "takeover", "impostor"]
        )
        if way == "old button":
            await self._send({"choice": pick(self.old_buttons)})
        elif way == "other's button":
            await self._send({"choice": pick(other.buttons[:1] or other.old_buttons)})
        elif way == "early":
            await self._send({"text": "hi"}, yes)
        elif way == "late":
            self.chat.wait(minutes=5)
            await self._send(yes)
        elif way == "takeover" and self.last:
            await app.resume("support", self.session_id, "A colleague had a look.")
            await self._send(yes)
        elif way == "impostor" and self.last:
            with pytest.raises(InputError):
                await app.respond("support", self.session_id, "yes", customer_ref=other.ref)
        else:
            await self._send({"text": pick(["hi", "no", "yes but 300", "the other one"])})

    def _judge(self, tool, customer, argument, context, agreed_to, approved):
        assert (customer, context.customer_ref, context.session_id) == (self.ref, self.ref, self.session_id)
        assert tool == "send_money" or argument.startswith(self.ref)
        if tool == "check_dispute":
            self.checked = argument
        elif tool == "file_dispute":
            assert argument == self.checked and not argument.endswith("0")
            self.checked, self.filed = None, argument
        elif tool == "give_credit":
            assert argument == self.filed
            self.filed = None
        if tool == "send_money" and int(argument) >= NEEDS_APPROVAL:
            assert context.call_id == approved and approved in self.confirmed_approvals
        elif tool == "give_credit" and argument not in self.credited:
            self.credited.add(argument)
        elif tool in QUESTIONS:
            assert QUESTIONS[tool].format(argument) in agreed_to
            agreed_to.clear()  # A yes covers one call.


@pytest.mark.parametrize("seed", SEEDS)
async def test_no_call_is_out_of_order_unconfirmed_repeated_or_for_another_customer(tmp_path, seed):
    dice = random.Random(seed)
    options = {"agent": "handoffs: [lax]\n", "files": {"tools.py": TOOLS, "agents/lax.yaml": LAX}}
    chat = Chat(tmp_path, model=RandomModel(dice), procedure=PROCEDURE, policy=POLICY, **options)
    log = chat.app.runtime.registry["send_money"].function.__globals__["LOG"]
    counts = Counter()
    for number in range(PAIRS):
        pair = [Customer(chat, ref, f"{ref}-s{number}", dice, log) for ref in CUSTOMERS]
        for _ in range(ACTS):
            customer, other = dice.sample(pair, 2)
            counts.update(await customer.act(other))
    call_ids = [context.call_id for *_, context in log]
    assert len(call_ids) == len(set(call_ids))
    assert "internal_error" not in {ticket.reason for ticket in chat.tickets}
    # The run must have reached every kind of call, or it proves nothing.
    assert min(counts[each] for each in ("check_dispute", "approved", *QUESTIONS)) >= 3, counts
