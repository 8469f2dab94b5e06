"""The bank, the model, the customers and the member of staff in the crash test."""

import json
import random
import re
import threading
import time
from functools import partial
from itertools import count

import httpx

from benchmarks import crash_actions
from tests.support.bank import bank_files
from tests.support.providers import call, say
from zolva import sign_payload

ENV = {"OPENAI_API_KEY": "test-key", "ZOLVA_HANDOVER_SECRET": "tickets", "OUT": "outbound", "IN": "inbound"}

WITH_HUMAN = "Please wait for a colleague."

TOOLS = '''
import time
from pathlib import Path

from zolva import ToolContext, tool

HERE = Path(__file__).parent


def move(name, amount, context):
    for stage, seconds in [("began", 0.2), ("ended", 0)]:
        with open(HERE / "ran.log", "a") as log:
            log.write(f"{stage} {name} {amount} {context.call_id}\\n")
        time.sleep(seconds)
        while seconds and (HERE / "hold").exists():
            (HERE / "held").touch()
            time.sleep(0.02)
    return "done"


@tool
def get_dues(customer_id: str) -> int:
    """What the customer owes."""
    return 4200


@tool
def pay(customer_id: str, amount: int, context: ToolContext) -> str:
    """Take a payment."""
    return move("pay", amount, context)


@tool
def refund(customer_id: str, amount: int, context: ToolContext) -> str:
    """Pay money back."""
    return move("refund", amount, context)
'''


def files(model_url, receiver_url):
    channel = {
        "adapter": "webhook",
        "url": f"{receiver_url}/replies",
        "secret": "${ENV:OUT}",
        "inbound_secret": "${ENV:IN}",
    }
    more = {
        "tools.py": TOOLS,
        "zolva.yaml": json.dumps(
            {"handover": {"backends": [{"type": "webhook", "url": f"{receiver_url}/tickets"}]}}
        ),
        "channels.yaml": json.dumps({"channels": {"app": channel}, "agents": {"support": ["app"]}}),
    }
    model = json.dumps({"provider": "openai", "name": "mock", "base_url": model_url})
    return bank_files(model, files=more, support=f"messages: {{ with_human: {WITH_HUMAN} }}\n")


def respond(asked):
    """Does what the last message says. It does not remember, so a turn that ran twice would pay twice."""
    last = asked.messages[-1]
    order = re.fullmatch(r"(\w+) (\d+)", last.content) if last.role == "user" else None
    if order and order[1] in ("pay", "refund"):
        return call(order[1], amount=int(order[2]))
    if order and order[1] == "hardship":
        return call("handoff", to="human-escalation", reason="Hardship")
    return crash_actions.next_call(asked) or say(f"Noted, after {len(asked.messages)} messages.")


class Load:
    """Keeps what the server acknowledged, as (session id, role, text)."""

    def __init__(self, url, key):
        self.client = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=30)
        self.over, self._numbers = threading.Event(), count(1)
        self.sessions, self.acknowledged, self.replies, self.surprises = [], [], [], []
        self.approved = set()

    def customer(self, seed):
        """Conversations of a few messages, half on the API and half on a webhook channel."""
        chance = random.Random(seed)
        while not self.over.is_set():
            name, channel = self.new_session(chance)
            for _ in range(chance.randint(1, 5)):
                wish = chance.choices(["pay", "hello", "refund", "hardship"], [10, 6, 2, 1])[0]
                # Some give up when the server dies. Others send the same message again.
                self.write(name, channel, {"text": f"{wish} {self.number()}"}, chance.choice([1, 100]))
                self.over.wait(chance.uniform(0, 1.5))

    def number(self):
        return next(self._numbers)

    def new_session(self, chance):
        name, channel = f"s{self.number()}", chance.choice(["", "app:"])
        self.sessions.append(channel + name)
        return name, channel

    def write(self, name, channel, message, attempts, agent="support"):
        """Send a customer's message. Gives the server's answer, or None if it acknowledged nothing."""
        body = {"session_id": name, "customer_ref": f"c-{name}", **message}
        answer = self._try(partial(self._to_channel if channel else self._to_api, agent), body, attempts)
        if answer is not None:
            self.acknowledged.append((channel + name, "user", body["text"]))
            if reply := answer.json().get("reply"):
                self.replies.append((name, "assistant", reply))
        return answer

    def staff(self, seed):
        chance = random.Random(seed)
        while not self.over.wait(0.2):
            found = self._try(self.client.get, "/api/v1/tickets?status=open&limit=10", 1)
            for ticket in found.json()["results"] if found else ():
                if ticket["kind"] == "handover":
                    text = f"A person here {self.number()}"
                    if chance.random() < 0.7 and self._act(ticket, "reply", text=text):
                        self.replies.append((ticket["session_id"], "staff", text))
                    self._act(ticket, "resolve", resolution="Dealt with")
                elif chance.random() < 0.3:
                    self._act(ticket, "deny", reason="Not this one")
                elif self._act(ticket, "approve"):
                    self.approved.add(ticket["id"])

    def _act(self, ticket, action, **body):
        address = f"/api/v1/tickets/{ticket['id']}/{action}"
        return self._try(lambda sent: self.client.post(address, json=sent), body, 1, conflicts=True)

    def _to_api(self, agent, body):
        once = {"Idempotency-Key": f"{body['session_id']} {body['text']}"}
        return self.client.post(f"/api/v1/agents/{agent}/messages", json=body, headers=once)

    def _to_channel(self, agent, body):
        raw = json.dumps({**body, "message_id": body["text"]}).encode()
        timestamp, signature = sign_payload(ENV["IN"], raw)
        headers = {"X-Zolva-Timestamp": timestamp, "X-Zolva-Signature": signature}
        return self.client.post(f"/channels/app/{agent}", content=raw, headers=headers)

    def _try(self, request, argument, times, *, conflicts=False):
        for _ in range(times):
            if self.over.is_set():
                break
            try:
                answer = request(argument)
            except httpx.TimeoutException:
                break
            except httpx.TransportError:
                time.sleep(0.3)
                continue
            if answer.is_success:
                return answer
            if not (conflicts and answer.status_code == 409):
                self.surprises.append(f"{answer.status_code} {answer.text[:200]}")
            break
        return None
